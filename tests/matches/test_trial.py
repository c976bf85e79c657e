"""Time trials, tables, ghosts, series and the jumping tape, in the tour. Its cars alone do for most of it."""

import contextlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from processes import CIRCUIT, ROOT

from lockstep import read_replay
from multiverse_p2p import Conditions, Controls, load_replay, load_track, load_world, make_bot, save_replay
from multiverse_p2p.matches.facts.report import MatchReport
from multiverse_p2p.matches.facts.telemetry import neighbours
from multiverse_p2p.matches.facts.view import ResultsView
from multiverse_p2p.matches.loops import offline
from multiverse_p2p.matches.loops.match import Command
from multiverse_p2p.matches.opening import open_match
from multiverse_p2p.matches.saved.recording import list_replays, own_shelf
from multiverse_p2p.matches.saved.records import Course, enter_replay, own_best, table
from multiverse_p2p.matches.saved.summary import summarise
from multiverse_p2p.matches.saved.tape import JumpingTape
from multiverse_p2p.matches.setup.plan import Plan, plan_of
from multiverse_p2p.matches.setup.settling import settled
from multiverse_p2p.tracks.document import Track
from multiverse_p2p.worlds.loading import race_in

OVAL = Track("Oval", ((0, 0), (400, 0), (600, 200), (400, 400), (-400, 400), (-600, 200), (-400, 0)))
RELEASED = ROOT / "tests" / "matches" / "released"


@pytest.fixture(scope="module")
def tour():
    return load_world("tour", backend="cpu")


@pytest.fixture
def cars(tour, monkeypatch):
    """The tour with no picture, no pacing and no medals to work out unless asked."""
    monkeypatch.setattr(tour, "step", tour.predict)
    monkeypatch.setattr(offline.Metronome, "wait", lambda self: None)
    return tour


def opened(world, strength="hard", **flags):
    """A bot sits at the player's controls."""
    plan = plan_of(**{"mode": "trial", "track": OVAL, "laps": 2, "seed": 1, "name": "Ada", "headless": True} | flags)
    match = open_match(plan, MatchReport(), lambda seat: make_bot(world, seat or 0, strength), load=lambda *_: world)
    return contextlib.closing(match)


def views_of(match):
    views = []
    while not (views and isinstance(views[-1], ResultsView)):
        match.pump()
        views.append(match.view)
    return views


def course(world, conditions=None):
    return Course(world.bundle.identity, OVAL.identity, conditions or Conditions())


def test_a_trial_has_splits_against_the_best_lap_and_that_lap_is_the_ghost_on_every_lap(cars):
    with opened(cars, headless=False) as match:
        first = views_of(match)[-1]
        best = first.state.standings[0].best_lap
        assert first.trial.table == (("Ada", best, True),) and first.trial.medals.earned_by(best)
        assert first.trial.medals.gold < first.trial.medals.silver < first.trial.medals.bronze
        match.tell(Command.REMATCH)
        views = views_of(match)
    assert sum(view.state.tick == 0 for view in views) <= 30, "a retry starts within a second"
    flying = [view for view in views if view.state.cars[0].lap == 1]
    assert all(view.ghost.state.cars[0] == view.state.cars[0] for view in flying)
    assert max(abs(view.ghost_gap.gap_s) for view in flying[:-1]) < 0.01
    assert [split.loss for split in views[-1].trial.splits] == [0, 0, 0]
    standing = [view for view in views if view.state.cars[0].lap == 0][-2]
    assert abs(standing.ghost_gap.gap_s) < 0.01 and standing.trial.splits[0].loss > 15_000
    assert all(view.ghost.state.cars[0] == view.state.cars[0] for view in views[:90]), "it leaves the grid with us"


def test_a_first_run_races_its_own_best_lap_so_far(cars):
    with opened(cars, laps=3) as match:
        views = views_of(match)[:-2]
    first, second, third = ([view for view in views if view.state.cars[0].lap == lap] for lap in range(3))
    assert not any(view.ghost for view in first)
    for ours, earlier in ((second, first), (third, second)):
        shown = ours[100].ghost.state
        cars_by_tick = {view.state.tick: view.state.cars for view in earlier}
        assert shown.cars == cars_by_tick[shown.tick]
        assert abs(shown.tick - min(cars_by_tick) - 100) <= 1 and ours[100].ghost_name == "Ada"
    assert second[100].ghost_gap.gap_s < -0.5 < third[100].ghost_gap.gap_s < 0.5


