"""Houses, towers and a wind turbine."""

from .kinds import Kind
from .mesh import Mesh, Varies, circle, ring


def _windows(mesh: Mesh, wall: int, columns: int, floors: int, lived_in: Kind, reach_m: int) -> None:
    for floor in range(floors):
        heights = ((1000 * floor + 330) // floors, (1000 * floor + 800) // floors)
        for column in range(columns):
            across = ((1000 * column + 200) // columns, (1000 * column + 800) // columns)
            empty = (wall + floor * floor + column * (floor + 2)) % 3 == 0
            mesh.paint(wall, Kind.WINDOW_EMPTY if empty else lived_in, across, heights, reach_m=reach_m)


def house(walls: Kind, roof: Kind, varies: Varies) -> Mesh:
    mesh = Mesh()
    sides = mesh.box(walls, (-560, 560), (-380, 380), (0, 520), varies)[:4]
    for wall, columns in zip(sides, (4, 2, 4, 2), strict=True):
        _windows(mesh, wall, columns, 2, Kind.WINDOW_HOME, 220)
    inside = (0, 0, 400)
    for side in (-1, 1):
        mesh.face(walls, [(side * 560, -380, 520), (side * 560, 380, 520), (side * 560, 0, 800)], inside, varies)
        slope = [(-620, side * 450, 485), (620, side * 450, 485), (620, 0, 820), (-620, 0, 820)]
        mesh.face(roof, slope, inside)
        mesh.face(Kind.TIMBER, slope, (0, side * 900, 2000))
    mesh.box(Kind.CONCRETE, (240, 320), (60, 140), (650, 920), reach_m=150)
    return mesh


def adobe() -> Mesh:
    mesh = Mesh()
    for xs, height, floors in (((-520, 120), 600, 2), ((120, 560), 330, 1)):
        for wall in mesh.box(Kind.PLASTER_0, xs, (-340, 340), (0, height), Varies.BY_TINT)[:4]:
            _windows(mesh, wall, 2, floors, Kind.WINDOW_HOME, 220)
    return mesh


def tower(floors: int, columns: int, lived_in: Kind, neon: Kind) -> Mesh:
    mesh = Mesh()
    half = 800
    top = 420 + 400 * floors
    for shop in mesh.box(Kind.CONCRETE, (-half, half), (-half, half), (0, 420))[:4]:
        mesh.paint(shop, Kind.WINDOW_HOME, (80, 460), (100, 640), reach_m=200)
        mesh.paint(shop, Kind.WINDOW_EMPTY, (540, 920), (100, 640), reach_m=200)
        mesh.paint(shop, neon, (40, 960), (760, 900), reach_m=260)
    for wall in mesh.box(Kind.FACADE_0, (-half, half), (-half, half), (420, top), Varies.BY_TINT)[:4]:
        _windows(mesh, wall, columns, floors, lived_in, 330)
    mesh.box(Kind.CONCRETE, (-400, 300), (-350, 350), (top, top + 280))
    return mesh


def wind_turbine() -> Mesh:
    mesh = Mesh()
    hub = 3000
    mesh.loft(Kind.SNOW_CAP, [ring(130, 5, 0), ring(70, 5, hub)])
    mesh.box(Kind.SNOW_CAP, (-150, 250), (-80, 80), (hub - 80, hub + 80))
    for y, z in circle(100, 3, 1):
        blade = [
            (-160, 0, hub),
            (-160, 4 * y + z, hub + 4 * z - y),
            (-160, 16 * y, hub + 16 * z),
            (-160, 3 * y - z // 2, hub + 3 * z + y // 2),
        ]
        for side in (-1000, 1000):
            mesh.face(Kind.SNOW_CAP, blade, (side, 0, hub))
    return mesh
