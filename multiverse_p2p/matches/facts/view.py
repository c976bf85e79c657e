"""All that the window needs to show one frame of a match, with a class for each phase. ui/words.py says it."""

from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from lockstep import Address

from ...tracks.document import Track
from ...worlds.angles import Angles
from ...worlds.conditions import Conditions
from ...worlds.painter import GhostCar
from ...worlds.state import State
from ...worlds.world import AnyWorld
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
    slowest: str = ""  # whose the other machine is, unless it is a host's who does not race
    benched: bool = False  # this machine is so slow that a bot drives for us


class Gap(NamedTuple):
    """As racing writes it: plus is behind."""

    rival: int  # a seat
    gap_m: float
    gap_s: float | None  # once the one in front is known to have passed the same place


class Bumps(NamedTuple):
    so_far: int = 0
    strength: float = 0.0  # of the last, up to 1
    seats: tuple[int, ...] = ()  # those that the last one shook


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
class Result:
    state: State  # never a prediction
    names: tuple[str, ...]
    winner: int | None  # the state's, or one by forfeit
    end_reason: str  # as in the report


class NetworkFigures(NamedTuple):
    round_trip_s: float
    delay_ticks: int
    rollbacks: int
    agreed_tick: int
    repairs: int
    routes: tuple[str, ...] | None = None  # as in the room's view
    agreed_checksum: int = 0
    checked_seats: tuple[int, ...] = ()  # of the players who all have it


class NewHost(NamedTuple):
    name: str
    seat: int | None  # in the next race
    is_us: bool


class Connection(NamedTuple):
    """What a race in a room has, and one on one machine has not."""

    figures: NetworkFigures | None = None
    absent: frozenset[int] = frozenset()  # players' seats that a bot is driving
    pause_wish: Wish = Wish.NOBODY
    rejoining: bool = False
    giving_up_in_s: float | None = None  # while it is interrupted
    new_host: NewHost | None = None  # these two, for a few seconds
    notice: str = ""


NO_CONNECTION = Connection()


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
    clip: range = range(0)  # the ticks that the window has marked


@dataclass(frozen=True)
class View:
    """What every phase has. On its own it is a picture with nothing on top, as behind the menu."""

    world: AnyWorld
    state: State  # may be a prediction
    seats: tuple[int, ...]  # whose views to show
    names: tuple[str, ...] = SEAT_NAMES  # by seat
    _: KW_ONLY
    angles: Angles = field(default_factory=dict)  # the window chooses them
    ghost: GhostCar[State] | None = None
    room: RoomView | None = None  # online, from when we are let in
    pace: Pace | None = None

    @property
    def conditions(self) -> Conditions | None:
        return self.world.conditions_of(self.state)


@dataclass(frozen=True, kw_only=True)
class WaitingView(View):
    """Before a room's first race."""

    invitation: Invitation | None = None  # the host's
    calling: Calling | None = None  # anyone else's


@dataclass(frozen=True, kw_only=True)
class CourseView(View):
    """What a race and its results share."""

    track: Track | None = None
    series: Series = SINGLE_RACE
    happenings: tuple[Happening, ...] = ()  # of this race so far
    record: int = 0  # the best lap on this machine, in subticks
    trial: TrialView | None = None
    playback: Playback | None = None


@dataclass(frozen=True, kw_only=True)
class RaceView(CourseView):
    racing: bool = False  # we have a seat, so that leaving would lose something
    moving: bool = False  # so that engines are heard
    paused: bool = False
    countdown_s: int | None = None  # 0 for a moment after the start
    may_change_conditions: bool = False
    gaps: tuple[Gap | None, ...] = ()  # by seat: to the car in front or, for the leader, to the next
    ghost_gap: Gap | None = None
    ghost_name: str = ""
    bumps: Bumps = NO_BUMPS
    winner: int | None = None  # never a prediction
    connection: Connection = NO_CONNECTION


@dataclass(frozen=True, kw_only=True)
class ResultsView(CourseView):
    result: Result
    best_lap: BestLap | None = None  # a new record
    sequel: Sequel = Sequel.NOTHING
    rematch: Wish = Wish.NOBODY
    error: str | None = None  # with Sequel.FAILED


def is_racing(view: View) -> bool:
    return isinstance(view, RaceView) and view.racing


def is_moving(view: View) -> bool:
    return isinstance(view, RaceView) and view.moving


def playback_of(view: View) -> Playback | None:
    return view.playback if isinstance(view, CourseView) else None
