"""The host's part of the log, other than its own seat: the bots' inputs, and the events in their order."""

from collections.abc import Callable
from typing import Generic

from ...core.events import Event, EventKind
from ...core.simulation import S, checked_input
from ...core.terms import Terms
from ...core.timeline import Timeline

Bot = Callable[[S], bytes]
MakeBot = Callable[[Terms, int], Bot[S]]  # for a seat. A bot runs on the host alone, so it need not be deterministic.
_MOST_INPUTS_WAITING = 4


class Scribe(Generic[S]):
    def __init__(self, timeline: Timeline[S], make_bot: MakeBot[S] | None) -> None:
        """With no `make_bot`, a seat that the host speaks for has no input."""
        self._timeline = timeline
        self._ledger = timeline.ledger
        self._make_bot = make_bot
        self._bots: dict[int, Bot[S]] = {}
        self._waiting: list[Event] = []

    def speaks_for(self, seat: int | None) -> bool:
        return seat in self._bots

    def seat_bot(self, seat: int) -> None:
        idle = bytes(self._ledger.input_size)
        self._bots[seat] = self._make_bot(self._timeline.terms, seat) if self._make_bot else lambda state: idle

    def take_over(self, seat: int, kind: EventKind, name: str) -> None:
        """The ticks that the seat missed get its last input, as everyone predicted, so nobody rolls back."""
        ledger = self._ledger
        ledger.fill(seat, ledger.sealed, ledger.latest(seat))
        self._waiting.append(Event(ledger.count(seat) + 1, kind, seat, name))
        if seat not in self._bots:
            self.seat_bot(seat)

    def hand_back(self, seat: int, name: str, lead_ticks: int) -> int:
        """Returns the tick after which the seat is its player's. The lead lets the news get there and back."""
        ledger = self._ledger
        del self._bots[seat]
        ledger.fill(seat, ledger.sealed + lead_ticks, ledger.latest(seat))
        self._waiting.append(Event(ledger.count(seat) + 1, EventKind.BACK, seat, name))
        return ledger.count(seat)

    def add_input(self, seat: int | None, name: str, data: bytes) -> bool:
        if sum(event.kind == EventKind.INPUT for event in self._waiting) >= _MOST_INPUTS_WAITING:
            return False
        self._waiting.append(Event(self._ledger.sealed + 1, EventKind.INPUT, seat, name, data))
        return True

    def write(self, through: int) -> None:
        ledger = self._ledger
        for seat, bot in self._bots.items():
            if ledger.count(seat) < through:
                ledger.fill(seat, through, checked_input(bot(self._timeline.shown), ledger.input_size))
        self._waiting.sort(key=lambda event: event.tick)
        ledger.seal(through, self._waiting)
        self._waiting = [event for event in self._waiting if event.tick > ledger.sealed]
