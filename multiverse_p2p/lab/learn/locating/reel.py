"""The frames of all the videos that show the player's car from behind, numbered end to end."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from scipy import ndimage

from ....system.fixed import Array, Bytes, Floats, Ints
from ..footage.clips import CELLS, Decoded, pixels_of
from ..footage.video import SIZE
from .own_car import OwnCar, find_own_car

CENTRE = (np.array(SIZE[::-1]) - 1) / 2  # pixels are counted right and down from here
PAUSE_S = 0.3  # a picture that stands for longer was paused, or is of a car at rest
PINNED_PIXELS = 0.12  # what moves less than this between frames is fixed to the screen
_LEAST_LIKENESS = 0.55  # of the usual
_GLIMPSE = 7  # frames; the car may be hidden for less than half of this
_BATCH = 96

Result = TypeVar("Result")


class Source(NamedTuple):
    video: Decoded
    car: OwnCar
    scenery: Bytes  # 1 where neither the car nor the HUD hides it


def in_batches(pool: Executor, work: Callable[[Ints], Result], items: Ints) -> list[Result]:
    return list(pool.map(work, np.split(items, range(_BATCH, len(items), _BATCH))))


@dataclass(frozen=True, eq=False)
class Reel:
    """A shot is a run of frames between two cuts. It goes on through a pause."""

    sources: dict[int, Source]  # by the video's number
    video: Ints  # of each frame
    index: Ints  # in that video
    times: Floats  # on that video's clock
    shot: Ints
    other_cars: Array  # bool (frames, *CELLS), as far as they are known

    def __len__(self) -> int:
        return len(self.video)

    def some(self, kept: Array) -> "Reel":
        shot = np.unique(self.shot[kept], return_inverse=True)[1]
        return Reel(self.sources, self.video[kept], self.index[kept], self.times[kept], shot, self.other_cars[kept])

    def source(self, frame: int) -> Source:
        return self.sources[self.video[frame]]

    def scenery(self, frame: int) -> Bytes:
        """1 where no car or HUD hides it."""
        return self.source(frame).scenery & ~pixels_of(self.other_cars[frame])

    def picture(self, frame: int) -> Bytes:
        return self.source(frame).video.read(int(self.index[frame]))

    def grey(self, frame: int) -> Array:
        return cv2.cvtColor(self.picture(frame), cv2.COLOR_RGB2GRAY)

    @cached_property
    def starts(self) -> Array:
        """Whether each frame is the first of its shot."""
        return np.diff(self.shot, prepend=-1) != 0

    @cached_property
    def steps_s(self) -> Floats:
        """The game's time from the frame before."""
        steps = np.diff(self.times, prepend=-np.inf)
        return np.where(self.starts | (steps > PAUSE_S), np.median(steps), steps)

    def summed(self, steps: Array) -> Array:
        """Running totals, from 0 at each shot's first frame."""
        totals = np.cumsum(steps, axis=0)
        return totals - totals[self.starts][self.shot]

    def smoothed(self, values: Floats, frames: float) -> Floats:
        shots = np.split(values, np.flatnonzero(self.starts)[1:])
        return np.concatenate([ndimage.gaussian_filter1d(shot, frames, axis=0, mode="nearest") for shot in shots])


def _chased(video: Decoded, car: OwnCar, pool: Executor) -> Ints:
    """Menus, and replays from other cameras, do not have the car in its place."""

    def likenesses(indices: Ints) -> list[float]:
        return [car.likeness(video.read(index)) for index in indices.tolist()]

    likeness = np.concatenate(in_batches(pool, likenesses, np.arange(len(video.times))))
    return np.flatnonzero(ndimage.median_filter(likeness, _GLIMPSE) > _LEAST_LIKENESS * np.quantile(likeness, 0.75))


def reel_of(videos: Sequence[Decoded], pool: Executor) -> Reel:
    """Each video is one shot, until its cuts are found."""
    sources = {}
    parts = [np.empty((3, 0))]
    for number, video in enumerate(videos):
        if car := find_own_car(video):
            sources[number] = Source(video, car, np.logical_not(car.covered | video.hud).view(np.uint8))
            indices = _chased(video, car, pool)
            parts.append(np.stack([np.full(len(indices), number), indices, video.times[indices]]))
    numbers, indices, times = np.concatenate(parts, axis=1)
    shots = np.unique(numbers, return_inverse=True)[1]
    return Reel(sources, numbers.astype(int), indices.astype(int), times, shots, np.zeros((len(times), *CELLS), bool))
