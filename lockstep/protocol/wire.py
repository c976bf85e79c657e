"""The messages. codec.py makes their bytes, and docs/formats.md has the layout.

Every message may be lost, repeated or reordered. Each one states a fact or asks for something and is sent again
until it is answered, so a new connection needs no catching up. Rare ones are dataclasses, which travel as JSON;
frequent ones are named tuples, which travel packed, with `body` last.
"""

from dataclasses import dataclass
from typing import NamedTuple

from ..core.terms import Terms
from .views import Member, Occupant, Outcome, Parting, Senders

PROTOCOL_VERSION = 2
PLAYER = "player"
SPECTATOR = "spectator"
ENQUIRER = "enquirer"  # wants only the host's facts


@dataclass(frozen=True)
class Hello:
    """Hello and Refusal keep their layout in every version, so that a mismatch can be explained."""

    facts: dict[str, str]  # what must be equal on both sides; "protocol" is one
    role: str
    token: str
    step_us: int
    name: str = ""
    signature: str = ""


@dataclass(frozen=True)
class Refusal:
    reason: str
    facts: dict[str, str]
    final: bool  # if not, asking again may work


@dataclass(frozen=True)
class Welcome:
    member: int
    token: str


@dataclass(frozen=True)
class Dismissal:
    parting: Parting
    reason: str


@dataclass(frozen=True)
class Bulletin:
    """The room as it now is."""

    version: int
    members: tuple[Member, ...]
    terms: Terms | None  # left out once this guest has them
    bots: int
    senders: Senders
    notes: dict[str, str]
    playing: bool


@dataclass(frozen=True)
class Wishes:
    """What a guest now wants of the room."""

    version: int
    name: str
    wants_seat: bool
    ready: bool = False
    accepted: int = 0  # the newest fixture that it can play
    played: int = 0  # the newest match that it has begun
    gone: bool = False
    events_sent: int = 0
    events: tuple[bytes, ...] = ()  # the last of those, until they are acknowledged


@dataclass(frozen=True)
class Fixture:
    """A match that is about to begin, or has."""

    match: int
    terms: Terms
    occupants: tuple[Occupant, ...]
    seat: int | None  # the receiver's
    start_checksum: int
    step_us: int  # of the slowest player


@dataclass(frozen=True)
class Verdict:
    match: int
    outcome: Outcome
    digest: int  # of every checksum up to the outcome's tick, so that a guest can agree with no more help
    suspect: int = 0  # of a desync: the tick, and the host's checksum of it
    checksum: int = 0


class Beat(NamedTuple):
    """A sign of life, when there is nothing else to send. The first three fields are a Line's stamp."""

    sent_ms: int
    echo_ms: int  # the newest sent_ms heard; 0 for none
    held_ms: int  # how long ago that was
    seen: int  # the version of the other side's Bulletin or Wishes
    body: bytes = b""


class Pulse(NamedTuple):
    """All that the host has to say to one guest, once a frame."""

    sent_ms: int
    echo_ms: int
    held_ms: int
    match: int
    tick: int
    hold: int
    countdowns: int  # begun so far
    pause_wishes: int  # a bit for each seat
    advantage: int  # in quarter ticks
    delay: int
    flags: int
    epoch: int  # raised when the guest must rewind; its checksums count only within one
    desyncs: int
    suspect: int  # the first differing tick of the last of those
    handed: int  # the seat is the guest's after this tick; -1 if it is not
    verified: int  # the guest's checksums equal the host's up to here
    agreed: int
    after: int
    body: bytes  # the log after that tick


PAUSED = 1
SNAPSHOT = 2  # the guest is to fetch one
FOLLOW = 4


class Report(NamedTuple):
    """All that a guest has to say of a match, once a frame."""

    sent_ms: int
    echo_ms: int
    held_ms: int
    match: int
    clock: int
    countdowns: int  # a wish for a pause lapses with the next one
    advantage: int
    flags: int
    epoch: int
    held: int  # it has the host's whole log up to here
    patched: int  # and, if it follows, the patches
    inputs_after: int
    checksums_after: int
    checksum_count: int
    body: bytes  # the low 32 bits of each checksum, then the inputs


WANTS_PAUSE = 1
LOADING = 2
LEAVING = 4
FORFEITS = 8  # it was hearing the host when it left
TOLD = 16  # it has the verdict, and all that it needs to reach it
ENDED = 32


class Want(NamedTuple):
    match: int
    epoch: int
    body: bytes  # the 16-bit index of each chunk wanted


class Chunk(NamedTuple):
    match: int
    epoch: int
    digest: int  # of the whole snapshot
    place: int
    total: int
    body: bytes


class Patch(NamedTuple):
    """One of the host's confirmed ticks, for a guest that follows."""

    match: int
    epoch: int
    tick: int
    body: bytes


MatchMessage = Pulse | Report | Verdict | Want | Chunk | Patch
Message = Hello | Refusal | Welcome | Dismissal | Bulletin | Wishes | Fixture | Beat | MatchMessage
