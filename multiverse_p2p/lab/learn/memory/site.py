"""Where the ground is drawn, and where blobs may stand and how large they may be."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ....system.fixed import ONE, Array, Floats
from ....worlds.learned.driving.course import LEFT, RIGHT
from ....worlds.learned.terrain import Terrain
from ..handling.course import Course
from ..handling.lap import beside
from ..terrain import CELL_M, Grid

_GAP_CELLS = 3  # the road is taken to go on between two lines that were driven this close
_VERGE_CELLS = 6
_HEADROOM_M = 3.5
_WALL_DOUBT_M = 1.5  # the game's own wall may stand this far inside ours
_SIZE_BY_DISTANCE = 0.5
_LEAST_LIMIT_M = 0.3


class Site:
    """Places are in the scenery's axes: from the terrain's corner."""

    def __init__(self, terrain: Terrain, wheels: Floats, course: Course) -> None:
        """`wheels` and the course have the log's origin."""
        self.terrain = terrain
        self._course = course
        self.grid = Grid(0, 0, *terrain.heights.shape)
        self.wheels = wheels - np.array([terrain.west, terrain.south, terrain.base]) / ONE
        touched = np.zeros((self.grid.rows - 1, self.grid.columns - 1), bool)
        touched[self.grid.cells(self.wheels)] = True
        self.driven = ndimage.binary_closing(touched, iterations=_GAP_CELLS) | touched
        self.drawn = ndimage.distance_transform_edt(~self.driven) <= _VERGE_CELLS
        self._along_track = KDTree(np.unique(np.round(self.wheels / CELL_M), axis=0) * CELL_M)

    def heights(self, places: Floats) -> Floats:
        return self.grid.sampler(places) @ self.terrain.heights.ravel() / ONE

    def in_the_way(self, places: Floats) -> Array:
        """Whether a car can drive through each place, so that a blob there could only be fog."""
        low = places[:, 2] - self.heights(places) < _HEADROOM_M
        corner = complex(self.terrain.west, self.terrain.south) / ONE
        stations, lefts = beside(self._course.line, corner + places[low, :2] @ (1, 1j))
        low[low] = abs(lefts) < self._course.walls[stations, np.where(lefts > 0, LEFT, RIGHT)] - _WALL_DOUBT_M
        return low

    def nearest(self, places: Floats) -> tuple[Floats, Floats]:
        """Roughly how far each place is from where cars drove, and that spot."""
        distances, numbers = self._along_track.query(places, eps=0.5)
        return distances, self._along_track.data[numbers]

    def size_limits(self, places: Floats) -> Floats:
        """A large blob near the road would fill the screen, and swim."""
        return _LEAST_LIMIT_M + _SIZE_BY_DISTANCE * (self.nearest(places)[0] + CELL_M)
