"""Everything that one tick of the tour hands to the next. States are immutable and share their memories."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash

from ...system.fixed import Bytes
from ...tracks.document import Track
from ..conditions import Conditions
from ..parts.rules import MOST_SEATS, Standing
from ..state import Car
from .decoder import Decoder
from .field import Field
from .sampler import LATENT_SHAPE, MEMORY_SHAPE, MEMORY_TICKS

_SEAT_BYTES = math.prod(LATENT_SHAPE) + MEMORY_TICKS * math.prod(MEMORY_SHAPE)


@dataclass(frozen=True, eq=False)
class TourState:
    field: Field
    cells: Bytes  # the latents, channels last: (seats, *LATENT_SHAPE)
    memories: tuple[Bytes, ...]  # MEMORY_TICKS of (seats, *MEMORY_SHAPE), ending with this tick's
    decoder: Decoder
    predicted: bool = False  # then the latents and memories are still those of the last full step

    def __post_init__(self) -> None:
        self.cells.flags.writeable = False
        self.memories[-1].flags.writeable = False

    @property
    def latents(self) -> Bytes:
        """uint8 (seats, channels, rows, columns)."""
        return self.cells.transpose(0, 3, 1, 2)

    @property
    def frame(self) -> Bytes:
        """uint8 (3 * seats, 192, 256). It is decoded whenever it is asked for, and not kept."""
        return np.concatenate([self.decoder(latent).transpose(2, 0, 1) for latent in self.cells])

    @property
    def tick(self) -> int:
        return self.field.tick

    @property
    def seed(self) -> int:
        return self.field.seed

    @property
    def laps(self) -> int:
        return self.field.laps

    @property
    def seats(self) -> int:
        return self.field.seats

    @property
    def track(self) -> Track:
        return self.field.track

    @property
    def conditions(self) -> Conditions:
        """Those that the sky is under, or is changing towards."""
        return self.field.conditions

    @property
    def cars(self) -> tuple[Car, ...]:
        return self.field.cars

    @property
    def standings(self) -> tuple[Standing, ...]:
        return self.field.standings

    @property
    def winner(self) -> int | None:
        return self.field.winner

    @property
    def over(self) -> bool:
        return self.field.over

    @cached_property
    def _checksum(self) -> int:
        digest = xxhash.xxh3_64(self.field.bytes_without_track() + self.track.identity.encode())
        for array in (self.cells, *self.memories):
            digest.update(array.data)
        return digest.intdigest()

    def checksum(self) -> int:
        return self._checksum

    def to_bytes(self) -> bytes:
        arrays = (array.data for array in (self.cells, *self.memories))
        return b"".join([bytes([self.seats]), *arrays, self.field.to_bytes()])

    @classmethod
    def from_bytes(cls, data: bytes, decoder: Decoder) -> "TourState":
        """ValueError names what no race could have led to. Any latents are safe to step."""
        seats = data[0] if data else 0
        if not 1 <= seats <= MOST_SEATS:
            raise ValueError("the state's seats are out of range")
        field_start = 1 + seats * _SEAT_BYTES
        field = Field.from_bytes(data[field_start:])
        if field.seats != seats:
            raise ValueError(f"the state has {field.seats} cars and {seats} views")
        pictures = np.frombuffer(data[1:field_start], np.uint8)
        cells, memories = np.split(pictures, [seats * math.prod(LATENT_SHAPE)])
        by_tick = memories.reshape(MEMORY_TICKS, seats, *MEMORY_SHAPE)
        return cls(field, cells.reshape(seats, *LATENT_SHAPE), tuple(by_tick), decoder)
