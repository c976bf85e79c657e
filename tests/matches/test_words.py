"""Typed lines in a match: rules, --say, chat, presets, and which laps are records."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

import pytest
from party import Party
from toy_world import RingWorld

from lockstep import read_replay
from multiverse_p2p import Change, MultiverseError, load_replay, make_bot, save_replay
from multiverse_p2p.matches.facts.speech import Cue, Line, Voice
from multiverse_p2p.matches.loops.match import Command
from multiverse_p2p.matches.saved.laps import best_fair_lap
from multiverse_p2p.matches.saved.presets import BUILT_IN, own_presets, save_preset
from multiverse_p2p.matches.saved.records import Course, own_best
from multiverse_p2p.matches.setup.hearing import hear
from multiverse_p2p.system.files import data_folder
from multiverse_p2p.tracks.document import Track
from multiverse_p2p.worlds.changes import CAR_RULES
from multiverse_p2p.worlds.loading import race_in


@pytest.fixture
def party(ring, monkeypatch):
    """The ring takes the cars' rules, and any change moves the first car on."""
    step = RingWorld._step

    def changed_step(self, state, controls, changes):
        state = step(self, state, controls, changes)
        return replace(state, places=(state.places[0] + len(changes), *state.places[1:]))

    monkeypatch.setattr(RingWorld, "abilities", replace(RingWorld.abilities, changes=CAR_RULES))
    monkeypatch.setattr(RingWorld, "_step", changed_step)
    monkeypatch.setattr("multiverse_p2p.matches.facts.choices.COUNTDOWN_TICKS", 3)
    monkeypatch.setattr("multiverse_p2p.matches.opening._warm_step_s", lambda race: 0.001)
    with contextlib.ExitStack() as stack:
        yield Party(stack)


def made(report):
    return [(one["by"], one["what"], one["to"], one["who"]) for one in report.changes]


def test_players_change_the_world_a_spectator_only_chats_and_all_agree(party):
    host = party.host(seats=2, speakers="players", rules="bumper-CARS", say=[Cue(2, "good luck everyone")])
    party.join("Fan", "watch", say=[Cue(1, "double the grip")])
    party.join("Bo", say=[Cue(2, "give me twice the power")])
    reports = party.finish()
    assert len({(report.checksum, json.dumps(report.changes)) for report in reports}) == 1
    assert made(reports[0]) == [("Ada", "bounce", 3, "all"), ("Bo", "power", 2, (1,))]
    assert {(said.name, said.text) for said in host.talk.heard} == {
        ("Ada", "good luck everyone"),
        ("Fan", "double the grip"),
    }
    assert list(load_replay(reports[2].replay).changes) == [change["tick"] for change in reports[0].changes]
    party.open(mode="replay", replay=Path(reports[2].replay))
    assert party.finish()[-1].changes == reports[0].changes


def test_between_races_a_change_is_for_the_next_and_only_from_those_who_may(party):
    host = party.host(seats=3)
    guest = party.join("Bo")
    guest.talk.say(Line("", (Change("power", 3),)))
    guest.talk.say(Line("hello"))
    party.until(lambda: host.talk.heard)
    host.choose(replace(host.choices, speakers="everyone"))
    party.until(lambda: guest.voice.may_change)
    guest.talk.say(hear("half grip for Ada", guest.voice, BUILT_IN))
    party.until(lambda: guest.view.room.rules)
    assert guest.view.room.rules == host.choices.rules == (Change("grip", 0.5, (0,)),)
    host.mute(guest.view.room.own_id, True)
    party.until(lambda: not guest.voice.may_change)


@pytest.mark.parametrize(("typing", "is_record"), [(True, False), (False, True)])
def test_the_bot_drives_while_you_type_and_that_lap_is_no_record(party, ring, typing, is_record):
    match = party.open(mode="solo", driver="human", name="Ada", say=[Cue(3, "nice one")])
    match.tell(Command.TYPING, typing)
    party.until(lambda: match.view.state.tick == 5)
    assert match.view.state.places[0] == 5 * (make_bot(ring, 0)(None).throttle if typing else 10)
    match.tell(Command.TYPING, False)
    party.finish()
    assert bool(own_best(Course(ring.bundle.identity))) == is_record and match.talk.heard


def test_laps_count_again_once_the_rules_have_long_been_normal(tour, tmp_path, monkeypatch):
    monkeypatch.setattr(type(tour), "_step", type(tour)._predict)  # no picture is needed
    ring_road = Track("Small", ((0, 0), (700, 0), (1000, 500), (700, 1000), (0, 1000), (-300, 500)))
    changes = {0: [Change("scenery", "city"), Change("grip", 2, seconds=5), Change("power", 2, seconds=5)]}
    state = start = tour.start(laps=2, seats=1, track=ring_road)
    controls = []
    bots = make_bot(tour, 0, "hard"), make_bot(tour, 0, "easy")
    while not state.over:
        controls.append([bots[state.cars[0].lap](state)])
        state = tour.predict(state, controls[-1], changes.get(state.tick))
    save_replay(tmp_path / "r.mvr", tour, start, controls, changes)
    times = state.standings[0]
    assert best_fair_lap(race_in(tour), read_replay(tmp_path / "r.mvr"), 0, state) == times.last_lap > times.best_lap


def test_only_a_replay_with_a_new_change_turns_the_last_release_away(party):
    versions = []
    for flags in ({}, {"rules": "ice"}, {"say": [Cue(50, "less grip")]}):
        match = party.open(mode="solo", **flags)
        party.finish()
        assert load_replay(match.report.replay).ticks == match.report.ticks
        versions.append(Path(match.report.replay).read_bytes()[8])
    assert versions == [2, 4, 4] and match.report.changes[0]["tick"] == 50


def test_a_line_says_why_it_changes_nothing():
    voice = Voice(("Ada", "Bo"), 0, CAR_RULES)
    assert hear("make it rain", voice, BUILT_IN) == Line("make it rain", (), "this world cannot change its weather")
    assert "host" in hear("Ice", voice._replace(may_change=False), BUILT_IN).objection


def test_presets_are_kept_and_a_damaged_file_is_named_and_left_alone():
    moon = Change("grip", 0.3, (0, 1), 20), Change("time", "night")
    save_preset("../Möön", moon)
    save_preset("other", moon[:1])
    save_preset("OTHER", ())
    assert own_presets() == {"../Möön": moon}
    assert hear("moon", Voice((), 0, ("grip", "time")), own_presets()).changes == moon
    with pytest.raises(MultiverseError, match="name of its own"):
        save_preset("catch up", moon)
    path = data_folder() / "presets.json"
    for damaged in ("{", '{"a": [{"what": "grip", "to": 9}]}', '{"a": 3}', '{"a": []}', "[1]"):
        path.write_text(damaged)
        with pytest.raises(MultiverseError, match=r"presets\.json cannot be read"):
            save_preset("new", moon)
        assert path.read_text() == damaged


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--rules", "add a dragon"], "Ice, Drift"),
        (["--rules", "ice", "--world", "circuit"], "cannot change its grip"),
        (["--say", "make it rain"], "TICK:TEXT"),
        (["--say", "5:" + "x" * 121], "120 characters"),
        (["--speakers", "players"], "goes with --host"),
    ],
)
def test_a_bad_flag_is_named(run, flags, cause):
    status, _, errors = run("--solo", "--headless", *flags)
    assert status == 2 and cause in errors
