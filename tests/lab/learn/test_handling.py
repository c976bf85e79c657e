"""A made-up game with a hilly oval, far from its origin, is learned from one player's logs and then driven."""

import pickle
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("scipy")

from learned_driving import newcomer, placed, race, ram

from multiverse_p2p import Controls, MultiverseError
from multiverse_p2p.drivers.learned.bot import LearnedBot
from multiverse_p2p.lab.learn.drives import Drive
from multiverse_p2p.lab.learn.handling import advise, find_course, fit_driving, score_driving
from multiverse_p2p.lab.learn.handling.scoring import flying_lap
from multiverse_p2p.lab.learn.terrain import fit_terrain
from multiverse_p2p.system.errors import WorldError
from multiverse_p2p.system.fixed import ONE, TICK_RATE, TURN
from multiverse_p2p.worlds.learned.driving import Driving
from multiverse_p2p.worlds.learned.driving.field import UNSEEN_TICKS

ORIGIN = 500_000 + 5_000_000j
ANGLES = np.linspace(0, 2 * np.pi, 500, endpoint=False)
OVAL = ORIGIN + 90 * np.cos(ANGLES) + 60j * np.sin(ANGLES)
EIGHT = ORIGIN + 150 * np.cos(ANGLES) + 60j * np.sin(2 * ANGLES)
SLOPE = 0.03  # up to the east
STEP_S = 0.04


def logged(seed, seconds=60, line=OVAL):
    """A car that never slides and has no reverse, with a driver who weaves and changes pace."""
    rng = np.random.default_rng(seed)
    place, yaw, speed, spin = line[0], np.pi / 2, 0.0, 0.0
    here, rows = 0, []
    for step in range(round(seconds / STEP_S)):
        if step % 40 == 0:
            lane, pace = rng.uniform(-4, 4), rng.uniform(10, 26)
        here += abs(line[(here + np.arange(5)) % len(line)] - place).argmin()
        aim, beyond = line[(here + np.array([14, 15])) % len(line)]
        sight = (aim + 1j * lane * (beyond - aim) / abs(beyond - aim) - place) * np.exp(-1j * yaw)
        steer = np.clip(-0.8 * np.angle(sight) + rng.normal(0, 0.02), -1, 1)
        throttle, brake = np.clip(np.array([0.4, -0.2]) * (pace - speed), 0, 1)
        height = SLOPE * (place - ORIGIN).real
        tilts = SLOPE * np.cos(yaw), -SLOPE * np.sin(yaw)
        rows.append((step * STEP_S, place.real, place.imag, height, yaw, *tilts, throttle, brake, steer))
        speed += (7 * throttle - 12 * brake - 0.1 * speed) * STEP_S
        spin += (1.6 * np.tanh(-steer * speed / 11) - spin) * 0.3
        yaw += spin * STEP_S
        place += speed * np.exp(1j * yaw) * STEP_S
    rows = np.array(rows)
    return Drive(f"race{seed}", f"race{seed}", 0, rows[:, 0], rows[:, 1:7], rows[:, 7:])


@cache
def drives():
    return [logged(seed) for seed in range(3)]


@cache
def tensors():
    terrain = fit_terrain(drives())
    calls = count()  # a clock that counts steps, so that a slow machine fits as well
    return terrain | fit_driving(find_course(drives()), drives(), terrain, 25, clock=lambda: next(calls) / 16)


@cache
def driving():
    return Driving(tensors())


def test_the_lap_is_pieced_together_from_drives_that_each_cover_a_part():
    whole = drives()[0]
    parts = [
        replace(whole, times=whole.times[rows], poses=whole.poses[rows], controls=whole.controls[rows])
        for rows in np.array_split(np.arange(len(whole.times)), 6)
    ]
    course = find_course(parts, start=(OVAL[125].real, OVAL[125].imag))
    assert abs(course.line[:, None] - OVAL).min(1).max() < 5
    assert abs(course.line[0] - OVAL[125]) < 5 and course.line[5].real < course.line[0].real
    assert "Reverse now and then." in advise(course, parts)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (list, "too little driving"),
        (lambda: [logged(0, 10)], "too little driving"),
        (lambda: [logged(seed, 12) for seed in range(4)], "no closed lap"),
        (lambda: [logged(0, 120, EIGHT)], "crosses itself"),
    ],
)
def test_logs_that_make_no_course_are_refused_with_the_cause(make, cause):
    with pytest.raises(MultiverseError, match=cause):
        find_course(make())


