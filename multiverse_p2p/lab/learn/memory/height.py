"""How high the eye is above the road: the height at which the road in one frame lies on the road in a later one."""

import cv2
import numpy as np

from ....system.fixed import ONE, Floats, Ints
from ....worlds.learned.camera import BACK, CONSTANT, UP, Camera, placings_of
from ....worlds.learned.memory.ground import NEARNESS_BITS, Ground, ground_of, rasterise
from ....worlds.learned.memory.placing import COLUMNS, ROWS, SCENERY
from ..filming import Filming
from .site import Site

_PAIRS = 300
_MOST_APART = 3  # frames
_MOVE_M = 4.0  # between two, if the car is fast. From much further off, the same road is a blur.
_STRIDE = 3  # pixels
_FARTHEST = 8  # times the eye's height
_CAR_HALF_WIDTH_M, _CAR_HALF_LENGTH_M = 1.3, 2.3
_SEARCHES = (2.0 ** np.linspace(-1.2, 1.2, 17), 2.0 ** np.linspace(-0.12, 0.12, 17))  # times the height so far
_KNEE = 20.0  # levels


def _costs(filming: Filming, camera: Camera, ground: Ground, site: Site, first: int, scales: Floats) -> Floats:
    """For each scale of the height, how unlike the earlier frame is where the later one's road falls."""
    moves = np.linalg.norm(np.diff(filming.bodies(first + np.arange(_MOST_APART + 1))[:, :2], axis=0), axis=1)
    later = first + max(int(moves.cumsum().searchsorted(_MOVE_M * ONE)), 1)
    shots = filming.shots(camera, np.array([first, later]))
    rotations, eyes, focals = shots.views()
    nearness = np.empty((ROWS, COLUMNS), np.int32)
    rasterise(
        ground,
        placings_of(camera, shots.bodies[1], shots.shots[1], shots.bodies[:0], shots.shots[0, :0])[SCENERY],
        nearness,
    )
    rows, columns = np.mgrid[:ROWS:_STRIDE, :COLUMNS:_STRIDE].reshape(2, -1)
    depths = (1 << NEARNESS_BITS) / ONE / np.maximum(nearness[rows, columns], 1)
    rays = np.c_[columns + 0.5 - COLUMNS / 2, rows + 0.5 - ROWS / 2, np.full(len(rows), focals[1])] / focals[1]
    offsets = rays * depths[:, None] @ rotations[1]
    seen = (eyes[1] - eyes[0] + scales[:, None, None] * offsets) @ rotations[0].T
    screen = focals[0] * seen[..., :2] / np.maximum(seen[..., 2:], 0.1)
    car = focals[0] * _CAR_HALF_WIDTH_M / max(shots.shots[0, BACK] / ONE - _CAR_HALF_LENGTH_M, 2)
    usable = (depths < _FARTHEST * shots.shots[1, UP] / ONE) & site.driven[site.grid.cells(eyes[1] + offsets)]
    usable &= (abs(screen[..., 0]) > 0.7 * car).all(0) & (abs(rays[:, 0]) * focals[1] > car)
    usable &= ~filming.hud(first)[rows, columns]
    if not usable.any():
        return np.zeros(len(scales))
    places = (screen[:, usable] + (np.array([COLUMNS, ROWS]) - 1) / 2).astype(np.float32)
    earlier = cv2.remap(
        filming.picture(first), places[..., 0], places[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    errors = earlier.astype(np.float32) - filming.picture(later)[rows[usable], columns[usable]]
    return np.log1p(np.square(errors).sum(2) / _KNEE**2).sum(1)


def at_its_height(filming: Filming, camera: Camera, site: Site, frames: Ints) -> Camera:
    """The logged point is taken to lie on the road. If it does not, each car's blobs make up the difference."""
    ground = ground_of(site.terrain.heights, site.drawn)
    firsts = frames[frames + _MOST_APART < len(filming)]
    firsts = firsts[filming.drive[firsts] == filming.drive[firsts + _MOST_APART]]
    for scales in _SEARCHES:
        pairs = firsts[:: len(firsts) // _PAIRS + 1].tolist()
        costs = np.sum([_costs(filming, camera, ground, site, first, scales) for first in pairs], 0)
        if costs.any():
            weights = camera.weights.copy()
            weights[UP, CONSTANT] *= scales[costs.argmin()]
            camera = camera._replace(weights=weights)
    return camera
