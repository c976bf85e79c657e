from dataclasses import replace

import numpy as np
import pytest

from multiverse_p2p import Controls
from multiverse_p2p.drivers.circuit import Bot
from multiverse_p2p.system.fixed import ONE, VX, X, Y
from multiverse_p2p.worlds.circuit import rules
from multiverse_p2p.worlds.circuit.rules import Standing

IDLE, GO, BACK, RESPAWN = Controls(), Controls(throttle=10), Controls(brake=10), Controls(respawn=True)


def drive(world, state, ticks, *controls):
    """Steps with no picture, which the rules do not need."""
    for _ in range(ticks):
        state = world.predict(state, [c(state) if callable(c) else c for c in controls])
    return state


def final_straight(world, *metres_to_go):
    state = world.start(0, laps=1)
    poses = state.poses.copy()
    poses[:, X], poses[:, VX] = world.track.gates[0, X] - np.rint(np.multiply(metres_to_go, ONE)), 30 * ONE
    standings = tuple(Standing(world.track.last_gate(len(world.track.gates), *pose[:2])) for pose in poses.tolist())
    return replace(state, tick=1000, poses=poses, standings=standings)


def test_the_grid_is_level_and_the_seed_swaps_sides(world):
    even, odd = world.start(0), world.start(1)
    assert even.cars == odd.cars[::-1]
    assert even.cars[0].x == pytest.approx(even.cars[1].x, abs=0.001)


def test_reversing_over_the_line_and_back_is_no_lap(world):
    state = world.start(0, laps=1)
    line = world.track.gates[0, X] / ONE
    for _ in range(2):
        state = drive(world, state, 45, GO, IDLE)
        assert state.cars[0].x > line
        while state.cars[0].x > line - 3:
            state = drive(world, state, 1, BACK, IDLE)
        state = drive(world, state, 22, GO, IDLE)
    assert (state.cars[0].lap, state.winner) == (0, None)


@pytest.mark.parametrize(("metres", "winner"), [((0.5, 0.6), 0), ((0.6, 0.5), 1)])
def test_a_finish_within_one_tick_goes_to_the_car_that_crossed_first(world, metres, winner):
    state = drive(world, final_straight(world, *metres), 1, GO, GO)
    assert state.over and state.winner == winner


def test_equal_times_are_a_dead_heat():
    standings = [Standing(256, finished=5000)] * 2
    assert rules.winner(standings) is None and rules.is_over(standings, 5)


def test_the_loser_gets_thirty_seconds(world):
    state = final_straight(world, 0.5, 30)
    state = replace(state, poses=state.poses * [[1] * 6, [1, 1, 1, 0, 0, 0]])
    state = drive(world, state, rules.GRACE_TICKS, IDLE, IDLE)
    assert state.winner == 0 and not state.over
    state = drive(world, state, 1, IDLE, IDLE)
    assert state.over
    assert not drive(world, state, 120, IDLE, GO).standings[1].finished


def test_bots_finish_and_their_lap_times_add_up(world):
    state = drive(world, world.start(3, laps=2), 2700, Bot(world.track, 0), Bot(world.track, 1))
    assert state.over and state.winner == world.ranking(state)[0]
    for standing in state.standings:
        assert standing.lap == 2 and standing.best_lap == standing.last_lap < standing.finished - standing.last_lap


def test_a_respawn_centres_the_car_gains_nothing_and_needs_a_fresh_press(world):
    before = drive(world, world.start(0), 60, Controls(10, 0, -1), IDLE)
    after = drive(world, before, 1, RESPAWN, IDLE)
    assert abs(after.poses[0, Y] - world.track.gates[0, Y]) < ONE // 100
    assert after.cars[0].speed == 0 and after.cars[0].x <= drive(world, before, 1, IDLE, IDLE).cars[0].x
    assert drive(world, after, 10, Controls(10, respawn=True), IDLE).cars[0].speed > 3


def test_two_respawns_at_once_do_not_overlap(world):
    first, second = drive(world, world.start(0), 1, RESPAWN, RESPAWN).cars
    assert abs(first.x - second.x) >= 6
