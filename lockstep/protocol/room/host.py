"""The side that listens. It keeps the room, seats its members, and tells them of it. `Schedule` has its matches."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Generic

from ...core.errors import UsageError, check_whole, plain_name
from ...core.events import MAX_EVENT_BYTES, check_event_data
from ...core.simulation import S
from ...core.terms import Terms
from ...core.timeline import Timeline
from ..handout.giving import NOTHING, Handout
from ..line import BEAT_S, Line
from ..match.base import ReadInput
from ..match.host import HostMatch
from ..match.scribe import MakeBot
from ..setup import Setup, check_texts
from ..views import HOST_ID, Ending, Member, Parting, Remark, Room, Senders, checked_member_note, is_member_note
from ..wire import (
    Beat,
    Bulletin,
    Dismissal,
    Fetch,
    Hello,
    Message,
    Offer,
    Receipt,
    Refusal,
    Reply,
    Request,
    Want,
    Welcome,
    Wishes,
)
from .chat import Minutes, plain_remark
from .door import Door, Places
from .peer import IDLE_S, Peer
from .roster import Roster, Visitor
from .schedule import Schedule
from .seating import Candidate, plan_seats
from .sent_events import LOST_NOTICE, SentEvents

_REVIEW_S = 0.1
_PING_EVERY_S = 2
_GOODBYE_S = 0.3  # beyond two round trips
_MOST_NOTE_LETTERS = 10_000
_CLOSED = Dismissal(Parting.CLOSED, "the host has closed the room")


class RoomHost(Peer, Generic[S]):
    member = HOST_ID  # unless it has taken the room over

    def __init__(
        self, setup: Setup[S], terms: Terms, bots: int = 0, make_bot: MakeBot[S] | None = None, queue: bool = True
    ) -> None:
        """With `queue`, players beyond the seats watch and take a seat in turn. Without, they are refused."""
        super().__init__(setup.facts)
        self.setup = setup
        self.room = Room((), terms, bots, Senders.HOST, {}, playing=False)
        self.handout: Handout | None = None
        self._queue = queue
        self._wishes = Wishes(0, plain_name(setup.name), wants_seat=True)
        self._roster = Roster(self.facts)
        self._door = Door(self.facts, self._roster, self.notices, self._remove)
        self._schedule = Schedule(setup, make_bot, self._roster)
        self._sent_events = SentEvents()
        self._minutes = Minutes()
        self.lost_events: list[bytes] = []
        self._version = 0
        self._terms_version = 0
        self._now = 0.0
        self._review_at = -math.inf
        self._pinged_at = -math.inf
        self._leaving = False
        self._closed_at: float | None = None
        self.set_terms(terms, bots)

    @property
    def match(self) -> HostMatch[S] | None:
        return self._schedule.current

    # What every member can do

    def set_ready(self, ready: bool) -> None:
        self._wishes = replace(self._wishes, ready=bool(ready))
        self._publish()

    def set_wants_seat(self, wanted: bool) -> None:
        self._wishes = replace(self._wishes, wants_seat=bool(wanted))
        self._schedule.call_off()
        self._publish()

    def rename(self, name: str) -> None:
        self._wishes = replace(self._wishes, name=plain_name(name))
        self._publish()

    def set_note(self, note: str) -> None:
        self._wishes = replace(self._wishes, note=checked_member_note(note))
        self._publish()

    def say(self, text: str) -> bool:
        return self._take_remark(self.member, self._wishes.name, text)

    def send_event(self, data: bytes) -> bool:
        check_event_data(data)
        match = self.match
        if match is None or self._sent_events.full or not match.send_event(match.seat, self._wishes.name, data):
            return False
        self._sent_events.add(match, self._wishes.name, data)
        return True

    def leave(self, now: float) -> None:
        """This ends the match and the room."""
        self._leaving = True
        self._schedule.call_off()
        if self.match:
            self.match.leave(now)

    def settled(self, now: float) -> bool:
        if not self._schedule.settled(now):
            return False
        if not self._leaving:
            return True
        closed_s = -math.inf if self._closed_at is None else now - self._closed_at
        return all(closed_s > _GOODBYE_S + 2 * guest.line.round_trip_s for guest in self._roster.guests.values())

    # What only the host can do

    def set_terms(self, terms: Terms, bots: int | None = None) -> None:
        """For the next match. Raises ValueError if the simulation cannot start with them."""
        seats = Timeline(self.setup.simulation, terms).simulation.seats
        bots = self.room.bots if bots is None else bots
        check_whole("bots", bots, 0, seats - 1)
        self._schedule.call_off()
        self._terms_version = self._version + 1
        self._announce(replace(self.room, terms=replace(terms, seats=seats), bots=bots))
        self._publish()

    def set_senders(self, senders: Senders) -> None:
        self._announce(replace(self.room, senders=Senders(senders)))

    def set_notes(self, notes: dict[str, str]) -> None:
        check_texts("notes", notes, _MOST_NOTE_LETTERS)
        self._announce(replace(self.room, notes=dict(notes)))

    def set_muted(self, member: int, muted: bool) -> None:
        others = [one.id for one in self.room.members[1:] if (muted if one.id == member else one.id in self.room.muted)]
        self._announce(replace(self.room, muted=tuple(others)))

    def remove(self, member: int) -> None:
        if member == self.member:
            raise UsageError("the host cannot remove itself; call leave()")
        if guest := self._roster.guests.get(member):
            self._remove(guest, Dismissal(Parting.REMOVED, "the host removed you from the room"), self._now)

    @property
    def starting(self) -> bool:
        return self._schedule.proposing

    @property
    def can_start(self) -> bool:
        """Whether the last match is over for everyone who has a seat in the next, and all of them are ready."""
        if self.starting or self._leaving or self.room.playing:
            return False
        seated = [member for member in self.room.members if member.seat is not None]
        guests = [self._roster.guests[member.id] for member in seated if member.id != self.member]
        return bool(seated) and all(member.ready for member in seated) and all(map(self._schedule.is_free, guests))

    def start(self, bot_names: Sequence[str] = ()) -> None:
        """Bots take the seats that are still empty. `bot_names` are by seat."""
        if not self.can_start:
            raise UsageError("start() needs can_start: a match is under way, or someone with a seat is not ready")
        self._schedule.propose(self.room, bot_names)
        self._review_at = -math.inf

    def knows(self, sender: bytes) -> bool:
        return self._roster.find(sender) is not None

    def _lines(self) -> Iterator[Line]:
        return (visitor.line for visitor in self._roster)

    # The room as others see it

    def _announce(self, room: Room) -> None:
        self.room = room
        self._version += 1
        self._review_at = -math.inf

    def _publish(self) -> None:
        now = self._now
        guests = self._roster.guests.values()
        candidates = [
            Candidate(guest.member, guest.connected(now), guest.last_played, guest.last_waited, guest.last_seat)
            for guest in guests
            if guest.wishes.wants_seat and (guest.arrived or not guest.absent(now))  # none waits for a lost host
        ]
        if self._wishes.wants_seat:
            last_seat = self.match.seat if self.match else None
            candidates.append(Candidate(self.member, True, self._schedule.numbered, 0, last_seat))
        seats = plan_seats(candidates, self.room.terms.seats - self.room.bots, self.member)
        ours = self._wishes
        own_seat = seats.get(self.member)
        members = [Member(self.member, ours.name, ours.wants_seat, own_seat, ours.ready, True, 0, ours.note)]
        members += [
            Member(
                guest.member,
                guest.wishes.name,
                guest.wishes.wants_seat,
                seats.get(guest.member),
                guest.ready(now),
                guest.connected(now),
                guest.ping_ms,
                guest.wishes.note if is_member_note(guest.wishes.note) else "",
            )
            for guest in guests
        ]
        playing = self._schedule.playing
        if tuple(members) != self.room.members or playing != self.room.playing:
            self._announce(replace(self.room, members=tuple(members), playing=playing))

    # From the guests

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        self._now = now
        visitor = self._roster.find(sender)
        if visitor is None and (dismissal := self._roster.dismissal_of(sender)):
            if isinstance(message, Beat) or (isinstance(message, Wishes) and dismissal.parting is Parting.LEFT):
                self._send(sender, dismissal)
        elif isinstance(message, Hello):
            self._greet(sender, message, now)
        elif isinstance(message, Request | Fetch):
            self._hand_out(sender, message, now)
        elif visitor is None:
            return
        elif isinstance(message, Reply | Want | Receipt):
            if isinstance(message, Reply):
                visitor.line.take(message, now)
            if message.match == visitor.match and (match := self._schedule.match_of(visitor)):
                match.receive(visitor.member, message, now)
        elif isinstance(message, Beat):
            visitor.line.take(message, now)
            visitor.bulletin_seen = max(visitor.bulletin_seen, min(message.seen, self._version))
        elif isinstance(message, Wishes):
            self._take_wishes(visitor, message, now)

    def _hand_out(self, sender: bytes, message: Request | Fetch, now: float) -> None:
        if self._leaving:
            self._send(sender, Offer({}, refusal=_CLOSED.reason))
        elif answer := self.handout.take(sender, message, now) if self.handout else NOTHING:
            self._send(sender, answer)

    def _places(self) -> Places:
        seats = self.room.terms.seats - self.room.bots - self._wishes.wants_seat
        held = frozenset(filter(self._schedule.holds_seat, self._roster.guests))
        return Places(None if self._queue else seats, held)

    def _objection(self, hello: Hello) -> Refusal | None:
        return self._roster.refusal(_CLOSED.reason) if self._leaving else self._door.objection(hello)

    def _greet(self, sender: bytes, hello: Hello, now: float) -> None:
        newcomer = self._roster.find(sender) is None
        refusal = self._objection(hello) if newcomer else None
        answer = refusal or self._door.answer(sender, hello, self._places(), now)
        visitor = self._roster.find(sender)
        if visitor and isinstance(answer, Welcome):
            if newcomer:
                self._take_in(visitor, hello, now)
            answer = replace(answer, reign=self.reign, eras=visitor.eras)
        self._send(sender, answer, urgent=hello.copy is not None)

    def _take_in(self, visitor: Visitor, hello: Hello, now: float) -> None:
        if visitor.admitted:  # it has come back with its token
            self._schedule.take_back(visitor, now)
            self.notices.append(f"{visitor.wishes.name or 'the guest'} is back")
            self._publish()

    def _take_wishes(self, visitor: Visitor, wishes: Wishes, now: float) -> None:
        if wishes.gone:
            self._remove(visitor, Dismissal(Parting.LEFT, "you left the room"), now)
            return
        if not visitor.admitted:
            if refusal := self._door.make_room(visitor.wishes.wants_seat, self._places(), now):
                self._remove(visitor, Dismissal(Parting.REFUSED, refusal.reason), now)
                return
            self._roster.admit(visitor)
        if visitor.wishes.version < wishes.version < 2**32:
            unheard = wishes.events_sent - visitor.wishes.events_sent
            unsaid = wishes.remarks_made - visitor.wishes.remarks_made
            visitor.wishes = replace(wishes, name=plain_name(wishes.name))
            visitor.take_offer(wishes.contact, wishes.willing)
            for data in wishes.events[-unheard:] if unheard > 0 else ():
                self._take_event(visitor, data)
            for text in wishes.remarks[-unsaid:] if unsaid > 0 and visitor.member not in self.room.muted else ():
                self._take_remark(visitor.member, visitor.wishes.name, text)
            self._publish()
            self._review_at = -math.inf
        self._send(visitor.sender, Beat(*visitor.line.stamp(now), visitor.wishes.version))

    def _take_remark(self, member: int, name: str, text: str) -> bool:
        remark = Remark(member, name, plain_remark(text), self._version + 1)
        if not self._minutes.add(remark, self._now):
            return False
        self.remarks.append(remark)
        self._announce(self.room)
        return True

    def _take_event(self, visitor: Visitor, data: bytes) -> None:
        if self.match and visitor.wishes.played == self.match.number and len(data) <= MAX_EVENT_BYTES:
            seat = self.match.seat_of(visitor.member)
            if self.room.senders.include(seat) and visitor.member not in self.room.muted:
                self.match.send_event(seat, visitor.wishes.name, data)

    def _remove(self, visitor: Visitor, dismissal: Dismissal, now: float) -> None:
        for match in self._schedule:
            match.detach(visitor.member, Ending.LEFT if dismissal.parting is Parting.REMOVED else Ending.LOST, now)
        self._roster.remove(visitor, dismissal)
        self._minutes.forget(visitor.member)
        self._send(visitor.sender, dismissal)
        self._publish()

    # To the guests

    def _speak(self, now: float, read_input: ReadInput) -> None:
        self._now = now
        if now >= self._review_at:
            self._review(now)
        for match in self._schedule:
            for parcel in match.poll(now, read_input):
                assert parcel.to is not None
                if (guest := self._roster.guests[parcel.to]).arrived:
                    self._send(guest.sender, parcel.message, parcel.urgent)
        if self.handout:
            for taker, piece in self.handout.poll(self.room.playing, now):
                self._send(taker, piece)

    def _review(self, now: float) -> None:
        schedule = self._schedule
        if schedule.review_proposal(self._wishes.ready or not self._wishes.wants_seat, now):
            self._wishes = replace(self._wishes, ready=False)
        measuring = not self.room.playing and now - self._pinged_at > _PING_EVERY_S
        if measuring:
            self._pinged_at = now
        for visitor in self._roster:
            if measuring or not visitor.ping_ms:
                visitor.ping_ms = round(visitor.line.round_trip_s * 1000)
            if visitor.line.waited_s(now) > self.setup.give_up_s and not schedule.holds_seat(visitor.member):
                self._remove(visitor, Dismissal(Parting.LOST, "the host heard nothing for too long"), now)
        match = self.match
        for guest in self._roster.guests.values():
            if match and guest.match != match.number and self._shows_to_newcomers(match) and schedule.is_free(guest):
                schedule.attach(guest, match, None, now)
        schedule.forget_unwatched()
        if self._leaving and self._closed_at is None and schedule.settled(now):
            self._closed_at = now
        self._publish()
        for guest in self._roster.guests.values():
            if guest.arrived:
                self._inform(guest, now)
        self._review_at = now + _REVIEW_S

    def _shows_to_newcomers(self, match: HostMatch[S]) -> bool:
        return match.outcome is None

    def _inform(self, guest: Visitor, now: float) -> None:
        line = guest.line
        if self._closed_at is not None:
            self._send(guest.sender, _CLOSED)
            return
        if now - line.sent_at >= BEAT_S - _REVIEW_S / 2:
            self._send(guest.sender, Beat(*line.stamp(now), guest.wishes.version))
        if guest.absent(now):
            return
        fixture = self._schedule.fixture_for(guest)
        if fixture and guest.fixture_resender.is_due(fixture.match, now):
            guest.fixture_resender.sent(fixture.match, self._send(guest.sender, fixture), line, now)
        if guest.bulletin_seen < self._version and guest.bulletin_resender.is_due(self._version, now):
            size = self._send(guest.sender, self._bulletin_for(guest))
            guest.bulletin_resender.sent(self._version, size, line, now)

    def _bulletin_for(self, guest: Visitor) -> Bulletin:
        room = self.room
        return Bulletin(
            version=self._version,
            members=room.members,
            terms=room.terms if guest.bulletin_seen < self._terms_version else None,
            bots=room.bots,
            senders=room.senders,
            notes=room.notes,
            playing=room.playing,
            heirs=room.heirs,
            migrations=room.migrations,
            muted=room.muted,
            remarks=self._minutes.since(guest.bulletin_seen),
        )

    def simulate(self, now: float) -> bool:
        new_frame = False
        for match in self._schedule:
            new_frame = match.simulate(now) and match is self.match
        if self.match:
            for data in self._sent_events.review(self.match, self._wishes.name):
                self.lost_events.append(data)
                self.notices.append(LOST_NOTICE)
        if self.room.playing and self.match and self.match.outcome:
            self._publish()
        return new_frame

    def due(self, now: float) -> float:
        if self._outbox:
            return now
        handout_due = self.handout.due if self.handout else math.inf
        return max(now, min([now + IDLE_S, handout_due, *(match.due for match in self._schedule)]))
