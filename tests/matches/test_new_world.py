"""A kind of world that the game has never heard of: this file, and a line in the registry, are all that it needs."""

import contextlib
import json
from dataclasses import dataclass, replace

import numpy as np
import pygame
import pytest
from party import Party
from processes import wait_for
from toy_ring import LAP, RingState, Times
from toy_world import RingWorld, write_ring

from lockstep import Timeline, read_replay
from multiverse_p2p import Conditions, Controls, load_replay, load_world, make_bot
from multiverse_p2p.matches.facts.events import unheard
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.facts.view import RaceView, ResultsView
from multiverse_p2p.matches.loops.match import Command, Metronome
from multiverse_p2p.matches.opening import open_match
from multiverse_p2p.matches.saved.laps import last_fair_tick
from multiverse_p2p.matches.saved.recording import Recorder
from multiverse_p2p.matches.setup.plan import Plan, plan_of
from multiverse_p2p.matches.setup.settings import Settings
from multiverse_p2p.ui.backdrop import Backdrop, Venue
from multiverse_p2p.ui.film import Film
from multiverse_p2p.ui.pages.front import TrialPage
from multiverse_p2p.ui.pages.home import Home
from multiverse_p2p.ui.window import Window
from multiverse_p2p.ui.worlds import Worlds
from multiverse_p2p.worlds.loading import class_of, race_in
from multiverse_p2p.worlds.race import race_terms
from multiverse_p2p.worlds.registry import REGISTRY
from multiverse_p2p.worlds.state import SUBTICKS

STEP = ("oval", 1)
THROTTLES = {"easy": 4, "medium": 5, "hard": 8, None: 8}


def oval_bot(world, seat, strength, seed):
    return lambda state: Controls(THROTTLES[strength])


