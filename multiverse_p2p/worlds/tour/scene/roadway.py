"""The road, its markings and its walls, as faces in world coordinates, in chunks of eight stations."""

from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, Array, Ints
from ....tracks.geometry import WALL_THICKNESS, Geometry
from .kinds import Kind
from .mesh import EVERYWHERE_M, NORMAL_BITS, Faces, make_faces, unit_normals

CHUNK = 8
KERB_MM = 1000
WALL_HEIGHT_MM = 1000
GROUND = {"meadow": Kind.GRASS_A, "desert": Kind.SAND_A, "alpine": Kind.SNOW_A, "city": Kind.PAVING_A}
_WALL_PAINT = {
    "meadow": Kind.WALL_MEADOW,
    "desert": Kind.WALL_DESERT,
    "alpine": Kind.WALL_ALPINE,
    "city": Kind.WALL_CITY,
}
_BEND = ONE // 110  # the curvature from which there are kerbs
_UP = np.array([0, 0, 1 << NORMAL_BITS])


def millimetres(lengths: Ints) -> Ints:
    return lengths * 1000 >> 16


def moving_sum(values: Ints, reach: int) -> Ints:
    """Over `reach` stations each way, round the lap."""
    return sum((np.roll(values, shift) for shift in range(-reach, reach + 1)), np.zeros_like(values))


def beside(geometry: Geometry, stations: Ints, left_mm: Ints) -> tuple[Ints, Ints]:
    x = millimetres(geometry.x[stations]) - (geometry.sin[stations] * left_mm >> 16)
    y = millimetres(geometry.y[stations]) + (geometry.cos[stations] * left_mm >> 16)
    return x, y


def kerbed(geometry: Geometry) -> Array:
    """By station."""
    near_a_bend = moving_sum((abs(geometry.curvature) > _BEND).astype(np.int64), 4) > 0
    return near_a_bend.reshape(-1, 2).any(1).repeat(2)


class Roadway(NamedTuple):
    faces: Faces
    chunks: Ints  # each face's, in rising order


class _Builder:
    """Lays strips along the lap. A strip has one face for each piece: two stations, or one in a bend."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.count = len(geometry.x)
        self.in_bend = kerbed(geometry)
        self.starts = np.flatnonzero(self.in_bend | (np.arange(self.count) % 2 == 0))
        self.ends = np.roll(self.starts, -1)
        self._parts: list[tuple[Faces, Ints]] = []

    def _edge(self, stations: Ints, left_mm: Ints, height_mm: int) -> Ints:
        x, y = beside(self.geometry, stations, left_mm[stations])
        return np.stack([x, y, np.full_like(x, height_mm)], 1)

    def corners(self, first: Ints, second: Ints, heights: tuple[int, int]) -> Ints:
        """Seen from above, they run anticlockwise if `second` is left of `first`."""
        order = (self.starts, first, 0), (self.ends, first, 0), (self.ends, second, 1), (self.starts, second, 1)
        return np.stack([self._edge(stations, left, heights[level]) for stations, left, level in order], 1)

    def add(self, faces: Faces, stations: Ints) -> None:
        self._parts.append((faces, stations // CHUNK))

    def strip(
        self,
        kinds: Ints | int,
        edges: tuple[Ints, Ints],
        where: Array | bool = True,
        reach_m: int = EVERYWHERE_M,
        height_mm: int = 0,
    ) -> None:
        """A level strip. `kinds`, `edges` and `where` are by station."""
        chosen = np.broadcast_to(where, self.count)[self.starts]
        stations = self.starts[chosen]
        corners = self.corners(*edges, (height_mm, height_mm))[chosen]
        kinds = np.broadcast_to(kinds, self.count)[stations]
        self.add(make_faces(corners, np.tile(_UP, (len(corners), 1)), kinds, np.array(reach_m)), stations)

    def upright(self, kinds: Ints | int, left_mm: Ints, facing: int, reach_m: int = EVERYWHERE_M) -> Faces:
        """A wall's side, which faces right for 1 and left for -1."""
        corners = self.corners(left_mm, left_mm, (0, WALL_HEIGHT_MM))
        kinds = np.broadcast_to(kinds, self.count)[self.starts]
        faces = make_faces(corners, unit_normals(corners) * facing, kinds, np.array(reach_m))
        self.add(faces, self.starts)
        return faces

    def finish(self) -> Roadway:
        chunks = np.concatenate([chunks for _, chunks in self._parts])
        order = np.argsort(chunks, kind="stable")
        corners = np.concatenate([faces.corners for faces, _ in self._parts])
        records = np.concatenate([faces.records for faces, _ in self._parts])
        return Roadway(Faces(corners[order], records[order]), chunks[order])


