"""The host's part of the log, other than its own seat: the bots' inputs, and the events in their order."""

from collections import deque
from collections.abc import Callable
from typing import Generic

from ...core.events import MOST_UNLOGGED_EVENTS, Event, EventKind
from ...core.simulation import S, checked_input
from ...core.terms import Terms
from ...core.timeline import Timeline

Bot = Callable[[S], bytes]
MakeBot = Callable[[Terms, int], Bot[S]]  # for a seat. A bot runs on the host alone, so it need not be deterministic.
_INPUTS_A_TICK = 4
_MOST_INPUTS_QUEUED = 16 * MOST_UNLOGGED_EVENTS  # all that a full room's senders can have


class Scribe(Generic[S]):
    def __init__(self, timeline: Timeline[S], make_bot: MakeBot[S] | None) -> None:
        """With no `make_bot`, a seat that the host speaks for has no input."""
        self._timeline = timeline
        self._ledger = timeline.ledger
        self._make_bot = make_bot
        self._bots: dict[int, Bot[S]] = {}
        self._waiting: list[Event] = []
        self._inputs: deque[Event] = deque()  # with no tick yet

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
        if len(self._inputs) >= _MOST_INPUTS_QUEUED:
            return False
        self._inputs.append(Event(0, EventKind.INPUT, seat, name, data))
        return True

    def write(self, through: int) -> None:
        ledger = self._ledger
        for seat, bot in self._bots.items():
            if ledger.count(seat) < through:
                ledger.fill(seat, through, checked_input(bot(self._timeline.shown), ledger.input_size))
        for tick in range(ledger.sealed + 1, through + 1):
            for _ in range(min(len(self._inputs), _INPUTS_A_TICK)):
                self._waiting.append(self._inputs.popleft()._replace(tick=tick))
        self._waiting.sort(key=lambda event: event.tick)
        ledger.seal(through, self._waiting)
        self._waiting = [event for event in self._waiting if event.tick > ledger.sealed]
