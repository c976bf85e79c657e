"""What a seat's camera sees, as plain geometry: which face lies along each ray, its kind, and how far it is.

There is no colour, light or shadow in it, and it is the same in all weathers and at all hours.
"""

import threading
from collections.abc import Mapping
from functools import cache
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from ...system.fixed import HEADING, ONE, Array, Ints, X, Y
from ...system.jit import kernel
from ...system.lanes import LANES
from ...tracks.document import Track
from ...tracks.geometry import Geometry, locate
from ..parts.vectors import direction
from . import raster
from .camera import HEIGHT, ONE_BITS, WIDTH, Camera, camera_of, motion
from .scene.kinds import Kind
from .scene.layout import INSTANCE, Scene, instances_of, scene_of
from .scene.mesh import NORMAL_BITS, Faces
from .scene.models import library

_SKY = int(Kind.SKY)
_ROLLING = Kind.TYRE_ROLLING - Kind.TYRE
_FAST = Kind.TYRE_FAST - Kind.TYRE
_SLIDING = Kind.TYRE_SLIDING - Kind.TYRE
_OFF_ROAD = Kind.TYRE_OFF_ROAD - Kind.TYRE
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

    @property
    def face_numbers(self) -> Ints:
        """`faces` as (faces, fields)."""
        return self.faces.view(np.int64).reshape(len(self.faces), -1)

    def kinds(self) -> Array:
        """(HEIGHT, WIDTH), from one sample of each pixel."""
        rows, columns = self.keys.shape
        return self.faces["kind"][self.keys[:: rows // HEIGHT, :: columns // WIDTH] & raster.NUMBER_MASK]


def _aligned(rows: int, columns: int) -> Array:
    """Of int32, such that each load of lanes touches one line of the processor's cache, and not two."""
    room = np.empty(rows * columns + LANES, np.int32)
    first = -room.ctypes.data // room.itemsize % LANES
    return room[first : first + rows * columns].reshape(rows, columns)


class Canvas(threading.local):
    """Room for one white box, of which each thread has its own. Fresh memory costs half as much as the drawing."""

    def __init__(self, samples: Samples = _AS_PLAYED, mirrored: Samples = _MIRRORED) -> None:
        self.keys = _aligned(HEIGHT * samples.rows, WIDTH * samples.columns)
        self.mirror = _aligned(HEIGHT * mirrored.rows, WIDTH * mirrored.columns)
        self.seen = np.empty(raster.MOST_FACES, raster.SEEN)


@kernel
def _tyres_of(geometry: Geometry, pose: Ints, station: int) -> int:
    """Tyres are of a kind that tells how they meet the ground, as a brake light's tells that it is on."""
    forward, left = motion(pose)
    forward, left = abs(forward), abs(left)
    if forward + left < 4 * ONE:
        return 0
    place = locate(geometry, pose[X], pose[Y], station)
    if abs(place.left) > geometry.road[place.station] + ONE:
        return _OFF_ROAD
    if 6 * left > forward + 2 * ONE:
        return _SLIDING
    return _FAST if forward > 24 * ONE else _ROLLING


@kernel
def _place_cars(cars: Array, geometry: Geometry, poses: Ints, stations: Ints, controls: Array) -> None:
    for seat in range(len(cars)):
        car = cars[seat]
        pose = poses[seat]
        car.x = (pose[X] * 1000) >> ONE_BITS
        car.y = (pose[Y] * 1000) >> ONE_BITS
        car.cos, car.sin = direction(pose[HEADING])
        car.tint = seat
        car.brake = controls[seat, 1] > 0
        car.tyres = _tyres_of(geometry, pose, stations[seat])


@cache
def _unplaced_car() -> bytes:
    """As bytes, since NumPy is slow to copy records."""
    nowhere = np.zeros(1, np.int64)
    return instances_of(library().models["car"], nowhere, nowhere, nowhere, nowhere).tobytes()


def traffic_of(track: Track, poses: Ints, stations: Ints, controls: Array) -> Traffic:
    """`controls` is (seats, 4), and `stations` says which part of the track each car is on."""
    cars = np.frombuffer(bytearray(_unplaced_car() * len(poses)), INSTANCE)
    _place_cars(cars, track.geometry, poses, stations, controls)
    return Traffic(scene_of(track), track.geometry, poses, stations, cars)


def white_box(traffic: Traffic, seat: int, samples: Samples = _AS_PLAYED, mirrored: Samples = _MIRRORED) -> WhiteBox:
    return white_box_on(Canvas(samples, mirrored), traffic, seat)


@kernel
def _trace(
    keys: Array,
    mirror: Array,
    seen: Array,
    mesh: Faces,
    things: Any,
    ground: int,
    camera: Camera,
) -> int:
    """Returns how many faces were seen. Should their list ever fill, what comes last here is what goes missing."""
    cars, backdrop, scenery = things
    raster.clear(keys, True)
    raster.clear(mirror, False)
    for number, kind, upward in ((raster.SKY_FACE, _SKY, 0), (raster.GROUND_FACE, ground, 1 << NORMAL_BITS)):
        face = seen[number]
        face.kind = kind
        face.normal_x = face.normal_y = 0
        face.normal_z = upward
    count = 2
    for target, instances, way in (
        (keys, cars, raster.SCENERY),
        (keys, backdrop, raster.BACKDROP),
        (keys, scenery, raster.SCENERY),
        (mirror, cars, raster.MIRRORED),
        (mirror, scenery, raster.MIRRORED),
    ):
        count = raster.draw(target, seen, count, mesh.corners, mesh.records, instances, camera, way)
    return count


def white_box_on(canvas: Canvas, traffic: Traffic, seat: int) -> WhiteBox:
    """It holds only until the canvas is drawn on again."""
    scene = traffic.scene
    camera = traffic.cameras.get(seat) or camera_of(traffic.poses[seat])
    things = traffic.cars, scene.backdrop, scene.instances
    count = _trace(canvas.keys, canvas.mirror, canvas.seen, scene.faces, things, int(scene.ground), camera)
    return WhiteBox(seat, camera, canvas.keys, canvas.mirror, canvas.seen[:count])
