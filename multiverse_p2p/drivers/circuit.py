"""The circuit's bots."""

import random

import numpy as np

from ..system.fixed import TICK_RATE, VX, VY, Floats, to_float
from ..worlds.circuit.state import CircuitState
from ..worlds.circuit.track import Track
from ..worlds.circuit.world import GuidedWorld
from ..worlds.controls import Controls
from .pilot import Pilot

_PACES = {"easy": 0.62, "medium": 0.78, "hard": 1.07}  # shares of racing speed
_LINE_ROOM_M = 5.5  # to either side of the centre line
_HALF_LANE_M = 1.8
_LINE_STIFFNESS = 3000.0
_PASSING_LANE_M = 2.6
_STUCK_TICKS = 2 * TICK_RATE


class Bot:
    """Follows the centre line, gives a nearby rival room, and respawns when it is stuck."""

    def __init__(self, track: Track, seat: int, pace: float = 0.95) -> None:
        self._pilot, self._seat, self._pace = Pilot(track.centre_line), seat, pace
        self._lane_m, self._slow_ticks = 0.0, 0

    def __call__(self, state: CircuitState) -> Controls:
        return self.drive(to_float(state.poses))

    def drive(self, cars: Floats) -> Controls:
        car, rival = cars[self._seat], cars[1 - self._seat]
        self._slow_ticks = self._slow_ticks + 1 if np.hypot(car[VX], car[VY]) < 1.5 else 0
        if self._slow_ticks > _STUCK_TICKS:
            self._slow_ticks = 0
            return Controls(respawn=True)
        return self._race(cars, near=np.hypot(*(rival - car)[:2]) < 10 + np.hypot(*(rival - car)[VX : VY + 1]))

    def _race(self, cars: Floats, near: bool) -> Controls:
        lane_m = 0.0
        if near:
            left = self._pilot.locate(cars)[1]
            lane_m = np.copysign(_PASSING_LANE_M, left[self._seat] - left[1 - self._seat])
        self._lane_m += 0.08 * (lane_m - self._lane_m)
        return Controls(*self._pilot.levels(cars[self._seat], self._lane_m, self._pace).tolist())


def _racing_line(centre_line: Floats, most_right_m: float, most_left_m: float) -> Floats:
    """Evenly spaced points on the least curved way round between those limits, found by ADMM."""
    centre = centre_line @ (1, 1j)
    chords = np.roll(centre, -1) - np.roll(centre, 1)
    across = 1j * chords / abs(chords)
    same = np.eye(len(centre))
    bend = np.roll(same, 1, 0) - 2 * same + np.roll(same, -1, 0)
    bend_by_offset = bend * across
    solver = np.linalg.inv(_LINE_STIFFNESS * (bend_by_offset.conj().T @ bend_by_offset).real + same)
    pull = _LINE_STIFFNESS * (bend_by_offset.conj().T @ (bend @ centre)).real
    left = np.zeros(len(centre))
    excess = np.zeros(len(centre))
    for _ in range(400):
        free = solver @ (left - excess - pull) + excess
        left = free.clip(most_right_m, most_left_m)
        excess = free - left
    points = centre + across * left
    steps = abs(np.roll(points, -1) - points)
    even = np.interp(np.arange(len(points)) * steps.mean(), np.cumsum(steps) - steps, points, period=steps.sum())
    return np.stack([even.real, even.imag], 1)


class Racer(Bot):
    """Takes the racing line, and keeps to its own half of the road while the rival is near."""

    def __init__(self, track: Track, seat: int, strength: str, seed: int) -> None:
        super().__init__(track, seat, _PACES[strength] * random.Random(f"{seed} {seat}").uniform(0.99, 1.0))
        self._whole = Pilot(_racing_line(track.centre_line, -_LINE_ROOM_M, _LINE_ROOM_M))
        self._left_half = Pilot(_racing_line(track.centre_line, _HALF_LANE_M, _LINE_ROOM_M))
        self._right_half = Pilot(_racing_line(track.centre_line, -_LINE_ROOM_M, -_HALF_LANE_M))

    def _race(self, cars: Floats, near: bool) -> Controls:
        pilot = self._whole
        if near:
            left = self._pilot.locate(cars)[1]
            pilot = self._left_half if left[self._seat] > left[1 - self._seat] else self._right_half
        return Controls(*pilot.levels(cars[self._seat], 0.0, self._pace).tolist())


def make_bot(world: GuidedWorld, seat: int, strength: str | None, seed: int) -> Bot:
    return Bot(world.track, seat) if strength is None else Racer(world.track, seat, strength, seed)
