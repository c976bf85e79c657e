"""The ground: the terrain's cells near the track, under a texture.

The texture has three levels. The middle one fades into the coarse one far away, and the fine one adds detail nearby.
"""

from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, Array
from ....system.inlining import Record, i64, inlined, u64
from ....system.jit import kernel
from ..terrain import CELL, CELL_BITS
from .placing import PIXEL, PIXEL_BITS

LEVEL_BITS = COARSE_BITS, MIDDLE_BITS, FINE_BITS = 0, 2, 4  # a cell has 1, 4 or 16 texels on a side
NEARNESS_BITS = 36  # a pixel's nearness is 2^36 over its depth in 1 / ONE m. Where there is no ground it is 0.
FULL_WEIGHT = 256

_FARTHEST = 500 * ONE
_NEAREST = ONE // 8
_VERTEX_BITS = 6  # corners are coarsened to millimetres, so that a product of three fits
_SLOPE_BITS = 12


class Ground(NamedTuple):
    heights: Array  # the terrain's
    cells: Array  # int32 (n, 2): the row and column of each cell that is drawn
    tile_of: Array  # int32, like `heights`: each cell's square of texels. Square 0 serves those that have none.


class Point(NamedTuple):
    """In the camera's axes."""

    right: int
    down: int
    ahead: int


class Taps(NamedTuple):
    """The four texels round a place, and how far it is between them, in 1 / FULL_WEIGHT."""

    texels: tuple[int, int, int, int]  # south-west, south-east, north-west and north-east
    across: int
    up: int


def ground_of(heights: Array, drawn: Array) -> Ground:
    """`drawn` has a bool for each cell. Cells to the north and east of those need texels too, for their shared edge."""
    textured = np.zeros(heights.shape, bool)
    for rows in (slice(0, -1), slice(1, None)):
        for columns in (slice(0, -1), slice(1, None)):
            textured[rows, columns] |= drawn
    tile_of = textured.cumsum().reshape(heights.shape) * textured
    return Ground(heights, np.ascontiguousarray(np.argwhere(drawn), np.int32), tile_of.astype(np.int32))


@inlined
def seen_from(placing: Record, east: int, north: int, up: int) -> Point:
    """From a group's axes, in 1 / ONE m."""
    rotation = placing["rotation"]
    east -= placing["eye"][0]
    north -= placing["eye"][1]
    up -= placing["eye"][2]
    return Point(
        (rotation[0, 0] * east + rotation[0, 1] * north + rotation[0, 2] * up) >> 16,
        (rotation[1, 0] * east + rotation[1, 1] * north + rotation[1, 2] * up) >> 16,
        (rotation[2, 0] * east + rotation[2, 1] * north + rotation[2, 2] * up) >> 16,
    )


@inlined
def _corner(heights: Array, placing: Record, row: int, column: int) -> Point:
    point = seen_from(placing, column * CELL, row * CELL, heights[row, column])
    return Point(point.right >> _VERTEX_BITS, point.down >> _VERTEX_BITS, point.ahead >> _VERTEX_BITS)


@kernel
def _cross(first: Point, second: Point) -> Point:
    return Point(
        first.down * second.ahead - first.ahead * second.down,
        first.ahead * second.right - first.right * second.ahead,
        first.right * second.down - first.down * second.right,
    )