def test_a_car_follows_a_log_that_it_never_saw():
    scores = score_driving(driving(), [logged(9, 20)], bots=False)
    assert scores["metres_off_after_2_s"] < 1.5
    assert max(scores["pitch_degrees_off"], scores["roll_degrees_off"]) < 0.5


def test_a_stronger_bot_passes_a_weaker_one_and_keys_can_lap():
    field, respawns = race(driving(), ("easy", "hard"), 30 * TICK_RATE)
    assert field.order == (1, 0) and field.cars[1].lap and not respawns
    bot = LearnedBot(driving(), 0)
    assert pickle.loads(pickle.dumps(bot)).drive(field) == bot.drive(field)
    assert flying_lap(driving(), newcomer(driving()), laps=1).seconds


def test_ramming_leaves_no_car_outside_or_stuck():
    bots = [LearnedBot(driving(), seat) for seat in range(2)]
    outcomes = [ram(driving(), bots, seed) for seed in range(4)]
    assert not any(outcome.outside or outcome.stuck for outcome in outcomes)
    assert min(outcome.nearest_wall_m for outcome in outcomes) < 1.5


def held(field, controls, ticks):
    for _ in range(ticks):
        field = driving().advance(field, [controls])
    return field


def test_a_car_rests_on_a_slope_and_reverses_though_the_game_could_not():
    start = driving().start(0, 1, 1)
    assert np.array_equal(held(start, Controls(), 30).poses, start.poses)
    assert held(start, Controls(brake=10), 90).metres[0] < start.metres[0] - 3


def test_a_car_that_faces_an_unseen_way_gets_a_hint_and_then_a_respawn():
    field = held(placed(driving(), (20, 0, np.pi, 0)), Controls(), TICK_RATE)
    assert field.facing_unseen == (True,) and field.placed == (False,)
    field = held(field, Controls(), UNSEEN_TICKS - TICK_RATE)
    assert field.facing_unseen == (False,) and field.standings[0].immunity


def test_poses_give_a_speed_and_a_jump_gives_none():
    drive = drives()[0]
    first, second, far = drive.poses_at(np.array([20, 20 + 1 / TICK_RATE, 30]))
    field = driving().posed(driving().posed(driving().start(0, 1, 1), [first]), [second])
    assert field.cars[0].speed == pytest.approx(np.hypot(*(second - first)[:2]) * TICK_RATE, abs=0.01)
    assert field.bodies[0, 4:] * 2 * np.pi / TURN == pytest.approx(second[4:], abs=1e-5)
    assert field.bodies[0, :3] / ONE == pytest.approx(second[:3], abs=1e-4) and field.placed == (False,)
    jumped = driving().posed(field, [far])
    assert jumped.placed == (True,) and jumped.cars[0].speed == 0
    for poses in ([], [first[:5]], [first * np.nan], [first * 0], "here"):
        with pytest.raises(ValueError, match="pose"):
            driving().posed(field, poses)


def test_a_damaged_state_is_refused_or_steps_to_a_sound_one():
    field, _ = race(driving(), ("hard", "hard"), 40)
    data = field.to_bytes()
    assert driving().load(data).to_bytes() == data
    rng = np.random.default_rng(0)
    refused = 0
    for index in range(8, len(data)):
        try:
            loaded = driving().load(data[:index] + rng.bytes(1) + data[index + 1 :])
        except ValueError:
            refused += 1
        else:
            driving().load(driving().advance(loaded, [Controls(10, 0, 5)] * 2).to_bytes())
    assert 50 < refused < len(data) - 50


def test_every_tensor_is_checked():
    for name, tensor in tensors().items():
        for damaged in (tensor[..., :-1], tensor.astype(float), np.full(tensor.shape, 1 << 62), np.int64(0)):
            if name.startswith("driving."):
                with pytest.raises(WorldError, match=name):
                    Driving({**tensors(), name: damaged})
    with pytest.raises(WorldError, match="smooth loop"):
        Driving({**tensors(), "driving.line": np.zeros_like(tensors()["driving.line"])})
