"""The chase camera. It is level, so all the ground in one row of pixels is at one depth."""

from typing import NamedTuple

from ...system.fixed import HEADING, ONE, SPIN, TURN_PER_RADIAN, VX, VY, Ints, X, Y
from ...system.jit import kernel
from ..parts.vectors import direction

ONE_BITS = ONE.bit_length() - 1  # of a pose's numbers, and of a cosine or a sine
HEIGHT, WIDTH = 192, 256
FOCAL_PX = 176
HORIZON_ROW = 72
ABOVE_MM = 2600
BEHIND_MM = 6600
_MOST_SWING = ONE * 2 // 5


class Camera(NamedTuple):
    x: int  # mm
    y: int
    cos: int  # of its heading
    sin: int
    swing: int  # how far its heading lags the car's, in 1 / ONE radians


@kernel
def motion(pose: Ints) -> tuple[int, int]:
    """A car's forward and leftward speed."""
    cos, sin = direction(int(pose[HEADING]))
    east, north = int(pose[VX]), int(pose[VY])
    return (east * cos + north * sin) >> ONE_BITS, (north * cos - east * sin) >> ONE_BITS


@kernel
def camera_of(pose: Ints) -> Camera:
    """It swings out behind a car that turns or slides, which shows the car's flank."""
    forward, left = motion(pose)
    slip = left * ONE // (abs(forward) + 10 * ONE)
    swing = max(-_MOST_SWING, min(int(pose[SPIN]) // 8 - slip // 2, _MOST_SWING))
    cos, sin = direction(int(pose[HEADING]) - ((swing * TURN_PER_RADIAN) >> ONE_BITS))
    x = (int(pose[X]) * 1000 - cos * BEHIND_MM) >> ONE_BITS
    y = (int(pose[Y]) * 1000 - sin * BEHIND_MM) >> ONE_BITS
    return Camera(x, y, cos, sin, swing)
