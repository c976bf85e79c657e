"""A first camera and lens, and each clip's delay, from nothing but the corners and the logs."""

from typing import NamedTuple

import numpy as np

from ...system.errors import MultiverseError
from ...system.fixed import ONE, Array, Floats
from ...worlds.learned.camera import BACK, CONSTANT, FEATURES, LEAN, SHOT, SWING, TILT, UP, ZOOM, Camera
from ...worlds.learned.terrain import Terrain
from .corners import Corners, Points, triangulate
from .filming import Filming


class _Unknown(NamedTuple):
    output: int
    feature: str
    guess: float
    spread: float


_UNKNOWNS = (
    _Unknown(ZOOM, "one", 0.8, 1.0),
    _Unknown(BACK, "one", 6.0, 5.0),
    _Unknown(TILT, "one", -0.15, 0.5),
    _Unknown(SWING, "quick lag", 0.0, 0.5),
    _Unknown(SWING, "slow lag", 0.5, 1.0),
    _Unknown(SWING, "slowest lag", 0.0, 0.5),
    _Unknown(SWING, "slip", 0.0, 0.5),
    _Unknown(UP, "rise", 0.5, 1.0),
    _Unknown(UP, "height lag", 0.0, 0.5),
    _Unknown(TILT, "rise", 0.0, 0.2),
    _Unknown(TILT, "pitch", 0.0, 0.5),
    _Unknown(TILT, "smooth pitch", 0.0, 0.5),
    _Unknown(LEAN, "roll", 0.0, 0.5),
    _Unknown(LEAN, "smooth roll", 0.0, 0.5),
    _Unknown(ZOOM, "smooth speed", 0.0, 0.05),
)
_FIRST_HEIGHT_M = 2.0
_DELAY_SPREAD_S = 0.1
_PRIOR_WEIGHT = 1.0  # pixels of miss that one spread is worth
_STEP = 0.02  # of a spread; the camera is computed in integers, so a derivative needs a step that shows
_LONGEST_STEP = 0.5
_WILD_SLOPE = 1000.0  # pixels for a spread
_TOLERATED_MISSES = (4, 2, 1.5, 1, 0.7, 0.5, 0.3)  # pixels, in each round
_STEPS_A_ROUND = 2
_STRETCHES = (1, 2, 4, 8)  # reweighted steps fall short, so longer ones are tried
_NEAREST_M = 2.5
_HIGHEST_RISE = 0.03  # higher corners may be in a sky that has a lens of its own
_PATCH_PIXELS = 8
_MOST_CORNERS = 9000
_LEAST_CORNERS = 100
_LEAST_EXPLAINED = 0.12  # of the corners. Many are on cars, or are no fixed point at all.


def _points(filming: Filming, camera: Camera, corners: Corners) -> Points:
    frames, sighted = np.unique(corners.frames, return_inverse=True)
    return triangulate(corners.pixels, filming.shots(camera, frames).views(), sighted.reshape(corners.frames.shape))


def standing_points(filming: Filming, camera: Camera, corners: Corners) -> tuple[Points, Array]:
    """With which of them are well placed."""
    points = _points(filming, camera, corners)
    return points, (abs(points.misses).max((1, 2)) < 0.7) & (points.depths > _NEAREST_M) & (points.parallax > 0.004)


