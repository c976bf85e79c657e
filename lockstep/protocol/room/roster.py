"""On the host: who is in the room. A caller holds no place until it has answered its Welcome."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator

from ...core.errors import plain_name
from .. import wire
from ..line import Line, Resender
from ..views import HOST_ID, Parting
from ..wire import Dismissal, Era, Hello, Person, Refusal, Wishes

MAX_SPECTATORS = 8
MAX_GUESTS = 15
_ABSENT_S = 2  # of silence; then a place may go to a newcomer
_RETURN_S = 0.5  # of silence; then the token may be used by a new process
_MOST_UNANSWERED = 16
_MOST_DEPARTED = 64
MAX_CONTACT_LETTERS = 160
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight")


def new_token() -> str:
    return secrets.token_hex(16)


def token_hash(token: str) -> str:
    """An heir can tell a token by it, and cannot use it as one."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()[:32]


class Visitor:
    """One guest, from its hello until it goes."""

    def __init__(self, member: int, sender: bytes, hello: Hello, now: float) -> None:
        self.member = member
        self.token = new_token()  # of one that was inherited, only the hash is known until it comes
        self.token_hash = token_hash(self.token)
        self.admitted = False
        self.last_played = 0  # the newest match that it had a seat in
        self.last_waited = 0  # the newest that it wanted one in, and had none
        self.last_seat: int | None = None
        self.ping_ms = 0
        self.contact = ""
        self.willing = False  # to be an heir
        self.connect(sender, hello, now)

    def connect(self, sender: bytes, hello: Hello, now: float) -> None:
        """All that belongs to one process."""
        self.sender = sender
        self.arrived = True  # at this host
        self.votes = hello.votes
        self.eras: tuple[Era, ...] = ()  # of the match that it has carried on with here
        self.line = Line(now)
        self.step_s = hello.step_us / 1e6
        self.signature = hello.signature
        self.follows = False  # its arithmetic has proved to differ
        self.wishes = Wishes(0, plain_name(hello.name), hello.role == wire.PLAYER)
        self.bulletin_seen = 0
        self.bulletin_resender = Resender()
        self.fixture_resender = Resender()
        self.match = 0  # the one that it is attached to
        self.must_have_played = 0  # or else its ready flag is one from before that match

    def take_offer(self, contact: str, willing: bool) -> None:
        is_sound = len(contact) <= MAX_CONTACT_LETTERS and contact.isascii() and contact.isprintable()
        self.contact = contact if is_sound else ""
        self.willing = willing

    def as_person(self) -> Person:
        return Person(
            self.member,
            self.token_hash,
            self.wishes.name,
            self.wishes.wants_seat,
            self.contact,
            self.willing,
            self.last_played,
            self.last_waited,
            self.last_seat,
        )

    def absent(self, now: float) -> bool:
        return self.line.silence_s(now) > _ABSENT_S

    def connected(self, now: float) -> bool:
        return self.line.answered and not self.absent(now)

    def ready(self, now: float) -> bool:
        return self.wishes.ready and self.wishes.played >= self.must_have_played and self.connected(now)


class Roster:
    def __init__(self, facts: dict[str, str]) -> None:
        self._facts = facts
        self.next_id = HOST_ID + 1
        self._by_sender: dict[bytes, Visitor] = {}
        self._departed: dict[bytes, tuple[int, Dismissal]] = {}  # with its id
        self.guests: dict[int, Visitor] = {}  # those admitted, by id

    def __iter__(self) -> Iterator[Visitor]:
        return iter(list(self._by_sender.values()))

    def find(self, sender: bytes) -> Visitor | None:
        return self._by_sender.get(sender)

    def dismissal_of(self, sender: bytes) -> Dismissal | None:
        return self._departed[sender][1] if sender in self._departed else None

    def member_at(self, sender: bytes) -> int | None:
        """Its id, even if it has been removed; but not if another process has its place."""
        if visitor := self.find(sender):
            return visitor.member
        member = self._departed[sender][0] if sender in self._departed else None
        return None if member in self.guests else member

    def holder_of(self, token: str) -> Visitor | None:
        given = token_hash(token)
        return next((other for other in self if other.token_hash == given), None)

    def inherit(self, people: Iterable[Person], next_id: int, now: float) -> None:
        """An earlier host's guests. Each keeps its place until it comes, or is given up like any that is silent."""
        self.next_id = next_id
        for person in people:
            role = wire.PLAYER if person.wants_seat else wire.SPECTATOR
            hello = Hello({}, role, "", 0, person.name, votes=True)
            visitor = Visitor(person.member, b"nobody yet, for member %d" % person.member, hello, now)
            visitor.arrived = False
            visitor.token_hash = person.token_hash
            visitor.take_offer(person.contact, person.willing)
            visitor.last_played = person.last_played
            visitor.last_waited = person.last_waited
            visitor.last_seat = person.last_seat
            self._by_sender[visitor.sender] = visitor
            self.admit(visitor)

    def invite(self, sender: bytes, hello: Hello, now: float) -> Visitor:
        unanswered = [other for other in self if not other.admitted]
        if len(unanswered) >= _MOST_UNANSWERED:
            del self._by_sender[unanswered[0].sender]
        visitor = Visitor(self.next_id, sender, hello, now)
        self.next_id += 1
        self._by_sender[sender] = visitor
        return visitor

    def admit(self, visitor: Visitor) -> None:
        visitor.admitted = True
        self.guests[visitor.member] = visitor

    def may_return(self, visitor: Visitor, now: float) -> bool:
        return not visitor.arrived or visitor.line.silence_s(now) > _RETURN_S

    def reconnect(self, visitor: Visitor, sender: bytes, hello: Hello, now: float) -> None:
        """It is back as a new process. Whatever the old one still says is shut out."""
        self._forget(visitor, Dismissal(Parting.LOST, "another program has taken this place, with its token"))
        visitor.token = hello.token
        visitor.connect(sender, hello, now)
        self._by_sender[sender] = visitor

    def remove(self, visitor: Visitor, dismissal: Dismissal) -> None:
        if visitor.admitted or dismissal.parting is not Parting.LOST:
            self._forget(visitor, dismissal)
        else:  # it may never have heard its Welcome, so its next hello begins afresh
            del self._by_sender[visitor.sender]
        self.guests.pop(visitor.member, None)

    def _forget(self, visitor: Visitor, dismissal: Dismissal) -> None:
        del self._by_sender[visitor.sender]
        self._departed[visitor.sender] = visitor.member, dismissal
        if len(self._departed) > _MOST_DEPARTED:
            del self._departed[next(iter(self._departed))]

    def rivals_for_a_place(self, wants_seat: bool, seats: int | None) -> tuple[list[Visitor], str]:
        """If the room is full for such a newcomer, those who fill it and the reason. With no `seats`, players queue."""
        guests = list(self.guests.values())
        alike = [guest for guest in guests if guest.wishes.wants_seat == wants_seat]
        if not wants_seat and len(alike) >= MAX_SPECTATORS:
            return alike, f"the race already has {MAX_SPECTATORS} spectators"
        if wants_seat and seats is not None and len(alike) >= seats:
            players = len(alike) + 1
            return alike, f"the race already has {_NUMBERS[min(players, 8)]} player{'s' if players > 1 else ''}"
        if len(guests) >= MAX_GUESTS:
            return guests, f"the room already has {MAX_GUESTS + 1} people"
        return [], ""

    def refusal(self, reason: str, final: bool = True) -> Refusal:
        return Refusal(reason, self._facts, final)