def _run_off(builder: _Builder, theme: str, side: int, road: Ints, wall: Ints) -> None:
    stations = np.arange(builder.count)
    outside = moving_sum((builder.geometry.curvature * side < -ONE // 60).astype(np.int64), 7) > 0
    gravel = outside & (theme != "city")
    kinds = np.where(gravel, Kind.GRAVEL, GROUND[theme] + 1)
    builder.strip(kinds, (side * road, side * wall), gravel | (stations // 4 % 2 == 0), reach_m=200)


def _edge_of_road(builder: _Builder, side: int, road: Ints) -> None:
    stations = np.arange(builder.count)
    kerb = np.where(builder.in_bend, Kind.KERB_A + stations % 2, Kind.VERGE)
    builder.strip(kerb, (side * road, side * (road + KERB_MM)), reach_m=200)
    builder.strip(Kind.LINE, (side * (road - 280), side * road), reach_m=140)


def _wall(builder: _Builder, theme: str, side: int, wall: Ints) -> None:
    painted = np.arange(builder.count) // 4 % 2 == 1
    kinds = np.where(painted, _WALL_PAINT[theme], Kind.WALL)
    back = wall + WALL_THICKNESS * 1000 // ONE
    front = builder.upright(kinds, side * wall, side)
    builder.upright(Kind.WALL, side * back, -side)
    builder.strip(kinds, (side * wall, side * back), reach_m=90, height_mm=WALL_HEIGHT_MM)
    chosen = painted[builder.starts]
    strips = Faces(builder.corners(side * wall, side * wall, (560, 780))[chosen], front.records[chosen])
    strips.records["kind"] = Kind.WALL_STRIP
    strips.records["reach"] = 110_000
    builder.add(strips, builder.starts[chosen])


def _start_line(builder: _Builder) -> None:
    """Two rows of squares, over the piece from station 0 to station 1."""
    geometry = builder.geometry
    half = int(millimetres(geometry.road[0]))
    edges = np.arange(-6, 7) * half // 6
    near, far = (np.stack([*beside(geometry, np.full(13, station), edges), 0 * edges], 1) for station in (0, 1))
    rows = near, (near + far) // 2, far
    squares = [(row, column) for row in range(2) for column in range(12)]
    corners = np.array([[rows[r][c], rows[r + 1][c], rows[r + 1][c + 1], rows[r][c + 1]] for r, c in squares])
    kinds = np.array([Kind.CHEQUER if (row + column) % 2 else Kind.LINE for row, column in squares])
    builder.add(make_faces(corners, np.tile(_UP, (24, 1)), kinds, np.array(140)), np.zeros(24, np.int64))


def roadway(geometry: Geometry, theme: str) -> Roadway:
    """All that lies on the ground ties in depth, so the order of laying decides what shows."""
    builder = _Builder(geometry)
    stations = np.arange(builder.count)
    road = millimetres(geometry.road)
    walls = {1: millimetres(geometry.wall_left), -1: millimetres(geometry.wall_right)}
    for side, wall in walls.items():
        _run_off(builder, theme, side, road, wall)
    builder.strip(Kind.ASPHALT_A + stations // 4 % 2, (-road, road))
    lean = np.clip(moving_sum(geometry.curvature, 10) * 3, -ONE, ONE)
    line = moving_sum(lean, 5) // 11 * (road - 2200) >> 16
    for wheel in (-800, 800):
        builder.strip(Kind.RUBBER, (line + wheel - 330, line + wheel + 330), reach_m=70)
    builder.strip(Kind.DASH, (0 * road - 130, 0 * road + 130), stations % 8 // 2 == 2, reach_m=110)
    for side, wall in walls.items():
        _edge_of_road(builder, side, road)
        _wall(builder, theme, side, wall)
    _start_line(builder)
    return builder.finish()
