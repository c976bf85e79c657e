"""All that the window needs to show one frame of a match. It holds facts; ui/words.py says them."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from lockstep import Address

from ...tracks.document import Track
from ...worlds.conditions import Conditions
from ...worlds.painter import GhostCar
from ...worlds.state import State
from ...worlds.world import AnyWorld
from .choices import Choices
from .names import SEAT_NAMES
from .room import Happening, Invitation, RoomView
from .series import Series


@dataclass(frozen=True)
class Calling:
    """A guest or a spectator waits to be let in."""

    address: Address | None  # None for a room that is called by its code
    excuse: str | None  # the host's own words


@dataclass(frozen=True)
class Pace:
    """Where a race falls short of the full rate, or of running on both machines."""

    tick_rate: int | None = None  # None at the full rate
    slow_here: bool = False  # as opposed to on the other machine
    online: bool = False
    follow_mode: bool = False


class Gap(NamedTuple):
    """As racing writes it: plus is behind."""

    rival: int  # a seat
    gap_m: float
    gap_s: float | None  # once the one in front is known to have passed the same place


class Bumps(NamedTuple):
    so_far: int = 0
    strength: float = 0.0  # of the last, up to 1


NO_BUMPS = Bumps()
SINGLE_RACE = Series()


class Wish(Enum):
    """Who has asked for something that both players must agree to."""

    NOBODY = auto()
    OURS = auto()
    THEIRS = auto()


class Sequel(Enum):
    """What can follow the results, or why nothing can."""

    NOTHING = auto()
    RACE_AGAIN = auto()
    REMATCH = auto()
    RIVAL_LEFT = auto()
    FAILED = auto()
    CUT_SHORT = auto()  # a replay with no ending


@dataclass(frozen=True)
class BestLap:
    name: str
    subticks: int


@dataclass(frozen=True)
class Outcome:
    state: State  # never a prediction
    names: tuple[str, ...]
    winner: int | None  # the state's, or one by forfeit
    end_reason: str  # as in the report


@dataclass(frozen=True)
class Results:
    outcome: Outcome
    best_lap: BestLap | None = None  # a new record
    sequel: Sequel = Sequel.NOTHING
    rematch: Wish = Wish.NOBODY
    error: str | None = None  # with Sequel.FAILED


class NetworkFigures(NamedTuple):
    round_trip_s: float
    delay_ticks: int
    rollbacks: int
    agreed_tick: int
    repairs: int
    routes: tuple[str, ...] | None = None  # as in the room's view


class Split(NamedTuple):
    """In subticks."""

    time: int  # from the lap's start to the end of a sector
    loss: int | None  # against our best lap, if there is one


class Placing(NamedTuple):
    name: str
    lap: int  # in subticks
    own: bool


class Medals(NamedTuple):
    """The laps that earn them, in subticks; 0 for one that cannot be won."""

    gold: int
    silver: int
    bronze: int

    def earned_by(self, lap: int) -> str | None:
        return next((medal for medal, time in self._asdict().items() if 0 < lap <= time), None)


class TrialView(NamedTuple):
    lap_started: int  # in subticks
    splits: tuple[Split, ...]  # of this lap or, for a moment, of the last
    fresh: bool  # the last of them has only just been set
    medals: Medals | None
    table: tuple[Placing, ...]


class Playback(NamedTuple):
    first: int
    last: int
    computed: int  # seeking is quick up to this tick
    speed: float  # 0 when paused


@dataclass(frozen=True)
class View:
    world: AnyWorld
    state: State  # may be a prediction
    seats: tuple[int, ...]  # whose views to show
    names: tuple[str, ...] = SEAT_NAMES  # by seat
    track: Track | None = None

    # On one machine. Online, the room has the first three.
    choices: Choices | None = None
    series: Series = SINGLE_RACE
    may_change_conditions: bool = False
    trial: TrialView | None = None

    # Online
    room: RoomView | None = None  # from when we are let in
    seat: int | None = None  # ours in this race; None while we watch
    absent: frozenset[int] = frozenset()  # players' seats that a bot is driving
    happenings: tuple[Happening, ...] = ()  # of this race so far

    # Before the race
    invitation: Invitation | None = None
    notices: tuple[str, ...] = ()  # lockstep's, on callers that the host has turned away
    calling: Calling | None = None

    # During it
    racing: bool = False  # so that leaving would lose something
    moving: bool = False  # so that engines are heard
    countdown_s: int | None = None  # 0 for a moment after the start
    paused: bool = False
    pause_wish: Wish = Wish.NOBODY
    rejoining: bool = False
    giving_up_in_s: float | None = None  # while the connection is interrupted
    gaps: tuple[Gap | None, ...] = ()  # by seat: to the car in front or, for the leader, to the next
    ghost: GhostCar[State] | None = None
    ghost_gap: Gap | None = None
    ghost_name: str = ""
    record: int = 0  # the best lap on this machine, in subticks
    bumps: Bumps = NO_BUMPS
    winner: int | None = None  # never a prediction
    pace: Pace | None = None
    network: NetworkFigures | None = None
    playback: Playback | None = None

    results: Results | None = None

    @property
    def conditions(self) -> Conditions | None:
        return self.world.conditions_of(self.state)

    @property
    def before_first_race(self) -> bool:
        return bool(self.invitation or self.calling)
