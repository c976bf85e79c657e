"""Rooms of the game in one process, on loopback, in the toy world."""

import contextlib
from dataclasses import replace
from pathlib import Path

import pytest
from party import Party
from toy_world import RingWorld

from lockstep import EventKind, Parting, Terms, Timeline, read_replay
from multiverse_p2p.matches.facts.choices import Choices
from multiverse_p2p.matches.facts.events import SeriesStopped
from multiverse_p2p.matches.facts.series import Entry, Series
from multiverse_p2p.matches.loops.match import Command
from multiverse_p2p.tracks.loading import load_track
from multiverse_p2p.ui import words
from multiverse_p2p.worlds.conditions import Conditions
from multiverse_p2p.worlds.loading import race_in
from multiverse_p2p.worlds.protocols import TrackWorld


@pytest.fixture
def party(ring, monkeypatch):
    monkeypatch.setattr("multiverse_p2p.matches.facts.choices.COUNTDOWN_TICKS", 3)
    monkeypatch.setattr("multiverse_p2p.matches.opening._warm_step_s", lambda race: 0.001)
    with contextlib.ExitStack() as stack:
        yield Party(stack)


class WeatheredWorld(RingWorld, TrackWorld):
    """The ring takes a track and conditions, and a change of conditions moves the first car on."""

    abilities = replace(RingWorld.abilities, tracks=True, changes=("conditions",), predicts=True)
    track_of = parked = None

    def _step(self, state, controls, changes):
        state = super()._step(state, controls, changes)
        return replace(state, places=(state.places[0] + 50, *state.places[1:])) if changes else state


@pytest.fixture
def weathered(ring, monkeypatch):
    monkeypatch.setattr("toy_world.RingWorld", WeatheredWorld)
    return WeatheredWorld(ring.bundle, ring.backend)


def test_three_people_and_a_bot_race_a_series_with_a_spectator(party, ring):
    host = party.host(seats=4, bots=1, races=2)
    party.join("Fan", "watch")
    party.join("Bo")
    party.join("Cy")
    reports = party.finish()
    assert [report.seat for report in reports] == [0, None, 1, 2]
    assert len({(report.checksum, str(report.best_laps)) for report in reports}) == 1
    assert {(report.winner, tuple(report.standings), report.route) for report in reports} == {
        (3, (3, 2, 1, 0), "direct")
    }
    assert reports[0].best_laps == [1.933, 1.666, 1.5, 1.333]
    table = [(entry.name, entry.points) for entry in host.view.room.series.table]
    assert table == [("Pink bot", 20), ("Cy", 12), ("Bo", 6), ("Ada", 2)]
    replay = read_replay(Path(reports[1].replay))
    assert (replay.seats, list(replay.states(race_in(ring)))[-1].tick) == (4, reports[1].ticks)


def test_the_track_travels_and_a_spectator_may_be_let_change_the_weather(party, ring, weathered, tmp_path):
    host = party.host(track="random", seed=4, weather="fog", laps=2)
    fan = party.join("Fan", "watch", record=tmp_path / "fan.mvr")
    assert (fan.view.room.track, fan.view.room.conditions) == (load_track("random", 4), Conditions("fog"))
    host.choose(replace(host.choices, speakers="spectators"))
    guest = party.join("Bo")
    party.until(lambda: fan.view.room.may_change_conditions and fan.view.state.tick)
    guest.change_world(Conditions("clear"))
    fan.change_world(Conditions("rain", "night"))
    reports = party.finish()
    assert {(report.checksum, report.track) for report in reports} == {
        (reports[0].checksum, load_track("random", 4).identity)
    }
    assert [(one.name, one.change) for one in guest.view.happenings] == [("Fan", Conditions("rain", "night"))]
    final = list(read_replay(tmp_path / "fan.mvr").states(race_in(weathered)))[-1]
    assert final.places[0] == 7 * final.tick + 50


