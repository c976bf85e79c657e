"""A log's pedals and steering, with ranges and signs found from what the car did."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....system.errors import MultiverseError
from ....system.fixed import Floats
from .columns import Log
from .samples import Samples, ahead_and_left, correlation, rank_correlation
from .stretches import Stretch
from .units import RADIANS, range_of

_PEDAL_TOPS = (1, 100, 255, 1023, 32767, 65535)
_STEERING_TOPS = (1, 100, 127, 32767)
_OVERSHOOT = 1.02
_SURE = 0.2  # a correlation that settles a sign

Range = tuple[float, float]


class Ranges(NamedTuple):
    """What a column reads with a pedal up and down, and at full left and full right lock."""

    throttle: Range
    brake: Range
    steer: Range

    def controls(self, values: dict[str, Floats]) -> Floats:
        throttle = _share(values["throttle"], self.throttle)
        brake = _share(values.get("brake", values["throttle"]), self.brake)
        left, right = self.steer
        steer = (values["steer"] - (left + right) / 2) / ((right - left) / 2)
        return np.stack([throttle, brake, np.clip(steer, -1, 1)], axis=1)

    @property
    def steers_left(self) -> bool:
        return self.steer[0] > self.steer[1]


def _share(values: Floats, ends: Range) -> Floats:
    return np.clip((values - ends[0]) / (ends[1] - ends[0]), 0, 1)


def _top(most: float, usual: Sequence[int]) -> float:
    """A usual full scale, if the readings come near one. Otherwise the largest reading."""
    return next((top for top in usual if most <= top * _OVERSHOOT and (top == 1 or most > top / 4)), most)


def _pedal(role: str, log: Log, values: Floats, effect: float) -> Range:
    """`effect` is the column's correlation with what the pedal should do."""
    low, high = float(values.min()), float(values.max())
    top = _top(max(high, -low), _PEDAL_TOPS)
    if log.columns[role].unit in ("%", "pct", "percent") and top == 1:
        ends: Range = (0, 1)  # some games call a share a percentage
    elif stated := range_of(log.columns[role].unit, signed=False):
        ends = stated
    elif low < -top / 4:  # a gamepad's trigger, or a pedal that counts downwards
        ends = (-top, top if high > top / 4 else 0)
    else:
        ends = (0, top)
    return ends[::-1] if effect < -_SURE and ends[0] < ends[1] else ends


def _steering(log: Log, values: Floats, turning: Floats, turning_values: Floats) -> Range:
    column = log.columns["steer"]
    low, high = float(values.min()), float(values.max())
    if stated := range_of(column.unit, signed=True):
        ends = stated
    elif column.unit in RADIANS:
        ends = (-max(high, -low), max(high, -low))
    else:
        # What the column reads while the car goes straight tells whether its middle is zero.
        straight = float(np.median(turning_values[abs(turning) <= np.percentile(abs(turning), 20)]))
        if low >= 0 and straight > high / 4:
            ends = (0, min(_PEDAL_TOPS, key=lambda top: abs(np.log(top / 2 / straight))))
            ends = ends if abs(ends[1] / 2 / straight - 1) < 0.05 else (0, 2 * straight)
        else:
            ends = (-_top(max(high, -low), _STEERING_TOPS), _top(max(high, -low), _STEERING_TOPS))
    # Ranks, since a slow car takes much more lock than a fast one.
    rightwards = rank_correlation(turning_values, turning)
    if high == low or (abs(rightwards) < _SURE and not column.signed):
        raise MultiverseError(
            f"in {log.name}, the car does not turn with '{column.heading}'; name the steering with "
            "--column steer=HEADING, with + before it if it rises to the right and - if to the left"
        )
    return ends[::-1] if rightwards < 0 and ends[0] < ends[1] and not column.signed else ends


def ranges_of(log: Log, stretches: Sequence[Stretch], samples: Samples, yaws: Floats, notes: list[str]) -> Ranges:
    def everywhere(role: str) -> Floats:
        return np.concatenate([stretch.values[role] for stretch in stretches])

    gaining, leftwards = ahead_and_left(samples.accelerations, yaws)
    throttles = everywhere("throttle")
    if not throttles.any():
        raise MultiverseError(
            f"in {log.name}, '{log.columns['throttle'].heading}' is always 0; "
            "name the throttle with --column throttle=HEADING"
        )
    throttle = _pedal("throttle", log, throttles, correlation(samples.values["throttle"], gaining))
    if "brake" not in log.columns:
        up, down = throttle
        rest = (up + down) / 2 if up * down < 0 else up
        throttle, brake = (rest, down), (rest, 2 * rest - down)
    else:
        brakes = everywhere("brake")
        brake = _pedal("brake", log, brakes, -correlation(samples.values["brake"], gaining))
        # A brake that was never pressed hard has the throttle's scale, unless it has a unit of its own.
        fits = (
            min(throttle) <= brakes.min() and brakes.max() <= max(throttle) and (brakes.max() > 1 or brakes.min() < 0)
        )
        if fits and log.columns["brake"].unit in ("", log.columns["throttle"].unit):
            brake = (
                throttle
                if (brake[0] < brake[1]) == (throttle[0] < throttle[1]) or not np.ptp(brakes)
                else throttle[::-1]
            )
    steer = _steering(log, everywhere("steer"), -leftwards / samples.speeds**2, samples.values["steer"])
    ranges = Ranges(throttle, brake, steer)
    for role, ends, plain in zip(ranges._fields, ranges, ((0, 1), (0, 1), (-1, 1)), strict=True):
        if ends != plain:
            way = "left to right" if role == "steer" else "up to down"
            notes.append(f"the {role} reads {ends[0]:g} to {ends[1]:g}, from {way}")
    return ranges
