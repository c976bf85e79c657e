"""Every frame's camera, and the corners that tie frames together.

Each third frame is a host. It has corners, each with a nearness, which is its inverse depth. They are sighted in the
host's targets: first some frames before and after it, and then hosts of other passes through the same place.
"""

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from ....system.fixed import Array, Floats, Ints
from .cameras import PLACE, Axes, axes_of, road_planes
from .patches import SIGHTING, sight
from .reel import CENTRE, PINNED_PIXELS, Reel, in_batches

HOST_EVERY = 3
GAPS = np.array([1, -1, 2, -2, 4, -4, 9, -9])
OTHER_PASSES = 2
NO_CORNER = -1.0  # as a nearness
_SCENERY_CORNERS = 90
_ROAD_CORNERS = 60
_ROAD_NEARNESS = 0.05
_FIRST_NEARNESS = 0.01
_FOLLOWED_FITS = 3
_LANDMARK_NEARNESS = 0.08
_FEWEST_USUAL_TIES = 50
_MOVING_M = 0.1
_LEVELS = 3
_PYRAMIDS = 32  # that are kept


@dataclass(eq=False)
class Survey:
    reel: Reel
    focal: float
    cameras: Floats  # (frames, NUMBERS)
    hosts: Ints
    pixels: Floats  # (hosts, corners, 2)
    nearness: Floats  # (hosts, corners)
    targets: Ints  # (hosts, targets); the host itself where there is none
    sightings: Array  # (hosts, targets, corners, SIGHTING)
    fits: Array  # bool (hosts, targets, corners): the sighting agreed with the last adjustment

    def some(self, kept: Array) -> "Survey":
        """Of whole shots, before any are tied to others."""
        numbers = np.cumsum(kept) - 1
        own = kept[self.hosts]
        return replace(
            self,
            reel=self.reel.some(kept),
            cameras=self.cameras[kept],
            hosts=numbers[self.hosts[own]],
            pixels=self.pixels[own],
            nearness=self.nearness[own],
            targets=numbers[self.targets[own]],
            sightings=self.sightings[own],
            fits=self.fits[own],
        )

    def followed(self) -> Array:
        """(hosts, corners): those that several nearby frames agree on."""
        return self.fits[:, : len(GAPS)].sum(axis=1) >= _FOLLOWED_FITS

    def landmarks(self) -> Array:
        """Those of them that are no mere grain of the road."""
        return self.followed() & (self.nearness < _LANDMARK_NEARNESS)

    def ties(self) -> Floats:
        """For each frame, the sightings that span the step to it, as a share of the usual number."""
        slots = slice(2, len(GAPS))  # almost anything fits the very next frame
        counts = (self.fits[:, slots] & self.followed()[:, None]).sum(axis=2)
        changes = np.zeros(len(self.reel) + 1)
        np.add.at(changes, np.minimum(self.hosts[:, None], self.targets[:, slots]) + 1, counts)
        np.subtract.at(changes, np.maximum(self.hosts[:, None], self.targets[:, slots]) + 1, counts)
        ties = changes.cumsum()[:-1]
        return ties / max(np.median(ties), _FEWEST_USUAL_TIES)

    def moves(self) -> Floats:
        """From the frame before."""
        return np.diff(self.cameras[:, PLACE], axis=0, prepend=0) * ~self.reel.starts[:, None]

    def travelled(self) -> Floats:
        """Through all the shots, end to end."""
        return np.linalg.norm(self.reel.smoothed(self.moves(), 2), axis=1).cumsum()

    def motions(self, axes: Axes, hosts: Ints, targets: Ints) -> Floats:
        """(hosts, targets, 3, 4): from a host's ray and its nearness to the target's ray."""
        apart = self.cameras[hosts, None, PLACE] - self.cameras[targets, PLACE]
        turned = np.broadcast_to(axes.view[hosts, None], (*targets.shape, 3, 3))
        return axes.view[targets].swapaxes(2, 3) @ np.concatenate([turned, apart[..., None]], axis=-1)

    def look(self, slots: range, coarsest: int, pool: Executor) -> None:
        """Sights the corners afresh in those targets, up to 3 << `coarsest` pixels from where they are expected."""
        axes = axes_of(self.cameras)
        roads = road_planes(self.cameras, axes)
        motions = self.motions(axes, self.hosts, self.targets)
        self.sightings[:, slots] = 0
        # What seems to lie under the near road is on a car. Looked for as road, it will not be found.
        road = np.einsum("hci,hi->hc", self.pixels / self.focal, roads[self.hosts, :2]) + roads[self.hosts, 2:]
        sunken = (road > 2 * _ROAD_NEARNESS) & (self.nearness >= 0) & (self.nearness < road / 2)
        self.nearness[sunken] = road[sunken]

        def look_from(numbers: Ints) -> None:
            pyramid = lru_cache(_PYRAMIDS)(self._pyramid)
            for number, host in zip(numbers, self.hosts[numbers], strict=True):
                for slot, target in zip(slots, self.targets[number, slots], strict=True):
                    if target != host:
                        pictures = pyramid(host), pyramid(target), self.reel.scenery(target)
                        corners = self.pixels[number], self.nearness[number], roads[host]
                        sightings = self.sightings[number, slot]
                        sight(*pictures, *corners, motions[number, slot], self.focal, coarsest, sightings)

        in_batches(pool, look_from, np.arange(len(self.hosts)))
        for slot in slots:
            right, down = np.moveaxis(abs(self.sightings[:, slot, :, :2] - self.pixels), -1, 0)
            moving = np.linalg.norm(motions[:, slot, :, 3], axis=1, keepdims=True) > _MOVING_M
            self.sightings[:, slot][moving & (right < PINNED_PIXELS) & (down < PINNED_PIXELS)] = 0

    def _pyramid(self, frame: int) -> tuple[Array, ...]:
        levels = [cv2.GaussianBlur(self.reel.grey(frame).astype(np.float32), (3, 3), 0.7)]
        while len(levels) < _LEVELS:
            levels.append(cv2.pyrDown(levels[-1]))
        return tuple(levels)


