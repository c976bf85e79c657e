"""The network's first layer: learned tables that turn a white box into planes of bytes.

The network works on cells of 4 x 4 pixels. Each pixel has three channels, the mean over its samples of

    (kind x facing in the world + kind x facing to the camera + kind) x depth + depth

where each word is a table of its own. Every table is learned for nine skies, and blended between them. A cell also
has five channels from its kinds alone, three from the mirror, and 24 of plain geometry (`surroundings.py`).
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ...system.fixed import Array, Bytes, Ints
from ...system.inlining import inlined, u64
from ...system.jit import kernel
from ...system.lanes import (
    LANES,
    Lanes,
    gather,
    lane_numbers,
    least,
    load,
    lowest_bit,
    most,
    narrow,
    passing,
    spread,
    store,
    wide,
    within,
)
from ..parts.latents import CELL, CELL_COLOURS, COLUMNS, ROWS
from .camera import HEIGHT, HORIZON_ROW, WIDTH, Camera
from .raster import FARTHEST, NUMBER_BITS, NUMBER_MASK, seen_lanes
from .scene.mesh import NORMAL_BITS
from .sky import FULL, Sky
from .white_box import SAMPLE_ROWS, WhiteBox

MARKS = 5
FIRST_MARK = CELL_COLOURS  # among a cell's channels
FIRST_MIRRORED = FIRST_MARK + MARKS
LEARNED_CHANNELS = FIRST_MIRRORED + 3

TABLE_BITS = 10
DISTANCES = 1024  # a depth table has this many rows for nearness, then one for each row of the backdrop
LOBE_BITS = 6
# A facing's entry is a sum over these directions, each weighted by how squarely the face looks that way.
LOBES = np.array([*(64 * np.eye(3, dtype=np.int64)), *(-64 * np.eye(3, dtype=np.int64)), *product((-37, 37), repeat=3)])
MOST_VALUE, MOST_GATE, MOST_HAZE, MOST_MARK = 384, 255, 256, 63  # with these, four samples fit a field

_VALUE_BITS = 7  # of a face's value, after the point
_GATE_BITS = 8
_MARK_LEVEL_BITS = 5
_DEPTH_ROW_BITS = 4  # from a key's nearness to a row of a depth table
_SUM_BITS = _GATE_BITS + 2  # from the sum of four gated samples to their mean
_WEIGHT_BITS = 16  # of the skies' weights
_FIELD_BITS = 21  # three colours, or five marks, are packed side by side in one integer, and summed there
_MARK_BITS = 12
_MARK_SUM_BITS = 4  # from the sum of a cell's 64 samples to a byte
_FIELDS = np.array([1, 1 << _FIELD_BITS, 1 << (2 * _FIELD_BITS)])
_FIELD_MIDDLE = 1 << (_FIELD_BITS - 1)
_FIELD_MIDDLES = int(_FIELDS.sum()) * _FIELD_MIDDLE


def sky_weights(sky: Sky) -> Ints:
    """Of the nine skies, by hour and then clear, rain and fog. They sum to 2^16."""
    hours = [max(FULL - abs(sky.hour - FULL * hour), 0) for hour in range(3)]
    return np.outer(hours, [FULL - sky.rain - sky.fog, sky.rain, sky.fog]).flatten()


class Tables(NamedTuple):
    """Under one sky."""

    kinds: Ints  # (kinds, 3, 3): the three terms' factors, by channel
    facings: Ints  # (2, lobes + 1, 3): in the world's axes and the camera's; the last row is constant
    marks: Ints  # (kinds,), packed
    depths: Ints  # (2, DISTANCES + HEIGHT, 2): for the view and the mirror, the factor and the packed colour to add


@inlined
def depth_row(key: int, row: int) -> int:
    return DISTANCES + row if key < FARTHEST else min(key >> (NUMBER_BITS + _DEPTH_ROW_BITS), DISTANCES - 1)


@inlined
def is_one_face(keys: tuple[int, int, int, int]) -> bool:
    """Then the second sample stands for all four."""
    return (((keys[0] ^ keys[1]) | (keys[0] ^ keys[2]) | (keys[0] ^ keys[3])) & NUMBER_MASK) == 0


@inlined
def _facing(x: Lanes, y: Lanes, z: Lanes, facings: Ints, axes: int) -> tuple[Lanes, Lanes, Lanes]:
    """By channel, for these normals."""
    weight = wide(spread(1 << (NORMAL_BITS + LOBE_BITS)))
    first = weight * facings[axes, len(LOBES), 0]
    second = weight * facings[axes, len(LOBES), 1]
    third = weight * facings[axes, len(LOBES), 2]
    for lobe in range(len(LOBES)):
        weight = wide(most(x * LOBES[lobe, 0] + y * LOBES[lobe, 1] + z * LOBES[lobe, 2], 0))
        first += weight * wide(spread(facings[axes, lobe, 0]))
        second += weight * wide(spread(facings[axes, lobe, 1]))
        third += weight * wide(spread(facings[axes, lobe, 2]))
    return first, second, third


@kernel
def _embed_faces(faces: Ints, camera: Camera, kinds: Ints, facings: Ints, marks: Ints) -> Ints:
    """(2, faces or a few more): each face's packed colour, and its packed marks."""
    values = np.empty((2, len(faces) + LANES), np.int64)
    for first in range(0, len(faces), LANES):
        kind, x, y, z = seen_lanes(faces, least(first + lane_numbers(), len(faces) - 1))
        in_world = _facing(x, y, z, facings, 0)
        to_camera = _facing(
            (x * camera.cos + y * camera.sin) >> 16, (y * camera.cos - x * camera.sin) >> 16, z, facings, 1
        )
        colour = wide(spread(0))
        for channel in range(3):
            terms = 9 * kind + channel
            value = gather(kinds, terms) * in_world[channel] + gather(kinds, terms + 3) * to_camera[channel]
            value = (value >> (NORMAL_BITS + LOBE_BITS + TABLE_BITS)) + gather(kinds, terms + 6)
            value = (value + (1 << (TABLE_BITS - _VALUE_BITS - 1))) >> (TABLE_BITS - _VALUE_BITS)
            colour += within(value, -MOST_VALUE, MOST_VALUE) << (_FIELD_BITS * channel)
        store(values, (0, first), colour)
        store(values, (1, first), gather(marks, kind))
    return values


