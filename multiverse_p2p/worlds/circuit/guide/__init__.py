"""The guide: camera geometry that picks, for each pixel, learned features from one atlas.

The atlas is the world's memory, and the reason that a corner looks the same on every lap.
Training and play use this same geometry; only the atlas is learned.
"""

from functools import cached_property

import numpy as np

from ....system.errors import WorldError
from ....system.fixed import SEATS, Array, Bytes, Ints
from ..camera import HEIGHT, WIDTH, Cameras
from ..sampler import PLANE_CHANNELS
from ..track import Track
from .cars import Cars
from .panels import Panels
from .patch import BLANK_TEXELS, FEATURES, LAYERS, AtlasPatch, sample, widen
from .terrain import Ground, Sky


class Geometry:
    def __init__(self, track: Track) -> None:
        self.ground = Ground(BLANK_TEXELS, track.size_m)
        self.sky = Sky(self.ground.end)
        self.panels = Panels(self.sky.end, track.panels)
        self.cars = Cars(self.panels.end)
        self.texels = self.cars.end

    def patches(self, cars: Ints) -> list[AtlasPatch]:
        cameras = Cameras(cars)
        hits = self.panels.hits(cameras)
        return [
            self.ground.patch(cameras),
            self.sky.patch(cameras),
            *self.panels.patches(hits),
            *self.cars.patches(cars, cameras, backdrop_depth=hits[0, -1]),
        ]


class Guide:
    def __init__(self, track: Track, atlas: Array) -> None:
        self.geometry, self._atlas = Geometry(track), atlas
        if atlas.shape != (self.geometry.texels, FEATURES) or atlas[:BLANK_TEXELS].any():
            raise WorldError("the world's atlas does not fit its track")

    @cached_property
    def _wide_atlas(self) -> Ints:
        return widen(self._atlas)

    def __call__(self, poses: Ints) -> Bytes:
        """The network's planes, with the guide filled in and the sampler's channels blank."""
        planes = np.full((HEIGHT, WIDTH, PLANE_CHANNELS), 128, np.uint8)
        slots = planes.view("<u4")[..., : SEATS * len(LAYERS)]
        layers = slots.reshape(HEIGHT, WIDTH, SEATS, len(LAYERS)).transpose(3, 2, 0, 1)
        for patch in self.geometry.patches(poses):
            layers[patch.layer][patch.region] = sample(self._wide_atlas, patch)
        return planes
