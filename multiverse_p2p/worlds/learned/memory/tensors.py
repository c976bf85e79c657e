"""The memory as a world stores it, in small numbers that pack well, and as it is drawn from."""

from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, Array, Bytes
from ....system.jit import kernel
from ...checking import Arrays, require, up_to
from ...parts.vectors import root
from ..terrain import Terrain
from .blobs import BLOB, Blobs, draw
from .ground import LEVEL_BITS, Ground, ground_of, paint, rasterise
from .placing import COLUMNS, GROUPS, ROWS, SCENERY
from .tiles import BOUNDS_BITS

MOST_BLOBS = 600_000
MOST_GROUND_CELLS = 120_000
PLACE_BITS = 6  # places are stored in millimetres, near enough
FARTHEST_PLACE = (7000 * ONE) >> PLACE_BITS
AXIS_LEVELS = 1023  # a blob's axes are stored as up to this, times a power of two
MOST_AXIS_BITS = 18
SIGHT_UNIT = ONE // 16
GUIDE_CHANNELS = 4


class Memory(NamedTuple):
    ground: Ground
    levels: tuple[Array, ...]  # of the ground's texture
    blobs: Blobs
    backdrop: Bytes  # the colour behind everything


@kernel
def _reaches(axes: Array) -> Array:
    reaches = np.empty(len(axes), np.int32)
    for blob in range(len(axes)):
        square = 0
        for part in range(6):
            square += np.int64(axes[blob, part]) * axes[blob, part]
        reaches[blob] = root(square)
    return reaches


class Stored(NamedTuple):
    """Checked, and so safe to unpack. Its blobs have their numbers first and themselves last."""

    drawn: Array
    levels: list[Array]  # int8 (3, texels): green, red less green, and blue less green, each modulo 256
    counts: Array  # of each group's blobs
    steps: Array  # from each blob's place to the next one's
    axes: Array
    axis_bits: Array
    sights: Array  # the square root of each, in SIGHT_UNIT
    inks: Array  # red, green, blue and opacity
    backdrop: Bytes


def take_memory(tensors: Arrays, terrain: Terrain) -> Stored:
    rows, columns = terrain.heights.shape
    drawn = tensors.take("memory.ground", np.uint8, (rows - 1, columns - 1), (0, 1)).astype(bool)
    require(drawn.sum() <= MOST_GROUND_CELLS, f"its ground has more than {MOST_GROUND_CELLS:,} cells")
    tiles = int(ground_of(terrain.heights, drawn).tile_of.max()) + 1
    counts = tensors.take("memory.counts", np.int32, (GROUPS,), (0, MOST_BLOBS))
    count = int(counts.sum())
    require(count in up_to(MOST_BLOBS), f"it needs 1 to {MOST_BLOBS:,} blobs")
    steps = tensors.take("memory.places", np.int32, (3, count))
    require(abs(steps.cumsum(1, np.int64)) <= FARTHEST_PLACE, "it has a blob that is too far away")
    return Stored(
        drawn,
        [tensors.take(f"memory.texels.{bits}", np.int8, (3, tiles << (2 * bits))) for bits in LEVEL_BITS],
        counts,
        steps,
        tensors.take("memory.axes", np.int16, (6, count), (-AXIS_LEVELS, AXIS_LEVELS)),
        tensors.take("memory.axis_bits", np.uint8, (count,), (0, MOST_AXIS_BITS)),
        tensors.take("memory.sights", np.uint8, (count,)),
        tensors.take("memory.inks", np.uint8, (4, count)),
        tensors.take("memory.backdrop", np.uint8, (3,)),
    )


def _texels(level: Array) -> Array:
    """Bytes about 128, in one word, with red lowest."""
    green, red_over, blue_over = level.view(np.uint8)
    middle = green + np.uint8(128)
    texels = (middle + blue_over).astype(np.uint32)
    for channel in (middle, middle + red_over):
        texels <<= 8
        texels |= channel
    return texels


def unpacked(stored: Stored, terrain: Terrain) -> Memory:
    records = np.empty(len(stored.axis_bits), BLOB)
    records["place"] = stored.steps.cumsum(1, np.int64).T << PLACE_BITS
    records["axes"] = (stored.axes.astype(np.int32) << stored.axis_bits).T
    records["reach"] = _reaches(np.ascontiguousarray(records["axes"]))
    records["sight"] = stored.sights.astype(np.int32) ** 2 * SIGHT_UNIT
    records["colour"] = stored.inks[:3].T
    records["opacity"] = stored.inks[3]
    bounds = np.vstack([records["place"].T, records["reach"], records["sight"]]) >> BOUNDS_BITS
    bounds[3] += 1
    blobs = Blobs(records, np.ascontiguousarray(bounds), np.r_[0, stored.counts.cumsum(dtype=np.int64)])
    return Memory(ground_of(terrain.heights, stored.drawn), tuple(map(_texels, stored.levels)), blobs, stored.backdrop)


def guide_of(memory: Memory, placings: Array) -> Bytes:
    """(ROWS, COLUMNS, 4): a view's colours, and its marks."""
    nearness = np.empty((ROWS, COLUMNS), np.int32)
    guide = np.empty((ROWS, COLUMNS, GUIDE_CHANNELS), np.uint8)
    rasterise(memory.ground, placings[SCENERY], nearness)
    paint(memory.ground, memory.levels, placings[SCENERY], nearness, memory.backdrop, guide)
    draw(memory.blobs, placings, nearness, guide)
    return guide