@inlined
def _colour(key: int, row: int, values: Ints, depths: Ints) -> int:
    """One sample's, packed."""
    depth = u64(depth_row(key, row))
    return values[0, u64(key & NUMBER_MASK)] * depths[depth, 0] + depths[depth, 1]


@inlined
def _levels(sums: Lanes) -> Lanes:
    """From packed sums of four samples to their means, as three bytes about 128 with the first lowest."""
    levels = spread(0)
    for channel in range(3):
        total = (narrow((sums + _FIELD_MIDDLES) >> (_FIELD_BITS * channel)) & ((1 << _FIELD_BITS) - 1)) - _FIELD_MIDDLE
        levels |= within(((total + (1 << (_SUM_BITS - 1))) >> _SUM_BITS) + 128, 0, 255) << (8 * channel)
    return levels


@inlined
def _sum_row(keys: Array, row: int, values: Ints, depths: Ints, colours: Ints, marks: Ints) -> None:
    """Of each pixel's four samples. Along the ground and the sky, whole runs of pixels are alike."""
    top = u64(SAMPLE_ROWS * row)
    second = top + u64(1)
    for left in range(0, WIDTH, LANES):
        middles = load(keys, (second, left))
        others = load(keys, (top, left)), load(keys, (top + u64(2), left)), load(keys, (top + u64(3), left))
        mixed = passing(((middles ^ others[0]) | (middles ^ others[1]) | (middles ^ others[2])) & NUMBER_MASK)
        key = keys[second, left]
        if passing(middles != key):
            for column in range(u64(left), u64(left + LANES)):
                key = keys[second, column]
                colours[column] = 4 * _colour(key, row, values, depths)
                marks[column] = 4 * values[1, u64(key & NUMBER_MASK)]
        else:
            store(colours, (left,), wide(spread(4)) * _colour(key, row, values, depths))
            store(marks, (left,), wide(spread(4)) * values[1, u64(key & NUMBER_MASK)])
        while mixed:
            column = u64(left + lowest_bit(mixed))
            mixed &= mixed - 1
            colour = mark = 0
            for sample in range(SAMPLE_ROWS):
                key = keys[top + u64(sample), column]
                colour += _colour(key, row, values, depths)
                mark += values[1, u64(key & NUMBER_MASK)]
            colours[column] = colour
            marks[column] = mark


