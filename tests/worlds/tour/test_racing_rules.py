import contextlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tour_driving import GO, IDLE, OVAL, RESPAWN, car, drive, driving, pile_up, scene

from multiverse_p2p import Controls
from multiverse_p2p.system.fixed import SPIN, TICK_RATE, X
from multiverse_p2p.worlds.conditions import Conditions
from multiverse_p2p.worlds.parts import rules
from multiverse_p2p.worlds.state import SUBTICKS
from multiverse_p2p.worlds.tour.field import Field
from multiverse_p2p.worlds.tour.sky import FULL, SPELL_TICKS, Sky, aimed_sky

LINE = len(OVAL.geometry.x)


def start(**changes):
    return driving().start(**{"seed": 0, "laps": 3, "seats": 4, "track": OVAL, "conditions": Conditions()} | changes)


def test_the_grid_is_staggered_in_the_order_given():
    field = start(grid=[2, 0, 3, 1])
    assert field.order == (2, 0, 3, 1)
    assert [field.metres[seat] for seat in field.order] == pytest.approx([-6, -12, -18, -24], abs=0.3)
    assert start().order == (0, 1, 2, 3)
    assert drive(field, 60, GO, GO, GO, GO).order == field.order


@pytest.mark.parametrize(
    "bad",
    [{"seats": 5}, {"seats": 0}, {"laps": 0}, {"laps": 1.5}, {"seed": "1"}, {"grid": [0, 1, 2, 2]}, {"grid": [0, 1]},
     {"track": "Oval"}, {"conditions": "rain"}],
)  # fmt: skip
def test_a_bad_start_names_its_argument(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        start(**bad)


def test_a_step_changes_nothing_and_wants_every_seats_controls():
    field = start()
    before = field.to_bytes()
    assert drive(field, 5, GO, GO, RESPAWN, GO).to_bytes() == drive(field, 5, GO, GO, RESPAWN, GO).to_bytes()
    assert field.to_bytes() == before
    with pytest.raises(ValueError, match="4 seats, not 1"):
        driving().advance(field, [GO])


def test_crossing_the_line_to_and_fro_is_no_lap():
    field = start(seats=1)
    for _ in range(3):
        field = drive(field, 45, GO)
        while field.metres[0] < 1:
            field = drive(field, 1, GO)
        while field.metres[0] > -1:
            field = drive(field, 1, Controls(brake=10))
    assert field.cars[0].lap == 0


def test_finishes_within_one_tick_are_told_apart_and_equal_ones_are_a_dead_heat():
    field = drive(scene(car(LINE - 1, 3, 40), car(LINE - 1, -3, 41), laps=1), 2, GO, GO)
    first, second = (standing.finished for standing in field.standings)
    assert SUBTICKS < second < first < 2 * SUBTICKS
    assert field.winner == 1 and field.order == (1, 0) and field.over
    assert rules.winner([rules.Standing(0, finished=7)] * 2) is None


@pytest.mark.parametrize(("winning_s", "grace_s"), [(40, 30), (400, 120)])
def test_the_grace_grows_with_the_race_and_the_rest_are_ranked_by_distance(winning_s, grace_s):
    field = scene(car(20), car(LINE - 1, 0, 70), car(LINE - 9), laps=1)
    assert field.grace_ticks_left is None
    field = drive(replace(field, tick=winning_s * TICK_RATE - 1), 1, IDLE, IDLE, IDLE)
    assert field.grace_ticks_left == grace_s * TICK_RATE
    assert field.untouchable == (False, True, False)
    field = replace(field, tick=field.tick + grace_s * TICK_RATE - 1)
    assert not field.over
    field = drive(field, 1, IDLE, IDLE, IDLE)
    assert field.over and field.order == (1, 2, 0)
    late = drive(field, 90, IDLE, IDLE, GO)
    assert late.standings[2].gate > LINE and not late.standings[2].finished


def test_a_respawn_centres_the_car_gains_nothing_and_holds_it_for_a_second():
    before = drive(scene(car(0, 3, 30, 20)), 3, GO)
    after = drive(before, 1, RESPAWN)
    assert after.metres[0] <= before.metres[0]
    assert (after.poses[0] == rules.pose_at(OVAL.geometry, before.standings[0].gate)).all()
    held = drive(after, TICK_RATE, Controls(10, respawn=True))
    assert (held.poses == after.poses).all()
    assert drive(held, 10, Controls(10, respawn=True)).cars[0].speed > 3  # it takes a fresh press


def test_a_respawned_car_cannot_be_hit_until_its_time_is_up():
    field = drive(scene(car(0), car(-10, 0, 30)), 1, RESPAWN, GO)
    passed = drive(field, 40, IDLE, GO)
    assert passed.cars[0].speed == 0 and passed.cars[1].speed > 35 and passed.order == (1, 0)
    assert drive(field, rules.IMMUNE_TICKS - 1, IDLE, GO).untouchable[0]
    assert not drive(field, rules.IMMUNE_TICKS, IDLE, GO).untouchable[0]


def test_immunity_lasts_for_as_long_as_cars_overlap():
    field = drive(scene(car(0, 3), car(0, -3)), 1, RESPAWN, RESPAWN)
    field = drive(field, 3 * rules.IMMUNE_TICKS, IDLE, IDLE)
    assert field.untouchable == (True, True) and field.cars[0] == field.cars[1]
    field = drive(field, 40, GO, IDLE)
    assert field.untouchable == (False, False) and field.cars[1].speed == 0


def test_conditions_change_gradually_and_stay_changed():
    field = start(seats=1, conditions=Conditions("fog"))
    assert field.sky == Sky(fog=FULL)
    field = driving().advance(field, [IDLE], Conditions("Rain", "night"))
    assert field.sky == Sky(2, 1, FULL - 1)
    assert drive(field, FULL, IDLE).sky == Sky(2 * FULL, FULL, 0)
    with pytest.raises(ValueError, match="clear, rain, fog or changing, not 'snow'"):
        Conditions("snow")


def test_changing_weather_follows_from_the_seed():
    def spells(seed):
        return [aimed_sky(Conditions("changing"), seed, spell * SPELL_TICKS) for spell in range(20)]

    assert spells(1) != spells(2)
    assert set(spells(1)[::2]) == {Sky()} and Sky() not in spells(1)[1::2]


SKIES = st.builds(Sky, st.integers(0, 512), st.integers(0, FULL), st.integers(0, FULL)).filter(lambda sky: sky.in_range)


@given(SKIES, SKIES)
def test_a_sky_stays_in_range_on_its_way(sky, aim):
    for _ in range(FULL):
        sky = sky.towards(aim)
        assert sky.in_range
    assert sky == aim


@pytest.mark.parametrize("ticks", [0, 3, 50, 400])
def test_a_field_survives_its_bytes(ticks):
    field = pile_up(ticks)[0]
    loaded = Field.from_bytes(field.to_bytes())
    assert (loaded.track, loaded.conditions, loaded.cars) == (field.track, field.conditions, field.cars)
    assert drive(loaded, 5, GO, GO, GO, GO).to_bytes() == drive(field, 5, GO, GO, GO, GO).to_bytes()


@pytest.mark.parametrize(("column", "change"), [(X, 1 << 20), (X, 1 << 50), (SPIN, 1 << 20)])
def test_a_car_that_could_not_be_is_refused(column, change):
    field = start()
    poses = field.poses.copy()
    poses[1, column] += change
    with pytest.raises(ValueError, match="car"):
        Field.from_bytes(replace(field, poses=poses).to_bytes())


@given(st.data())
def test_damaged_bytes_are_refused_or_race_on(data):
    field = start()
    damaged = bytearray(field.to_bytes())
    where = data.draw(st.integers(0, len(field.bytes_without_track()) + 3))
    with pytest.raises(ValueError, match="state"):
        Field.from_bytes(bytes(damaged[:where]))
    damaged[where] = data.draw(st.integers(0, 255))
    loaded = None
    with contextlib.suppress(ValueError):
        loaded = Field.from_bytes(bytes(damaged))
    if loaded:
        assert loaded.to_bytes() == damaged
        assert len(drive(loaded, 2, GO, GO, GO, GO).to_bytes()) == len(damaged)
