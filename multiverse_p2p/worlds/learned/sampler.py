"""The denoiser's inputs for a pair of views. worlds/parts/latents.py has their scale.

A cell has its pixels' colours from the memory, their marks, its place on the screen, and noise. A mark says that a
pixel is a car's, and whether that car is braking. Each view also has the cars' controls, speeds and headings.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...backends.network import Port, Size
from ...system.fixed import ONE, Array, Bytes, Ints
from ...system.jit import kernel
from ..checking import Arrays
from ..parts.latents import (
    CELL,
    CELL_COLOURS,
    COLUMNS,
    CONTEXT,
    LATENT_CHANNELS,
    PAIR,
    ROWS,
    fill_context,
    fill_noise,
)
from ..parts.vectors import direction
from .camera import FEATURES, SHOT, SLIP, SPEED, SWING, YAW, Camera, placings_of, shoot
from .memory.placing import FIRST_CAR
from .memory.tensors import Stored, guide_of, take_memory, unpacked
from .terrain import HEIGHT_BITS, Terrain, terrain_of

FIRST_PLACE = CELL_COLOURS + CELL * CELL
GUIDE_END = FIRST_PLACE + 8
PLANES = Port("planes", Size(ROWS, COLUMNS), GUIDE_END + LATENT_CHANNELS, views=PAIR)
COLOUR_GAIN = 218  # of 256, which leaves the latents room to overshoot
BRAKE = 1  # the pedals' column
MODEL_CONDITION = 13  # the one that says whose car is followed
MOST_WEIGHT = 64 * ONE
_COASTING_MARK, _BRAKING_MARK = -48, 112
_LEAST_BRAKING = ONE // 256


class Moment(NamedTuple):
    """All that one tick's pictures are made from, but the past. The seats' cars come first."""

    bodies: Ints  # (cars, 6)
    models: Ints  # whose blobs each car is drawn with
    pedals: Ints  # (cars, 3): throttle, brake and steering
    trails: Ints  # (seats, TRAIL)
    seed: int
    tick: int


class Parts(NamedTuple):
    """A world's tensors for the camera and the memory, checked."""

    terrain: Terrain
    camera: Camera
    memory: Stored


def take_parts(tensors: Arrays, terrain_tensors: Mapping[str, Array]) -> Parts:
    terrain = terrain_of(terrain_tensors)
    lifts = tensors.take("camera.floor", np.int16, terrain.heights.shape)
    camera = Camera(
        tensors.take("camera.weights", np.int64, (SHOT, len(FEATURES)), (-MOST_WEIGHT, MOST_WEIGHT)).copy(order="C"),
        terrain._replace(heights=np.ascontiguousarray(terrain.heights + (lifts.astype(np.int32) << HEIGHT_BITS))),
        int(tensors.take("camera.sky_zoom", np.int64, (1,), (ONE // 4, 2 * ONE))[0]),
    )
    return Parts(terrain, camera, take_memory(tensors, terrain))


@kernel
def _fill_cells(guide: Bytes, planes: Bytes) -> None:
    for row in range(ROWS):
        for column in range(COLUMNS):
            cell = planes[row, column]
            for pixel in range(CELL * CELL):
                seen = guide[CELL * row + pixel // CELL, CELL * column + pixel % CELL]
                for channel in range(3):
                    cell[3 * pixel + channel] = 128 + (((np.int64(seen[channel]) - 128) * COLOUR_GAIN + 128) >> 8)
                cell[CELL_COLOURS + pixel] = seen[3]
            cell[FIRST_PLACE] = 32 + 4 * row
            cell[FIRST_PLACE + 1] = 32 + 3 * column
            cell[FIRST_PLACE + 2] = 32 + 3 * abs(2 * column + 1 - COLUMNS)
            for wave in range(GUIDE_END - FIRST_PLACE - 3):  # triangles, by which a lamp can be told by its place
                period = 8 << (wave // 2)
                phase = (column if wave & 1 else row) % period
                cell[FIRST_PLACE + 3 + wave] = 64 + 256 * abs(phase - period // 2) // period


def _conditions(moment: Moment, seat: int, shot: Ints) -> Bytes:
    """What holds for a whole view."""
    rival = 1 - seat if len(moment.bodies) > 1 else seat
    heading = direction(moment.bodies[seat, YAW])
    rival_heading = direction(moment.bodies[rival, YAW])
    throttle, brake, steer = moment.pedals[seat].tolist()
    values = [
        heading.x >> 9,
        heading.y >> 9,
        (heading.x * heading.x - heading.y * heading.y) >> 25,
        (heading.x * heading.y) >> 24,
        rival_heading.x >> 10,
        rival_heading.y >> 10,
        shot[SWING] >> 8,
        moment.trails[seat, SPEED] >> 10,
        moment.trails[seat, SLIP] >> 8,
        throttle >> 10,
        brake >> 10,
        steer >> 9,
        96 * (brake >= _LEAST_BRAKING),
        96 * moment.models[seat] - 48,
        moment.pedals[rival, BRAKE] >> 10,
        0,
    ]
    return np.array([max(0, min(int(value) + 128, 255)) for value in values], np.uint8)


class Sampler:
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        """WorldError names a tensor that is missing or unfit."""
        arrays = Arrays("the world", tensors)
        terrain, self.camera, stored = take_parts(arrays, tensors)
        self.memory = unpacked(stored, terrain)
        self._noise_levels = arrays.take("sampler.noise", np.uint8, (256,))

    def _view(self, moment: Moment, seat: int) -> tuple[Bytes, Ints]:
        shot, _ = shoot(self.camera, moment.trails[seat], moment.bodies[seat], moment.models[seat])
        placings = placings_of(self.camera, moment.bodies[seat], shot, moment.bodies, moment.models)
        braking = moment.pedals[:, BRAKE] >= _LEAST_BRAKING
        placings["mark"][FIRST_CAR:] = np.where(braking, _BRAKING_MARK, _COASTING_MARK)
        return guide_of(self.memory, placings), shot

    def guide(self, moment: Moment, seat: int) -> Bytes:
        """(192, 256, 3): the memory's own picture."""
        return self._view(moment, seat)[0][..., :3]

    def fill(self, moment: Moment, seat: int, memories: Sequence[Bytes], planes: Bytes, context: Bytes) -> None:
        """One view's inputs."""
        guide, shot = self._view(moment, seat)
        _fill_cells(guide, planes)
        fill_noise(moment.seed, moment.tick, seat, self._noise_levels, planes)
        fill_context(memories, seat, _conditions(moment, seat, shot), context)

    def inputs(self, moment: Moment, seats: Sequence[int], memories: Sequence[Bytes]) -> tuple[Bytes, Bytes]:
        """For one or two seats; a lone one is paired with a blank view. `memories` ends with the last tick's."""
        planes = np.full(PLANES.shape, 128, np.uint8)
        context = np.full(CONTEXT.shape, 128, np.uint8)
        for view, seat in enumerate(seats):
            self.fill(moment, seat, memories, planes[view], context[view])
        return planes, context
