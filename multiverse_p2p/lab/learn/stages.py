"""`learn`'s stages. Each gives what an earlier run saved, or goes on from there, in the time that it is given."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from ...system.fixed import ONE, Array
from ...worlds.learned.camera import Camera
from ...worlds.learned.sampler import PLANES, Sampler
from ...worlds.learned.world import LearnedWorld
from ..training.diffusion.finishing import fit_sharpener, polish_decoder
from ..training.diffusion.networks import Networks, networks_of
from .corners import Points, find_corners
from .filming import MEMORY, Filming
from .lens import find_camera, standing_points
from .memory import seeds
from .memory.growth import refined, splats_of
from .memory.height import at_its_height
from .memory.packing import float_memory
from .memory.site import Site
from .memory.sky import find_sky
from .memory.trainer import FloatMemory, MemoryTrainer, blank_levels
from .network import NetworkTrainer
from .scores import find_delays
from .workspace import Budget, Workspace, shares_of

_CORNER_RUNS = (60, 1500)  # the least and the most; there is one for each second of the budget
_MOST_CORNER_BLOBS = 40_000
_LEAST_NETWORK_STEPS = 8
_MOST_SAMPLES = 500
_FINISHING = 0.3, 0.35, 0.35  # shares of its time: for the samples, the decoder and the sharp decoder
_GOING_ON_FROM = 0.4  # a memory that comes from a world starts at this share of the schedule


@dataclass
class Place:
    camera: Camera
    memory: FloatMemory
    done: float


class Stages:
    def __init__(self, filming: Filming, site: Site, workspace: Workspace, budget: Budget, threads: int) -> None:
        self._filming = filming
        self._site = site
        self._workspace = workspace
        self._budget = budget
        self._threads = threads
        self._rng = np.random.default_rng(0)

    def _seeded(self, weights: Array | None) -> Place:
        filming, site, rng = self._filming, self._site, self._rng
        frames = np.flatnonzero(filming.use == MEMORY)
        with ThreadPoolExecutor(self._threads) as pool:
            corners = find_corners(filming, int(np.clip(self._budget.seconds, *_CORNER_RUNS)), rng, pool)
        if weights is None:
            camera = at_its_height(filming, find_camera(filming, site.terrain, corners), site, frames)
        else:
            camera = Camera(weights, site.terrain, ONE)
        sky = find_sky(filming, camera, frames)
        points, good = standing_points(filming, camera, corners)
        points = Points(*(part[good] for part in points))
        scenery = seeds.scenery(site, points, corners.colours[good], sky.focal / sky.zoom, rng, _MOST_CORNER_BLOBS)
        splats = splats_of([scenery, seeds.dome(sky), seeds.car(rng), seeds.car(rng)], None, site)
        memory = FloatMemory(refined(splats, site, 0, 0, False, rng), blank_levels(site), sky.colour.astype(np.float32))
        return Place(camera._replace(sky_zoom=round(sky.zoom * ONE)), memory, 0.0)

    def _taken_from(self, world: LearnedWorld) -> Place:
        find_delays(world, self._filming)
        memory = float_memory(world.sampler.memory, self._site, blank_levels(self._site))
        return Place(world.sampler.camera, memory, _GOING_ON_FROM)

    def _save_place(self, place: Place) -> None:
        camera, splats = place.camera, place.memory.splats
        arrays = {
            "done": np.array(place.done),
            "delays_s": self._filming.delays_s,
            "weights": camera.weights,
            "floor": camera.floor.heights,
            "sky_zoom": np.array(camera.sky_zoom),
            "records": splats.records,
            "histories": splats.histories,
            "starts": splats.starts,
            "backdrop": place.memory.backdrop,
        }
        self._budget.save("place", arrays | {f"level {n}": level for n, level in enumerate(place.memory.levels)})

    def _saved_place(self, saved: dict[str, Array]) -> Place:
        self._filming.delays_s = saved["delays_s"]
        camera = Camera(saved["weights"], self._site.terrain._replace(heights=saved["floor"]), int(saved["sky_zoom"]))
        records, histories = (np.split(saved[name], saved["starts"][1:-1]) for name in ("records", "histories"))
        levels = tuple(level for name, level in sorted(saved.items()) if name.startswith("level"))
        memory = FloatMemory(splats_of(records, histories, self._site), levels, saved["backdrop"])
        return Place(camera, memory, float(saved["done"]))

    def first_place(self, title: str, earlier: LearnedWorld | None, weights: Array | None) -> Place:
        """`weights` are the camera's, if they are known."""
        if saved := self._workspace.load("place"):
            return self._saved_place(saved)
        self._budget.announce(title)
        place = self._taken_from(earlier) if earlier else self._seeded(weights)
        self._save_place(place)
        return place

    def learn_place(self, title: str, place: Place, seconds: float) -> None:
        if place.done == 1:
            return
        trainer = MemoryTrainer(self._filming, self._site, place.camera, place.memory)

        def progress() -> Iterator[tuple[float, float]]:
            for done, error in trainer.fit(seconds / (1 - place.done), place.done, self._threads):
                place.done, place.camera = done, trainer.camera
                yield done, error

        self._budget.follow(title, progress(), lambda: self._save_place(place))

    def learn_networks(
        self,
        titles: Sequence[str],
        sampler: Sampler,
        earlier: LearnedWorld | None,
        seconds: Callable[[int, float], float],
    ) -> Networks:
        """Two stages: the U-Net with its decoder, and then the decoders alone.

        `seconds` gives the time for the rest of one, from its number and its share done.
        """
        saved = self._workspace.load("networks")
        done = float(saved.pop("done", 0))
        networks = networks_of(earlier.bundle, PLANES) if earlier else Networks(PLANES)

        def save() -> None:
            weights = {name: value.numpy() for name, value in networks.state_dict().items()}
            self._budget.save("networks", {"done": np.array(done), **weights})

        def progress() -> Iterator[tuple[float, float]]:
            nonlocal done
            shares, steps = itertools.tee(shares_of(seconds(0, done), done, _LEAST_NETWORK_STEPS))
            for error, share in zip(trainer.fit(steps), shares, strict=True):
                done = share
                yield done, error

        def finishing() -> Iterator[tuple[float, float]]:
            given_s = seconds(1, 0)
            samples = trainer.samples(zip(shares_of(_FINISHING[0] * given_s), range(_MOST_SAMPLES), strict=False))
            begun = _FINISHING[0]
            for fit, share in zip((polish_decoder, fit_sharpener), _FINISHING[1:], strict=True):
                shares, paces = itertools.tee(shares_of(share * given_s))
                errors = fit(networks, samples, (1 - pace for pace in paces), self._rng)
                yield from ((begun + share * part, error) for error, part in zip(errors, shares, strict=True))
                begun += share

        with ThreadPoolExecutor(self._threads) as pool:
            trainer = NetworkTrainer(self._filming, sampler, networks, pool)
            if saved:
                networks.load_state_dict({name: torch.tensor(value) for name, value in saved.items()})
            elif not earlier:
                trainer.start()
            if done < 1:
                self._budget.follow(titles[0], progress(), save)
            self._budget.follow(titles[1], finishing(), save)
        return networks
