"""One clean lap from a line as it was recorded: with jitter, a way in from the paddock, and more or less than a lap.

Lines are (n, 2) metres.
"""

import math
from typing import NamedTuple

import numpy as np

from ..system.fixed import Floats
from .document import LONGEST_M, SHORTEST_M
from .faults import TrackError
from .survey import steps

_STEP_M = 2.0  # of a line that has been resampled
_SAME_ROAD_M = 14.0  # two passes over one piece of road are recorded at most so far apart
_SAME_ROAD_FOR_M = 200.0  # and stay so for this long, which a crossing does not
_LONGEST_WAY_IN_M = 3_000.0
_SEAM_M = 120.0  # the gap between two passes is spread over this much of the lap's end
_DRIFT_M = 14.0
_WORST_JITTER_M = 12.0  # beyond it, a zigzag was meant


class Lap(NamedTuple):
    line: Floats
    jitter_m: float  # of the recording, which has been smoothed if this is not zero


def _travelled(line: Floats) -> Floats:
    return np.concatenate([[0], np.cumsum(steps(line))])


def _at(line: Floats, distances: Floats) -> Floats:
    travelled = _travelled(line)
    return np.stack([np.interp(distances, travelled, column) for column in line.T], axis=1)


def _sideways(line: Floats, stride: int) -> Floats:
    """How far each point is off the chord between the two that are `stride` before and after it."""
    chords = line[2 * stride :] - line[: -2 * stride]
    offsets = line[stride:-stride] - line[: -2 * stride]
    areas = chords[:, 0] * offsets[:, 1] - chords[:, 1] * offsets[:, 0]
    return areas / np.maximum(np.linalg.norm(chords, axis=1), 1e-9)


def _deviation(sideways: Floats) -> float:
    """An offset from a chord has 1.5 times one fix's variance, and a normal error's median is 0.6745 deviations."""
    return float(np.median(np.abs(sideways))) / (0.6745 * math.sqrt(1.5))


