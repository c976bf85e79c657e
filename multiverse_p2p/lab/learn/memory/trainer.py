"""Fitting the memory to the frames, one view a step, on as many threads as it is given."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ....system.fixed import Array, Ints
from ....worlds.learned.camera import Camera, placings_of
from ....worlds.learned.memory.ground import FINE_BITS, LEVEL_BITS, Ground, ground_of, rasterise
from ....worlds.learned.memory.placing import COLUMNS, FIRST_CAR, PIXEL, ROWS, SCENERY
from ....worlds.learned.memory.tensors import MOST_BLOBS
from ..filming import MEMORY, Filming
from . import alignment, splats, texture
from .growth import refined
from .site import Site
from .splats import Rates, Splats
from .steadying import Steadying

_ROUNDS = 60
_LEAST_ROUND_STEPS = 500
_STEPS_TO_SEE_ALL = 4000
_HALF_SIZE_UNTIL = 0.12  # all of these are shares of the time
_FLOOR_FROM = 0.35
_GROWN_BY = 0.55
_GROWING_UNTIL = 0.8
_BLOBS_PER_CELL = 14  # that was driven over
_MOST_SCENERY = MOST_BLOBS * 3 // 4
_RATES = Rates(place=0.012, turn=0.006, size=0.012, colour=0.008, logit=0.08, rent=0.0013)
_TEXTURE_RATE = 0.06


@dataclass
class FloatMemory:
    splats: Splats
    levels: tuple[Array, ...]  # of the ground's texture
    backdrop: Array  # the colour behind everything


def blank_levels(site: Site) -> tuple[Array, ...]:
    tiles = ground_of(site.terrain.heights, site.drawn).tile_of.max() + 1
    return tuple(np.full((tiles << 2 * bits, 3), 0 if bits == FINE_BITS else 0.4, np.float32) for bits in LEVEL_BITS)


class Rendered(NamedTuple):
    """A picture, with what its backward pass needs."""

    picture: Array
    placings: Array
    nearness: Array
    taps: texture.Taps
    drawn: splats.Drawn


def rendered(memory: FloatMemory, ground: Ground, placings: Array, shrink: int) -> Rendered:
    placings = placings.copy()
    placings["focal"] //= shrink
    nearness = np.empty((ROWS // shrink, COLUMNS // shrink), np.int32)
    picture = np.empty((*nearness.shape, splats.CHANNELS), np.float32)
    rasterise(ground, placings[SCENERY], nearness)
    taps = texture.paint(ground, memory.levels, placings[SCENERY], nearness, memory.backdrop, picture)
    return Rendered(picture, placings, nearness, taps, splats.draw(memory.splats, placings, nearness, picture))


class MemoryTrainer:
    def __init__(self, filming: Filming, site: Site, camera: Camera, memory: FloatMemory) -> None:
        self.memory = memory
        self.steps = 0
        self._filming = filming
        self._site = site
        self._ground = ground_of(site.terrain.heights, site.drawn)
        self._steadying = Steadying(filming, site, camera)
        self._odds = np.cumsum(filming.interest() * (filming.use == MEMORY))
        self._rng = np.random.default_rng(0)

    @property
    def camera(self) -> Camera:
        return self._steadying.shots.camera

    def _placings(self, frame: int) -> Array:
        shots = self._steadying.shots
        seat = self._filming.seat[frame]
        count = 2 if self._filming.rival_drive[frame] >= 0 else 1
        cars = np.stack([shots.bodies[frame], self._steadying.rivals[frame]])[:count]
        placings = placings_of(shots.camera, cars[0], shots.shots[frame], cars, np.array([seat, 1 - seat]))
        placings["mark"][FIRST_CAR] = 1
        return placings

    def step(self, frame: int, shrink: int, pace: float) -> float:
        """Gives the mean square error before it."""
        memory = self.memory
        size = ROWS // shrink, COLUMNS // shrink
        truth = cv2.resize(self._filming.picture(frame), size[::-1], interpolation=cv2.INTER_AREA) * np.float32(1 / 255)
        hud = np.ascontiguousarray(self._filming.hidden(frame)[::shrink, ::shrink])
        picture, placings, nearness, taps, drawn = rendered(memory, self._ground, self._placings(frame), shrink)

        focal = placings[SCENERY]["focal"] / PIXEL
        slip = self._steadying.slips[frame]
        change = self._steadying.heard(frame, *alignment.measure(picture, truth, hud, focal, slip, self.steps))
        pull = np.empty_like(truth)
        error = alignment.pull_of(picture, truth, hud, focal, change, slip, pull)
        rates = Rates(*(pace * rate for rate in _RATES))._replace(rent=_RATES.rent)
        splats.learn(memory.splats, placings, nearness, picture, drawn, pull, rates)
        texture.learn(memory.levels, taps, nearness, picture, pull, pace * _TEXTURE_RATE)
        self.steps += 1
        return error

    def _frames(self, count: int) -> Ints:
        return np.searchsorted(self._odds, self._rng.uniform(0, self._odds[-1], count), "right")

    def _steps_until(self, end: float, done: float) -> list[float]:
        shrink = 2 if done < _HALF_SIZE_UNTIL else 1
        pace = min(max(1.8 * (1 - done), 0.03), 1)
        errors = [self.step(int(self._frames(1)[0]), shrink, pace)]
        while time.monotonic() < end:
            errors.append(self.step(int(self._frames(1)[0]), shrink, pace))
        return errors

    def _refine(self, done: float, since: float, all_seen: bool) -> None:
        most = min(_BLOBS_PER_CELL * int(self._site.driven.sum()), _MOST_SCENERY)
        wanted = most / max(self.memory.splats.starts[1], 1)
        growth = min(max(wanted ** (since / max(_GROWN_BY - done, since)) - 1, 0) + 0.05, 0.3)
        growth = growth if done < _GROWING_UNTIL else 0
        self.memory.splats = refined(self.memory.splats, self._site, growth, most, all_seen, self._rng)

    def fit(self, seconds: float, done: float, threads: int) -> Iterator[tuple[float, float]]:
        """Goes on from that share of `seconds`. Between bursts it gives the share done and the mean square error."""
        began = time.monotonic() - done * seconds
        refined_at, refined_steps, seen_steps = done, self.steps, self.steps
        with ThreadPoolExecutor(threads) as pool:
            while done < 1:
                end = time.monotonic() + min(seconds / _ROUNDS / 4, 2)
                bursts = [pool.submit(self._steps_until, end, done) for _ in range(threads)]
                error = float(np.mean([error for burst in bursts for error in burst.result()]))
                done = min((time.monotonic() - began) / seconds, 1)
                if done == 1 or (done - refined_at > 1 / _ROUNDS and self.steps - refined_steps > _LEAST_ROUND_STEPS):
                    all_seen = self.steps - seen_steps > _STEPS_TO_SEE_ALL
                    self._steadying.refit(floor_too=done > _FLOOR_FROM)
                    self._refine(done, done - refined_at, all_seen)
                    refined_at, refined_steps = done, self.steps
                    seen_steps = self.steps if all_seen else seen_steps
                yield done, error
