"""The guide: camera geometry that picks, for each pixel, learned features from one atlas.

The atlas is the world's memory, and the reason that a corner looks the same on every lap.
Training and play use this same geometry; only the atlas is learned.
"""

from ..camera import Cameras
from ..fixed import Ints
from ..track import Track
from .cars import Cars
from .panels import Panels
from .patch import BLANK_TEXELS, Patch
from .terrain import Ground, Sky


class Geometry:
    def __init__(self, track: Track) -> None:
        self._ground = Ground(BLANK_TEXELS, track.size_m)
        self._sky = Sky(self._ground.end)
        self._panels = Panels(self._sky.end, track.panels)
        self._cars = Cars(self._panels.end)
        self.texels = self._cars.end

    def patches(self, cars: Ints) -> list[Patch]:
        cameras = Cameras(cars)
        hits = self._panels.hits(cameras)
        return [
            self._ground.patch(cameras),
            self._sky.patch(cameras),
            *self._panels.patches(hits),
            *self._cars.patches(cars, cameras, backdrop_depth=hits[0, -1]),
        ]
