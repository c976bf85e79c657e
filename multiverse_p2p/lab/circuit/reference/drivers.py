"""Seeded drivers and the episodes that they make.

Each driver keeps a mood for a second or a few, then picks another. Between them the moods cover
what players do: close racing, overtakes, crashes, wall ramming, turning round and standing still.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ....drivers.pilot import Pilot
from ....system.fixed import HEADING, Array, Floats, X, Y
from . import physics
from .circuit import circuit

RACE, SHADOW, HUNT, RAM_WALL, WRONG_WAY, RANDOM, REVERSE, STAND = range(8)
_TEMPERAMENTS = np.array([
    [0.50, 0.40, 0.04, 0.02, 0.00, 0.04, 0.00, 0.00],
    [0.25, 0.20, 0.12, 0.10, 0.06, 0.15, 0.06, 0.06],
    [0.05, 0.05, 0.25, 0.15, 0.15, 0.10, 0.10, 0.15],
])  # fmt: skip
_RESPAWNS_PER_TICK = 1 / 900

Advance = Callable[[Floats, Array], Floats]


@dataclass(frozen=True)
class Episodes:
    """`controls[:, t]` (throttle, brake, steer, respawn) led to `cars[:, t]`."""

    cars: Floats  # (episodes, ticks, 2, 6)
    controls: Array  # (episodes, ticks, 2, 4)


def random_levels(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Like a keyboard half of the time (all or nothing), and like a gamepad otherwise."""
    levels = rng.integers((0, 0, -5), (11, 11, 6), (*shape, 3))
    keys = rng.integers((0, 0, -1), (2, 2, 2), (*shape, 3)) * (10, 10, 5)
    levels = np.where(rng.random((*shape, 1)) < 0.5, keys, levels)
    levels[..., 1] *= rng.random(shape) < 0.4
    return levels


class Drivers:
    def __init__(self, rng: np.random.Generator, races: int, temperament: int | None = None) -> None:
        """Temperaments run from 0, clean racing, to 2, mayhem. By default each race draws its own."""
        plan = circuit()
        self._rng, self._shape = rng, (races, 2)
        self._pilot = Pilot(plan.points[plan.gates])
        kinds = rng.choice(3, races, p=(0.5, 0.3, 0.2)) if temperament is None else np.full(races, temperament)
        self._odds = _TEMPERAMENTS[kinds].cumsum(1)[:, None]
        self._ticks_left, self._mood = np.zeros((2, *self._shape), int)
        self._lane, self._pace = np.zeros((2, *self._shape))
        self._held = np.zeros((*self._shape, 3), int)

    def _change_moods(self) -> None:
        rng, shape = self._rng, self._shape
        due = self._ticks_left <= 0
        self._mood[due] = (rng.random((*shape, 1)) > self._odds).sum(-1)[due]
        self._lane[due] = rng.uniform(-6, 6, shape)[due]
        self._pace[due] = rng.uniform(0.7, 1.15, shape)[due]
        self._ticks_left[due] = rng.integers(20, 110, shape)[due]
        self._ticks_left -= 1
        twitch = rng.random(shape) < 0.1
        self._held[twitch] = random_levels(rng, shape)[twitch]

    def levels(self, cars: Floats) -> Array:
        self._change_moods()
        mood = self._mood
        to_rival = (cars[:, ::-1, :2] - cars[..., :2]) @ (1, 1j) * np.exp(-1j * cars[..., HEADING])
        pace = np.where(mood == SHADOW, np.clip(0.85 + 0.03 * to_rival.real, 0.35, 1.15), self._pace)
        lane = np.where(mood == RAM_WALL, 22 * np.sign(self._lane), self._lane)
        levels = self._pilot.levels(cars, lane, np.where(mood == WRONG_WAY, -0.7, pace))
        levels[mood == HUNT, 2] = np.clip(np.rint(-9 * np.angle(to_rival)), -5, 5)[mood == HUNT]
        levels[mood == RAM_WALL, :2] = (10, 0)
        levels[mood >= RANDOM] = self._held[mood >= RANDOM]
        levels[mood == REVERSE, :2] = (0, 10)
        forward = (cars[..., 3:5] @ (1, 1j) * np.exp(-1j * cars[..., HEADING])).real
        levels[mood == STAND, 0] = 0
        levels[mood == STAND, 1] = np.where(forward > 1, 10, 0)[mood == STAND]
        return levels


def scatter(rng: np.random.Generator, races: int) -> Floats:
    """Pairs of cars all round the lap, mostly within sight of each other; some on the grid."""
    points = len(circuit().points)
    index = rng.integers(0, points, (races, 1)) + rng.laplace(0, 12, (races, 2)).astype(int)
    left = rng.uniform(1.2, 5.5, (races, 2)) * rng.choice((-1, 1), (races, 1)) * (1, -1)
    speed = rng.uniform(0, 28, (races, 1)) * rng.uniform(0.8, 1.2, (races, 2))
    speed *= rng.random((races, 1)) < 0.8
    on_grid = rng.random(races) < 0.04
    index[on_grid], left[on_grid], speed[on_grid] = -8, 2.5 * np.sign(left[on_grid]), 0
    cars = physics.placed(index % points, left, speed)
    askew = (speed == 0) & ~on_grid[:, None] & (rng.random((races, 2)) < 0.7)
    cars[..., HEADING] += askew * rng.uniform(-np.pi, np.pi, (races, 2))
    return cars


def drive(seed: int | tuple[int, ...], episodes: int, ticks: int, advance: Advance = physics.advance) -> Episodes:
    """Let the drivers loose in the reference physics, or in any other `advance`."""
    rng = np.random.default_rng(seed)
    cars, drivers = scatter(rng, episodes), Drivers(rng, episodes)
    log = Episodes(np.empty((episodes, ticks, 2, 6)), np.zeros((episodes, ticks, 2, 4), np.int8))
    for tick in range(ticks):
        levels = drivers.levels(cars)
        cars = advance(cars, levels)
        respawn = rng.random((episodes, 2)) < _RESPAWNS_PER_TICK
        cars[respawn] = physics.placed(circuit().locate(cars[..., X], cars[..., Y])[0][respawn], 0.0)
        log.cars[:, tick], log.controls[:, tick] = cars, np.dstack([levels, respawn])
    return log
