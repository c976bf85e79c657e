"""Drawing blobs: ellipsoids whose opacity falls as (1 - r^2)^2, after 3D Gaussian splatting (Kerbl et al. 2023).

A spot is widened by about a pixel and made fainter to match, as in Mip-Splatting (Yu et al. 2024), so that far things
do not sparkle.
"""

from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, Array
from ....system.inlining import Record, inlined
from ....system.jit import kernel
from ....system.lanes import LANES, Lanes, lane_numbers, least, load, most, passing, store, where
from ...parts.vectors import root
from .ground import Point, seen_from
from .placing import OPAQUE, PIXEL, PIXEL_BITS
from .tiles import (
    MOST_SPOTS,
    NEAREST,
    SPOT,
    TILE,
    TILE_BITS,
    TILE_PIXELS,
    candidates,
    ground_allowance,
    least_reach,
    listed,
    pixels_of,
    spot_of,
)

UNIT_BITS = 12
UNIT = 1 << UNIT_BITS  # of opacity, and of a spot's own coordinates
WIDENING = UNIT  # added to a spot's squared radii, in 1 / UNIT square pixels
LEAST_WIDENING = UNIT // 16  # what it is compared with, to say how much fainter it must be
LONGEST_AXIS = 256 * PIXEL
FAINTEST = UNIT // 128  # a fainter spot is not drawn
LIGHT_BITS = 15  # of the share of a pixel that is still uncovered
DARK = 1 << (LIGHT_BITS - 7)  # a tile is finished when none of its pixels has more left
CHECK_EVERY = 8  # spots
WIDEST_SLANT = 1.25  # times the view's edge; a blob that lies further out is given the perspective of that place

BLOB = np.dtype(
    [
        ("place", np.int32, 3),  # lengths are in 1 / ONE m
        ("axes", np.int32, 6),  # xx, xy, xz; yy, yz; zz: three axes, of which each is zero where the earlier ones began
        ("reach", np.int32),  # the root of their summed squares
        ("sight", np.int32),  # the depth beyond which it is not drawn. It fades over the last third of that.
        ("colour", np.uint8, 3),
        ("opacity", np.uint8),
    ]
)
_INK = np.dtype(
    [
        ("across", np.int32),  # the change in u from one column to the next, in 1 / ONE
        ("slant", np.int32),  # and from one row to the next
        ("down", np.int32),  # the change in v from one row to the next
        ("opacity", np.int32),
        ("allowance", np.int32),
        ("tint", np.int32, 4),  # red, green, blue and the mark
    ]
)
# A tile's planes lie end to end in one array, so that the compiler sees that they do not overlap.
_LIGHT, _NEARNESS, _TINT = 0, TILE_PIXELS, 2 * TILE_PIXELS


class Blobs(NamedTuple):
    records: Array  # BLOB, group by group
    bounds: Array  # for `candidates`
    starts: Array  # of each group, with the end last


@inlined
def _on_screen(axes: Array, rotation: Array, side: int, slant: int, scale: int) -> tuple[int, int, int]:
    """How far each of a blob's axes reaches along the screen's rows (side 0) or columns, in 1 / PIXEL."""
    east = rotation[side, 0] - ((slant * rotation[2, 0]) >> 16)
    north = rotation[side, 1] - ((slant * rotation[2, 1]) >> 16)
    up = rotation[side, 2] - ((slant * rotation[2, 2]) >> 16)
    first = (((east * axes[0] + north * axes[1] + up * axes[2]) >> 16) * scale) >> 24
    second = (((north * axes[3] + up * axes[4]) >> 16) * scale) >> 24
    third = (((up * axes[5]) >> 16) * scale) >> 24
    return (
        min(max(first, -LONGEST_AXIS), LONGEST_AXIS),
        min(max(second, -LONGEST_AXIS), LONGEST_AXIS),
        min(max(third, -LONGEST_AXIS), LONGEST_AXIS),
    )


