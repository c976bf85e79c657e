"""A script that drives as a new player does, to show that keys can drive a world."""

import math
import random
from collections import deque
from collections.abc import Callable

from ...system.fixed import TICK_RATE, Floats, to_float
from ...worlds.controls import Controls
from ...worlds.parts.field import BaseField
from .bearings import Bearings, bearings, course_error, levels, value_at
from .line import Line

Steering = Callable[[Line, Bearings, float], float]  # as a world's bots have them
Pedal = Callable[[Line, Floats, Bearings, float, float], float]


class Newcomer:
    """At a keyboard: reacts late, weaves about the middle of the road, and brakes early by uneven amounts."""

    REACTION_TICKS = 5
    WEAVE_M = 2.0
    DECISION_TICKS = 3  # the shortest press of a key

    def __init__(
        self, line: Line, limits: Floats, steering: Steering, pedal: Pedal, seed: int = 0, seat: int = 0
    ) -> None:
        self._rng = random.Random(seed)
        self._line = line
        self._limits = limits
        self._steering = steering
        self._pedal = pedal
        self._seat = seat
        self._seen: deque[Bearings] = deque(maxlen=self.REACTION_TICKS + 1)
        self._aim = 0.0
        self._pace = 1.0
        self._keys = Controls()

    def __call__(self, field: BaseField) -> Controls:
        self._seen.append(bearings(field.geometry, to_float(field.poses)[self._seat], field.stations[self._seat]))
        if field.tick % TICK_RATE == 0:
            self._aim = self._rng.uniform(-self.WEAVE_M, self.WEAVE_M)
            self._pace = self._rng.uniform(0.9, 1.1)
        if field.tick % self.DECISION_TICKS == 0:
            # Even a newcomer expects the car to go on as it was going.
            seen = self._seen[0]
            late_s = self.REACTION_TICKS / TICK_RATE
            car = seen._replace(
                station=seen.station + seen.forward * late_s / value_at(self._line.step, seen.station),
                heading=seen.heading + seen.spin * late_s,
            )
            cap = 10.0 if abs(course_error(self._line, car, self._aim)) > 0.8 else math.inf
            push = round(self._pedal(self._line, self._limits, car, self._pace, cap))
            self._keys = Controls(*levels(float(push), float(round(self._steering(self._line, car, self._aim)))))
        return self._keys
