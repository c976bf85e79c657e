"""Trials of a learned world's driving: its bots, a newcomer's keys, an hour's race, and ramming.

python tests/labs/learned_driving.py speedway

The world may also be a .npz file of its "driving.*" and "terrain.*" tensors.
"""

import argparse
import math
import sys
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from multiverse_p2p import Controls
from multiverse_p2p.drivers.learned.bot import SKILLS, LearnedBot, pedal, room, steering
from multiverse_p2p.drivers.learned.handling import measure
from multiverse_p2p.drivers.parts.line import line_within, safe_speeds
from multiverse_p2p.drivers.parts.newcomer import Newcomer
from multiverse_p2p.lab.learn.handling.scoring import flying_lap
from multiverse_p2p.lab.tour.driving.ramming import AT_BACKSTOP, overlap_depths, wall_distances
from multiverse_p2p.system.fixed import ONE, TICK_RATE
from multiverse_p2p.worlds.bundle import find_world, load_bundle
from multiverse_p2p.worlds.learned.driving import Driving

RAMMING_TICKS = 10 * TICK_RATE
ESCAPE_TICKS = 20 * TICK_RATE
ESCAPE_M = 20
MOODS = ("ram", "left wall", "right wall", "reverse", "keys")


class Outcome(NamedTuple):
    """The first three count cars."""

    outside: int  # the networks let it through a wall, as far as the backstop
    stuck: int  # a bot could not drive it away, and it was not respawned for facing an unseen way
    respawned: int  # it was
    nearest_wall_m: float
    deepest_overlap_m: float


def load_driving(world):
    return Driving(dict(np.load(world)) if world.endswith(".npz") else load_bundle(find_world(world)).tensors)


def newcomer(driving, seed=0, seat=0):
    """Its keys wind the lock on by a level a tick, as the window's do."""
    handling = measure(driving, seat)
    left, right = room(driving)
    line = line_within(driving.course.geometry, (left, right), (left + right) / 2)
    limits = safe_speeds(line, handling.grip, 0.6, 0.5 * handling.braking)
    keys = Newcomer(line, limits, partial(steering, handling), partial(pedal, handling), seed, seat)

    def drive(field):
        pressed = keys(field)
        way = int(np.sign(pressed.steer))
        return replace(pressed, steer=way * min(max(way * int(field.controls[seat, 2]), 0) + 1, 5))

    return drive


def race(driving, strengths, ticks):
    """The last field, and how many times a car respawned."""
    field = driving.start(0, 999, len(strengths))
    bots = [LearnedBot(driving, seat, SKILLS[strength]) for seat, strength in enumerate(strengths)]
    respawns = 0
    for _ in range(ticks):
        field = driving.advance(field, [bot.drive(field) for bot in bots])
        respawns += sum(field.placed)
    return field, respawns


def placed(driving, *cars, laps=999):
    """Each car is a station, metres to its left, radians from the way of the road, and a speed."""
    geometry = driving.course.geometry
    field = driving.start(0, laps, len(cars))
    for seconds in (-1 / TICK_RATE, 0):
        poses = []
        for station, left, turn, speed in cars:
            tangent = complex(geometry.cos[station], geometry.sin[station]) / ONE
            facing = tangent * np.exp(1j * turn)
            place = complex(geometry.x[station], geometry.y[station]) / ONE + 1j * tangent * left
            place += facing * speed * seconds
            poses.append((place.real, place.imag, driving.model.terrain.base / ONE, np.angle(facing), 0, 0))
        field = driving.posed(field, poses)
    return field


def _misbehave(field, seat, mood, keys):
    car, rival = field.cars[seat], field.cars[1 - seat]
    if mood in ("reverse", "keys"):
        return Controls(0, 10, keys.steer) if mood == "reverse" else keys
    if mood == "ram":
        wanted = math.atan2(rival.y - car.y, rival.x - car.x)
    else:
        wanted = field.motion(seat).road_heading + (1 if mood == "left wall" else -1) * (0.15 + keys.brake / 10)
    return Controls(10, 0, round(min(max(-15 * math.remainder(wanted - car.heading, math.tau), -5), 5)))


def ram(driving, bots, seed, rules=()):
    """Two cars ram each other and the walls, and must then drive away."""
    rng = np.random.default_rng(seed)
    station = rng.integers(len(driving.course.road))
    cars = [
        (station - behind, rng.uniform(-1.5, 1.5), rng.normal(0, 0.3), rng.uniform(0, driving.top_speed / ONE))
        for behind in (0, rng.integers(4, 12))
    ]
    field = placed(driving, *cars)
    nearest, deepest = np.full(2, np.inf), 0
    for tick in range(RAMMING_TICKS):
        if tick % (3 * TICK_RATE) == 0:
            moods = rng.choice(MOODS, 2)
        if tick % 15 == 0:
            keys = [
                Controls(10 * (rng.random() < 0.7), 10 * (rng.random() < 0.25), 5 * rng.integers(-1, 2)) for _ in cars
            ]
        field = driving.advance(
            field, [_misbehave(field, seat, moods[seat], keys[seat]) for seat in range(2)], () if tick else rules
        )
        nearest = np.minimum(nearest, wall_distances(field.geometry, field.poses, field.stations))
        deepest = max(deepest, overlap_depths(field.poses, np.array(field.untouchable)).max())

    goals = np.add(field.metres, ESCAPE_M)
    free, respawned = np.zeros((2, 2), bool)
    for _ in range(ESCAPE_TICKS):
        field = driving.advance(field, [replace(bot.drive(field), respawn=False) for bot in bots])
        respawned |= field.placed & ~free
        free |= field.metres >= goals
        if free.all():
            break
    counts = [int(cars.sum()) for cars in (nearest <= AT_BACKSTOP, ~free, respawned)]
    return Outcome(*counts, float(nearest.min() / ONE), float(deepest / ONE))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("world")
    parser.add_argument("--minutes", type=float, default=60, help="of two bots racing")
    parser.add_argument("--runs", type=int, default=1000, help="of ramming")
    options = parser.parse_args()
    driving = load_driving(options.world)

    drivers = {strength: LearnedBot(driving, 0, skill).drive for strength, skill in SKILLS.items()}
    drivers |= {f"newcomer {seed}": newcomer(driving, seed) for seed in range(3)}
    laps = {who: flying_lap(driving, driver) for who, driver in drivers.items()}
    for who, lap in laps.items():
        print(f"{who}: {lap.seconds or math.inf:.2f} s, and {lap.widest_m:.1f} m beyond the racing road at most")

    field, respawns = race(driving, ("medium", "hard"), round(options.minutes * 60 * TICK_RATE))
    print(f"two bots: {[car.lap for car in field.cars]} laps, {respawns} respawns", flush=True)

    bots = [LearnedBot(driving, seat) for seat in range(2)]
    outside, stuck, respawned, nearest, deepest = np.array([ram(driving, bots, seed) for seed in range(options.runs)]).T
    print(f"ramming: {outside.sum():.0f} outside, {stuck.sum():.0f} stuck, {respawned.sum():.0f} respawned as unseen")
    print(f"the nearest centre to a wall: {nearest.min():.2f} m; the deepest overlap: {deepest.max():.2f} m")
    if failed := np.flatnonzero(outside + stuck).tolist():
        print("seeds that failed:", *failed)
    return bool(respawns or failed or not all(lap.seconds for lap in laps.values()))


if __name__ == "__main__":
    sys.exit(main())
