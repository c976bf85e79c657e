"""What the HUD and the speakers make of the states: gaps, going the wrong way, and contacts."""

import bisect
import cmath
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lockstep import PREDICTION_TICKS

from ...system.fixed import TICK_RATE
from ...worlds.protocols import CarWorld, Motion
from ...worlds.state import State
from ...worlds.world import AnyWorld
from .view import Bumps, Gap

_TRAIL_TICKS = 120 * TICK_RATE
_LEVEL_M = 0.5  # cars nearer than this along the track have no gap in metres
_IMPACT_M_PER_S = 1.6  # a change of velocity in one tick; tyres manage half of it
_LOUDEST_M_PER_S = 8
_CAR_LENGTH_M = 4.4
_NEAR_M = 30
_ROAD_M = 11
_QUIET_TICKS = PREDICTION_TICKS + 2


def wrong_way(world: CarWorld[Any], state: State, seat: int) -> bool:
    """Facing backwards and getting somewhere. Backing away from a wall is not that."""
    motion = world.motion(state, seat)
    road = motion.road_heading
    onward_m_per_s = motion.east_m_per_s * math.cos(road) + motion.north_m_per_s * math.sin(road)
    return math.cos(state.cars[seat].heading - road) < -0.2 and onward_m_per_s < -2


class Neighbour(NamedTuple):
    """A rival that is too close, and too far back, to be in the picture."""

    seat: int
    behind_m: float
    left_m: float

    @property
    def alongside(self) -> bool:
        return self.behind_m < _CAR_LENGTH_M


def neighbours(state: State, seat: int) -> list[Neighbour]:
    own = state.cars[seat]
    found = []
    for other, car in enumerate(state.cars):
        offset = complex(car.x - own.x, car.y - own.y) * cmath.exp(-1j * own.heading)
        same_way = math.cos(car.heading - own.heading) > 0  # the far side of a hairpin is no threat
        if other != seat and same_way and -_NEAR_M < offset.real < _CAR_LENGTH_M / 2 and abs(offset.imag) < _ROAD_M:
            found.append(Neighbour(other, max(-offset.real, 0), offset.imag))
    return found


class Trail:
    """How far a car had come at each recent tick."""

    def __init__(self, world: CarWorld[Any], seat: int) -> None:
        self.seat = seat
        self.metres = 0.0
        self._world = world
        self._tick = 0
        self._ticks: list[int] = []
        self._furthest_m: list[float] = []

    def record(self, state: State) -> None:
        if not 0 <= state.tick - self._tick <= TICK_RATE:  # a seek or a new race
            self._ticks.clear()
            self._furthest_m.clear()
        self.metres = self._world.metres(state, self.seat)
        self._tick = state.tick
        if not self._furthest_m or self.metres > self._furthest_m[-1]:
            self._ticks.append(state.tick)
            self._furthest_m.append(self.metres)
            del self._ticks[:-_TRAIL_TICKS]
            del self._furthest_m[:-_TRAIL_TICKS]

    def _tick_at(self, metres: float) -> float | None:
        """When the car passed this place, if the trail covers it."""
        after = bisect.bisect(self._furthest_m, metres)
        if not 0 < after < len(self._ticks):
            return None
        pair = slice(after - 1, after + 1)
        return float(np.interp(metres, self._furthest_m[pair], self._ticks[pair]))

    def gap_to(self, other: "Trail") -> Gap | None:
        gap_m = other.metres - self.metres
        behind = gap_m > 0
        passed = other._tick_at(self.metres) if behind else self._tick_at(other.metres)
        if passed is None:
            return Gap(other.seat, gap_m, None) if abs(gap_m) > _LEVEL_M else None
        apart_s = (self._tick - passed) / TICK_RATE
        return Gap(other.seat, gap_m, apart_s if behind else -apart_s)


def gaps_between(trails: Sequence[Trail]) -> tuple[Gap | None, ...]:
    """As the view has them."""
    if len(trails) < 2:
        return (None,) * len(trails)
    order = sorted(trails, key=lambda trail: -trail.metres)
    rivals = dict(zip(order, [order[1], *order[:-1]], strict=True))
    return tuple(trail.gap_to(rivals[trail]) for trail in trails)


def _jolt_m_per_s(before: Motion, after: Motion) -> float:
    if after.controls.respawn:
        return 0.0
    return math.hypot(after.east_m_per_s - before.east_m_per_s, after.north_m_per_s - before.north_m_per_s)


class Contacts:
    """Counts each bump once, though a rollback may run it again, a tick or two from where it first was."""

    def __init__(self, world: AnyWorld) -> None:
        self.bumps = Bumps()
        self._world = world
        self._motions: dict[int, list[Motion]] = {}  # by tick, then by seat
        self._last_bump_tick = -_QUIET_TICKS

    def hear(self, states: Iterable[State], seats: tuple[int, ...]) -> None:
        """`states` are those of the present timeline that are new or may have changed, oldest first."""
        if not isinstance(self._world, CarWorld):
            return
        for state in states:
            before = self._motions.get(state.tick - 1)
            now = [self._world.motion(state, seat) for seat in range(state.seats)]
            self._motions = {tick: old for tick, old in self._motions.items() if 0 < state.tick - tick <= _QUIET_TICKS}
            self._motions[state.tick] = now
            if before is None or abs(state.tick - self._last_bump_tick) < _QUIET_TICKS:
                continue
            jolts = {seat: _jolt_m_per_s(before[seat], now[seat]) for seat in seats}
            if shaken := tuple(seat for seat, jolt in jolts.items() if jolt > _IMPACT_M_PER_S):
                self._last_bump_tick = state.tick
                self.bumps = Bumps(self.bumps.so_far + 1, min(1.0, max(jolts.values()) / _LOUDEST_M_PER_S), shaken)
