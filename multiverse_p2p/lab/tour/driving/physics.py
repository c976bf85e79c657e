"""The reference physics, in floats. Cars are (seats, 6), in the columns of fixed.py, with headings in radians.

Points and directions on the map are complex numbers.
"""

import cmath

import numpy as np

from ....system.fixed import HEADING, ONE, SPIN, VX, VY, Array, Floats, Ints, X, Y
from ....system.jit import kernel
from ....tracks.geometry import Geometry, locate
from . import forces
from .forces import DT, clip, ramp

_ARM_M = 1.2  # a car collides as all points within _RADIUS_M of a spine, which reaches this far each way
_RADIUS_M = 1.0
_PASSES = 2  # the second passes a blow on to the next car, or back from a wall


@kernel
def _local(vector: complex, direction: complex) -> complex:
    """Along a unit direction, and to its left."""
    return vector * direction.conjugate()


@kernel
def _between(values: Ints, station: int, share: float) -> float:
    return (values[station] + (values[(station + 1) % len(values)] - values[station]) * share) / ONE


@kernel
def _off_road(geometry: Geometry, position: complex, hint: int) -> float:
    place = locate(geometry, int(position.real * ONE), int(position.imag * ONE), hint)
    road = _between(geometry.road, place.station, place.along / geometry.spacing)
    return ramp(abs(place.left) / ONE - road, 0.3, 1.7)


@kernel
def _nearest_wall(geometry: Geometry, point: complex, hint: int) -> tuple[float, complex]:
    """The distance to it, and the direction away from it."""
    place = locate(geometry, int(point.real * ONE), int(point.imag * ONE), hint)
    station = place.station
    share = place.along / geometry.spacing
    to_left = _between(geometry.wall_left, station, share) - place.left / ONE
    to_right = _between(geometry.wall_right, station, share) + place.left / ONE
    walls = geometry.wall_left if to_left < to_right else geometry.wall_right
    opening = (walls[(station + 1) % len(walls)] - walls[station]) / geometry.spacing
    away = complex(opening, -1 if to_left < to_right else 1)
    tangent = complex(_between(geometry.cos, station, share), _between(geometry.sin, station, share))
    return min(to_left, to_right) / abs(away), away * tangent / abs(away * tangent)


@kernel
def _from_spine(point: complex, centre: complex, facing: complex) -> complex:
    return point - centre - facing * clip(_local(point - centre, facing).real, _ARM_M)


@kernel
def _between_spines(centre: complex, facing: complex, other: complex, other_facing: complex) -> tuple[float, complex]:
    """The distance between two cars' spines, and the direction away from the other."""
    shortest = complex(1e9, 0)
    for arm in (_ARM_M, -_ARM_M):
        own_end = _from_spine(centre + facing * arm, other, other_facing)
        other_end = -_from_spine(other + other_facing * arm, centre, facing)
        for candidate in (own_end, other_end):
            if abs(candidate) < abs(shortest):
                shortest = candidate
    distance = max(abs(shortest), 1e-9)
    if _local(centre - other, shortest).real < 0:  # the spines cross
        distance = -distance
    return distance, shortest / distance


@kernel
def _will_touch(centre: complex, facing: complex, other: complex, other_facing: complex, closing: complex) -> bool:
    for share in (0.0, 0.25, 0.5, 0.75, 1.0):
        if _between_spines(centre + closing * share * DT, facing, other, other_facing)[0] < 2 * _RADIUS_M:
            return True
    return False


