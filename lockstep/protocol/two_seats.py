"""A room of two that runs itself: it starts when a guest comes, and plays again when both wish to.

These classes add no protocol. They are a RoomHost and a RoomGuest with those habits, seen through a Session.
"""

from dataclasses import replace
from enum import IntFlag
from typing import Any, Generic

from ..core.simulation import S
from ..core.terms import Terms
from ..core.timeline import Timeline
from . import wire
from .line import Line
from .match.base import Match, ReadInput
from .match.guest import GuestMatch
from .match.host import HostMatch
from .room.guest import RoomGuest
from .room.host import RoomHost
from .setup import Setup
from .views import HOST_ID, Ending, Occupant
from .wire import Fixture, Hello, MatchMessage, Pulse, Refusal, Reply

_GUEST_ID = 1


class Flag(IntFlag):
    PAUSE = 1
    REMATCH = 2
    GONE = 4
    DESYNC = 8
    SNAPSHOT = 16
    ENDED = 32
    FOLLOW = 64


class _Trips:
    def __init__(self, match: Match[Any]) -> None:
        self._match = match

    @property
    def round_trip_s(self) -> float:
        return self._match.round_trip_s


class Session(Generic[S]):
    """One match between two players. Whatever is not defined here is the Match's: `tick`, `paused`, `names`..."""

    def __init__(self, setup: Setup[S], terms: Terms, seat: int, match: int, step_s: float, now: float) -> None:
        """A match with no room round it: pass what one side's `poll` returns to the other's `receive`."""
        timeline = Timeline(setup.simulation, terms, setup.tamper)
        occupants = Occupant(HOST_ID, ""), Occupant(_GUEST_ID, "")
        fixture = Fixture(match, terms, occupants, seat, timeline.ledger.checksums[0], int(step_s * 1e6))
        self._line = Line(now)
        if seat:
            self._view(GuestMatch(setup, fixture, timeline, self._line, now), None, match, now)
        else:
            host = HostMatch(setup, fixture, timeline, None, now)
            host.attach(_GUEST_ID, "", 1, self._line, like_signatures=True)
            self._view(host, None, match, now)

    @classmethod
    def of(cls, match: Match[S], peer: RoomHost[S] | RoomGuest[S], number: int, now: float) -> "Session[S]":
        session = cls.__new__(cls)
        session._view(match, peer, number, now)
        return session

    def _view(self, match: Match[S], peer: RoomHost[S] | RoomGuest[S] | None, number: int, now: float) -> None:
        self._match = match
        self._peer = peer
        self.match = number
        self.timeline = match.timeline
        self.ledger = match.ledger
        self.repair = match.repairs
        self.pacer = _Trips(match)
        self.step_s = match.slowest_step_s
        self.heard_at = now
        self.wants_rematch = False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._match, name)

    @property
    def ending(self) -> Ending | None:
        if self._match.outcome:
            return self._match.outcome.ending
        return Ending.LEFT if self._match.leaving else None

    @property
    def leaver(self) -> int | None:
        """The seat that forfeited, once that is agreed."""
        outcome = self._match.outcome
        return outcome.leaver if outcome and outcome.forfeit_winner is not None else None

    @property
    def connected(self) -> bool:
        return self._peer is not None or self._line.answered

    @property
    def wishes(self) -> Flag:
        return _flags(self._match.wants_pause, self.wants_rematch, self._match.leaving)

    @property
    def their_flags(self) -> Flag:
        match = self._match
        assert match.seat is not None
        seat = 1 - match.seat
        room = self._peer.room if self._peer else None
        rival = room.member(match.occupants[seat].member) if room else None
        gone = (room is not None and rival is None) or (isinstance(self._peer, RoomGuest) and bool(self._peer.parting))
        left = match.outcome is not None and match.outcome.leaver == seat
        rematch = bool(match.outcome and room and not room.playing and rival and rival.ready and not gone)
        flags = _flags(seat in match.pause_wishes, rematch, gone or left)
        if match.outcome and match.outcome.ending is not Ending.LOST:
            flags |= Flag.ENDED | (Flag.DESYNC if match.outcome.ending is Ending.DESYNC else 0)
        return flags | (Flag.FOLLOW if match.follow_mode else 0)

    def wish(self, flag: Flag, wanted: bool) -> None:
        """Ask for a pause or a rematch. It happens when both ask; either can end a pause."""
        if Flag.PAUSE in flag:
            self._match.wish_pause(wanted)
        if Flag.REMATCH in flag:
            self.wants_rematch = wanted
            if self._peer and self._peer.match is self._match:
                self._peer.set_ready(wanted)

    def poll(self, now: float, read_input: ReadInput) -> list[MatchMessage]:
        return [parcel.message for parcel in self._match.poll(now, read_input)]

    def receive(self, message: MatchMessage, now: float) -> list[MatchMessage]:
        self.heard_at = now
        if isinstance(message, Pulse | Reply):
            self._line.take(message, now)
        if isinstance(self._match, HostMatch):
            self._match.receive(_GUEST_ID, message, now)
        elif isinstance(self._match, GuestMatch):
            self._match.receive(message, now)
        return []