@kernel
def _embed_view(keys: Array, values: Ints, depths: Ints, words: Array) -> None:
    """`words` is the planes, four bytes at a time. One row of a cell's pixels fills three of them."""
    colours = np.empty(WIDTH, np.int64)
    marks = np.empty(WIDTH, np.int64)
    mark_sums = np.empty(WIDTH, np.int64)
    pixels = np.empty(WIDTH, np.int32)
    for row in range(HEIGHT):
        _sum_row(keys, row, values, depths, colours, marks)
        for left in range(0, WIDTH, LANES):
            store(pixels, (left,), _levels(load(colours, (left,))))
            store(mark_sums, (left,), load(marks, (left,)) + load(mark_sums, (left,)) * int(row % CELL > 0))
        cell_row = u64(row // CELL)
        word = u64(3 * (row % CELL))
        for cell in range(COLUMNS):
            left = CELL * cell
            words[cell_row, cell, word] = pixels[left] | (pixels[left + 1] << 24)
            words[cell_row, cell, word + u64(1)] = (pixels[left + 1] >> 8) | (pixels[left + 2] << 16)
            words[cell_row, cell, word + u64(2)] = (pixels[left + 2] >> 16) | (pixels[left + 3] << 8)
        for cell in range(COLUMNS if row % CELL == CELL - 1 else 0):
            left = CELL * cell
            total = mark_sums[left] + mark_sums[left + 1] + mark_sums[left + 2] + mark_sums[left + 3]
            levels = 0
            for mark in range(MARKS):
                levels |= ((total >> (_MARK_BITS * mark + _MARK_SUM_BITS)) & 255) << (8 * mark)
            words[cell_row, cell, FIRST_MARK // 4] = levels & 0xFFFF_FFFF
            words[cell_row, cell, FIRST_MARK // 4 + 1] = levels >> 32


@kernel
def _embed_mirror(keys: Array, values: Ints, depths: Ints, planes: Bytes) -> None:
    """Here the four samples are a row of a cell's pixels."""
    sums = np.zeros((CELL, COLUMNS), np.int64)
    for cell_row in range(ROWS):
        for down in range(CELL if cell_row >= HORIZON_ROW // CELL else 0):
            row = CELL * cell_row + down
            for left in range(0, WIDTH, LANES):
                key = keys[row, left]
                alike = not passing(load(keys, (row, left)) != key)
                colour = CELL * _colour(key, row, values, depths)
                for cell in range(left // CELL, (left + LANES) // CELL):
                    if not alike:
                        colour = 0
                        for across in range(CELL):
                            colour += _colour(keys[u64(row), u64(CELL * cell + across)], row, values, depths)
                    sums[down, u64(cell)] = colour
        for left in range(0, COLUMNS, LANES):
            outer = spread(0x0002_0002)  # the first and third channels, with room for their sums
            inner = spread(2)
            for down in range(CELL):
                levels = _levels(load(sums, (down, left)))
                outer += levels & 0x00FF_00FF
                inner += (levels >> 8) & 255
            for lane in range(LANES):
                planes[cell_row, left + lane, FIRST_MIRRORED] = (outer[lane] >> 2) & 255
                planes[cell_row, left + lane, FIRST_MIRRORED + 1] = inner[lane] >> 2
                planes[cell_row, left + lane, FIRST_MIRRORED + 2] = outer[lane] >> 18


class Embedding:
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        """Every tensor is in multiples of 2^-TABLE_BITS, and starts with the nine skies."""
        self._stored = [tensors[f"embedding.{name}"].astype(np.int64) for name in Tables._fields]
        self.tables = lru_cache(32)(self._blend)

    def _blend(self, sky: Sky) -> Tables:
        weights = sky_weights(sky)
        used = np.flatnonzero(weights)
        kinds, facings, marks, depths = (
            np.tensordot(weights[used], table[used], 1) >> _WEIGHT_BITS for table in self._stored
        )
        marks = np.clip((marks + (1 << TABLE_BITS)) >> (TABLE_BITS - _MARK_LEVEL_BITS), 0, MOST_MARK)
        gates = np.clip(depths[..., 0] >> (TABLE_BITS - _GATE_BITS), 0, MOST_GATE)
        most_haze = MOST_HAZE << _GATE_BITS
        haze = np.clip(depths[..., 1:] << (_VALUE_BITS + _GATE_BITS - TABLE_BITS), -most_haze, most_haze)
        packed_marks = (marks << (_MARK_BITS * np.arange(MARKS))).sum(1)
        return Tables(kinds, facings, packed_marks, np.stack([gates, (haze * _FIELDS).sum(2)], 2))

    def __call__(self, box: WhiteBox, sky: Sky, planes: Bytes) -> None:
        """Fills the first LEARNED_CHANNELS of one view's (ROWS, COLUMNS, channels) planes."""
        tables = self.tables(sky)
        values = _embed_faces(box.face_numbers, box.camera, tables.kinds, tables.facings, tables.marks)
        _embed_view(box.keys, values, tables.depths[0], planes.view(np.uint32))
        _embed_mirror(box.mirror, values, tables.depths[1], planes)
