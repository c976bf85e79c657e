"""The course as it was filmed: its start, its road, its walls, and the ways that the cars faced."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ....system.errors import MultiverseError
from ....system.fixed import ONE, TICK_RATE, Array, Floats
from ....worlds.learned.driving.course import FURTHEST_WALL, LEFT, RIGHT, SECTORS
from ....worlds.parts.senses import ARM, RADIUS
from ..drives import Drive
from .lap import SPACING_M, Marks, beside, blurred, curvature_of, marks_of, tangents_of, trace_lap
from .ticks import Ticks, ticks_of

FEWEST_SECONDS = 30
SIDES = np.array([1, -1])  # the sign of a place on the LEFT, and on the RIGHT

_FEWEST_MARKS = 150
_GRID_M = 30.0  # standing starts this near each other are on one grid
_ROAD_SHARE = 0.92  # of the traffic passes inside each edge of the road
_NARROWEST_ROAD_M = 1.5  # to either side
_VERGE_M = (3.0, 6.0)  # the least and most from the road to a wall that nobody reached
_ROAD_TO_WALL_M = 2.0  # at the least
_GAP_M = 200.0  # between two places where cars went wide, a wall runs straight on for this far
_TAPER = 0.12  # the slope at which a wall closes in, so that a car glances off it
_ROOM_M = 0.4  # beyond the furthest car, where none hit anything
_INNER_RADIUS_M = 1.5
_HIT_M_PER_S2 = 30.0
_RIVAL_M = 7.0
_SEEN_FROM_M = 50.0  # a view is known this far along the lap from where it was filmed
_SEEN_SECTORS = 2  # and this far to either side
_AHEAD_RADIANS = 0.9  # facing down the road is always allowed


@dataclass(frozen=True, eq=False)
class Course:
    """Each array has a row for each station, and widths are metres from the line, to the LEFT and RIGHT."""

    line: Array  # complex, from the start line on
    road: Floats  # where a racing car's centre goes
    walls: Floats
    hits: Array  # bool: a car hit this wall here
    seen: Array  # bool (station, SECTORS)
    passes: Floats  # how many cars drove by

    @property
    def length_m(self) -> float:
        return float(abs(np.roll(self.line, 1) - self.line).sum())


class Margins(NamedTuple):
    """What a learned picture says of a course. Each is in metres, as a Course's widths are."""

    clear: Floats  # of scenery
    paved: Floats


def _stations(metres: float) -> int:
    return round(metres / SPACING_M)


