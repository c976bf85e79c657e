"""Searches for the best lap of a track, as the yardstick for the `hard` bot.

It nudges one stretch of a plan at a time, across the road or in speed, and keeps what laps sooner in the reference
physics. Kerbs, grass, slides and walls are all allowed, if they pay.
"""

import numpy as np

from ....drivers.parts.bearings import bearings, levels, value_at
from ....drivers.parts.line import Line
from ....drivers.tour.bot import line_of
from ....drivers.tour.line import TOP_SPEED, line_through, speed_limits
from ....drivers.tour.pilot import pedal, steering
from ....system.fixed import TICK_RATE, Floats, Ints
from ....system.jit import kernel
from ....tracks.document import Track
from ....tracks.geometry import Geometry
from . import physics

_RUN_UP_STATIONS = 150


@kernel
def _lap_seconds(geometry: Geometry, line: Line, limits: Floats, cars: Floats, stations: Ints, run_up: int) -> float:
    """Once round, timed from `run_up` stations after where the car is."""
    count = len(limits)
    controls = np.zeros((1, 4), np.int8)
    last = float(stations[0])
    covered = 0.0
    started = 0.0
    for tick in range(10 * count):
        car = bearings(geometry, cars[0], stations[0])
        step = (car.station - last + count / 2) % count - count / 2
        last = car.station
        if covered < run_up <= covered + step:
            started = tick + (run_up - covered) / step
        if covered + step >= run_up + count:
            return (tick + (run_up + count - covered) / step - started) / TICK_RATE
        covered += step
        steer = steering(line, car, value_at(line.left, car.station))
        controls[0, 0], controls[0, 1], controls[0, 2] = levels(pedal(line, limits, car, 1.0, TOP_SPEED), steer)
        physics.advance(geometry, cars, stations, controls, 0.0)
    return np.inf


def _trial(geometry: Geometry, left: Floats, pace: Floats) -> float:
    line = line_through(geometry, left)
    limits = speed_limits(line, 0.0, 0.9, 0.92) * pace
    # The lap is timed from its tightest corner, where the run-up has the least say in the car's speed.
    tightest = int(np.argmax(abs(geometry.curvature)))
    stations = np.array([(tightest - _RUN_UP_STATIONS) % len(left)])
    cars = physics.placed(geometry, stations, left[stations])
    return _lap_seconds(geometry, line, limits, cars, stations, _RUN_UP_STATIONS)


def best_lap(track: Track, trials: int, seed: int = 0) -> float:
    """Its seconds. The plan behind it leaves no margin, and may crash from any other start."""
    rng = np.random.default_rng(seed)
    geometry = track.geometry
    count = len(geometry.x)
    left = line_of(track).left
    pace = np.ones(count)
    best = _trial(geometry, left, pace)
    for _ in range(trials):
        away = (np.arange(count) - rng.integers(count) + count // 2) % count - count // 2
        reach = rng.uniform(8, 50)
        bump = np.cos(np.pi / 2 * np.clip(away / reach, -1, 1)) ** 4
        moved = left + bump * rng.normal(0, reach / 35) * (rng.random() < 0.7)
        quickened = pace + bump * rng.normal(0.01, 0.04) * (rng.random() < 0.5)
        seconds = _trial(geometry, moved, quickened)
        if seconds < best:
            best = seconds
            left = moved
            pace = quickened
    return best