def test_a_human_is_asked_before_the_next_race_and_the_host_may_change_it(party):
    host = party.host(headless=False, driver="human", ticks=10)
    guest = party.join("Bo", headless=False, driver="human")
    party.finish()
    host.choose(replace(host.choices, seats=3, bots=1, laps=2))
    host.tell(Command.REMATCH)
    party.until(lambda: guest.view.room.seats == 3 and guest.view.room.members[0].ready)
    assert guest.concluded
    guest.set_ready(True)
    party.until(lambda: guest.view.state.seats == 3 and guest.concluded)
    host.choose(replace(host.choices, seats=5))
    host.remove(guest.view.room.own_id)
    party.until(lambda: guest.view.room.parting is Parting.REMOVED and host.view.room.notices)
    assert (host.view.room.seats, host.view.room.notices) == (3, ("the world 'ring' has 1 to 4 seats, not 5",))


def test_a_bot_takes_the_car_of_one_who_retires(party):
    host = party.host(seats=3)
    party.join("Bo")
    quitter = party.join("Cy")
    party.until(lambda: quitter.view.state.tick > 5)
    quitter.retire()
    assert [report.end_reason for report in party.finish()] == ["finished", "finished", "left"]
    assert [(one.kind, one.name) for one in host.view.happenings] == [(EventKind.LEFT, "Cy")]


def test_an_error_in_the_guest_forfeits_nothing_and_keeps_its_token(party):
    host = party.host()
    guest = party.join("Bo")
    party.until(lambda: guest.view.state.tick > 5)
    guest._driver = lambda state: 1 / 0
    with pytest.raises(ZeroDivisionError), contextlib.closing(guest):
        party.until(lambda: False)
    party.matches.remove(guest)
    party.join("Bo")
    assert [(report.end_reason, report.seat) for report in party.finish()] == [("finished", 0), ("finished", 1)]
    assert host.report.winner == 1 and guest.report.winner is None


def test_a_series_its_bots_its_sky_and_its_replays_outlive_the_host(party, weathered):
    host = party.host(seats=4, bots=1, races=2, bot="hard", ticks=60)
    fan = party.join("Fan", "watch")
    decliner = party.join("Bo", no_heir=True)
    heir = party.join("Cy")
    party.until(lambda: fan.view.state.tick > 3)
    host.change_world(Conditions("rain"))
    party.until(lambda: heir.view.happenings)
    party.leave(host)
    party.until(lambda: fan.concluded)
    first = read_replay(Path(fan.report.replay))
    reports = party.finish()
    assert (host.report.end_reason, host.report.ticks > 0) == ("left", True)
    assert {(report.migrations, report.checksum, report.error) for report in reports} == {
        (1, reports[0].checksum, None)
    }
    assert (heir.choices.bot, heir.choices.races, decliner.choices) == ("hard", 2, None)
    assert decliner._link.transport.address is None, "it opened a port"
    kinds = [(event.kind, event.name) for events in first.events.values() for event in events]
    assert kinds[-2:] == [(EventKind.INPUT, "Ada"), (EventKind.LEFT, "Ada")]
    assert list(first.states(race_in(fan.world)))[-1].tick == first.outcome["ticks"] > host.report.ticks
    series = fan.view.series
    assert (series.scored, sum(entry.points for entry in series.table)) == (2, 40)


def test_a_playlist_and_its_votes_outlive_the_host(party, weathered):
    own = replace(load_track("Dust Bowl"), name="Mine", theme="city")
    host = party.host(seats=3, driver="human", headless=False)
    guests = [party.join(name, driver="human", headless=False) for name in ("Bo", "Cy")]
    host.choose(host.choices.with_playlist([load_track("Mirage"), load_track("Ribbon"), own], vote=True))
    party.until(lambda: all(match.view.room.ballot for match in party.matches) and host.view.room.hands_over)
    for match, choice in zip(party.matches, (1, 2, 1), strict=True):
        match.vote(match.view.room.ballot[choice])
    party.until(lambda: guests[0].view.room.track.name == "Ribbon" and len(host.view.room.ballot[1].voters) == 2)
    party.leave(host)
    party.until(lambda: [len(one.voters) for one in guests[1].view.room.ballot] == [0, 1, 1])
    guests[1].vote(None)
    party.until(lambda: all(guest.view.room.track == own for guest in guests))
    guests[0].start_with_bots()
    guests[1].set_ready(True)
    party.until(lambda: all(guest.concluded for guest in guests) and guests[1].view.room.track.name == "Mirage")
    assert guests[1].report.track == own.identity and not any(one.voters for one in guests[1].view.room.ballot)


