"""On the host: answering a hello."""

from collections.abc import Callable
from typing import NamedTuple

from .. import wire
from ..views import Parting
from ..wire import Dismissal, Hello, Refusal, Welcome
from .peer import is_newer, is_older, mismatch
from .roster import Roster, Visitor

_MOST_NOTICES = 20
_DOUBTFUL_S = 0.6  # of silence; such a guest's place may soon be free


class Places(NamedTuple):
    """What the room has to offer just now."""

    seats: int | None  # for guests; None if more players may wait their turn
    held: frozenset[int]  # the members whose seats in a match are kept through any silence


class Door:
    def __init__(
        self,
        facts: dict[str, str],
        roster: Roster,
        notices: list[str],
        evict: Callable[[Visitor, Dismissal, float], None],
    ) -> None:
        self._facts = facts
        self._roster = roster
        self._notices = notices
        self._evict = evict
        self._explained: set[str] = set()

    def objection(self, hello: Hello) -> Refusal | None:
        """Why this program cannot come in, however much room there is."""
        if hello.role == wire.ENQUIRER and hello.facts.get("protocol") == self._facts["protocol"]:
            return self._roster.refusal("these are the host's facts")
        if difference := mismatch(self._facts, hello.facts):
            if difference not in self._explained and len(self._explained) < _MOST_NOTICES:
                self._explained.add(difference)
                advice = "; update the game on this machine" if is_newer(hello.facts) else ""
                self._notices.append(f"turned a guest away, because {difference}{advice}")
            if is_older(hello.facts) and hello.role == wire.ENQUIRER:  # it shows nothing but a protocol that differs
                protocol = f"{self._facts['protocol']} (update the game on this machine)"
                return Refusal(difference, {"protocol": protocol}, True)
            if is_older(hello.facts):  # it shows our reason only if it sees no fact that differs
                return Refusal(f"{difference}; update the game on this machine", hello.facts, True)
            return self._roster.refusal(difference)
        if hello.role not in (wire.PLAYER, wire.SPECTATOR):
            return self._roster.refusal("that role is not known here")
        return None

    def answer(self, sender: bytes, hello: Hello, places: Places, now: float) -> Welcome | Refusal:
        roster = self._roster
        wants_seat = hello.role == wire.PLAYER
        visitor = roster.find(sender)
        if visitor is None and (visitor := roster.holder_of(hello.token)):
            if not roster.may_return(visitor, now):
                reason = roster.rivals_for_a_place(wants_seat, places.seats)[1]
                return roster.refusal(reason or "another program is using this seat's token", final=False)
            roster.reconnect(visitor, sender, hello, now)
        if visitor is None:
            if refusal := self.make_room(wants_seat, places, now):
                return refusal
            visitor = roster.invite(sender, hello, now)
        return Welcome(visitor.member, visitor.token)

    def make_room(self, wants_seat: bool, places: Places, now: float) -> Refusal | None:
        """A guest who has fallen silent gives way to a newcomer, unless a match is keeping its seat."""
        rivals, reason = self._roster.rivals_for_a_place(wants_seat, places.seats)
        if not reason:
            return None
        doubtful = [
            rival for rival in rivals if rival.member not in places.held and rival.line.silence_s(now) > _DOUBTFUL_S
        ]
        for rival in doubtful:
            if rival.absent(now):
                self._evict(rival, Dismissal(Parting.LOST, "the host heard nothing, and gave the place away"), now)
                return None
        return self._roster.refusal(reason, final=not doubtful)
