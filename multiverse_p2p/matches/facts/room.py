"""What the window shows of an online room."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from lockstep import Address, Event, EventKind, Member, Parting, RoomCode, Terms

from ...tracks.document import Track
from ...worlds.changes import AnyChange, Change, spelled_out
from ...worlds.conditions import Conditions
from ...worlds.race import Race, rules_in
from .choices import Choices
from .playlist import Candidate, Playlist
from .series import Series
from .travel import WorldWanted


@dataclass(frozen=True)
class Invitation:
    """What a friend needs in order to join."""

    addresses: tuple[Address, ...]
    code: str | None  # of a private race
    world: str | None  # as the host named it
    room_code: RoomCode | None = None  # across the internet, where there are no addresses
    from_menu: bool = False


@dataclass(frozen=True)
class RoomView:
    members: tuple[Member, ...]  # the host first; each one's `seat` is for the next race
    own_id: int
    laps: int
    seats: int
    bots: int  # they have the last seats
    empty_seats: int
    track: Track | None
    conditions: Conditions | None
    series: Series
    playing: bool
    may_change_conditions: bool  # we may, in mid-race
    routes: tuple[str, ...] | None  # across the internet: ours, or on the host each guest's
    rules: tuple[Change, ...] = ()  # that the next race starts with
    muted: tuple[int, ...] = ()
    playlist: Playlist = ()
    ballot: tuple[Candidate, ...] = ()  # if there is a vote
    bots_fill: bool = False  # the next race will not wait for its empty seats
    choices: Choices | None = None  # only the host has these four
    invitation: Invitation | None = None
    hands_over: bool = False  # our leaving would not close the room
    world_wanted: WorldWanted | None = None
    seeking: bool = False  # the host is lost, and another is looked for
    notices: tuple[str, ...] = ()  # on callers that were turned away, and on choices that were refused
    parting: Parting | None = None  # why we are no longer in the room

    @property
    def host(self) -> Member:
        return self.members[0]

    @property
    def own(self) -> Member | None:
        return next((member for member in self.members if member.id == self.own_id), None)

    @property
    def rivals(self) -> list[Member]:
        """Those who are connected."""
        return [one for one in self.members if one.seat is not None and one.id != self.own_id and one.connected]


@dataclass(frozen=True)
class Happening:
    """One of the log's events. Every peer sees it at the same tick."""

    tick: int
    kind: EventKind  # INPUT is a change of the world
    name: str  # who did it; may be empty for a spectator
    seat: int | None
    change: AnyChange | None = None
    names: tuple[str, ...] = ()  # of the seats that it may speak of


def bots_ticks(happenings: Iterable[Happening], seat: int, last_tick: int) -> int:
    """For how long a bot has stood in for this seat's player."""
    ticks = 0
    since = None
    for happening in happenings:
        if happening.seat != seat or happening.tick > last_tick:
            continue
        if happening.kind in (EventKind.AWAY, EventKind.SLOW, EventKind.LEFT) and since is None:
            since = happening.tick
        elif happening.kind is EventKind.BACK and since is not None:
            ticks += happening.tick - since
            since = None
    return ticks if since is None else ticks + last_tick - since


def starting_happenings(terms: Terms, host: str, names: Sequence[str]) -> list[Happening]:
    return [Happening(1, EventKind.INPUT, host, None, rule, tuple(names)) for rule in rules_in(terms.options)]


def reported_changes(happenings: Iterable[Happening], last_tick: int) -> list[dict[str, Any]]:
    """Each `tick` is the one that the change's step starts from, as in --say and in a replay's `changes`."""
    return [
        {"tick": happening.tick - 1, "by": happening.name, **asdict(change)}
        for happening in happenings
        if happening.change and happening.tick <= last_tick
        for change in spelled_out([happening.change])
    ]


def happenings_in(race: Race, events: Iterable[Event], names: Sequence[str]) -> Iterator[Happening]:
    """An input that changes nothing in this world is none."""
    for event in events:
        name = event.name if event.seat is None else names[event.seat]
        if event.kind is not EventKind.INPUT:
            yield Happening(event.tick, event.kind, name, event.seat)
        for change in race.changes_in([event]):
            yield Happening(event.tick, event.kind, name, event.seat, change, tuple(names))
