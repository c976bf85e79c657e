"""The car's shape and paint. Coordinates are metres forward, left and up from its centre."""

import numpy as np

from ....system.fixed import Floats
from ....system.jit import cached_njit

PAINTS = ((255.0, 122.0, 20.0), (28.0, 112.0, 255.0))
HALF_LENGTH_M, HALF_WIDTH_M, ROOF_M = 2.15, 1.0, 1.35
_BODY, _CABIN, _WING, _TYRE = range(4)


def _solid(
    x: tuple[float, float], y: tuple[float, float], z: tuple[float, float], lean: tuple[float, float, float]
) -> Floats:
    """Six planes (unit normal, distance) of a box whose back, front and sides lean in as they rise."""
    back, front, side = lean
    planes = np.array([
        (-1, 0, back, -x[0] + back * z[0]), (1, 0, front, x[1] + front * z[0]),
        (0, -1, side, -y[0] + side * z[0]), (0, 1, side, y[1] + side * z[0]),
        (0, 0, -1, -z[0]), (0, 0, 1, z[1]),
    ])  # fmt: skip
    return planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True)


_SOLIDS = np.array([
    _solid((-2.1, 2.15), (-0.95, 0.95), (0.2, 0.82), (0.05, 0.5, 0.06)),
    _solid((-1.4, 0.95), (-0.82, 0.82), (0.82, 1.35), (1.1, 1.3, 0.3)),
    _solid((-2.15, -1.8), (-0.95, 0.95), (0.98, 1.06), (0, 0, 0)),
    _solid((-1.75, -1.0), (-1.0, 1.0), (0.0, 0.62), (0, 0, 0)),
    _solid((0.95, 1.7), (-1.0, 1.0), (0.0, 0.62), (0, 0, 0)),
])  # fmt: skip
_KINDS = (_BODY, _CABIN, _WING, _TYRE, _TYRE)


@cached_njit(fastmath=True)
def _paint(kind: int, face: int, x: float, y: float, z: float, seat: int, braking: float) -> tuple[float, float, float]:
    if kind == _TYRE:
        return 24.0, 24.0, 28.0
    if kind == _WING:
        return 44.0, 44.0, 54.0
    if kind == _CABIN and face < 4 and 0.88 < z < 1.29 and (abs(y) < 0.62 or -0.85 < x < 0.35):
        return 26 + 50 * (z - 0.88), 36 + 70 * (z - 0.88), 56 + 90 * (z - 0.88)
    if kind == _BODY and face < 2:
        if z < 0.36:
            return 40.0, 40.0, 46.0
        if 0.5 < z < 0.76 and abs(y) > 0.42:
            return (255.0, 250.0, 210.0) if face else (140 + 190 * braking, 14 + 60 * braking, 20 + 50 * braking)
    if face == 5 and abs(y) < 0.2:
        return 245.0, 245.0, 240.0
    return PAINTS[seat]


@cached_njit(fastmath=True)
def trace(
    origin: tuple[float, float, float], ray: tuple[float, float, float], seat: int, braking: float
) -> tuple[float, float, float, float]:
    """Depth and colour where a ray meets the car. The depth is 1e9 for a miss."""
    depth, part, face = 1e9, -1, 0
    for solid in range(len(_SOLIDS)):
        enter, leave, entry_face = 0.0, depth, 0
        for side in range(6):
            nx, ny, nz, distance = _SOLIDS[solid, side]
            slope = nx * ray[0] + ny * ray[1] + nz * ray[2]
            t = (distance - nx * origin[0] - ny * origin[1] - nz * origin[2]) / (slope if slope else 1e-9)
            if slope >= 0:
                leave = min(leave, t)
            elif t > enter:
                enter, entry_face = t, side
            if enter >= leave:
                break
        if 0 < enter < leave:
            depth, part, face = enter, solid, entry_face
    if part < 0:
        return depth, 0.0, 0.0, 0.0
    x, y, z = origin[0] + ray[0] * depth, origin[1] + ray[1] * depth, origin[2] + ray[2] * depth
    red, green, blue = _paint(_KINDS[part], face, x, y, z, seat, braking)
    light = 0.72 + 0.28 * _SOLIDS[part, face, 2] + 0.08 * abs(_SOLIDS[part, face, 0])
    return depth, min(red * light, 255.0), green * light, blue * light
