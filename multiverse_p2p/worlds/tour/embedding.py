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
from ...system.jit import kernel
from ..parts.latents import CELL, CELL_COLOURS, COLUMNS, ROWS
from .camera import HEIGHT, HORIZON_ROW, WIDTH, Camera
from .raster import FARTHEST, NUMBER_BITS, NUMBER_MASK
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
MOST_VALUE, MOST_GATE, MOST_HAZE, MOST_MARK = 384, 255, 256, 63  # with these, four samples fit a lane

_VALUE_BITS = 7  # of a face's value, after the point
_GATE_BITS = 8
_MARK_LEVEL_BITS = 5
_DEPTH_ROW_BITS = 4  # from a key's nearness to a row of a depth table
_SUM_BITS = _GATE_BITS + 2  # from the sum of four gated samples to their mean
_WEIGHT_BITS = 16  # of the skies' weights
_LANE_BITS = 21  # three colours, or five marks, are summed side by side in one integer
_MARK_BITS = 12
_MARK_SUM_BITS = 4  # from the sum of a cell's 64 samples to a byte
_LANES = np.array([1, 1 << _LANE_BITS, 1 << (2 * _LANE_BITS)])
_LANE_MIDDLE = 1 << (_LANE_BITS - 1)
_LANE_MIDDLES = int(_LANES.sum()) * _LANE_MIDDLE


def sky_weights(sky: Sky) -> Ints:
    """Of the nine skies, by hour and then clear, rain and fog. They sum to 2^16."""
    hours = [max(FULL - abs(sky.hour - FULL * hour), 0) for hour in range(3)]
    return np.outer(hours, [FULL - sky.rain - sky.fog, sky.rain, sky.fog]).flatten()


class Tables(NamedTuple):
    """Under one sky."""

    kinds: Ints  # (kinds, 3, 3): the three terms' factors, by channel
    facings: Ints  # (2, lobes + 1, 3): in the world's axes and the camera's; the last row is constant
    marks: Ints  # (kinds,), in lanes
    depths: Ints  # (2, DISTANCES + HEIGHT, 2): for the view and the mirror, the factor and the lanes to add


@kernel
def depth_row(key: int, row: int) -> int:
    return DISTANCES + row if key < FARTHEST else min(key >> (NUMBER_BITS + _DEPTH_ROW_BITS), DISTANCES - 1)


@kernel
def is_one_face(keys: tuple[int, int, int, int]) -> bool:
    """Then the second sample stands for all four."""
    return (((keys[0] ^ keys[1]) | (keys[0] ^ keys[2]) | (keys[0] ^ keys[3])) & NUMBER_MASK) == 0


@kernel
def _embed_faces(faces: Array, camera: Camera, kinds: Ints, facings: Ints, marks: Ints) -> Ints:
    """Each face's colour lanes and mark lanes."""
    values = np.empty((len(faces), 2), np.int64)
    sums = np.empty((2, 3), np.int64)
    for number in range(len(faces)):
        face = faces[number]
        before = faces[max(number - 1, 0)]
        turned = (
            face.normal_x != before.normal_x or face.normal_y != before.normal_y or face.normal_z != before.normal_z
        )
        for axes in range(2 if turned or number == 0 else 0):  # a wall's stripes and the road's marks share their sums
            x = face.normal_x
            y = face.normal_y
            if axes:
                x, y = (x * camera.cos + y * camera.sin) >> 16, (y * camera.cos - x * camera.sin) >> 16
            for channel in range(3):
                sums[axes, channel] = facings[axes, len(LOBES), channel] << (NORMAL_BITS + LOBE_BITS)
            for lobe in range(len(LOBES)):
                weight = max(x * LOBES[lobe, 0] + y * LOBES[lobe, 1] + face.normal_z * LOBES[lobe, 2], 0)
                for channel in range(3):
                    sums[axes, channel] += weight * facings[axes, lobe, channel]
        lanes = 0
        for channel in range(3):
            value = kinds[face.kind, 0, channel] * sums[0, channel] + kinds[face.kind, 1, channel] * sums[1, channel]
            value = (value >> (NORMAL_BITS + LOBE_BITS + TABLE_BITS)) + kinds[face.kind, 2, channel]
            value = (value + (1 << (TABLE_BITS - _VALUE_BITS - 1))) >> (TABLE_BITS - _VALUE_BITS)
            lanes += max(-MOST_VALUE, min(value, MOST_VALUE)) << (_LANE_BITS * channel)
        values[number, 0] = lanes
        values[number, 1] = marks[face.kind]
    return values