@inlined
def _product(first: tuple[int, int, int], second: tuple[int, int, int]) -> int:
    """In 1 / UNIT square pixels."""
    return (first[0] * second[0] + first[1] * second[1] + first[2] * second[2]) >> (2 * PIXEL_BITS - UNIT_BITS)


@inlined
def _project(blob: Record, placing: Record, point: Point, size: tuple[int, int], spot: Record) -> int:
    """Gives the spot its place and shape. Returns its opacity, which is 0 if it cannot be seen."""
    rows, columns = size
    focal = placing["focal"]
    scale = (focal << 24) // point.ahead
    reach = (blob["reach"] * scale) >> 24
    right = (point.right * scale) >> 24
    down = (point.down * scale) >> 24
    if abs(right) - 2 * reach > columns * PIXEL // 2 or abs(down) - 2 * reach > rows * PIXEL // 2:
        return 0
    fade = min(reach * UNIT // least_reach(placing["group"]), point.ahead * UNIT // NEAREST, 2 * UNIT) - UNIT
    if 3 * point.ahead > 2 * blob["sight"]:
        fade = min(fade, 2 * (blob["sight"] * UNIT // point.ahead - UNIT))
    if fade <= 0 or max(abs(right), abs(down)) > 4 * LONGEST_AXIS:
        return 0
    most_right = int(WIDEST_SLANT * PIXEL / 2) * columns
    most_down = int(WIDEST_SLANT * PIXEL / 2) * rows
    right_slant = (min(max(right, -most_right), most_right) << 16) // focal
    down_slant = (min(max(down, -most_down), most_down) << 16) // focal
    across = _on_screen(blob["axes"], placing["rotation"], 0, right_slant, scale)
    along = _on_screen(blob["axes"], placing["rotation"], 1, down_slant, scale)
    wide = _product(across, across)
    skew = _product(across, along)
    tall = _product(along, along)
    area = max((wide + WIDENING) * (tall + WIDENING) - skew * skew, WIDENING * WIDENING)
    own_area = max((wide + LEAST_WIDENING) * (tall + LEAST_WIDENING) - skew * skew, 0)
    spot["column"] = right + columns * PIXEL // 2
    spot["row"] = down + rows * PIXEL // 2
    spot["width"] = root(max(area // (tall + WIDENING), WIDENING) << (2 * PIXEL_BITS - UNIT_BITS))
    spot["height"] = root((tall + WIDENING) << (2 * PIXEL_BITS - UNIT_BITS))
    spot["lean"] = (skew << 16) // (tall + WIDENING)
    spot["depth"] = point.ahead
    faintness = min(root(own_area) * UNIT // root(area), UNIT)
    return ((blob["opacity"] * placing["opacity"] * fade * faintness) >> UNIT_BITS) // (OPAQUE * OPAQUE)


@kernel
def _spots(blobs: Blobs, placings: Array, size: tuple[int, int]) -> tuple[Array, Array]:
    """The cars come last among the groups, and are taken first, in case there are too many spots."""
    spots = np.empty(MOST_SPOTS, SPOT)
    inks = np.empty(MOST_SPOTS, _INK)
    records = blobs.records
    found = np.empty(len(records) + 1, np.int32)
    count = 0
    for number in range(len(placings) - 1, -1, -1):
        placing = placings[number]
        group = placing["group"]
        in_view = candidates(blobs.bounds, blobs.starts[group], blobs.starts[group + 1], placing, size[1], found)
        for index in found[:in_view]:
            blob = records[index]
            point = seen_from(placing, blob["place"][0], blob["place"][1], blob["place"][2])
            if point.ahead <= NEAREST or count == MOST_SPOTS:
                continue
            spot = spots[count]
            opacity = _project(blob, placing, point, size, spot)
            if opacity < FAINTEST:
                continue
            ink = inks[count]
            ink["across"] = ONE * PIXEL // spot["width"]
            ink["slant"] = (-spot["lean"] * ink["across"]) >> 16
            ink["down"] = ONE * PIXEL // spot["height"]
            ink["opacity"] = opacity
            ink["allowance"] = ground_allowance(point.ahead)
            for channel in range(3):
                ink["tint"][channel] = blob["colour"][channel]
            ink["tint"][3] = placing["mark"]
            count += 1
    return spots[:count], inks[:count]


@inlined
def _square(value: Lanes) -> Lanes:
    """Of a coordinate in 1 / ONE, in 1 / UNIT^2, and at most one."""
    size = least(abs(value) >> (16 - UNIT_BITS), UNIT)
    return size * size


@inlined
def _blend(spot: Record, ink: Record, entry: int, top: int, left: int, tile: Array) -> None:
    """Lays one spot under those before it, two rows at a time."""
    right = left * PIXEL + PIXEL // 2 - spot["column"]
    down = top * PIXEL + PIXEL // 2 - spot["row"]
    across_step, slant_step, down_step = ink["across"], ink["slant"], ink["down"]
    first_u = (right * across_step + down * slant_step) >> PIXEL_BITS
    first_v = (down * down_step) >> PIXEL_BITS
    first, count = pixels_of(entry)
    for at in range(first - first % LANES, first + count, LANES):
        pixel = lane_numbers() + at
        row = pixel >> TILE_BITS
        u = (pixel & (TILE - 1)) * across_step + row * slant_step + first_u
        outside = _square(u) + _square(row * down_step + first_v)
        inside = most(UNIT * UNIT - outside, 0) >> UNIT_BITS
        shape = (inside * inside) >> UNIT_BITS
        alpha = (shape * ink["opacity"]) >> UNIT_BITS
        light = load(tile, (_LIGHT + at,))
        shows = (pixel >= first) & (pixel < first + count) & (load(tile, (_NEARNESS + at,)) < ink["allowance"])
        weight = where(shows, (alpha * light) >> UNIT_BITS, 0)
        store(tile, (_LIGHT + at,), light - weight)
        for channel in range(4):
            plane = (_TINT + channel * TILE_PIXELS + at,)
            store(tile, plane, load(tile, plane) + weight * ink["tint"][channel])


@inlined
def _is_dark(tile: Array) -> bool:
    brightest = load(tile, (_LIGHT,))
    for at in range(LANES, TILE_PIXELS, LANES):
        brightest = most(brightest, load(tile, (_LIGHT + at,)))
    return not passing(brightest >= DARK)


@kernel
def draw(blobs: Blobs, placings: Array, nearness: Array, guide: Array) -> None:
    """Over the ground's colours in the uint8 (rows, columns, 4) `guide`. Its last channel gets the marks, about 128."""
    rows, columns = nearness.shape
    spots, inks = _spots(blobs, placings, (rows, columns))
    starts, lists = listed(spots, nearness)
    tile = np.empty(_TINT + 4 * TILE_PIXELS, np.int32)
    for number in range(len(starts) - 1):
        top = number // (columns // TILE) * TILE
        left = number % (columns // TILE) * TILE
        tile[:] = 1 << (LIGHT_BITS - 1)
        for pixel in range(TILE_PIXELS):
            tile[_LIGHT + pixel] = 1 << LIGHT_BITS
            tile[_NEARNESS + pixel] = nearness[top + (pixel >> TILE_BITS), left + (pixel & (TILE - 1))]
        for entry in range(starts[number], starts[number + 1]):
            if (entry - starts[number]) % CHECK_EVERY == CHECK_EVERY - 1 and _is_dark(tile):
                break
            spot = spot_of(lists[entry])
            _blend(spots[spot], inks[spot], lists[entry], top, left, tile)
        for pixel in range(TILE_PIXELS):
            colour = guide[top + (pixel >> TILE_BITS), left + (pixel & (TILE - 1))]
            for channel in range(3):
                behind = tile[_LIGHT + pixel] * colour[channel]
                colour[channel] = (tile[_TINT + channel * TILE_PIXELS + pixel] + behind) >> LIGHT_BITS
            colour[3] = 128 + (tile[_TINT + 3 * TILE_PIXELS + pixel] >> LIGHT_BITS)
