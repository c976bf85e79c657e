"""The car: a coupé with a wing, 4.3 m by 1.9 m."""

from typing import NamedTuple

from .kinds import Kind
from .mesh import Mesh, Point, Varies, circle, middle

_DETAIL_M = 70
_WHEEL_RADIUS = 35


class _Section(NamedTuple):
    """A cut across the body. Each level is a half width and a height."""

    x: int
    sill: tuple[int, int]
    shoulder: tuple[int, int]
    deck: tuple[int, int]

    def outline(self) -> list[Point]:
        levels = self.sill, self.shoulder, self.deck
        right = [(self.x, -half, z) for half, z in levels]
        left = [(self.x, half, z) for half, z in reversed(levels)]
        return right + left


_SECTIONS = (
    _Section(-215, (80, 32), (88, 62), (76, 88)),
    _Section(-175, (90, 22), (96, 66), (82, 93)),
    _Section(-70, (90, 18), (93, 63), (79, 90)),
    _Section(75, (90, 18), (94, 60), (79, 85)),
    _Section(165, (89, 18), (93, 54), (76, 73)),
    _Section(215, (72, 20), (77, 42), (62, 55)),
)
_RIGHT_FLANK, _DECK, _LEFT_FLANK, _FLOOR = 0, 2, 4, 5  # among the six faces between two sections


def _stripes(mesh: Mesh, face: int, half_width: int) -> None:
    inner = 500 * 5 // half_width
    outer = 500 * 22 // half_width
    mesh.paint(face, Kind.STRIPE, (500 - outer, 500 - inner), (0, 1000), reach_m=_DETAIL_M)
    mesh.paint(face, Kind.STRIPE, (500 + inner, 500 + outer), (0, 1000), reach_m=_DETAIL_M)


def _end(mesh: Mesh, section: _Section) -> tuple[int, int]:
    """The lower and upper panels that close the body."""
    right_sill, right_shoulder, right_deck, left_deck, left_shoulder, left_sill = section.outline()
    inside = (0, 0, 50)
    lower = mesh.face(Kind.PAINT_0, [right_sill, left_sill, left_shoulder, right_shoulder], inside, Varies.BY_TINT)
    upper = mesh.face(Kind.PAINT_0, [right_shoulder, left_shoulder, left_deck, right_deck], inside, Varies.BY_TINT)
    return lower, upper


def _body(mesh: Mesh) -> None:
    faces = mesh.loft(Kind.PAINT_0, [section.outline() for section in _SECTIONS], Varies.BY_TINT)
    for index, section in enumerate(_SECTIONS[:-1]):
        panels = faces[6 * index : 6 * index + 6]
        _stripes(mesh, panels[_DECK], section.deck[0])
        mesh.paint(panels[_RIGHT_FLANK], Kind.TRIM, (0, 220), (0, 1000), reach_m=_DETAIL_M)
        mesh.paint(panels[_LEFT_FLANK], Kind.TRIM, (780, 1000), (0, 1000), reach_m=_DETAIL_M)
        mesh.paint(panels[_FLOOR], Kind.TRIM, (0, 1000), (0, 1000))

    bumper, tail = _end(mesh, _SECTIONS[0])
    mesh.paint_shape(bumper, Kind.TRIM, [(60, 0), (940, 0), (860, 560), (140, 560)])
    mesh.paint(bumper, Kind.HUB, (200, 300), (120, 420), reach_m=30)
    mesh.paint(bumper, Kind.HUB, (700, 800), (120, 420), reach_m=30)
    mesh.paint(tail, Kind.TRIM, (20, 980), (120, 860))
    mesh.paint(tail, Kind.TAIL_LIGHT, (30, 340), (180, 800), Varies.BY_BRAKE)
    mesh.paint(tail, Kind.TAIL_LIGHT, (660, 970), (180, 800), Varies.BY_BRAKE)

    grille, nose = _end(mesh, _SECTIONS[-1])
    mesh.paint(grille, Kind.TRIM, (160, 840), (100, 800))
    mesh.paint(nose, Kind.HEADLIGHT, (0, 270), (0, 1000))
    mesh.paint(nose, Kind.HEADLIGHT, (730, 1000), (0, 1000))


def _cabin(mesh: Mesh) -> None:
    base = [(-160, -70, 92), (80, -74, 84), (80, 74, 84), (-160, 70, 92)]
    roof = [(-78, -55, 127), (8, -57, 127), (8, 57, 127), (-78, 55, 127)]
    right, front, left, back = mesh.loft(Kind.PAINT_0, [base, roof], Varies.BY_TINT)
    mesh.paint(right, Kind.GLASS, (170, 950), (120, 900))
    mesh.paint(left, Kind.GLASS, (50, 830), (120, 900))
    mesh.paint(front, Kind.GLASS, (50, 950), (60, 940))
    mesh.paint(back, Kind.GLASS, (80, 920), (140, 930))
    top = mesh.face(Kind.PAINT_0, [roof[0], roof[3], roof[2], roof[1]], middle(base), Varies.BY_TINT)
    _stripes(mesh, top, 56)
    for side in (-1, 1):
        mesh.box(Kind.PAINT_0, (36, 48), (side * 80, side * 102), (88, 99), Varies.BY_TINT, reach_m=30)


def _wing(mesh: Mesh) -> None:
    mesh.box(Kind.TRIM, (-218, -186), (-88, 88), (110, 115))
    for side in (-1, 1):
        mesh.box(Kind.TRIM, (-204, -194), (side * 44, side * 50), (88, 110), reach_m=40)
        mesh.box(Kind.PAINT_0, (-222, -182), (side * 88, side * 93), (102, 121), Varies.BY_TINT, reach_m=40)


def _wheel(mesh: Mesh, x: int, side: int) -> None:
    def disc(radius: int, y: int) -> list[Point]:
        return [(x + along, side * y, _WHEEL_RADIUS - 2 + up) for along, up in circle(radius, 8)]

    inside = (x, side * 80, _WHEEL_RADIUS)
    mesh.loft(Kind.TYRE, [disc(_WHEEL_RADIUS, 64), disc(_WHEEL_RADIUS, 98)], Varies.BY_TYRES)
    mesh.cap(Kind.TYRE, disc(_WHEEL_RADIUS, 98), inside, Varies.BY_TYRES)
    mesh.cap(Kind.HUB, disc(21, 99), inside, reach_m=_DETAIL_M)


def car() -> Mesh:
    mesh = Mesh()
    _body(mesh)
    _cabin(mesh)
    _wing(mesh)
    for x in (-130, 130):
        for side in (-1, 1):
            _wheel(mesh, x, side)
    return mesh
