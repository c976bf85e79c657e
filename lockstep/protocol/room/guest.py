"""A member of someone else's room, who plays or watches as the host seats it."""

import math
from dataclasses import replace
from enum import Enum, auto
from typing import Any, Generic

from ...core.errors import WireError, plain, plain_name
from ...core.events import check_event_data
from ...core.simulation import S
from ...core.terms import MAX_SEATS
from ...core.timeline import Timeline
from .. import wire
from ..line import BEAT_S, Line, Resender
from ..match.base import ReadInput
from ..match.guest import Replica, replica_for
from ..setup import Setup
from ..views import Ending, Occupant, Parting, Room, checked_member_note
from ..wire import Beat, Bulletin, Dismissal, Fixture, Hello, MatchMessage, Message, Pulse, Refusal, Welcome, Wishes
from .caller import Caller
from .chat import LINES_AT_ONCE, plain_remark
from .peer import IDLE_S, mismatch
from .sent_events import LOST_NOTICE, SentEvents

_GOODBYE_S = 0.3  # beyond two round trips


class Tie(Enum):
    """To a host. Only a guest that votes is ever in the last two."""

    CALLING = auto()
    TIED = auto()
    LOOSE = auto()  # its host has resigned, or it has pledged to an heir
    MOVING = auto()  # it says hello to a new host


