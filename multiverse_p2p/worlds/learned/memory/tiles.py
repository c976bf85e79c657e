"""Finding the blobs that may be in view, and listing those that touch each tile of the screen, nearest first."""

import numpy as np

from ....system.fixed import ONE, Array
from ....system.inlining import Record, i32, inlined, u64
from ....system.jit import kernel
from .ground import NEARNESS_BITS
from .placing import FIRST_CAR, PIXEL, PIXEL_BITS

TILE_BITS = 3
TILE = 1 << TILE_BITS
TILE_PIXELS = TILE * TILE
BOUNDS_BITS = 10  # a blob's bounds are in 1 / 64 m, so that 32 bits do for culling
NEAREST = ONE  # a blob fades out between twice this depth and this
MOST_SPOTS = 60_000  # in one view. These two limits bound a step's cost, whatever a world holds.
MOST_ENTRIES = 400_000

# A blob on the screen: the unit disc of v = (y - row) / height and u = (x - column - lean * (y - row)) / width.
SPOT = np.dtype(
    [
        ("column", np.int32),  # these four are in 1 / PIXEL
        ("row", np.int32),
        ("width", np.int32),
        ("height", np.int32),
        ("lean", np.int32),  # in 1 / ONE
        ("depth", np.int32),  # in 1 / ONE m
        ("blob", np.int32),
        ("placing", np.int32),
    ]
)


@inlined
def least_reach(group: int) -> int:
    """A blob fades out as its reach on screen falls from twice this to this. A far car has only small ones."""
    return 3 * PIXEL // 2 if group < FIRST_CAR else PIXEL // 4


@inlined
def ground_allowance(depth: int) -> int:
    """Ground hides a blob only where it is nearer than this, since a blob that lies on it has one depth all over."""
    return (1 << NEARNESS_BITS) // max(depth * 7 // 8 - 3 * ONE // 2, ONE // 32)


@kernel
def _dot(axis: tuple[int, int, int], east: int, north: int, up: int) -> int:
    return i32(i32(axis[0] * east + axis[1] * north + axis[2] * up) >> 11)


@kernel
def _coarse(values: Array, bits: int) -> tuple[int, int, int]:
    return i32(values[0] >> bits), i32(values[1] >> bits), i32(values[2] >> bits)


@kernel
def candidates(bounds: Array, first: int, end: int, placing: Record, columns: int, found: Array) -> int:
    """Lists the blobs whose bounds, int32 (5, blobs) of place, reach and sight, are in view. Gives how many."""
    eye = _coarse(placing["eye"], BOUNDS_BITS)
    right = _coarse(placing["rotation"][0], 5)
    forward = _coarse(placing["rotation"][2], 5)
    spread = i32(columns * PIXEL * 128 // placing["focal"] + 1)  # half the view's width at a depth of 256
    farthest = i32(placing["focal"] // least_reach(placing["group"]) + 1)  # for a reach of 1
    easts, norths, ups, reaches = bounds[0, first:end], bounds[1, first:end], bounds[2, first:end], bounds[3, first:end]
    sights = bounds[4, first:end]
    wanted = np.empty(end - first, np.uint8)
    for index in range(end - first):
        east = i32(easts[index] - eye[0])
        north = i32(norths[index] - eye[1])
        up = i32(ups[index] - eye[2])
        reach = reaches[index]
        depth = _dot(forward, east, north, up)
        aside = i32(abs(_dot(right, east, north, up)) - 2 * reach)
        in_view = aside < i32(i32(depth * spread) >> 8)
        wanted[index] = in_view & (depth > 0) & (depth < min(i32(reach * farthest), sights[index]))
    count = 0
    for index in range(end - first):
        found[count] = first + index
        count += wanted[index]
    return count


@kernel
def _nearest_first(spots: Array) -> Array:
    """A radix sort by depth, to the millimetre. Equal depths keep their order."""
    order = np.arange(len(spots)).astype(np.int32)
    for shift in (6, 18):
        starts = np.zeros(4097, np.int32)
        for number in range(len(spots)):
            starts[((spots[number]["depth"] >> shift) & 4095) + 1] += 1
        for digit in range(4096):
            starts[digit + 1] += starts[digit]
        sorted_order = np.empty_like(order)
        for spot in order:
            digit = (spots[spot]["depth"] >> shift) & 4095
            sorted_order[starts[digit]] = spot
            starts[digit] += 1
        order = sorted_order
    return order


@kernel
def _farthest_ground(nearness: Array) -> Array:
    rows, columns = nearness.shape
    farthest = np.full((rows >> TILE_BITS, columns >> TILE_BITS), 1 << 30, np.int32)
    for row in range(rows):
        for column in range(columns):
            tile = row >> TILE_BITS, column >> TILE_BITS
            farthest[tile] = min(farthest[tile], nearness[row, column])
    return farthest


@kernel
def listed(spots: Array, nearness: Array) -> tuple[Array, Array]:
    """Where each tile's list starts, with the end last, and the lists. A spot that the ground hides is left out.

    An entry has a spot's number and the rows of the tile that it touches, which `spot_of` and `pixels_of` read.
    """
    farthest = _farthest_ground(nearness)
    tile_columns = farthest.shape[1]
    to_tiles = PIXEL_BITS + TILE_BITS
    half = PIXEL // 2
    starts = np.zeros(farthest.size + 1, np.int32)
    entries = np.empty((MOST_ENTRIES, 2), np.int32)
    count = 0
    for number in _nearest_first(spots):
        spot = spots[number]
        allowance = ground_allowance(spot["depth"])
        top = max((spot["row"] - spot["height"] + half) >> PIXEL_BITS, 0)
        bottom = min((spot["row"] + spot["height"] - half) >> PIXEL_BITS, len(nearness) - 1)
        for tile_row in range(top >> TILE_BITS, (bottom >> TILE_BITS) + 1 if top <= bottom else 0):
            first_row = max(top - tile_row * TILE, 0)
            last_row = min(bottom - tile_row * TILE, TILE - 1)
            upper = max((tile_row << to_tiles) + half - spot["row"], -spot["height"])
            lower = min(((tile_row + 1) << to_tiles) - half - spot["row"], spot["height"])
            upper_shift = (upper * spot["lean"]) >> 16
            lower_shift = (lower * spot["lean"]) >> 16
            left = (spot["column"] + min(upper_shift, lower_shift) - spot["width"] + half) >> to_tiles
            right = (spot["column"] + max(upper_shift, lower_shift) + spot["width"] - half) >> to_tiles
            for tile_column in range(max(left, 0), min(right + 1, tile_columns)):
                if farthest[tile_row, tile_column] < allowance and count < MOST_ENTRIES:
                    tile = tile_row * tile_columns + tile_column
                    entries[count, 0] = tile
                    entries[count, 1] = (number * TILE + first_row) * TILE + last_row - first_row
                    starts[tile + 1] += 1
                    count += 1
    for tile in range(farthest.size):
        starts[tile + 1] += starts[tile]
    places = starts.copy()
    lists = np.empty(count, np.int32)
    for entry in range(count):
        tile = entries[entry, 0]
        lists[places[tile]] = entries[entry, 1]
        places[tile] += 1
    return starts, lists


@inlined
def spot_of(entry: int) -> int:
    return u64(entry >> (2 * TILE_BITS))


@inlined
def pixels_of(entry: int) -> tuple[int, int]:
    """The first of the tile's pixels, and how many. A loop must count from 0, or it goes one pixel at a time."""
    return ((entry >> TILE_BITS) & (TILE - 1)) * TILE, ((entry & (TILE - 1)) + 1) * TILE
