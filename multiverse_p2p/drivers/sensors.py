"""The state observation: what a car knows of its own motion, the road ahead and its rivals, with no picture.

Vectors are (forward, left) of the car, and each value is scaled to about -1..1. docs/python.md has the layout.
"""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..system.fixed import HEADING, SPIN, VX, VY, Array, Floats, X, Y
from ..system.jit import kernel
from ..worlds.protocols import CarWorld
from ..worlds.state import State
from .parts.bearings import value_at

_AHEAD_M = (5.0, 10.0, 20.0, 30.0, 45.0, 60.0, 80.0, 100.0, 130.0, 160.0)
_RIVALS = 3
_OWN_VALUES, _RIVAL_VALUES = 7, 5
_RIVALS_AT = _OWN_VALUES + 2 * len(_AHEAD_M)
SIZE = _RIVALS_AT + _RIVALS * _RIVAL_VALUES
LIMIT = 5.0

_SPEED_M_PER_S = 30.0
_SLIDE_M_PER_S = 10.0
_WIDTH_M = 10.0
_SIGHT_M = 50.0  # a rival that is further away is not seen


@kernel
def _nearest(line: Array, position: complex, hint: int) -> int:
    """It walks from the hint, so never to a part of the track that merely lies near."""
    count = len(line)
    station = hint % count
    for way in (1, count - 1):
        while abs(line[(station + way) % count] - position) < abs(line[station] - position):
            station = (station + way) % count
    return station


@kernel
def _sense_road(values: Array, car: Floats, line: Array, half_widths: Floats, hint: int, spacing_m: float) -> None:
    position = complex(car[X], car[Y])
    to_car = cmath.rect(1.0, -car[HEADING])
    station = _nearest(line, position, hint)
    tangent = cmath.rect(1.0, cmath.phase(line[(station + 1) % len(line)] - line[station - 1]))
    place = (position - line[station]) * tangent.conjugate()
    velocity = complex(car[VX], car[VY]) * to_car
    values[0] = velocity.real / _SPEED_M_PER_S
    values[1] = velocity.imag / _SLIDE_M_PER_S
    values[2] = car[SPIN]
    values[3] = place.imag / max(half_widths[station], 1.0)
    values[4] = half_widths[station] / _WIDTH_M
    values[5] = (tangent * to_car).real
    values[6] = (tangent * to_car).imag
    for number, ahead_m in enumerate(_AHEAD_M):
        sight = (value_at(line, station + (place.real + ahead_m) / spacing_m) - position) * to_car / ahead_m
        values[_OWN_VALUES + 2 * number] = sight.real
        values[_OWN_VALUES + 2 * number + 1] = sight.imag


@kernel
def _sense_rivals(values: Array, cars: Floats, seat: int) -> None:
    car = cars[seat]
    to_car = cmath.rect(1.0, -car[HEADING])
    distances_m = np.empty(len(cars))
    for other in range(len(cars)):
        distances_m[other] = math.inf if other == seat else math.hypot(cars[other, X] - car[X], cars[other, Y] - car[Y])
    for at in range(_RIVALS_AT, SIZE, _RIVAL_VALUES):
        nearest = np.argmin(distances_m)
        if distances_m[nearest] >= _SIGHT_M:
            return
        rival = cars[nearest]
        place = complex(rival[X] - car[X], rival[Y] - car[Y]) * to_car / _WIDTH_M
        closing = complex(rival[VX] - car[VX], rival[VY] - car[VY]) * to_car / _SLIDE_M_PER_S
        values[at] = 1 - distances_m[nearest] / _SIGHT_M
        values[at + 1] = place.real
        values[at + 2] = place.imag
        values[at + 3] = closing.real
        values[at + 4] = closing.imag
        distances_m[nearest] = math.inf


@kernel
def _sense(cars: Floats, metres: Floats, line: Array, half_widths: Floats, spacing_m: float) -> Array:
    values = np.zeros((len(metres), SIZE), np.float32)
    for seat in range(len(metres)):
        _sense_road(values[seat], cars[seat], line, half_widths, int(metres[seat] / spacing_m), spacing_m)
        _sense_rivals(values[seat], cars, seat)
        for at in range(SIZE):
            values[seat, at] = min(max(values[seat, at], -LIMIT), LIMIT)
    return values


class Sensors:
    """For the races on one track."""

    def __init__(self, world: CarWorld[Any], state: State) -> None:
        self._world = world
        self._line = np.asarray(world.outline(state).centre_line, float) @ np.array([1, 1j])
        self._half_widths = np.broadcast_to(world.half_widths_m(state), self._line.shape).astype(float)
        self._spacing_m = world.lap_m(state) / len(self._line)

    def read(self, state: State, metres: Sequence[float]) -> Array:
        """float32 (seats, SIZE), for the first seats: as many as the world's `metres` are given for."""
        cars = self._world.poses(state)
        return _sense(cars, np.array(metres, float), self._line, self._half_widths, self._spacing_m)
