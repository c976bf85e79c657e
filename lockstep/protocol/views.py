"""What a program reads of a room and of a match's end. Every peer sees the same values."""

from dataclasses import dataclass
from enum import IntEnum

from ..core.errors import UsageError
from ..core.terms import Terms

HOST_ID = 0  # of whoever opened the room. `Room.host` says who hosts it now.
MOST_MEMBER_NOTE_LETTERS = 48


class Ending(IntEnum):
    FINISHED = 1
    LEFT = 2
    LOST = 3
    DESYNC = 4


@dataclass(frozen=True)
class Outcome:
    """How a match ended for this peer. It never changes. The timeline's agreed state is that of `tick`."""

    ending: Ending
    tick: int
    leaver: int | None = None  # the seat whose leaving ended it
    forfeit_winner: int | None = None  # only of two seats, and only if both are known to have been there


class Parting(IntEnum):
    """Why a guest is no longer in the room."""

    LEFT = 1
    CLOSED = 2  # the host left
    REMOVED = 3
    LOST = 4
    REFUSED = 5


class Senders(IntEnum):
    """Who may send an event, beside the host."""

    HOST = 0
    SPECTATORS = 1
    EVERYONE = 2
    PLAYERS = 3

    def include(self, seat: int | None) -> bool:
        """A guest with this seat, or with none."""
        return self in (Senders.EVERYONE, Senders.SPECTATORS if seat is None else Senders.PLAYERS)


def is_member_note(note: object) -> bool:
    return isinstance(note, str) and len(note) <= MOST_MEMBER_NOTE_LETTERS and note.isascii() and note.isprintable()


def checked_member_note(note: str) -> str:
    if not is_member_note(note):
        raise UsageError(f"a member's note is at most {MOST_MEMBER_NOTE_LETTERS} letters of printable ASCII")
    return note


@dataclass(frozen=True)
class Member:
    id: int  # never used again in this room
    name: str
    wants_seat: bool
    seat: int | None  # in the next match, as things stand
    ready: bool
    connected: bool
    ping_ms: int  # to the host; measured between matches
    note: str = ""  # whatever this member's program wants everyone to know, such as a vote


@dataclass(frozen=True)
class Remark:
    """A line of chat."""

    member: int
    name: str
    text: str
    version: int = 0  # of the host's first bulletin with it


@dataclass(frozen=True)
class Room:
    members: tuple[Member, ...]  # the host first
    terms: Terms  # of the next match; `seats` is never 0
    bots: int  # the last seats are kept for them
    senders: Senders
    notes: dict[str, str]  # whatever else the host's program wants everyone to know, such as a series' points
    playing: bool
    heirs: tuple[int, ...] = ()  # the members who would take the room over, in their order
    migrations: int = 0  # how often the host has changed
    muted: tuple[int, ...] = ()  # the members whose chat and events the host drops

    @property
    def host(self) -> Member:
        return self.members[0]

    def member(self, member_id: int | None) -> Member | None:
        return next((member for member in self.members if member.id == member_id), None)

    @property
    def empty_seats(self) -> int:
        return self.terms.seats - self.bots - sum(member.seat is not None for member in self.members)


@dataclass(frozen=True)
class Occupant:
    """Who began a match in one seat."""

    member: int | None  # None for a bot
    name: str
