"""Changes: their bytes, which of them hold when, and what each does to the tour."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tour_driving import GO, IDLE, car, drive, driving, scene

from lockstep import Event, EventKind
from multiverse_p2p import Change, Conditions, Controls, load_replay, save_replay
from multiverse_p2p.worlds.changes import LIMITS, changes_in, pack_changes
from multiverse_p2p.worlds.in_force import MOST_IN_FORCE, car_rules, in_force_at, load_in_force, save_in_force

WHOS = st.sampled_from(["all", "leader", "last"]) | st.sets(st.integers(0, 3), min_size=1)
SECONDS = st.none() | st.sampled_from([0.1, 0.2, 1, 3600])
CAR_CHANGES = st.one_of(
    *(st.builds(Change, st.just(what), st.floats(*ends) | st.just(1), WHOS, SECONDS) for what, ends in LIMITS.items()),
    st.builds(Change, st.just("contact"), st.booleans(), WHOS, SECONDS),
    st.builds(Change, st.just("rules"), st.just("normal"), WHOS, SECONDS),
)


def read(data):
    return changes_in([Event(1, EventKind.INPUT, data=data)])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("gravity", 2), "what must be weather or"),
        (("grip", 0), "grip must be a number from 0.25 to 3"),
        (("power", float("nan")), "power must be a number"),
        (("contact", "no"), "True or False"),
        (("scenery", "moon"), "meadow or desert"),
        (("grip", 1, "Bo"), "who must be"),
        (("grip", 1, ()), "who must be"),
        (("grip", 1, "all", 0), "seconds must be"),
        (("weather", "rain", (1,)), "the same for everyone"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Change(*arguments)


def test_the_bytes_are_frozen_and_the_released_ones_still_read():
    changes = Change("grip", 0.5, "leader", 10), Change("scenery", "city"), Change("contact", True, [3, 1])
    assert pack_changes(changes).hex(" ", 8) == "07f4010010270001 0603000000000000 0be8030a00000000"
    assert read(pack_changes(changes)) == changes
    assert read(pack_changes(changes)[:-1]) == ()
    assert read(bytes([1, 2])) == (Conditions("rain", "night"),)


@settings(max_examples=60)
@given(CAR_CHANGES, st.integers(0, 7), st.integers(0, 255))
def test_damaged_bytes_give_nothing_or_the_change_that_they_spell(change, place, byte):
    data = bytearray(change.to_bytes())
    assert read(bytes(data)) == (change,)
    data[place] = byte
    assert pack_changes(read(bytes(data))) in (b"", data)


@settings(max_examples=40)
@given(st.lists(CAR_CHANGES, max_size=10), st.permutations(range(4)))
def test_what_is_kept_gives_the_rules_that_the_whole_history_does(changes, order):
    kept = ()
    history = []
    for tick, change in enumerate(changes, 1):
        kept = in_force_at(tick, kept, [change])
        history.append((change, change.seconds and tick + round(30 * change.seconds)))
        unexpired = [(one, until) for one, until in history if until is None or until > tick]
        assert car_rules(kept, order) == car_rules(unexpired, order)
    assert not kept or load_in_force(save_in_force(kept) + b"rest") == (kept, b"rest")


def test_a_flood_is_bounded_and_normal_rules_leave_nothing():
    flood = in_force_at(1, (), [Change("grip", 2, seconds=200 - number) for number in range(99)])
    assert len(flood) == MOST_IN_FORCE
    assert in_force_at(2, flood, [Change("rules", "normal")]) == ()


def under(change, field, ticks, *drivers):
    return drive(driving().advance(field, drivers, change), ticks - 1, *drivers)


def test_each_multiple_moves_its_own_measure_both_ways():
    measures = {
        "power": lambda change: under(change, scene(car(-40, 0, 25)), 30, GO).cars[0].speed,
        "grip": lambda change: under(change, scene(car(0, -4, 30)), 15, Controls(5, 0, -5)).cars[0].y,
        "bounce": lambda change: under(change, scene(car(-3, 0, 20), car(0)), 12, IDLE, IDLE).cars[1].speed,
        "slipstream": lambda change: under(change, scene(car(-45, 0, 45), car(-40, 0, 45)), 30, GO, GO).cars[0].speed,
    }
    for what, measure in measures.items():
        least, normal, most = (measure(Change(what, to)) for to in (LIMITS[what][0], 1, LIMITS[what][1]))
        assert least < normal == measure(None) < most - 0.3, what


def test_the_leader_is_whoever_leads_at_the_time_and_a_change_ends_when_it_should():
    field = under(Change("power", 0.25, "leader", 4), scene(car(-60, 3, 20), car(-61, -3, 20)), 1, GO, GO)
    leaders = []
    for _ in range(119):
        field = drive(field, 1, GO, GO)
        leaders.append(field.order[0])
    assert leaders[0] == 0 and 1 in leaders and 0 in leaders[leaders.index(1) :]
    assert field.in_force and not drive(field, 1, GO, GO).in_force


def test_cars_pass_through_each_other_and_turn_solid_only_when_clear():
    start = scene(car(-3, 0, 8), car(0))
    assert under(None, start, 60, GO, IDLE).cars[1].speed > 1
    inside = under(Change("contact", False, (1,), 0.6), start, 20, GO, IDLE)
    assert not inside.in_force and inside.untouchable[1]
    after = drive(inside, 40, GO, IDLE)
    assert after.order == (0, 1) and after.cars[1].speed == 0 and not any(after.untouchable)


def test_a_spell_of_weather_gives_way_to_what_was_there(tour):
    state = tour.predict(tour.start(seats=1), [IDLE], [Change("weather", "rain", seconds=0.1), Change("time", "dusk")])
    assert state.conditions == Conditions("rain", "dusk") and state.field.sky.rain
    for _ in range(3):
        state = tour.predict(state, [IDLE])
    assert state.conditions == Conditions("clear", "dusk")


def test_scenery_is_drawn_and_saved_and_leaves_the_track_alone(tour):
    start = tour.start(seats=1)
    state = tour.step(start, [IDLE], [Change("scenery", "desert"), Change("grip", 2, seconds=5)])
    in_desert = tour.start(seats=1, track=replace(start.track, theme="desert"))
    assert state.track is start.track
    assert (tour.white_box(state, 0) == tour.white_box(in_desert, 0)).all()
    assert (tour.white_box(state, 0) != tour.white_box(start, 0)).any()
    loaded = tour.load(tour.save(state))
    assert tour.in_force(loaded) == tour.in_force(state) and tour.checksum(loaded) == tour.checksum(state)


def test_a_replay_gives_back_the_arguments_of_its_steps(tour, tmp_path):
    boost = Change("power", 2, (0,))
    changes = {1: Change("time", "night"), 2: [Change("grip", 0.5), Conditions("fog", "day")]}
    last = save_replay(tmp_path / "r.mvr", tour, tour.start(seats=1, changes=[boost]), [[GO]] * 4, changes)
    replay = load_replay(tmp_path / "r.mvr", tour)
    spelled = Change("grip", 0.5), Change("weather", "fog"), Change("time", "day")
    assert replay.changes == {0: (boost,), 1: Conditions("clear", "night"), 2: spelled}
    state = tour.start(seats=1)
    for tick, controls in enumerate(replay.controls):
        state = tour.step(state, controls, replay.changes.get(tick))
    assert tour.checksum(state) == tour.checksum(last)


def test_a_world_names_what_it_cannot_change(ring):
    with pytest.raises(ValueError, match="'ring' cannot change its grip"):
        ring.step(ring.start(), [GO, GO], [Change("grip", 2)])
