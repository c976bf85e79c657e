"""The four laws of the reference physics, which the dynamics' four networks learn to imitate.

Each gives one tick's change of velocity (m/s) and of spin (rad/s). Left and anticlockwise are positive.
"""

import math

from ....system.fixed import TICK_RATE
from ....system.jit import kernel

DT = 1 / TICK_RATE
_DRAG = 0.002  # m/s^2 for each (m/s)^2
_WAKE_LENGTH_M = 45.0


@kernel
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def ramp(value: float, low: float, high: float) -> float:
    """0 at `low` and before it, 1 at `high` and beyond."""
    return min(max((value - low) / (high - low), 0.0), 1.0)


@kernel
def tyres(
    forward: float, left: float, spin: float, throttle: float, brake: float, steer: float, off_road: float, wet: float
) -> tuple[float, float, float]:
    """Engine, brakes, air and grip, as (forward, left, spin). Steering is -1 to 1 (left), and the last two 0 to 1."""
    speed = math.hypot(forward, left)
    slip = math.atan2(left, abs(forward) + 2)
    surface = (1 - 0.22 * wet) * (1 - 0.35 * off_road)
    dry_grip = 19.5 + 0.002 * speed**2  # the second term is downforce
    grip = dry_grip * surface

    drive = throttle * min(12.5 - 0.11 * forward, 12.5 * surface)
    braking = brake * ramp(forward, 0, 2)
    slowing = braking * (grip + 0.6 * drive) * (1 - 0.35 * ramp(abs(slip), 0, 0.4))  # against the car's course
    push = drive - slowing * math.cos(slip)
    push -= brake * 8 * ramp(forward, -11, -6) * (1 - ramp(forward, 0, 2))  # the brake reverses from rest
    push -= _DRAG * forward * speed + off_road * 0.33 * forward
    push -= clip(2 * forward, 1.0) * (0.5 + off_road + (1 - throttle) * (1 - brake))  # rolling, and engine braking
    push -= 0.25 * grip * abs(math.sin(slip)) * clip(forward / 5, 1.0)  # a slide scrubs off speed

    wheelspin = (max(drive, 0.0) / (12.5 * surface)) ** 2
    side_grip = grip * (1 - 0.25 * braking - 0.08 * wheelspin)
    slide = -side_grip * math.tanh(left / (0.055 * abs(forward) + 1)) - slowing * math.sin(slip)

    # Full lock asks a little more than dry tyres can give, so the tail steps out until the car's own stability
    # balances it. Braking and wheelspin weaken that stability, and in a deep slide the car is slow to answer.
    turning_circle = math.hypot(5.5, speed**2 / (1.25 * dry_grip))
    pivot = 3 * (throttle - brake) * ramp(speed, 5, 1)  # so that a car can turn away from a wall that it faces
    stability = 1.8 * (1 - 0.35 * braking - 0.4 * wheelspin * (1 - braking))
    wanted = steer * (forward + pivot) / turning_circle
    wanted += stability * math.sin(2 * slip) / 2 * clip(forward / 6, 1.0)
    wanted += 1.2 * steer * ramp(steer * slip, 0.12, 0.5) * ramp(forward, 0, 6)  # opposite lock bites harder
    response = 0.24 * (1 - 0.7 * ramp(abs(slip), 0.25, 0.7) * ramp(speed, 3, 10))
    return push * DT, slide * DT, (wanted - spin) * response


@kernel
def wake(ahead: float, aside: float, forward: float, rival_forward: float) -> float:
    """The speed that a car keeps, of what the air would take, with a rival this far ahead and aside."""
    along = ramp(ahead, 2, 4.5) * ramp(ahead, _WAKE_LENGTH_M, 0)
    across = ramp(abs(aside), 2.6 + 0.04 * ahead, 1 + 0.02 * ahead)
    return 0.6 * along * across * ramp(rival_forward, 8, 25) * _DRAG * max(forward, 0.0) ** 2 * DT


@kernel
def wall(approach: float, depth: float, slide: float, lever: float) -> tuple[float, float, float]:
    """A wall's push on one end of a car, as (away, along, spin).

    `approach` is the speed beyond that which would just reach the wall in one tick, `depth` how far the end is inside
    it, `slide` the speed along it, and `lever` the push's arm about the car's centre.
    """
    push = max(approach * (1 + 0.15 * ramp(approach, 1, 6)) + 8 * min(depth, 1.0), 0.0)
    scrape = math.tanh(push / 20) + 0.015 * ramp(push, 0, 0.3)
    return push, -slide * min(scrape, 0.9), 2 * math.tanh(0.12 * push * lever)


@kernel
def contact(approach: float, depth: float, slide: float, lever: float) -> tuple[float, float, float]:
    """As `wall`, for one of two cars. The other gets the opposite push and the same spin."""
    push = max(approach * (1 + 0.25 * ramp(approach, 1, 6)) + 8 * min(depth, 1.0), 0.0) / 2
    return push, -0.15 * push * math.tanh(slide / 4), 2.5 * math.tanh(0.12 * push * lever)
