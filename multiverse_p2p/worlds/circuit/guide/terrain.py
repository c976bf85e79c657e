"""The ground below the horizon, from a pyramid of maps, and the sky above it, from a panorama."""

import numpy as np

from ....system.fixed import TURN, clamp, cos_sin
from ..camera import ABOVE_M, COLUMN_OFFSETS, FOCAL_PX, HEIGHT, HORIZON_ROW, Cameras
from .patch import GROUND, AtlasPatch

_LEVELS = 5  # the finest has four texels a metre
SKY_BEARINGS, SKY_ROWS = 512, 2 * HORIZON_ROW + 2
_ALL = slice(None)


class Ground:
    def __init__(self, first_texel: int, size_m: tuple[int, int]) -> None:
        columns, rows = ((metres * 4 >> np.arange(_LEVELS)) + 2 for metres in size_m)
        starts = first_texel + np.append(0, np.cumsum(columns * rows))
        self.end = int(starts[-1])
        half_rows = 2 * np.arange(HEIGHT - HORIZON_ROW)[:, None] + 1
        self.depth = int(ABOVE_M * 256) * 2 * FOCAL_PX // half_rows
        # A level's texels are about as wide as the pixels that use it.
        level = np.searchsorted(16 * 256 << np.arange(_LEVELS - 1), self.depth)
        self.start, self.stride, self.shift = starts[level], columns[level], level + 2
        self.limits = np.array(size_m).reshape(2, 1, 1, 1) * 256

    def patch(self, cameras: Cameras) -> AtlasPatch:
        cos, sin = cameras.cos[:, None], cameras.sin[:, None]
        rays = np.array([cos, sin]) + np.array([sin, -cos]) * COLUMN_OFFSETS // (2 * FOCAL_PX)
        points = (rays[:, :, None] * self.depth >> 16) + np.array([cameras.x, cameras.y])[..., None, None]
        x, y = clamp(points, 0, self.limits) >> self.shift
        corner = (y >> 4) * self.stride + (x >> 4) + self.start
        return AtlasPatch(GROUND, (_ALL, slice(HORIZON_ROW, None), _ALL), corner, self.stride, y & 15, x & 15)


class Sky:
    def __init__(self, first_texel: int) -> None:
        self.end = first_texel + (SKY_BEARINGS + 1) * SKY_ROWS
        bearings = np.arange(-TURN // 8, TURN // 8, 1024)
        cos, sin = cos_sin(bearings)
        nearest = abs(sin * 2 * FOCAL_PX + cos * COLUMN_OFFSETS[:, None]).argmin(1)
        self.bearing = bearings[nearest]
        elevation = (2 * (HORIZON_ROW - np.arange(HORIZON_ROW)[:, None]) - 1) * cos[nearest] >> 12
        self.row, self.along = first_texel + (elevation >> 4), elevation & 15

    def patch(self, cameras: Cameras) -> AtlasPatch:
        bearing = ((cameras.heading[:, None, None] + self.bearing) & (TURN - 1)) * SKY_BEARINGS >> 20
        corner = (bearing >> 4) * SKY_ROWS + self.row
        return AtlasPatch(GROUND, (_ALL, slice(0, HORIZON_ROW), _ALL), corner, SKY_ROWS, bearing & 15, self.along)
