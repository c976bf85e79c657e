"""How high a car stands, anywhere on the map."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...system.errors import WorldError
from ...system.fixed import Array
from ...system.jit import kernel

CELL_BITS = 17  # a cell is 2 m wide
CELL = 1 << CELL_BITS
MOST_CELLS = 2048  # on a side
HEIGHT_BITS = 6  # heights are stored in millimetres, near enough
_FARTHEST = 1 << 41  # 33,000 km, which takes in any map projection
_HIGHEST = 1 << 21


class Terrain(NamedTuple):
    """Lengths are in 1 / ONE m."""

    west: int
    south: int
    base: int  # the height that the others are counted from
    heights: Array  # int32 (rows, columns), at the cells' corners, from south to north and from west to east


def terrain_of(tensors: Mapping[str, Array]) -> Terrain:
    corner = tensors.get("terrain.corner", np.empty(0))
    heights = tensors.get("terrain.heights", np.empty(0))
    if corner.shape != (3,) or corner.dtype != np.int64 or corner.min() < -_FARTHEST or corner.max() > _FARTHEST:
        raise WorldError("the world's terrain.corner is missing or out of range")
    fits = (
        heights.ndim == 2 and heights.dtype == np.int32 and 2 <= min(heights.shape) <= max(heights.shape) <= MOST_CELLS
    )
    if not fits or heights.min() < -_HIGHEST or heights.max() > _HIGHEST:
        raise WorldError("the world's terrain.heights is missing or out of range")
    west, south, base = corner.tolist()
    return Terrain(west, south, base, np.ascontiguousarray(heights << HEIGHT_BITS))


@kernel
def between_corners(values: Array, east: int, north: int) -> int:
    """A grid's value at a place that is counted from its south-west corner. Beyond the edge, that of the edge."""
    east = min(max(east, 0), (values.shape[1] - 1) * CELL - 1)
    north = min(max(north, 0), (values.shape[0] - 1) * CELL - 1)
    column = east >> CELL_BITS
    row = north >> CELL_BITS
    across = east & (CELL - 1)
    up = north & (CELL - 1)
    lower = (values[row, column] * (CELL - across) + values[row, column + 1] * across) >> CELL_BITS
    upper = (values[row + 1, column] * (CELL - across) + values[row + 1, column + 1] * across) >> CELL_BITS
    return (lower * (CELL - up) + upper * up) >> CELL_BITS


@kernel
def height_at(terrain: Terrain, x: int, y: int) -> int:
    """Of the point that a log follows, in a car that stands there."""
    return terrain.base + between_corners(terrain.heights, x - terrain.west, y - terrain.south)