@kernel
def _level(lanes: int, channel: int) -> int:
    """The mean of the four samples that were summed in a lane, as a byte about 128."""
    total = (((lanes + _LANE_MIDDLES) >> (_LANE_BITS * channel)) & ((1 << _LANE_BITS) - 1)) - _LANE_MIDDLE
    return max(0, min(((total + (1 << (_SUM_BITS - 1))) >> _SUM_BITS) + 128, 255))


@kernel
def _embed_view(keys: Array, values: Ints, depths: Ints, planes: Bytes) -> None:
    marks = np.zeros(COLUMNS, np.int64)
    for row in range(HEIGHT):
        samples = keys[SAMPLE_ROWS * row : SAMPLE_ROWS * (row + 1)]
        line = planes[row // CELL]
        first_channel = np.uint64(3 * CELL * (row % CELL))
        before = -1
        first = second = third = mark = 0
        for column in range(np.uint64(WIDTH)):
            four = samples[0, column], samples[1, column], samples[2, column], samples[3, column]
            key = four[1]
            one_face = is_one_face(four)
            if not one_face or key != before:  # along the ground and the sky, whole runs of pixels are alike
                lanes = mark = 0
                for sample in (key, four[0], four[2], four[3]):
                    face = np.uint64(sample & NUMBER_MASK)
                    depth = np.uint64(depth_row(sample, row))
                    lanes += values[face, 0] * depths[depth, 0] + depths[depth, 1]
                    mark += values[face, 1]
                    if one_face:
                        lanes *= 4
                        mark *= 4
                        break
                first = _level(lanes, 0)
                second = _level(lanes, 1)
                third = _level(lanes, 2)
                before = key if one_face else -1
            cell = column >> np.uint64(2)
            channel = first_channel + np.uint64(3) * (column & np.uint64(3))
            line[cell, channel] = first
            line[cell, channel + np.uint64(1)] = second
            line[cell, channel + np.uint64(2)] = third
            marks[cell] += mark
        if row % CELL == CELL - 1:
            for index in range(COLUMNS):
                for lane in range(MARKS):
                    total = (marks[index] >> (_MARK_BITS * lane)) & ((1 << _MARK_BITS) - 1)
                    line[index, FIRST_MARK + lane] = total >> _MARK_SUM_BITS
                marks[index] = 0


@kernel
def _embed_mirror(keys: Array, values: Ints, depths: Ints, planes: Bytes) -> None:
    planes[: HORIZON_ROW // CELL, :, FIRST_MIRRORED:LEARNED_CHANNELS] = 128
    for cell_row in range(HORIZON_ROW // CELL, ROWS):
        for cell in range(COLUMNS):
            first = second = third = 2
            for row in range(CELL * cell_row, CELL * cell_row + CELL):
                lanes = 0
                for column in range(CELL):
                    key = keys[np.uint64(row), np.uint64(CELL * cell + column)]
                    depth = np.uint64(depth_row(key, row))
                    lanes += values[np.uint64(key & NUMBER_MASK), 0] * depths[depth, 0] + depths[depth, 1]
                first += _level(lanes, 0)
                second += _level(lanes, 1)
                third += _level(lanes, 2)
            planes[cell_row, cell, FIRST_MIRRORED] = first >> 2
            planes[cell_row, cell, FIRST_MIRRORED + 1] = second >> 2
            planes[cell_row, cell, FIRST_MIRRORED + 2] = third >> 2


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
        mark_lanes = (marks << (_MARK_BITS * np.arange(MARKS))).sum(1)
        return Tables(kinds, facings, mark_lanes, np.stack([gates, (haze * _LANES).sum(2)], 2))

    def __call__(self, box: WhiteBox, sky: Sky, planes: Bytes) -> None:
        """Fills the first LEARNED_CHANNELS of one view's (ROWS, COLUMNS, channels) planes."""
        tables = self.tables(sky)
        values = _embed_faces(box.faces, box.camera, tables.kinds, tables.facings, tables.marks)
        _embed_view(box.keys, values, tables.depths[0], planes)
        _embed_mirror(box.mirror, values, tables.depths[1], planes)
