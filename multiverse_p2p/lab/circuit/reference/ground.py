"""The colour of the ground: asphalt, markings, kerbs, grass and sand."""

from functools import cache

import numpy as np

from ....system.fixed import Array, Floats
from ....system.jit import cached_njit
from .circuit import BARRIER_M, CELL_M, KERB_M, ROAD_M, circuit, smooth


@cache
def survey() -> Floats:
    """For each centre-line point: x, y, tangent x, tangent y, metres along, bend, racing line."""
    plan = circuit()
    along = np.linspace(0, plan.length, len(plan.points), endpoint=False)
    bend = smooth(plan.curvature, 16)
    racing_line = np.clip(260 * (bend - 0.8 * smooth(plan.curvature, 70)), -3.4, 3.4)
    return np.column_stack([plan.points, plan.tangents, along, bend, smooth(racing_line, 16)])


@cached_njit(fastmath=True)
def colour(x: float, y: float, nearest: Array, line: Floats, length: float) -> tuple[float, float, float]:
    row, column = int(y / CELL_M), int(x / CELL_M)
    if not (0 <= row < nearest.shape[0] and 0 <= column < nearest.shape[1]):
        return 84.0, 146.0, 66.0
    i = nearest[row, column]
    dx, dy = x - line[i, 0], y - line[i, 1]
    left = line[i, 2] * dy - line[i, 3] * dx
    along = line[i, 4] + (line[i, 2] * dx + line[i, 3] * dy) / max(1 - left * line[i, 5], 0.3)
    side, bend = abs(left), line[i, 5]
    from_line = along - length if along > length / 2 else along
    if side < ROAD_M:
        if 0 <= from_line < 3:
            shade = 236.0 if (int(from_line) + int(left + 12)) % 2 else 34.0
            return shade, shade, shade
        if side > ROAD_M - 0.35 or (-1.4 < from_line < -1.0 and 1.2 < side < 3.8):
            return 226.0, 226.0, 222.0
        if side < 0.18 and along % 12 > 7:
            return 222.0, 214.0, 170.0
        shade = 92.0 - 15 * max(0.0, 1 - ((left - line[i, 6]) / 2.2) ** 2) + 3 * (int(along / 8) % 2)
        return shade, shade + 2, shade + 10
    if side < KERB_M:
        if abs(bend) < 1 / 200:
            return 122.0, 122.0, 124.0
        return (214.0, 48.0, 48.0) if int(along / 3) % 2 else (236.0, 232.0, 226.0)
    if side < BARRIER_M:
        if -bend * np.sign(left) * (side - KERB_M) > 1 / 45:
            return 218.0, 194.0, 138.0
        return (98.0, 170.0, 66.0) if int(along / 6) % 2 else (82.0, 152.0, 58.0)
    return (90.0, 152.0, 68.0) if int((x + y) / 24) % 2 else (80.0, 142.0, 64.0)
