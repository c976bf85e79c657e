"""A straight between two of a track's points. The road is a smooth curve, so this is a matter of placing points."""

import numpy as np

from ...system.fixed import Floats
from ...tracks.faults import TrackError
from ...tracks.survey import at, travelled

_SHORTEST_M = 30
_CORNER_M = 22.0  # the bend into a straight begins so far before its end, and is over so far after it


def _corner(before: Floats, tip: Floats, after: Floats) -> list[Floats]:
    """Three points that round it off. Their short steps keep the bend out of the spans on either side."""
    return [before, (before + 2 * tip + after) / 4, after]


def straightened(points: Floats, line: Floats, firsts: list[int], one: int, other: int) -> tuple[Floats, int]:
    """The points with a straight in place of the shorter way from `one` to `other`, and the index of its `other` end.

    `line` is the curve through the points, and `firsts` has each point's place in it. All are in metres.
    """
    length_m = float(np.linalg.norm(points[other] - points[one]))
    if length_m < _SHORTEST_M:
        raise TrackError(f"a straight is at least {_SHORTEST_M} m long, and this one is {length_m:.0f} m")
    line = np.concatenate([line, line[:1]])
    ends = travelled(line)
    lap_m = ends[-1]
    along = ends[firsts]
    start, end = (one, other) if (along[other] - along[one]) % lap_m <= lap_m / 2 else (other, one)
    reach_m = min(_CORNER_M, length_m / 4)
    inward = (points[end] - points[start]) * reach_m / length_m
    before, after = at(line, np.array([along[start] - reach_m, along[end] + reach_m]) % lap_m)
    past_end = (along - along[end]) % lap_m
    clear_m = 1.5 * reach_m  # a point nearer than this to either end would crowd its corner
    kept = [index for index in np.argsort(past_end) if clear_m < past_end[index] < past_end[start] - clear_m]
    middle = [] if 0 in kept else [(points[start] + points[end]) / 2]  # the start line moves there
    entry = _corner(before, points[start], points[start] + inward)
    leaving = _corner(points[end] - inward, points[end], after)
    drawn = np.array([*entry, *middle, *leaving, *points[kept]])
    first = len(entry) if middle else len(entry) + len(leaving) + kept.index(0)
    chosen = len(entry) + len(middle) + 1 if end == other else 1
    return np.roll(drawn, -first, axis=0), (chosen - first) % len(drawn)