@dataclass(frozen=True)
class OvalState(RingState):
    @property
    def standings(self):
        """Nobody changes speed here, so all of a car's laps are alike."""
        laps = [self.tick * SUBTICKS * LAP // place if place >= LAP else 0 for place in self.places]
        return [Times(lap, lap, finished) for lap, finished in zip(laps, self.finished, strict=True)]


class OvalWorld(RingWorld):
    abilities = replace(RingWorld.abilities, most_seats=2, predicts=True, bots=f"{__name__}:oval_bot")

    def _start(self, start):
        return OvalState(**vars(super()._start(start)))

    def _step(self, state, controls, changes):
        return OvalState(**vars(super()._step(state, controls, changes)))

    def hint(self, state, seat):
        return "Nobody filmed this way" if state.places[seat] == 1 else ""


@pytest.fixture
def oval(tmp_path, monkeypatch):
    monkeypatch.setitem(REGISTRY, STEP, f"{__name__}:OvalWorld")
    monkeypatch.setattr(Metronome, "wait", lambda self: None)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    folder = write_ring(tmp_path / "home" / "worlds" / "oval", STEP, licence="Free Art License", credit="By Ada")
    return load_world(folder, backend="cpu")


def views_of(match):
    views = []
    while not (views and isinstance(views[-1], ResultsView)):
        match.pump()
        views.append(match.view)
    return views


def test_it_gets_a_time_trial_with_a_record_medals_from_its_own_bots_and_a_ghost(oval):
    with contextlib.closing(Window(1, Settings(""))) as window:
        home = Home(window, Worlds(), None, Plan(world="oval", name="Bo"))
        page = TrialPage(home)
        page.items()[0].action()
        match = open_match(home.wish, MatchReport(), lambda seat: make_bot(oval, 0, "medium"))
        with contextlib.closing(match):
            trial = views_of(match)[-1].trial
            match.tell(Command.REMATCH)
            again = [view for view in views_of(match) if isinstance(view, RaceView)]
        page.refresh()
        assert [record.name for record in page._records()[0]] == ["Bo"] and home.credit == "By Ada (Free Art License)"
    assert trial.medals == (50 * SUBTICKS, 80 * SUBTICKS, 100 * SUBTICKS)
    assert trial.table == (("Bo", 80 * SUBTICKS, True),) and len(trial.splits) == 3
    first_lap = [view for view in again if view.state.cars[0].lap == 0]
    assert len(first_lap) > 80 and all(view.ghost.state.cars == view.state.cars for view in first_lap)


def test_it_gets_bots_replays_a_video_and_a_bench(oval, run, tmp_path):
    replay, report = tmp_path / "oval.mvr", tmp_path / "report.json"
    assert run("--solo", "--headless", "--world", "oval", "--bot", "easy", "--laps", 1, "--record", replay)[0] == 0
    assert set(load_replay(replay).controls) == {(Controls(8), Controls(4))}
    assert "Verified" in run("verify", replay)[1]
    assert "4 frames" in run("export", replay, tmp_path / "oval.mp4", "--to", 0.1, "--height", 96)[1]
    assert run("bench", "--world", "oval", "--ticks", 2, "--report", report)[0] == 0
    assert "two-seat online frame / tick" in json.loads(report.read_text())["ratios"]
    plan = plan_of(mode="solo", world="oval", ghost=str(replay), driver="bot", headless=True)
    with contextlib.closing(open_match(plan, MatchReport())) as match:
        match.pump()
        assert match.view.ghost.seat == 0


def test_it_gets_a_room_and_an_environment(oval, monkeypatch):
    monkeypatch.setattr("multiverse_p2p.matches.facts.choices.COUNTDOWN_TICKS", 3)
    with contextlib.ExitStack() as stack:
        party = Party(stack)
        party.host(world="oval", ticks=5)
        party.join("Bo", world="oval")
        host, guest = party.finish()
    assert (guest.ticks, guest.checksum) == (5, host.checksum)
    env = pytest.importorskip("multiverse_p2p.agents").parallel_env("oval", "cpu", bots=1)
    env.reset(seed=0)
    assert env.step({"seat_0": [10, 0, 5, 0]})[1] == {"seat_0": 1.0}


def test_it_races_behind_the_menu_once_it_is_chosen(oval, ring):
    with contextlib.closing(Backdrop("ring", ring, {"oval": oval}.get, "plain")) as backdrop:
        wait_for(lambda: backdrop.follow(Venue("oval"), "plain") or backdrop._pictures.world is oval, "the new world")
        backdrop.draw(pygame.Surface((64, 48)), Conditions("rain"))
    assert isinstance(backdrop._state, OvalState)


def test_its_hint_is_shown_to_the_seat_that_needs_it_and_a_video_has_its_credit(oval, monkeypatch):
    def shot(seat, hud=True):
        state = oval.step(oval.start(), [Controls(1), Controls(1)])
        return Film(oval, 288, 1, hud, plain=True).shoot(RaceView(oval, state, (seat,)))

    pygame.font.init()
    hinted, unhinted, credited = shot(0), shot(1), shot(0, hud=False)
    monkeypatch.setattr(OvalWorld, "hint", lambda *_: "")
    assert not np.array_equal(shot(0), hinted) and np.array_equal(shot(1), unhinted)
    oval.bundle = replace(oval.bundle, credit="")
    assert not np.array_equal(shot(0, hud=False), credited)


def test_its_identity_has_its_kind_and_its_abilities_must_be_true(oval, monkeypatch):
    assert oval.bundle.identity != replace(oval.bundle, kind="other").identity
    monkeypatch.setattr(OvalWorld, "abilities", replace(OvalWorld.abilities, tracks=True))
    with pytest.raises(TypeError, match="TrackWorld"):
        class_of(oval.bundle)


RAIN, FOG = Conditions("rain", "night"), Conditions("fog")


@pytest.mark.parametrize(
    ("takes", "events", "given"),
    [
        (("conditions",), [b"\1\2", b"\2\0"], [RAIN, FOG]),
        (("conditions",), [b"\4\0", b"\1\3", b"\1", b"\1\2\0", b"hello"], []),
        ((), [b"\1\2"], []),
    ],
)
def test_it_is_given_the_changes_that_it_takes_and_only_those_void_a_lap(
    oval, monkeypatch, tmp_path, takes, events, given
):
    seen, step = [], oval._step
    monkeypatch.setattr(oval, "abilities", replace(oval.abilities, changes=takes))
    monkeypatch.setattr(oval, "_step", lambda *arguments: seen.extend(arguments[2]) or step(*arguments))
    timeline = Timeline(race_in(oval), race_terms(0, 1))
    recorder = Recorder(oval, tmp_path / "r.mvr", unheard)
    recorder.begin(timeline, [])
    for tick in range(3):
        timeline.advance([bytes(2)] * 2, events if tick == 1 else [], "Ada")
    recorder.finish(timeline, MatchReport())
    assert seen == given
    assert last_fair_tick(race_in(oval), read_replay(tmp_path / "r.mvr"), 0) == (2 if given else 3)


def test_the_tour_takes_conditions_in_every_form_and_the_last_wins(tour):
    start, controls = tour.start(), [Controls()] * 2
    forms = [((FOG,), {}), (([RAIN, FOG],), {}), ((), {"conditions": FOG}), (((RAIN,),), {"conditions": FOG})]
    assert {tour.predict(start, controls, *given, **named).conditions for given, named in forms} == {FOG}
    for wrong in ("fog", ["fog"]):
        with pytest.raises(ValueError, match="must be a Conditions"):
            tour.step(start, controls, wrong)
