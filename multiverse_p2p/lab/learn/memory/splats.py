"""worlds/learned/memory/blobs.py in floats, with its backward pass and its optimiser.

Threads may train one set of blobs at once with no lock (Niu et al. 2011): their views seldom share a blob.
"""

import math
from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, Array
from ....system.inlining import Record, f32, i32, loose_inlined
from ....system.jit import loose_kernel
from ....worlds.learned.memory import blobs as exact
from ....worlds.learned.memory.ground import NEARNESS_BITS
from ....worlds.learned.memory.placing import PIXEL, SCENERY, SKY
from ....worlds.learned.memory.tiles import (
    BOUNDS_BITS,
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

DENSEST = 0.99  # the backward pass divides by what a blob lets through
# A picture's channels: a colour, its inverse depth in metres, and its shares of the player's own car and of ground.
INVERSE_DEPTH, OWN_CAR, UNCOVERED, CHANNELS = range(3, 7)
_PLACE, _TURN, _SIZE, _COLOUR, _LOGIT, _NUMBERS = 0, 3, 6, 9, 12, 13  # a blob's gradient
SPLAT = np.dtype(
    [
        ("place", f32, 3),
        ("axes", f32, (3, 3)),  # a row each, at right angles
        ("colour", f32, 3),
        ("logit", f32),
        ("sight", f32),
    ]
)
HISTORY = np.dtype(
    [
        ("mean", f32, _NUMBERS),  # Adam's
        ("square", f32, _NUMBERS),
        ("warmth", f32),
        ("longest", f32),  # that an axis may be
        ("views", f32),  # these three are summed between two refinements
        ("strain", f32),  # how hard the pixels pull it in all directions
        ("cover", f32),  # in pixels
    ]
)
_INK = np.dtype(
    [
        ("column", f32),
        ("row", f32),
        ("across", f32),
        ("slant", f32),
        ("down", f32),
        ("opacity", f32),
        ("allowance", f32),
        ("tint", f32, 5),
        ("depth", f32),
        ("fade", f32),
        ("slants", f32, 2),
        ("reaches", f32, (2, 3)),  # of each axis, in pixels, to the right and down
        ("sums", f32, 11),  # over its pixels, in the backward pass
    ]
)
_BY_U, _BY_V, _BY_UU, _BY_UV, _BY_VV, _BY_OPACITY, _STRAIN, _COVER, _BY_COLOUR = range(9)
_WIDENING = exact.WIDENING / exact.UNIT
_LEAST_WIDENING = exact.LEAST_WIDENING / exact.UNIT
_DARK = exact.DARK / (1 << exact.LIGHT_BITS)
_LIGHT, _NEARNESS, _PLANES = 0, TILE_PIXELS, 2 * TILE_PIXELS
_BEHIND = _PLANES + 3 * TILE_PIXELS
FARTHEST_SIGHT_M = 4000
_LEAST_SIGHT_M = 40
_SIGHT_KEPT = 0.97
_USEFUL_COVER = 0.6  # pixels
_OTHERS_RENT = 0.2  # of the scenery's: a player looks at the cars most, and the sky must have no holes
_THINNEST_M = 0.01
_LEAST_COVER = 0.15  # pixels; a blob that shows less than this learns nothing from the view


class Splats(NamedTuple):
    records: Array  # SPLAT, group by group
    histories: Array
    bounds: Array
    starts: Array


class Drawn(NamedTuple):
    spots: Array
    inks: Array
    starts: Array  # of each tile's list
    ends: Array  # where it went dark
    lists: Array


class Rates(NamedTuple):
    place: float  # of the blob's size
    turn: float
    size: float
    colour: float
    logit: float
    rent: float  # what a pixel of a blob's area costs, at full opacity. It keeps the drawing quick.


@loose_inlined
def _reach(axes: Array) -> float:
    total = f32(0)
    for axis in range(3):
        for part in range(3):
            total += axes[axis, part] * axes[axis, part]
    return math.sqrt(total)


@loose_inlined
def _bound(splat: Record, bounds: Array, index: int) -> None:
    for axis in range(3):
        bounds[axis, index] = int(splat["place"][axis] * (ONE >> BOUNDS_BITS))
    bounds[3, index] = int(_reach(splat["axes"]) * (ONE >> BOUNDS_BITS)) + 1
    bounds[4, index] = int(splat["sight"] * (ONE >> BOUNDS_BITS))


@loose_kernel
def bounds_of(records: Array) -> Array:
    bounds = np.empty((5, len(records)), np.int32)
    for index in range(len(records)):
        _bound(records[index], bounds, index)
    return bounds


@loose_inlined
def _spread(reaches: Array) -> tuple[float, float, float]:
    wide = skew = tall = 0.0
    for axis in range(3):
        wide += reaches[0, axis] * reaches[0, axis]
        skew += reaches[0, axis] * reaches[1, axis]
        tall += reaches[1, axis] * reaches[1, axis]
    return wide, skew, tall


@loose_inlined
def _project(splat: Record, placing: Record, size: tuple[int, int], spot: Record, ink: Record) -> bool:
    rows, columns = size
    rotation = placing["rotation"]
    right = down = depth = 0.0
    for axis in range(3):
        offset = (splat["place"][axis] - placing["eye"][axis] / ONE) / ONE
        right += rotation[0, axis] * offset
        down += rotation[1, axis] * offset
        depth += rotation[2, axis] * offset
    if depth <= NEAREST / ONE:
        return False
    focal = placing["focal"] / PIXEL
    scale = focal / depth
    reach = _reach(splat["axes"]) * scale
    right *= scale
    down *= scale
    longest = exact.LONGEST_AXIS / PIXEL
    fade = min(reach * PIXEL / least_reach(placing["group"]), depth * ONE / NEAREST, 2) - 1
    fade = min(fade, 2 * (splat["sight"] / depth - 1))
    if abs(right) - 2 * reach > columns / 2 or abs(down) - 2 * reach > rows / 2:
        return False
    if fade <= 0 or max(abs(right), abs(down)) > 4 * longest:
        return False
    for side, offset, edge in ((0, right, columns), (1, down, rows)):
        slant = min(max(offset, -exact.WIDEST_SLANT * edge / 2), exact.WIDEST_SLANT * edge / 2) / focal
        ink["slants"][side] = slant
        for axis in range(3):
            total = 0.0
            for part in range(3):
                total += (rotation[side, part] - slant * rotation[2, part]) * splat["axes"][axis, part]
            ink["reaches"][side, axis] = min(max(total * scale / ONE, -longest), longest)
    wide, skew, tall = _spread(ink["reaches"])
    area = max((wide + _WIDENING) * (tall + _WIDENING) - skew * skew, _WIDENING**2)
    own_area = max((wide + _LEAST_WIDENING) * (tall + _LEAST_WIDENING) - skew * skew, 0)
    ink["opacity"] = DENSEST * fade * math.sqrt(min(own_area / area, 1)) / (1 + math.exp(-splat["logit"]))
    if ink["opacity"] < exact.FAINTEST / exact.UNIT:
        return False
    width = math.sqrt(max(area / (tall + _WIDENING), _WIDENING))
    height = math.sqrt(tall + _WIDENING)
    lean = skew / (tall + _WIDENING)
    spot["column"] = (right + columns / 2) * PIXEL
    spot["row"] = (down + rows / 2) * PIXEL
    spot["width"] = width * PIXEL
    spot["height"] = height * PIXEL
    spot["lean"] = lean * ONE
    spot["depth"] = depth * ONE
    ink["column"] = right + columns / 2
    ink["row"] = down + rows / 2
    ink["across"] = 1 / width
    ink["slant"] = -lean / width
    ink["down"] = 1 / height
    ink["allowance"] = ground_allowance(spot["depth"])
    ink["depth"] = depth
    ink["fade"] = fade
    return True


@loose_kernel
def _spots(splats: Splats, placings: Array, size: tuple[int, int]) -> tuple[Array, Array]:
    """The player's own car is the one with a mark."""
    spots = np.empty(MOST_SPOTS, SPOT)
    inks = np.empty(MOST_SPOTS, _INK)
    records = splats.records
    found = np.empty(len(records) + 1, np.int32)
    count = 0
    for number in range(len(placings) - 1, -1, -1):
        placing = placings[number]
        group = placing["group"]
        if not placing["opacity"]:
            continue
        in_view = candidates(splats.bounds, splats.starts[group], splats.starts[group + 1], placing, size[1], found)
        for index in found[:in_view]:
            splat = records[index]
            if count == MOST_SPOTS or not _project(splat, placing, size, spots[count], inks[count]):
                continue
            ink = inks[count]
            spots[count]["blob"] = index
            spots[count]["placing"] = number
            for channel in range(3):
                ink["tint"][channel] = splat["colour"][channel]
            ink["tint"][INVERSE_DEPTH] = 0 if group == SKY else 1 / ink["depth"]
            ink["tint"][OWN_CAR] = placing["mark"] != 0
            for part in range(len(ink["sums"])):
                ink["sums"][part] = 0
            count += 1
    return spots[:count], inks[:count]


@loose_inlined
def _corner_of(ink: Record, top: int, left: int) -> tuple[float, float]:
    right = f32(left + 0.5) - ink["column"]
    down = f32(top + 0.5) - ink["row"]
    return right * ink["across"] + down * ink["slant"], down * ink["down"]


@loose_inlined
def _blend(ink: Record, entry: int, top: int, left: int, tile: Array) -> None:
    first_u, first_v = _corner_of(ink, top, left)
    across, slant, down, opacity, allowance = ink["across"], ink["slant"], ink["down"], ink["opacity"], ink["allowance"]
    tint = ink["tint"]
    red, green, blue, inverse_depth, own_car = tint[0], tint[1], tint[2], tint[INVERSE_DEPTH], tint[OWN_CAR]
    first, count = pixels_of(entry)
    for offset in range(count):
        pixel = first + offset
        column = f32(i32(pixel & (TILE - 1)))
        row = f32(i32(i32(pixel) >> TILE_BITS))
        u = first_u + across * column + slant * row
        v = first_v + down * row
        inside = max(f32(1) - u * u - v * v, f32(0))
        inside = inside if tile[_NEARNESS + pixel] < allowance else f32(0)
        weight = opacity * inside * inside * tile[_LIGHT + pixel]
        tile[_LIGHT + pixel] -= weight
        tile[_PLANES + pixel] += weight * red
        tile[_PLANES + TILE_PIXELS + pixel] += weight * green
        tile[_PLANES + 2 * TILE_PIXELS + pixel] += weight * blue
        tile[_PLANES + INVERSE_DEPTH * TILE_PIXELS + pixel] += weight * inverse_depth
        tile[_PLANES + OWN_CAR * TILE_PIXELS + pixel] += weight * own_car


@loose_inlined
def _is_dark(tile: Array) -> bool:
    lit = i32(0)
    for pixel in range(TILE_PIXELS):
        lit = i32(lit + (tile[_LIGHT + pixel] >= f32(_DARK)))
    return lit == 0


@loose_kernel
def draw(splats: Splats, placings: Array, nearness: Array, picture: Array) -> Drawn:
    """Over the ground's colours in the float32 (rows, columns, CHANNELS) picture."""
    rows, columns = nearness.shape
    spots, inks = _spots(splats, placings, (rows, columns))
    starts, lists = listed(spots, nearness)
    ends = starts[1:].copy()
    tile = np.empty(_PLANES + UNCOVERED * TILE_PIXELS, f32)
    for number in range(len(ends)):
        top = number // (columns // TILE) * TILE
        left = number % (columns // TILE) * TILE
        tile[:] = 0
        for pixel in range(TILE_PIXELS):
            tile[_LIGHT + pixel] = 1
            tile[_NEARNESS + pixel] = nearness[top + (pixel >> TILE_BITS), left + (pixel & (TILE - 1))]
        for entry in range(starts[number], starts[number + 1]):
            if (entry - starts[number]) % exact.CHECK_EVERY == exact.CHECK_EVERY - 1 and _is_dark(tile):
                ends[number] = entry
                break
            _blend(inks[spot_of(lists[entry])], lists[entry], top, left, tile)
        for pixel in range(TILE_PIXELS):
            row = top + (pixel >> TILE_BITS)
            column = left + (pixel & (TILE - 1))
            light = tile[_LIGHT + pixel]
            picture[row, column, INVERSE_DEPTH] = tile[_NEARNESS + pixel] * f32(ONE / (1 << NEARNESS_BITS))
            picture[row, column, OWN_CAR] = 0
            for channel in range(UNCOVERED):
                picture[row, column, channel] *= light
                picture[row, column, channel] += tile[_PLANES + channel * TILE_PIXELS + pixel]
            picture[row, column, UNCOVERED] = light
    return Drawn(spots, inks, starts, ends, lists)


@loose_inlined
def _unblend(ink: Record, entry: int, top: int, left: int, tile: Array) -> None:
    """The tile's planes hold each pixel's gradient, and then that times all the colour still to come."""
    first_u, first_v = _corner_of(ink, top, left)
    across, slant, down, opacity, allowance = ink["across"], ink["slant"], ink["down"], ink["opacity"], ink["allowance"]
    red, green, blue = ink["tint"][0], ink["tint"][1], ink["tint"][2]
    by_u = by_v = by_uu = by_uv = by_vv = by_opacity = strain = cover = by_red = by_green = by_blue = f32(0)
    first, count = pixels_of(entry)
    for offset in range(count):
        pixel = first + offset
        column = f32(i32(pixel & (TILE - 1)))
        row = f32(i32(i32(pixel) >> TILE_BITS))
        u = first_u + across * column + slant * row
        v = first_v + down * row
        inside = max(f32(1) - u * u - v * v, f32(0))
        inside = inside if tile[_NEARNESS + pixel] < allowance else f32(0)
        alpha = opacity * inside * inside
        light = tile[_LIGHT + pixel]
        weight = alpha * light
        wants_red = tile[_PLANES + pixel]
        wants_green = tile[_PLANES + TILE_PIXELS + pixel]
        wants_blue = tile[_PLANES + 2 * TILE_PIXELS + pixel]
        own = wants_red * red + wants_green * green + wants_blue * blue
        behind = tile[_BEHIND + pixel] - weight * own
        tile[_BEHIND + pixel] = behind
        tile[_LIGHT + pixel] = light - weight
        by_alpha = light * own - behind / (f32(1) - alpha)
        by_square = f32(-2) * opacity * inside * by_alpha
        by_u += by_square * u
        by_v += by_square * v
        by_uu += by_square * u * u
        by_uv += by_square * u * v
        by_vv += by_square * v * v
        by_opacity += by_alpha * alpha
        strain += abs(by_square)
        cover += weight
        by_red += wants_red * weight
        by_green += wants_green * weight
        by_blue += wants_blue * weight
    sums = by_u, by_v, by_uu, by_uv, by_vv, by_opacity, strain, cover, by_red, by_green, by_blue
    for part in range(len(sums)):
        ink["sums"][part] += sums[part]


@loose_inlined
def _by_spread(ink: Record, by_log_opacity: float) -> tuple[float, float, float]:
    """The gradient for the spot's 2 x 2 matrix of squared radii, through its shape and through its faintness."""
    sums, across, slant, down = ink["sums"], ink["across"], ink["slant"], ink["down"]
    by_wide = -across * across * sums[_BY_UU]
    by_skew = -across * (slant * sums[_BY_UU] + down * sums[_BY_UV])
    by_tall = -(slant * slant * sums[_BY_UU] + 2 * slant * down * sums[_BY_UV] + down * down * sums[_BY_VV])
    wide, skew, tall = _spread(ink["reaches"])
    for widening, sign in ((_LEAST_WIDENING, 0.5), (_WIDENING, -0.5)):
        share = sign * by_log_opacity / max((wide + widening) * (tall + widening) - skew * skew, widening**2)
        by_wide += share * (tall + widening)
        by_skew -= share * skew
        by_tall += share * (wide + widening)
    return by_wide, by_skew, by_tall


@loose_inlined
def _gradient(splat: Record, placing: Record, ink: Record, rent: float, gradient: Array) -> None:
    sums, rotation, reaches = ink["sums"], placing["rotation"], ink["reaches"]
    scale = placing["focal"] / PIXEL / ink["depth"] / ONE
    by_column = -2 * ink["across"] * sums[_BY_U]
    by_row = -2 * (ink["slant"] * sums[_BY_U] + ink["down"] * sums[_BY_V])
    by_wide, by_skew, by_tall = _by_spread(ink, sums[_BY_OPACITY])
    gradient[:_SIZE] = 0
    by_depth = 0.0
    for axis in range(3):
        by_right = 2 * (by_wide * reaches[0, axis] + by_skew * reaches[1, axis])
        by_down = 2 * (by_skew * reaches[0, axis] + by_tall * reaches[1, axis])
        gradient[_SIZE + axis] = by_right * reaches[0, axis] + by_down * reaches[1, axis]
        by_depth -= gradient[_SIZE + axis] / ink["depth"]
        by_ahead = -(by_right * ink["slants"][0] + by_down * ink["slants"][1])
        for part in range(3):
            by_part = scale * (
                by_right * rotation[0, part] + by_down * rotation[1, part] + by_ahead * rotation[2, part]
            )
            gradient[_TURN + (part + 1) % 3] += by_part * splat["axes"][axis, (part + 2) % 3]
            gradient[_TURN + (part + 2) % 3] -= by_part * splat["axes"][axis, (part + 1) % 3]
    by_ahead = by_depth / ONE - scale * (by_column * ink["slants"][0] + by_row * ink["slants"][1])
    for part in range(3):
        sideways = scale * (by_column * rotation[0, part] + by_row * rotation[1, part])
        gradient[_PLACE + part] = sideways + by_ahead * rotation[2, part]
        gradient[_COLOUR + part] = sums[_BY_COLOUR + part]
    share = 1 / (1 + math.exp(-splat["logit"]))
    cost = rent * (1 / ink["across"] + TILE / 2) * (1 / ink["down"] + TILE / 2)
    gradient[_LOGIT] = (sums[_BY_OPACITY] + cost * share) * (1 - share)


@loose_inlined
def _descend(splat: Record, history: Record, rates: Rates, step: Array) -> None:
    """`step` comes as the gradient."""
    history["warmth"] += f32(0.005) * (1 - history["warmth"])
    warmth = math.sqrt(history["warmth"])
    mean, square, axes = history["mean"], history["square"], splat["axes"]
    for part in range(_NUMBERS):
        mean[part] += f32(0.2) * (step[part] - mean[part])
        square[part] += f32(0.005) * (step[part] * step[part] - square[part])
        step[part] = -mean[part] * f32(warmth) / (np.sqrt(square[part]) + f32(1e-9))
    longest = total = 0.0
    shortest = math.inf
    turn_x, turn_y, turn_z = rates.turn * step[_TURN], rates.turn * step[_TURN + 1], rates.turn * step[_TURN + 2]
    for axis in range(3):
        x, y, z = axes[axis, 0], axes[axis, 1], axes[axis, 2]
        size = math.sqrt(x * x + y * y + z * z)
        wanted = min(
            max(size * (1 + rates.size * step[_SIZE + axis]), _THINNEST_M), max(history["longest"], 0.98 * size)
        )
        axes[axis, 0] = (x + turn_y * z - turn_z * y) * wanted / size
        axes[axis, 1] = (y + turn_z * x - turn_x * z) * wanted / size
        axes[axis, 2] = (z + turn_x * y - turn_y * x) * wanted / size
        longest = max(longest, size)
        shortest = min(shortest, size)
        total += size
    for part in range(3):
        splat["place"][part] += rates.place * (total - longest - shortest) * step[_PLACE + part]
        splat["colour"][part] = min(max(splat["colour"][part] + rates.colour * step[_COLOUR + part], 0), 1)
    splat["logit"] = min(splat["logit"] + rates.logit * step[_LOGIT], 6)


@loose_inlined
def _adjust_sight(splat: Record, ink: Record, bounds: Array, index: int) -> None:
    """Most far blobs are hidden. So a blob's sight shrinks, until it just takes in the views where it shows."""
    if ink["sums"][_COVER] > _USEFUL_COVER * ink["fade"]:
        splat["sight"] = min(max(splat["sight"], f32(1.5) * ink["depth"]), f32(FARTHEST_SIGHT_M))
    elif ink["depth"] > _LEAST_SIGHT_M:
        splat["sight"] = max(splat["sight"] * f32(_SIGHT_KEPT), f32(1.5 * _LEAST_SIGHT_M))
    bounds[4, index] = int(splat["sight"] * (ONE >> BOUNDS_BITS))


@loose_kernel
def learn(
    splats: Splats, placings: Array, nearness: Array, picture: Array, drawn: Drawn, pull: Array, rates: Rates
) -> None:
    """One step, from the loss's gradient `pull` for each pixel's colour."""
    columns = nearness.shape[1]
    records, histories, bounds, _ = splats
    spots, inks = drawn.spots, drawn.inks
    tile = np.empty(_BEHIND + TILE_PIXELS, f32)
    for number in range(len(drawn.ends)):
        top = number // (columns // TILE) * TILE
        left = number % (columns // TILE) * TILE
        for pixel in range(TILE_PIXELS):
            row = top + (pixel >> TILE_BITS)
            column = left + (pixel & (TILE - 1))
            tile[_LIGHT + pixel] = 1
            tile[_NEARNESS + pixel] = nearness[row, column]
            tile[_BEHIND + pixel] = 0
            for channel in range(3):
                tile[_PLANES + channel * TILE_PIXELS + pixel] = pull[row, column, channel]
                tile[_BEHIND + pixel] += pull[row, column, channel] * picture[row, column, channel]
        for entry in drawn.lists[drawn.starts[number] : drawn.ends[number]]:
            _unblend(inks[spot_of(entry)], entry, top, left, tile)
    step = np.empty(_NUMBERS, f32)
    for number in range(len(spots)):
        ink = inks[number]
        index = spots[number]["blob"]
        placing = placings[spots[number]["placing"]]
        if placing["group"] == SCENERY:
            _adjust_sight(records[index], ink, bounds, index)
        if ink["sums"][_COVER] < _LEAST_COVER:
            continue
        history = histories[index]
        history["views"] += 1
        history["cover"] += ink["sums"][_COVER]
        history["strain"] += ink["sums"][_STRAIN] * math.sqrt(math.sqrt(ink["across"] * ink["down"]))
        rent = rates.rent if placing["group"] == SCENERY else rates.rent * _OTHERS_RENT
        _gradient(records[index], placing, ink, rent, step)
        _descend(records[index], history, rates, step)
        _bound(records[index], bounds, index)
