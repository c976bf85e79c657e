"""What callers may read of any world's state. For the rest, they ask the world."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..system.fixed import Bytes

SUBTICKS = 1000  # times are in thousandths of a tick, which separates finishes within one tick


@dataclass(frozen=True)
class Car:
    x: float  # metres east
    y: float  # metres north
    heading: float  # radians anticlockwise from east, in -pi..pi
    speed: float  # metres a second
    lap: int  # laps completed


class LapTimes(Protocol):
    """One car's times, in subticks. A time of 0 means "not yet"."""

    @property
    def last_lap(self) -> int: ...

    @property
    def best_lap(self) -> int: ...

    @property
    def finished(self) -> int: ...


class State(Protocol):
    """Immutable. Each world has a class of its own."""

    @property
    def tick(self) -> int: ...

    @property
    def seed(self) -> int: ...

    @property
    def laps(self) -> int:
        """The race's length."""

    @property
    def seats(self) -> int: ...

    @property
    def frame(self) -> Bytes:
        """uint8 (3 * seats, rows, columns); seat 0 sees channels 0 to 2."""

    @property
    def cars(self) -> Sequence[Car]:
        """By seat; empty in a world with no cars."""

    @property
    def standings(self) -> Sequence[LapTimes]:
        """By seat; empty in a world with no cars."""

    @property
    def winner(self) -> int | None:
        """None until someone finishes, and for a dead heat."""

    @property
    def over(self) -> bool: ...


def anyone_finished(state: State) -> bool:
    return any(standing.finished for standing in state.standings)


def view_of(frame: Bytes, seat: int) -> Bytes:
    """One seat's part of a frame, as (RGB, rows, columns)."""
    return frame[3 * seat : 3 * seat + 3]
