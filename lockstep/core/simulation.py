"""What lockstep needs to know of a game, and the checks that name a game's mistakes."""

from numbers import Integral
from typing import Any, Protocol, TypeVar, runtime_checkable

from .errors import UsageError, check_whole
from .events import Inputs
from .terms import MAX_SEATS, MAX_TICK_RATE, Terms

S = TypeVar("S")
MAX_INPUT_BYTES = 255
MAX_PATCH_BYTES = 32 << 20


class Simulation(Protocol[S]):
    """A deterministic game whose states are never changed once made."""

    @property
    def seats(self) -> int: ...

    @property
    def input_size(self) -> int:
        """Bytes for one seat and one tick. All zeros means "no input"."""

    @property
    def tick_rate(self) -> int: ...

    def start(self, seed: int, options: dict[str, int]) -> S:
        """Raise ValueError for options that are unknown or make no sense."""

    def step(self, state: S, inputs: Inputs) -> S:
        """Must accept any bytes of the right length, and any events."""

    def checksum(self, state: S) -> int:
        """From 0 to 2**64 - 1, covering the whole state."""

    def finished(self, state: S) -> bool: ...

    def save(self, state: S) -> bytes: ...

    def load(self, data: bytes) -> S:
        """Raise ValueError for bytes that are no state."""

    def describe(self, state: S) -> dict[str, str]:
        """The state's parts by name, for a diagnosis."""


@runtime_checkable
class Configurable(Protocol[S]):
    """Optional, for a game whose seat count or map is part of the terms."""

    def for_terms(self, terms: Terms) -> Simulation[S]:
        """The game that these terms describe. Raise ValueError if there is none.

        If its step costs more or less than the one that was timed, give it a `relative_cost`.
        """


@runtime_checkable
class Predictor(Protocol[S]):
    """Optional: a cheap step for ticks that are not confirmed. `step` then runs only once for each tick."""

    def predict(self, state: S, inputs: Inputs) -> S:
        """Its states are shown and predicted from, but never hashed, saved or stepped."""


@runtime_checkable
class Referee(Protocol[S]):
    """Optional: a slower step that is trusted over any peer's."""

    def referee_step(self, state: S, inputs: Inputs) -> S: ...


@runtime_checkable
class Followable(Protocol[S]):
    """Optional, for a step that machines may not agree on. A patch carries one tick's result to any of them."""

    def patch(self, before: S, after: S) -> bytes:
        """At most MAX_PATCH_BYTES."""

    def patched(self, before: S, inputs: Inputs, patch: bytes) -> S:
        """Exactly `after` again. Raise ValueError for bytes that are no patch."""


def configure(simulation: Simulation[S], terms: Terms) -> Simulation[S]:
    """The simulation that plays these terms."""
    if isinstance(simulation, Configurable):
        simulation = simulation.for_terms(terms)
    elif terms.document:
        raise UsageError("the terms have a document, and the simulation has no for_terms() to read it")
    check_whole("the simulation's seats", simulation.seats, 1, MAX_SEATS)
    check_whole("the simulation's input_size", simulation.input_size, 1, MAX_INPUT_BYTES)
    check_whole("the simulation's tick_rate", simulation.tick_rate, 1, MAX_TICK_RATE)
    if terms.seats not in (0, simulation.seats):
        raise UsageError(f"the terms ask for {terms.seats} seats, and the simulation has {simulation.seats}")
    return simulation


def checksum_of(simulation: Simulation[S], state: S) -> int:
    checksum = simulation.checksum(state)
    if not isinstance(checksum, int | Integral) or not 0 <= checksum < 2**64:
        raise UsageError(f"checksum() must return a whole number from 0 to 2**64 - 1, not {checksum!r}")
    return int(checksum)


def checked_input(data: Any, size: int) -> bytes:
    """An input of another length would shift every later one."""
    if not isinstance(data, bytes | bytearray) or len(data) != size:
        raise UsageError(f"an input must be bytes of length {size}, the simulation's input_size, not {data!r}")
    return bytes(data)
