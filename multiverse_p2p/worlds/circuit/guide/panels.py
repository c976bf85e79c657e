"""Things with height: upright panels along the track, whose pictures are in the atlas.

Each column of pixels takes the nearest panel of each layer that faces it. A layer's picture is kept
at several widths and heights, since a wall seen at a slant shrinks more one way than the other.
"""

import numpy as np

from ....system.fixed import SEATS, Ints, clamp, to_local
from ..camera import ABOVE_M, COLUMN_OFFSETS, FOCAL_PX, HEIGHT, HORIZON_ROW, WIDTH, Cameras
from .patch import BACKDROP, BARRIERS, SPANS, AtlasPatch

LAYERS = (BARRIERS, SPANS, BACKDROP)  # in the order of the track's panel table
ROWS = ((HORIZON_ROW, 48), (0, 30), (0, 30))
HEIGHTS = (640, 2048, 3072)  # lengths in this file are in 1/256 m
ALONG_BITS, UP_BITS = (7, 6, 7), (6, 6, 7)  # log2 of the finest texel's size
LEVELS = 6
MARGIN = 2  # texels past a picture's top and bottom, for its blurred edge
NEAREST, NOTHING = 77, 1 << 20
_OCTAVES = 2 << np.arange(16)
_HIT_BITS = 14
RISES = (2 * (HORIZON_ROW - np.arange(HEIGHT)[:, None]) - 1) * 65536 // (2 * FOCAL_PX)


class Panels:
    def __init__(self, first_texel: int, panels: Ints) -> None:
        """`panels` has rows of (x0, y0, x1, y1, u0, u1, layer)."""
        self._x, self._y = panels[:, (0, 2)].T.copy()[:, None], panels[:, (1, 3)].T.copy()[:, None]
        self._u, self._length, self._layer = panels[:, 4], panels[:, 5] - panels[:, 4], panels[:, 6]
        self._along_bits, self._up_bits = np.array([ALONG_BITS, UP_BITS])[..., None, None]
        levels = np.arange(LEVELS)
        along_starts, up_starts, self.strides = [], [], []
        for layer, height in enumerate(HEIGHTS):
            length = panels[self._layer == layer, 5].max()
            columns = np.append(0, np.cumsum((length >> ALONG_BITS[layer] + levels) + 2))
            rows = np.append(0, np.cumsum((height >> UP_BITS[layer] + levels) + 2 * MARGIN + 1))
            along_starts.append(first_texel + columns[:-1] * rows[-1])
            up_starts.append(rows[:-1])
            self.strides.append(int(rows[-1]))
            first_texel += int(columns[-1] * rows[-1])
        self.along_starts, self.up_starts = np.concatenate(along_starts), np.concatenate(up_starts)
        self._first_level = np.arange(len(LAYERS))[:, None, None] * LEVELS
        self.end = first_texel

    def hits(self, cameras: Cameras) -> Ints:
        """Depth, u, and a pixel's width along the panel, each as (layer, seat, column)."""
        cos, sin = cameras.cos[:, None], cameras.sin[:, None]
        forward, left = to_local(self._x - cameras.x[:, None], self._y - cameras.y[:, None], cos, sin)
        cross = left[0] * forward[1] - forward[0] * left[1]
        left *= 2 * FOCAL_PX
        edge = forward * (WIDTH - 1)
        seat, panel = np.nonzero((cross > 0) & (left[0] + edge[0] >= 0) & (left[1] < edge[1]))
        # How far left of each column's ray a panel's two ends lie.
        ends = left[:, seat, panel, None] + forward[:, seat, panel, None] * COLUMN_OFFSETS
        hit, column = np.divmod(np.flatnonzero((ends[0] >= 0) & (ends[1] < 0)), WIDTH)
        seat, panel, (first, second) = seat[hit], panel[hit], ends[:, hit, column]
        cross, length = cross[seat, panel], self._length[panel]
        depth = cross * (2 * FOCAL_PX) // (first - second)
        depth[depth < NEAREST] = NOTHING
        found = np.empty((3, len(hit) + 1), np.int64)
        found[0, :-1] = depth
        found[1, :-1] = self._u[panel] + length * first // (first - second)
        found[2, :-1] = depth * depth * length // (FOCAL_PX * cross)
        found[:, -1] = NOTHING, 0, 0
        nearest = np.full((len(LAYERS), SEATS, WIDTH), NOTHING << _HIT_BITS | len(hit))
        slot = (self._layer[panel] * SEATS + seat) * WIDTH + column
        np.minimum.at(nearest.reshape(-1), slot, depth << _HIT_BITS | np.arange(len(hit)))
        hits = found[:, nearest & (1 << _HIT_BITS) - 1]
        hits[0, 1][hits[0, 1] > hits[0, 2]] = NOTHING  # a span behind the backdrop
        return hits

    def patches(self, hits: Ints) -> list[AtlasPatch]:
        depth, u, footprint = hits
        along_level = clamp(_OCTAVES.searchsorted(footprint >> self._along_bits, "right"), 0, LEVELS - 1)
        up_level = clamp(_OCTAVES.searchsorted(depth // FOCAL_PX >> self._up_bits, "right"), 0, LEVELS - 1)
        u = u >> self._along_bits + along_level - 4
        start = self.along_starts[self._first_level + along_level] + self.up_starts[self._first_level + up_level]
        up_shift = self._up_bits + up_level
        met = depth < NOTHING
        patches = []
        for layer, stride in enumerate(self.strides):
            if not met[layer].any():
                continue
            shift = up_shift[layer, :, None]
            height = (RISES[slice(*ROWS[layer])] * depth[layer, :, None] >> 16) + (
                int(ABOVE_M * 256) + (MARGIN << shift)
            )
            v = height >> shift - 4
            rows = ((HEIGHTS[layer] >> shift) + 2 * MARGIN) * met[layer, :, None]
            row = v >> 4
            corner = (row + (start[layer] + (u[layer] >> 4) * stride)[:, None]) * ((row >= 0) & (row < rows))
            region = slice(None), slice(*ROWS[layer]), slice(None)
            patches.append(AtlasPatch(LAYERS[layer], region, corner, stride, u[layer, :, None] & 15, v & 15))
        return patches
