"""One clean lap from a line as it was recorded: with jitter, a way in from the paddock, and more or less than a lap.

Lines are (n, 2) metres.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from ..system.fixed import Floats
from .document import LONGEST_M, SHORTEST_M
from .faults import TrackError
from .formats.sketch import counted
from .laps import most_driven_loop
from .strays import ends_face, without_leaps, without_tails
from .survey import at, smoothed, steps, travelled

_STEP_M = 2.0  # of a line that has been resampled
_SAME_ROAD_M = 14.0  # two passes over one piece of road are recorded at most so far apart
_SAME_ROAD_FOR_M = 200.0  # and stay so for this long, which a crossing does not
_LONGEST_WAY_IN_M = 3_000.0
_SEAM_M = 120.0  # the gap between two passes is spread over this much of the lap's end
_DRIFT_M = 14.0
_WORST_JITTER_M = 12.0  # beyond it, a zigzag was meant
_ON_THE_ROAD_M = 8.0  # a lap that keeps this near the mean of all the laps is the same road
_JOINING_M = 50.0  # of a first lap, in which it may still be coming from the paddock
_NOTED_M = 30.0  # less than this, left out or made up, is not worth a word
_NOISY_M = 4.0  # laps that scatter by more were not simply driven on different lines


class Lap(NamedTuple):
    line: Floats
    jitter_m: float  # of the recording, which has been smoothed if this is not zero
    notes: tuple[str, ...] = ()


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
    even = at(line, np.arange(0, length, _STEP_M))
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
    ends = travelled(line)
    if (passes := _second_pass(line)) is None:
        gap = math.dist(line[0], line[-1])
        if gap > max(3 * steps(line).max(), ends[-1] / 4):
            raise TrackError(f"the line is not a lap: it ends {gap:,.0f} m from its start", (line[-1, 0], line[-1, 1]))
        return line
    start, end = passes
    inner = (ends > start) & (ends < end)
    distances = np.union1d(ends[inner], [start, max(end - _SEAM_M, start), end])
    lap = at(line, distances)
    blend = np.clip((distances - end) / _SEAM_M + 1, 0, 1)
    return lap + (lap[0] - lap[-1]) * blend[:, None]


def _length(lap: Floats) -> float:
    return float(steps(lap).sum()) + math.dist(lap[0], lap[-1])


def _distinct(line: Floats) -> Floats:
    return line[np.concatenate([[True], steps(line) > 0])]


def _calmed(line: Floats) -> Lap:
    if jitter_m := _jitter(line):
        line = _gathered(_without_strays(line, jitter_m), 3 * jitter_m + 1)
        line = _without_backtracking(line, 4 * jitter_m + 1)
    if len(line) < 3:
        raise TrackError(f"a track needs at least 3 different points, and this one has {len(line)}")
    return Lap(line, jitter_m)


def _first_lap(line: Floats, jitter_m: float, whole_m: float) -> Lap:
    lap = _one_lap(line)
    length = _length(lap)
    if not SHORTEST_M <= length <= LONGEST_M:
        raise TrackError(f"a lap is {SHORTEST_M} to {LONGEST_M:,} m long, and this one is {length:,.0f} m")
    notes = []
    if whole_m - length > _NOTED_M:
        notes.append(f"took one lap, and left out the other {whole_m - length:,.0f} m")
    if (gap_m := math.dist(lap[0], lap[-1])) > max(_NOTED_M, 1.5 * steps(lap).max()):
        is_recorded = jitter_m or (len(lap) > 100 and gap_m > 5 * steps(lap).max())
        if is_recorded and gap_m > length / 25 and not ends_face(lap, 0.9):
            raise TrackError(f"the recording stops {gap_m:,.0f} m short of a lap, in a bend", (lap[-1, 0], lap[-1, 1]))
        notes.append(f"joined its end to its start with a straight of {gap_m:,.0f} m")
    return Lap(smoothed(lap, 25 + 12 * jitter_m) if jitter_m else lap, jitter_m, tuple(notes))


def _whole_session(line: Floats, jitter_m: float) -> Lap | None:
    """The laps' mean takes out the jitter, so each lap is tidied less than one on its own, and keeps its hairpins."""
    reach_m = 2 * jitter_m + 2
    line = _gathered(_without_strays(line, 3 * jitter_m + 3), reach_m)
    line = _without_backtracking(line, reach_m)
    if (loop := most_driven_loop(_distinct(line), jitter_m)) is None:
        return None
    notes = [f"took the mean of {loop.laps} laps" if loop.laps > 1 else "took one lap"]
    if loop.rest_m > _NOTED_M:
        notes[0] += f", and left out the other {loop.rest_m:,.0f} m"
    if loop.scatter_m > _NOISY_M:
        notes.append(f"its laps are typically {loop.scatter_m:.0f} m from their mean, so check the map")
    return Lap(loop.line, jitter_m / math.sqrt(loop.laps), tuple(notes))


def _keeps_to(lap: Floats, road: Floats) -> bool:
    if not math.isclose(_length(lap), _length(road), rel_tol=0.02):
        return False
    along = np.arange(0, _length(lap), 5 * _STEP_M)
    ours = at(np.concatenate([lap, lap[:1]]), along) @ np.array([1, 1j])
    theirs = at(np.concatenate([road, road[:1]]), np.arange(0, _length(road), _STEP_M)) @ np.array([1, 1j])
    gaps_m = np.array([np.abs(theirs - point).min() for point in ours.tolist()])
    at_seam = (along < _JOINING_M) | (along > along[-1] - _SEAM_M)
    return bool((gaps_m < np.where(at_seam, _SAME_ROAD_M + 2 * _STEP_M, _ON_THE_ROAD_M)).all())


def clean_laps(line: Floats) -> list[Lap]:
    """The lap, and perhaps a second reading in case the first cannot be built. A surveyed lap comes back as it is.

    Records hang on a track's identity. So the plain first lap stands whenever the rest of the session bears it out.
    """
    line = _distinct(line)
    whole = _calmed(line)
    whole_m = float(steps(whole.line).sum())
    sound = _distinct(without_leaps(line))
    calm = whole if len(sound) == len(line) else _calmed(sound)
    best = _whole_session(sound, calm.jitter_m)
    if best is None:
        calm_m = float(steps(calm.line).sum())
        passes = _second_pass(calm.line)
        road = calm.line if passes and calm_m - passes[1] > _NOTED_M else without_tails(calm.line)
        best = _first_lap(road, calm.jitter_m, calm_m)
        if road is whole.line:
            return [best]
    if leaps := len(line) - len(sound):
        best = best._replace(notes=(f"left out {counted(leaps, 'position')} off the road", *best.notes))
    with contextlib.suppress(TrackError):
        first = _first_lap(whole.line, whole.jitter_m, whole_m)
        if _keeps_to(first.line, best.line):
            return [first, best]
    return [best]
