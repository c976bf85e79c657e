"""How a car lies to a line, and what that asks of it. Cars are floats, as `to_float` gives them."""

import cmath
import math
from typing import NamedTuple

from ...system.fixed import HEADING, ONE, SPIN, VX, VY, Floats, X, Y
from ...system.jit import kernel
from ...tracks.geometry import Geometry, locate
from .line import Grip, Line, corner_speed

_KERB_M = 0.5
_DARING = 0.7  # the share of the grip that a car off its line counts on, since it takes time to turn in
_SLOWING_PER_M = 0.1  # m/s that a car can lose while it turns
_LEAD_S = 0.04


class Bearings(NamedTuple):
    """Where a car is on the track, and how it moves."""

    station: float  # with the fraction of the way to the next
    left: float  # metres from the centre line
    forward: float  # m/s along its own nose
    slip: float  # radians from its nose to its course
    heading: float
    spin: float


@kernel
def wrapped(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi


@kernel
def value_at(values: Floats, station: float) -> float:
    index = math.floor(station)
    first = values[index % len(values)]
    return first + (values[(index + 1) % len(values)] - first) * (station - index)


@kernel
def heading_at(line: Line, station: float) -> float:
    index = math.floor(station)
    first = line.heading[index % len(line.heading)]
    return first + wrapped(line.heading[(index + 1) % len(line.heading)] - first) * (station - index)


@kernel
def bearings(geometry: Geometry, car: Floats, hint: int) -> Bearings:
    place = locate(geometry, int(car[X] * ONE), int(car[Y] * ONE), hint)
    cos = math.cos(car[HEADING])
    sin = math.sin(car[HEADING])
    forward = car[VX] * cos + car[VY] * sin
    slip = math.atan2(car[VY] * cos - car[VX] * sin, abs(forward) + 2)
    station = place.station + place.along / geometry.spacing
    return Bearings(station, place.left / ONE, forward, slip, car[HEADING], car[SPIN])


@kernel
def course_error(line: Line, car: Bearings, aim_left: float) -> float:
    """Radians that the car must turn left to close on a path `aim_left` from the centre, parallel to the line."""
    speed = max(car.forward, 3.0)
    closing = math.atan((aim_left - car.left) / (6 + 0.7 * speed))
    wanted = heading_at(line, car.station + speed * _LEAD_S / value_at(line.step, car.station)) + closing
    return wrapped(wanted - car.heading - car.slip)


@kernel
def speed_that_fits(geometry: Geometry, line: Line, car: Floats, now: Bearings, grip: Grip) -> float:
    """The most at which the car, from where it is and on its present course, can still stay on the road.

    The speed limits hold on the line. This is for a car that has had to leave it.
    """
    position = complex(car[X], car[Y])
    backwards = cmath.rect(1.0, -now.heading - now.slip)
    speed = grip.top_speed
    for ahead in range(2, 8 + int(0.6 * now.forward)):
        station = (int(now.station) + ahead) % len(line.left)
        centre = complex(geometry.x[station], geometry.y[station]) / ONE
        across = complex(-geometry.sin[station], geometry.cos[station]) / ONE
        for side, edge in ((1, line.most_left[station] + _KERB_M), (-1, line.most_right[station] - _KERB_M)):
            sight = (centre + across * edge - position) * backwards
            if sight.real > 0.3 * now.forward and sight.imag * side < 0:  # the car is heading beyond this edge
                curvature = 2 * sight.imag / abs(sight) ** 2
                speed = min(speed, corner_speed(curvature, grip, _DARING) + _SLOWING_PER_M * sight.real)
    return speed


@kernel
def needed_push(line: Line, limits: Floats, car: Bearings, pace: float, cap: float) -> float:
    """The m/s^2 that hold `pace` times the limits, and at most `cap` m/s."""
    step = value_at(line.step, car.station)
    wanted = min(pace * value_at(limits, car.station), cap)
    next_wanted = min(pace * value_at(limits, car.station + 1), cap)
    return (next_wanted**2 - wanted**2) / (2 * step) + 5 * (wanted - car.forward)


@kernel
def levels(push: float, steer: float) -> tuple[int, int, int]:
    """The throttle, brake and steering of `Controls`."""
    return round(10 * max(push, 0.0)), round(10 * max(-push, 0.0)), round(-5 * steer)
