"""The lap's middle line, from where the cars drove. No one drive need go all the way round.

Places and directions are complex numbers, in metres.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

from ....system.errors import MultiverseError
from ....system.fixed import ONE, Array, Floats
from ....worlds.learned.driving.course import FEWEST_STATIONS, MOST_STATIONS
from ..drives import Drive

SPACING_M = 2.0
_SLOWEST_M_PER_S = 2.0
_MOST_MARKS = 200_000
_STRIDE_M = 4.0
_REACH_M = 12.0  # the marks this near, which point nearly the same way, are of the same stretch
_SAME_WAY = 0.6  # a cosine
_ATTEMPTS = 8
_APART_STATIONS = 30  # stations that are this far apart along the lap must not meet


class Marks(NamedTuple):
    """Where the cars drove nose first, SPACING_M apart."""

    places: Array
    ways: Array
    speeds: Floats


def _plane(places: Array) -> Floats:
    return np.stack([places.real, places.imag], -1)


def marks_of(drives: Sequence[Drive]) -> Marks:
    parts = [Marks(np.empty(0, complex), np.empty(0, complex), np.empty(0))]
    for drive in drives:
        path = drive.poses[:, 0] + 1j * drive.poses[:, 1]
        travelled = np.r_[0, abs(np.diff(path)).cumsum()]
        times = np.interp(np.arange(0, travelled[-1], SPACING_M), travelled, drive.times)
        places = np.interp(times, drive.times, path)
        moves = np.diff(places)
        speeds = (moves * np.exp(-1j * np.interp(times[1:], drive.times, drive.poses[:, 3]))).real / np.diff(times)
        kept = speeds > _SLOWEST_M_PER_S
        parts.append(Marks(places[1:][kept], moves[kept] / abs(moves[kept]), speeds[kept]))
    marks = [np.concatenate(part) for part in zip(*parts, strict=True)]
    return Marks(*(part[:: len(part) // _MOST_MARKS + 1] for part in marks))


def _follow(marks: Marks, tree: KDTree, first: int) -> tuple[Array, bool]:
    """The way on from a mark, down the middle of the traffic, and whether it is a loop."""
    place, way = marks.places[first], marks.ways[first]
    places = np.empty(int(MOST_STATIONS * SPACING_M / _STRIDE_M), complex)
    ways = np.empty_like(places)
    for count in range(len(places)):
        near = np.array(tree.query_ball_point(_plane(place), _REACH_M), int)
        near = near[(marks.ways[near] / way).real > _SAME_WAY]
        if not len(near):
            return np.r_[places[:count], place], False
        offsets = (marks.places[near] - place) / way
        weights = marks.speeds[near] * np.exp(-((offsets.real / _STRIDE_M) ** 2))
        place += 1j * way * np.average(offsets.imag, weights=weights)
        way = np.exp(1j * np.angle(marks.ways[near] @ weights))
        places[count], ways[count] = place, way
        earlier = max(count - int(FEWEST_STATIONS * SPACING_M / _STRIDE_M) - 2, 0)
        met = (abs(places[:earlier] - place) < 0.7 * _STRIDE_M) & ((ways[:earlier] / way).real > _SAME_WAY)
        if met.any():
            return places[met.argmax() : count - 1], True
        place += _STRIDE_M * way
    return places, False


def _evenly(loop: Array) -> Array:
    closed = np.r_[loop, loop[0]]
    travelled = np.r_[0, abs(np.diff(closed)).cumsum()]
    count = int(np.clip(round(travelled[-1] / SPACING_M), FEWEST_STATIONS, MOST_STATIONS))
    return CubicSpline(travelled, closed, bc_type="periodic")(np.arange(count) * travelled[-1] / count)


def tangents_of(line: Array) -> Array:
    return np.exp(1j * np.angle(np.roll(line, -1) - np.roll(line, 1)))


def curvature_of(line: Array) -> Floats:
    chords = np.roll(line, -1) - line
    return np.angle(chords / np.roll(chords, 1)) / abs(chords)


def blurred(values: Array, metres: float) -> Array:
    """Round the lap, along the first axis."""
    return ndimage.gaussian_filter1d(values, metres / SPACING_M, 0, mode="wrap")


def beside(line: Array, places: Array) -> tuple[Array, Floats]:
    """Each place's nearest station, and how far left of the line it is."""
    _, stations = KDTree(_plane(line)).query(_plane(places))
    return stations, ((places - line[stations]) / tangents_of(line)[stations]).imag


def _centred(line: Array, marks: Marks) -> Array:
    """The line, moved to the middle of the traffic."""
    stations, lefts = beside(line, marks.places)
    tangents = tangents_of(line)
    weights = marks.speeds**2 * ((marks.ways / tangents[stations]).real > _SAME_WAY) / (1 + (lefts / _REACH_M) ** 8)
    sums, totals = (blurred(np.bincount(stations, values, len(line)), 8.0) for values in (weights * lefts, weights))
    return _evenly(blurred(line + 1j * tangents * sums / (totals + 1e-9), 3.0))


def _where(place: complex) -> str:
    return f"x = {place.real:.0f} m, y = {place.imag:.0f} m"


class NoLapError(MultiverseError):
    def __init__(self, place: complex) -> None:
        super().__init__(
            f"the logs hold no closed lap: nobody drove on from {_where(place)}. Film whole laps of one track"
        )
        self.place = place


def trace_lap(marks: Marks) -> Array:
    """Stations about SPACING_M apart, in the direction that was driven most. MultiverseError if there is no lap."""
    tree = KDTree(_plane(marks.places))
    fast = np.flatnonzero(marks.speeds >= np.median(marks.speeds))
    attempts = [_follow(marks, tree, first) for first in fast[:: len(fast) // _ATTEMPTS + 1]]
    loops = [_evenly(blurred(_evenly(path), 4.0)) for path, closed in attempts if closed]

    def traffic(loop: Array) -> int:
        stations, _ = beside(loop, marks.places)
        same_way = (marks.ways / tangents_of(loop)[stations]).real > _SAME_WAY
        return int((same_way & (abs(marks.places - loop[stations]) < _REACH_M)).sum())

    line = max(loops, key=traffic, default=None)
    if line is None or traffic(line) < len(marks.places) / 4:
        longest = max((path for path, closed in attempts if not closed), key=len, default=marks.places)
        raise NoLapError(longest[-1])
    for _ in range(3):
        line = _centred(line, marks)
    pairs = KDTree(_plane(line)).query_pairs(2 * SPACING_M, output_type="ndarray")
    apart = abs(pairs[:, 0] - pairs[:, 1])
    crossings = pairs[np.minimum(apart, len(line) - apart) > _APART_STATIONS]
    if len(crossings):
        raise MultiverseError(
            f"the track crosses itself at {_where(line[crossings[0, 0]])}, and a learned world has only one level"
        )
    return line


def in_fixed_point(line: Array) -> Array:
    return np.rint(_plane(line) * ONE).astype(np.int64)
