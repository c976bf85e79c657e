"""The messages. codec.py makes their bytes, and docs/formats.md has the layout.

Every message may be lost, repeated or reordered. Each one states a fact or asks for something and is sent again
until it is answered, so a new connection needs no catching up. Rare ones are dataclasses, which travel as JSON;
frequent ones are named tuples, which travel packed, with `body` last.

Each host of a room has a *reign*, a number higher than the last one's. What passes between a host and its guests
carries it, and is dropped in any other reign.
"""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ..core.terms import Terms
from .views import HOST_ID, Member, Occupant, Outcome, Parting, Remark, Senders

PROTOCOL_VERSION = 3
MOST_REIGNS = 2**16
PLAYER = "player"
SPECTATOR = "spectator"
ENQUIRER = "enquirer"  # wants only the host's facts

# A packed field's width, as a code of `struct`.
U8 = Annotated[int, "B"]
U16 = Annotated[int, "H"]
U32 = Annotated[int, "I"]
U64 = Annotated[int, "Q"]
I8 = Annotated[int, "b"]
I32 = Annotated[int, "i"]


@dataclass(frozen=True)
class Era:
    """A match's log after this tick was written in this reign."""

    reign: int
    after: int


@dataclass(frozen=True)
class Copy:
    """What one peer has of its last match."""

    match: int = 0
    eras: tuple[Era, ...] = ()
    held: int = 0  # it has the whole log up to here
    agreed: int = 0
    checksum: int = 0  # of that tick
    seat: int | None = None
    over: bool = True  # it will take no more part


@dataclass(frozen=True, order=True)
class Rank:
    """Of a copy. The higher one has all that is agreed of the lower."""

    match: int = 0
    reign: int = 0
    tick: int = 0


@dataclass(frozen=True)
class Person:
    """A member, as an heir needs to know it."""

    member: int
    token_hash: str
    name: str
    wants_seat: bool
    contact: str  # how to reach its door; empty if it has none
    willing: bool  # to be an heir
    last_played: int
    last_waited: int
    last_seat: int | None


@dataclass(frozen=True, order=True)
class Edition:
    reign: int = 0
    version: int = 0


@dataclass(frozen=True)
class Will:
    """What the players need if the host goes, beside the room and the match that they have anyway."""

    secret: str  # shows an heir that a ballot is from one who was given a will
    electorates: tuple[tuple[int, ...], ...]  # an heir needs more than half of each
    queue: bool
    reign: int = 0
    version: int = 0
    host: int = HOST_ID
    migrations: int = 0
    heirs: tuple[int, ...] = ()
    people: tuple[Person, ...] = ()
    next_member: int = 0
    floor: Rank = Rank()  # what had been agreed when it was made

    def __post_init__(self) -> None:
        if not self.electorates or self.reign >= MOST_REIGNS - 1:
            raise ValueError("a will with no electorate, or an impossible reign")

    @property
    def edition(self) -> Edition:
        return Edition(self.reign, self.version)


@dataclass(frozen=True)
class Hello:
    """Hello and Refusal keep their layout in every version, so that a mismatch can be explained."""

    facts: dict[str, str]  # what must be equal on both sides; "protocol" is one
    role: str
    token: str
    step_us: int
    name: str = ""
    signature: str = ""
    votes: bool = False  # it can follow another host
    copy: Copy | None = None  # if it comes from an earlier one


@dataclass(frozen=True)
class Refusal:
    reason: str
    facts: dict[str, str]
    final: bool  # if not, asking again may work


@dataclass(frozen=True)
class Welcome:
    member: int
    token: str
    reign: int = 0
    eras: tuple[Era, ...] = ()  # if the match that the hello had a copy of goes on


@dataclass(frozen=True)
class Dismissal:
    parting: Parting
    reason: str
    resigned: bool = False  # a guest that votes stays, and looks for the next host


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
    heirs: tuple[int, ...] = ()
    migrations: int = 0
    will: Will | None = None  # only for players, and left out once this one has it
    muted: tuple[int, ...] = ()
    remarks: tuple[Remark, ...] = ()  # those that this guest may not have had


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
    contact: str = ""
    willing: bool = False  # to be an heir
    note: str = ""
    remarks_made: int = 0
    remarks: tuple[str, ...] = ()  # as with the events


@dataclass(frozen=True)
class Fixture:
    """A match that is about to begin, or has."""

    match: int
    terms: Terms
    occupants: tuple[Occupant, ...]
    seat: int | None  # the receiver's
    start_checksum: int
    step_us: int  # of the slowest player
    eras: tuple[Era, ...] = ()
    full_rate: int = 0  # if the tick rate follows the machines, the most that it may be


@dataclass(frozen=True)
class Verdict:
    match: int
    outcome: Outcome
    digest: int  # of every checksum up to the outcome's tick, so that a guest can agree with no more help
    suspect: int = 0  # of a desync: the tick, and the host's checksum of it
    checksum: int = 0


@dataclass(frozen=True)
class Knock:
    """Is anyone at this door?"""

    answer: bool = False