def _flags(pause: bool, rematch: bool, gone: bool) -> Flag:
    return Flag(sum(flag for flag, holds in ((Flag.PAUSE, pause), (Flag.REMATCH, rematch), (Flag.GONE, gone)) if holds))


def _current(session: Session[S] | None, peer: RoomHost[S] | RoomGuest[S], now: float) -> Session[S] | None:
    match = peer.match
    if match is None or match.seat is None:
        return session
    if session is None or session.timeline is not match.timeline:
        session = Session.of(match, peer, session.match + 1 if session else 0, now)
    session.heard_at = now - max(match.silence_s(now), 0)
    return session


class Host(RoomHost[S]):
    def __init__(self, setup: Setup[S], terms: Terms) -> None:
        super().__init__(setup, terms, queue=False)
        self.session: Session[S] | None = None
        self.set_ready(True)

    def _objection(self, hello: Hello) -> Refusal | None:
        if refusal := super()._objection(hello):
            return refusal
        if hello.role == wire.SPECTATOR and self.match is None:
            return self._roster.refusal("the host is waiting for a guest", final=False)
        if hello.role == wire.PLAYER and self.match and self.match.outcome:
            return self._roster.refusal("the race is over")
        return None

    def _shows_to_newcomers(self, match: HostMatch[S]) -> bool:
        return True

    def _speak(self, now: float, read_input: ReadInput) -> None:
        if self.can_start and not self.room.empty_seats:
            self.start()
        super()._speak(now, read_input)
        earlier = self.session
        self.session = _current(earlier, self, now)
        if self.session is not earlier:
            self.set_terms(replace(self.room.terms, seed=(self.room.terms.seed + 1) % 2**64))


class _TwoSeatGuest(RoomGuest[S]):
    session: Session[S] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.match.names if self.match else ("", "")

    def _speak(self, now: float, read_input: ReadInput) -> None:
        super()._speak(now, read_input)
        self.session = _current(self.session, self, now)


class Guest(_TwoSeatGuest[S]):
    def __init__(self, setup: Setup[S], token: str = "") -> None:
        super().__init__(setup, token)
        self.set_ready(True)


class Spectator(_TwoSeatGuest[S]):
    def __init__(self, setup: Setup[S]) -> None:
        super().__init__(setup, wants_seat=False)

    @property
    def timeline(self) -> Timeline[S] | None:
        return self.match.timeline if self.match else None

    @property
    def ending(self) -> Ending | None:
        return self.match.outcome.ending if self.match and self.match.outcome else None

    @property
    def leaver(self) -> int | None:
        outcome = self.match.outcome if self.match else None
        return outcome.leaver if outcome and outcome.forfeit_winner is not None else None
