"""What lockstep needs to know of a game."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar, runtime_checkable

S = TypeVar("S")
MAX_PATCH_BYTES = 19_000


class Simulation(Protocol[S]):
    """A deterministic game whose states are never changed once made."""

    seats: int
    input_size: int  # bytes for one seat and one tick; all zeros means "no input"
    tick_rate: int

    def start(self, seed: int, options: dict[str, int]) -> S:
        """Raise ValueError for options that make no sense."""

    def step(self, state: S, inputs: Sequence[bytes]) -> S:
        """Must accept any bytes of the right length."""

    def checksum(self, state: S) -> int:
        """64 bits that cover the whole state."""

    def finished(self, state: S) -> bool: ...

    def save(self, state: S) -> bytes: ...

    def load(self, data: bytes) -> S:
        """Raise ValueError for bytes that are no state."""

    def describe(self, state: S) -> dict[str, str]:
        """The state's parts by name, for a diagnosis."""


@runtime_checkable
class Referee(Protocol[S]):
    """Optional: a slower step that is trusted over either peer's."""

    def referee_step(self, state: S, inputs: Sequence[bytes]) -> S: ...


@runtime_checkable
class Followable(Protocol[S]):
    """Optional, for a step that machines may not agree on. A patch carries one tick's result to any of them."""

    def patch(self, before: S, after: S) -> bytes:
        """At most MAX_PATCH_BYTES."""

    def patched(self, before: S, inputs: Sequence[bytes], patch: bytes) -> S:
        """Exactly `after` again. Raise ValueError for bytes that are no patch."""


@dataclass(frozen=True)
class Terms:
    """What the host decides."""

    seed: int = 0
    options: dict[str, int] = field(default_factory=dict)
    tick_limit: int = 0  # 0 plays until the simulation finishes
    countdown_ticks: int = 0
    tick_rate: int = 0  # 0 is the simulation's own
