"""Building models out of flat four-cornered faces. A triangle repeats a corner.

Models are written in centimetres, with x forward, y left and z up, and stored in millimetres.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ....system.fixed import TURN, Array, Ints, cos_sin

NORMAL_BITS = 14
EVERYWHERE_M = 10_000


def record_type(*names: str) -> np.dtype[Any]:
    """Of whole numbers, which a kernel reads by name whether it is compiled or not."""
    return np.dtype((np.record, [(name, np.int64) for name in names]))


FACE = record_type(
    "offset",  # the plane is where normal . point equals this
    "normal_x",
    "normal_y",
    "normal_z",
    "reach",  # mm beyond which it is too small to draw
    "kind",
    "varies",
)
_SQUARES = np.arange(1 << 16, dtype=np.int64) ** 2

Point = tuple[int, int, int]


class Varies(IntEnum):
    """Which of its instance's numbers is added to a face's kind."""

    NEVER = 0
    BY_TINT = 1
    BY_BRAKE = 2
    BY_TYRES = 3


class Faces(NamedTuple):
    corners: Array  # int32 (faces, 4, 3)
    records: Array  # FACE (faces,)


def unit_normals(corners: Ints) -> Ints:
    """Towards whoever sees the corners run anticlockwise."""
    cross = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    scaled = (cross << 15) // np.maximum(abs(cross).max(1, keepdims=True), 1)
    lengths = np.searchsorted(_SQUARES, (scaled**2).sum(1, keepdims=True))
    return (scaled << NORMAL_BITS) // np.maximum(lengths, 1)


def make_faces(corners: Ints, normals: Ints, kinds: Ints, reach_m: Ints) -> Faces:
    records = np.zeros(len(corners), FACE)
    records["normal_x"], records["normal_y"], records["normal_z"] = normals.T
    records["offset"] = (corners.sum(1) * normals).sum(1) // 4
    records["kind"] = kinds
    records["reach"] = reach_m * 1000
    return Faces(corners.astype(np.int32), records)


def circle(radius: int, sides: int, phase: int = 1) -> list[tuple[int, int]]:
    """`phase` turns it by that many half sides."""
    cos, sin = cos_sin((2 * np.arange(sides) + phase) * TURN // (2 * sides))
    return list(zip((cos * radius >> 16).tolist(), (sin * radius >> 16).tolist(), strict=True))


def ring(radius: int, sides: int, z: int, x: int = 0, y: int = 0) -> list[Point]:
    return [(x + along, y + across, z) for along, across in circle(radius, sides)]


def rectangle(xs: tuple[int, int], ys: tuple[int, int], z: int) -> list[Point]:
    return [(xs[0], ys[0], z), (xs[1], ys[0], z), (xs[1], ys[1], z), (xs[0], ys[1], z)]


def middle(points: Sequence[Point]) -> Point:
    x, y, z = (sum(axis) // len(points) for axis in zip(*points, strict=True))
    return x, y, z


def _in_mm(point: Point) -> Point:
    x, y, z = point
    return 10 * x, 10 * y, 10 * z


class _Draft(NamedTuple):
    corners: list[Point]  # mm
    inside: Point  # mm
    plane: int  # the face whose plane it lies in
    kind: int
    varies: int
    reach_m: int


class Mesh:
    def __init__(self) -> None:
        self._drafts: list[_Draft] = []

    def face(
        self,
        kind: int,
        corners: Sequence[Point],
        inside: Point,
        varies: Varies = Varies.NEVER,
        reach_m: int = EVERYWHERE_M,
    ) -> int:
        """It is seen only from the side away from `inside`. Returns its number, for `paint`."""
        four = [_in_mm(corner) for corner in [*corners, corners[-1]][:4]]
        self._drafts.append(_Draft(four, _in_mm(inside), len(self._drafts), kind, varies, reach_m))
        return len(self._drafts) - 1

    def paint_shape(
        self,
        face: int,
        kind: int,
        shape: Sequence[tuple[int, int]],
        varies: Varies = Varies.NEVER,
        reach_m: int = EVERYWHERE_M,
    ) -> None:
        """A mark on a face. `shape` is in thousandths of the way from its first corner to its second and its last.

        A mark has its face's very plane, so the two tie in depth at every pixel and the later one shows.
        """
        under = self._drafts[face]
        corners = []
        for u, v in shape:
            weights = (1000 - u) * (1000 - v), u * (1000 - v), u * v, (1000 - u) * v
            x, y, z = (
                sum(weight * value for weight, value in zip(weights, axis, strict=True)) // 1000**2
                for axis in zip(*under.corners, strict=True)
            )
            corners.append((x, y, z))
        self._drafts.append(_Draft(corners, under.inside, under.plane, kind, varies, min(reach_m, under.reach_m)))

    def paint(
        self,
        face: int,
        kind: int,
        us: tuple[int, int],
        vs: tuple[int, int],
        varies: Varies = Varies.NEVER,
        reach_m: int = EVERYWHERE_M,
    ) -> None:
        shape = [(us[0], vs[0]), (us[1], vs[0]), (us[1], vs[1]), (us[0], vs[1])]
        self.paint_shape(face, kind, shape, varies, reach_m)

    def cap(
        self,
        kind: int,
        outline: Sequence[Point],
        inside: Point,
        varies: Varies = Varies.NEVER,
        reach_m: int = EVERYWHERE_M,
    ) -> None:
        """A convex polygon with any number of corners."""
        for start in range(1, len(outline) - 1, 2):
            self.face(kind, [outline[0], *outline[start : start + 3]], inside, varies, reach_m)

    def loft(
        self,
        kind: int,
        rings: Sequence[Sequence[Point]],
        varies: Varies = Varies.NEVER,
        reach_m: int = EVERYWHERE_M,
    ) -> list[int]:
        """Skins each ring to the next. A face's corners run along the earlier ring, and back along the later."""
        faces = []
        for low, high in pairwise(rings):
            inside = middle([*low, *high])
            for side in range(len(low)):
                after = (side + 1) % len(low)
                faces.append(self.face(kind, [low[side], low[after], high[after], high[side]], inside, varies, reach_m))
        return faces

    def box(
        self,
        kind: int,
        xs: tuple[int, int],
        ys: tuple[int, int],
        zs: tuple[int, int],
        varies: Varies = Varies.NEVER,
        reach_m: int = EVERYWHERE_M,
    ) -> list[int]:
        """Its faces: right, front, left, back, top and, if it is off the ground, bottom."""
        low = rectangle(xs, ys, zs[0])
        high = rectangle(xs, ys, zs[1])
        faces = self.loft(kind, [low, high], varies, reach_m)
        faces.append(self.face(kind, high, middle(low), varies, reach_m))
        if zs[0] > 0:
            faces.append(self.face(kind, low, middle(high), varies, reach_m))
        return faces

    def finish(self) -> Faces:
        corners, insides, planes, kinds, varies, reach_m = (
            np.array(column, np.int64) for column in zip(*self._drafts, strict=True)
        )
        normals = unit_normals(corners)
        normals[((corners[:, 0] - insides) * normals).sum(1) < 0] *= -1
        faces = make_faces(corners, normals, kinds, reach_m)
        for field in ("offset", "normal_x", "normal_y", "normal_z"):
            faces.records[field] = faces.records[field][planes]
        faces.records["varies"] = varies
        return faces