def _jitter(line: Floats) -> float:
    """The standard deviation of a fix's error, or zero. Roads keep bending one way, while errors alternate."""
    if len(line) < 30:
        return 0.0
    sideways = _sideways(line, 1)
    jitter = _deviation(sideways)
    edges = np.diff(line, axis=0)
    alternates = np.mean(sideways[1:] * sideways[:-1] < 0) > 0.45
    scribbles = np.mean((edges[1:] * edges[:-1]).sum(axis=1) < 0) > 0.3  # at a walk, errors are longer than steps
    if not (alternates or scribbles) or not 0.1 < jitter < _WORST_JITTER_M:
        return 0.0
    # A receiver's error also drifts, which shows only between fixes that are further apart.
    stride = min(math.ceil(_DRIFT_M / np.median(steps(line))), len(line) // 30)
    return round(min(max(jitter, _deviation(_sideways(line, stride))), 4 * jitter), 2)


def _without_strays(line: Floats, jitter_m: float) -> Floats:
    """Drop the fixes that leap far out and straight back."""
    lengths = steps(line)
    direct = np.linalg.norm(line[2:] - line[:-2], axis=1)
    stray = np.minimum(lengths[:-1], lengths[1:]) > direct + 5 * jitter_m + 3
    return line[np.concatenate([[True], ~stray, [True]])]


def _gathered(line: Floats, radius_m: float) -> Floats:
    """Each run of fixes near one spot as its mean, so that standing still draws no scribble."""
    means = [line[0].tolist()]
    count = 1
    for x, y in line[1:].tolist():
        mean = means[-1]
        if math.dist((x, y), mean) > radius_m:
            means.append([x, y])
            count = 1
        else:
            count += 1
            mean[0] += (x - mean[0]) / count
            mean[1] += (y - mean[1]) / count
    return np.array(means)


def _without_backtracking(line: Floats, reach_m: float) -> Floats:
    """Drop the points at which a short step turns back."""
    while len(line) > 3:
        edges = np.diff(line, axis=0)
        lengths = steps(line)
        back = ((edges[:-1] * edges[1:]).sum(axis=1) < 0) & (np.minimum(lengths[:-1], lengths[1:]) < reach_m)
        if not back.any():
            break
        line = line[np.concatenate([[True], ~back, [True]])]
    return line


def _second_pass(line: Floats) -> tuple[float, float] | None:
    """How far along the line it first reaches a road that it drives twice, and how far when it is there again.

    Neighbouring parts of a circuit run opposite ways, so the same way over the same ground is the same road.
    """
    length = min(float(steps(line).sum()), 2 * LONGEST_M)
    even = _at(line, np.arange(0, length, _STEP_M))
    lap = int(SHORTEST_M / _STEP_M)
    for first in range(0, min(len(even) - lap, int(_LONGEST_WAY_IN_M / _STEP_M)), 5):
        gaps = np.append(np.linalg.norm(even[first + lap :] - even[first], axis=1), np.inf)
        nearest = (gaps[1:-1] <= gaps[:-2]) & (gaps[1:-1] < gaps[2:]) & (gaps[1:-1] < _SAME_ROAD_M)
        for again in (np.flatnonzero(nearest) + first + lap + 1).tolist():
            if np.ptp(even[first:again], axis=0).max() < 3 * _SAME_ROAD_M:
                continue  # it never left
            second = even[again : again + int(_SAME_ROAD_FOR_M / _STEP_M)]
            apart = np.linalg.norm(second - even[first : first + len(second)], axis=1)
            # A short second pass, at the very end, shows no direction: only the line's own start may claim it.
            if apart.max() < _SAME_ROAD_M + 2 * _STEP_M and (first == 0 or len(second) * _STEP_M > 4 * _SAME_ROAD_M):
                return first * _STEP_M, again * _STEP_M
    return None


def _one_lap(line: Floats) -> Floats:
    travelled = _travelled(line)
    if (passes := _second_pass(line)) is None:
        gap = math.dist(line[0], line[-1])
        if gap > max(3 * steps(line).max(), travelled[-1] / 4):
            raise TrackError(f"the line is not a lap: it ends {gap:,.0f} m from its start", (line[-1, 0], line[-1, 1]))
        return line
    start, end = passes
    inner = (travelled > start) & (travelled < end)
    distances = np.union1d(travelled[inner], [start, max(end - _SEAM_M, start), end])
    lap = _at(line, distances)
    blend = np.clip((distances - end) / _SEAM_M + 1, 0, 1)
    return lap + (lap[0] - lap[-1]) * blend[:, None]


def _smoothed(lap: Floats, wavelength_m: float) -> Floats:
    """Without its wiggles shorter than the wavelength. The cut is steep, so that corners keep their size."""
    closed = np.concatenate([lap, lap[:1]])
    length = float(steps(closed).sum())
    even = _at(closed, np.linspace(0, length, max(int(length / _STEP_M), 3), endpoint=False))
    spectrum = np.fft.rfft(even, axis=0)
    gain = 1 / (1 + (np.arange(len(spectrum)) * wavelength_m / length) ** 6)
    return np.fft.irfft(spectrum * gain[:, None], len(even), axis=0).round(3)


def clean_lap(line: Floats) -> Lap:
    """A surveyed lap comes back as it is."""
    line = line[np.concatenate([[True], steps(line) > 0])]
    if jitter_m := _jitter(line):
        line = _gathered(_without_strays(line, jitter_m), 3 * jitter_m + 1)
        line = _without_backtracking(line, 4 * jitter_m + 1)
    if len(line) < 3:
        raise TrackError(f"a track needs at least 3 different points, and this one has {len(line)}")
    lap = _one_lap(line)
    length = steps(lap).sum() + math.dist(lap[0], lap[-1])
    if not SHORTEST_M <= length <= LONGEST_M:
        raise TrackError(f"a lap is {SHORTEST_M} to {LONGEST_M:,} m long, and this one is {length:,.0f} m")
    return Lap(_smoothed(lap, 25 + 12 * jitter_m) if jitter_m else lap, jitter_m)
