"""The cars, their race and the sky at one tick: all of the state that is not the picture."""

import struct
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...system.errors import MultiverseError
from ...system.fixed import HEADING, ONE, SPIN, TURN, VX, Array, Ints, X, Y
from ...tracks.document import Track
from ...tracks.geometry import Geometry, locate
from ..conditions import TIMES, WEATHERS, Conditions
from ..in_force import InForce, load_in_force, save_in_force, setting
from ..parts import rules
from ..parts.field import LAST_TICK, BaseField
from ..parts.motion import SPIN_LIMIT
from ..parts.rules import Standing
from .dynamics import SPEED_LIMIT
from .sky import Sky

_HEADER = struct.Struct("<2QH3B3H")  # tick, seed, laps, seats, weather, time, and the sky
_HAS_CHANGES = 128  # added to the weather, if changes in force follow the cars
_CAR = np.dtype([("standing", "<i8", len(Standing._fields)), ("pose", "<i8", 6), ("controls", "i1", 4)])
_MAP_LIMIT = 1 << 30  # 16 km, which is beyond any track
_read_track = lru_cache(4)(Track.from_bytes)  # so that the states of one race share a geometry


@lru_cache(8)
def themed(track: Track, theme: str) -> Track:
    return track if theme == track.theme else replace(track, theme=theme)


def aim_of(conditions: Conditions, in_force: InForce) -> Conditions:
    """What the sky moves towards."""
    if not in_force:
        return conditions
    return Conditions(setting(in_force, "weather", conditions.weather), setting(in_force, "time", conditions.time))


@dataclass(frozen=True, eq=False)
class Field(BaseField):
    tick: int
    seed: int
    laps: int
    track: Track
    poses: Ints  # (seats, 6), as fixed.py lays out
    standings: tuple[Standing, ...]
    controls: Array  # int8 (seats, 4): the throttle, brake, steering and respawn that led here
    sky: Sky
    conditions: Conditions  # apart from any change that lasts for a time
    in_force: InForce = ()

    def __post_init__(self) -> None:
        self.poses.flags.writeable = False
        self.controls.flags.writeable = False

    @property
    def geometry(self) -> Geometry:
        return self.track.geometry

    @property
    def shown_track(self) -> Track:
        """With the scenery that is in force."""
        return themed(self.track, setting(self.in_force, "scenery", self.track.theme)) if self.in_force else self.track

    def bytes_without_track(self) -> bytes:
        """With the track's identity, this is all that a checksum needs."""
        weather = WEATHERS.index(self.conditions.weather) + _HAS_CHANGES * bool(self.in_force)
        time = TIMES.index(self.conditions.time)
        cars = np.empty(self.seats, _CAR)
        cars["standing"] = self.standings
        cars["pose"] = self.poses
        cars["controls"] = self.controls
        header = _HEADER.pack(self.tick, self.seed, self.laps, self.seats, weather, time, *self.sky)
        return header + cars.tobytes() + save_in_force(self.in_force)

    def to_bytes(self) -> bytes:
        return self.bytes_without_track() + self.track.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Field":
        """ValueError names what no race could have led to."""
        if len(data) < _HEADER.size:
            raise ValueError("the state is cut short")
        tick, seed, laps, seats, weather, time, *sky = _HEADER.unpack_from(data)
        has_changes, weather = divmod(weather, _HAS_CHANGES)
        if tick > LAST_TICK or not 1 <= laps <= rules.MOST_LAPS or not 1 <= seats <= rules.MOST_SEATS:
            raise ValueError("the state's tick, laps or seats are out of range")
        if weather >= len(WEATHERS) or time >= len(TIMES) or not Sky(*sky).in_range:
            raise ValueError("the state's conditions are out of range")
        cars_end = _HEADER.size + seats * _CAR.itemsize
        if len(data) < cars_end:
            raise ValueError("the state is cut short")
        in_force, document = load_in_force(data[cars_end:]) if has_changes else ((), data[cars_end:])
        try:
            track = _read_track(bytes(document))
        except MultiverseError as error:
            raise ValueError(f"the state's track is damaged: {error}") from error
        cars = np.frombuffer(data, _CAR, seats, _HEADER.size)
        field = cls(
            tick=tick,
            seed=seed,
            laps=laps,
            track=track,
            poses=cars["pose"].astype(np.int64, "C"),
            standings=tuple(Standing(*numbers) for numbers in cars["standing"].tolist()),
            controls=cars["controls"].copy(),
            sky=Sky(*sky),
            conditions=Conditions(WEATHERS[weather], TIMES[time]),
            in_force=in_force,
        )
        field.check_race()
        for standing, pose in zip(field.standings, field.poses.tolist(), strict=True):
            _check_pose(track, standing, pose)
        return field


def _check_pose(track: Track, standing: Standing, pose: list[int]) -> None:
    if (
        max(map(abs, pose[:HEADING])) > _MAP_LIMIT
        or not 0 <= pose[HEADING] < TURN
        or max(map(abs, pose[VX:SPIN])) > SPEED_LIMIT
        or abs(pose[SPIN]) > SPIN_LIMIT
    ):
        raise ValueError("the state's cars are out of range")
    geometry = track.geometry
    station = standing.gate % len(geometry.x)
    place = locate(geometry, pose[X], pose[Y], station)
    between_walls = -geometry.wall_right[station] - ONE < place.left < geometry.wall_left[station] + ONE
    if (place.station, place.along) != (station, standing.along) or not between_walls:
        raise ValueError("the state has a car that is not where its standing says")
