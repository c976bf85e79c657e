"""Where other cars are in each frame, so that the memory of the place need not look there.

The road slides by, as the cameras say it must. What stays in its place on the screen instead is driving along. That
misses a car that is far off, swerving or close beside the player's, so each find is followed on by its paint.
"""

from concurrent.futures import Executor

import cv2
import numpy as np
from scipy import ndimage

from ....system.fixed import Array, Floats, Ints
from ..footage.clips import CELLS
from ..footage.video import SIZE
from .cameras import axes_of, road_planes
from .reel import CENTRE, Reel, in_batches
from .shades import SHADES, shades_of
from .survey import Survey

_APART = 3  # frames
_HALF = SIZE[1] // 2, SIZE[0] // 2
_FARTHEST_M = 45.0
_WIDEST_M = 12.0  # to either side
_DRIFTS = [(right, down) for right in range(-4, 5, 2) for down in (-1, 0, 1)]  # of a car, in pixels of half size
_CLEARLY = 1.8  # times as well as the road explains it
_NOISE = 10.0  # levels
_WINDOW = 7, 5
_COVERED = 0.3  # of a cell
_MARGIN = np.ones((1, 3, 3), bool)  # frames, rows and columns of cells

_PAINT_SHARE = 0.1  # a shade is a car's paint if this much of it was seen to drive along
_RARE_PIXELS = 200
_PAINTED = 0.1  # of a cell
_FOLLOWED = 20  # frames or cells, from where it was last seen to drive


def _half(reel: Reel, frame: int) -> Array:
    return cv2.resize(reel.picture(frame), _HALF, interpolation=cv2.INTER_AREA)


def _unlike(picture: Array, other: Array) -> Array:
    return cv2.blur(cv2.cvtColor(cv2.absdiff(picture, other), cv2.COLOR_RGB2GRAY), _WINDOW)


def _moved(picture: Array, mapping: Floats) -> Array:
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpPerspective(picture, mapping, _HALF, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _cell_shares(pixels: Array) -> Array:
    return cv2.resize(pixels.astype(np.float32), CELLS[::-1], interpolation=cv2.INTER_AREA)


def _driving_along(survey: Survey, pool: Executor) -> tuple[Array, Array]:
    """Those cells of each frame, and which shades are paint."""
    reel = survey.reel
    frames = np.arange(len(reel))
    earlier = np.maximum(frames - _APART, reel.shot.searchsorted(reel.shot))
    axes = axes_of(survey.cameras)
    roads = road_planes(survey.cameras, axes)
    motions = survey.motions(axes, frames, earlier[:, None])[:, 0]
    lens = np.array([[survey.focal, 0, CENTRE[0]], [0, survey.focal, CENTRE[1]], [0, 0, 2]]) / 2
    slides = lens @ (motions[..., :3] + motions[..., 3:] * roads[:, None]) @ np.linalg.inv(lens)
    rays = np.dstack([*np.meshgrid(*map(np.arange, _HALF)), np.ones(_HALF[::-1])]) @ np.linalg.inv(lens).T
    least_nearness = np.maximum(1 / _FARTHEST_M, abs(rays[..., 0]) / _WIDEST_M)
    cells = np.zeros((len(reel), *CELLS), bool)

    def look(some: Ints) -> Floats:
        """How many pixels of each shade drove along, and how many there were."""
        counts = np.zeros((2, SHADES))
        for frame in some:
            now = _half(reel, frame)
            before = _half(reel, earlier[frame])
            as_road = _unlike(now, _moved(before, slides[frame]))
            as_car = np.min([_unlike(now, np.roll(before, drift, (1, 0))) for drift in _DRIFTS], axis=0)
            nearby = rays @ roads[frame] > least_nearness
            scenery = np.ascontiguousarray(reel.source(frame).scenery[::2, ::2])
            clear = cv2.erode(scenery & _moved(scenery, slides[frame]), np.ones(_WINDOW[::-1], np.uint8)) > 0
            driving = (as_road > _CLEARLY * as_car + _NOISE) & nearby & clear
            cells[frame] = _cell_shares(driving) > _COVERED
            shades = shades_of(now)
            counts += [np.bincount(part, minlength=SHADES) for part in (shades[driving], shades.ravel())]
        return counts

    driving, seen = np.sum(in_batches(pool, look, frames), axis=0)
    return cells, driving > _PAINT_SHARE * (seen + _RARE_PIXELS)


def find_other_cars(survey: Survey, pool: Executor) -> Array:
    """bool (frames, *CELLS)."""
    reel = survey.reel
    driving, is_paint = _driving_along(survey, pool)

    def painted(some: Ints) -> Array:
        return np.array([_cell_shares(is_paint[shades_of(_half(reel, frame))]) > _PAINTED for frame in some])

    likely = driving | np.concatenate(in_batches(pool, painted, np.arange(len(reel))))
    followed = ndimage.binary_dilation(driving, np.ones((3, 3, 3), bool), _FOLLOWED, mask=likely)
    return ndimage.binary_dilation(followed, _MARGIN)
