"""The blobs that learning starts from."""

import numpy as np

from ....system.fixed import Array, Bytes, Floats
from ....worlds.learned.memory.placing import ROWS
from ..corners import Points
from .site import Site
from .sky import Sky
from .splats import FARTHEST_SIGHT_M, SPLAT

SKY_DISTANCE_M = 1500
_CORNER_PIXELS = 6.0  # the radius of a corner's blob, where it was last seen
_FARTHEST_CORNER_M = 500
_SKIRTS_M = ((3, 8, 20), (6, 17, 40), (15, 35, 130))  # a spacing, and the band round the track that has it
_SKY_SPACING_PIXELS = 12
_CAR_HALF_M = (2.2, 0.9, 0.55)  # any car will do: the blobs move
_CAR_BLOBS = 1500
_GREY = 0.4


def _splats(places: Floats, radii: Floats, colours: Floats | float, logit: float) -> Array:
    """`radii` broadcasts to (n, 3), along the group's own axes."""
    splats = np.zeros(len(places), SPLAT)
    splats["place"] = places
    splats["axes"] = np.broadcast_to(radii, places.shape)[..., None] * np.eye(3)
    splats["colour"] = colours
    splats["logit"] = logit
    splats["sight"] = FARTHEST_SIGHT_M
    return splats


def scenery(site: Site, points: Points, colours: Bytes, focal: float, rng: np.random.Generator, most: int) -> Array:
    """One at each corner, and level ground all round the track, for what has no corners."""
    radii = points.depths / focal * _CORNER_PIXELS
    octaves = np.ceil(np.log2(radii))[:, None]
    apart = np.unique(np.c_[np.round(2 * points.places / 2**octaves), octaves], axis=0, return_index=True)[1]
    chosen = rng.permutation(apart[points.depths[apart] < _FARTHEST_CORNER_M])[:most]
    parts = [_splats(points.places[chosen], radii[chosen, None], colours[chosen] / 255, -1)]
    for spacing, nearest, farthest in _SKIRTS_M:
        west, south, _ = site.wheels.min(0) - farthest
        east, north, _ = site.wheels.max(0) + farthest
        places = np.mgrid[west:east:spacing, south:north:spacing, 0:1].reshape(3, -1).T
        places[:, 2] = site.heights(places) - 0.1
        distances = site.nearest(places)[0]
        radii = np.array([2 * spacing, 2 * spacing, 0.05])
        parts.append(_splats(places[(distances >= nearest) & (distances < farthest)], radii, _GREY, 1))
    return np.concatenate(parts)


def dome(sky: Sky) -> Array:
    spacing = _SKY_SPACING_PIXELS / sky.focal
    highest = min(np.arctan(0.7 * ROWS / sky.focal), 1.2)
    bearings, rises = np.mgrid[0 : 2 * np.pi : spacing, -0.4:highest:spacing].reshape(2, -1)
    ways = np.c_[np.cos(bearings) * np.cos(rises), np.sin(bearings) * np.cos(rises), np.sin(rises)]
    colours = np.where(rises[:, None] < 0, sky.ground_colour, sky.colour)  # what shows through a gap in the scenery
    return _splats(SKY_DISTANCE_M * ways, np.full(3, 1.7 * spacing * SKY_DISTANCE_M), colours, 2)


def car(rng: np.random.Generator) -> Array:
    """The shell of a box that stands on the logged point."""
    shell = rng.uniform(-1, 1, (_CAR_BLOBS, 3))
    shell *= rng.uniform(0.8, 1, (_CAR_BLOBS, 1)) / abs(shell).max(1, keepdims=True)
    return _splats((shell + np.array([0, 0, 1])) * _CAR_HALF_M, np.full(3, 0.25), _GREY, -1)
