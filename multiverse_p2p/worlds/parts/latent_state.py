"""A state that has cars and latents. States are immutable and share their memories."""

import math
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ...system.fixed import Bytes
from ..state import Car
from .decoder import Decoder
from .field import BaseField
from .latents import LATENT_SHAPE, MEMORY_SHAPE, MEMORY_TICKS
from .rules import MOST_SEATS, Standing

F = TypeVar("F", bound=BaseField)
_SEAT_BYTES = math.prod(LATENT_SHAPE) + MEMORY_TICKS * math.prod(MEMORY_SHAPE)


@dataclass(frozen=True, eq=False)
class LatentState(Generic[F]):
    field: F
    cells: Bytes  # the latents, channels last: (seats, *LATENT_SHAPE)
    memories: tuple[Bytes, ...]  # MEMORY_TICKS of (seats, *MEMORY_SHAPE), ending with this tick's
    decoder: Decoder
    predicted: bool = False  # then the latents and memories are still those of the last full step

    def __post_init__(self) -> None:
        if self.field.seats != len(self.cells):
            raise ValueError(f"the state has {self.field.seats} cars and {len(self.cells)} views")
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

    def saved_pictures(self) -> bytes:
        return b"".join([bytes([self.seats]), *(array.data for array in (self.cells, *self.memories))])


L = TypeVar("L", bound=LatentState[Any])


class Saved(NamedTuple):
    cells: Bytes
    memories: tuple[Bytes, ...]
    rest: bytes


def split_saved(data: bytes) -> Saved:
    """Of bytes that begin as `saved_pictures` does. Any latents are safe to step."""
    seats = data[0] if data else 0
    if not 1 <= seats <= MOST_SEATS:
        raise ValueError("the state's seats are out of range")
    end = 1 + seats * _SEAT_BYTES
    if len(data) < end:
        raise ValueError("the state is cut short")
    cells, memories = np.split(np.frombuffer(data[1:end], np.uint8), [seats * math.prod(LATENT_SHAPE)])
    by_tick = memories.reshape(MEMORY_TICKS, seats, *MEMORY_SHAPE)
    return Saved(cells.reshape(seats, *LATENT_SHAPE), tuple(by_tick), data[end:])
