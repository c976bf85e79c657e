"""What a car can tell of any track and of its rivals: distances and directions, in fixed point.

A car collides as all the points within RADIUS of its spine, which reaches ARM ahead of its centre and ARM behind.
"""

from typing import NamedTuple

from ...system.fixed import HEADING, ONE, TICK_RATE, VX, VY, Ints, X, Y
from ...system.jit import kernel
from ...tracks.geometry import Geometry, Place, locate
from .vectors import Vector, clamp, direction, length, local, minus, plus, rotated, scaled, unit

ARM = ONE * 12 // 10
RADIUS = ONE
_KERB = ONE * 3 // 10  # how far a car's centre may leave the road before any wheel is past the kerb
_ALL_WHEELS_OFF = ONE * 17 // 10
_SWEEP_STEPS = 4


class Body(NamedTuple):
    centre: Vector
    facing: Vector
    velocity: Vector


class Gap(NamedTuple):
    """Between a car and something that it may hit."""

    size: int  # negative when they overlap
    away: Vector  # the direction in which the car would be pushed


@kernel
def body_of(pose: Ints) -> Body:
    return Body(Vector(pose[X], pose[Y]), direction(pose[HEADING]), Vector(pose[VX], pose[VY]))


@kernel
def at_place(values: Ints, place: Place, spacing: int) -> int:
    """One of a geometry's arrays, between its stations."""
    here = values[place.station]
    return here + (values[(place.station + 1) % len(values)] - here) * place.along // spacing


@kernel
def tangent_at(geometry: Geometry, place: Place) -> Vector:
    return unit(
        Vector(at_place(geometry.cos, place, geometry.spacing), at_place(geometry.sin, place, geometry.spacing))
    )


@kernel
def off_road(geometry: Geometry, place: Place) -> int:
    """From 0 on the asphalt and kerbs to ONE with every wheel beyond them."""
    beyond = abs(place.left) - at_place(geometry.road, place, geometry.spacing)
    return min(max((beyond - _KERB) * ONE // (_ALL_WHEELS_OFF - _KERB), 0), ONE)


@kernel
def wall_gap(geometry: Geometry, end: Vector, hint: int) -> Gap:
    """From one end of a spine to the nearer wall."""
    place = locate(geometry, end.x, end.y, hint)
    to_left = at_place(geometry.wall_left, place, geometry.spacing) - place.left
    to_right = at_place(geometry.wall_right, place, geometry.spacing) + place.left
    walls = geometry.wall_left if to_left < to_right else geometry.wall_right
    opening = walls[(place.station + 1) % len(walls)] - walls[place.station]
    away = unit(Vector(opening, -geometry.spacing if to_left < to_right else geometry.spacing))
    distance = min(to_left, to_right) * abs(away.y) >> 16
    return Gap(distance - RADIUS, rotated(away, tangent_at(geometry, place)))


@kernel
def _from_spine(point: Vector, body: Body) -> Vector:
    offset = minus(point, body.centre)
    return minus(offset, scaled(body.facing, clamp(local(offset, body.facing).x, ARM)))


@kernel
def car_gap(body: Body, rival: Body) -> Gap:
    """For cars less than a kilometre apart."""
    shortest = Vector(0, 0)
    least = -1
    for arm in (ARM, -ARM):
        own_end = _from_spine(plus(body.centre, scaled(body.facing, arm)), rival)
        rival_end = _from_spine(plus(rival.centre, scaled(rival.facing, arm)), body)
        for candidate in (own_end, scaled(rival_end, -ONE)):
            square = candidate.x * candidate.x + candidate.y * candidate.y
            if least < 0 or square < least:
                shortest = candidate
                least = square
    away = unit(shortest)
    if local(minus(body.centre, rival.centre), away).x < 0:  # the spines cross
        return Gap(-length(shortest) - 2 * RADIUS, scaled(away, -ONE))
    return Gap(length(shortest) - 2 * RADIUS, away)


@kernel
def within(body: Body, rival: Body, reach: int) -> bool:
    """A quick test, on a square."""
    return abs(body.centre.x - rival.centre.x) < reach and abs(body.centre.y - rival.centre.y) < reach


@kernel
def will_touch(body: Body, rival: Body) -> bool:
    """Within this tick. Cars that pass each other at speed close quickly, and yet may miss."""
    closing = minus(body.velocity, rival.velocity)
    for step in range(_SWEEP_STEPS + 1):
        moved = plus(body.centre, scaled(closing, ONE * step // (_SWEEP_STEPS * TICK_RATE)))
        if car_gap(Body(moved, body.facing, body.velocity), rival).size < 0:
            return True
    return False