class _Fit:
    """The unknowns are in spreads from their guesses, and are followed by the clips' delays."""

    def __init__(self, filming: Filming, terrain: Terrain, corners: Corners) -> None:
        self._filming = filming
        self._terrain = terrain
        self.corners = corners

    def camera(self, unknowns: Floats) -> Camera:
        """It also sets the delays."""
        weights = np.zeros((SHOT, len(FEATURES)))
        weights[UP, CONSTANT] = _FIRST_HEIGHT_M
        for unknown, value in zip(_UNKNOWNS, unknowns, strict=False):
            weights[unknown.output, FEATURES.index(unknown.feature)] = unknown.guess + unknown.spread * value
        self._filming.delays_s = _DELAY_SPREAD_S * unknowns[len(_UNKNOWNS) :]
        return Camera(np.rint(weights * ONE).astype(np.int64), self._terrain, ONE)

    def _misses(self, unknowns: Floats) -> Floats:
        """(corners, 4), in pixels."""
        return _points(self._filming, self.camera(unknowns), self.corners).misses.reshape(len(self.corners.frames), -1)

    def improved(self, unknowns: Floats, tolerated_miss: float) -> Floats:
        """A step of Gauss and Newton's method. A corner is in one clip, so one trial gives all the delays' slopes."""
        count = len(_UNKNOWNS)
        misses = self._misses(unknowns)
        trials = np.eye(len(unknowns))[: count + 1]
        trials[count, count:] = 1
        slopes = np.stack([(self._misses(unknowns + _STEP * trial) - misses) / _STEP for trial in trials], -1)
        owners = self._filming.clip[self.corners.frames[:, 0], None] == range(len(unknowns) - count)
        slopes = np.concatenate([slopes[..., :count], slopes[..., count:] * owners[:, None]], -1)
        # A corner that is placed badly has wild slopes as well as large misses.
        doubt = np.square(misses).sum(1) / tolerated_miss**2 + np.square(slopes).sum((1, 2)) / _WILD_SLOPE**2
        weighted = (slopes / (1 + doubt)[:, None, None] ** 2).reshape(-1, len(unknowns)).T
        normal = weighted @ slopes.reshape(-1, len(unknowns)) + _PRIOR_WEIGHT**2 * np.eye(len(unknowns))
        step = np.linalg.solve(normal, -weighted @ misses.ravel() - _PRIOR_WEIGHT**2 * unknowns)
        step /= max(abs(step).max() / _LONGEST_STEP, 1)
        return min(
            (unknowns + stretch * step for stretch in _STRETCHES), key=lambda one: self._cost(one, tolerated_miss)
        )

    def _cost(self, unknowns: Floats, tolerated_miss: float) -> float:
        squares = np.square(self._misses(unknowns)).sum(1)
        return float((squares / (1 + squares / tolerated_miss**2)).sum() + _PRIOR_WEIGHT**2 * unknowns @ unknowns)


def _spread_over(corners: Corners, most: int) -> Corners:
    return corners.some(np.arange(0, len(corners.frames), len(corners.frames) // most + 1))


def _believed(corners: Corners, points: Points, most_miss: float) -> Corners:
    """Those that fit, except in parts of the screen where most do not, such as on the player's car."""
    fitting = (abs(points.misses).max((1, 2)) < most_miss) & (points.depths > _NEAREST_M)
    fitting &= points.rises < _HIGHEST_RISE
    patches = np.unique(corners.pixels[:, 0] // _PATCH_PIXELS, axis=0, return_inverse=True)[1].ravel()
    return corners.some(fitting & (np.bincount(patches, fitting) > np.bincount(patches) / 2)[patches])


def find_camera(filming: Filming, terrain: Terrain, corners: Corners) -> Camera:
    """It sets `filming.delays_s`. Corners do not tell the eye's height above the road, which is left as a guess."""
    if len(corners.frames) < _LEAST_CORNERS:
        raise MultiverseError("the videos show too little that stands still and can be followed, such as scenery")
    fit = _Fit(filming, terrain, _spread_over(corners, _MOST_CORNERS // 3))
    unknowns = np.zeros(len(_UNKNOWNS) + len(filming.clips))
    for tolerated_miss in _TOLERATED_MISSES:
        for _ in range(_STEPS_A_ROUND):
            unknowns = fit.improved(unknowns, tolerated_miss)
        believed = _believed(corners, _points(filming, fit.camera(unknowns), corners), 1 + 2 * tolerated_miss)
        if len(believed.frames) < _LEAST_CORNERS:
            break
        fit.corners = _spread_over(believed, _MOST_CORNERS)
    camera = fit.camera(unknowns)
    _, good = standing_points(filming, camera, corners)
    if good.mean() < _LEAST_EXPLAINED:
        raise MultiverseError(
            f"no chase camera explains these videos: the best one places {good.mean():.0%} of their corners. "
            "Film from behind the car, with one camera and one field of view, and with no camera shake"
        )
    return camera
