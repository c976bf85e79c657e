"""How far beside the filmed line the memory's picture holds up, and how far it still shows the same road.

It looks from places ever further out. The picture fails where blobs stand before the car or lie under it,
and where the ground ends.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ....system.fixed import ONE, Array, Floats
from ....worlds.learned.camera import BACK, TRAIL, Camera, followed, placings_of, shoot
from ....worlds.learned.memory.ground import ground_of
from ....worlds.learned.memory.placing import PIXEL, SCENERY
from ..filming import bodies_of
from ..handling.course import SIDES, Course, Margins
from ..handling.lap import tangents_of
from .site import Site
from .splats import INVERSE_DEPTH, UNCOVERED
from .trainer import FloatMemory, rendered

_EVERY = 5  # stations
_SHRINK = 4
_FURTHEST_M = 12
_NOSE_M = 3.0  # ahead of the car's middle
_HALF_WIDTH_M = 1.0
_MOST_BLOCKED = 0.04  # of the middle half of the picture
_MOST_HOLES = 0.005  # of the picture below the car, where the ground has ended
_BEYOND = 2  # times the car's distance; there, anything so far off is seen through a hole
_SAME_ROAD = 0.07  # of any colour's range
_PATCH_M = 0.5  # round the car's middle
_DOUBTED_LOOKS = 5  # a marking or a shadow spoils fewer than half of so many in a row


class _Look(NamedTuple):
    is_clear: bool
    ground: Floats  # the colour under the car


class _Looker:
    def __init__(self, memory: FloatMemory, site: Site, camera: Camera) -> None:
        self._memory = memory
        self._site = site
        self._camera = camera
        self._ground = ground_of(site.terrain.heights, site.drawn)
        self._corner = np.array([site.terrain.west, site.terrain.south, site.terrain.base]) / ONE

    def _pose(self, place: complex, way: complex) -> Floats:
        """Of a car that stands there."""
        spots = place + way * np.array([0, 1, -1, 1j, -1j])
        middle, ahead, behind, left, right = self._site.heights(np.c_[spots.real, spots.imag] - self._corner[:2])
        slopes = (ahead - behind) / 2, (left - right) / 2
        return np.array([place.real, place.imag, middle + self._corner[2], np.angle(way), *slopes])

    def look(self, place: complex, way: complex) -> _Look:
        pose = self._pose(place, way)
        body = bodies_of(pose)
        shot, _ = shoot(self._camera, followed(np.zeros(TRAIL, np.int64), body, body, True), body, 0)
        placings = placings_of(self._camera, body, shot, body[None][:0], shot[:0])
        picture = rendered(self._memory, self._ground, placings, _SHRINK).picture
        rows, columns, _ = picture.shape
        middle = picture[:, columns // 4 : -columns // 4]
        blocked = (middle[..., UNCOVERED] < 0.5) & (middle[..., INVERSE_DEPTH] > 1 / (shot[BACK] / ONE + _NOSE_M))

        view = placings[SCENERY]
        focal = view["focal"] / PIXEL / _SHRINK
        _, down, ahead = view["rotation"] / ONE @ (pose[:3] - self._corner - view["eye"] / ONE)
        row = int(np.clip(rows / 2 + focal * down / ahead, 1, rows - 2))
        reach = max(round(focal * _PATCH_M / ahead), 1)
        under = picture[row - 1 : row + 2, max(columns // 2 - reach, 0) : columns // 2 + reach, :3]
        holes = picture[row:, :, INVERSE_DEPTH] < 1 / (_BEYOND * ahead)
        return _Look(blocked.mean() < _MOST_BLOCKED and holes.mean() < _MOST_HOLES, np.median(under, axis=(0, 1)))

    def sideways(self, place: complex, way: complex, sign: int) -> Floats:
        """How far out it is clear, and paved. A painted line is too narrow to end the road."""
        road = self.look(place, way).ground
        paved_m = 0
        for out_m in range(1, _FURTHEST_M + 1):
            look = self.look(place + 1j * way * sign * out_m, way)
            if not look.is_clear:
                return np.array([out_m - 1, paved_m]) + _HALF_WIDTH_M
            if out_m - paved_m <= 2 and abs(look.ground - road).max() < _SAME_ROAD:
                paved_m = out_m
        return np.array([_FURTHEST_M, paved_m]) + _HALF_WIDTH_M


def _at_every_station(widths: Floats, count: int) -> Array:
    return np.transpose([np.interp(range(count), range(0, count, _EVERY), side, period=count) for side in widths.T])


def find_margins(memory: FloatMemory, site: Site, camera: Camera, course: Course) -> Margins:
    looker = _Looker(memory, site, camera)
    stations = zip(course.line[::_EVERY], tangents_of(course.line)[::_EVERY], strict=True)
    widths = np.array([[looker.sideways(*station, sign) for sign in SIDES] for station in stations])
    clear, paved = np.moveaxis(widths, 2, 0)
    paved = ndimage.median_filter(paved, (_DOUBTED_LOOKS, 1), mode="wrap")
    return Margins(_at_every_station(clear, len(course.line)), _at_every_station(paved, len(course.line)))
