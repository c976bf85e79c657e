"""A first path: how far the road slid between frames, in views of it from above."""

from concurrent.futures import Executor

import cv2
import numpy as np
from scipy import fft, ndimage

from ....system.fixed import Array, Floats, Ints
from .cameras import HEIGHT_M, NUMBERS, PITCH, PLACE, YAW, axes_of, turned
from .reel import CENTRE, Reel, in_batches
from .turning import Lens, Turns

_CELL_M = 0.1
_ROWS, _COLUMNS = 112, 128  # of a view from above: ahead, and to the right
_PADDED = 160, 72  # for each half of it
_AHEAD = np.arange(-8, 44)  # the slides that are tried, in cells
_ASIDE = np.arange(-7, 8)
_BANKING = 0.06  # a banked road's two halves seem to slide by this share more and less
_FAINT = 4.0  # a squared slope of grey that may be only noise
_BOLD = 8.0  # times the usual
_SPEEDS = np.arange(-12, 86, 1.0)  # m/s
_STEADINESS = 0.1  # the cost of a change of speed by 1 m/s between frames, where a clear match gains 1
_NEAREST_SCENERY_M = 13.0
_CRAWL_M = 0.1
_DOUBT = 0.6
_STRAYING = 2.0


def _from_above(lens: Lens, turns: Floats) -> Floats:
    """For each turn of the camera, the map from a cell to its pixel."""
    cameras = np.zeros((len(turns), NUMBERS))
    cameras[:, [YAW, PITCH]] = turns + np.array([0, lens.pitch])
    nearest_m = HEIGHT_M / np.tan(np.arctan(CENTRE[1] / lens.focal) - lens.pitch)
    cells = np.array([[0, _CELL_M, nearest_m], [-_CELL_M, 0, _CELL_M * _COLUMNS / 2], [0, 0, -HEIGHT_M]])
    pixels = np.array([[lens.focal, 0, CENTRE[0]], [0, lens.focal, CENTRE[1]], [0, 0, 1]])
    return pixels @ axes_of(cameras).view.transpose(0, 2, 1) @ cells


def _spectra(grey: Array, scenery: Array, mapping: Floats) -> Array:
    """Of each half's grain. Lines along the road say nothing, and what is far bolder than the rest may be a car."""
    above, shown = (
        cv2.warpPerspective(part, mapping, (_COLUMNS, _ROWS), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
        for part in (grey, scenery)
    )
    slopes = cv2.Sobel(cv2.GaussianBlur(above.astype(np.float32), (5, 5), 1.1), -1, 0, 1)
    shown = cv2.erode(shown, np.ones((7, 7), np.uint8))
    energy = cv2.blur(slopes * slopes, (9, 9)) + _FAINT
    usual = cv2.mean(np.log(energy), shown)[0]
    boldness = cv2.dilate(energy, np.ones((9, 9), np.uint8)) / np.float32(_BOLD * np.exp(usual))
    grain = slopes / np.sqrt(energy) / (1 + boldness * boldness) * shown
    return fft.rfft2(np.stack(np.split(grain, 2, axis=1)), _PADDED)


def _matches(reel: Reel, lens: Lens, turns: Turns, pool: Executor) -> tuple[Floats, Floats]:
    """(frames, _AHEAD) each: how well that slide matches, and how far to the right it does so best."""
    scores, asides = np.zeros((2, len(reel), len(_AHEAD)))
    straight = _from_above(lens, np.zeros((1, 2)))[0]
    mappings = _from_above(lens, turns.angles)
    near = abs(_AHEAD[:, None] - _AHEAD) <= _BANKING * abs(_AHEAD[:, None]) + 0.5

    def match(frames: Ints) -> None:
        before = reel.grey(max(frames[0] - 1, 0))
        for frame in frames:
            after, scenery = reel.grey(frame), reel.scenery(frame)
            product = _spectra(before, scenery, straight) * _spectra(after, scenery, mappings[frame]).conj()
            halves = fft.irfft2(product, _PADDED)[:, _AHEAD[:, None], _ASIDE]
            eased = np.where(near[..., None], halves[:, None], -np.inf).max(axis=2)
            both = (halves + eased[::-1]).max(axis=0)
            scores[frame] = both.max(axis=1) / (abs(both).max() + 1e-6)
            asides[frame] = _ASIDE[both.argmax(axis=1)]
            before = after

    in_batches(pool, match, np.arange(len(reel)))
    return scores, asides * _CELL_M


def _steadiest(gains: Floats, starts: Array) -> Floats:
    """Viterbi's path through the speeds."""
    changes = abs(_SPEEDS[:, None] - _SPEEDS)
    costs = _STEADINESS * changes * np.minimum(changes, 3)  # a crash is dear, and still possible
    totals = np.zeros(len(_SPEEDS))
    came_from = np.empty(gains.shape, np.uint8)
    for frame, gain in enumerate(gains):
        options = totals - costs * (not starts[frame])
        came_from[frame] = options.argmax(axis=1)
        totals = options.max(axis=1) + gain
    path = [totals.argmax()]
    for choices in came_from[:0:-1]:
        path.append(choices[path[-1]])
    return _SPEEDS[path[::-1]]


def guess_cameras(reel: Reel, lens: Lens, turns: Turns, pool: Executor) -> Floats:
    scores, asides = _matches(reel, lens, turns, pool)
    frames = np.arange(len(reel))
    slides_m = reel.steps_s[:, None] * _SPEEDS
    columns = slides_m / _CELL_M - _AHEAD[0]
    gains = ndimage.map_coordinates(scores, np.broadcast_arrays(frames[:, None], columns), order=1)
    # A rival alongside, or compression, can make the road seem to stand. Scenery that spreads says otherwise.
    gains[abs(slides_m) < _NEAREST_SCENERY_M * reel.smoothed(turns.spreading, 3)[:, None] - _CRAWL_M] -= _DOUBT
    gains[reel.starts] = 0
    steady_m = reel.smoothed(_steadiest(gains, reel.starts), 2) * reel.steps_s
    # A screen recorder's times are rough, so each frame may stray from that.
    strays = (_CELL_M * _AHEAD - steady_m[:, None]) / (abs(steady_m[:, None]) + _CRAWL_M)
    chosen = (scores - _STRAYING * strays**2).argmax(axis=1)
    rightwards = reel.smoothed(ndimage.median_filter(asides[frames, chosen], 7), 2)
    moves = np.c_[_CELL_M * _AHEAD[chosen], -rightwards, np.zeros(len(reel))]

    cameras = np.zeros((len(reel), NUMBERS))
    cameras[:, YAW], nods = reel.summed(turns.angles).T
    cameras[:, PITCH] = lens.pitch + nods - reel.smoothed(nods, 10)
    cameras[:, PLACE] = reel.summed(turned(moves, cameras[:, YAW] - turns.angles[:, 0]))
    return cameras
