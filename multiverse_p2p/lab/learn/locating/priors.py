"""What is known of a chase camera without looking: it moves smoothly, stays level, and keeps its height."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....system.fixed import Floats, Ints
from .cameras import BANK, NUMBERS, PITCH, PLACE, RISE, ROLL, YAW, turned
from .survey import GAPS, Survey

_ACCELERATIONS = np.array([14, 14, 14, 4, 4, 2])  # the usual, of the place and of the angles
_SLOPE_CHANGE = 0.005  # from frame to frame
_SLOPE = 0.3
_LEAST_ROLL = 0.001
_FIRST_ROLL = 0.01
_ROAD_AHEAD_M = 7.0  # the middle of the road that a frame sees well
_HEIGHT_MISS_M = 0.015
_OUTLIER = 3.0  # standard deviations


class Equations(NamedTuple):
    """Normal equations for some of the cameras' numbers, each with two more rows: the focal length and the misses."""

    unknowns: Ints  # (n, size): NUMBERS times the frame, and the number
    matrices: Floats  # (n, size + 2, size + 2)


def _equations(unknowns: Ints, slopes: Floats, misses: Floats, spread: float, robust: bool = True) -> Equations:
    rows = np.c_[np.broadcast_to(slopes, unknowns.shape), np.zeros(len(misses)), misses]
    weights = 1 / (spread**2 + robust * (misses / _OUTLIER) ** 2)
    return Equations(unknowns, weights[:, None, None] * rows[:, :, None] * rows[:, None])


def _linear(survey: Survey, frames: Ints, number: int, slopes: Floats, spread: float) -> Equations:
    misses = (survey.cameras[frames, number] * slopes).sum(axis=1)
    return _equations(NUMBERS * frames + number, slopes, misses, spread)


def _keeping_its_height(survey: Survey) -> Equations:
    """A little later, the camera is as high above the road that it saw. This carries the scale along the path."""
    cameras, shot = survey.cameras, survey.reel.shot
    frames = np.arange(len(cameras))
    travelled = survey.travelled()
    later = np.minimum(travelled.searchsorted(travelled + _ROAD_AHEAD_M), frames + 2 * GAPS.max())
    later = np.minimum(later, shot.searchsorted(shot, "right") - 1)
    ahead, left, up = turned(cameras[later, PLACE] - cameras[:, PLACE], -cameras[:, YAW]).T
    rises, banks = cameras[:, RISE], cameras[:, BANK]
    by_place = turned(np.c_[-rises, -banks, np.ones(len(cameras))], cameras[:, YAW])
    slopes = np.c_[by_place, -by_place, banks * ahead - rises * left, -ahead, -left]
    unknowns = np.c_[NUMBERS * later[:, None] + range(3), NUMBERS * frames[:, None] + (0, 1, 2, YAW, RISE, BANK)]
    return _equations(unknowns, slopes, up - rises * ahead - banks * left, _HEIGHT_MISS_M)


def priors(survey: Survey) -> Iterator[Equations]:
    reel = survey.reel
    frames = np.arange(len(reel))[:, None]
    following = frames[~reel.starts]
    inner = frames[~reel.starts & ~np.roll(reel.starts, -1)]
    before, after = reel.steps_s[inner], reel.steps_s[inner + 1]
    bending = np.c_[1 / before, -1 / before - 1 / after, 1 / after] * 2 / (before + after)
    for number, spread in enumerate(_ACCELERATIONS):
        # A screen recorder's times are rough, and then the path seems so too.
        threes = inner + np.arange(-1, 2)
        usual = np.median(abs((survey.cameras[threes, number] * bending).sum(axis=1)))
        yield _linear(survey, threes, number, bending, max(spread, 2 * usual))
    for number in (RISE, BANK):
        yield _linear(survey, following + np.arange(-1, 1), number, np.array([-1, 1]), _SLOPE_CHANGE)
        yield _linear(survey, frames, number, np.ones(1), _SLOPE)
    # It is held as level as it has turned out to be, since some games' cameras roll.
    rolls = survey.cameras[:, ROLL]
    yield _linear(survey, frames, ROLL, np.ones(1), max(3 * np.median(abs(rolls)) or _FIRST_ROLL, _LEAST_ROLL))
    pitches = survey.cameras[:, PITCH]
    yield _equations(NUMBERS * frames + PITCH, np.ones(1), pitches - np.median(pitches), _SLOPE)
    yield _keeping_its_height(survey)
