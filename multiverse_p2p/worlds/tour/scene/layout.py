"""Where the models stand round a track. It follows from the track's geometry and theme alone."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, TURN, Array, Ints, cos_sin
from ....tracks.document import Track
from ....tracks.geometry import Geometry
from .dice import Dice
from .furniture import GANTRY_HALF_SPAN_CM, LAMP_ARM_CM
from .mesh import Faces, record_type
from .models import BILLBOARD_WORDS, GANTRY_WORDS, Model, library
from .roadway import CHUNK, GROUND, WALL_HEIGHT_MM, beside, millimetres, moving_sum, roadway

FULL_SIZE = 256
INSTANCE = record_type(
    "x",  # mm
    "y",
    "cos",  # of its heading
    "sin",
    "zoom",  # FULL_SIZE is as modelled
    "radius",  # mm, at that zoom
    "height",
    "reach",  # mm; over the last quarter of it, the model sinks into the ground
    "first_face",
    "end_face",
    "tint",
    "brake",
    "tyres",
)
_ROAD_REACH_MM = 420_000
_CAMERA_ROOM_M = 7  # a camera may swing this far beyond a wall, so nothing bulky stands nearer


class Scene(NamedTuple):
    faces: Faces
    instances: Array  # INSTANCE
    backdrop: Array  # one INSTANCE
    lamps: Ints  # (lamps, 2): the ground under each, in mm
    ground: int  # the kind of all that is not road


class _Planting(NamedTuple):
    model: str
    every_m: int  # of each side of the lap, on average
    beyond_wall_m: tuple[int, int]
    sizes: tuple[int, int] = (200, 330)
    tints: int = 1
    reach_m: int = 300
    square: bool = False  # stands square to the road, and keeps later plantings away


_THEMES = {
    "meadow": (
        _Planting("house", 150, (9, 30), (250, 300), 3, 380, square=True),
        _Planting("wind turbine", 700, (60, 160), reach_m=700),
        _Planting("oak", 15, (5, 45), tints=5),
        _Planting("forked oak", 24, (6, 60), tints=4),
        _Planting("poplar", 28, (5, 30), tints=3),
        _Planting("pine", 30, (15, 80), tints=2),
        _Planting("bush", 26, (2, 10), tints=5, reach_m=140),
    ),
    "desert": (
        _Planting("butte", 95, (14, 130), (170, 380), reach_m=700, square=True),
        _Planting("adobe", 230, (9, 25), (250, 300), 3, 380, square=True),
        _Planting("palm", 34, (3, 14), (230, 340), 2),
        _Planting("cactus", 22, (3, 40), (180, 330), reach_m=220),
        _Planting("red boulder", 22, (5, 50), (120, 420)),
    ),
    "alpine": (
        _Planting("chalet", 170, (9, 26), (250, 310), reach_m=380, square=True),
        _Planting("snowy pine", 11, (5, 50), (190, 360), 2),
        _Planting("pine", 30, (8, 70), (200, 380), 2),
        _Planting("snowy boulder", 55, (5, 30), (130, 380)),
    ),
    "city": (
        _Planting("flats", 40, (8, 11), (240, 290), 4, 420, square=True),
        _Planting("offices", 44, (8, 16), (240, 300), 4, 520, square=True),
        _Planting("skyscraper", 110, (22, 80), (250, 380), 4, 700, square=True),
        _Planting("oak", 36, (3, 5), (170, 220), 5, 220),
        _Planting("palm", 90, (2, 4), (220, 280), 2, 220),
    ),
}


def instances_of(model: Model, x: Ints, y: Ints, cos: Ints, sin: Ints, size: Ints | int = FULL_SIZE) -> Array:
    instances = np.zeros(len(x), INSTANCE)
    instances["x"] = x
    instances["y"] = y
    instances["cos"] = cos
    instances["sin"] = sin
    instances["zoom"] = size
    instances["radius"] = model.radius * size // FULL_SIZE
    instances["height"] = model.height * size // FULL_SIZE
    instances["reach"] = _ROAD_REACH_MM
    instances["first_face"] = model.first_face
    instances["end_face"] = model.end_face
    return instances


class _Site:
    """The land round a track, and what has been put on it so far."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.count = len(geometry.x)
        self.dice = Dice(self.count)
        self.walls = np.stack([millimetres(geometry.wall_right), millimetres(geometry.wall_left)])
        self.placed: list[Array] = []
        # Discs of (x, y, radius) that are taken. The track is a chain of them, from wall to wall.
        centre_x, centre_y = beside(geometry, np.arange(self.count), (self.walls[1] - self.walls[0]) // 2)
        self._track = np.stack([centre_x, centre_y, self.walls.sum(0) // 2 + 500], 1)[::2]
        self._buildings = np.zeros((0, 3), np.int64)

    def at_wall(
        self, name: str, stations: Ints, sides: Ints, beyond_mm: Ints | int, size: Ints | int = FULL_SIZE
    ) -> Array:
        """Instances that face along the road. A side is 1 for the left and -1 for the right."""
        stations = stations % self.count
        left_mm = sides * (self.walls[(sides + 1) // 2, stations] + beyond_mm)
        x, y = beside(self.geometry, stations, left_mm)
        return instances_of(
            library().models[name], x, y, self.geometry.cos[stations], self.geometry.sin[stations], size
        )

    def _is_clear(self, discs: Ints, x: int, y: int, radius: int) -> bool:
        return bool(((discs[:, 0] - x) ** 2 + (discs[:, 1] - y) ** 2 >= (discs[:, 2] + radius) ** 2).all())

    def put(self, instances: Array, room_mm: Ints | int, reach_m: int, building: bool = False) -> Array:
        """Keeps and returns those that are `room_mm` from every wall, and not in a building."""
        kept = []
        for instance, room in zip(instances, np.broadcast_to(room_mm, len(instances)).tolist(), strict=True):
            x, y = int(instance["x"]), int(instance["y"])
            body = int(instance["radius"]) * 3 // 4
            kept.append(self._is_clear(self._track, x, y, room) and self._is_clear(self._buildings, x, y, body))
            if building and kept[-1]:
                self._buildings = np.concatenate([self._buildings, [[x, y, body]]])
        instances = instances[np.array(kept, bool)]
        instances["reach"] = reach_m * 1000
        self.placed.append(instances)
        return instances


def _face_the_road(instances: Array, sides: Ints) -> None:
    """For models that look towards +y."""
    instances["cos"] *= -sides
    instances["sin"] *= -sides


def _gantries(site: _Site) -> None:
    later = np.arange(170, site.count - 80, 230)
    for number, station in enumerate([0, *later.tolist()]):
        name = f"gantry {GANTRY_WORDS[number % len(GANTRY_WORDS)]}" if number else "start gantry"
        right, left = site.walls[:, station].tolist()
        size = ((left + right) // 2 + 100) * FULL_SIZE // (10 * GANTRY_HALF_SPAN_CM)
        if number and size < FULL_SIZE * 9 // 10:
            continue  # it would hang low over a narrow road
        gantry = site.at_wall(name, np.array([station]), np.array([1]), -(left + right) // 2, size)
        gantry["tint"] = number % 4
        site.placed.append(gantry)


def _grandstands(site: _Site) -> None:
    stations = np.array([-26, -14, -2, 10, 22, -8, 4, *range(260, site.count - 100, 310)])
    sides = np.where(np.arange(len(stations)) // 5 % 2 == 0, 1, -1)
    stands = site.at_wall("grandstand", stations, sides, 11_000)
    _face_the_road(stands, sides)
    stands["tint"] = np.arange(len(stations)) // 5 % 4
    site.put(stands, 10_000, 420, building=True)


def _lamps(site: _Site) -> Ints:
    stations = np.arange(10, site.count - 8, 20)
    sides = 1 - 2 * (np.arange(len(stations)) % 2)
    posts = site.at_wall("lamp post", stations, sides, 700)
    _face_the_road(posts, sides)
    posts = site.put(posts, -200, 260)
    arm_mm = 10 * LAMP_ARM_CM
    x = posts["x"] - (posts["sin"] * arm_mm >> 16)
    y = posts["y"] + (posts["cos"] * arm_mm >> 16)
    return np.stack([x, y], 1)


def _arrows(site: _Site) -> None:
    """On the outside of tight bends, turned towards a driver who is still on the way in."""
    geometry = site.geometry
    bend = moving_sum(geometry.curvature, 2) // 5
    for name, direction in (("left arrow", 1), ("right arrow", -1)):
        stations = np.flatnonzero((bend * direction > ONE // 42) & (np.arange(site.count) % 3 == 0))
        arrows = site.at_wall(name, stations, np.full(len(stations), -direction), 1400)
        arrows["cos"] = geometry.cos[stations - 9]
        arrows["sin"] = geometry.sin[stations - 9]
        site.put(arrows, 400, 240)


def _billboards(site: _Site) -> None:
    for word in BILLBOARD_WORDS:
        count = site.count // 330 + 1
        sides = 2 * site.dice.roll(0, 2, count) - 1
        boards = site.at_wall(f"billboard {word}", site.dice.roll(0, site.count, count), sides, 5800)
        boards["tint"] = site.dice.roll(0, 4, count)
        site.put(boards, 5000, 300, building=True)


def _plant(site: _Site, planting: _Planting) -> None:
    dice = site.dice
    count = 4 * site.count // planting.every_m
    stations = np.arange(count) * site.count // max(count, 1) + dice.roll(0, planting.every_m // 4 + 1, count)
    sides = 2 * dice.roll(0, 2, count) - 1
    sizes = dice.roll(*planting.sizes, count)
    body_mm = library().models[planting.model].radius * sizes // FULL_SIZE * 2 // 3
    nearest, furthest = planting.beyond_wall_m
    spread = dice.roll(0, 1000, count) ** 2 // 1000  # more stand near than far
    instances = site.at_wall(
        planting.model, stations, sides, body_mm + 1000 * nearest + spread * (furthest - nearest), sizes
    )
    instances["tint"] = dice.roll(0, planting.tints, count)
    if not planting.square:
        instances["cos"], instances["sin"] = cos_sin(dice.roll(0, TURN, count))
    room_mm = body_mm + 1000 * min(nearest - 1, _CAMERA_ROOM_M)
    site.put(instances, room_mm, planting.reach_m, building=planting.square)


def _road_chunks(geometry: Geometry, theme: str, first_face: int) -> tuple[Faces, Array]:
    """Each chunk becomes a model about its own middle, so that it can be left out as a whole."""
    faces, chunks = roadway(geometry, theme)
    x = millimetres(geometry.x[CHUNK // 2 :: CHUNK])
    y = millimetres(geometry.y[CHUNK // 2 :: CHUNK])
    faces.corners[..., 0] -= x[chunks, None]
    faces.corners[..., 1] -= y[chunks, None]
    faces.records["offset"] -= faces.records["normal_x"] * x[chunks] + faces.records["normal_y"] * y[chunks]
    instances = instances_of(Model(0, 0, 0, WALL_HEIGHT_MM), x, y, 0 * x + ONE, 0 * x)
    bounds = np.searchsorted(chunks, np.arange(len(x) + 1))
    extents = np.maximum.reduceat(abs(faces.corners[..., :2]).max(1), bounds[:-1])
    instances["radius"] = extents.max(1) + extents.min(1) // 2
    instances["first_face"] = first_face + bounds[:-1]
    instances["end_face"] = first_face + bounds[1:]
    return faces, instances


@lru_cache(8)  # a race's in every theme, and the menu's
def scene_of(track: Track) -> Scene:
    shared, models = library()
    road, chunks = _road_chunks(track.geometry, track.theme, len(shared.records))
    site = _Site(track.geometry)
    _gantries(site)
    _grandstands(site)
    lamps = _lamps(site)
    _arrows(site)
    _billboards(site)
    for planting in _THEMES[track.theme]:
        _plant(site, planting)
    origin = np.zeros(1, np.int64)
    backdrop = instances_of(models[f"backdrop {track.theme}"], origin, origin, origin + ONE, origin)
    faces = Faces(np.concatenate([shared.corners, road.corners]), np.concatenate([shared.records, road.records]))
    return Scene(faces, np.concatenate([chunks, *site.placed]), backdrop, lamps, int(GROUND[track.theme]))