def test_a_host_that_crashed_reports_what_was_agreed_and_comes_back_to_its_seat(party, monkeypatch):
    monkeypatch.setattr("lockstep.protocol.succession.guest.ADRIFT_S", 0.7)
    host = party.host(seats=3, ticks=75, laps=9)
    heir = party.join("Bo")
    party.join("Cy")
    party.until(lambda: heir.view.state.tick > 15 and heir._peer.room.heirs)
    party.crash(host)
    assert host.report.ticks > 0 and host.report.checksum
    party.until(lambda: heir.view.room.invitation)
    assert "You are the host now" in words.lines(heir.view)
    party.address = heir.view.room.invitation.addresses[0]
    party.join("Ada")
    assert [(one.seat, one.ticks, one.migrations) for one in party.finish()] == [(1, 75, 1), (2, 75, 1), (0, 75, 1)]


def test_guests_are_told_that_the_host_left_and_that_the_series_stops(party):
    host = party.host(seats=3, bots=1, races=2)
    guest = party.join("Bo", no_heir=True)
    party.until(lambda: guest.view.state.tick > 3)
    party.leave(host)
    party.until(lambda: guest.done and guest.view.room.parting)
    assert (guest.report.end_reason, words.headline(guest.view)) == ("host_left", "The host left the race")
    assert party.stops == [SeriesStopped(Series(2), host_left=True)]


def test_a_host_is_told_that_its_series_has_lost_its_last_rival(party):
    host = party.host(races=3)
    guest = party.join("Bo")
    party.until(lambda: guest.view.state.tick > 3)
    party.leave(guest)
    party.finish()
    assert party.stops == [SeriesStopped(host.view.series, host_left=False)]


def test_a_player_who_leaves_a_series_and_returns_keeps_one_row():
    series = (
        Series(4).after([Entry("1", "Bo"), Entry("0", "Ada")]).after([Entry("0", "Ada"), Entry("7", "Bo")], {"0", "7"})
    )
    assert [(entry.name, entry.points) for entry in series.table] == [("Ada", 16), ("Bo", 16)]
    assert len(series.after([Entry("8", "Bo")], {"0", "7", "8"}).table) == 3, "a namesake who is here too"


@pytest.mark.parametrize(
    "note", ["", "[]", '{"bot": "x"}', '{"seats": "a"}', '{"bots": 9}', '{"weather": 3}', '{"a": 1}']
)
def test_a_note_that_gives_no_race_is_no_choices(note):
    chosen = Choices(laps=2, seats=3, bots=1, bot="hard", weather="fog", races=5, grid=(2, 0, 1))
    assert (Choices.from_note(note, None), Choices.from_note(chosen.to_note(), None)) == (None, chosen)


def test_an_unknown_race_option_is_an_error(ring):
    with pytest.raises(ValueError, match="a race has no option 'lapz'"):
        Timeline(race_in(ring), Terms(options={"laps": 1, "lapz": 3}))


def test_points_add_up_for_people_who_come_and_go():
    ada, bo, cy = (Entry(key, key) for key in "ABC")
    series = Series(3).after([ada, bo]).after([cy, bo])
    assert [(entry.key, entry.points) for entry in series.table] == [("B", 12), ("C", 10), ("A", 10)]
    assert Series.from_note(series.to_note()) == series and series.under_way


@pytest.mark.parametrize("note", ["", "[1]", "[1e999, 0, []]", '[2, 1, [["a"]]]', "[" * 3000])
def test_a_note_that_is_no_series_is_a_single_race(note):
    assert Series.from_note(note) == Series()
