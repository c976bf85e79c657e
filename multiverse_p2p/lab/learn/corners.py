"""Corners that are followed from frame to frame, and where they stand, given the cameras."""

from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ...system.fixed import Array, Bytes, Floats, Ints
from ...worlds.learned.memory.placing import COLUMNS, ROWS
from .filming import SCORES, Filming, Views

RUN = 7  # frames that a corner is followed through
SIGHTINGS = (0, 3, 6)  # those that are kept
_MOST_PER_FRAME = 250
_WINDOW = (9, 9)
_MOST_DRIFT = 0.4  # pixels, after following it one frame on and back
_LEAST_MOTION = 1.0  # pixels. What moves less is the player's car, the HUD, or too far off to place.
_SLACK_M = 0.01
_HORIZON_M = 5000
_CENTRE = np.array([COLUMNS - 1, ROWS - 1]) / 2


class Corners(NamedTuple):
    frames: Ints  # (n, 3)
    pixels: Floats  # (n, 3, 2): right and down from the picture's centre
    colours: Bytes  # (n, 3)

    def some(self, chosen: Array) -> "Corners":
        return Corners(self.frames[chosen], self.pixels[chosen], self.colours[chosen])


class Points(NamedTuple):
    places: Floats  # (n, 3)
    misses: Floats  # (n, 2, 2), in pixels, at the first and last sightings
    depths: Floats  # (n,), at the middle one
    parallax: Floats  # (n,), in radians
    rises: Floats  # (n,): the slope of the ray


def _followed(filming: Filming, first: int) -> Corners:
    picture = filming.picture(first)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    found = cv2.goodFeaturesToTrack(grey, _MOST_PER_FRAME, 0.003, 4, mask=np.logical_not(filming.hud(first)).view("u1"))
    if found is None:
        return Corners(np.empty((0, 3), np.int64), np.empty((0, 3, 2)), np.empty((0, 3), np.uint8))
    path = [found]
    kept = np.ones(len(found), bool)
    for frame in range(first + 1, first + RUN):
        later = cv2.cvtColor(filming.picture(frame), cv2.COLOR_RGB2GRAY)
        ahead, seen, _ = cv2.calcOpticalFlowPyrLK(grey, later, path[-1], path[-1].copy(), winSize=_WINDOW, maxLevel=2)
        back = cv2.calcOpticalFlowPyrLK(later, grey, ahead, ahead.copy(), winSize=_WINDOW, maxLevel=2)[0]
        kept &= (seen[:, 0] > 0) & (abs(back - path[-1]).max((1, 2)) < _MOST_DRIFT)
        path.append(ahead)
        grey = later
    pixels = np.concatenate([path[sighting] for sighting in SIGHTINGS], 1) - _CENTRE
    kept &= np.ptp(pixels, axis=1).max(1) > _LEAST_MOTION
    columns, rows = found[kept, 0].astype(int).T
    return Corners(np.tile(np.add(first, SIGHTINGS), (len(rows), 1)), pixels[kept], picture[rows, columns])


def find_corners(filming: Filming, runs: int, rng: np.random.Generator, pool: Executor) -> Corners:
    unbroken = filming.drive[: 1 - RUN] == filming.drive[RUN - 1 :]
    firsts = np.flatnonzero(unbroken & (filming.use[: 1 - RUN] != SCORES))
    chances = filming.interest()[firsts] ** 2
    chosen = np.sort(rng.choice(firsts, min(runs, len(firsts)), replace=False, p=chances / chances.sum()))
    found = pool.map(partial(_followed, filming), chosen.tolist())
    return Corners(*(np.concatenate(parts) for parts in zip(*found, strict=True)))


def triangulate(pixels: Floats, views: Views, sighted: Ints) -> Points:
    """`sighted` is (n, 3): which of the views each sighting was in.

    A point lies on its middle sighting's ray. Its inverse depth is fitted, which stays smooth as far as the horizon.
    """
    middle, others = sighted[:, 1], sighted[:, ::2]
    rays = np.einsum(
        "ni,nij->nj", np.c_[pixels[:, 1] / views.focals[middle, None], np.ones(len(middle))], views.rotations[middle]
    )
    rotations, focals = views.rotations[others], views.focals[others][..., None]
    far = np.einsum("nsij,nj->nsi", rotations, rays)
    shift = np.einsum("nsij,nsj->nsi", rotations, views.eyes[middle, None] - views.eyes[others])
    seen = pixels[:, ::2] / focals
    far_misses = far[..., :2] - seen * far[..., 2:]
    slopes = shift[..., :2] - seen * shift[..., 2:]
    firmness = np.square(slopes).sum((1, 2)) + _SLACK_M**2
    inverse_depths = (-(far_misses * slopes).sum((1, 2)) / firmness).clip(1 / _HORIZON_M, 1)
    misses = focals * (far_misses + inverse_depths[:, None, None] * slopes)
    places = views.eyes[middle] + rays / inverse_depths[:, None]
    return Points(places, misses, 1 / inverse_depths, inverse_depths * np.sqrt(firmness), rays[:, 2])
