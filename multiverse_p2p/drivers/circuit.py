"""The circuit's bot."""

import numpy as np

from ..system.fixed import TICK_RATE, VX, VY, Floats, to_float
from ..worlds.circuit.state import CircuitState
from ..worlds.circuit.track import Track
from ..worlds.controls import Controls
from .pilot import Pilot

PACES = {"easy": 0.74, "medium": 0.86, "hard": 1.02, None: 0.95}  # by strength, as shares of racing speed
_PASSING_LANE_M = 2.6
_STUCK_TICKS = 2 * TICK_RATE


class Bot:
    """Follows the centre line, gives a nearby rival room, and respawns when it is stuck."""

    def __init__(self, track: Track, seat: int, pace: float = PACES[None]) -> None:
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
        lane_m = 0.0
        if np.hypot(*(rival - car)[:2]) < 10 + np.hypot(*(rival - car)[VX : VY + 1]):
            left = self._pilot.locate(cars)[1]
            lane_m = np.copysign(_PASSING_LANE_M, left[self._seat] - left[1 - self._seat])
        self._lane_m += 0.08 * (lane_m - self._lane_m)
        return Controls(*self._pilot.levels(car, self._lane_m, self._pace).tolist())
