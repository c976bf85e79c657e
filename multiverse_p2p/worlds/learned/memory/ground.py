"""The ground: the terrain's cells near the track, under a texture.

The texture has three levels. The middle one fades into the coarse one far away, and the fine one adds detail nearby.
"""

from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, Array
from ....system.inlining import Record, i64, inlined
from ....system.jit import kernel
from ....system.lanes import (
    LANES,
    Lanes,
    gather,
    lane_numbers,
    least,
    load,
    most,
    passing,
    quotient,
    spread,
    store,
    where,
    wide,
    within,
)
from ..terrain import CELL, CELL_BITS
from .placing import PIXEL, PIXEL_BITS

LEVEL_BITS = COARSE_BITS, MIDDLE_BITS, FINE_BITS = 0, 2, 4  # a cell has 1, 4 or 16 texels on a side
NEARNESS_BITS = 36  # a pixel's nearness is 2^36 over its depth in 1 / ONE m. Where there is no ground it is 0.
FULL_WEIGHT = 256

_FARTHEST = 500 * ONE
_NEAREST = ONE // 8
_VERTEX_BITS = 6  # corners are coarsened to millimetres, so that a product of three fits
_SLOPE_BITS = 12


Four = tuple[Lanes, Lanes, Lanes, Lanes]
Colour = tuple[Lanes, Lanes, Lanes]


class Ground(NamedTuple):
    heights: Array  # the terrain's
    cells: Array  # int32 (n, 2): the row and column of each cell that is drawn
    tile_of: Array  # int32, like `heights`: each cell's square of texels. Square 0 serves those that have none.


class Point(NamedTuple):
    """In the camera's axes."""

    right: int
    down: int
    ahead: int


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
    """Fills `places`, int32 (3, columns), for one row's pixels: east, north, and a pixel's width there."""
    rows, columns = nearness.shape
    rotation = placing["rotation"]
    per_pixel = (ONE << 16) // placing["focal"]
    down = ((2 * row + 1 - rows) * per_pixel) >> 9
    east_end = (ground.heights.shape[1] - 1) * CELL - 1
    north_end = (ground.heights.shape[0] - 1) * CELL - 1
    for column in range(0, columns, LANES):
        depth = quotient(wide(spread(1)) << NEARNESS_BITS, most(load(nearness, (row, column)), 1))
        right = ((2 * (wide(lane_numbers()) + column) + 1 - columns) * per_pixel) >> 9
        east = ((right * rotation[0, 0] + rotation[1, 0] * down) >> 16) + rotation[2, 0]
        north = ((right * rotation[0, 1] + rotation[1, 1] * down) >> 16) + rotation[2, 1]
        store(places, (0, column), within(((east * depth) >> 16) + placing["eye"][0], 0, east_end))
        store(places, (1, column), within(((north * depth) >> 16) + placing["eye"][1], 0, north_end))
        store(places, (2, column), least((depth * per_pixel) >> 24, 16 * CELL))


@inlined
def level_weight(pixel_width: Lanes, bits: int) -> Lanes:
    """A finer level fades out as a pixel grows from three quarters of its texel to one and a half."""
    thirds = quotient(pixel_width * (FULL_WEIGHT * 4), 3)
    return within(2 * FULL_WEIGHT - (thirds >> (CELL_BITS - bits)), 0, FULL_WEIGHT)


@inlined
def squares_at(tile_of: Array, east: Lanes, north: Lanes) -> Four:
    """Of the cell that a place is in, and of those to its east, north and north-east."""
    width = tile_of.shape[1]
    cell = (north >> CELL_BITS) * width + (east >> CELL_BITS)
    return (
        gather(tile_of, cell),
        gather(tile_of, cell + 1),
        gather(tile_of, cell + width),
        gather(tile_of, cell + width + 1),
    )


@inlined
def taps_at(squares: Four, east: Lanes, north: Lanes, bits: int) -> Four:
    """The texels to the south-west, south-east, north-west and north-east of a place."""
    last = (1 << bits) - 1
    column = (east >> (CELL_BITS - bits)) & last
    row = (north >> (CELL_BITS - bits)) & last
    next_column = (column + 1) & last
    next_row = (row + 1) & last
    south_east = where(column < last, squares[0], squares[1])
    north_west = where(row < last, squares[0], squares[2])
    north_east = where(row < last, south_east, where(column < last, squares[2], squares[3]))
    return (
        (((squares[0] << bits) + row) << bits) + column,
        (((south_east << bits) + row) << bits) + next_column,
        (((north_west << bits) + next_row) << bits) + column,
        (((north_east << bits) + next_row) << bits) + next_column,
    )


@inlined
def shares_at(east: Lanes, north: Lanes, bits: int, weight: Lanes) -> Four:
    """Of the weight, for each of the taps."""
    across = (east >> (CELL_BITS - bits - 8)) & 255
    up = (north >> (CELL_BITS - bits - 8)) & 255
    upper = (weight * up) >> 8
    lower = weight - upper
    upper_east = (upper * across) >> 8
    lower_east = (lower * across) >> 8
    return lower - lower_east, lower_east, upper - upper_east, upper_east


@inlined
def _with_level(
    total: Colour, texels: Array, squares: Four, east: Lanes, north: Lanes, bits: int, weight: Lanes
) -> Colour:
    red, green, blue = total
    if passing(weight):
        taps = taps_at(squares, east, north, bits)
        shares = shares_at(east, north, bits, weight)
        for corner in range(4):
            texel = gather(texels, taps[corner])
            red += (texel & 255) * shares[corner]
            green += ((texel >> 8) & 255) * shares[corner]
            blue += ((texel >> 16) & 255) * shares[corner]
    return red, green, blue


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
        for column in range(0, columns, LANES):
            is_ground = load(nearness, (row, column)) > 0
            total = spread(0), spread(0), spread(0)
            if passing(is_ground):
                east = load(places, (0, column))
                north = load(places, (1, column))
                width = load(places, (2, column))
                near = level_weight(width, MIDDLE_BITS)
                detail = level_weight(width, FINE_BITS)
                squares = squares_at(tile_of, east, north)
                start = FULL_WEIGHT // 2 - 128 * detail
                total = start, start, start
                total = _with_level(total, coarse, squares, east, north, COARSE_BITS, FULL_WEIGHT - near)
                total = _with_level(total, middle, squares, east, north, MIDDLE_BITS, near)
                total = _with_level(total, fine, squares, east, north, FINE_BITS, detail)
            for channel in range(3):
                painted = where(is_ground, within(total[channel] >> 8, 0, 255), backdrop[channel])
                for lane in range(LANES):
                    colours[row, column + lane, channel] = painted[lane]