def _start_station(line: Array, drives: Sequence[Drive]) -> int:
    """Just ahead of the grid, if most drives begin at rest on one. Otherwise it is on the longest straight."""
    starts = np.array([drive.poses_at(drive.times[0] + np.array([0, 0.2]))[:, :2] @ (1, 1j) for drive in drives])
    parked = starts[abs(starts[:, 1] - starts[:, 0]) < 0.3, 0]
    together = abs(parked[:, None] - parked) < _GRID_M
    if len(parked) and together.sum(1).max() > len(parked) / 2:
        stations, _ = beside(line, parked[together[together.sum(1).argmax()]])
        ahead = (stations - stations[0] + len(line) // 2) % len(line) - len(line) // 2
        return int(stations[0] + ahead.max() + 3) % len(line)
    return int(blurred(abs(curvature_of(line)), 80.0).argmin())


def _road(line: Array, marks: Marks) -> tuple[Floats, Floats]:
    """And the passes."""
    stations, lefts = beside(line, marks.places)
    onward = (marks.ways / tangents_of(line)[stations]).real > 0.8
    lanes = np.linspace(-1, 1, 257) * FURTHEST_WALL / ONE
    bins = np.arange(len(line) + 1), lanes
    traffic = np.histogram2d(stations, lefts, bins, weights=onward * marks.speeds**2)[0]
    shares = blurred(traffic / (blurred(traffic.sum(1), 10.0)[:, None] + 1e-9), 50.0).cumsum(1)
    edges = [lanes[1:][(shares >= share * shares[:, -1:]).argmax(1)] for share in (_ROAD_SHARE, 1 - _ROAD_SHARE)]
    road = np.stack(edges, 1) * SIDES
    road = np.minimum(road, 1.15 * np.median(road, 0))  # where a few cars went wide together
    return blurred(np.maximum(road, _NARROWEST_ROAD_M), 30.0), blurred(np.bincount(stations, onward, len(line)), 20.0)


def reaches(line: Array, ticks: Ticks) -> tuple[Array, Floats]:
    """(tick, side): the station by which a car comes nearest to that side's wall, and how far out it reaches there."""
    ends = ticks.places[:, None] + ticks.facings[:, None] * SIDES * ARM / ONE
    stations, lefts = beside(line, ends)
    outermost = np.stack([lefts.argmax(1), lefts.argmin(1)], 1)
    return np.take_along_axis(stations, outermost, 1), np.take_along_axis(lefts, outermost, 1) * SIDES + RADIUS / ONE


def _tapered(widths: Floats) -> Floats:
    """The least widths above these that never change by more than _TAPER."""
    slope = _TAPER * SPACING_M * np.arange(3 * len(widths))
    thrice = np.tile(widths, 3)
    onward = np.maximum.accumulate(thrice + slope) - slope
    back = np.maximum.accumulate((thrice - slope)[::-1])[::-1] + slope
    return np.maximum(onward, back)[len(widths) : 2 * len(widths)]


def _walls(line: Array, road: Floats, ticks: Ticks, clear: Floats | None = None) -> tuple[Floats, Array]:
    """And the hits. A wall stands where cars hit one, and elsewhere beyond where they went, as far as it is `clear`."""
    stations, reach = reaches(line, ticks)
    furthest = np.zeros_like(road)
    np.maximum.at(furthest, (stations, np.array([LEFT, RIGHT])), reach)
    inward = -(ticks.kicks[:, None] / tangents_of(line)[stations]).imag * SIDES * TICK_RATE
    outermost = reach > ndimage.maximum_filter1d(furthest, 7, 0, mode="wrap")[stations, [LEFT, RIGHT]] - 0.5
    off_road = reach > road[stations, [LEFT, RIGHT]] + _VERGE_M[0]
    hit = (inward > _HIT_M_PER_S2) & outermost & off_road & (ticks.rival_distances > _RIVAL_M)[:, None]
    hits = np.zeros(road.shape, bool)
    hits[stations[hit], np.nonzero(hit)[1]] = True

    usual = np.quantile(furthest[hits], 0.25) if hits.any() else 0.0
    wide = np.maximum(road, np.median(road))  # a few passes may all have kept to one side
    unreached = np.clip(usual, wide + _VERGE_M[0], wide + _VERGE_M[1])
    if clear is not None:
        unreached = np.transpose([-_tapered(-side) for side in np.minimum(clear, wide + _VERGE_M[1]).T])
    curvature = blurred(curvature_of(line), 3.0)
    walls = np.empty_like(road)
    for side, sign in enumerate(SIDES):
        bridged = ndimage.grey_closing(furthest[:, side], min(_stations(_GAP_M), len(line) // 2) | 1, mode="wrap")
        wanted = _tapered(np.maximum(bridged + _ROOM_M, unreached[:, side]))
        nearby = ndimage.maximum_filter1d(furthest[:, side], 7, mode="wrap")
        pinned = np.where(hits[:, side], nearby, np.inf)
        inside = 1 / np.maximum(sign * curvature, 1e-6) - _INNER_RADIUS_M
        wanted = np.maximum(np.minimum(wanted, -_tapered(-pinned)), _tapered(furthest[:, side]))
        walls[:, side] = -_tapered(-np.minimum(wanted, inside))
    return blurred(walls, 2.0).clip(_NARROWEST_ROAD_M + 1.5, FURTHEST_WALL / ONE), hits


def _seen(line: Array, ticks: Ticks) -> Array:
    stations, _ = beside(line, ticks.places)
    seen = np.zeros((len(line), SECTORS), bool)
    seen[stations, np.floor(ticks.poses[:, 3] / (2 * np.pi) * SECTORS).astype(int) % SECTORS] = True
    seen = ndimage.maximum_filter(seen, (2 * _stations(_SEEN_FROM_M) + 1, 2 * _SEEN_SECTORS + 1), mode="wrap")
    ways = np.exp(2j * np.pi * (np.arange(SECTORS) + 0.5) / SECTORS)
    return seen | (abs(np.angle(ways / tangents_of(line)[:, None])) < _AHEAD_RADIANS)


def find_course(drives: Sequence[Drive], start: tuple[float, float] | None = None) -> Course:
    """Of the drives that were filmed. `start` is an x and y on the start line, if that is known.

    MultiverseError names the cause if there is too little driving, no closed lap, or a track that crosses itself.
    """
    seconds = sum(span for drive in drives if (span := drive.times[-1] - drive.times[0]) >= 1)
    marks = marks_of(drives)
    if seconds < FEWEST_SECONDS or len(marks.places) < _FEWEST_MARKS:
        raise MultiverseError(
            f"there is too little driving: the logs last {seconds:.0f} s, and the cars go "
            f"{len(marks.places) * SPACING_M:.0f} m forwards. Film several whole laps"
        )
    line = trace_lap(marks)
    first = _start_station(line, drives) if start is None else int(abs(line - complex(*start)).argmin())
    line = np.roll(line, -first)
    ticks = ticks_of(drives)
    road, passes = _road(line, marks)
    walls, hits = _walls(line, road, ticks)
    return Course(line, np.minimum(road, walls - _ROAD_TO_WALL_M), walls, hits, _seen(line, ticks), passes)


def within(margins: Margins, course: Course, drives: Sequence[Drive]) -> Course:
    """A few laps cover a narrow band. Its road is widened to the pavement, and its walls are moved to the scenery."""
    road = np.maximum(course.road, blurred(np.minimum(margins.paved, margins.clear) - _ROAD_TO_WALL_M, 20.0))
    walls, _ = _walls(course.line, road, ticks_of(drives), margins.clear)
    return replace(course, road=np.minimum(road, walls - _ROAD_TO_WALL_M), walls=walls)


def advise(course: Course, drives: Sequence[Drive]) -> list[str]:
    """What to drive more of, a sentence each. It is empty if the logs have enough of everything."""
    ticks = ticks_of(drives)
    motion = ticks.velocities / ticks.facings
    fast = motion.real > np.quantile(motion.real, 0.9) / 2
    stations, lefts = beside(course.line, ticks.places)
    wide = (lefts[:, None] * SIDES > course.road[stations] + _VERGE_M[0]).any(1)
    braking = ticks.pedals[:, 1]
    for_the_handling = {
        "Brake hard from speed more often.": (fast & (braking > 0.6), 5),
        "Reverse now and then.": (motion.real < -1, 5),
        "Slide and spin more, and catch the slides.": (fast & (abs(np.angle(motion)) > 0.2), 5),
    }
    wanted_seconds = for_the_handling if any(drive.has_controls for drive in drives) else {}
    wanted_seconds["Leave the road more often, on both sides."] = wide, 20
    advice = [words for words, (when, seconds) in wanted_seconds.items() if when.sum() < seconds * TICK_RATE]
    if course.passes.min() < 6:
        where = course.passes.argmin() * course.length_m / len(course.line)
        advice.insert(0, f"Drive more laps: {where:.0f} m after the start was passed {int(course.passes.min())} times.")
    if (known := ndimage.maximum_filter1d(course.hits, _stations(_GAP_M), 0, mode="wrap").mean()) < 0.5:
        advice.append(f"Touch the walls in more places: {1 - known:.0%} of them stand where the footage ends.")
    if (seen := course.seen.mean()) < 0.75:
        advice.append(f"Drive a lap backwards, and turn round here and there: {1 - seen:.0%} of the views are unseen.")
    return advice
