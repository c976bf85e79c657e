"""The detail map with the geometry that says where to look in it."""

import numpy as np

from ....system.fixed import ONE, SEATS, VX, Array, Ints, to_float
from ..camera import Cameras
from ..track import Track
from .layout import CLEAR, SHARP_HEIGHT, SHARP_WIDTH, VOLUME, VOLUME_TEXELS, lay_out
from .rays import Canvas, trace

CHART_STEPS_PER_M = 512
_MOST_CLEARANCE = 16
NO_TAPE = np.zeros((0, 8), np.float32)


class Scene:
    def __init__(self, track: Track, chart: Array, lap_m: float, haze: Array) -> None:
        """`chart` is (rows, columns, 2): metres along the centre line and to its left, at each whole metre."""
        self.layout, self.chart, self.lap_m = lay_out(track, lap_m), chart.astype(np.float32), lap_m
        self.haze = haze.astype(np.float32)
        self.clearance = np.zeros(SEATS * VOLUME_TEXELS, np.uint8)
        self._panels = track.panels / (*[256] * 6, 1)

    def skip_empty_space(self, texels: Array) -> None:
        """For a map that will not change again. From slice to slice, a ray moves about a voxel at most on each axis."""
        near = texels[: SEATS * VOLUME_TEXELS, 3].reshape(SEATS, *VOLUME) > CLEAR
        for reach in range(_MOST_CLEARANCE):
            for axis in (1, 2, 3):
                lines = np.moveaxis(near, axis, 0)
                lines[:-1] |= lines[1:].copy()
                if reach:  # a sample blends only the voxels above its own, so the first growth is one-sided
                    lines[1:] |= lines[:-1].copy()
            self.clearance += ~near.ravel()

    def look(self, texels: Array, poses: Ints, seat: int, tape: Array = NO_TAPE, ghost: Ints | None = None) -> Canvas:
        """A seat's view, or of that view only a ghost: a car at this pose, in the rival's paint."""
        cameras = Cameras(poses)
        camera = np.array([cameras.x / 256, cameras.y / 256, cameras.cos / ONE, cameras.sin / ONE])[:, seat].copy()
        shown, paints = (poses, range(SEATS)) if ghost is None else (ghost[None], [1 - seat])
        cars = np.column_stack([to_float(shown)[:, :VX], paints])
        image = np.empty((SHARP_WIDTH * SHARP_HEIGHT, 4), np.float32)
        canvas = Canvas(texels, self.layout.pictures, self.clearance, self.haze, image, tape, np.zeros(1, np.int64))
        trace(canvas, self._panels, self.chart, self.lap_m, camera, cars, ghost is None)
        return canvas
