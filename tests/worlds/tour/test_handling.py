"""What a player feels of the shipped dynamics, and that they are exact."""

import math
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from processes import ROOT
from tour_driving import GO, IDLE, car, drive, driving, pile_up, scene, tensors

from multiverse_p2p import Controls, MultiverseError
from multiverse_p2p.system.fixed import HEADING, ONE, SPIN, TURN, VX, VY, X, Y
from multiverse_p2p.tracks.geometry import locate
from multiverse_p2p.worlds.parts.force_networks import TYRES, force
from multiverse_p2p.worlds.tour.driving import Driving

BRAKE = Controls(brake=10)


def speeds(field):
    return [one.speed for one in field.cars]


def slip(field):
    course = math.atan2(field.poses[0, VY], field.poses[0, VX])
    return math.remainder(course - field.cars[0].heading, math.tau)


def left_m(field, seat=0):
    return locate(field.track.geometry, field.poses[seat, X], field.poses[seat, Y], field.stations[seat]).left / ONE


def test_the_step_is_frozen():
    assert pile_up(1200)[1] == "65acc2f3d35ae7ce"


def test_the_interpreter_gives_the_compilers_bits():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-W", "error::RuntimeWarning", ROOT / "tests" / "tour_driving.py"]
    assert subprocess.check_output(command, env=environment, text=True).strip() == pile_up(8)[1]


def test_a_car_left_alone_stays_exactly_still():
    field = scene(car(0), car(-4))
    assert (drive(field, 60, IDLE, Controls(steer=5)).poses == field.poses).all()
    assert speeds(drive(scene(car(0, speed=3)), 120, IDLE)) == [0]


def test_left_and_right_are_exactly_alike():
    arguments = np.array([30, 2, -1, 1, 0, 1, 0, 1]) * ONE
    push, side, twist = force(driving().networks, TYRES, arguments)
    assert side and twist
    assert force(driving().networks, TYRES, arguments * (1, -1, -1, 1, 1, -1, 1, 1)) == (push, -side, -twist)


def test_the_top_speed_is_about_55_and_the_brake_reverses():
    assert speeds(drive(scene(car(-60, speed=53)), 60, GO))[0] > 53
    assert speeds(drive(scene(car(-60, speed=57)), 60, GO))[0] < 57
    assert drive(scene(car(0)), 60, BRAKE).metres[0] < -10


def test_rain_and_grass_cost_grip_and_fog_does_not():
    def braked(weather):
        return speeds(drive(scene(car(-50, speed=50), weather=weather), 45, BRAKE))[0]

    assert braked("fog") == braked("clear") < braked("rain") - 5
    on_road, on_grass = speeds(drive(scene(car(-40, 0, 40), car(-40, 8, 40)), 30, GO, GO))
    assert on_grass < on_road - 10


def test_a_slipstream_adds_up_over_the_cars_ahead():
    def tow(*rivals):
        return speeds(drive(scene(car(-60, 0, 50), *rivals), 30, *[GO] * (1 + len(rivals))))[0]

    assert tow(car(-54, 4.8, 50)) == tow()
    assert tow() + 1.5 < tow(car(-54, 0, 50)) < tow(car(-54, 0, 50), car(-48, 0, 50)) - 0.7


def test_opposite_lock_catches_a_slide():
    field = scene(car(-40, -3, 20))
    poses = field.poses.copy()
    poses[0, HEADING] = (poses[0, HEADING] + TURN // 7) % TURN
    poses[0, SPIN] = 2 * ONE
    field = replace(field, poses=poses)
    caught = drive(field, 30, lambda now: Controls(steer=5 * (slip(now) < -0.3)))
    assert abs(slip(caught)) < 0.2
    assert speeds(caught)[0] > speeds(drive(field, 30, Controls(steer=-5)))[0] + 3


@pytest.mark.parametrize(("degrees", "most_left"), [(8, 32), (30, 15), (90, 9)])
def test_a_wall_stops_a_car_and_takes_its_speed(degrees, most_left):
    field = scene(car(-40, 7.5, 55, degrees))
    wall_m = field.track.geometry.wall_left[-40] / ONE
    for _ in range(20):
        field = drive(field, 1, IDLE)
        assert left_m(field) < wall_m - 0.8
    assert speeds(field)[0] < most_left


def test_a_car_that_faces_a_wall_can_steer_away_from_it():
    field = drive(scene(car(-40, 5, 5, 90)), 60, GO)
    assert speeds(field)[0] < 1
    assert drive(field, 120, Controls(10, 0, 5)).metres[0] > field.metres[0] + 5


def test_a_shunt_passes_through_a_row_of_cars_and_keeps_its_momentum():
    field = scene(car(-3, 0, 30), car(0), car(3))
    for _ in range(15):
        field = drive(field, 1, IDLE, IDLE, IDLE)
        assert np.diff(field.metres).min() > 4.2
    assert speeds(field)[2] > 8
    assert 26 < sum(speeds(field)) < 30


def test_cars_that_pass_head_on_with_a_hand_to_spare_do_not_touch():
    for gate in range(8, 12):
        passing = drive(scene(car(0, 1.1, 55), car(gate, -1.1, 55, 180)), 10, GO, GO)
        assert min(speeds(passing)) > 54


def test_with_silent_networks_nothing_pushes_a_car_and_only_the_backstop_holds_it():
    silent = Driving({name: np.zeros_like(tensor) for name, tensor in tensors().items()})
    field = scene(car(0, 0, 30, 90))
    assert (silent.advance(field, [Controls(10, 0, 5)]).poses[:, VX:] == field.poses[:, VX:]).all()
    for _ in range(30):
        field = silent.advance(field, [GO])
    assert left_m(field) == pytest.approx(field.track.geometry.wall_left[0] / ONE - 0.25, abs=0.01)


@pytest.mark.parametrize("damage", [None, lambda good: good[1:], lambda good: good * 1.0, lambda good: good | 1 << 30])
def test_an_unfit_tensor_is_named(damage):
    damaged = dict(tensors())
    good = damaged.pop("dynamics.wall.1.weight")
    if damage:
        damaged["dynamics.wall.1.weight"] = damage(good)
    with pytest.raises(MultiverseError, match=r"dynamics\.wall\.1\.weight"):
        Driving(damaged)
