"""A host that keeps a will, so that an heir can take its room over; and how an heir does."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from ...core.simulation import S
from ...core.terms import Terms
from ..match import lineage
from ..match.host import HostMatch
from ..match.scribe import MakeBot
from ..room.host import RoomHost
from ..room.roster import Visitor, new_token, token_hash
from ..setup import Setup
from ..wire import Ballot, Bulletin, Copy, Hello, Message, Person, Rank, Will, Wishes
from .election import has_secret_of
from .electorate import Electorate, elects
from .guest import VotingGuest

_HEARD_S = 1  # of silence, at most
_ID_GAP = 64  # the old host may have given out ids that its last will does not have
_MATCH_BITS = 16  # a match's number has the reign above these, so that no two hosts use one


class WillingHost(RoomHost[S]):
    def __init__(
        self, setup: Setup[S], terms: Terms, bots: int, make_bot: MakeBot[S] | None, queue: bool, will: Will | None
    ) -> None:
        """`will` is the one that it inherits by, with the new host and reign in it."""
        will = will or Will(secret=secrets.token_hex(16), electorates=((self.member,),), queue=queue)
        self.member = will.host
        super().__init__(setup, terms, bots, make_bot, queue)
        self.will = will
        self.reign = will.reign
        self.token = new_token()
        self.contact = ""
        self.electorate = Electorate(self.member, will.electorates)
        self._schedule.begin_reign(will.reign, will.reign << _MATCH_BITS, self.electorate)
        self._passed_over: list[int] = []  # these come last among the heirs
        self._proposed_in = 0  # the version of the first will with the proposed electorate
        self._owes_floor = False  # the will is renewed for it, even if nothing else has changed

    @classmethod
    def succeeding(
        cls, guest: VotingGuest[S], pledges: Mapping[int, Copy], carries: bool, make_bot: MakeBot[S] | None, now: float
    ) -> Self:
        """`guest` has won with these pledges. If it `carries` its match on, it has the best log of any of them."""
        assert guest.will and guest.room and guest.member is not None
        old = guest.will
        room = guest.room
        migrations = old.migrations + (old.host != guest.member)
        will = replace(old, reign=guest.promised, version=0, host=guest.member, migrations=migrations)
        host = cls(guest.setup, room.terms, room.bots, make_bot, will.queue, will)
        host._now = now
        host.token = guest.token
        host.contact = guest.wishes.contact
        host._wishes = guest.wishes
        host._sent_events = guest.sent_events
        host._passed_over = [old.host]
        host._announce(replace(room, migrations=migrations))
        others = [person for person in old.people if person.member != guest.member]
        host._roster.inherit(others, old.next_member + _ID_GAP, now)
        if carries and guest.match:
            match = host._schedule.carry_on(guest.match, now)
            match.take_stock(pledges, old.host, now)
            for data in host._sent_events.missing_from(match, guest.wishes.name):
                match.send_event(match.seat, guest.wishes.name, data)
        host._publish()
        host._draft_will(now)
        return host

    def give_way(self, now: float) -> VotingGuest[S]:
        """Stop hosting, for good. What was ours is now one more copy."""
        guest = VotingGuest(self.setup, self.token, self._wishes.wants_seat)
        guest.descend(self.will, self.room, self._wishes, self.match, now)
        guest.sent_events = self._sent_events
        return guest

    @property
    def senders(self) -> list[bytes]:
        """Of everyone who is in touch with this host."""
        return [guest.sender for guest in self._roster if guest.arrived]

    @property
    def strays(self) -> list[Visitor]:
        """Those of the will that we inherited who have not come to us yet."""
        return [guest for guest in self._roster if not guest.arrived]

    def is_from_voter(self, ballot: Ballot) -> bool:
        """A spectator has a token too, but was never given a will."""
        return self._roster.holder_of(ballot.token) is not None and has_secret_of(self.will, ballot)

    def pass_over(self, heir: int) -> None:
        """Nothing answers at its door."""
        self._passed_over = [*(other for other in self._passed_over if other != heir), heir]

    def has_electors(self, now: float) -> bool:
        """Whether an heir would win, with our own vote."""
        return elects({self.member, *self._heard(now)}, self.will.electorates)

    def _heard(self, now: float) -> set[int]:
        guests = self._roster.guests.values()
        return {guest.member for guest in guests if guest.line.answered and guest.line.silence_s(now) <= _HEARD_S}

    @property
    def can_start(self) -> bool:
        return super().can_start and self.electorate.present

    # From the guests

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        if isinstance(message, Wishes) and message.gone and (member := self._roster.member_at(sender)) is not None:
            self.electorate.note_departure(member)
        super()._handle(sender, message, now)

    def _take_in(self, visitor: Visitor, hello: Hello, now: float) -> None:
        if hello.copy is None:
            super()._take_in(visitor, hello, now)
            self._owes_floor = True  # a new process has forgotten its log
        else:
            self._schedule.resume(visitor, hello.copy, now)
            self._review_at = now

    # The will

    def _review(self, now: float) -> None:
        self._draft_will(now)
        super()._review(now)

    def _players(self, now: float) -> set[int]:
        """The guests who should count."""
        voters = [guest for guest in self._roster.guests.values() if guest.votes]
        if self.match and self._schedule.playing and not self.match.leaving:
            return {guest.member for guest in voters} & self.match.awaited
        return {guest.member for guest in voters if guest.wishes.wants_seat and not guest.absent(now)}

    def _draft_will(self, now: float) -> None:
        electorate = self.electorate
        guests = self._roster.guests
        if self._proposed_in:
            electorate.acknowledged({one.member for one in guests.values() if one.bulletin_seen >= self._proposed_in})
        if not (electorate.present or self._schedule.playing):
            electorate.start_afresh(guests.keys())
        electorate.review(self._heard(now), self._players(now))
        draft = replace(
            self.will,
            electorates=electorate.listed,
            heirs=self._heirs(),
            people=(self._own_person(), *(guest.as_person() for guest in guests.values())),
        )
        if draft == self.will and self._proposed_in and not self._owes_floor:
            return
        self._owes_floor = False
        self._announce(replace(self.room, heirs=draft.heirs))
        if not self._proposed_in or draft.electorates[-1] != self.will.electorates[-1]:
            self._proposed_in = self._version
        self.will = replace(draft, version=self._version, next_member=self._roster.next_id, floor=_floor(self.match))

    def _heirs(self) -> tuple[int, ...]:
        """Those who have been here longest come first, but a benched machine would hold everyone to its own rate."""
        guests = self._roster.guests.values()
        able = [one.member for one in guests if one.willing and one.contact and one.member in self.electorate.proposed]
        self._passed_over = [member for member in self._passed_over if member in self._roster.guests]
        first = sorted(member for member in able if member not in self._passed_over)
        if match := self._schedule.current:
            first.sort(key=match.is_benched)
        return (*first, *(member for member in self._passed_over if member in able))

    def _own_person(self) -> Person:
        match = self.match
        played = match.number if match and match.seat is not None else 0
        ours = self._wishes
        hashed = token_hash(self.token)
        seat = match.seat if match else None
        return Person(self.member, hashed, ours.name, ours.wants_seat, self.contact, False, played, 0, seat)

    def _bulletin_for(self, guest: Visitor) -> Bulletin:
        bulletin = super()._bulletin_for(guest)
        counts = any(guest.member in members for members in self.will.electorates)
        if guest.bulletin_seen < self.will.version and (counts or self._schedule.holds_seat(guest.member)):
            return replace(bulletin, will=self.will)
        return bulletin


def _floor(match: HostMatch[Any] | None) -> Rank:
    return lineage.rank(match.number, match.eras, match.ledger.agreed) if match else Rank()