class RoomGuest(Caller, Generic[S]):
    def __init__(self, setup: Setup[S], token: str = "", wants_seat: bool = True) -> None:
        super().__init__(setup.facts)
        self.setup = setup
        self.token = token  # gets our place back after a crash, so keep it somewhere that survives one
        self.member: int | None = None
        self.room: Room | None = None
        self.match: Replica[S] | None = None
        self.parting: Parting | None = None  # why we are no longer in the room
        self.parting_reason = ""
        self.sent_events = SentEvents()
        self.lost_events: list[bytes] = []
        self._tie = Tie.CALLING
        self._match_reign: int | None = None  # in which `match` has a host
        self._line: Line | None = None
        self._wishes = Wishes(1, plain_name(setup.name), wants_seat)
        self._wishes_seen = 0
        self._wishes_resender = Resender()
        self._bulletin_seen = 0
        self._fixture: tuple[Fixture, Timeline[S]] | None = None  # accepted, and not yet begun
        self._leaving = False
        self._left_at = math.inf
        self._gone_at = math.inf

    def set_ready(self, ready: bool) -> None:
        self._wish(ready=bool(ready))

    def set_wants_seat(self, wanted: bool) -> None:
        self._wish(wants_seat=bool(wanted))

    def rename(self, name: str) -> None:
        self._wish(name=plain_name(name))

    def set_note(self, note: str) -> None:
        self._wish(note=checked_member_note(note))

    def say(self, text: str) -> bool:
        text = plain_remark(text)
        waiting = self._wishes.remarks
        if (
            self.room is None
            or self.parting
            or self.member in self.room.muted
            or not text
            or len(waiting) >= LINES_AT_ONCE
        ):
            return False
        self._wish(remarks_made=self._wishes.remarks_made + 1, remarks=(*waiting, text))
        return True

    def send_event(self, data: bytes) -> bool:
        check_event_data(data)
        if self.room is None or self.match is None or self.match.outcome or self.sent_events.full:
            return False
        if self.member in self.room.muted or not self.room.senders.include(self.match.seat):
            return False
        self.sent_events.add(self.match, self._wishes.name, data)
        self._post_event(data)
        return True

    def _post_event(self, data: bytes) -> None:
        self._wish(events_sent=self._wishes.events_sent + 1, events=(*self._wishes.events, data))

    def leave(self, now: float) -> None:
        self._leaving = True
        self._left_at = min(self._left_at, now)
        self._calling = False
        self._wish(ready=False)
        if self.match:
            self.match.leave(now)

    def settled(self, now: float) -> bool:
        if self.match and not self.match.settled(now):
            return False
        if not self._leaving or self._line is None or self.parting:
            return True
        return now - self._gone_at > _GOODBYE_S + 2 * self._line.round_trip_s

    def _wish(self, **changes: Any) -> None:
        if any(getattr(self._wishes, wish) != value for wish, value in changes.items()):
            self._wishes = replace(self._wishes, version=self._wishes.version + 1, **changes)

    def _hello(self, facts: dict[str, str]) -> Hello:
        role = wire.PLAYER if self._wishes.wants_seat else wire.SPECTATOR
        return Hello(facts, role, self.token, int(self.setup.step_s * 1e6), self._wishes.name, self.setup.signature)

    def _lines(self) -> list[Line]:
        return [self._line] if self._line else []

    # From the host

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        self._heard(now)
        if self._line is None:
            if isinstance(message, Refusal) and self._calling:
                self._take_refusal(message)
            elif isinstance(message, Welcome) and not self.refusal:
                self._enter(message, now)
        elif self.parting:
            if isinstance(message, Beat | Dismissal) and self.parting is not Parting.LEFT:
                self._send(b"", self._wishes)
        elif isinstance(message, MatchMessage):
            self._take_match_message(self._line, message, now)
        elif isinstance(message, Beat):
            self._line.take(message, now)
            self._wishes_seen = max(self._wishes_seen, message.seen)
            if (self._wishes.events or self._wishes.remarks) and self._wishes_seen == self._wishes.version:
                self._wishes = replace(self._wishes, events=(), remarks=())
        elif isinstance(message, Bulletin):
            self._take_bulletin(message)
            self._send(b"", Beat(*self._line.stamp(now), self._bulletin_seen))
        elif isinstance(message, Fixture):
            self._take_fixture(message, now)
        elif isinstance(message, Dismissal):
            self._part(message.parting, plain(message.reason))
            self._send(b"", self._wishes)

    def _enter(self, welcome: Welcome, now: float) -> None:
        if welcome.reign >= wire.MOST_REIGNS:
            raise WireError("a welcome to an impossible reign")
        self._calling = False
        self._tie = Tie.TIED
        self.reign = welcome.reign
        self._line = Line(now)
        self.excuse = None
        self.member = welcome.member
        self.token = welcome.token

    def _part(self, parting: Parting, reason: str) -> None:
        self.parting = Parting.LEFT if self._leaving and not self.refusal else parting
        self.parting_reason = reason
        self._fixture = None
        self._wish(gone=True)
        if parting is Parting.REFUSED:
            self.refusal = reason
        if self.match:
            self.match.cut_off(Ending.LEFT if parting is Parting.REMOVED or self._leaving else Ending.LOST)

    def _take_bulletin(self, bulletin: Bulletin) -> None:
        terms = bulletin.terms or (self.room.terms if self.room else None)
        if bulletin.version <= self._bulletin_seen or terms is None:
            return
        if not bulletin.members:
            raise WireError("a room with no host")
        if any(member.seat is not None and member.seat >= terms.seats for member in bulletin.members):
            raise WireError("a bulletin with a seat that is not there")
        for remark in bulletin.remarks:
            if remark.version > self._bulletin_seen:
                self.remarks.append(replace(remark, name=plain_name(remark.name), text=plain_remark(remark.text)))
        self._bulletin_seen = bulletin.version
        members = tuple(replace(member, name=plain_name(member.name)) for member in bulletin.members)
        self.room = Room(
            members,
            terms,
            bulletin.bots,
            bulletin.senders,
            bulletin.notes,
            bulletin.playing,
            bulletin.heirs,
            bulletin.migrations,
            bulletin.muted,
        )

    def _take_fixture(self, fixture: Fixture, now: float) -> None:
        if self._leaving or fixture.match <= self._wishes.accepted or (self.match and not self.match.outcome):
            return
        seats = len(fixture.occupants)
        if not 0 < seats <= MAX_SEATS or (fixture.seat or 0) >= seats or fixture.match >= 2**32:
            raise WireError("a fixture with an impossible number")
        try:
            timeline = Timeline(self.setup.simulation, fixture.terms, self.setup.tamper)
        except ValueError as error:
            self.refusal = f"the host's terms make no sense here: {plain(error)}"
        else:
            self.refusal = mismatch(
                {"seat count": str(seats), "start state": f"{fixture.start_checksum:016x}"},
                {"seat count": str(timeline.simulation.seats), "start state": f"{timeline.ledger.checksums[0]:016x}"},
            )
        if self.refusal:
            self.leave(now)
            return
        occupants = tuple(Occupant(occupant.member, plain_name(occupant.name)) for occupant in fixture.occupants)
        self._fixture = replace(fixture, occupants=occupants), timeline
        self._wish(accepted=fixture.match)

    def _take_match_message(self, line: Line, message: MatchMessage, now: float) -> None:
        if isinstance(message, Pulse):
            line.take(message, now)
            if self._fixture and message.match == self._fixture[0].match:
                self._begin(*self._fixture, line, now)
        if self.match and message.match == self.match.number and self._match_reign == self.reign:
            self.match.receive(message, now)

    def _begin(self, fixture: Fixture, timeline: Timeline[S], line: Line, now: float) -> None:
        """Only the host's first pulse begins a match: until then it may be called off."""
        self.match = replica_for(self.setup, fixture, timeline, line, now)
        self._match_reign = self.reign
        self._fixture = None
        self._wish(played=fixture.match, ready=self._wishes.ready and fixture.seat is None, events=())
        if self._leaving:
            self.match.leave(now)

    # To the host

    def _speak(self, now: float, read_input: ReadInput) -> None:
        self._call(now)
        line = self._line
        if line is None:
            return
        if self.match:
            for parcel in self.match.poll(now, read_input):
                if self._tie is Tie.TIED and self._match_reign == self.reign:
                    self._send(b"", parcel.message, parcel.urgent)
        if self.parting:
            return
        if line.waited_s(now) > self.setup.give_up_s:
            self._part(Parting.LOST, f"nothing came from the host for {self.setup.give_up_s:g} s")
        if self._tie is not Tie.TIED:
            return
        if self._leaving and not self._wishes.gone and self._is_through(line, now):
            self._wish(gone=True)
            self._gone_at = now
        version = self._wishes.version
        if self._wishes_seen < version and self._wishes_resender.is_due(version, now):
            self._wishes_resender.sent(version, self._send(b"", self._wishes), line, now)
        if now - line.sent_at >= BEAT_S:
            self._send(b"", Beat(*line.stamp(now), self._bulletin_seen))

    def _is_through(self, line: Line, now: float) -> bool:
        """A match that we accepted may have begun, and then it is to be left like any other."""
        if self._fixture and now - self._left_at < _GOODBYE_S + 2 * line.round_trip_s:
            return False
        return self.match is None or self.match.settled(now)

    def simulate(self, now: float) -> bool:
        if self.match is None:
            return False
        new_frame = self.match.simulate(now)
        for data in self.sent_events.review(self.match, self._wishes.name):
            self.lost_events.append(data)
            self.notices.append(LOST_NOTICE)
        return new_frame

    def due(self, now: float) -> float:
        if self._outbox:
            return now
        return min(max(self.match.due, now), now + IDLE_S) if self.match else now + IDLE_S

    def wants_redial(self, now: float) -> bool:
        known = self._line is not None and self._line.answered
        return not self.parting and self._redial.is_due(self._line.round_trip_s if self._line and known else None, now)
