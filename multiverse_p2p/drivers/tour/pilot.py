"""Steering and pedals that keep one of the tour's cars on a line."""

import math

from ...system.fixed import Floats
from ...system.jit import kernel
from ..parts.bearings import Bearings, course_error, needed_push, value_at
from ..parts.line import Line, grip_at
from .line import tyres

# The steering's gains were tuned for lap time over a dozen tracks.
_PREVIEW_S = 0.2  # a car's course answers its steering about this much later
_PREVIEW_M = 2.0
_BEND_GAIN = 1.14
_COURSE_GAIN = 4.3
_SPIN_GAIN = 1.2


@kernel
def steering(line: Line, car: Bearings, aim_left: float) -> float:
    """From -1 (right) to 1 (left)."""
    speed = max(car.forward, 3.0)
    ahead = car.station + (_PREVIEW_M + speed * _PREVIEW_S) / value_at(line.step, car.station)
    spin = _BEND_GAIN * speed * value_at(line.curvature, ahead) + _COURSE_GAIN * course_error(line, car, aim_left)
    full_lock = speed / math.hypot(5.5, speed**2 / (1.25 * grip_at(tyres(0.0), speed)))
    return min(max((spin + _SPIN_GAIN * (spin - car.spin)) / full_lock, -1.0), 1.0)


@kernel
def pedal(line: Line, limits: Floats, car: Bearings, pace: float, cap: float) -> float:
    """From -1 (full brake) to 1 (full throttle), to hold `pace` times the limits, and at most `cap` m/s."""
    needed = needed_push(line, limits, car, pace, cap)
    needed += 0.002 * car.forward**2 + 1.5
    if needed > 0:
        return min(needed / (12.5 - 0.11 * car.forward), 1.0)
    return max(needed / grip_at(tyres(0.0), car.forward), -1.0)
