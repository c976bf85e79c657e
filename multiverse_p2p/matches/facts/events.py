"""What a match announces as it happens. ui/console.py prints it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...worlds.packs import Unpacked
from .room import Happening, Invitation
from .series import Series
from .speech import Said
from .travel import WorldComing, WorldWanted
from .view import BestLap, Calling, NewHost, Pace, Result

CHANGE_NOT_MADE = "that change was not made: the race is over, or takes no more changes from you just now"
LINE_NOT_SENT = "that line was not sent: the host has muted you, or is not answering"


@dataclass(frozen=True)
class BackendChosen:
    name: str
    why: str


@dataclass(frozen=True)
class Compiling:
    functions: int  # begun so far


@dataclass(frozen=True)
class Progress:
    work: str
    share: float


@dataclass(frozen=True)
class JoinedTable:
    name: str
    subticks: int


@dataclass(frozen=True)
class PeerNotice:
    text: str  # lockstep's own


@dataclass(frozen=True)
class RaceBegan:
    seat: int
    names: tuple[str, ...]
    seed: int
    laps: int | None  # None for a free drive


@dataclass(frozen=True)
class ConnectionChanged:
    interrupted: bool


@dataclass(frozen=True)
class StatesDiffered:
    tick: int | None


@dataclass(frozen=True)
class RaceEnded:
    result: Result
    checksum: int | None  # None after a jump in a replay


@dataclass(frozen=True)
class SeriesStopped:
    series: Series
    host_left: bool  # or else every rival has


@dataclass(frozen=True)
class ReplayCutShort:
    pass


@dataclass(frozen=True)
class EarlierFileMoved:
    was: Path
    now: Path


@dataclass(frozen=True)
class ReplaySaved:
    path: Path


@dataclass(frozen=True)
class ReplayNotWritten:
    path: Path
    error: OSError


@dataclass(frozen=True)
class RecordNotWritten:
    path: Path
    error: OSError


Event = (
    BackendChosen
    | Compiling
    | Progress
    | JoinedTable
    | Invitation
    | Calling
    | WorldWanted
    | WorldComing
    | Unpacked
    | PeerNotice
    | RaceBegan
    | Pace
    | ConnectionChanged
    | StatesDiffered
    | Happening
    | Said
    | RaceEnded
    | Series
    | SeriesStopped
    | NewHost
    | BestLap
    | ReplayCutShort
    | EarlierFileMoved
    | ReplaySaved
    | ReplayNotWritten
    | RecordNotWritten
)
Announce = Callable[[Event], None]


def unheard(event: Event) -> None:
    """For a caller that wants no announcements."""
