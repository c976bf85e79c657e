"""The log of a match: every seat's inputs, the events, and each confirmed tick's checksum, packed tight."""

from array import array
from collections.abc import Iterable

from .events import Event, Inputs

_NEVER = 2**62


class Ledger:
    """Tick t's inputs turn state t - 1 into state t. Tick 0 has a checksum and no inputs."""

    def __init__(self, seats: int, input_size: int, start_checksum: int) -> None:
        self.input_size = input_size
        self.inputs = [bytearray() for _ in range(seats)]
        self.events: list[Event] = []  # those of sealed ticks, in order
        self.sealed = 0  # no event will be added up to this tick
        self.checksums = array("Q", [start_checksum])
        self.agreed = 0  # the last tick that will never change
        self.patches: dict[int, bytes] = {}  # of a Followable's recent confirmed ticks
        self.origin: tuple[int, bytes] | None = None  # a snapshot's tick and state: there are no patches before it
        self._events_at: dict[int, tuple[Event, ...]] = {}
        self._surprise = _NEVER

    @property
    def confirmed(self) -> int:
        """The last tick that was simulated from real inputs only."""
        return len(self.checksums) - 1

    @property
    def complete(self) -> int:
        """The last tick that has every seat's input and all its events."""
        return min(min(map(len, self.inputs)) // self.input_size, self.sealed)

    def count(self, seat: int) -> int:
        return len(self.inputs[seat]) // self.input_size

    def span(self, seat: int, after: int, through: int) -> bytes:
        return bytes(self.inputs[seat][after * self.input_size : through * self.input_size])

    def latest(self, seat: int) -> bytes:
        """What this seat is predicted to go on doing."""
        return bytes(self.inputs[seat][-self.input_size :] or self.input_size)

    def at(self, tick: int) -> Inputs:
        """What has not arrived is predicted: an input to be unchanged, and events to be none."""
        size = self.input_size
        end = tick * size
        row = Inputs([bytes(known[end - size : end] or known[-size:] or size) for known in self.inputs])
        if tick in self._events_at:
            row.events = self._events_at[tick]
        return row

    def events_in(self, after: int, through: int) -> list[Event]:
        if not self.events or self.events[-1].tick <= after:
            return []
        return [event for event in self.events if after < event.tick <= through]

    def extend(self, seat: int, after: int, data: bytes) -> None:
        """Take the new part of the inputs that follow tick `after`. What is known already stands; a gap is ignored."""
        size = self.input_size
        known = self.inputs[seat]
        overlap = len(known) - after * size
        if not 0 <= overlap < len(data):
            return
        predicted = self.latest(seat)
        for position in range(overlap, len(data), size):
            if data[position : position + size] != predicted:
                self._surprise = min(self._surprise, after + position // size + 1)
                break
        known += data[overlap:]

    def fill(self, seat: int, through: int, value: bytes) -> None:
        count = self.count(seat)
        self.extend(seat, count, value * (through - count))

    def retract(self, seat: int, through: int) -> None:
        """Forget the inputs after this tick. Whatever was simulated from them must be rewound."""
        del self.inputs[seat][through * self.input_size :]

    def cut(self, through: int) -> None:
        """Forget the whole log after this tick, which is not before the agreed one."""
        for seat in range(len(self.inputs)):
            self.retract(seat, through)
        self.events = [event for event in self.events if event.tick <= through]
        self._events_at = {tick: events for tick, events in self._events_at.items() if tick <= through}
        self.sealed = min(self.sealed, through)
        self._surprise = min(self._surprise, through + 1)

    def seal(self, through: int, events: Iterable[Event] = ()) -> None:
        """`events` are all those up to this tick, in order; any that are known already are skipped."""
        for event in events:
            if self.sealed < event.tick <= through:
                self.events.append(event)
                self._events_at[event.tick] = (*self._events_at.get(event.tick, ()), event)
                self._surprise = min(self._surprise, event.tick)
        self.sealed = max(self.sealed, through)

    def take_surprise(self) -> int:
        """The first tick whose prediction has proved wrong since the last call; far ahead if there is none."""
        surprise = self._surprise
        self._surprise = _NEVER
        return surprise
