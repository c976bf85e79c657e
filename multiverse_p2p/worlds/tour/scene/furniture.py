"""What every circuit has: lamps, signs, gantries and grandstands. The cars pass them going along +x."""

from .kinds import Kind
from .lettering import write
from .mesh import Mesh, Varies

LAMP_ARM_CM = 330
GANTRY_HALF_SPAN_CM = 1000
_BACK = 3  # the face of a box that the drivers see


def lamp_post() -> Mesh:
    """Its arm reaches out to +y."""
    mesh = Mesh()
    mesh.box(Kind.STEEL, (-11, 11), (-11, 11), (0, 760))
    mesh.box(Kind.STEEL, (-9, 9), (0, LAMP_ARM_CM), (742, 760), reach_m=120)
    mesh.box(Kind.LAMP, (-32, 32), (LAMP_ARM_CM - 120, LAMP_ARM_CM + 20), (712, 742))
    return mesh


def arrow_board(direction: int) -> Mesh:
    """Points left for 1, and right for -1."""
    mesh = Mesh()
    mesh.box(Kind.STEEL, (0, 12), (-10, 10), (0, 130), reach_m=80)
    board = mesh.box(Kind.STEEL, (-8, 0), (-95, 95), (130, 280))[_BACK]
    mesh.paint(board, Kind.ARROW_BOARD, (0, 1000), (0, 1000))
    tip = 500 - direction * 300
    tail = 500 + direction * 20
    thickness = direction * 290
    for edge in (110, 890):
        mesh.paint_shape(
            board, Kind.ARROW, [(tip, 500), (tip + thickness, 500), (tail + thickness, edge), (tail, edge)]
        )
    return mesh


def billboard(word: str) -> Mesh:
    mesh = Mesh()
    half = 130 + 52 * len(word)
    for side in (-1, 1):
        mesh.box(Kind.STEEL, (0, 25), (side * (half - 90), side * (half - 60)), (0, 260), reach_m=150)
    board = mesh.box(Kind.STEEL, (-20, 0), (-half, half), (260, 560))[_BACK]
    mesh.paint(board, Kind.BOARD_0, (15, 985), (40, 960), Varies.BY_TINT)
    write(mesh, board, word, (100, 900), (240, 760))
    return mesh


def gantry(word: str, chequered: bool) -> Mesh:
    mesh = Mesh()
    half = GANTRY_HALF_SPAN_CM
    for side in (-1, 1):
        mesh.box(Kind.CONCRETE, (-30, 30), (side * half, side * (half + 50)), (0, 720))
    faces = mesh.box(Kind.BOARD_0, (-40, 40), (-half, half), (530, 720), Varies.BY_TINT)
    margin = 500 - 30 * len(word)
    for face in (faces[1], faces[_BACK]):
        write(mesh, face, word, (margin, 1000 - margin), (200, 800))
        if not chequered:
            continue
        for column in (0, 1, 2, 17, 18, 19):
            for row in (0, 1):
                kind = Kind.INK if (column + row) % 2 else Kind.TRIM
                mesh.paint(face, kind, (50 * column, 50 * column + 50), (500 * row, 500 * row + 500), reach_m=200)
    return mesh


def grandstand() -> Mesh:
    """Its crowd faces +y."""
    mesh = Mesh()
    half = 1100
    inside = (0, -300, 100)
    profile = [(400, 0), (400, 170), (-400, 640), (-400, 0)]
    ends = [[(x, y, z) for y, z in profile] for x in (-half, half)]
    front, terrace, _, _ = mesh.loft(Kind.CONCRETE, ends)
    for end in ends:
        mesh.face(Kind.CONCRETE, end, inside)
    mesh.paint(front, Kind.BOARD_0, (250, 900), (20, 980), Varies.BY_TINT)
    for tier in range(4):
        for block in range(12):
            if block % 4 != 3:
                kind = Kind.CROWD_0 + (tier * 2 + block * block + block // 4) % 3
                across = (55 + 82 * block, 130 + 82 * block)
                mesh.paint(terrace, kind, (50 + 235 * tier, 235 + 235 * tier), across, reach_m=220)
    mesh.box(Kind.CONCRETE, (-half, half), (-430, -400), (0, 930))
    mesh.box(Kind.BOARD_0, (-half - 40, half + 40), (-450, 380), (930, 975), Varies.BY_TINT)
    mesh.box(Kind.LAMP, (-half + 100, half - 100), (300, 340), (905, 930), reach_m=200)
    for x in (-half, 0, half):
        mesh.box(Kind.STEEL, (x - 12, x + 12), (250, 274), (200, 930), reach_m=120)
    return mesh
