"""The denoiser's inputs for a pair of views, and the one step that takes them from noise to latents.

Everything is a byte about 128, and 128 levels are one unit. The network gives the clean latents themselves. It is
shown the noisy ones scaled to their best linear estimate of those, so the top noise level is about one level deep.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from ...backends.network import Port, Size
from ...system.fixed import ONE, Array, Bytes
from ...system.jit import kernel
from .camera import Camera, motion
from .embedding import COLUMNS, ROWS, Embedding
from .field import Field
from .sky import FULL, Sky
from .surroundings import GEOMETRY_END, surroundings
from .white_box import Canvas, Traffic, traffic_of, white_box_on

PAIR = 2
LATENT_CHANNELS = 32
LATENT_SHAPE = ROWS, COLUMNS, LATENT_CHANNELS
MEMORY_CHANNELS = 16  # a latent's first channels are remembered, at half its size
MEMORY_SHAPE = ROWS // 2, COLUMNS // 2, MEMORY_CHANNELS
MEMORY_TICKS = 6
PAST_TICKS = (3, 6)  # how long ago the memories that the network sees were made
CONDITIONS = 16
NOISE_LEVEL = len(PAST_TICKS) * MEMORY_CHANNELS + CONDITIONS - 1  # this channel of the context; 128 is the top level
PLANES = Port("planes", Size(ROWS, COLUMNS), GEOMETRY_END + LATENT_CHANNELS, views=PAIR)
CONTEXT = Port("context", Size(*MEMORY_SHAPE[:2]), NOISE_LEVEL + 1, views=PAIR)
_CANVAS = Canvas()


class Moment(NamedTuple):
    """All that one tick's pictures are made from, but the past."""

    traffic: Traffic
    controls: Array  # int8 (seats, 4)
    sky: Sky
    seed: int
    tick: int


def moment_of(field: Field) -> Moment:
    traffic = traffic_of(field.track, field.poses, field.stations, field.controls)
    return Moment(traffic, field.controls, field.sky, field.seed, field.tick)


def pairs(seats: int) -> list[range]:
    return [range(first, min(first + PAIR, seats)) for first in range(0, seats, PAIR)]


def no_memories(seats: int) -> tuple[Bytes, ...]:
    return (np.full((seats, *MEMORY_SHAPE), 128, np.uint8),) * MEMORY_TICKS


def conditions_of(traffic: Traffic, controls: Array, sky: Sky, seat: int, camera: Camera) -> Bytes:
    """What holds for a whole view."""
    forward, left = motion(traffic.poses[seat])
    throttle, brake, steer, _ = controls[seat].tolist()
    sunshine = (FULL - sky.rain - sky.fog) * (2 * FULL - sky.hour) // (2 * FULL)
    values = [
        *(max(FULL - abs(sky.hour - FULL * hour), 0) * 127 // FULL for hour in range(3)),
        sky.rain * 127 // FULL,
        sky.fog * 127 // FULL,
        camera.cos >> 9,
        camera.sin >> 9,
        camera.cos * sunshine >> 17,
        camera.sin * sunshine >> 17,
        camera.swing >> 8,
        forward * 2 // ONE,
        left * 8 // ONE,
        6 * throttle,
        6 * brake,
        10 * steer,
        0,
    ]
    return np.array([max(0, min(value + 128, 255)) for value in values], np.uint8)


@kernel
def _noise(key: np.uint64, levels: Bytes, planes: Bytes) -> None:
    """SplitMix64 (Steele et al. 2014), a byte of it to each number. NumPy's streams may change between versions."""
    for row in range(ROWS):
        for column in range(COLUMNS):
            for first in range(GEOMETRY_END, GEOMETRY_END + LATENT_CHANNELS, 8):
                key += np.uint64(0x9E37_79B9_7F4A_7C15)
                word = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58_476D_1CE4_E5B9)
                word = (word ^ word >> np.uint64(27)) * np.uint64(0x94D0_49BB_1331_11EB)
                word ^= word >> np.uint64(31)
                for byte in range(8):
                    planes[row, column, first + byte] = levels[word >> np.uint64(8 * byte) & np.uint64(255)]


@kernel
def remember(latents: Bytes) -> Bytes:
    """From (seats, *LATENT_SHAPE) to (seats, *MEMORY_SHAPE)."""
    memory = np.empty((len(latents), *MEMORY_SHAPE), np.uint8)
    for seat in range(len(latents)):
        for row in range(ROWS // 2):
            upper = latents[seat, 2 * row]
            lower = latents[seat, 2 * row + 1]
            for column in range(COLUMNS // 2):
                for channel in range(MEMORY_CHANNELS):
                    total = np.int64(upper[2 * column, channel]) + upper[2 * column + 1, channel]
                    total += np.int64(lower[2 * column, channel]) + lower[2 * column + 1, channel]
                    memory[seat, row, column, channel] = (total + 2) >> 2
    return memory


@kernel
def _fill_context(newer: Bytes, older: Bytes, conditions: Bytes, context: Bytes) -> None:
    for row in range(ROWS // 2):
        for column in range(COLUMNS // 2):
            for channel in range(MEMORY_CHANNELS):
                context[row, column, channel] = newer[row, column, channel]
                context[row, column, MEMORY_CHANNELS + channel] = older[row, column, channel]
            for channel in range(CONDITIONS):
                context[row, column, 2 * MEMORY_CHANNELS + channel] = conditions[channel]


class Sampler:
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        self._embedding = Embedding(tensors)
        self._noise_levels = tensors["sampler.noise"].astype(np.uint8).reshape(256)

    def inputs(self, moment: Moment, seats: Sequence[int], memories: Sequence[Bytes]) -> tuple[Bytes, Bytes]:
        """For one or two seats; a lone one is paired with a blank view. `memories` ends with the last tick's."""
        planes = np.empty(PLANES.shape, np.uint8)
        context = np.empty(CONTEXT.shape, np.uint8)
        planes[len(seats) :] = 128
        context[len(seats) :] = 128
        for view, seat in enumerate(seats):
            box = white_box_on(_CANVAS, moment.traffic, seat)
            self._embedding(box, moment.sky, planes[view])
            surroundings(moment.traffic, box, planes[view])
            key = xxhash.xxh3_64_intdigest(struct.pack("<3Q", moment.seed, moment.tick, seat))
            _noise(np.uint64(key), self._noise_levels, planes[view])
            conditions = conditions_of(moment.traffic, moment.controls, moment.sky, seat, box.camera)
            newer, older = (memories[-ago][seat] for ago in PAST_TICKS)
            _fill_context(newer, older, conditions, context[view])
        return planes, context
