"""What a bot finds out about a learned car, by trying its controls on level road."""

from typing import NamedTuple

import numpy as np

from ...system.fixed import ONE, SPIN, TICK_RATE, TURN_PER_RADIAN, VX, VY, Floats, Ints
from ...system.jit import kernel
from ...worlds.learned.driving import Driving
from ...worlds.learned.driving.dynamics import Surroundings, response, slip_of
from ...worlds.learned.driving.levels import SPEED_STEP
from ...worlds.parts.force_networks import Network
from ...worlds.parts.motion import SPIN_LIMIT
from ...worlds.parts.vectors import Vector, clamp, direction, length, local, scaled, times, unit
from ..parts.line import Grip

STEP_M_PER_S = SPEED_STEP / ONE
CRUISING_LEVEL = 3  # of the throttle, while the steering is tried
_SETTLING_TICKS = 24
_BEYOND_THE_LOGS = 1.05  # a bot goes this much faster than anyone was logged at


class Trial(NamedTuple):
    push: float  # m/s^2
    turn: float  # of its course, in rad/s to the right
    slip: float  # radians, unsigned


class Handling(NamedTuple):
    """The tables have a row for each STEP_M_PER_S."""

    turns: Floats  # rad/s at each level of steering; they rise
    pushes: Floats  # m/s^2 at full brake, with no pedal, and at full throttle; they rise
    grip: Grip
    braking: float  # the brakes' strength, as a share of the grip


@kernel
def trial(car: Network, seat: int, speed: int, pedals: Ints) -> Trial:
    """What a car settles to with these pedals, while its speed is held."""
    pose = np.zeros(6, np.int64)
    pose[VX] = speed
    push = turn = 0.0
    for _ in range(_SETTLING_TICKS):
        results = response(car, seat, pose, pedals, pedals, Surroundings(0, 0, 0, 0, 0, 0, 0))
        velocity = Vector(pose[VX] + results[0], pose[VY] + results[1])
        push = (length(velocity) - speed) * TICK_RATE / ONE
        turn = -local(velocity, unit(Vector(pose[VX], pose[VY]))).y * TICK_RATE / speed
        pose[SPIN] = clamp(pose[SPIN] + results[2], SPIN_LIMIT)
        velocity = scaled(unit(local(velocity, direction(times(pose[SPIN] // TICK_RATE, TURN_PER_RADIAN)))), speed)
        pose[VX] = velocity.x
        pose[VY] = velocity.y
    return Trial(push, turn, abs(slip_of(Vector(pose[VX], pose[VY]))) / ONE)


def _rising(table: Floats, least_step: float) -> Floats:
    steps = least_step * np.arange(table.shape[1])
    return np.maximum.accumulate(table - steps, 1) + steps


def measure(driving: Driving, seat: int) -> Handling:
    top_speed = _BEYOND_THE_LOGS * driving.top_speed / ONE
    throttle, brake, steer = (table[seat] for table in driving.levels[:3])
    rows = min(int(top_speed / STEP_M_PER_S) + 2, len(steer))
    turns = np.empty((rows, steer.shape[1]))
    pushes = np.empty((rows, 3))
    for row in range(rows):
        speed = max(row * SPEED_STEP, SPEED_STEP * 3 // 4)
        steering = [(throttle[row, CRUISING_LEVEL], 0, lock) for lock in steer[row]]
        pedalling = [(0, brake[row, -1], 0), (0, 0, 0), (throttle[row, -1], 0, 0)]
        turns[row] = [trial(driving.model.car, seat, speed, np.array(pedals)).turn for pedals in steering]
        pushes[row] = [trial(driving.model.car, seat, speed, np.array(pedals)).push for pedals in pedalling]
    turns = _rising(turns, 0.005)
    pushes = _rising(pushes, 0.5)

    # Below a third of the top speed it is the lock that limits a turn, and not the grip.
    speeds = STEP_M_PER_S * np.arange(rows)
    racing = speeds >= min(top_speed / 3, speeds[-2])
    cornering = (speeds * turns[:, -1])[racing]
    downforce = max(float(np.polyfit(speeds[racing] ** 2, cornering, 1)[0]), 0.0)
    at_rest = max(float(np.median(cornering - downforce * speeds[racing] ** 2)), 1.0)
    braking = np.median(-pushes[racing, 0] / (at_rest + downforce * speeds[racing] ** 2))
    return Handling(turns, pushes, Grip(at_rest, downforce, 0.0, top_speed), max(float(braking), 0.05))
