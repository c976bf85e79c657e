"""The cameras that only the screen has. They keep the chase camera's height and lens, which the network knows."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from ...system.fixed import ONE, Ints
from ...tracks.geometry import Geometry
from ..angles import Angle, LevelLens
from .camera import ABOVE_MM, BEHIND_MM, FOCAL_PX, HEIGHT, HORIZON_ROW, Camera, camera_of
from .field import Field

_BESIDE_ROAD_M = 3
_INSIDE_WALL_M = 0.4
_NEAREST_M = BEHIND_MM / 1000  # the network has seldom seen a car from any nearer


class _Shot(NamedTuple):
    """It lasts for a stretch of the road. Its camera starts and ends this far ahead of the car."""

    stretch_m: float
    first_lead_m: float
    last_lead_m: float


_SHOTS = (
    _Shot(130, 15, 8),  # on a rail, looking back at the car and those behind it
    _Shot(64, 38, -26),  # it stands still, and pans
    _Shot(120, 14, -12),  # on a rail, and the car overtakes it
    _Shot(64, 38, -26),
)
_PROGRAMME_M = sum(shot.stretch_m for shot in _SHOTS)
_GRID_M = 40  # the first shot takes in the cars behind the line


def _between_stations(values: Ints, station: float) -> float:
    whole = math.floor(station)
    before = int(values[whole % len(values)])
    after = int(values[(whole + 1) % len(values)])
    return (before + (after - before) * (station - whole)) / ONE


def _outside_of(geometry: Geometry, first_m: float, last_m: float) -> int:
    """1 for the left. From the outside of a bend, more of the road is in view."""
    stations = np.arange(int(first_m * ONE) // geometry.spacing, int(last_m * ONE) // geometry.spacing)
    return -1 if geometry.curvature.take(stations, mode="wrap").sum() > 0 else 1


def _at_the_verge(geometry: Geometry, metres: float, side: int) -> complex:
    station = metres * ONE / geometry.spacing
    wall = geometry.wall_left if side > 0 else geometry.wall_right
    x, y, cos, sin, road_m, wall_m = (
        _between_stations(values, station)
        for values in (geometry.x, geometry.y, geometry.cos, geometry.sin, geometry.road, wall)
    )
    return complex(x, y) + complex(-sin, cos) * side * min(road_m + _BESIDE_ROAD_M, wall_m - _INSIDE_WALL_M)


def _metres(field: Field, seat: int) -> float:
    """By its pose, which between two ticks is behind its standing."""
    geometry = field.geometry
    place = field.place(seat)
    into_lap_m = (place.station * geometry.spacing + place.along) / ONE
    return field.metres[seat] + math.remainder(into_lap_m - field.metres[seat], field.track.length_m)


def _trackside(field: Field, seat: int) -> complex:
    """It follows from how far the car has come, so a seek or a rollback finds the same shot."""
    metres = _metres(field, seat)
    into_m = (metres + _GRID_M) % _PROGRAMME_M
    for shot in _SHOTS:
        if into_m <= shot.stretch_m:
            break
        into_m -= shot.stretch_m
    lead_m = shot.first_lead_m + (shot.last_lead_m - shot.first_lead_m) * into_m / shot.stretch_m
    began_m = round(metres - into_m)
    side = _outside_of(field.geometry, began_m, began_m + shot.stretch_m)
    return _at_the_verge(field.geometry, metres + lead_m, side)


def camera_at(field: Field, seat: int, angle: Angle) -> Camera:
    if angle is Angle.CHASE:
        return camera_of(field.poses[seat])
    car = field.cars[seat]
    target = complex(car.x, car.y)
    distance_m, bearing = (0, car.heading) if angle is Angle.BACK else cmath.polar(_trackside(field, seat) - target)
    eye = target + cmath.rect(max(distance_m, _NEAREST_M), bearing)
    facing = -cmath.rect(ONE, bearing)
    return Camera(round(eye.real * 1000), round(eye.imag * 1000), round(facing.real), round(facing.imag), swing=0)


def lens_of(camera: Camera) -> LevelLens:
    heading = math.atan2(camera.sin, camera.cos)
    place = complex(camera.x, camera.y) / 1000
    return LevelLens(place, heading, ABOVE_MM / 1000, FOCAL_PX / HEIGHT, HORIZON_ROW / HEIGHT)
