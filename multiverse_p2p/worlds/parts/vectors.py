"""Plane vectors in fixed point, for kernels. A direction is a vector of length ONE."""

import math
from typing import NamedTuple

import numpy as np

from ...system.fixed import DIRECTION, ONE, TURN
from ...system.jit import kernel

_TABLE = np.ascontiguousarray(DIRECTION.T)


class Vector(NamedTuple):
    x: int
    y: int


@kernel
def clamp(value: int, limit: int) -> int:
    return min(max(value, -limit), limit)


@kernel
def times(first: int, second: int) -> int:
    return (first * second + ONE // 2) >> 16


@kernel
def plus(first: Vector, second: Vector) -> Vector:
    return Vector(first.x + second.x, first.y + second.y)


@kernel
def minus(first: Vector, second: Vector) -> Vector:
    return Vector(first.x - second.x, first.y - second.y)


@kernel
def scaled(vector: Vector, factor: int) -> Vector:
    return Vector(times(vector.x, factor), times(vector.y, factor))


@kernel
def local(vector: Vector, facing: Vector) -> Vector:
    """Along a direction (x), and to its left (y)."""
    return rotated(vector, Vector(facing.x, -facing.y))


@kernel
def rotated(vector: Vector, facing: Vector) -> Vector:
    """The inverse of `local`."""
    return Vector(
        (vector.x * facing.x - vector.y * facing.y + ONE // 2) >> 16,
        (vector.x * facing.y + vector.y * facing.x + ONE // 2) >> 16,
    )


@kernel
def root(square: int) -> int:
    """Rounded down. The float root is only a first guess, so its last bits do not matter."""
    guess = int(math.sqrt(square))
    while guess * guess > square:
        guess -= 1
    while (guess + 1) * (guess + 1) <= square:
        guess += 1
    return guess


@kernel
def length(vector: Vector) -> int:
    return root(vector.x * vector.x + vector.y * vector.y)


@kernel
def unit(vector: Vector) -> Vector:
    """East, for a vector with no length."""
    size = length(vector)
    if size == 0:
        return Vector(ONE, 0)
    return Vector(vector.x * ONE // size, vector.y * ONE // size)


@kernel
def direction(heading: int) -> Vector:
    """The same numbers as `fixed.cos_sin`."""
    cos, sin, cos_step, sin_step = _TABLE[(heading & (TURN - 1)) >> 12]
    fraction = heading & 4095
    return Vector(cos + (cos_step * fraction >> 12), sin + (sin_step * fraction >> 12))


@kernel
def heading_of(facing: Vector) -> int:
    """The inverse of `direction`, by bisection."""
    heading = 0 if facing.y >= 0 else TURN // 2
    step = TURN // 4
    while step:
        if local(facing, direction(heading + step)).y >= 0:
            heading += step
        step >>= 1
    return heading
