"""From the levels of `Controls` to the game's own pedals and steering.

At speed a game steers by a few hundredths of its lock, so each level has a value for each speed. Keys cannot catch
a slide, so beyond the slip that is usual at a speed the steering turns into it, and the throttle eases.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, Array, Ints
from ....system.jit import kernel
from ...parts.force_networks import checked
from ...parts.senses import body_of
from ...parts.vectors import clamp, length, local, times
from .dynamics import SPEED_LIMIT, slip_of

MOST_SEATS = 2
SPEED_STEP = 4 * ONE
SPEEDS = SPEED_LIMIT // SPEED_STEP + 1
PEDAL_LEVELS = 11
STEER_LEVELS = 6  # to either side
FREE_SLIP, COUNTERSTEER, EASING = range(3)  # the columns of the aids; the last two are for each radian of further slip
STRONGEST_AID = 32 * ONE


class Levels(NamedTuple):
    """Each is (seat, SPEEDS, column), in 1 / ONE."""

    throttle: Ints
    brake: Ints
    steer: Ints
    aids: Ints


def load_levels(tensors: Mapping[str, Array]) -> Levels:
    rows = MOST_SEATS, SPEEDS
    return Levels(
        throttle=checked(tensors, "driving.levels.throttle", (*rows, PEDAL_LEVELS), 0, ONE),
        brake=checked(tensors, "driving.levels.brake", (*rows, PEDAL_LEVELS), 0, ONE),
        steer=checked(tensors, "driving.levels.steer", (*rows, STEER_LEVELS), 0, ONE),
        aids=checked(tensors, "driving.levels.aids", (*rows, 3), 0, STRONGEST_AID),
    )


@kernel
def _at_speed(table: Ints, speed: int, column: int) -> int:
    row, beyond = divmod(min(speed, SPEED_LIMIT - 1), SPEED_STEP)
    return table[row, column] + (table[row + 1, column] - table[row, column]) * beyond // SPEED_STEP


@kernel
def pedals_of(levels: Levels, poses: Ints, controls: Array) -> Ints:
    """Each seat's throttle, brake and steering, in 1 / ONE."""
    pedals = np.empty((len(poses), 3), np.int64)
    for seat in range(len(poses)):
        body = body_of(poses[seat])
        motion = local(body.velocity, body.facing)
        speed = length(motion)
        throttle = _at_speed(levels.throttle[seat], speed, int(controls[seat, 0]))
        brake = _at_speed(levels.brake[seat], speed, int(controls[seat, 1]))
        wheel = int(controls[seat, 2])
        steer = _at_speed(levels.steer[seat], speed, abs(wheel)) * clamp(wheel, 1)

        aids = levels.aids[seat]
        slip = slip_of(motion) if motion.x > 0 else 0
        slide = max(abs(slip) - _at_speed(aids, speed, FREE_SLIP), 0)
        steer -= times(slide, _at_speed(aids, speed, COUNTERSTEER)) * clamp(slip, 1)
        eased = max(ONE - times(slide, _at_speed(aids, speed, EASING)), 0)
        pedals[seat, 0] = times(throttle, eased)
        pedals[seat, 1] = brake
        pedals[seat, 2] = clamp(steer, ONE)
    return pedals
