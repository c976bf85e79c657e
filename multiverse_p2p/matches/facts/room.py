"""What the window shows of an online room, and what its host can choose."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from lockstep import Address, Event, EventKind, Member, Parting, RoomCode

from ...tracks.built_in import BUILT_IN, built_in
from ...tracks.document import Track
from ...worlds.changes import AnyChange
from ...worlds.conditions import Conditions
from ...worlds.race import Race
from ...worlds.world import DEFAULT_LAPS, DEFAULT_SEATS, Abilities
from .series import Series


@dataclass(frozen=True)
class Invitation:
    """What a friend needs in order to join."""

    addresses: tuple[Address, ...]
    code: str | None  # of a private race
    world: str | None  # as the host named it
    room_code: RoomCode | None = None  # across the internet, where there are no addresses
    from_menu: bool = False


@dataclass(frozen=True)
class Choices:
    """The host's, for the next race. A track and conditions are None in a world that has none."""

    laps: int | None = None  # None suits the track
    seats: int = DEFAULT_SEATS
    bots: int = 0
    bot: str = "medium"  # their strength
    track: Track | None = None
    random_tracks: bool = False  # each race has a new one, from its seed
    next_tracks: bool = False  # each race has the next built-in one
    conditions: Conditions | None = None
    races: int = 1
    grid: tuple[int, ...] = ()  # every seat, pole position first; otherwise they line up in order
    spectators_change_conditions: bool = False

    @property
    def race_laps(self) -> int:
        return self.laps or (self.track.default_laps if self.track else DEFAULT_LAPS)

    def after_race(self, order: Sequence[int], abilities: Abilities) -> "Choices":
        """The winner starts the next one last."""
        track = self.track
        if self.next_tracks and track:
            number = BUILT_IN.index(track.name) + 1 if track.name in BUILT_IN else 0
            track = built_in(BUILT_IN[number % len(BUILT_IN)])
        return replace(self, track=track, grid=tuple(reversed(order)) if abilities.grid else ())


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
    choices: Choices | None = None  # only the host has these three
    invitation: Invitation | None = None
    notices: tuple[str, ...] = ()  # on callers that were turned away, and on choices that were refused
    parting: Parting | None = None  # why we are no longer in the room

    @property
    def own(self) -> Member | None:
        return next((member for member in self.members if member.id == self.own_id), None)


@dataclass(frozen=True)
class Happening:
    """One of the log's events. Every peer sees it at the same tick."""

    tick: int
    kind: EventKind  # INPUT is a change of the world
    name: str  # who did it; may be empty for a spectator
    seat: int | None
    change: AnyChange | None = None


def happenings_in(race: Race, events: Iterable[Event], names: Sequence[str]) -> Iterator[Happening]:
    """An input that changes nothing in this world is none."""
    for event in events:
        name = event.name if event.seat is None else names[event.seat]
        if event.kind is not EventKind.INPUT:
            yield Happening(event.tick, event.kind, name, event.seat)
        for change in race.changes_in([event]):
            yield Happening(event.tick, event.kind, name, event.seat, change)
