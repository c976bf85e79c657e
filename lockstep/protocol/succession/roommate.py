"""A member of a room that outlives its host. At any moment it is that host, or a guest."""

import math
from typing import Generic, Self

from ...core.errors import WireError
from ...core.simulation import S
from ...core.terms import Terms
from ..match.base import Match, ReadInput
from ..match.endings import DUEL_SEATS
from ..match.scribe import MakeBot
from ..room.guest import RoomGuest
from ..room.host import RoomHost
from ..room.peer import Peer
from ..room.roster import token_hash
from ..setup import Setup
from ..views import Ending, Parting, Room
from ..wire import MOST_REIGNS, Ballot, Beat, Canvass, Dismissal, Knock, Message, Proclamation, Reply, Will, Wishes
from .calls import Calls, contact_of, route_to
from .election import Election, Mandate
from .guest import VotingGuest
from .host import WillingHost

_REVIEW_S = 0.05
_KNOCK_EVERY_S = 0.5
_HASTE_S = 1  # for so long after losing the host, a ballot goes at every review, and twice
_BALLOT_EVERY_S = 0.3  # after that
_DOUBT_S = 1  # without a quorum; then a host asks its heirs whether one of them has taken over
_SUMMON_PLAYERS_S = 2  # they know where we are, unless their will is an old one
_UNREACHED_S = 8  # then the first heir is passed over
_REACHED_S = 2
_HAND_OVER_WITHIN_S = 1.5  # a host that leaves waits so long for an heir and its voters, and then closes the room
_GOODBYE_S = 3.5
_RESIGNED = Dismissal(Parting.CLOSED, "the host has left", resigned=True)


