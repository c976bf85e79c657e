"""What a seat's camera sees, as plain geometry: which face lies along each ray, its kind, and how far it is.

There is no colour, light or shadow in it, and it is the same in all weathers and at all hours.
"""

import threading
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from ...system.fixed import HEADING, ONE, Array, Ints, X, Y, cos_sin
from ...system.jit import kernel
from ...system.lanes import LANES
from ...tracks.document import Track
from ...tracks.geometry import Geometry, locate
from . import raster
from .camera import HEIGHT, WIDTH, Camera, camera_of, motion
from .scene.kinds import Kind
from .scene.layout import Scene, instances_of, scene_of
from .scene.mesh import NORMAL_BITS, Faces
from .scene.models import library
from .scene.roadway import millimetres

_SKY = int(Kind.SKY)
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
