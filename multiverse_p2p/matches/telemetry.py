"""What the HUD and the speakers make of the states: gaps, going the wrong way, and contacts."""

import bisect
import math
from collections.abc import Iterable

import numpy as np

from lockstep import PREDICTION_TICKS

from ..system.fixed import HEADING, ONE, SPIN, TICK_RATE, TURN, VX, Ints
from ..worlds.circuit import rules
from ..worlds.circuit.track import Track
from ..worlds.state import State

_TRAIL_TICKS = 120 * TICK_RATE
_IMPACT_M_PER_S = 1.6  # a change of velocity in one tick; tyres manage half of it
_QUIET_TICKS = PREDICTION_TICKS + 2


def wrong_way(track: Track, state: State, seat: int) -> bool:
    """Facing backwards and getting somewhere. Backing away from a wall is not that."""
    car, pose = state.cars[seat], state.poses[seat]
    road = track.gates[state.standings[seat].gate % len(track.gates), HEADING] * math.tau / TURN
    onward = (pose[VX] * math.cos(road) + pose[VX + 1] * math.sin(road)) / ONE
    return bool(math.cos(car.heading - road) < -0.2 and onward < -2)


class Trail:
    """How far a car had come at each recent tick."""

    def __init__(self, track: Track) -> None:
        self._track, self._ticks, self._furthest = track, list[int](), list[float]()
        self.metres, self._tick = 0.0, 0

    def follow(self, state: State, seat: int) -> None:
        if not 0 <= state.tick - self._tick <= TICK_RATE:  # a seek or a new race
            self._ticks, self._furthest = [], []
        self.metres, self._tick = rules.metres(self._track, state.standings[seat], state.poses[seat]), state.tick
        if not self._furthest or self.metres > self._furthest[-1]:
            self._ticks.append(state.tick)
            self._furthest.append(self.metres)
            del self._ticks[:-_TRAIL_TICKS], self._furthest[:-_TRAIL_TICKS]

    def gap(self, other: "Trail") -> str:
        """As racing writes it: plus is behind. In seconds, once the leader is known to have passed the same place."""
        behind = self.metres < other.metres
        leader, chaser = (other, self) if behind else (self, other)
        sign, at = "+" if behind else "-", bisect.bisect(leader._furthest, chaser.metres)
        if not 0 < at < len(leader._ticks):
            return f"{sign}{leader.metres - chaser.metres:.0f} m" if leader.metres - chaser.metres > 0.5 else ""
        passed = np.interp(chaser.metres, leader._furthest[at - 1 : at + 1], leader._ticks[at - 1 : at + 1])
        return f"{sign}{(self._tick - passed) / TICK_RATE:.2f} s"


class Contacts:
    """Counts each bump once, though a rollback may run it again, a tick or two from where it first was."""

    def __init__(self) -> None:
        self.count, self.strength = 0, 0.0
        self._velocities: dict[int, Ints] = {}
        self._last = -_QUIET_TICKS

    def hear(self, states: Iterable[State], seats: tuple[int, ...]) -> None:
        """`states` are those of the present timeline that are new or may have changed, oldest first."""
        for state in states:
            before, now = self._velocities.get(state.tick - 1), state.poses[:, VX:SPIN]
            self._velocities = {
                tick: old for tick, old in self._velocities.items() if 0 < state.tick - tick <= _QUIET_TICKS
            }
            self._velocities[state.tick] = now
            if before is None or not len(now) or abs(state.tick - self._last) < _QUIET_TICKS:
                continue
            change = max(math.hypot(*(now - before)[seat]) / ONE * (not state.controls[-1, seat, 3]) for seat in seats)
            if change > _IMPACT_M_PER_S:
                self._last, self.count, self.strength = state.tick, self.count + 1, min(1.0, change / 8)
