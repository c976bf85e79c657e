"""A track as a designer sketches it: a polygon whose corners are rounded by arcs. Integers, in decimetres."""

from math import isqrt
from typing import NamedTuple

from .document import Point

UNIT = 1 << 14
_ARC_STEP = UNIT // 2  # an arc gets a point at least every 29 degrees


class Corner(NamedTuple):
    x: int
    y: int
    radius: int  # at most; it shrinks to fit the straights on either side


def distance(a: Corner, b: Corner) -> int:
    return isqrt((b.x - a.x) ** 2 + (b.y - a.y) ** 2)


def _unit(x: int, y: int) -> Point:
    size = max(isqrt((x * x + y * y) * UNIT * UNIT), 1)
    return x * UNIT * UNIT // size, y * UNIT * UNIT // size


def direction(a: Corner, b: Corner) -> Point:
    """Of length UNIT."""
    return _unit(b.x - a.x, b.y - a.y)


def beside(a: Corner, b: Corner, along: int, left: int, radius: int) -> Corner:
    """A corner placed by its distances along the edge from a to b, and to the left of it."""
    cos, sin = direction(a, b)
    return Corner(a.x + (along * cos - left * sin) // UNIT, a.y + (along * sin + left * cos) // UNIT, radius)


def _arc(start: Point, end: Point) -> list[Point]:
    """Unit vectors from one to another by halving, without the last."""
    if (end[0] - start[0]) ** 2 + (end[1] - start[1]) ** 2 <= _ARC_STEP**2:
        return [start]
    middle = _unit(start[0] + end[0], start[1] + end[1])
    return _arc(start, middle) + _arc(middle, end)


def rounded(corners: list[Corner]) -> list[list[Point]]:
    """The points of each corner's arc."""
    count = len(corners)
    edges = [(corners[index], corners[(index + 1) % count]) for index in range(count)]
    headings = [direction(a, b) for a, b in edges]
    turns = []  # the tangent of half of each corner's angle, in 1 / UNIT; left is positive
    for index, (cos, sin) in enumerate(headings):
        cos_before, sin_before = headings[index - 1]
        alignment = UNIT * UNIT + cos_before * cos + sin_before * sin
        turns.append((cos_before * sin - sin_before * cos) * UNIT // max(alignment, UNIT))
    wanted = [corner.radius * abs(turn) // UNIT + 1 for corner, turn in zip(corners, turns, strict=True)]

    arcs = []
    for index, corner in enumerate(corners):
        reach = wanted[index]
        for edge, neighbour in ((index - 1, index - 1), (index, (index + 1) % count)):
            span = distance(*edges[edge])
            reach = min(reach, max(span // 2, span - wanted[neighbour]))
        if abs(turns[index]) < UNIT // 64:
            arcs.append([(corner.x, corner.y)])
            continue
        radius = reach * UNIT // turns[index]  # negative in a right turn
        entry = beside(corner, corners[index - 1], reach, 0, 0)
        cos, sin = headings[index - 1]
        centre_x = entry.x - radius * sin // UNIT
        centre_y = entry.y + radius * cos // UNIT
        sweep = [*_arc(headings[index - 1], headings[index]), headings[index]]
        arcs.append([(centre_x + radius * sin // UNIT, centre_y - radius * cos // UNIT) for cos, sin in sweep])
    return arcs


def trace(corners: list[Corner]) -> tuple[Point, ...]:
    """A document's points. The start line is on the straight that leads to the first corner."""
    arcs = rounded(corners)
    behind = arcs[-1][-1]
    before = arcs[0][0]
    points = [((behind[0] + before[0]) // 2, (behind[1] + before[1]) // 2)]
    for arc in arcs:
        for x, y in arc:
            if (x - points[-1][0]) ** 2 + (y - points[-1][1]) ** 2 >= 30**2:
                points.append((x, y))
    return tuple(points)
