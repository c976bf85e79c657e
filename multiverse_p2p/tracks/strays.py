"""The parts of a recording that are not the road: false fixes, and the ways to and from the paddock."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..system.fixed import Floats
from .document import FURTHEST_M, SHORTEST_M
from .survey import at, steps, travelled

_CELL_M = 20.0  # fixes are counted by the cells that they fill, so that a long wait counts once
_FEWEST_CELLS = 8
_LEAP_M = 100.0
_SPOT_M = 60.0  # the most that a false place wanders
_STEP_M = 2.0
_TOUCHING_M = 6.0  # two roads cannot be this close, so it is one road
_SHORTEST_TAIL_M = 30.0
_LONGEST_TAIL_M = 3_000.0
_HEADING_M = 20.0  # a direction is measured over this much


def far_away(points: Floats) -> NDArray[np.bool_]:
    """Of points too far apart for one track, the few that lie well beyond all the others. Metres, in a plane or not."""
    if len(points) == 0 or np.linalg.norm(np.ptp(points, axis=0)) <= FURTHEST_M:
        return np.zeros(len(points), bool)
    cells = np.round(points / _CELL_M)
    cells = np.unique(cells[np.diff(cells, axis=0, prepend=np.inf).any(axis=1)], axis=0) * _CELL_M
    centre = np.median(cells, axis=0)
    reach = np.sort(np.linalg.norm(cells - centre, axis=1))[max(len(cells) // 2, _FEWEST_CELLS) :]
    edges = reach[:-1][reach[1:] > 2 * reach[:-1] + FURTHEST_M / 2]
    return np.linalg.norm(points - centre, axis=1) > (edges[0] + 2 * _CELL_M if len(edges) else np.inf)


def without_leaps(line: Floats) -> Floats:
    """Without the spots that the line leaps to and back from. It may also begin or end at one."""
    lengths = steps(line)
    usual_m = float(np.quantile(lengths, 0.9, method="lower"))
    cuts = np.flatnonzero(lengths > max(_LEAP_M, 4 * usual_m)) + 1
    if len(cuts) == 0:
        return line
    runs = pairwise([0, *cuts.tolist(), len(line)])
    roads = [(start, end) for start, end in runs if np.ptp(line[start:end], axis=0).max() > _SPOT_M]
    kept = np.ones(len(line), bool)
    for (_, end), (start, _) in pairwise(roads + roads[:1]):
        spots = np.arange(end, start if start >= end else start + len(line)) % len(line)
        if len(spots):
            leap_m = min(math.dist(line[end - 1], line[spots[0]]), math.dist(line[spots[-1]], line[start]))
            # The tip of a drawn hairpin looks the same, but the line comes back from it to another place.
            allowed_m = (len(spots) + 2) * usual_m if start >= end else leap_m / 4
            kept[spots] = math.dist(line[end - 1], line[start]) > min(allowed_m, leap_m / 2)
    return line[kept]


def ends_face(line: Floats, cosine: float) -> bool:
    """Whether the straight from its end to its start carries on from both."""
    length = float(steps(line).sum())
    first, second, last_but_one, last = at(line, np.array([0, _HEADING_M, length - _HEADING_M, length]))
    gap = first - last
    headings = (second - first, last - last_but_one)
    return all(heading @ gap > cosine * math.hypot(*heading) * math.hypot(*gap) for heading in headings)


def without_tails(line: Floats) -> Floats:
    """One lap, without a way in or out that meets it but drives none of it again."""
    length = float(steps(line).sum())
    is_drawn = np.median(steps(line)) > length / 30  # so few points that cross are a figure of eight
    if length < SHORTEST_M or is_drawn or ends_face(line, 0.5):
        return line
    along = np.arange(0, min(0.3 * length, _LONGEST_TAIL_M), _STEP_M)
    head = at(line, along)
    tail = at(line, length - along)
    touching = np.hypot(head[:, :1] - tail[:, 0], head[:, 1:] - tail[:, 1]) < _TOUCHING_M
    meetings = np.argwhere(touching)
    if len(meetings) == 0:
        return line
    start, end = meetings[meetings.sum(axis=1).argmin()].tolist()
    while (further := np.argwhere(touching[start + 1 : start + 6, end + 1 : end + 6])).size:  # out and back on one road
        start, end = (further[0] + [start + 1, end + 1]).tolist()
    if not _SHORTEST_TAIL_M < along[start] + along[end] < length / 2:
        return line
    ends = travelled(line)
    inner = line[(ends > along[start]) & (ends < length - along[end])]
    return np.concatenate([head[start : start + 1], inner, tail[end : end + 1]])
