"""What a seat's camera sees, as plain geometry: which face lies along each ray, its kind, and how far it is.

There is no colour, light or shadow in it, and it is the same in all weathers and at all hours.
"""

import threading
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from ...system.fixed import HEADING, ONE, Array, Ints, X, Y, cos_sin
from ...tracks.document import Track
from ...tracks.geometry import Geometry, locate
from . import raster
from .camera import HEIGHT, WIDTH, Camera, camera_of, motion
from .scene.kinds import Kind
from .scene.layout import Scene, instances_of, scene_of
from .scene.mesh import NORMAL_BITS
from .scene.models import library
from .scene.roadway import millimetres

SAMPLE_ROWS = 4  # of each pixel. Each row has one sample, in a place of its own across the pixel.


class Samples(NamedTuple):
    """Of a pixel: how many rows of samples, and how many in each row."""

    rows: int
    columns: int


_AS_PLAYED, _MIRRORED = Samples(SAMPLE_ROWS, 1), Samples(1, 1)


class Traffic(NamedTuple):
    """A scene with the cars of one tick in it."""

    scene: Scene
    geometry: Geometry
    poses: Ints
    stations: Ints
    cars: Array  # INSTANCE, by seat
    cameras: Mapping[int, Camera] = MappingProxyType({})  # by seat, in place of the chase camera


class WhiteBox(NamedTuple):
    seat: int
    camera: Camera
    keys: Array  # int32 (HEIGHT, WIDTH) times the samples; raster.py says what a key is
    mirror: Array  # the same, with fewer samples, for rays that glance off the ground
    faces: Array  # raster.SEEN, by their numbers in the keys

    def kinds(self) -> Array:
        """(HEIGHT, WIDTH), from one sample of each pixel."""
        rows, columns = self.keys.shape
        return self.faces["kind"][self.keys[:: rows // HEIGHT, :: columns // WIDTH] & raster.NUMBER_MASK]


class Canvas(threading.local):
    """Room for one white box, of which each thread has its own. Fresh memory costs half as much as the drawing."""

    def __init__(self, samples: Samples = _AS_PLAYED, mirrored: Samples = _MIRRORED) -> None:
        self.keys = np.empty((HEIGHT * samples.rows, WIDTH * samples.columns), np.int32)
        self.mirror = np.empty((HEIGHT * mirrored.rows, WIDTH * mirrored.columns), np.int32)
        self.seen = np.empty(raster.MOST_FACES, raster.SEEN)


def tyres_of(track: Track, pose: Ints, station: int) -> Kind:
    """Tyres are of a kind that tells how they meet the ground, as a brake light's tells that it is on."""
    forward, left = map(abs, motion(pose))
    if forward + left < 4 * ONE:
        return Kind.TYRE
    place = locate(track.geometry, int(pose[X]), int(pose[Y]), station)
    if abs(place.left) > track.geometry.road[place.station] + ONE:
        return Kind.TYRE_OFF_ROAD
    if 6 * left > forward + 2 * ONE:
        return Kind.TYRE_SLIDING
    return Kind.TYRE_FAST if forward > 24 * ONE else Kind.TYRE_ROLLING


def traffic_of(track: Track, poses: Ints, stations: Ints, controls: Array) -> Traffic:
    """`controls` is (seats, 4), and `stations` says which part of the track each car is on."""
    cars = instances_of(
        library().models["car"], millimetres(poses[:, X]), millimetres(poses[:, Y]), *cos_sin(poses[:, HEADING])
    )
    cars["tint"] = np.arange(len(poses))
    cars["brake"] = controls[:, 1] > 0
    cars["tyres"] = [
        tyres_of(track, pose, int(station)) - Kind.TYRE for pose, station in zip(poses, stations, strict=True)
    ]
    return Traffic(scene_of(track), track.geometry, poses, stations, cars)


def white_box(traffic: Traffic, seat: int, samples: Samples = _AS_PLAYED, mirrored: Samples = _MIRRORED) -> WhiteBox:
    return white_box_on(Canvas(samples, mirrored), traffic, seat)


def white_box_on(canvas: Canvas, traffic: Traffic, seat: int) -> WhiteBox:
    """It holds only until the canvas is drawn on again."""
    scene = traffic.scene
    camera = traffic.cameras.get(seat) or camera_of(traffic.poses[seat])
    keys, mirror, seen = canvas.keys, canvas.mirror, canvas.seen
    raster.clear(keys, True)
    raster.clear(mirror, False)
    seen[raster.SKY_FACE] = Kind.SKY, 0, 0, 0
    seen[raster.GROUND_FACE] = scene.ground, 0, 0, 1 << NORMAL_BITS
    count = 2
    # Should the list ever fill, what comes last here is what goes missing.
    for target, instances, way in (
        (keys, traffic.cars, raster.SCENERY),
        (keys, scene.backdrop, raster.BACKDROP),
        (keys, scene.instances, raster.SCENERY),
        (mirror, traffic.cars, raster.MIRRORED),
        (mirror, scene.instances, raster.MIRRORED),
    ):
        count = raster.draw(target, seen, count, *scene.faces, instances, camera, way)
    return WhiteBox(seat, camera, keys, mirror, seen[:count])
