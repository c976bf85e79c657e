"""What every way of playing has in common. A match runs in its own loop; the window only reads its view."""

import contextlib
import math
import queue
import statistics
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from lockstep import Ending, LockstepError, Terms, Timeline, read_replay

from ...drivers.bots import Driver, make_bot
from ...system.fixed import TICK_RATE
from ...worlds.changes import AnyChange
from ...worlds.controls import helped_input
from ...worlds.protocols import CarWorld
from ...worlds.race import Race
from ...worlds.state import State, anyone_finished
from ..facts.events import Announce, RaceEnded
from ..facts.names import SEAT_NAMES, shown_names
from ..facts.report import MatchReport, best_laps_s
from ..facts.room import Happening, reported_changes
from ..facts.speech import Line, Voice
from ..facts.telemetry import Contacts, Trail, gaps_between
from ..facts.view import BestLap, Pace, RaceView, Result, ResultsView, Sequel, View, Wish
from ..saved.laps import best_fair_lap
from ..saved.records import Course, Record, course_of, own_best, submit
from .talk import Talk

_START_SIGNAL_S = 2 / 3
_FEWEST_METERED_TICKS, _METERED_TICKS = 6, 60
_WELL_SHORT, _RECOVERED = 0.75, 0.9  # shares of the full rate

MakeDriver = Callable[[int, int], Driver]  # from the race's seed and the seat


class Command(Enum):
    PAUSE = auto()
    MENU = auto()  # opened (1) or closed (0)
    TYPING = auto()  # likewise
    REMATCH = auto()
    SWITCH_SEAT = auto()
    SKIP = auto()  # by this many ticks
    STEP = auto()  # the same, and pause
    SEEK = auto()  # to this share of the way through
    SPEED = auto()  # this many notches faster


class Metronome:
    """Paces a match that has no peer to keep time with."""

    def __init__(self) -> None:
        self._due = 0.0
        self._beats: deque[float] = deque(maxlen=_METERED_TICKS)

    def wait(self) -> None:
        now = time.perf_counter()
        self._beats.append(now)
        self._due = max(self._due + 1 / TICK_RATE, now - 2 / TICK_RATE)
        time.sleep(max(0, self._due - now))

    def pace(self, before: Pace | None) -> Pace | None:
        """Of the last few seconds, if the machine has fallen well short. A small change is no news."""
        if len(self._beats) < _FEWEST_METERED_TICKS:
            return None
        rate = 1 / max(statistics.median(later - earlier for earlier, later in pairwise(self._beats)), 1e-9)
        if rate > (_RECOVERED if before else _WELL_SHORT) * TICK_RATE:
            return None
        if before and before.tick_rate and _WELL_SHORT < max(rate, 1) / before.tick_rate < 1 / _WELL_SHORT:
            return before
        return Pace(max(round(rate), 1), slow_here=True)


class _Moment(NamedTuple):
    clock_s: float
    tick: int


def countdown_s(hold_ticks: int, tick: int, tick_rate: int) -> int | None:
    """As the view has it."""
    if hold_ticks:
        return math.ceil(hold_ticks / tick_rate)
    return 0 if tick < tick_rate * _START_SIGNAL_S else None


