"""Stretches of racing in the reference physics, for the picture's data set and the dynamics'."""

from typing import NamedTuple

import numpy as np

from ....drivers.tour.bot import line_of
from ....drivers.tour.line import speed_limits
from ....system.fixed import HEADING, ONE, Array, Floats, Ints, to_fixed
from ....tracks.document import Track
from ....tracks.geometry import Geometry
from ....worlds.tour.sky import FULL
from . import moods, physics

_TEMPERAMENTS = (moods.CLEAN, moods.ROUGH, moods.WILD)
_TEMPERAMENT_ODDS = (0.5, 0.35, 0.15)
_RESPAWNS_PER_TICK = 1 / 2500
_RESPAWN_CLEARANCE_M = 6.0


class Episode(NamedTuple):
    """`controls[t]` led to `poses[t]`."""

    poses: Ints  # (ticks, seats, 6), in fixed point
    controls: Array  # int8 (ticks, seats, 4): throttle, brake, steer, respawn


def scatter(rng: np.random.Generator, geometry: Geometry, limits: Floats, seats: int) -> tuple[Floats, Ints]:
    """Cars close together and their stations: mostly at speed, sometimes at rest anyhow, or on the grid."""
    count = len(geometry.x)
    slots = rng.permutation(seats)
    sides = np.where(slots % 2, -1, 1)
    kind = rng.random()
    if kind < 0.08:
        stations = (-3 - 3 * slots) % count
        return physics.placed(geometry, stations, 2.0 * sides), stations
    behind = np.cumsum(rng.geometric(0.3, seats) + 1)
    stations = (rng.integers(count) - behind[slots]) % count
    left_m = sides * rng.choice((-1, 1)) * rng.uniform(1.1, geometry.road[stations] / ONE - 1)
    if kind < 0.16:
        cars = physics.placed(geometry, stations, left_m)
        cars[:, HEADING] += rng.uniform(-np.pi, np.pi, seats)
        return cars, stations
    speed = min(limits[stations].min(), 52) * rng.uniform(0.45, 0.95) * rng.uniform(0.93, 1.05, seats)
    return physics.placed(geometry, stations, left_m, speed), stations


def _respawn(geometry: Geometry, cars: Floats, stations: Ints, seat: int) -> bool:
    """It is refused where a rival is in the way, since the reference has no untouchable cars."""
    car = physics.placed(geometry, stations[[seat]])[0]
    rivals = np.delete(cars, seat, 0)
    if (np.linalg.norm(rivals[:, :HEADING] - car[:HEADING], axis=1) < _RESPAWN_CLEARANCE_M).any():
        return False
    cars[seat] = car
    return True


def drive(track: Track, seats: int, ticks: int, seed: int, rain: int = 0) -> Episode:
    """Let moody drivers loose. `rain` is a Sky's."""
    rng = np.random.default_rng(seed)
    geometry = track.geometry
    wet = rain / FULL
    line = line_of(track)
    limits = speed_limits(line, wet, 0.9, 0.9)
    cars, stations = scatter(rng, geometry, limits, seats)
    orders = moods.script(rng, seats, ticks, _TEMPERAMENTS[rng.choice(len(_TEMPERAMENTS), p=_TEMPERAMENT_ODDS)])
    respawns = {int(tick): int(seat) for tick, seat in np.argwhere(rng.random((ticks, seats)) < _RESPAWNS_PER_TICK)}

    poses = np.empty((ticks, seats, 6))
    controls = np.zeros((ticks, seats, 4), np.int8)
    for tick in range(ticks):
        moods.choose(geometry, line, limits, cars, stations, orders[tick], controls[tick])
        physics.advance(geometry, cars, stations, controls[tick], wet)
        if tick in respawns:
            controls[tick, respawns[tick], 3] = _respawn(geometry, cars, stations, respawns[tick])
        poses[tick] = cars
    return Episode(to_fixed(poses), controls)
