"""Where a car is seen from, and where the others then are in the picture. None of it is in a state or a checksum."""

import cmath
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from .state import Car

ROOF_M = 1.5  # above the ground, or above a log's point of a car
NEAREST_M = 1  # in front of a camera; what is nearer has no spot


class Angle(Enum):
    CHASE = auto()  # the world's own, which is all that a world with no `cameras` has
    BACK = auto()  # from in front of the car
    TRACKSIDE = auto()


Angles = Mapping[int, Angle]  # by seat; one that is left out has the chase camera


class Spot(NamedTuple):
    """Where a car's roof is in a picture. It may lie beyond the edge, or be hidden."""

    seat: int
    across: float  # shares of the picture's width and height, from its top left
    down: float
    ahead_m: float
    metre: float  # the share of the height that one takes there


class LevelLens(NamedTuple):
    """A camera that looks at the horizon, over flat ground."""

    place: complex  # metres east and north
    heading: float
    above_m: float
    focal: float  # these two are shares of a 4:3 picture's height
    horizon: float

    def spots(self, cars: Sequence[Car]) -> list[Spot]:
        spots = []
        for seat, car in enumerate(cars):
            offset = (complex(car.x, car.y) - self.place) * cmath.exp(-1j * self.heading)
            if (ahead_m := offset.real) > NEAREST_M:
                metre = self.focal / ahead_m
                across = 0.5 - 0.75 * offset.imag * metre
                spots.append(Spot(seat, across, self.horizon + (self.above_m - ROOF_M) * metre, ahead_m, metre))
        return spots
