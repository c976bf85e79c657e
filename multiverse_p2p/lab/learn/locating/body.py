"""How the player's car swings in the picture."""

import cv2
import numpy as np

from ....system.fixed import Array, Bytes, Floats
from .own_car import OwnCar
from .reel import Reel

_WIDTH = 40  # pixels that the car is shrunk to
_SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 2e-3)
_LOOKS = 800
_FEWEST = 20
_MOST_SHIFT = 0.4  # of the car's width


def _shrunk(picture: Array, share: float) -> Array:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)


def _shift(car: OwnCar, picture: Bytes, roll: float) -> float:
    share = min(_WIDTH / car.looks.shape[1], 1)
    looks = _shrunk(car.looks, share)
    foot = np.array([looks.shape[1] / 2, len(looks)])
    usual = share * np.array([car.columns.start, car.rows.start]) + foot
    turn = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
    warp = np.c_[turn, usual - turn @ foot].astype(np.float32)
    try:
        cv2.findTransformECC(looks, _shrunk(picture, share), warp, cv2.MOTION_EUCLIDEAN, _SETTLED)
    except cv2.error:  # it did not settle
        return np.inf
    return (warp[0] @ (*foot, 1) - usual[0]) / looks.shape[1]


def swing_s(reel: Reel, kept: Array, yaws: Floats, rolls: Floats) -> float:
    """How far its tail swings out, in its widths, for each radian a second that the camera turns."""
    spins = reel.smoothed(np.diff(yaws, prepend=0) * ~reel.starts / reel.steps_s, 1)
    frames = np.flatnonzero(kept)[:: kept.sum() // _LOOKS + 1]
    shifts = np.array([_shift(reel.source(frame).car, reel.picture(frame), rolls[frame]) for frame in frames])
    found = abs(shifts) < _MOST_SHIFT
    return max(float(np.polyfit(spins[frames[found]], shifts[found], 1)[0]), 0) if found.sum() > _FEWEST else 0
