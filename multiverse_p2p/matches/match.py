"""What every way of playing has in common. A match runs in its own loop; the window only reads its view."""

import queue
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from lockstep import Ending, Timeline, plain_name

from ..system.fixed import SEATS, TICK_RATE
from ..worlds.controls import Controls
from ..worlds.race import Race
from ..worlds.state import State
from .records import Record, read_record, submit
from .telemetry import Contacts, Trail
from .view import SEAT_NAMES, View, clock, verdict

COUNTDOWN_TICKS = 3 * TICK_RATE

Driver = Callable[[State], Controls]
MakeDriver = Callable[[int, int], Driver]  # from the race's seed and the seat


class Command(Enum):
    PAUSE = auto()
    MENU = auto()  # opened (1) or closed (0)
    REMATCH = auto()
    SWITCH_SEAT = auto()
    SKIP = auto()  # by this many ticks
    STEP = auto()  # the same, and pause
    SEEK = auto()  # to this share of the way through
    SPEED = auto()  # this many notches faster


@dataclass
class Report:
    """The keys of --report."""

    ticks: int = 0
    checksum: str | None = None
    ticks_per_s: float = 0.0
    tick_rate: int = TICK_RATE
    rollbacks: int = 0
    resimulated_ticks: int = 0
    desyncs: int = 0
    repairs: int = 0
    snapshots: int = 0
    follow_mode: bool = False
    input_delay: int = 0
    bytes_sent: int = 0
    backend: str | None = None
    frames_per_s: float | None = None
    picture: str | None = None
    winner: int | None = None
    end_reason: str = "left"
    replay: str | None = None
    error: str | None = None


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
        self.people: tuple[int, ...] = ()  # the seats whose laps can be records
        self.notice = ""
        self.concluded = False  # the report has this race's result
        self.names: tuple[str, ...] = SEAT_NAMES
        self._commands: queue.SimpleQueue[tuple[Command, float]] = queue.SimpleQueue()
        self._started: tuple[float, int] | None = None
        self._trails = [Trail(race.world.track) for _ in range(SEATS)] if race.world.track else []
        self._contacts, self._record, self._praise = Contacts(), 0, ""

    @abstractmethod
    def _advance(self) -> bool: ...

    @abstractmethod
    def close(self) -> None:
        """Leave, and finish the report and the replay."""

    def tell(self, command: Command, amount: float = 0) -> None:
        """From any thread."""
        self._commands.put((command, amount))

    def _obey(self, command: Command, amount: float) -> None:
        if command is Command.SWITCH_SEAT:
            self.seats = {(0,): (1,), (1,): (0, 1)}.get(self.seats, (0,))  # type: ignore[arg-type]

    @property
    def done(self) -> bool:
        """Whether closing now would cut nothing short."""
        return self.concluded

    def pump(self) -> bool:
        """Do the next bit of work, waiting a tick at most. Returns whether the view is new."""
        while not self._commands.empty():
            self._obey(*self._commands.get())
        return self._advance()

    def _restart(self, names: Sequence[str]) -> None:
        self.concluded, self._started, self._praise = False, None, ""
        self.names = tuple(plain_name(name) or colour for name, colour in zip(names, SEAT_NAMES, strict=True))
        if self.names[0] == self.names[1]:
            self.names = tuple(f"{name} ({colour})" for name, colour in zip(self.names, SEAT_NAMES, strict=True))
        record = read_record(self.race.world.bundle.identity) if self.people else None
        self._record = record.lap if record else 0

    def _start_signal(self, tick: int) -> None:
        self._started = self._started or (time.perf_counter(), tick)

    def _score(self, state: State, checksum: int, end_reason: str, winner: int | None) -> None:
        report, self.concluded = self.report, True
        report.ticks, report.end_reason, report.winner = state.tick, end_reason, winner
        report.checksum, report.backend = f"{checksum:016x}", self.race.world.backend.name
        if self._started:
            began, first_tick = self._started
            report.ticks_per_s = round(max(state.tick - first_tick, 0) / (time.perf_counter() - began), 2)
        outcome = verdict(state, self.names, winner, end_reason)
        print(f"{outcome} after {state.tick} ticks, checksum {report.checksum}", flush=True)

    def _conclude(self, timeline: Timeline[State], ending: Ending, leaver: int | None, seat: int | None = None) -> None:
        """Take the result from the agreed ticks alone."""
        state, reason = timeline.agreed_state, ending.name.lower()
        winner = state.winner
        if ending is Ending.FINISHED and not state.over:
            reason = "tick_limit"
        elif ending is Ending.LEFT and leaver is not None:
            reason = "left" if leaver == seat else "forfeit"
            winner = winner if state.anyone_finished or not state.standings else 1 - leaver
        self.report.rollbacks, self.report.resimulated_ticks = timeline.rollbacks, timeline.resimulated_ticks
        self.report.tick_rate = timeline.tick_rate
        self._score(state, timeline.ledger.checksums[state.tick], reason, winner)

    def _keep_record(self, state: State) -> None:
        """Once the replay is saved, since the record's ghost comes from it."""
        for seat in self.people if state.standings else ():
            record = Record(state.standings[seat].best_lap, self.report.replay or "", seat)
            if submit(self.race.world.bundle.identity, record):
                self._praise = f"A new best lap for {self.names[seat]}: {clock(record.lap)}"
                print(self._praise, flush=True)

    def _view(self, state: State, headline: str, *lines: str, recent: Iterable[State] = ()) -> View:
        self._contacts.hear(recent or [state], self.seats)
        for seat, trail in enumerate(self._trails):
            trail.follow(state, seat)
        return View(
            state,
            self.seats,
            headline,
            tuple(filter(None, lines)),
            moving=headline != "Paused",
            names=self.names,
            gaps=tuple(trail.gap(self._trails[1 - seat]) for seat, trail in enumerate(self._trails)),
            record=self._record,
            bump=(self._contacts.count, self._contacts.strength),
            notice=self.notice,
        )

    def _results(self, state: State, *lines: str) -> View:
        headline = verdict(state, self.names, self.report.winner, self.report.end_reason)
        return replace(self._view(state, headline, self._praise, *lines), results=state, moving=False)

    def _race_view(self, timeline: Timeline[State], headline: str, *lines: str) -> View:
        if (winner := timeline.agreed_state.winner) is not None:
            lines = (f"{self.names[winner]} wins", *lines)
        recent = filter(None, map(timeline.state_at, range(timeline.ledger.agreed, timeline.head + 1)))
        return replace(self._view(timeline.shown, headline, *lines, recent=recent), racing=True)
