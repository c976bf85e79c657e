"""A log's rows in order of time, in seconds, and cut at its pauses and resets. Nothing here needs its other units."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from ....system.errors import MultiverseError
from ....system.fixed import Array, Floats
from .columns import CONTROLS, POSITION, Log
from .units import SECONDS, size_of

_SLOWEST_HZ = 4
_SHORTEST_S = 1.0
_GAP_S = 0.5
_JUMP_S = 0.05  # a jump is a step that is out by what the car covers in this time, at speed
_RESTART_S = 1.0  # a clock that goes back further has started again; one that goes back less has rows out of order
_LARGEST = 1e19
_LONGEST_S = 24 * 3600


class Stretch(NamedTuple):
    times: Floats
    places: Floats  # (n, 3), in the log's own axes and units
    values: dict[str, Floats]  # the other roles


def _tick_s(log: Log, step: float) -> float:
    column = log.columns["time"]
    if size := size_of(column.unit, SECONDS):
        return size
    sizes = [size for size in (1, 1e-3, 1e-6, 1e-9) if 0.001 < step * size <= 0.5]
    if not sizes or "frame" in column.heading.lower():
        raise MultiverseError(
            f"in {log.name}, '{column.heading}' rises by {step:g} a row, which could be frames, milliseconds or "
            "seconds; say which with --unit time=60hz, time=ms or time=s"
        )
    return sizes[0]


def _clock(log: Log, rows: Array) -> tuple[Array, Floats]:
    """The rows in order, and their times in seconds."""
    steps = np.diff(log.values["time"][rows])
    if (steps < 0).sum() > (steps > 0).sum():  # the newest row is at the top
        rows, steps = rows[::-1], -steps[::-1]
    heading = log.columns["time"].heading
    if not (steps > 0).any():
        raise MultiverseError(f"in {log.name}, '{heading}' never rises; name the clock with --column time=HEADING")
    step = float(np.median(steps[steps > 0]))
    tick_s = _tick_s(log, step)
    step_s = step * tick_s
    if step_s > 1.01 / _SLOWEST_HZ:
        raise MultiverseError(
            f"by '{heading}', {log.name} has a row every {step_s:.3g} s, and it needs {_SLOWEST_HZ} a second or more; "
            "if that is not its unit, pass --unit time=UNIT"
        )
    restarts = np.where(steps * tick_s < -_RESTART_S, step - steps, 0)
    times, first = np.unique((log.values["time"][rows] + np.append(0, restarts.cumsum())) * tick_s, return_index=True)
    return rows[first], times


def _held(values: Floats) -> Floats:
    """An empty cell keeps the value above it."""
    known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))]


def _fresh(places: Floats) -> Array:
    """False where a moving car's place is written again: the game is paused, or slower than its logger."""
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1)
    moves = np.flatnonzero(steps)
    if not len(moves):
        return np.ones(len(places), bool)
    fast = steps[moves] > 0.05 * np.percentile(steps[moves], 90)
    following = np.searchsorted(moves, np.arange(len(steps)))
    frozen = (steps == 0) & np.append(True, fast)[following] & np.append(fast, True)[following]
    return np.append(True, ~frozen)


def _breaks(times: Floats, places: Floats) -> Array:
    """The first row after each gap or jump."""
    steps_s = np.diff(times)
    velocities = np.diff(places, axis=0) / steps_s[:, None]
    usual = median_filter(velocities, (5, 1), mode="mirror")
    top_speed = np.percentile(np.linalg.norm(usual, axis=1), 95)
    surprise = np.linalg.norm(velocities - usual, axis=1)
    jumps = (surprise * steps_s > _JUMP_S * top_speed) & (surprise > top_speed / 2)
    return np.flatnonzero(jumps | (steps_s > max(_GAP_S, 2.5 * np.median(steps_s)))) + 1


def _check_length(log: Log, seconds: float) -> None:
    if seconds > _LONGEST_S:
        raise MultiverseError(f"by '{log.columns['time'].heading}', {log.name} lasts over a day; give each race a log")


def _check_sizes(log: Log) -> None:
    for role, values in log.values.items():
        if np.nanmax(abs(values)) > _LARGEST:
            raise MultiverseError(f"in {log.name}, '{log.columns[role].heading}' has a number too large to be true")


def controls_of(log: Log) -> tuple[Floats, dict[str, Floats]]:
    """The times and the controls of a log that has nothing else."""
    _check_sizes(log)
    rows, times = _clock(log, np.flatnonzero(~np.isnan(log.values["time"])))
    _check_length(log, times[-1] - times[0])
    return times, {role: _held(values)[rows] for role, values in log.values.items() if role in CONTROLS}


def stretches_of(log: Log) -> list[Stretch]:
    _check_sizes(log)
    needed = [values for role, values in log.values.items() if role not in (*CONTROLS, "speed")]
    whole = np.flatnonzero(~np.isnan(needed).any(axis=0))
    if len(whole) < 2:
        raise MultiverseError(f"{log.name} has no two rows that give the time, the place and the angles together")
    rows, times = _clock(log, whole)
    places = np.stack([log.values[axis][rows] if axis in log.values else 0 * times for axis in POSITION], axis=1)
    fresh = _fresh(places)
    rows, times, places = rows[fresh], times[fresh], places[fresh]
    others = {role: _held(values)[rows] for role, values in log.values.items() if role not in ("time", *POSITION)}
    parts = np.split(np.arange(len(rows)), _breaks(times, places)) if len(rows) > 1 else []
    stretches = [
        Stretch(times[part], places[part], {role: values[part] for role, values in others.items()})
        for part in parts
        if times[part[-1]] - times[part[0]] >= _SHORTEST_S and np.ptp(places[part], axis=0).any()
    ]
    if stretches:
        _check_length(log, stretches[-1].times[-1] - stretches[0].times[0])
    return stretches
