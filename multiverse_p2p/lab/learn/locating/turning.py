"""A first horizon, and the turn from each frame to the next, from the upper picture's flow.

Driving forwards moves a point straight out from the horizon's middle, by an unknown amount. What is left is turning.
"""

import itertools
from concurrent.futures import Executor
from typing import NamedTuple

import cv2
import numpy as np

from ....system.fixed import Floats, Ints
from .reel import CENTRE, PINNED_PIXELS, Reel, in_batches

_UPPER_ROWS = 100
_CORNERS = 60
_WINDOW = (11, 11)
_MOST_DIFFERENCE = 20  # grey levels, between a corner's patch and where it went
_ACROSS_PIXELS = 0.4  # the usual miss, across the way that driving moves a point
_SPREAD = 0.03  # and how far it moves outwards, for each pixel that it is out already
_LOOSENESS = (16, 6, 3, 1.5, 1)  # in each round of reweighting
_SAMPLED_PAIRS = 1000
_HORIZONS = np.arange(-80, 21, 10.0)  # pixels below the centre
_FIRST_FOCAL = 190.0
_NOD = 0.01  # radians in a frame; more is a bump


class Lens(NamedTuple):
    focal: float  # in pixels
    pitch: float  # of the camera, over the road


class Flow(NamedTuple):
    """From the frame before. Corners that were not found, or not followed, are NaN in `pixels` or `moves`."""

    pixels: Floats  # (frames, _CORNERS, 2)
    moves: Floats


class Turns(NamedTuple):
    angles: Floats  # (frames, 2): the change of yaw and of pitch
    spreading: Floats  # how much the nearer scenery has grown


def measure_flow(reel: Reel, pool: Executor) -> Flow:
    flow = Flow(*np.full((2, len(reel), _CORNERS, 2), np.nan))

    def follow(frames: Ints) -> None:
        greys = (reel.grey(frame)[:_UPPER_ROWS] for frame in (max(frames[0] - 1, 0), *frames))
        for frame, (before, after) in zip(frames, itertools.pairwise(greys), strict=True):
            mask = cv2.erode(reel.scenery(frame)[:_UPPER_ROWS], np.ones((7, 7), np.uint8))
            found = cv2.goodFeaturesToTrack(before, _CORNERS, 0.005, 8, mask=mask)
            if found is None or reel.starts[frame]:
                continue
            went, seen, differences = cv2.calcOpticalFlowPyrLK(before, after, found, found.copy(), winSize=_WINDOW)
            followed = (seen > 0) & (differences < _MOST_DIFFERENCE) & (abs(went - found).max(axis=2) > PINNED_PIXELS)
            flow.pixels[frame, : len(found)] = (found + went)[:, 0] / 2 - CENTRE
            flow.moves[frame, : len(found)] = np.where(followed, (went - found)[:, 0], np.nan)

    in_batches(pool, follow, np.arange(len(reel)))
    return flow


def turns_of(flow: Flow, lens: Lens) -> Turns:
    followed = np.isfinite(flow.moves[..., 0])
    x, y = np.moveaxis(np.nan_to_num(flow.pixels), -1, 0) / lens.focal
    outward = x + 1j * (y - np.tan(lens.pitch))
    way = np.exp(-1j * np.angle(outward))  # it turns a move into its parts outwards and across
    by_yaw = np.cos(lens.pitch) * (1 + x * x + 1j * x * y) + np.sin(lens.pitch) * (1j * x - y)
    slopes = np.stack([by_yaw, x * y + 1j * (1 + y * y)], axis=-1) * (lens.focal * way)[..., None]
    moves = np.nan_to_num(flow.moves) @ (1, 1j) * way
    radii = lens.focal * abs(outward)
    sizes = np.concatenate([_ACROSS_PIXELS + _SPREAD * radii, np.full_like(radii, _ACROSS_PIXELS)], axis=1)
    rows = np.concatenate([slopes.real, slopes.imag], axis=1) / sizes[..., None]
    wanted = np.concatenate([moves.real, moves.imag], axis=1) / sizes
    weights = followed.astype(float)
    for looseness in _LOOSENESS:
        weighted = (rows * np.tile(weights, 2)[..., None]).transpose(0, 2, 1)
        angles = np.linalg.solve(weighted @ rows + np.eye(2), weighted @ wanted[..., None])
        outwards, across = np.split(wanted - (rows @ angles)[..., 0], 2, axis=1)
        weights = followed / (1 + (outwards**2 + across**2) / looseness**2)
    fitting = followed & (abs(across) < 3)
    growth = np.where(fitting, outwards * sizes[:, :_CORNERS] / np.maximum(radii, 20), 0)
    return Turns(angles[..., 0], np.quantile(growth, 0.8, axis=1))


def guess_lens(flow: Flow) -> Lens:
    """With a wrong horizon the camera would seem to nod on and on, one way. The focal length is only a start."""
    sample = Flow(*(part[:: len(part) // _SAMPLED_PAIRS + 1] for part in flow))
    pitches = np.arctan(_HORIZONS / _FIRST_FOCAL)
    nods = [turns_of(sample, Lens(_FIRST_FOCAL, pitch)).angles[:, 1].clip(-_NOD, _NOD).mean() for pitch in pitches]
    return Lens(_FIRST_FOCAL, float(np.interp(0, np.maximum.accumulate(nods), pitches)))
