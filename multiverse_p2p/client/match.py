"""What every way of playing has in common. A match runs in its own loop; the window only reads its view."""

import math
import queue
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from lockstep import Ending
from lockstep.timeline import Timeline

from ..world.controls import Controls
from ..world.fixed import TICK_RATE
from ..world.race import Race
from ..world.state import State

SEAT_NAMES = ("Orange", "Blue")
COUNTDOWN_TICKS = 3 * TICK_RATE

Driver = Callable[[State], Controls]
MakeDriver = Callable[[int, int], Driver]  # from the race's seed and the seat


class Command(Enum):
    PAUSE = auto()
    REMATCH = auto()
    SWITCH_SEAT = auto()


@dataclass
class Report:
    """The keys of --report."""

    ticks: int = 0
    checksum: str | None = None
    ticks_per_s: float = 0.0
    rollbacks: int = 0
    resimulated_ticks: int = 0
    desyncs: int = 0
    repairs: int = 0
    snapshots: int = 0
    input_delay: int = 0
    bytes_sent: int = 0
    backend: str | None = None
    winner: int | None = None
    end_reason: str = "left"
    replay: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class View:
    state: State  # may be a prediction
    seats: tuple[int, ...]  # whose views to show
    headline: str = ""
    lines: tuple[str, ...] = ()
    results: State | None = None  # never a prediction
    racing: bool = False  # so that leaving would lose something
    network: str = ""


def verdict(state: State, winner: int | None, end_reason: str) -> str:
    if winner is not None:
        return f"{SEAT_NAMES[winner]} wins" + ("" if state.winner is not None else " by forfeit")
    if state.anyone_finished:
        return "Dead heat"
    return {"lost": "Connection lost", "desync": "Out of sync"}.get(end_reason, "Race ended")


def countdown(hold: int, tick: int) -> str:
    if hold:
        return str(math.ceil(hold / TICK_RATE))
    return "GO!" if tick < TICK_RATE * 2 // 3 else ""


class Metronome:
    """Paces a match that has no peer to keep time with."""

    def __init__(self) -> None:
        self._due = 0.0

    def wait(self) -> None:
        now = time.perf_counter()
        self._due = max(self._due + 1 / TICK_RATE, now - 2 / TICK_RATE)
        time.sleep(max(0, self._due - now))


class Match(ABC):
    def __init__(self, race: Race, report: Report, seats: tuple[int, ...]) -> None:
        self.race, self.report, self.seats = race, report, seats
        self.view = View(race.world.start(), seats)
        self.commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self.concluded = False  # the report has this race's result
        self._started: tuple[float, int] | None = None

    @abstractmethod
    def _advance(self) -> bool: ...

    @abstractmethod
    def close(self) -> None:
        """Leave, and finish the report and the replay."""

    def _obey(self, command: Command) -> None:
        if command is Command.SWITCH_SEAT and len(self.seats) == 1:
            self.seats = (1 - self.seats[0],)

    @property
    def done(self) -> bool:
        """Whether closing now would cut nothing short."""
        return self.concluded

    def pump(self) -> bool:
        """Do the next bit of work, waiting a tick at most. Returns whether the view is new."""
        while not self.commands.empty():
            self._obey(self.commands.get())
        return self._advance()

    def _restart(self) -> None:
        self.concluded, self._started = False, None

    def _start_signal(self, tick: int) -> None:
        self._started = self._started or (time.perf_counter(), tick)

    def _score(self, state: State, checksum: int, end_reason: str, winner: int | None) -> None:
        report, self.concluded = self.report, True
        report.ticks, report.end_reason, report.winner = state.tick, end_reason, winner
        report.checksum = f"{checksum:016x}"
        if self._started:
            began, first_tick = self._started
            report.ticks_per_s = round(max(state.tick - first_tick, 0) / (time.perf_counter() - began), 2)
        print(f"{verdict(state, winner, end_reason)} after {state.tick} ticks, checksum {report.checksum}", flush=True)

    def _conclude(self, timeline: Timeline[State], ending: Ending, leaver: int | None, seat: int | None = None) -> None:
        """Take the result from the agreed ticks alone."""
        state, reason = timeline.agreed_state, ending.name.lower()
        winner = state.winner
        if ending is Ending.FINISHED and not state.over:
            reason = "tick_limit"
        elif ending is Ending.LEFT and leaver is not None:
            reason = "left" if leaver == seat else "forfeit"
            winner = winner if state.anyone_finished else 1 - leaver
        self.report.rollbacks, self.report.resimulated_ticks = timeline.rollbacks, timeline.resimulated_ticks
        self._score(state, timeline.ledger.checksums[state.tick], reason, winner)

    def _results(self, state: State, *lines: str) -> View:
        headline = verdict(state, self.report.winner, self.report.end_reason)
        return View(state, self.seats, headline, (*lines, "Esc: quit"), results=state)

    def _race_view(self, timeline: Timeline[State], headline: str, *lines: str, network: str = "") -> View:
        if (winner := timeline.agreed_state.winner) is not None:
            lines = (f"{SEAT_NAMES[winner]} wins", *lines)
        return View(timeline.shown, self.seats, headline, lines, racing=True, network=network)
