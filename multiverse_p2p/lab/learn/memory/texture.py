"""The ground's texture in floats. Each level is (texels, 3), and the fine one lies about 0."""

import numpy as np

from ....system.fixed import Array
from ....system.inlining import Record, f32, loose_inlined, u64
from ....system.jit import loose_kernel
from ....worlds.learned.memory.ground import (
    COARSE_BITS,
    FINE_BITS,
    FULL_WEIGHT,
    MIDDLE_BITS,
    Ground,
    Taps,
    level_weight,
    locate,
    taps_at,
)
from ....worlds.learned.terrain import CELL_BITS
from .splats import UNCOVERED


@loose_inlined
def _shares(taps: Taps, weight: float) -> tuple[float, float, float, float]:
    across = f32(taps.across) / f32(FULL_WEIGHT)
    north = f32(weight) * f32(taps.up) / f32(FULL_WEIGHT)
    south = f32(weight) - north
    return south - south * across, south * across, north - north * across, north * across


@loose_inlined
def _sample(
    tile_of: Array, texels: Array, place: tuple[int, int, int], bits: int, weight: int
) -> tuple[float, float, float]:
    red = green = blue = f32(0)
    if weight:
        taps = taps_at(tile_of, place[0], place[1], bits)
        shares = _shares(taps, weight / FULL_WEIGHT)
        for corner in range(4):
            texel = u64(taps.texels[corner])
            red += shares[corner] * texels[texel, 0]
            green += shares[corner] * texels[texel, 1]
            blue += shares[corner] * texels[texel, 2]
    return red, green, blue


@loose_kernel
def paint(
    ground: Ground, levels: tuple[Array, ...], placing: Record, nearness: Array, backdrop: Array, picture: Array
) -> Array:
    """Gives each row's places, for `learn`."""
    rows, columns = nearness.shape
    places = np.empty((rows, 3, columns), np.int32)
    tile_of = ground.tile_of
    coarse, middle, fine = levels
    for row in range(rows):
        locate(ground, placing, nearness, row, places[row])
        for column in range(columns):
            if nearness[row, column] == 0:
                for channel in range(3):
                    picture[row, column, channel] = backdrop[channel]
                continue
            place = places[row, 0, column], places[row, 1, column], places[row, 2, column]
            near = level_weight(place[2], MIDDLE_BITS)
            first = _sample(tile_of, coarse, place, COARSE_BITS, FULL_WEIGHT - near)
            second = _sample(tile_of, middle, place, MIDDLE_BITS, near)
            third = _sample(tile_of, fine, place, FINE_BITS, level_weight(place[2], FINE_BITS))
            for channel in range(3):
                picture[row, column, channel] = first[channel] + second[channel] + third[channel]
    return places


@loose_inlined
def _scatter(
    tile_of: Array,
    texels: Array,
    place: tuple[int, int, int],
    bits: int,
    weight: int,
    length: float,
    step: tuple[float, ...],
) -> None:
    """A texel takes about one step from a frame, however many pixels it fills, and less from afar."""
    if weight:
        width = f32(place[2]) / f32(1 << (CELL_BITS - bits))
        area = width * width * length  # of a pixel, in texels
        taps = taps_at(tile_of, place[0], place[1], bits)
        shares = _shares(taps, min(f32(2) * area, f32(1)) / (f32(1) + area / f32(4)) * f32(weight / FULL_WEIGHT))
        for corner in range(4):
            texel = u64(taps.texels[corner])
            for channel in range(3):
                texels[texel, channel] -= shares[corner] * step[channel]


@loose_kernel
def learn(
    ground: Ground, levels: tuple[Array, ...], places: Array, nearness: Array, picture: Array, pull: Array, rate: float
) -> None:
    rows, columns = nearness.shape
    tile_of = ground.tile_of
    coarse, middle, fine = levels
    for row in range(rows):
        for column in range(columns):
            light = picture[row, column, UNCOVERED]
            if nearness[row, column] == 0 or light < 0.1:
                continue
            size = f32(rate) * light
            step = size * pull[row, column, 0], size * pull[row, column, 1], size * pull[row, column, 2]
            place = places[row, 0, column], places[row, 1, column], places[row, 2, column]
            length = max(f32(1 << 19) / f32(nearness[row, column]), f32(1))  # over the width, for an eye 2 m up
            near = level_weight(place[2], MIDDLE_BITS)
            _scatter(tile_of, coarse, place, COARSE_BITS, FULL_WEIGHT - near, length, step)
            _scatter(tile_of, middle, place, MIDDLE_BITS, near, length, step)
            _scatter(tile_of, fine, place, FINE_BITS, level_weight(place[2], FINE_BITS), length, step)
