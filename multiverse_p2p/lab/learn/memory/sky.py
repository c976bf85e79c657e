"""The lens that the game draws its sky through, and a rough panorama."""

from typing import NamedTuple

import numpy as np

from ....system.fixed import Floats, Ints
from ....worlds.learned.camera import Camera
from ....worlds.learned.memory.placing import COLUMNS, ROWS
from ..filming import Filming

_ZOOMS = 2.0 ** (np.arange(-28, 13) / 24)
_FRAMES = 400
_STRIDE = 4  # pixels
_BEARINGS, _BANDS = 256, 64
_BAND_PIXELS = 3
_LOWEST_PIXELS = 6  # above the horizon
_KNEE = 0.03  # scenery that stands before the sky counts no more than an error of this much
_CLEAR_GAIN = 0.99  # another lens must explain the sky better than the same one does


class Sky(NamedTuple):
    zoom: float
    focal: float  # in pixels
    colour: Floats  # its commonest
    ground_colour: Floats


def _disagreement(rays: Floats, colours: Floats, focal: float) -> float:
    """Between the pixels that look the same way."""
    bearings = (np.arctan2(rays[:, 1], rays[:, 0]) / (2 * np.pi) % 1 * _BEARINGS).astype(int) % _BEARINGS
    bands = (rays[:, 2] / np.hypot(rays[:, 0], rays[:, 1]) * focal / _BAND_PIXELS).astype(int).clip(0, _BANDS - 1)
    bins = bands * _BEARINGS + bearings
    weights = np.ones(len(bins))
    for _ in range(3):
        totals = np.stack([np.bincount(bins, weights * channel) for channel in colours.T], 1)
        means = totals / np.maximum(np.bincount(bins, weights), 1e-9)[:, None]
        squares = np.square(colours - means[bins]).mean(1)
        weights = 1 / (1 + squares / _KNEE**2) ** 2
    return float(np.mean(squares / (squares + _KNEE**2)))


def find_sky(filming: Filming, camera: Camera, frames: Ints) -> Sky:
    frames = frames[:: len(frames) // _FRAMES + 1]
    views = filming.shots(camera, frames).views()
    rows, columns = np.mgrid[: ROWS // 2 : _STRIDE, :COLUMNS:_STRIDE]
    screen = np.stack([columns + 0.5 - COLUMNS / 2, rows + 0.5 - ROWS / 2], -1).reshape(-1, 2)
    sideways = screen @ views.rotations[:, :2]
    ahead = views.rotations[:, 2:] * views.focals[:, None, None]
    colours = np.stack([filming.picture(frame)[rows, columns].reshape(-1, 3) for frame in frames]) / 255
    clear = np.stack([~filming.hud(frame)[rows, columns].ravel() for frame in frames])
    above = clear & ((sideways + ahead)[..., 2] > _LOWEST_PIXELS)
    focal = float(np.median(views.focals))
    ground_colour = np.median(colours[:, -COLUMNS // _STRIDE :], axis=(0, 1))
    if not above.any():
        return Sky(1.0, focal, ground_colour, ground_colour)
    sideways, ahead, colours = sideways[above], np.broadcast_to(ahead, sideways.shape)[above], colours[above]
    costs = np.array([_disagreement(sideways + zoom * ahead, colours, zoom * focal) for zoom in _ZOOMS])
    zoom = float(_ZOOMS[costs.argmin()]) if costs.min() < _CLEAR_GAIN * costs[_ZOOMS == 1][0] else 1.0
    return Sky(zoom, zoom * focal, np.median(colours, axis=0), ground_colour)
