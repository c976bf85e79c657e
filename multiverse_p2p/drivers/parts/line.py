"""A racing line for any track, and the speeds at which it can be driven.

The line is found as in Rémi Coulom's K1999 driver: from coarse to fine, each point moves across the road
until the line bends there as much as it does at the points on either side.
"""

import math
from typing import NamedTuple

import numpy as np

from ...system.fixed import ONE, Array, Floats
from ...system.jit import kernel
from ...tracks.geometry import Geometry

_HALF_LANE_M = 1.3
_ROUNDING_S = 0.42
_STRIDES = (32, 16, 8, 4, 2, 1)


Room = tuple[Floats, Floats]  # the furthest left and right (negative) that a line goes at each station, in metres


class Grip(NamedTuple):
    """What a driver expects of a car, in m/s^2."""

    at_rest: float
    downforce: float  # more grip, for each (m/s)^2
    drag: float  # likewise
    top_speed: float  # m/s


class Line(NamedTuple):
    """Each array has one entry a station."""

    left: Floats  # metres from the centre line
    heading: Floats  # radians
    curvature: Floats  # 1/m, positive to the left
    step: Floats  # metres to the next station's point
    most_left: Floats  # the room that a car's centre has on the road
    most_right: Floats  # negative


@kernel
def _bend(before: complex, point: complex, after: complex) -> float:
    """The curvature of the circle through three points."""
    turn = ((after - point) * (point - before).conjugate()).imag
    return 2 * turn / (abs(point - before) * abs(after - point) * abs(after - before) + 1e-12)


@kernel
def _relax(centre: Array, across: Array, left: Floats, low: Floats, high: Floats, sweeps: int) -> None:
    count = len(centre)
    points = centre.copy()
    for index in range(count):
        points[index] += across[index] * left[index]
    for _ in range(sweeps):
        for index in range(count):
            before = points[index - 1]
            point = points[index]
            after = points[(index + 1) % count]
            bend_before = _bend(points[index - 2], before, point)
            bend_after = _bend(point, after, points[(index + 2) % count])
            to_before = abs(point - before)
            to_after = abs(after - point)
            wanted = (bend_before * to_after + bend_after * to_before) / (to_before + to_after)
            bend = _bend(before, point, after)
            slope = (_bend(before, point + 1e-3 * across[index], after) - bend) / 1e-3
            if slope < -1e-9:
                moved = left[index] + min(max(0.6 * (wanted - bend) / slope, -1.0), 1.0)
                left[index] = min(max(moved, low[index]), high[index])
                points[index] = centre[index] + across[index] * left[index]


def _axes(geometry: Geometry) -> tuple[Array, Array]:
    """The centre line and the direction to its left, as complex numbers."""
    return (geometry.x + 1j * geometry.y) / ONE, (1j * geometry.cos - geometry.sin) / ONE


def line_within(geometry: Geometry, room: Room, left: Floats) -> Line:
    centre, across = _axes(geometry)
    points = centre + across * left
    chords = np.roll(points, -1) - points
    step = abs(chords)
    bend = np.angle(chords / np.roll(chords, 1)) * 2 / (step + np.roll(step, 1))
    curvature = (np.roll(bend, 1) + 2 * bend + np.roll(bend, -1)) / 4
    return Line(left, np.angle(chords + np.roll(chords, 1)), curvature, step, *room)


def racing_line(geometry: Geometry, room: Room, side: int = 0) -> Line:
    """Over the whole road, or leaving room for another car: on its left half (1) or its right (-1)."""
    centre, across = _axes(geometry)
    high, low = room
    middle = (low + high) / 2
    if side > 0:
        low = middle + _HALF_LANE_M
    if side < 0:
        high = middle - _HALF_LANE_M
    count = len(centre)
    left = (low + high) / 2
    for stride in _STRIDES:
        if count // stride < 12:
            continue
        chosen = np.arange(count // stride) * count // (count // stride)
        coarse = left[chosen]
        _relax(centre[chosen], across[chosen], coarse, low[chosen], high[chosen], 120)
        left = np.interp(np.arange(count), chosen, coarse, period=count)
    return line_within(geometry, room, left)


@kernel
def grip_at(grip: Grip, speed: float) -> float:
    return grip.at_rest + grip.downforce * speed**2


@kernel
def corner_speed(curvature: float, grip: Grip, daring: float) -> float:
    """The speed at which a bend takes the share `daring` of the grip."""
    at_rest = daring * grip.at_rest
    return math.sqrt(at_rest / max(abs(curvature) - daring * grip.downforce, at_rest / grip.top_speed**2))


@kernel
def safe_speeds(line: Line, grip: Grip, cornering: float, braking: float) -> Floats:
    """The most at each station that leaves time to brake. The last two arguments are shares of the grip."""
    count = len(line.left)
    limits = np.empty(count)
    bends = np.empty(count)
    slowest = 0
    for station in range(count):
        # A car rounds off a peak of curvature that is shorter than its steering takes to answer.
        reach = round(_ROUNDING_S * corner_speed(line.curvature[station], grip, cornering) / 2)
        around = line.curvature[(station - reach) % count] + line.curvature[(station + reach) % count]
        bends[station] = abs(line.curvature[station] + around) / 3
        limits[station] = corner_speed(bends[station], grip, cornering)
        if limits[station] < limits[slowest]:
            slowest = station
    for back in range(1, count):
        station = (slowest - back) % count
        speed = limits[(station + 1) % count]
        used = min(speed**2 * bends[station] / (cornering * grip_at(grip, speed)), 1.0)
        slowing = braking * grip_at(grip, speed) * min(1.0, 3.8 * (1 - used)) + grip.drag * speed**2
        limits[station] = min(limits[station], math.sqrt(speed**2 + 2 * slowing * line.step[station]))
    return limits