@kernel
def _collide_cars(position: Array, facing: Array, velocity: Array, spin: Floats) -> None:
    before = velocity.copy()
    for seat in range(len(position)):
        for rival in range(seat):
            distance, away = _between_spines(position[seat], facing[seat], position[rival], facing[rival])
            gap = distance - 2 * _RADIUS_M
            closing = before[seat] - before[rival]
            relative = _local(closing, away)
            approach = -relative.real - max(gap, 0.0) / DT
            near = approach > 0 or gap < 0
            if near and _will_touch(position[seat], facing[seat], position[rival], facing[rival], closing):
                lever = _local(position[seat] - position[rival], away).imag / 2
                push, drag, twist = forces.contact(approach, max(-gap, 0.0), relative.imag, lever)
                velocity[seat] += complex(push, drag) * away
                velocity[rival] -= complex(push, drag) * away
                spin[seat] += twist
                spin[rival] += twist


@kernel
def _collide_walls(
    geometry: Geometry, stations: Ints, position: Array, facing: Array, velocity: Array, spin: Floats
) -> None:
    for seat in range(len(position)):
        for arm in (_ARM_M, -_ARM_M):
            distance, away = _nearest_wall(geometry, position[seat] + facing[seat] * arm, stations[seat])
            gap = distance - _RADIUS_M
            relative = _local(velocity[seat], away)
            approach = -relative.real - max(gap, 0.0) / DT
            if approach > 0 or gap < 0:
                lever = -arm * _local(facing[seat], away).imag
                push, drag, twist = forces.wall(approach, max(-gap, 0.0), relative.imag, lever)
                velocity[seat] += complex(push, drag) * away
                spin[seat] += twist


@kernel
def advance(geometry: Geometry, cars: Floats, stations: Ints, controls: Array, wet: float) -> None:
    """Move the cars, and the stations that they are at, on by one tick of (seats, 4) controls. `wet` is 0 to 1."""
    seats = len(cars)
    position = np.empty(seats, np.complex128)
    facing = np.empty(seats, np.complex128)
    before = np.empty(seats, np.complex128)
    for seat in range(seats):
        position[seat] = complex(cars[seat, X], cars[seat, Y])
        facing[seat] = cmath.rect(1.0, cars[seat, HEADING])
        before[seat] = complex(cars[seat, VX], cars[seat, VY])
    velocity = before.copy()
    spin = cars[:, SPIN].copy()

    for seat in range(seats):
        throttle, brake, steer, _ = controls[seat]
        local = _local(before[seat], facing[seat])
        off_road = _off_road(geometry, position[seat], stations[seat])
        push, slide, twist = forces.tyres(
            local.real, local.imag, spin[seat], throttle / 10, brake / 10, -steer / 5, off_road, wet
        )
        for rival in range(seats):
            to_rival = _local(position[rival] - position[seat], facing[seat])
            push += forces.wake(to_rival.real, to_rival.imag, local.real, _local(before[rival], facing[seat]).real)
        velocity[seat] += complex(push, slide) * facing[seat]
        spin[seat] += twist

    for _ in range(_PASSES):
        _collide_cars(position, facing, velocity, spin)
        _collide_walls(geometry, stations, position, facing, velocity, spin)

    for seat in range(seats):
        car = cars[seat]
        car[VX] = velocity[seat].real
        car[VY] = velocity[seat].imag
        car[SPIN] = spin[seat]
        car[X] += car[VX] * DT
        car[Y] += car[VY] * DT
        car[HEADING] += car[SPIN] * DT
        stations[seat] = locate(geometry, int(car[X] * ONE), int(car[Y] * ONE), stations[seat]).station


def placed(geometry: Geometry, stations: Ints, left_m: Floats | float = 0.0, speed: Floats | float = 0.0) -> Floats:
    """Cars that face along the track, beside these stations."""
    heading = np.arctan2(geometry.sin[stations], geometry.cos[stations])
    cars = np.zeros((len(stations), 6))
    cars[:, X] = geometry.x[stations] / ONE - left_m * np.sin(heading)
    cars[:, Y] = geometry.y[stations] / ONE + left_m * np.cos(heading)
    cars[:, HEADING] = heading
    cars[:, VX] = speed * np.cos(heading)
    cars[:, VY] = speed * np.sin(heading)
    return cars
