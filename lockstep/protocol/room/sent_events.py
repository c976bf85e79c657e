"""The events that this peer has sent. Each is watched until it is in an agreed tick, or its match ends without it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ...core.events import MOST_UNLOGGED_EVENTS, Event, EventKind
from ..match.base import Match

LOST_NOTICE = "the race ended before your event was logged, so it did not happen"


class _Sent(NamedTuple):
    after: int  # it can only be in a later tick
    name: str
    data: bytes


class SentEvents:
    def __init__(self) -> None:
        self._waiting: list[_Sent] = []
        self._read_through = 0

    @property
    def full(self) -> bool:
        return len(self._waiting) >= MOST_UNLOGGED_EVENTS

    def add(self, match: Match[Any], name: str, data: bytes) -> None:
        if not self._waiting:
            self._read_through = match.ledger.agreed
        self._waiting.append(_Sent(match.ledger.agreed, name, data))

    def review(self, match: Match[Any], name: str) -> list[bytes]:
        """Call after each of the match's frames. Returns those that are now known to be lost."""
        if not self._waiting:
            return []
        ledger = match.ledger
        self._waiting = self._not_among(ledger.events_in(self._read_through, ledger.agreed), match.seat, name)
        self._read_through = ledger.agreed
        if match.outcome is None:
            return []
        lost = [sent.data for sent in self._waiting]
        self._waiting = []
        return lost

    def missing_from(self, match: Match[Any], name: str) -> list[bytes]:
        """Those to send again, since the log that a new host went on with lacks them."""
        inherited = match.ledger.events_in(self._read_through, match.inherited_ticks)
        return [sent.data for sent in self._not_among(inherited, match.seat, name)]

    def _not_among(self, events: Iterable[Event], seat: int | None, name: str) -> list[_Sent]:
        """The log knows a sender by its seat, and one that has none by its name."""
        waiting = list(self._waiting)
        for event in events:
            if event.kind is not EventKind.INPUT or event.seat != seat:
                continue
            for sent in waiting:
                is_ours = seat is not None or event.name in (sent.name, name)
                if is_ours and event.data == sent.data and event.tick > sent.after:
                    waiting.remove(sent)
                    break
        return waiting
