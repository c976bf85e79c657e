"""The chase camera, which the guide and the reference renderer share.

It is level, so a column of pixels is one ray on the map, and a row's ground is at one depth.
It swings behind a turning car, which shows the car's flank in a bend.
"""

import numpy as np

from ...system.fixed import HEADING, ONE, SPIN, TURN_PER_RADIAN, Ints, X, Y, clamp, cos_sin

HEIGHT, WIDTH = 48, 64
FRAME_SHAPE = (6, HEIGHT, WIDTH)
FOCAL_PX = 44
HORIZON_ROW = 17
BEHIND_M = 6.5
ABOVE_M = 3.0
SWING_S = 0.1875
MAX_SWING_RAD = 0.25
COLUMN_OFFSETS = 2 * np.arange(WIDTH) + 1 - WIDTH  # each column's centre, in half pixels right of the middle


def swing(cars: Ints) -> Ints:
    """How far each camera lags its car, in 1 / ONE radians."""
    limit = int(MAX_SWING_RAD * ONE)
    return clamp(cars[:, SPIN] * int(SWING_S * 16) >> 4, -limit, limit)


class Cameras:
    """Both seats' cameras. Each attribute has one entry a seat; positions are in 1/256 m."""

    def __init__(self, cars: Ints) -> None:
        self.swing = swing(cars)
        self.heading = cars[:, HEADING] - (self.swing * TURN_PER_RADIAN >> 16)
        self.cos, self.sin = cos_sin(self.heading)
        self.x = (cars[:, X] - (self.cos * int(BEHIND_M * 2) >> 1)) >> 8
        self.y = (cars[:, Y] - (self.sin * int(BEHIND_M * 2) >> 1)) >> 8
