"""The cars and their race at one tick: all of the state that is not the camera or the picture."""

import math
import struct
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....system.fixed import HEADING, ONE, SPIN, TICK_RATE, TURN, VX, Array, Ints, X, Y
from ....tracks.geometry import Geometry
from ...controls import Controls
from ...in_force import InForce, load_in_force, save_in_force
from ...parts import rules
from ...parts.field import LAST_TICK, BaseField
from ...parts.motion import SPIN_LIMIT
from ...parts.rules import Standing
from ...protocols import Motion
from .course import EXTENT, Course
from .dynamics import PITCH, ROLL, SPEED_LIMIT, TILT_LIMIT, Model, Z
from .levels import MOST_SEATS

HINT_TICKS = TICK_RATE // 2  # of facing a way that nobody filmed; a spin passes through in less
UNSEEN_TICKS = 5 * TICK_RATE  # and then the car respawns

_HEADER = struct.Struct("<2QHB")  # tick, seed, laps, seats
_CAR = np.dtype(
    [
        ("standing", "<i8", len(Standing._fields)),
        ("pose", "<i8", 6),
        ("stance", "<i8", 3),
        ("pedals", "<i4", 3),
        ("lagged", "<i4", 3),
        ("controls", "i1", 4),
        ("unseen_ticks", "u1"),
        ("placed", "u1"),
    ]
)


@dataclass(frozen=True, eq=False)
class Field(BaseField):
    course: Course
    tick: int
    seed: int
    laps: int
    poses: Ints  # (seats, 6), as fixed.py lays out, from the log's origin
    stances: Ints  # (seats, 3): z, and signed pitch (nose up) and roll (left side up) in TURN units
    standings: tuple[Standing, ...]
    controls: Array  # int8 (seats, 4): the throttle, brake, steering and respawn that led here
    pedals: Ints  # (seats, 3): the first three on the log's scale, in 1 / ONE
    lagged: Ints  # the pedals of the last few ticks, blended
    unseen_ticks: tuple[int, ...]  # how long each car has faced a way that nobody filmed
    placed: tuple[bool, ...]  # it started, respawned or jumped on this tick, so the camera must cut
    in_force: InForce = ()

    def __post_init__(self) -> None:
        for array in (self.poses, self.stances, self.controls, self.pedals, self.lagged):
            array.flags.writeable = False

    @property
    def geometry(self) -> Geometry:
        return self.course.geometry

    @cached_property
    def bodies(self) -> Ints:
        """(seats, 6): x, y, z, yaw, pitch and roll."""
        poses, stances = self.poses.T, self.stances.T
        bodies = np.stack([poses[X], poses[Y], stances[Z], poses[HEADING], stances[PITCH], stances[ROLL]], 1)
        bodies.flags.writeable = False
        return bodies

    @property
    def velocities(self) -> Ints:
        """(seats, 2): east and north."""
        return self.poses[:, VX:SPIN]

    @property
    def facing_unseen(self) -> tuple[bool, ...]:
        return tuple(ticks >= HINT_TICKS for ticks in self.unseen_ticks)

    def motion(self, seat: int) -> Motion:
        station = self.stations[seat]
        east, north = (self.velocities[seat] / ONE).tolist()
        road_heading = math.atan2(self.geometry.sin[station], self.geometry.cos[station])
        return Motion(east, north, road_heading, Controls(*self.controls[seat].tolist()))

    def to_bytes(self) -> bytes:
        cars = np.empty(self.seats, _CAR)
        cars["standing"] = self.standings
        cars["pose"] = self.poses
        cars["stance"] = self.stances
        cars["pedals"] = self.pedals
        cars["lagged"] = self.lagged
        cars["controls"] = self.controls
        cars["unseen_ticks"] = self.unseen_ticks
        cars["placed"] = self.placed
        return _HEADER.pack(self.tick, self.seed, self.laps, self.seats) + cars.tobytes() + save_in_force(self.in_force)

    @classmethod
    def from_bytes(cls, data: bytes, model: Model) -> "Field":
        """ValueError names what is unsafe to step. A car may be beyond the walls, since one can be posed there."""
        if len(data) < _HEADER.size:
            raise ValueError("the state is cut short")
        tick, seed, laps, seats = _HEADER.unpack_from(data)
        if tick > LAST_TICK or not 1 <= laps <= rules.MOST_LAPS or not 1 <= seats <= MOST_SEATS:
            raise ValueError("the state's tick, laps or seats are out of range")
        cars_end = _HEADER.size + seats * _CAR.itemsize
        in_force, rest = load_in_force(data[cars_end:]) if len(data) > cars_end else ((), b"")
        if len(data) < cars_end or rest:
            raise ValueError("the state is cut short, or too long")
        cars = np.frombuffer(data, _CAR, seats, _HEADER.size)
        _check_cars(cars, model)
        field = cls(
            course=model.course,
            tick=tick,
            seed=seed,
            laps=laps,
            poses=cars["pose"].astype(np.int64, "C"),
            stances=cars["stance"].astype(np.int64, "C"),
            standings=tuple(Standing(*numbers) for numbers in cars["standing"].tolist()),
            controls=cars["controls"].copy(),
            pedals=cars["pedals"].astype(np.int64, "C"),
            lagged=cars["lagged"].astype(np.int64, "C"),
            unseen_ticks=tuple(cars["unseen_ticks"].tolist()),
            placed=tuple(map(bool, cars["placed"])),
            in_force=in_force,
        )
        field.check_race()
        if not all(0 <= standing.along < field.geometry.spacing for standing in field.standings):
            raise ValueError("the state's standings are out of range")
        return field


def map_middle(model: Model) -> Ints:
    """x, y and z. A car is always within EXTENT of it."""
    return np.array([model.course.geometry.x[0], model.course.geometry.y[0], model.terrain.base])


def _check_cars(cars: Array, model: Model) -> None:
    east, north, up = map_middle(model).tolist()
    pedals = (0, 0, -ONE), ONE
    ranges = {
        "pose": (
            (east - EXTENT, north - EXTENT, 0, -SPEED_LIMIT, -SPEED_LIMIT, -SPIN_LIMIT),
            (east + EXTENT, north + EXTENT, TURN - 1, SPEED_LIMIT, SPEED_LIMIT, SPIN_LIMIT),
        ),
        "stance": ((up - EXTENT, -TILT_LIMIT, -TILT_LIMIT), (up + EXTENT, TILT_LIMIT, TILT_LIMIT)),
        "pedals": pedals,
        "lagged": pedals,
        "unseen_ticks": (0, UNSEEN_TICKS),
        "placed": (0, 1),
    }
    for name, (low, high) in ranges.items():
        if ((cars[name] < low) | (cars[name] > high)).any():
            raise ValueError(f"the state has a car whose {name} is out of range")