@kernel
def _fill(corners: tuple[Point, Point, Point], focal: int, top: int, bottom: int, nearness: Array) -> None:
    """One triangle. It tests rays against the planes through its edges, so a corner may lie behind the camera."""
    rows, columns = nearness.shape
    first, second, third = corners
    edges = _cross(second, first), _cross(third, second), _cross(first, third)
    volume = edges[0].right * third.right + edges[0].down * third.down + edges[0].ahead * third.ahead
    if volume < 1 << 20:  # seen from below, or edge on
        return
    divisor = (volume * focal) >> (NEARNESS_BITS - _VERTEX_BITS)
    left_ray = (1 - columns) * PIXEL // 2
    for row in range(top, bottom):
        down_ray = (2 * row + 1 - rows) * PIXEL // 2
        start = 0
        end = columns
        total = 0
        total_step = 0
        for edge in edges:
            value = edge.right * left_ray + edge.down * down_ray + edge.ahead * focal
            step = edge.right * PIXEL
            if step > 0:
                start = max(start, -(value // step))
            elif step < 0:
                end = min(end, value // -step + 1)
            elif value < 0:
                end = 0
            total += value
            total_step += step
        if start < end:
            near = ((total + start * total_step) << _SLOPE_BITS) // max(divisor, 1)
            near_step = (total_step << _SLOPE_BITS) // max(divisor, 1)
            for column in range(start, end):
                here = min((near + (column - start) * near_step) >> _SLOPE_BITS, 1 << 24)
                nearness[row, column] = max(nearness[row, column], here)


@kernel
def _rows_spanned(corners: tuple[Point, Point, Point, Point], focal: int, rows: int) -> tuple[int, int]:
    top = rows
    bottom = 0
    for corner in corners:
        if corner.ahead < _NEAREST >> _VERTEX_BITS:
            return 0, rows
        row = (corner.down * focal // corner.ahead + (rows + 1) * PIXEL // 2) >> PIXEL_BITS
        top = min(top, row)
        bottom = max(bottom, row)
    return max(top, 0), min(bottom, rows)


@kernel
def rasterise(ground: Ground, placing: Record, nearness: Array) -> None:
    """Fills the int32 (rows, columns) `nearness`."""
    rows, columns = nearness.shape
    nearness[:] = 0
    focal = placing["focal"]
    heights = ground.heights
    for cell in range(len(ground.cells)):
        row = i64(ground.cells[cell, 0])
        column = i64(ground.cells[cell, 1])
        rough = seen_from(placing, column * CELL, row * CELL, heights[row, column])
        beside = (abs(rough.right) - 2 * CELL) * focal > (rough.ahead + 2 * CELL) * columns * PIXEL // 2
        if beside or rough.ahead > _FARTHEST:
            continue
        south_west = _corner(heights, placing, row, column)
        south_east = _corner(heights, placing, row, column + 1)
        north_west = _corner(heights, placing, row + 1, column)
        north_east = _corner(heights, placing, row + 1, column + 1)
        top, bottom = _rows_spanned((south_west, south_east, north_west, north_east), focal, rows)
        if top < bottom:
            _fill((south_west, south_east, north_east), focal, top, bottom, nearness)
            _fill((south_west, north_east, north_west), focal, top, bottom, nearness)


@kernel
def locate(ground: Ground, placing: Record, nearness: Array, row: int, places: Array) -> None:
    """Fills `places`, int32 (3, columns), for one row's pixels of ground: east, north, and a pixel's width there."""
    rows, columns = nearness.shape
    rotation = placing["rotation"]
    per_pixel = (ONE << 16) // placing["focal"]
    down = ((2 * row + 1 - rows) * per_pixel) >> 9
    east_end = (ground.heights.shape[1] - 1) * CELL - 1
    north_end = (ground.heights.shape[0] - 1) * CELL - 1
    for column in range(columns):
        if nearness[row, column] > 0:
            depth = (1 << NEARNESS_BITS) // nearness[row, column]
            right = ((2 * column + 1 - columns) * per_pixel) >> 9
            east = ((rotation[0, 0] * right + rotation[1, 0] * down) >> 16) + rotation[2, 0]
            north = ((rotation[0, 1] * right + rotation[1, 1] * down) >> 16) + rotation[2, 1]
            places[0, column] = min(max(placing["eye"][0] + ((east * depth) >> 16), 0), east_end)
            places[1, column] = min(max(placing["eye"][1] + ((north * depth) >> 16), 0), north_end)
            places[2, column] = min((depth * per_pixel) >> 24, 16 * CELL)


@inlined
def level_weight(pixel_width: int, bits: int) -> int:
    """A finer level fades out as a pixel grows from three quarters of its texel to one and a half."""
    return min(max(2 * FULL_WEIGHT - ((pixel_width * FULL_WEIGHT * 4 // 3) >> (CELL_BITS - bits)), 0), FULL_WEIGHT)


@inlined
def _texel(tile_of: Array, column: int, row: int, bits: int) -> int:
    inside = (1 << bits) - 1
    tile = i64(tile_of[u64(row >> bits), u64(column >> bits)])
    return (tile << (2 * bits)) + ((row & inside) << bits) + (column & inside)


@inlined
def taps_at(tile_of: Array, east: int, north: int, bits: int) -> Taps:
    across = east >> (CELL_BITS - bits - 8)
    up = north >> (CELL_BITS - bits - 8)
    column = across >> 8
    row = up >> 8
    side = 1 << bits
    first = _texel(tile_of, column, row, bits)
    texels = first, first + 1, first + side, first + side + 1
    if ((column + 1) & (side - 1)) == 0 or ((row + 1) & (side - 1)) == 0:  # some are in the next cells
        east_of_it = _texel(tile_of, column + 1, row, bits)
        texels = first, east_of_it, _texel(tile_of, column, row + 1, bits), _texel(tile_of, column + 1, row + 1, bits)
    return Taps(texels, across & 255, up & 255)


@inlined
def _lanes(texels: Array, index: int) -> int:
    """A texel's three bytes, 20 bits apart, so that one product weighs them all."""
    packed = i64(texels[u64(index)])
    return (packed & 0xFF) | ((packed & 0xFF00) << 12) | ((packed & 0xFF0000) << 24)


@inlined
def _weighed(tile_of: Array, texels: Array, east: int, north: int, bits: int, weight: int) -> int:
    """One level's lanes, times the weight."""
    total = 0
    if weight:
        taps = taps_at(tile_of, east, north, bits)
        upper = (weight * taps.up) >> 8
        lower = weight - upper
        upper_east = (upper * taps.across) >> 8
        lower_east = (lower * taps.across) >> 8
        shares = lower - lower_east, lower_east, upper - upper_east, upper_east
        for corner in range(4):
            total += shares[corner] * _lanes(texels, taps.texels[corner])
    return total


@kernel
def paint(
    ground: Ground, levels: tuple[Array, ...], placing: Record, nearness: Array, backdrop: Array, colours: Array
) -> None:
    """Fills the first three channels of the uint8 `colours`. A level is uint32 texels: red, green, blue, 0."""
    rows, columns = nearness.shape
    places = np.empty((3, columns), np.int32)
    tile_of = ground.tile_of
    coarse, middle, fine = levels
    for row in range(rows):
        locate(ground, placing, nearness, row, places)
        for column in range(columns):
            if nearness[row, column] > 0:
                east, north, width = places[0, column], places[1, column], places[2, column]
                near = level_weight(width, MIDDLE_BITS)
                detail = level_weight(width, FINE_BITS)
                total = _weighed(tile_of, coarse, east, north, COARSE_BITS, FULL_WEIGHT - near)
                total += _weighed(tile_of, middle, east, north, MIDDLE_BITS, near)
                total += _weighed(tile_of, fine, east, north, FINE_BITS, detail)
                for channel in range(3):
                    level = (((total >> (20 * channel)) & 0xFFFFF) - 128 * detail + FULL_WEIGHT // 2) >> 8
                    colours[row, column, channel] = min(max(level, 0), 255)
            else:
                for channel in range(3):
                    colours[row, column, channel] = backdrop[channel]
