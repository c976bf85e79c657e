"""On the host: the match that is proposed, those that are under way, and which one each guest is in.

A match begins in two steps. Each player is sent the fixture, and only when all have accepted does `current` change.
If one leaves first, or is no longer ready, nothing has happened.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic

from ...core.errors import plain_name
from ...core.simulation import S
from ...core.timeline import Timeline
from .. import wire
from ..match.guest import Replica
from ..match.host import HostMatch
from ..match.quorum import Quorum
from ..match.scribe import MakeBot
from ..pacing import bearable_rate
from ..setup import Setup
from ..views import Ending, Occupant, Room
from ..wire import Copy, Era, Fixture
from .roster import Roster, Visitor


@dataclass(frozen=True)
class _Proposal(Generic[S]):
    fixture: Fixture
    timeline: Timeline[S]
    host: int
    players: dict[int, bytes]  # each seated guest's process


class Schedule(Generic[S]):
    def __init__(self, setup: Setup[S], make_bot: MakeBot[S] | None, roster: Roster) -> None:
        self.current: HostMatch[S] | None = None
        self.numbered = 0  # matches proposed so far
        self._setup = setup
        self._make_bot = make_bot
        self._roster = roster
        self._matches: dict[int, HostMatch[S]] = {}  # a spectator sees its match out, even after the next has begun
        self._reign = 0
        self._quorum = Quorum()
        self._proposal: _Proposal[S] | None = None

    def begin_reign(self, reign: int, numbered: int, quorum: Quorum) -> None:
        self._reign = reign
        self._quorum = quorum
        self.numbered = numbered

    def __iter__(self) -> Iterator[HostMatch[S]]:
        return iter(self._matches.values())

    @property
    def proposing(self) -> bool:
        return self._proposal is not None

    @property
    def playing(self) -> bool:
        return self.current is not None and self.current.outcome is None

    def match_of(self, guest: Visitor) -> HostMatch[S] | None:
        return self._matches.get(guest.match)

    def holds_seat(self, member: int) -> bool:
        return self.playing and self.current is not None and self.current.seat_of(member) is not None

    def is_free(self, guest: Visitor) -> bool:
        match = self.match_of(guest)
        attendee = match.attendee(guest.member) if match else None
        return attendee is None or attendee.says(wire.ENDED)

    def settled(self, now: float) -> bool:
        return all(match.settled(now) for match in self)

    def propose(self, room: Room, bot_names: Sequence[str]) -> None:
        setup = self._setup
        terms = room.terms
        seated = {member.seat: member for member in room.members if member.seat is not None}
        guests = [self._roster.guests[member.id] for member in seated.values() if member is not room.host]
        timeline = Timeline(setup.simulation, terms, setup.tamper)
        full_rate = timeline.tick_rate if setup.adapts_rate else 0
        step_s = self._slowest_step_s(guests) * getattr(timeline.simulation, "relative_cost", 1)
        if setup.adapts_rate and (rate := bearable_rate(step_s, timeline.tick_rate)) < timeline.tick_rate:
            terms = replace(terms, tick_rate=rate)
            timeline = Timeline(setup.simulation, terms, setup.tamper)
        occupants = tuple(
            Occupant(seated[seat].id, seated[seat].name)
            if seat in seated
            else Occupant(None, plain_name(bot_names[seat] if seat < len(bot_names) else ""))
            for seat in range(terms.seats)
        )
        self.numbered += 1
        step_us = min(int(step_s * 1e6), 10**9)
        eras = (Era(self._reign, 0),)
        fixture = Fixture(self.numbered, terms, occupants, None, timeline.ledger.checksums[0], step_us, eras, full_rate)
        self._proposal = _Proposal(fixture, timeline, room.host.id, {guest.member: guest.sender for guest in guests})

    def _slowest_step_s(self, guests: Sequence[Visitor]) -> float:
        """As the last match found it or, failing that, as each machine did when it came."""
        last = self.current
        if last is None:
            return max([self._setup.step_s, *(guest.step_s for guest in guests)])
        cost = getattr(last.timeline.simulation, "relative_cost", 1)
        found_s = last.steps_s
        return max([last.step_s, *(found_s.get(guest.member, guest.step_s * cost) for guest in guests)]) / cost

    def call_off(self) -> None:
        self._proposal = None

    def review_proposal(self, host_is_willing: bool, now: float) -> bool:
        """Returns whether its match has begun."""
        proposal = self._proposal
        if proposal is None:
            return False
        fixture = proposal.fixture
        players = [self._roster.find(sender) for sender in proposal.players.values()]
        willing = [player for player in players if player and player.ready(now) and player.wishes.wants_seat]
        if len(willing) < len(players) or not host_is_willing:
            self._proposal = None
            return False
        if any(player.wishes.accepted != fixture.match for player in willing):
            return False
        seats = {occupant.member: seat for seat, occupant in enumerate(fixture.occupants)}
        ours = replace(fixture, seat=seats.get(proposal.host))
        self._proposal = None
        self.current = HostMatch(self._setup, ours, proposal.timeline, self._make_bot, now, self._quorum)
        self._matches[fixture.match] = self.current
        for player in willing:
            self.attach(player, self.current, seats[player.member], now)
        return True

    def attach(self, guest: Visitor, match: HostMatch[S], seat: int | None, now: float) -> None:
        if (last := self.match_of(guest)) and last is not match:
            attendee = last.attendee(guest.member)
            guest.follows |= bool(attendee and attendee.following and attendee.seat is not None)
            last.detach(guest.member, Ending.LOST, now)
        guest.match = match.number
        like = guest.signature == self._setup.signature and not guest.follows
        match.attach(guest.member, guest.wishes.name, seat, guest.line, like)
        if seat is not None:
            guest.last_played = guest.must_have_played = match.number
            guest.last_seat = seat
        elif guest.wishes.wants_seat:
            guest.last_waited = match.number

    def carry_on(self, earlier: Replica[S], now: float) -> HostMatch[S]:
        """Host the match that we were a guest of. Its players keep their seats until they come."""
        match = HostMatch(self._setup, earlier.fixture, earlier.timeline, self._make_bot, now, self._quorum)
        self.current = self._matches[match.number] = match
        guests = self._roster.guests
        match.take_over(earlier, self._reign, {member: guest.line for member, guest in guests.items()}, now)
        for guest in guests.values():
            guest.match = match.number
        return match

    def resume(self, guest: Visitor, copy: Copy, now: float) -> None:
        """It comes from an earlier host, with this copy of its last match."""
        match = self.current
        if match is None or copy.match != match.number:
            self.take_back(guest, now)
            return
        guest.match = match.number
        if guest.admitted and match.resume(guest.member, guest.wishes.name, guest.line, copy, now):
            guest.eras = match.eras
            guest.wishes = replace(guest.wishes, accepted=match.number)

    def take_back(self, guest: Visitor, now: float) -> None:
        """It has come back with its token, as a new process."""
        for match in self:
            if match is not self.current:
                match.detach(guest.member, Ending.LOST, now)
        if self.current and self.current.attendee(guest.member):
            self.attach(guest, self.current, self.current.seat_of(guest.member), now)

    def fixture_for(self, guest: Visitor) -> Fixture | None:
        """The one that it has yet to accept."""
        if self._proposal and guest.member in self._proposal.players:
            fixture = self._proposal.fixture
            seat: int | None = [occupant.member for occupant in fixture.occupants].index(guest.member)
        elif (match := self.match_of(guest)) and (attendee := match.attendee(guest.member)):
            fixture = replace(match.fixture, eras=match.eras)
            seat = attendee.seat
        else:
            return None
        return replace(fixture, seat=seat) if guest.wishes.accepted < fixture.match else None

    def forget_unwatched(self) -> None:
        in_use = {guest.match for guest in self._roster.guests.values()} | {self.current.number if self.current else 0}
        for number in self._matches.keys() - in_use:
            del self._matches[number]