class Roommate(Peer, Generic[S]):
    """Make one with `hosting` or `joining`, and link it to a `Switchboard`."""

    def __init__(self, role: WillingHost[S] | VotingGuest[S], make_bot: MakeBot[S] | None, heir: bool) -> None:
        super().__init__(role.setup.facts)
        self.setup = role.setup
        self.hands_over = True  # if not, our leaving closes the room that we host
        self.lost_events: list[bytes] = []
        self.keeps_front_door = isinstance(role, WillingHost)  # where the room's address or code leads
        self.doors_are_sure = False  # the transport can reach any door that has a contact, given time
        self._role = role
        self._election = Election(role) if isinstance(role, VotingGuest) else None
        self._make_bot = make_bot
        self._willing = heir
        self._contact = ""
        self._route: bytes | None = None if self.keeps_front_door else b""  # to our host
        self._calls = Calls()
        self._ever_heirs: set[int] = set()
        self._last_match: Match[S] | None = None
        self._resigned: int | None = None  # the last reign that was ours
        self._review_at = -math.inf
        self._reigning_since = -math.inf
        self._seeking_since = math.inf  # for a host, or as one, for a quorum
        self._balloted_at = -math.inf
        self._left_at = math.inf
        self._closing = False

    @classmethod
    def hosting(
        cls,
        setup: Setup[S],
        terms: Terms,
        bots: int = 0,
        make_bot: MakeBot[S] | None = None,
        queue: bool = True,
        heir: bool = True,
    ) -> Self:
        """As a RoomHost. `heir` is for when it has become a guest."""
        return cls(WillingHost(setup, terms, bots, make_bot, queue, None), make_bot, heir)

    @classmethod
    def joining(
        cls,
        setup: Setup[S],
        token: str = "",
        wants_seat: bool = True,
        make_bot: MakeBot[S] | None = None,
        heir: bool = True,
    ) -> Self:
        """As a RoomGuest. One that declines to be an `heir` opens no port, and still votes."""
        return cls(VotingGuest(setup, token, wants_seat), make_bot, heir)

    # What a program reads and does

    @property
    def host(self) -> RoomHost[S] | None:
        """While we are the host. Each time that we become it, this is a new object."""
        return self._role if isinstance(self._role, WillingHost) else None

    @property
    def guest(self) -> RoomGuest[S] | None:
        return self._role if isinstance(self._role, VotingGuest) else None

    @property
    def member(self) -> int | None:
        return self._role.member

    @property
    def token(self) -> str:
        """Gets our place back after a crash, from whoever is then the host."""
        return self._role.token

    @property
    def room(self) -> Room | None:
        return self._role.room

    @property
    def match(self) -> Match[S] | None:
        """A change of host makes a new object, with the same `number` and `timeline`."""
        return self._role.match or self._last_match

    @property
    def seeking(self) -> bool:
        """Whether we have lost our host, and look for another."""
        return self._seeking_since < math.inf and self.host is None

    @property
    def would_hand_over(self) -> bool:
        """Whether we are the host, and there is an heir and a match or a room for it to go on with."""
        if self.host is None or not (self.hands_over and self.host.room.heirs):
            return False
        players = sum(member.wants_seat and member.connected for member in self.host.room.members[1:])
        return self._has_match_to_hand_over or players >= DUEL_SEATS

    @property
    def _has_match_to_hand_over(self) -> bool:
        match = self._role.match
        return match is not None and match.can_change_host and not (match.outcome or match.leaving)

    @property
    def contacts(self) -> list[str]:
        """Of the doors where this room may be found, as far as we know them."""
        will = self._role.will
        hosts = (will.host, *will.heirs) if will else ()
        return [person.contact for person in will.people if person.contact and person.member in hosts] if will else []

    def set_ready(self, ready: bool) -> None:
        self._role.set_ready(ready)

    def set_wants_seat(self, wanted: bool) -> None:
        self._role.set_wants_seat(wanted)

    def rename(self, name: str) -> None:
        self._role.rename(name)

    def set_note(self, note: str) -> None:
        self._role.set_note(note)

    def say(self, text: str) -> bool:
        return self._role.say(text)

    def send_event(self, data: bytes) -> bool:
        return self._role.send_event(data)

    def leave(self, now: float) -> None:
        """A host hands the room over if it can, and otherwise closes it."""
        self._left_at = min(self._left_at, now)
        self._willing = False
        self._review_at = -math.inf
        if isinstance(self._role, VotingGuest):
            self._role.leave(now)
        else:
            self._review_leaving(self._role, now)

    def settled(self, now: float) -> bool:
        if self._left_at < math.inf and self.host and not self._closing:
            return False
        return self._role.settled(now) or (self.guest is not None and now - self._left_at > _GOODBYE_S)

    # What the transport reads and does

    def knows(self, sender: bytes) -> bool:
        return self.host is not None and self.host.knows(sender)

    @property
    def route(self) -> bytes | None:
        return self._route

    @property
    def calls(self) -> dict[bytes, int]:
        """The routes to keep dialled. When one's number rises, dial it afresh."""
        return {route: call.dials for route, call in self._calls.by_route.items()}

    @property
    def wants_door(self) -> bool:
        """Whether to listen. A room of two has no use for an heir."""
        room = self.room
        is_large = room is not None and max(len(room.members), room.terms.seats) > DUEL_SEATS
        return self._willing and is_large and self.guest is not None and not self.guest.parting

    def set_contact(self, contact: str) -> None:
        """How others reach the door that has been opened for us; empty while they cannot."""
        self._contact = contact

    # Messages

    def take(self, sender: bytes, message: Message, reign: int | None, now: float) -> None:
        role = self._role
        role.note_time(now)
        self._calls.heard(sender, now)
        if isinstance(message, Knock | Ballot | Canvass | Proclamation):
            self._handle(sender, message, now)
        elif isinstance(role, WillingHost) or sender == self._route:
            role.take(sender, message, reign, now)
        elif reign == self._resigned and isinstance(message, Beat | Reply | Wishes):
            self._tell_resigned(sender)

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        if isinstance(message, Knock):
            if not message.answer:
                self._send(sender, Knock(answer=True), urgent=True)
        elif isinstance(message, Proclamation):
            self._take_proclamation(sender, message, now)
        elif isinstance(message, Ballot):
            if isinstance(self._role, WillingHost):
                self._answer_ballot(self._role, sender, message, now)
            if self._election:
                self._election.take_ballot(sender, message, now)
        elif isinstance(message, Canvass) and self._election and sender in self._calls.by_route:
            self._election.take_canvass(sender, message, now)

    def _answer_ballot(self, host: WillingHost[S], sender: bytes, ballot: Ballot, now: float) -> None:
        if ballot.promised > host.reign:
            if host.is_from_voter(ballot) and not self._closing:  # it cannot come back to this reign
                self._step_down(host, now)
        elif ballot.reign < host.reign:
            self._proclaim(host, sender, token_hash(ballot.token))

    def _proclaim(self, host: WillingHost[S], to: bytes, proof: str) -> None:
        self._send(to, Proclamation(host.member, host.reign, proof), urgent=True)

    def _take_proclamation(self, sender: bytes, proclamation: Proclamation, now: float) -> None:
        if proclamation.proof != token_hash(self.token) or proclamation.reign >= MOST_REIGNS:
            raise WireError("a proclamation from one who has no will")
        if isinstance(self._role, WillingHost) and proclamation.reign > self._role.reign and not self._closing:
            self._step_down(self._role, now)
        guest = self._role
        if isinstance(guest, VotingGuest) and guest.would_follow(proclamation.reign, now):
            guest.follow(proclamation.reign, proclamation.host, now)
            self._route = sender
            self._election = Election(guest)
            self.keeps_front_door = False
            self._review_at = -math.inf

    def _tell_resigned(self, sender: bytes) -> None:
        self._send(sender, _RESIGNED, urgent=True, reign=self._resigned)

    # Changing role

    def _take_role(self, role: WillingHost[S] | VotingGuest[S], now: float) -> None:
        self._pass_on_news()
        self._last_match = self.match
        self._role = role
        self._election = Election(role) if isinstance(role, VotingGuest) else None
        self._route = None
        self._seeking_since = math.inf
        self._review_at = -math.inf
        role.note_time(now)

    def _step_down(self, host: WillingHost[S], now: float) -> None:
        self._resigned = host.reign
        for sender in host.senders:
            self._tell_resigned(sender)
        self._take_role(host.give_way(now), now)
        if self._left_at < math.inf:
            self._role.leave(now)

    def _succeed(self, guest: VotingGuest[S], mandate: Mandate, now: float) -> None:
        if guest.match and not mandate.carries:
            guest.match.end_here(Ending.LEFT if guest.match.leaving else Ending.LOST)
            guest.simulate(now)
        host = WillingHost.succeeding(guest, mandate.pledges, mandate.carries, self._make_bot, now)
        self._take_role(host, now)
        self._reigning_since = now
        self.keeps_front_door = True
        for route, token in mandate.routes.items():
            self._proclaim(host, route, token_hash(token))

    def _review_leaving(self, host: WillingHost[S], now: float) -> None:
        if self._closing:
            return
        match = host.match
        carries = self._has_match_to_hand_over
        has_future = self.would_hand_over
        if has_future and match and not carries:
            match.leave(now)
        is_clear = carries or match is None or match.settled(now)
        is_late = now - self._left_at > _HAND_OVER_WITHIN_S
        has_heir = self._reaches_an_heir(host.will, now) or (is_late and self.doors_are_sure)
        if has_future and (is_clear or is_late) and has_heir and host.has_electors(now):
            self._step_down(host, now)
        elif is_late or not has_future:
            self._closing = True
            host.leave(now)

    def _reaches_an_heir(self, will: Will, now: float) -> bool:
        calls = [self._calls.by_route.get(route) for route in self._heirs_routes(will)]
        return any(call and now - call.heard_at < _REACHED_S for call in calls)

    # Calling and speaking

    def _heirs_routes(self, will: Will | None) -> list[bytes]:
        """In their order. Our own is empty."""
        contacts = (
            {person.member: person.contact for person in will.people if person.member != self.member} if will else {}
        )
        return [route_to(contacts.get(heir, "")) for heir in will.heirs] if will else []

    def _other_routes(self) -> set[bytes]:
        """To whoever else may reign: an heir of an older will, or the host of a later one that we were shown."""
        will = self._role.will
        if will is None:
            return set()
        members = (self._ever_heirs | {will.host}) if will.reign > self._role.reign else self._ever_heirs - {will.host}
        contacts = (one.contact for one in will.people if one.member in members and one.member != self.member)
        return {route_to(contact) for contact in contacts if contact}

    def _review(self, now: float) -> None:
        self._review_at = now + _REVIEW_S
        role = self._role
        if isinstance(role, WillingHost):
            role.contact = self._contact
            seeking = not (role.electorate.present or self._closing)
        else:
            role.offer(self._contact, self._willing)
            seeking = role.is_adrift(now)
        self._seeking_since = min(self._seeking_since, now) if seeking else math.inf
        asking = seeking and (self.host is None or now - self._seeking_since > _DOUBT_S)
        leaving = self._left_at < math.inf and self.host is not None
        heirs = self._heirs_routes(role.will)
        needs_others = (asking or leaving) and not self._counts_on_first(heirs, now)
        asked = {route for route in (heirs if needs_others else heirs[:1]) if route}
        if self._route is not None:
            asked.add(self._route)
        self._ever_heirs.update(role.will.heirs if role.will else ())
        if asking and needs_others:
            asked |= self._other_routes()
        if asking and not self.keeps_front_door:
            asked.add(b"")
        summoned = self._summon(role, now) if isinstance(role, WillingHost) else set()
        self._calls.keep(asked | summoned, now)
        for route in self._calls.knocks_due(self._route, _REVIEW_S if leaving else _KNOCK_EVERY_S, now):
            self._send(route, Knock(), urgent=True)
        if asking:
            self._send_ballots(sorted(asked), now)
        if isinstance(role, WillingHost):
            self._review_first_heir(role, heirs, now)
            if leaving:
                self._review_leaving(role, now)

    def _counts_on_first(self, heirs: list[bytes], now: float) -> bool:
        """By code each call starts a process, so for a moment a first heir that answers is the only one called."""
        if not heirs or now - min(self._seeking_since, self._left_at) > _HASTE_S:
            return False
        call = self._calls.by_route.get(heirs[0])
        return not heirs[0] or (call is not None and now - call.heard_at < _HASTE_S)

    def _send_ballots(self, routes: list[bytes], now: float) -> None:
        hasty = now - self._seeking_since < _HASTE_S
        if not hasty and now - self._balloted_at < _BALLOT_EVERY_S:
            return
        self._balloted_at = now
        role = self._role
        for route in routes:
            if self._election:
                self._send(route, self._election.ballot_for(route), hasty)
            elif role.member is not None:  # a host only asks who reigns
                self._send(route, Ballot(role.member, role.token, role.reign, role.reign))

    def _summon(self, host: WillingHost[S], now: float) -> set[bytes]:
        """Spectators are never told where the heirs are, so a new host calls them. Returns the routes of our calls."""
        routes = {sender for sender in host.senders if contact_of(sender)}
        patient = now - self._reigning_since < _SUMMON_PLAYERS_S
        for stray in host.strays:
            if stray.contact and not (patient and stray.wishes.wants_seat and stray.member in host.electorate.proposed):
                route = route_to(stray.contact)
                routes.add(route)
                call = self._calls.by_route.get(route)
                if call and now - call.heard_at < _REACHED_S:
                    self._proclaim(host, route, stray.token_hash)
        return routes

    def _review_first_heir(self, host: WillingHost[S], heirs: list[bytes], now: float) -> None:
        call = self._calls.by_route.get(heirs[0]) if heirs else None
        if call and now - max(call.since, call.heard_at) > _UNREACHED_S:
            host.pass_over(host.will.heirs[0])

    def _speak(self, now: float, read_input: ReadInput) -> None:
        role = self._role
        role.note_time(now)
        if isinstance(role, VotingGuest) and self._election:
            if not (self.seeking or role.follows_a_host):
                self._review_at = -math.inf
            mandate = self._election.review(self._willing, now) if self.seeking else None
            for letter in self._election.letters:
                self._send(letter.to, letter.message, urgent=True)
            self._election.letters.clear()
            if mandate:
                self._succeed(role, mandate, now)
        if now >= self._review_at:
            self._review(now)
        role = self._role
        if self._left_at < math.inf and role.match:
            read_input = self._no_input
        packets = role.poll(now, read_input)
        if isinstance(role, WillingHost):
            self._outbox += packets
        elif self._route is not None:
            self._outbox += [packet._replace(to=self._route) for packet in packets]
            if (call := self._calls.by_route.get(self._route)) and role.wants_redial(now):
                call.dials += 1

    def _no_input(self) -> bytes:
        assert self.match
        return bytes(self.match.ledger.input_size)

    def simulate(self, now: float) -> bool:
        new_frame = self._role.simulate(now)
        self._pass_on_news()
        return new_frame

    def _pass_on_news(self) -> None:
        role = self._role
        while role.remarks:
            self.remarks.append(role.remarks.popleft())
        if role.notices:
            self.notices += role.notices
            self.lost_events += role.lost_events
            role.notices.clear()
            role.lost_events.clear()

    def due(self, now: float) -> float:
        return now if self._outbox or (self._election and self._election.letters) else self._role.due(now)
