"""What a bot does about the other cars: which line it takes, where it must not go, and when it must slow."""

import math
from typing import NamedTuple

from ...system.fixed import ONE, Array, Floats, Ints
from ...system.jit import kernel
from ...tracks.geometry import Geometry
from .bearings import Bearings, bearings, value_at
from .line import Grip, Line

_LENGTH_M = 5.2  # between the centres of two cars that are nose to tail, with a little to spare
_WIDTH_M = 2.6  # and of two that are side by side
_PULLED_OUT_M = 1.2
_LOOK_S = 1.5
_NEXT_BEND_STATIONS = 40


class Traffic(NamedTuple):
    side: int  # on which to pass the nearest car in the way: 1 for its left, -1 for its right, 0 with none
    most_left: float  # of the centre line, for the cars alongside or about to be
    most_right: float
    cap: float  # m/s, for the cars ahead


@kernel
def metres_ahead(geometry: Geometry, station: float, of_station: float) -> float:
    count = len(geometry.x)
    return ((station - of_station + count / 2) % count - count / 2) * geometry.spacing / ONE


@kernel
def _speed_along(geometry: Geometry, car: Bearings) -> float:
    station = int(car.station)
    return (
        car.forward
        * (math.cos(car.heading) * geometry.cos[station] + math.sin(car.heading) * geometry.sin[station])
        / ONE
    )


@kernel
def _passing_side(line: Line, car: Bearings, rival: Bearings, gap: float, last_side: int) -> int:
    """The side that the car is already on. From behind, it is the one with room, and then the next bend's inside."""
    aside = car.left - rival.left
    if gap < _LENGTH_M:
        return 1 if aside > 0 else -1
    room_left = value_at(line.most_left, rival.station) - rival.left > _WIDTH_M - 0.5
    room_right = rival.left - value_at(line.most_right, rival.station) > _WIDTH_M - 0.5
    if room_left != room_right:
        return 1 if room_left else -1
    if abs(aside) > _PULLED_OUT_M:
        return 1 if aside > 0 else -1
    if last_side:
        return last_side
    bend = 0.0
    for ahead in range(_NEXT_BEND_STATIONS):
        bend += value_at(line.curvature, rival.station + ahead)
    return 1 if bend > 0 else -1


@kernel
def read_traffic(
    geometry: Geometry,
    line: Line,
    cars: Floats,
    stations: Ints,
    solid: Array,
    seat: int,
    last_side: int,
    courtesy_m: float,
    grip: Grip,
) -> Traffic:
    """`solid` marks the cars that can be hit now or soon. `courtesy_m` is a Skill's."""
    car = bearings(geometry, cars[seat], stations[seat])
    speed = _speed_along(geometry, car)
    side = 0
    nearest = math.inf
    most_left = math.inf
    most_right = -math.inf
    cap = grip.top_speed
    for other in range(len(cars)):
        if other == seat or not solid[other]:
            continue
        rival = bearings(geometry, cars[other], stations[other])
        rival_speed = _speed_along(geometry, rival)
        # Round the inside of a bend, a metre of centre line is less than a metre of road.
        squeeze = 1 - geometry.curvature[stations[seat]] / ONE * (car.left + rival.left) / 2
        gap = metres_ahead(geometry, rival.station, car.station) * max(squeeze, 0.2)
        closing = max(speed - rival_speed, 0.0)

        if gap > 2 and abs(car.left - rival.left) < _WIDTH_M - 0.4:
            room = gap - _LENGTH_M - 0.15 * closing
            safe = max(rival_speed, 0.0) ** 2 + 1.2 * grip.at_rest * room
            cap = min(cap, max(math.sqrt(max(safe, 0.0)), 3.0))

        behind_m = courtesy_m if abs(car.left - rival.left) > _PULLED_OUT_M else _LENGTH_M - 1
        if -behind_m < gap < _LENGTH_M + 1.5 + _LOOK_S * closing:
            passing = _passing_side(line, car, rival, gap, last_side)
            if passing > 0:
                most_right = max(most_right, rival.left + _WIDTH_M)
            else:
                most_left = min(most_left, rival.left - _WIDTH_M)
            if abs(gap) < nearest:
                nearest = abs(gap)
                side = passing
    return Traffic(side, most_left, most_right, cap)
