"""The lap, its walls and its surface, and the ways that were filmed from each part of it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....system.errors import WorldError
from ....system.fixed import ONE, TURN, Array, Ints
from ....system.jit import kernel
from ....tracks.geometry import Geometry, Place
from ...parts.force_networks import checked
from ...parts.vectors import Vector, clamp, length, local, unit

FEWEST_STATIONS = 64
MOST_STATIONS = 16384
NEAREST_WALL = 2 * ONE
FURTHEST_WALL = 32 * ONE
LANES = 2 * FURTHEST_WALL // ONE + 1  # a metre apart, from right to left
SURFACES = 2  # how far off the road a place is, and what kind of ground is there
FULL_SURFACE = 64
SECTORS = 32  # of the compass, anticlockwise from east
EXTENT = 1 << 30  # 16 km: no station or car is further from the start line along either axis
LEFT, RIGHT = range(2)

_FARTHEST = 1 << 41  # from the log's origin, which takes in any map projection
_SHORTEST_STEP = ONE
_LONGEST_STEP = 4 * ONE


class Course(NamedTuple):
    geometry: Geometry
    road: Ints  # (station, side): how far to the left and right of the line a racing car's centre goes
    surface: Array  # int8 (station, LANES, SURFACES)
    seen: Array  # int8 (station, SECTORS): 1 where the picture holds up


@kernel
def _bends(line: Ints) -> Ints:
    """Rows of each station's cosine, sine, curvature and distance to the next."""
    count = len(line)
    rows = np.empty((4, count), np.int64)
    for station in range(count):
        following = (station + 1) % count
        behind = Vector(line[station, 0] - line[station - 1, 0], line[station, 1] - line[station - 1, 1])
        ahead = Vector(line[following, 0] - line[station, 0], line[following, 1] - line[station, 1])
        tangent = unit(Vector(behind.x + ahead.x, behind.y + ahead.y))
        step = length(ahead)
        rows[0, station] = tangent.x
        rows[1, station] = tangent.y
        rows[2, station] = local(unit(ahead), unit(behind)).y * ONE // max(step, 1)
        rows[3, station] = step
    return rows


def geometry_of(line: Ints, walls: Ints, road: Ints) -> Geometry:
    """WorldError, unless the stations make a smooth loop."""
    if abs(line - line[0]).max() > EXTENT // 2:
        raise WorldError("driving.line is too large")
    cos, sin, curvature, steps = _bends(line)
    turns = cos * np.roll(cos, 1) + sin * np.roll(sin, 1)
    if steps.min() < _SHORTEST_STEP or steps.max() > _LONGEST_STEP or turns.min() < ONE * ONE // 2:
        raise WorldError("driving.line is not a smooth loop")
    x, y = line.T.copy()
    wall_left, wall_right = walls.T.copy()
    return Geometry(x, y, cos, sin, curvature, road.min(1), wall_left, wall_right, int(steps.sum()) // len(line))


def load_course(tensors: Mapping[str, Array]) -> Course:
    shape = np.shape(tensors.get("driving.line", ()))
    count = shape[0] if shape else 0
    if not FEWEST_STATIONS <= count <= MOST_STATIONS:
        raise WorldError(f"the world needs a tensor driving.line, of {FEWEST_STATIONS} to {MOST_STATIONS} stations")
    line = checked(tensors, "driving.line", (count, 2), -_FARTHEST, _FARTHEST)
    walls = checked(tensors, "driving.walls", (count, 2), NEAREST_WALL, FURTHEST_WALL)
    road = checked(tensors, "driving.road", (count, 2), 0, FURTHEST_WALL)
    if (road > walls - ONE).any():
        raise WorldError("driving.road must lie a metre inside driving.walls")
    surface = checked(tensors, "driving.surface", (count, LANES, SURFACES), -FULL_SURFACE, FULL_SURFACE)
    seen = checked(tensors, "driving.seen", (count, SECTORS), 0, 1)
    return Course(geometry_of(line, walls, road), road, surface.astype(np.int8), seen.astype(np.int8))


def on_road(course: Course, gate: int, aside: int = 0) -> int:
    """How far left of the line a car is that stands `aside` left of the road's middle, or at its edge."""
    left, right = course.road[gate % len(course.road)].tolist()
    return min(max((left - right) // 2 + aside, -right), left)


def nearest_station(geometry: Geometry, x: int, y: int) -> int:
    """Of a place within EXTENT."""
    return int(np.argmin((geometry.x - x) ** 2 + (geometry.y - y) ** 2))


@kernel
def surface_at(course: Course, place: Place, aside: int, which: int) -> int:
    """From -ONE to ONE, at `aside` to the left of a place."""
    across = clamp(place.left + aside, FURTHEST_WALL - 1) + FURTHEST_WALL
    lane = across >> 16
    share = across & (ONE - 1)
    lanes = course.surface[place.station, :, which]
    return (int(lanes[lane]) * (ONE - share) + int(lanes[lane + 1]) * share) // FULL_SURFACE


def was_filmed(course: Course, station: int, heading: int) -> bool:
    return bool(course.seen[station, heading * SECTORS // TURN])