def _corners(grey: Array, scenery: Array, road_row: int) -> Floats:
    """The road has its own share, since its grain is faint."""
    clear = cv2.erode(scenery, np.ones((7, 7), np.uint8), borderValue=(0,))
    parts = [np.empty((0, 2))]
    for top, bottom, most, quality in ((0, road_row, _SCENERY_CORNERS, 2e-3), (road_row, None, _ROAD_CORNERS, 2e-4)):
        found = cv2.goodFeaturesToTrack(grey[top:bottom], most, quality, 7, mask=clear[top:bottom], blockSize=5)
        if found is not None:
            parts.append(found[:, 0] + (0, top) - CENTRE)
    return np.concatenate(parts)


def survey_of(reel: Reel, focal: float, cameras: Floats, pool: Executor) -> Survey:
    """With nothing sighted yet."""
    hosts = np.flatnonzero(reel.summed(np.ones(len(reel), int)) % HOST_EVERY == 1)
    roads = road_planes(cameras, axes_of(cameras))[hosts]
    road_rows = (CENTRE[1] + focal * (_ROAD_NEARNESS - roads[:, 2]) / roads[:, 1]).clip(20, 2 * CENTRE[1] - 20)
    pixels = np.zeros((len(hosts), _SCENERY_CORNERS + _ROAD_CORNERS, 2))
    nearness = np.full(pixels.shape[:2], NO_CORNER)

    def find(numbers: Ints) -> None:
        for number, host in zip(numbers, hosts[numbers], strict=True):
            found = _corners(reel.grey(host), reel.scenery(host), int(road_rows[number]))
            on_the_road = found @ roads[number, :2] / focal + roads[number, 2]
            pixels[number, : len(found)] = found
            nearness[number, : len(found)] = np.maximum(on_the_road, _FIRST_NEARNESS)

    in_batches(pool, find, np.arange(len(hosts)))
    targets = hosts[:, None] + np.r_[GAPS, np.zeros(OTHER_PASSES, int)]
    same_shot = (targets >= 0) & (targets < len(reel))
    same_shot &= reel.shot.take(targets, mode="clip") == reel.shot[hosts, None]
    targets = np.where(same_shot, targets, hosts[:, None])
    shape = (*targets.shape, pixels.shape[1])
    sightings = np.zeros((*shape, SIGHTING), np.float32)
    return Survey(reel, focal, cameras, hosts, pixels, nearness, targets, sightings, np.zeros(shape, bool))
