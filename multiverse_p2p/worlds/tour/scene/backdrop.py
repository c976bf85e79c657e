"""The horizon and the sky. They travel with the camera, and later faces cover earlier ones."""

import numpy as np

from ....system.fixed import TURN, cos_sin
from .dice import Dice
from .kinds import Kind
from .mesh import Mesh, Point, circle, middle

SUN_BEARING = 2000  # in 3600ths of a turn, anticlockwise from east
SUN_HEIGHT = 170  # in thousandths of its distance
_DISTANCE_CM = 100_000


def _at(bearing: int, height: int, nearness: int = 0) -> Point:
    """`height` and `nearness` are in thousandths of the distance."""
    cos, sin = cos_sin(np.array(bearing * TURN // 3600))
    distance = _DISTANCE_CM * (1000 - nearness) // 1000
    return int(cos) * distance >> 16, int(sin) * distance >> 16, distance * height // 1000


def _behind(points: list[Point]) -> Point:
    x, y, z = middle(points)
    return 2 * x, 2 * y, 2 * z


def _flat(mesh: Mesh, kind: Kind, outline: list[tuple[int, int]]) -> None:
    points = [_at(bearing, height) for bearing, height in outline]
    mesh.cap(kind, points, _behind(points))


def _heavens(mesh: Mesh, dice: Dice) -> None:
    for _ in range(60):
        bearing = dice.one(0, 3600)
        height = dice.one(130, 420)
        _flat(
            mesh,
            Kind.STAR,
            [(bearing - 3, height), (bearing, height - 5), (bearing + 3, height), (bearing, height + 5)],
        )
    _flat(mesh, Kind.SUN, [(SUN_BEARING + x * 573 // 1000, SUN_HEIGHT + y) for x, y in circle(46, 14)])
    for cloud in range(11):
        bearing = SUN_BEARING + 200 + cloud * 305 + dice.one(0, 130)
        base = dice.one(150, 330)
        size = dice.one(45, 95)
        for shift, share in ((-60, 60), (65, 52), (0, 90)):
            centre = bearing + size * shift // 100
            dome = [(x, y) for x, y in circle(size * share // 100, 10, 0) if y >= -1]
            _flat(mesh, Kind.CLOUD, [(centre + x, base + y * 8 // 10) for x, y in dome])
        wide = size * 118 // 100
        underside = [(-wide, 0), (-size * 3 // 4, -size // 7), (size * 3 // 4, -size // 7), (wide, 0)]
        _flat(mesh, Kind.CLOUD_BASE, [(bearing + x, base + y) for x, y in underside])


def _mountains(mesh: Mesh, dice: Dice, kind: Kind, count: int, heights: tuple[int, int], cap: Kind | None) -> None:
    """Each is two slopes that meet in a ridge, which runs towards the viewer."""
    pitch = 3600 // count
    for index in range(count):
        bearing = index * pitch + dice.one(0, pitch // 2)
        height = dice.one(*heights)
        if abs(bearing - SUN_BEARING) < 200:
            height = min(height, SUN_HEIGHT - 55)
        summit = _at(bearing, height)
        foot = _at(bearing + dice.one(-pitch // 3, pitch // 3), -10, 200)
        for side in (-1, 1):
            corners = [summit, foot, _at(bearing + side * dice.one(pitch, pitch * 3 // 2), -10)]
            slope = mesh.face(kind, corners, _behind(corners))
            if cap is not None:
                mesh.paint_shape(slope, cap, [(0, 0), (420, 0), (200, 130), (0, 380)])


def _blocks(mesh: Mesh, dice: Dice, kind: Kind, count: int, heights: tuple[int, int], slope: int) -> None:
    """Flat tops: mesas, rolling hills or, with no slope, a skyline."""
    pitch = 3600 // count
    for index in range(count):
        bearing = index * pitch + dice.one(0, pitch // 2)
        height = dice.one(*heights)
        half = dice.one(pitch // 5, pitch // 2)
        shoulder = half + slope // 3
        foot = half + slope
        outline = [
            (-foot, -10),
            (-shoulder, height * 3 // 4),
            (-half, height),
            (half, height),
            (shoulder, height * 3 // 4),
            (foot, -10),
        ]
        _flat(mesh, kind, [(bearing + x, y) for x, y in outline])


def backdrop(theme: str) -> Mesh:
    mesh = Mesh()
    dice = Dice(1)
    _heavens(mesh, dice)
    if theme == "meadow":
        _mountains(mesh, dice, Kind.FAR_HILL, 15, (60, 135), None)
        _blocks(mesh, dice, Kind.NEAR_HILL, 14, (20, 52), 190)
    elif theme == "desert":
        _blocks(mesh, dice, Kind.FAR_MESA, 13, (45, 100), 45)
        _mountains(mesh, dice, Kind.NEAR_MESA, 16, (18, 45), None)
    elif theme == "alpine":
        _mountains(mesh, dice, Kind.PEAK, 17, (120, 250), Kind.PEAK_SNOW)
        _mountains(mesh, dice, Kind.FOOTHILL, 15, (40, 85), None)
    else:
        _blocks(mesh, dice, Kind.FAR_SKYLINE, 64, (50, 150), 0)
        _blocks(mesh, dice, Kind.NEAR_SKYLINE, 50, (25, 85), 0)
    return mesh