class MatchLoop(ABC):
    def __init__(self, race: Race, report: MatchReport, seats: tuple[int, ...], announce: Announce) -> None:
        self.race = race
        self.world = race.world
        self.report = report
        self.seats = seats  # whose views are shown
        self.people: tuple[int, ...] = ()  # the seats whose laps can be records
        self.names: tuple[str, ...] = SEAT_NAMES[: race.seats]
        self.pace: Pace | None = None
        self.concluded = False  # the report has this race's result
        self.view: View = View(self.world, self.world.start(seats=race.seats), seats)
        self.happenings: list[Happening] = []  # of this race so far
        self.talk = Talk(announce)
        self._announce = announce
        self._typing = False
        self._stand_ins: dict[int, Driver] = {}  # by seat, for while its player types
        self._helped = False  # one of them has driven in this race
        self._commands: queue.SimpleQueue[tuple[Command, float]] = queue.SimpleQueue()
        self._started: _Moment | None = None
        self._trails: list[Trail] = []
        self._contacts = Contacts(self.world)
        self._course = Course(self.world.bundle.identity)
        self._record = 0
        self._best_lap: BestLap | None = None
        self._use_race(race)

    def _use_race(self, race: Race) -> None:
        """Its seats and track may differ from the last one's."""
        world = self.world
        self.race = race
        self._trails = [Trail(world, seat) for seat in range(race.seats)] if isinstance(world, CarWorld) else []

    @abstractmethod
    def _advance(self) -> bool: ...

    @abstractmethod
    def close(self) -> None:
        """Leave, and finish the report and the replay."""

    def abandon(self) -> None:
        """In place of `close`, after an error of the program's own."""
        self.close()

    def tell(self, command: Command, amount: float = 0) -> None:
        """From any thread."""
        self._commands.put((command, amount))

    def change_world(self, *changes: AnyChange) -> None:  # noqa: B027 (a replay has none to change)
        """In mid-race, from any thread: one Conditions, or several of Change. It does nothing unless we may."""

    @property
    def voice(self) -> Voice | None:
        """None where there is nothing to type."""
        return None

    def _send_line(self, line: Line) -> None:  # noqa: B027
        """One that `talk` has let through."""

    def _sure_tick(self) -> int:
        """A change that is made now cannot begin before it."""
        return self.view.state.tick

    def _speak(self) -> None:
        view = self.view
        while isinstance(view, RaceView) and self.talk.is_cued(self._sure_tick()) and (voice := self.voice):
            self.talk.type_cue(voice)
        for line in self.talk.due(rationed=view.room is not None):
            self._send_line(line)

    def _input_of(self, driver: Driver, seat: int, state: State) -> bytes:
        controls = driver(state)  # it is asked all the same, so that no key stays pressed
        if not (self._typing and seat in self._stand_ins):
            return controls.to_bytes()
        self._helped = True
        return helped_input(self._stand_ins[seat](state))

    def _seat_stand_ins(self, seats: Iterable[int], start: State) -> None:
        self._stand_ins = {seat: make_bot(self.world, seat, "easy") for seat in seats}
        for bot in self._stand_ins.values():
            bot(start)  # it plans its line now, and not in mid-race

    def _handle_command(self, command: Command, amount: float) -> None:
        if command is Command.SWITCH_SEAT:
            self._switch_seat()

    def _switch_seat(self) -> None:
        """Each seat in turn, and then all of them."""
        if len(self.seats) > 1:
            self.seats = (0,)
        elif self.seats[0] + 1 < self.race.seats:
            self.seats = (self.seats[0] + 1,)
        else:
            self.seats = tuple(range(self.race.seats))

    @property
    def done(self) -> bool:
        """Whether closing now would cut nothing short."""
        return self.concluded

    def pump(self) -> bool:
        """Do the next bit of work, waiting a tick at most. Returns whether the view is new."""
        while not self._commands.empty():
            command, amount = self._commands.get()
            if command is Command.TYPING:
                self._typing = bool(amount)
            else:
                self._handle_command(command, amount)
        self._speak()
        return self._advance()

    def _restart(self, names: Sequence[str], terms: Terms) -> None:
        self.concluded = False
        self.names = shown_names(names)
        self._started = None
        self._best_lap = None
        self._helped = False
        self.talk.begin_race()
        self._course = course_of(self.world.bundle.identity, terms)
        record = own_best(self._course) if self.people else None
        self._record = record.lap if record else 0

    def _start_timing(self, tick: int) -> None:
        if self._started is None:
            self._started = _Moment(time.perf_counter(), tick)

    def _result(self, state: State) -> Result:
        return Result(state, self.names, self.report.winner, self.report.end_reason)

    def _standings(self, state: State, forfeit_winner: int | None) -> list[int] | None:
        if not isinstance(self.world, CarWorld):
            return None
        ranking = list(self.world.ranking(state))
        return ranking if anyone_finished(state) else sorted(ranking, key=lambda seat: seat != forfeit_winner)

    def _report_result(self, state: State, checksum: int | None, end_reason: str, winner: int | None) -> None:
        self.concluded = True
        report = self.report
        report.ticks = state.tick
        report.end_reason = end_reason
        report.winner = winner
        report.checksum = None if checksum is None else f"{checksum:016x}"
        report.backend = self.world.backend.name
        report.track = self.race.track.identity if self.race.track else None
        report.standings = self._standings(state, winner)
        report.best_laps = best_laps_s(state)
        report.changes = reported_changes(self.happenings, state.tick)
        if self._started:
            ticks = max(state.tick - self._started.tick, 0)
            report.ticks_per_s = round(ticks / (time.perf_counter() - self._started.clock_s), 2)
        self._announce(RaceEnded(self._result(state), checksum))

    def _conclude(
        self,
        timeline: Timeline[State],
        ending: Ending,
        forfeit_winner: int | None = None,
        we_left: bool = False,
        host_left: bool = False,
    ) -> None:
        """Take the result from the agreed ticks alone."""
        state = timeline.agreed_state
        reason = "host_left" if host_left else ending.name.lower()
        winner = state.winner
        if ending is Ending.FINISHED and not state.over:
            reason = "tick_limit"
        elif forfeit_winner is not None:
            reason = "left" if we_left else "forfeit"
            if self.world.abilities.cars and not anyone_finished(state):
                winner = forfeit_winner
        self.report.rollbacks = timeline.rollbacks
        self.report.resimulated_ticks = timeline.resimulated_ticks
        self.report.tick_rate = timeline.tick_rate
        self._report_result(state, timeline.ledger.checksums[state.tick], reason, winner)

    def _record_of(self, state: State, seat: int) -> Record:
        record = Record(self.names[seat], state.standings[seat].best_lap, seat, None)
        if record.lap and self.report.replay:
            path = Path(self.report.replay)
            with contextlib.suppress(LockstepError):
                return replace(record, lap=best_fair_lap(self.race, read_replay(path), seat, state), replay=path)
        is_doubtful = self._helped or any(happening.change for happening in self.happenings)
        return replace(record, lap=0) if is_doubtful else record

    def _keep_record(self, state: State) -> None:
        """Once the replay is saved, since the record's ghost comes from it."""
        if not self.world.abilities.cars:
            return
        for seat in self.people:
            record = self._record_of(state, seat)
            if submit(self._course, record, self._announce):
                self._best_lap = BestLap(self.names[seat], record.lap)
                self._announce(self._best_lap)

    def _view(self, state: State, recent: Iterable[State] = ()) -> RaceView:
        """`recent` is as for `Contacts.hear`."""
        self._contacts.hear(recent or [state], self.seats)
        for trail in self._trails:
            trail.record(state)
        return RaceView(
            self.world,
            state,
            self.seats,
            self.names,
            pace=self.pace,
            track=self.race.track,
            record=self._record,
            gaps=gaps_between(self._trails),
            bumps=self._contacts.bumps,
        )

    def _race_view(self, timeline: Timeline[State], paused: bool = False) -> RaceView:
        unagreed = range(timeline.ledger.agreed, timeline.head + 1)
        view = self._view(timeline.shown, recent=filter(None, map(timeline.state_at, unagreed)))
        return replace(view, racing=True, moving=not paused, paused=paused, winner=timeline.agreed_state.winner)

    def _results_view(self, state: State, sequel: Sequel = Sequel.NOTHING, rematch: Wish = Wish.NOBODY) -> ResultsView:
        return ResultsView(
            self.world,
            state,
            self.seats,
            self.names,
            pace=self.pace,
            track=self.race.track,
            record=self._record,
            result=self._result(state),
            best_lap=self._best_lap,
            sequel=sequel,
            rematch=rematch,
            error=self.report.error,
        )
