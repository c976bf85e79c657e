"""Trees and rocks."""

from collections.abc import Sequence

from .kinds import Kind
from .mesh import Mesh, Point, Varies, circle, middle, ring

Profile = Sequence[tuple[int, int]]  # radius and height, from the bottom up


def _turned(
    mesh: Mesh, kind: Kind, profile: Profile, sides: int, varies: Varies = Varies.NEVER, x: int = 0, y: int = 0
) -> None:
    mesh.loft(kind, [ring(radius, sides, z, x, y) for radius, z in profile], varies)


def _trunk(mesh: Mesh, radius: int, height: int) -> None:
    mesh.loft(Kind.TRUNK, [ring(radius, 4, 0), ring(radius * 3 // 4, 4, height)], reach_m=160)


def oak() -> Mesh:
    mesh = Mesh()
    _trunk(mesh, 42, 260)
    _turned(mesh, Kind.LEAVES_0, [(0, 200), (260, 270), (340, 480), (240, 700), (0, 810)], 6, Varies.BY_TINT)
    return mesh


def forked_oak() -> Mesh:
    mesh = Mesh()
    _trunk(mesh, 46, 330)
    _turned(mesh, Kind.LEAVES_0, [(0, 300), (290, 440), (260, 740), (0, 920)], 6, Varies.BY_TINT, x=-60)
    _turned(mesh, Kind.LEAVES_0, [(0, 200), (210, 300), (180, 510), (0, 620)], 5, Varies.BY_TINT, x=200, y=90)
    return mesh


def poplar() -> Mesh:
    mesh = Mesh()
    _trunk(mesh, 28, 180)
    _turned(mesh, Kind.LEAVES_0, [(0, 120), (170, 330), (140, 800), (0, 1260)], 5, Varies.BY_TINT)
    return mesh


def bush() -> Mesh:
    mesh = Mesh()
    _turned(mesh, Kind.LEAVES_0, [(130, 0), (160, 90), (90, 180), (0, 205)], 5, Varies.BY_TINT)
    return mesh


def pine(snowy: bool) -> Mesh:
    mesh = Mesh()
    _trunk(mesh, 34, 170)
    for radius, bottom, top in ((290, 150, 640), (220, 440, 900), (145, 730, 1180)):
        _turned(mesh, Kind.NEEDLES_0, [(radius, bottom), (0, top)], 6, Varies.BY_TINT)
    if snowy:
        _turned(mesh, Kind.SNOW_CAP, [(96, 930), (0, 1200)], 6)
        _turned(mesh, Kind.SNOW_CAP, [(168, 590), (92, 740)], 6)
    return mesh


def palm() -> Mesh:
    mesh = Mesh()
    mesh.loft(Kind.TRUNK, [ring(30, 4, 0), ring(22, 4, 420, x=25), ring(18, 4, 800, x=90)])
    for (x, y), (side_x, side_y) in zip(circle(100, 7, 0), circle(100, 7, 1), strict=True):
        left = (90 + 2 * side_x, 2 * side_y, 860)
        right = (90 + 4 * x - 2 * side_x, 4 * y - 2 * side_y, 860)
        for blade in ([(90, 0, 790), left, right], [left, (90 + 4 * x, 4 * y, 690), right]):
            mesh.face(Kind.LEAVES_0, blade, (90, 0, 0), Varies.BY_TINT)
            mesh.face(Kind.LEAVES_0, blade, (90 + 2 * x, 2 * y, 3000), Varies.BY_TINT)
    return mesh


def cactus() -> Mesh:
    mesh = Mesh()
    _turned(mesh, Kind.CACTUS, [(40, 0), (44, 480), (0, 530)], 5)
    for side, elbow, top in ((1, 190, 390), (-1, 260, 440)):
        mesh.box(Kind.CACTUS, (-20, 20), (0, side * 115), (elbow, elbow + 48), reach_m=150)
        _turned(mesh, Kind.CACTUS, [(30, elbow), (30, top), (0, top + 35)], 4, y=side * 115)
    return mesh


def _rough_ring(radius: int, z: int, twist: int) -> list[Point]:
    stretch = (108, 82, 100, 90, 112, 78)
    return [
        (x * stretch[(side + twist) % 6] // 100, y * stretch[(side + twist) % 6] // 100, z)
        for side, (x, y) in enumerate(circle(radius, 6))
    ]


def boulder(kind: Kind, cap: Kind) -> Mesh:
    mesh = Mesh()
    rings = [_rough_ring(radius, z, 0) for radius, z in ((240, 0), (260, 110), (150, 240))]
    mesh.loft(kind, rings)
    mesh.loft(cap, [rings[-1], [(20, 10, 280)] * 6])
    return mesh


def butte() -> Mesh:
    """A tower of rock in bands, on a skirt of scree."""
    mesh = Mesh()
    profile = ((1500, 0), (950, 520), (900, 1050), (820, 1250), (800, 1900), (640, 2150))
    rings = [_rough_ring(radius, z, 2) for radius, z in profile]
    for band in range(len(rings) - 1):
        mesh.loft(Kind.RED_ROCK_0 + band % 2, rings[band : band + 2])
    mesh.cap(Kind.RED_ROCK_0, rings[-1], middle(rings[0]))
    return mesh
