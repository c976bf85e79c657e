"""Everything that one tick hands to the next. States are immutable and share their frames."""

import math
import struct
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import xxhash

from ...system.fixed import SEATS, Array, Bytes, Ints, to_float
from ..state import Car
from . import rules
from .camera import FRAME_SHAPE
from .rules import Standing
from .sampler import HISTORY

_POSE_LIMIT = 1 << 27  # 2 km; far beyond it, the geometry would overflow
_HISTORIES = [("controls", "i1", (HISTORY, SEATS, 4)), ("frames", "u1", (HISTORY, *FRAME_SHAPE))]


@cache
def _header(cars: int) -> struct.Struct:
    return struct.Struct(f"<3Q{cars * len(Standing._fields)}q")


def controls_in_range(controls: Array) -> bool:
    """The sampler takes them for indices."""
    return bool(((controls >= (0, 0, -5, 0)) & (controls <= (10, 10, 5, 1))).all())


@dataclass(frozen=True, eq=False)
class CircuitState:
    tick: int
    seed: int
    laps: int
    standings: tuple[Standing, ...]
    poses: Ints  # (seats, 6), as fixed.py lays out; no rows, and no standings, in a world without cars
    controls: Array  # int8 (HISTORY, seats, 4), oldest first
    frames: tuple[Bytes, ...]  # HISTORY of them, oldest first

    def __post_init__(self) -> None:
        for array in (self.poses, self.controls, self.frames[-1]):
            array.flags.writeable = False

    @property
    def seats(self) -> int:
        return SEATS

    @property
    def frame(self) -> Bytes:
        """uint8 (6, 48, 64); seat 0 sees channels 0 to 2."""
        return self.frames[-1]

    @property
    def cars(self) -> tuple[Car, ...]:
        return tuple(
            Car(x, y, math.remainder(heading, math.tau), math.hypot(vx, vy), standing.lap)
            for (x, y, heading, vx, vy, _), standing in zip(to_float(self.poses).tolist(), self.standings, strict=True)
        )

    @property
    def winner(self) -> int | None:
        return rules.winner(self.standings)

    @property
    def over(self) -> bool:
        return rules.is_over(self.standings, self.tick)

    def _parts(self) -> list[Any]:
        numbers = [self.tick, self.seed, self.laps]
        for standing in self.standings:
            numbers += standing
        header = _header(len(self.standings)).pack(*numbers)
        return [header, self.poses.astype("<i8", copy=False).tobytes(), self.controls, *self.frames]

    def checksum(self) -> int:
        digest = xxhash.xxh3_64()
        for part in self._parts():
            digest.update(part)
        return digest.intdigest()

    def to_bytes(self) -> bytes:
        return b"".join(self._parts())

    @classmethod
    def from_bytes(cls, data: bytes, cars: int = SEATS) -> "CircuitState":
        header = _header(cars)
        arrays = np.dtype([("poses", "<i8", (cars, 6)), *_HISTORIES])
        if len(data) != header.size + arrays.itemsize:
            raise ValueError(f"a state has {header.size + arrays.itemsize} bytes, not {len(data)}")
        tick, seed, laps, *values = header.unpack_from(data)
        size = len(Standing._fields)
        standings = tuple(Standing(*values[seat * size : (seat + 1) * size]) for seat in range(cars))
        poses, controls, frames = (
            np.frombuffer(data, arrays, offset=header.size)[name][0] for name in arrays.names or ()
        )
        if not controls_in_range(controls):
            raise ValueError("the state's controls are out of range")
        if ((poses < -_POSE_LIMIT) | (poses > _POSE_LIMIT)).any():
            raise ValueError("the state's cars are out of range")
        return cls(tick, seed, laps, standings, poses.astype(np.int64), controls, tuple(frames))