@pytest.mark.parametrize("lose", [Path.unlink, lambda copy: copy.write_bytes(b"damaged")])
def test_when_the_best_laps_copy_is_lost_its_time_stands_and_a_later_lap_is_the_ghost(cars, lose):
    with opened(cars, laps=1) as match:
        best = views_of(match)[-1].state.standings[0].best_lap
    lose(own_best(course(cars)).replay)
    with opened(cars, "easy", laps=1) as match:
        slower = views_of(match)[-1]
    assert [record.lap for record in table(course(cars))] == [best] and not slower.best_lap
    for flags in ({}, {"mode": "solo", "ghost": "best"}):
        with opened(cars, **flags) as match:
            match.pump()
            assert match.view.ghost and match._ghost.best_lap.time == slower.state.standings[0].best_lap


def test_a_record_keeps_its_own_lap_when_its_file_is_used_again_and_rain_has_its_own_table(cars, tmp_path):
    for strength, weather in (("hard", "clear"), ("easy", "clear"), ("easy", "rain")):
        with opened(cars, strength, record=tmp_path / "run.mvr", weather=weather, laps=1) as match:
            views_of(match)
    dry, wet = own_best(course(cars)), own_best(course(cars, Conditions("rain")))
    assert dry.lap < wet.lap and summarise(dry.replay, None).best_laps == (dry.lap // 30 * 30,)
    plan = settled(Plan("solo", ghost="best"))
    assert (plan.choices.track, plan.choices.weather) == (OVAL, "rain"), "the default track has no record"


def test_a_friends_replay_joins_the_table_and_any_of_its_cars_is_a_ghost(cars, tmp_path):
    path = tmp_path / "theirs.mvr"
    with opened(cars, mode="local", driver="bot", seats=3, bots=1, laps=1, other_names=("Bo",), record=path) as match:
        last = views_of(match)[-1].state
    for expected in (["Ada", "Bo"], []):
        assert [record.name for record in enter_replay(match.race, path, read_replay(path), last)] == expected
    assert own_best(course(cars)) is None and len(table(course(cars))) == 2
    with opened(cars, ghost=str(path), ghost_seat=1, track=None, weather=None) as match:
        match.pump()
        assert (match.view.track, match.view.ghost.seat, match.view.ghost_name) == (OVAL, 1, "Bo")


def test_a_lap_after_a_change_of_weather_is_no_record_and_a_false_start_leaves_no_replay(cars):
    with opened(cars, mode="solo", laps=1) as match:
        for _ in range(120):
            match.pump()
        match.tell(Command.REMATCH)
        match.pump()
        match.change_world(Conditions("fog"))
        last = views_of(match)[-1]
    assert last.conditions == Conditions("fog") and [one.name for one in last.happenings] == ["Ada"]
    assert last.state.standings[0].best_lap and table(course(cars)) == []
    assert list(own_shelf().iterdir()) == [Path(match.report.replay)]


def test_every_change_in_an_offline_countdown_is_logged(cars):
    skies = [Conditions(weather, time) for weather in ("rain", "fog") for time in ("day", "dusk", "night")]
    with opened(cars, mode="solo", laps=1, ticks=9) as match:
        for sky in skies:
            match.change_world(sky)
            match.pump()
        last = views_of(match)[-1]
    assert [one.change for one in last.happenings] == skies


def test_a_series_moves_through_the_tracks_and_starts_each_winner_last(cars):
    flags = {"mode": "solo", "seats": 4, "races": 3, "next_tracks": True, "track": None, "ticks": 60, "driver": "bot"}
    starts, orders = [], []
    with opened(cars, **flags) as match:
        while not match.done:
            match.pump()
            if match.concluded:
                orders.append(match.report.standings)
            elif match.view.track.name not in dict(starts):
                starts.append((match.view.track.name, list(cars.ranking(match.view.state))))
        match.pump()
    assert [name for name, _ in starts] == ["Clover Park", "Old Harbour", "Mirage"]
    assert [grid for _, grid in starts[1:]] == [order[::-1] for order in orders[:2]]
    assert match.view.series.over and sum(entry.points for entry in match.view.series.table) == 60


def test_a_replay_is_listed_whatever_its_letter_case():
    own_shelf().mkdir(parents=True)
    shutil.copy(RELEASED / "race.mvr", own_shelf() / "QUARRY.MVR")
    assert "QUARRY.MVR" in [replay.path.name for replay in list_replays()]


def test_a_rival_behind_is_on_its_own_side(tour):
    state = tour.start(seats=3, track=OVAL)
    (rival,) = neighbours(state, 1)
    assert (rival.seat, rival.alongside) == (2, False) and rival.left_m == pytest.approx(4, abs=1)
    assert neighbours(state, 2) == []


@pytest.mark.parametrize(("names", "changer"), [((), "Orange"), (("", "Bo"), "Orange"), (("Ada", ""), "Ada")])
def test_a_saved_replay_names_the_first_seat_as_changing_the_weather(tour, tmp_path, names, changer):
    path = tmp_path / "saved.mvr"
    save_replay(path, tour, tour.start(1, track=OVAL), [[Controls()] * 2], {0: Conditions("rain")}, names)
    assert [event.name for event in read_replay(path).events[1]] == [changer]


def test_a_jump_in_a_replay_gives_the_races_cars_for_seven_steps(tour, tmp_path, monkeypatch):
    start = tour.start(seats=1, track=OVAL)
    save_replay(tmp_path / "r.mvr", tour, start, [[Controls(10, 0, -1)]] * 70, {5: Conditions("rain")})
    expected = list(load_replay(tmp_path / "r.mvr", tour).states(pictures=False))
    tape, steps, step = JumpingTape(race_in(tour), read_replay(tmp_path / "r.mvr")), [], tour.step
    monkeypatch.setattr(tour, "step", lambda *arguments: steps.append(1) or step(*arguments))
    for tick, checked in ((1, True), (2, True), (68, False), (69, False), (30, False), (0, True), (1, True)):
        steps.clear()
        state = tape.wind(tick)
        assert (state.cars, state.field.sky, tape.checked) == (expected[tick].cars, expected[tick].field.sky, checked)
        assert len(steps) <= 7 and not state.predicted


def test_the_command_line_races_four_cars_in_the_tour_and_verifies_them(run, tmp_path):
    flags = "--seats", 4, "--track", "mirage", "--weather", "Rain", "--time", "night", "--ticks", 6
    assert run("--solo", "--headless", *flags, "--record", tmp_path / "r.mvr", "--report", tmp_path / "a.json")[0] == 0
    assert run("verify", tmp_path / "r.mvr", "--report", tmp_path / "b.json")[0] == 0
    raced, verified = (json.loads((tmp_path / name).read_text()) for name in ("a.json", "b.json"))
    assert (raced["seat"], raced["best_laps"], raced["track"]) == (0, [None] * 4, load_track("mirage").identity)
    assert all(raced[key] == verified[key] for key in ("checksum", "standings", "track"))
    assert load_replay(tmp_path / "r.mvr").conditions == Conditions("rain", "night")
    status, _, err = run("--solo", "--headless", "--ghost", tmp_path / "r.mvr", "--track", "ribbon")
    assert status == 1 and "was raced on 'Mirage'" in err
    assert "not in 'circuit'" in run("--solo", "--headless", *CIRCUIT, "--ghost", tmp_path / "r.mvr")[2]


def test_a_record_of_the_first_release_counts_though_its_replay_has_stepped_aside(world, tmp_path, monkeypatch):
    shutil.copytree(RELEASED / "records", tmp_path / "home" / "records")
    shutil.copy(RELEASED / "race.mvr", tmp_path / "race-earlier.mvr")
    (tmp_path / "race.mvr").write_bytes((RELEASED / "race.mvr").read_bytes()[:2000])
    monkeypatch.chdir(tmp_path)  # the record names race.mvr
    (file,) = (tmp_path / "home" / "records").iterdir()
    before = file.read_bytes()
    plan = replace(Plan("solo"), ghost="best", headless=True)
    assert settled(plan).world == "circuit"
    with contextlib.closing(open_match(plan, MatchReport(), load=lambda *_: world)) as match:
        match.pump()
    assert match.view.record == json.loads(before)["lap"] and match.view.ghost and file.read_bytes() == before
    assert own_best(Course(world.bundle.identity)).replay.read_bytes() == (RELEASED / "race.mvr").read_bytes()
