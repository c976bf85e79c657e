"""What the car's network would have been told on each logged tick, and what it should have answered."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage, signal
from torch import Tensor

from ....system.fixed import ONE, TICK_RATE, Floats, Ints, to_fixed
from ....system.jit import kernel
from ....worlds.learned.driving import course as stored
from ....worlds.learned.driving.course import LEFT, RIGHT
from ....worlds.learned.driving.dynamics import (
    ARGUMENTS,
    HALF_TRACK,
    LAG,
    SETTLING,
    SLIP_CRAWL,
    Surroundings,
    surroundings,
    wake_of,
)
from ....worlds.learned.terrain import Terrain, height_at
from .course import Course, reaches
from .lap import beside, tangents_of
from .ticks import Ticks

COLUMN = {name: index for index, name in enumerate(ARGUMENTS)}
MOTION = slice(COLUMN["forward"], COLUMN["slip"])
PEDALS = slice(COLUMN["throttle"], COLUMN["steer"] + 1)
LAGGED = slice(COLUMN["lagged_throttle"], COLUMN["lagged_steer"] + 1)
AROUND = slice(COLUMN["rise"], COLUMN["wake"] + 1)
SURFACE = slice(COLUMN["off_road"], COLUMN["ground_kind"] + 1)
REVERSING_M_PER_S = 1.5  # below this the brake reverses

_TOUCHING_M = (5.2, 2.6)  # a rival's centre is no further ahead or behind, and aside
_BY_A_WALL_M = 0.35
_JOLT_M_PER_S2 = 25.0  # from one tick to the next; tyres cannot do it
_SHAKEN_TICKS = 7
_FIELDS = len(Surroundings._fields)


class Samples(NamedTuple):
    """A row for each tick."""

    arguments: Tensor  # without the SURFACE, which is learned
    results: Tensor
    stations: Tensor
    wheels: Tensor  # (n, 2): how far left of the line the left and the right wheels are
    free_ticks: Tensor  # from this one on, before the car touches anything or its drive ends


def slip_of(forward: Tensor, left: Tensor) -> Tensor:
    """`dynamics.slip_of` in floats."""
    return left / (forward.abs() + left.abs() + SLIP_CRAWL / ONE)


@kernel
def _sensed(course: stored.Course, terrain: Terrain, poses: Ints, rivals: Ints, stations: Ints) -> Ints:
    """Each tick's surroundings, and then the ground's height."""
    sensed = np.empty((len(poses), _FIELDS + 1), np.int64)
    for tick in range(len(poses)):
        wake = wake_of(poses[tick], rivals[tick])
        around = surroundings(course, terrain, poses[tick], stations[tick], wake)
        for index in range(_FIELDS):
            sensed[tick, index] = around[index]
        sensed[tick, _FIELDS] = height_at(terrain, poses[tick, 0], poses[tick, 1])
    return sensed


def _fixed_poses(poses: Floats) -> Ints:
    return to_fixed(np.column_stack([poses[:, [0, 1, 3]], np.zeros((len(poses), 3))]))


def _free_ticks(course: Course, ticks: Ticks) -> Ints:
    offsets = (ticks.rivals[:, :2] @ (1, 1j) - ticks.places) / ticks.facings
    touching = (abs(offsets.real) < _TOUCHING_M[0]) & (abs(offsets.imag) < _TOUCHING_M[1])
    stations, reach = reaches(course.line, ticks)
    touching |= (reach > course.walls[stations, [LEFT, RIGHT]] - _BY_A_WALL_M).any(1)
    jolted = abs(np.diff(ticks.kicks, prepend=0)) * TICK_RATE > _JOLT_M_PER_S2
    unfit = touching | ndimage.maximum_filter1d(jolted, _SHAKEN_TICKS) | (ticks.left_to_go == 0)

    # Our controls have no gears, so the brake must reverse. A log in which it does not has nothing to say of that.
    forward = (ticks.velocities / ticks.facings).real
    braking = ticks.pedals[:, 1] > ticks.pedals[:, 0]
    backwards = forward < -REVERSING_M_PER_S
    if (braking & backwards).sum() < max(TICK_RATE, backwards.sum() / 4):
        unfit |= backwards | (braking & (forward < REVERSING_M_PER_S))
    numbers = np.arange(len(unfit))
    return np.minimum.accumulate(np.where(unfit, numbers, len(unfit))[::-1])[::-1] - numbers


def samples_of(course: Course, plain: stored.Course, terrain: Terrain, ticks: Ticks) -> Samples:
    """`plain` is the course in fixed point, with any surface."""
    stations, lefts = beside(course.line, ticks.places)
    rivals = np.where(np.isnan(ticks.rivals), ticks.poses, ticks.rivals)
    sensed = _sensed(plain, terrain, _fixed_poses(ticks.poses), _fixed_poses(rivals), stations) / ONE
    motion = ticks.velocities / ticks.facings
    arguments = np.zeros((len(motion), len(COLUMN)), np.float32)
    arguments[:, MOTION] = np.stack([motion.real, motion.imag, ticks.spins], 1)
    arguments[:, COLUMN["slip"]] = slip_of(*torch.tensor(arguments[:, :2]).T)
    arguments[:, PEDALS] = ticks.pedals
    arguments[:, LAGGED] = signal.lfilter([0, LAG / ONE], [1, LAG / ONE - 1], ticks.pedals, 0)
    arguments[:, AROUND] = sensed[:, :_FIELDS]
    arguments[:, COLUMN["seat"]] = ticks.seats

    kicks = ticks.kicks / ticks.facings
    stances = np.column_stack([ticks.poses[:, 2] - sensed[:, _FIELDS], ticks.poses[:, 4:]])
    leans = stances + (np.roll(stances, -1, 0) - stances) * ONE / SETTLING
    leans[:, 1:] -= arguments[:, [COLUMN["rise"], COLUMN["bank"]]]
    results = np.column_stack([kicks.real, kicks.imag, np.roll(ticks.spins, -1) - ticks.spins, leans])
    to_wheels = HALF_TRACK / ONE * (ticks.facings / tangents_of(course.line)[stations]).real
    return Samples(
        arguments=torch.tensor(arguments),
        results=torch.tensor(results).float(),
        stations=torch.tensor(stations),
        wheels=torch.tensor(np.stack([lefts + to_wheels, lefts - to_wheels], 1)).float(),
        free_ticks=torch.tensor(_free_ticks(course, ticks)),
    )
