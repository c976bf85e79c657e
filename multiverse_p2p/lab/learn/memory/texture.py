"""The ground's texture in floats. Each level is (texels, 3), and the fine one lies about 0."""

from typing import NamedTuple

import numpy as np

from ....system.fixed import Array
from ....system.inlining import Record, f32, loose_inlined, u64
from ....system.jit import kernel, loose_kernel
from ....system.lanes import LANES, load, passing, store
from ....worlds.learned.memory.ground import (
    FINE_BITS,
    FULL_WEIGHT,
    LEVEL_BITS,
    MIDDLE_BITS,
    Ground,
    level_weight,
    locate,
    shares_at,
    squares_at,
    taps_at,
)
from ....worlds.learned.terrain import CELL_BITS
from .splats import UNCOVERED


class Taps(NamedTuple):
    """What the pixels of ground read, as the world's own painting has it."""

    texels: Array  # (rows, level, corner, columns)
    shares: Array  # the same, in 1 / FULL_WEIGHT
    places: Array  # (rows, 3, columns), from `locate`


@kernel
def _taps_of(ground: Ground, placing: Record, nearness: Array) -> Taps:
    rows, columns = nearness.shape
    texels = np.empty((rows, len(LEVEL_BITS), 4, columns), np.int32)
    shares = np.empty(texels.shape, np.int16)
    places = np.empty((rows, 3, columns), np.int32)
    for row in range(rows):
        locate(ground, placing, nearness, row, places[row])
        for column in range(0, columns, LANES):
            if not passing(load(nearness, (row, column))):
                continue
            east = load(places, (row, 0, column))
            north = load(places, (row, 1, column))
            width = load(places, (row, 2, column))
            near = level_weight(width, MIDDLE_BITS)
            weights = FULL_WEIGHT - near, near, level_weight(width, FINE_BITS)
            squares = squares_at(ground.tile_of, east, north)
            for level in range(len(LEVEL_BITS)):
                corners = taps_at(squares, east, north, LEVEL_BITS[level])
                parts = shares_at(east, north, LEVEL_BITS[level], weights[level])
                for corner in range(4):
                    store(texels, (row, level, corner, column), corners[corner])
                    store(shares, (row, level, corner, column), parts[corner])
    return Taps(texels, shares, places)


@loose_kernel
def paint(
    ground: Ground, levels: tuple[Array, ...], placing: Record, nearness: Array, backdrop: Array, picture: Array
) -> Taps:
    rows, columns = nearness.shape
    taps = _taps_of(ground, placing, nearness)
    texels, shares, _ = taps
    for row in range(rows):
        for column in range(columns):
            for channel in range(3):
                picture[row, column, channel] = 0 if nearness[row, column] else backdrop[channel]
        for level in range(len(levels)):
            colours = levels[level]
            for corner in range(4):
                for column in range(columns):
                    if nearness[row, column] and shares[row, level, corner, column]:
                        texel = u64(texels[row, level, corner, column])
                        share = f32(shares[row, level, corner, column]) / f32(FULL_WEIGHT)
                        for channel in range(3):
                            picture[row, column, channel] += share * colours[texel, channel]
    return taps


@loose_inlined
def _stride(pixel_width: int, nearness: int, bits: int) -> float:
    """A texel takes about one step from a frame, however many pixels it fills, and less from afar."""
    length = max(f32(1 << 19) / f32(nearness), f32(1))  # over the width, for an eye 2 m up
    width = f32(pixel_width) / f32(1 << (CELL_BITS - bits))
    area = width * width * length  # of a pixel, in texels
    return min(f32(2) * area, f32(1)) / (f32(1) + area / f32(4))


@loose_kernel
def learn(levels: tuple[Array, ...], taps: Taps, nearness: Array, picture: Array, pull: Array, rate: float) -> None:
    rows, columns = nearness.shape
    texels, shares, places = taps
    for level in range(len(levels)):
        colours = levels[level]
        for row in range(rows):
            for column in range(columns):
                light = picture[row, column, UNCOVERED]
                if nearness[row, column] == 0 or light < 0.1:
                    continue
                stride = _stride(places[row, 2, column], nearness[row, column], LEVEL_BITS[level])
                size = f32(rate / FULL_WEIGHT) * light * stride
                for corner in range(4):
                    if shares[row, level, corner, column]:
                        texel = u64(texels[row, level, corner, column])
                        step = size * f32(shares[row, level, corner, column])
                        for channel in range(3):
                            colours[texel, channel] -= step * pull[row, column, channel]
