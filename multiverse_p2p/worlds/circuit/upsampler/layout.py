"""Where things lie in the detail map: six flat pictures and a volume for each car, all learned.

A texel is red, green, blue and opacity. Opacity is clamped after blending, from a range four times
as wide as it needs, so an outline can be sharper than a texel. Only the finest level of each picture
is learned and stored; the coarser ones are averaged from it on loading.
"""

import math
from typing import NamedTuple

import numpy as np

from ....system.fixed import SEATS, Array
from ..camera import HEIGHT, WIDTH
from ..track import Track

SCALE = 4
SHARP_HEIGHT, SHARP_WIDTH = HEIGHT * SCALE, WIDTH * SCALE
CLEAR, OPAQUE = 96, 160

ROAD, FIELD, SKY = 3, 4, 5  # pictures 0 to 2 are the track's layers of panels
PANEL_TEXELS_PER_M = ((8.0, 16.0), (16.0, 16.0), (8.0, 8.0))  # along and up
_PANEL_HEIGHTS_M = (2.5, 8.0, 12.0)
# The road's picture follows the centre line, which its markings do too. It is finest inside the kerbs.
ROAD_ALONG_PER_M, ROAD_ACROSS_PER_M, VERGE_ACROSS_PER_M = 5.0, 16.0, 5.0
ROAD_HALF_M, VERGE_HALF_M = 7.5, 11.5
ROAD_MIDDLE = ROAD_HALF_M * ROAD_ACROSS_PER_M + (VERGE_HALF_M - ROAD_HALF_M) * VERGE_ACROSS_PER_M
SKY_TEXELS_PER_RADIAN = 256.0
LEVELS = 6

VOXELS_PER_M = 28.0
VOLUME = (132, 34, 41)  # nose to tail, middle to flank, floor to roof; the other flank is the mirror image
VOLUME_TEXELS = math.prod(VOLUME)


class Layout(NamedTuple):
    pictures: Array  # (picture, level along, level across, 3): first texel, length and breadth
    stored: int  # texels in the volumes and the finest levels, which come first
    texels: int


def lay_out(track: Track, lap_m: float) -> Layout:
    sizes = [
        (track.panels[track.panels[:, 6] == layer, 5].max() / 256 * along, height * up)
        for layer, ((along, up), height) in enumerate(zip(PANEL_TEXELS_PER_M, _PANEL_HEIGHTS_M, strict=True))
    ]
    sizes += [(lap_m * ROAD_ALONG_PER_M, 2 * ROAD_MIDDLE), track.size_m]
    sizes += [(math.tau * SKY_TEXELS_PER_RADIAN, 0.4 * SKY_TEXELS_PER_RADIAN)]
    pictures, end, stored = np.zeros((len(sizes), LEVELS, LEVELS, 3), np.int64), SEATS * VOLUME_TEXELS, 0
    for levels in np.ndindex(LEVELS, LEVELS):
        for picture, size in enumerate(sizes):
            length, breadth = ((int(side) >> level) + 2 for side, level in zip(size, levels, strict=True))
            pictures[(picture, *levels)] = end, length, breadth
            end += length * breadth
        stored = stored or end
    return Layout(pictures, stored, end)