@dataclass(frozen=True)
class Ballot:
    """To each heir, from one who has lost the host."""

    member: int
    token: str
    reign: int  # the last that it was in
    promised: int  # it will follow none before this
    secret: str = ""  # of its will
    adrift: bool = False  # if not, it is a host that asks whether it has been replaced
    pledged_to: int | None = None  # the heir who is to have the promised reign
    edition: Edition = Edition()  # of its will
    will: Will | None = None  # if the heir's is older
    copy: Copy = Copy()
    after: int = 0
    log: bytes = b""  # after that tick, if it has pledged to this heir, whose copy is worse


@dataclass(frozen=True)
class Canvass:
    """An heir's answer to a ballot."""

    heir: int
    reign: int  # that it asks a pledge for; 0 if it only compares wills
    edition: Edition
    will: Will | None  # if the voter's is older
    copy: Copy


@dataclass(frozen=True)
class Proclamation:
    """From a host, to a member that is still in an earlier reign."""

    host: int
    reign: int
    proof: str  # the hash of the receiver's token


@dataclass(frozen=True)
class Request:
    """For the host's handout, from a caller who is not in the room."""

    name: str
    wanted: bool  # if not, it only asks what that is


@dataclass(frozen=True)
class Offer:
    about: dict[str, str]  # whatever the host's program says of the file
    size: int = 0  # 0 while the host prepares it
    digest: int = 0
    allowed: bool = False  # the receiver may fetch it now
    refusal: str = ""


class Beat(NamedTuple):
    """A sign of life, when there is nothing else to send. The first three fields are a Line's stamp."""

    sent_ms: U32
    echo_ms: U32  # the newest sent_ms heard; 0 for none
    held_ms: U16  # how long ago that was
    seen: U32  # the version of the other side's Bulletin or Wishes
    body: bytes = b""


class Pulse(NamedTuple):
    """All that the host has to say to one guest, once a frame."""

    sent_ms: U32
    echo_ms: U32
    held_ms: U16
    match: U32
    tick: U32
    hold: U16
    countdowns: U8  # begun so far
    pause_wishes: U8  # a bit for each seat
    advantage: I8  # in quarter ticks
    delay: U8
    tick_rate: U16
    slowest: I8  # the seat whose machine holds that down; -1 for a host with none
    flags: U8
    epoch: U16  # raised when the guest must rewind; its checksums count only within one
    desyncs: U8
    suspect: U32  # the first differing tick of the last of those
    handed: I32  # the seat is the guest's after this tick; -1 if it is not
    verified: U32  # the guest's checksums equal the host's up to here
    agreed: U32
    after: U32
    body: bytes  # the log after that tick


PAUSED = 1
SNAPSHOT = 2  # the guest is to fetch one
FOLLOW = 4
BENCHED = 8  # its machine is too slow to have its seat


class Reply(NamedTuple):
    """All that a guest has to say of a match, once a frame."""

    sent_ms: U32
    echo_ms: U32
    held_ms: U16
    match: U32
    clock: I32
    countdowns: U8  # a wish for a pause lapses with the next one
    advantage: I8
    step_cost: U16  # in STEP_COST_S
    flags: U8
    epoch: U16
    held: U32  # it has the host's whole log up to here
    patched: U32  # and, if it follows, the patches
    inputs_after: U32
    checksums_after: U32
    checksum_count: U8
    body: bytes  # the low 32 bits of each checksum, then the inputs


STEP_COST_S = 1e-4
WANTS_PAUSE = 1
LOADING = 2
LEAVING = 4
FORFEITS = 8  # it was hearing the host when it left
TOLD = 16  # it has the verdict, and all that it needs to reach it
ENDED = 32


class Want(NamedTuple):
    match: U32
    epoch: U16
    body: bytes  # the 16-bit index of each chunk wanted


class Chunk(NamedTuple):
    match: U32
    epoch: U16
    digest: U64  # of the whole snapshot
    place: U16
    total: U16
    body: bytes


class Patch(NamedTuple):
    """A piece of one of the host's confirmed ticks, for a guest that follows."""

    match: U32
    epoch: U16
    tick: U32
    place: U16
    total: U16
    body: bytes


class Receipt(NamedTuple):
    match: U32
    epoch: U16
    patched: U32  # the guest has every patch up to here
    pieces: U16  # and this many pieces of the next
    body: bytes = b""


class Fetch(NamedTuple):
    digest: U64  # of the whole handout
    start: U32
    size: U16
    body: bytes = b""


class Piece(NamedTuple):
    digest: U64
    start: U32
    playing: U8  # a match is under way, which must not be held up
    body: bytes


MatchMessage = Pulse | Reply | Verdict | Want | Chunk | Patch | Receipt
Reignless = Hello | Refusal | Welcome | Knock | Ballot | Canvass | Proclamation | Request | Offer | Fetch | Piece
Message = Reignless | Dismissal | Bulletin | Wishes | Fixture | Beat | MatchMessage
