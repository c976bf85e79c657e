"""A log's unit of length, and which way is up."""

import numpy as np

from ....system.errors import MultiverseError
from ....system.fixed import Floats
from .columns import POSITION, Log
from .samples import Samples
from .units import METRES, METRES_A_SECOND, size_of

# For each axis that may point up, the right-handed turn that brings it to z.
_UPRIGHT = {"x": [[0, 1, 0], [0, 0, 1], [1, 0, 0]], "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]], "z": np.eye(3)}
_USUAL_UNITS = ("m", "ft", "cm", "mm")
_TOP_SPEEDS = (6, 125)  # m/s, of anything from a kart to a dragster
_ROAD_CAR_ACCELERATION = 25  # m/s², which a car with no wings seldom passes
_ANY_ACCELERATION = 70


def _guessed_unit(log: Log, samples: Samples, notes: list[str]) -> float:
    heading = next(log.columns[axis].heading for axis in POSITION if axis in log.columns)
    speed = np.percentile(samples.speeds, 95)
    if "speed" in log.columns and (speed_unit := size_of(log.columns["speed"].unit, METRES_A_SECOND)):
        size = float(np.median(abs(samples.values["speed"]) * speed_unit / samples.speeds))
        for unit, usual in METRES.items():
            if abs(size / usual - 1) < 0.04:
                notes.append(f"by '{log.columns['speed'].heading}', positions are in {unit}")
                return usual
    acceleration = np.percentile(np.linalg.norm(samples.accelerations, axis=1), 90)
    low, high = _TOP_SPEEDS
    fitting = [
        unit
        for unit in _USUAL_UNITS
        if low <= speed * METRES[unit] <= high and acceleration * METRES[unit] <= _ANY_ACCELERATION
    ]
    if "m" in fitting and acceleration <= _ROAD_CAR_ACCELERATION:
        fitting = ["m"]
    if len(fitting) != 1:
        choices = fitting or _USUAL_UNITS
        speeds = " or ".join(f"{3.6 * speed * METRES[unit]:,.0f} km/h in {unit}" for unit in choices)
        raise MultiverseError(
            f"in {log.name}, the unit of '{heading}' is unclear: the car reaches {speeds}; "
            f"say which with --unit x={choices[0]} or the like"
        )
    notes.append(
        f"positions are taken to be in {fitting[0]}, so the car reaches {3.6 * speed * METRES[fitting[0]]:.0f} km/h"
    )
    return METRES[fitting[0]]


def metres_per_unit(log: Log, samples: Samples, notes: list[str]) -> Floats:
    """For x, y and z. One that states no unit has that of the first that does."""
    stated = [size_of(log.columns[axis].unit, METRES) if axis in log.columns else None for axis in POSITION]
    usual = next(filter(None, stated), None) or _guessed_unit(log, samples, notes)
    return np.array([size or usual for size in stated])


def vertical_axis(log: Log, samples: Samples) -> str:
    """A track is much wider than it is high."""
    spreads = np.sqrt(np.mean(samples.velocities**2, axis=0))
    least, second, _ = np.argsort(spreads)
    if spreads[least] >= spreads[second] / 2:
        one, other = POSITION[least], POSITION[second]
        raise MultiverseError(
            f"in {log.name}, either {one} or {other} could be the height; pass --up {one} or --up {other}"
        )
    return POSITION[least]


def upright(up: str, handed: str) -> Floats:
    """The matrix from a log's axes to right-handed ones with z up."""
    sign = -1 if up.startswith("-") else 1
    return np.diag([1, sign * (-1 if handed == "left" else 1), sign]) @ np.array(_UPRIGHT[up[-1]], float)
