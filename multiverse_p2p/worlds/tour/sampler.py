"""The denoiser's inputs for a pair of the tour's views. worlds/parts/latents.py has their scale."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...backends.network import Port, Size
from ...system.fixed import ONE, Array, Bytes, Ints
from ...system.jit import kernel
from ..parts.latents import COLUMNS, CONTEXT, LATENT_CHANNELS, PAIR, ROWS, fill_context, fill_noise
from .camera import Camera, motion
from .embedding import Embedding
from .field import Field
from .sky import FULL, Sky
from .surroundings import GEOMETRY_END, surroundings
from .white_box import Canvas, Traffic, traffic_of, white_box_on

PLANES = Port("planes", Size(ROWS, COLUMNS), GEOMETRY_END + LATENT_CHANNELS, views=PAIR)
_CANVAS = Canvas()


class Moment(NamedTuple):
    """All that one tick's pictures are made from, but the past."""

    traffic: Traffic
    controls: Array  # int8 (seats, 4)
    sky: Sky
    seed: int
    tick: int


def moment_of(field: Field) -> Moment:
    traffic = traffic_of(field.shown_track, field.poses, field.stations, field.controls)
    return Moment(traffic, field.controls, field.sky, field.seed, field.tick)


@kernel
def _conditions(pose: Ints, controls: Array, sky: Sky, camera: Camera) -> Bytes:
    forward, left = motion(pose)
    sunshine = (FULL - sky.rain - sky.fog) * (2 * FULL - sky.hour) // (2 * FULL)
    values = (
        max(FULL - sky.hour, 0) * 127 // FULL,
        (FULL - abs(sky.hour - FULL)) * 127 // FULL,
        max(sky.hour - FULL, 0) * 127 // FULL,
        sky.rain * 127 // FULL,
        sky.fog * 127 // FULL,
        camera.cos >> 9,
        camera.sin >> 9,
        camera.cos * sunshine >> 17,
        camera.sin * sunshine >> 17,
        camera.swing >> 8,
        forward * 2 // ONE,
        left * 8 // ONE,
        6 * int(controls[0]),
        6 * int(controls[1]),
        10 * int(controls[2]),
        0,
    )
    levels = np.empty(len(values), np.uint8)
    for channel, value in enumerate(values):
        levels[channel] = max(0, min(value + 128, 255))
    return levels


def conditions_of(traffic: Traffic, controls: Array, sky: Sky, seat: int, camera: Camera) -> Bytes:
    """What holds for a whole view."""
    return _conditions(traffic.poses[seat], controls[seat], sky, camera)


class Sampler:
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        self._embedding = Embedding(tensors)
        self._noise_levels = tensors["sampler.noise"].astype(np.uint8).reshape(256)

    def inputs(
        self, moment: Moment, seats: Sequence[int], memories: Sequence[Bytes], views: int = PAIR
    ) -> tuple[Bytes, Bytes]:
        """For one or two seats, and blanks for the rest of the `views`. `memories` ends with the last tick's."""
        planes = np.empty((views, *PLANES.shape[1:]), np.uint8)
        context = np.empty((views, *CONTEXT.shape[1:]), np.uint8)
        planes[len(seats) :] = 128
        context[len(seats) :] = 128
        for view, seat in enumerate(seats):
            box = white_box_on(_CANVAS, moment.traffic, seat)
            self._embedding(box, moment.sky, planes[view])
            surroundings(moment.traffic, box, planes[view])
            fill_noise(moment.seed, moment.tick, seat, self._noise_levels, planes[view])
            conditions = conditions_of(moment.traffic, moment.controls, moment.sky, seat, box.camera)
            fill_context(memories, seat, conditions, context[view])
        return planes, context
