"""The latents of a world that takes them from noise in one step, and the noise and the past that its network sees.

Everything is a byte about 128, and 128 levels are one unit. The network gives the clean latents themselves. It is
shown the noisy ones scaled to their best linear estimate of those, so the top noise level is about one level deep.
"""

import struct
from collections.abc import Sequence

import numpy as np
import xxhash

from ...backends.network import Port, Size
from ...system.fixed import Array, Bytes
from ...system.jit import kernel
from ...system.lanes import load, store

PICTURE = Size(192, 256)
CELL = 4  # the network works on cells of this many pixels a side
ROWS, COLUMNS = PICTURE.rows // CELL, PICTURE.columns // CELL
CELL_COLOURS = 3 * CELL * CELL  # a cell's first channels are its pixels, row by row
PAIR = 2
LATENT_CHANNELS = 32
LATENT_SHAPE = ROWS, COLUMNS, LATENT_CHANNELS
MEMORY_CHANNELS = 16  # a latent's first channels are remembered, at half its size
MEMORY_SHAPE = ROWS // 2, COLUMNS // 2, MEMORY_CHANNELS
MEMORY_TICKS = 6
PAST_TICKS = (3, 6)  # how long ago the memories that the network sees were made
CONDITIONS = 16
NOISE_LEVEL = len(PAST_TICKS) * MEMORY_CHANNELS + CONDITIONS - 1  # this channel of the context; 128 is the top level
CONTEXT = Port("context", Size(*MEMORY_SHAPE[:2]), NOISE_LEVEL + 1, views=PAIR)
LATENTS = Port("latents", Size(ROWS, COLUMNS), LATENT_CHANNELS, views=PAIR)


def pairs(seats: int) -> list[range]:
    return [range(first, min(first + PAIR, seats)) for first in range(0, seats, PAIR)]


def no_memories(seats: int) -> tuple[Bytes, ...]:
    return (np.full((seats, *MEMORY_SHAPE), 128, np.uint8),) * MEMORY_TICKS


@kernel
def _noise(key: np.uint64, levels: Bytes, planes: Bytes) -> None:
    """SplitMix64 (Steele et al. 2014), a byte of it to each number. NumPy's streams may change between versions."""
    first = np.uint64(planes.shape[2] - LATENT_CHANNELS)
    for row in range(ROWS):
        for column in range(COLUMNS):
            for part in range(LATENT_CHANNELS // 8):
                key += np.uint64(0x9E37_79B9_7F4A_7C15)
                word = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58_476D_1CE4_E5B9)
                word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D0_49BB_1331_11EB)
                word ^= word >> np.uint64(31)
                for byte in range(8):
                    chance = (word >> np.uint64(8 * byte)) & np.uint64(255)
                    planes[row, column, first + np.uint64(8 * part + byte)] = levels[chance]


@kernel
def _remember(latents: Bytes) -> Bytes:
    memory = np.empty((len(latents), *MEMORY_SHAPE), np.uint8)
    for seat in range(len(latents)):
        for row in range(0, ROWS, 2):
            for column in range(0, COLUMNS, 2):
                total = load(latents, (seat, row, column, 0)) + load(latents, (seat, row, column + 1, 0))
                total += load(latents, (seat, row + 1, column, 0)) + load(latents, (seat, row + 1, column + 1, 0))
                store(memory, (seat, row // 2, column // 2, 0), (total + 2) >> 2)
    return memory


@kernel
def _fill_context(newer: Bytes, older: Bytes, conditions: Bytes, context: Bytes) -> None:
    """Each of its three parts is as wide as the lanes."""
    for row in range(ROWS // 2):
        for column in range(COLUMNS // 2):
            store(context, (row, column, 0), load(newer, (row, column, 0)))
            store(context, (row, column, MEMORY_CHANNELS), load(older, (row, column, 0)))
            store(context, (row, column, 2 * MEMORY_CHANNELS), load(conditions, (0,)))


def read_only(array: Array) -> Array:
    """A view for a kernel, which is compiled once more for arrays that can be written to."""
    flags = array.flags
    if flags.c_contiguous and not flags.writeable:
        return array
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def remember(latents: Bytes) -> Bytes:
    """From (seats, *LATENT_SHAPE) to (seats, *MEMORY_SHAPE)."""
    return _remember(read_only(latents))


def fill_noise(seed: int, tick: int, seat: int, levels: Bytes, planes: Bytes) -> None:
    """Into the last channels of one view's planes. `levels` has a value for each byte of randomness."""
    _noise(np.uint64(xxhash.xxh3_64_intdigest(struct.pack("<3Q", seed, tick, seat))), levels, planes)


def fill_context(memories: Sequence[Bytes], seat: int, conditions: Bytes, context: Bytes) -> None:
    """One view's. `memories` ends with the last tick's."""
    newer, older = (read_only(memories[-ago][seat]) for ago in PAST_TICKS)
    _fill_context(newer, older, conditions, context)
