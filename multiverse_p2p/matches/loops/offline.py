"""A match with no network: one machine drives every seat. local.py and trial.py say what is raced."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from lockstep import Ending, Terms, Timeline, plain_name

from ...drivers.bots import Driver, make_bot
from ...system.fixed import TICK_RATE
from ...worlds.changes import Changes, pack_changes
from ...worlds.protocols import CarWorld
from ...worlds.race import Race
from ...worlds.state import State
from ..facts.choices import Choices
from ..facts.events import Announce
from ..facts.names import bot_name
from ..facts.report import MatchReport
from ..facts.room import starting_happenings
from ..facts.view import CourseView, Pace, RaceView, Sequel
from ..saved.ghost import Ghost
from ..saved.laps import LapTimer
from ..saved.recording import Recorder
from .match import Command, MakeDriver, MatchLoop, Metronome, countdown_s

V = TypeVar("V", bound=CourseView)
_FALSE_START_TICKS = 10 * TICK_RATE  # a race that is left sooner leaves no replay


@dataclass(frozen=True)
class Players:
    """Whoever sits at this machine. They have the first seats, and bots the rest."""

    names: Sequence[str]
    make_driver: MakeDriver
    recorder: Recorder
    human: bool  # anything else sets no records, and goes on through a series without being asked
    paced: bool  # someone is looking, so the race runs in real time


class OfflineMatch(MatchLoop):
    def __init__(
        self, race: Race, report: MatchReport, announce: Announce, players: Players, choices: Choices, terms: Terms
    ) -> None:
        """`terms` are the first race's, from the choices."""
        super().__init__(race.for_terms(terms), report, tuple(range(choices.people)), announce)
        self.choices = choices
        self.given_ghost: Ghost | None = None  # it drives in each race that is on its track
        self._players = players
        self._metronome = Metronome() if players.paced else None
        self._timeline: Timeline[State] = Timeline(self.race, terms)
        self._drivers: list[Driver] = []
        self._ghost: Ghost | None = None
        self._timer: LapTimer | None = None
        self._hold_ticks = terms.countdown_ticks
        self._begun = False
        self._paused = False
        self._in_menu = False
        self.view = RaceView(self.world, self._timeline.shown, self.seats, track=self.race.track)

    @abstractmethod
    def _next_race(self) -> None:
        """Closes this one, and calls `_line_up`."""

    @abstractmethod
    def _completed(self, view: V) -> V:
        """With what this kind of match adds."""

    @abstractmethod
    def _score(self, state: State, ending: Ending) -> None:
        """After any race but a false start, once its replay and records are saved."""

    def _take_changes(self) -> Changes:
        """Those of the tick that is about to run."""
        return ()

    def _line_up(self, terms: Terms, hold_ticks: int) -> None:
        self._use_race(self.race.for_terms(terms))
        self._timeline = Timeline(self.race, terms)
        self._hold_ticks = hold_ticks
        self._begun = False

    def _begin(self) -> None:
        timeline = self._timeline
        world = self.world
        players = self._players
        choices = self.choices
        seed = timeline.terms.seed
        self._begun = True
        self._paused = False
        self.seats = tuple(range(choices.people))
        self.people = self.seats if players.human and players.recorder.keeps else ()
        self.report.seat = 0
        names = [*players.names, *[""] * choices.people][: choices.people]
        bots_seats = range(choices.people, choices.race_seats)
        names += [bot_name(seat) if world.abilities.cars else "" for seat in bots_seats]
        self._restart(names, timeline.terms)
        self.happenings = starting_happenings(timeline.terms, self.names[0], self.names)
        for happening in self.happenings:
            self._announce(happening)
        self._drivers = [players.make_driver(seed, seat) for seat in self.seats]
        self._drivers += [make_bot(world, seat, choices.bot, seed) for seat in bots_seats]
        self._timer = LapTimer(world, timeline.shown, 0) if isinstance(world, CarWorld) else None
        ghost = self.given_ghost
        self._ghost = ghost if ghost and ghost.suits(self.race) else None
        players.recorder.begin(timeline, names)

    def _handle_command(self, command: Command, amount: float) -> None:
        if command is Command.MENU:
            self._in_menu = bool(amount)
        elif command is Command.PAUSE and self._begun:
            self._paused = not self._paused
        elif command is Command.REMATCH:
            self._next_race()

    def _advance(self) -> bool:
        timeline = self._timeline
        if not self._begun:
            self._begin()
        if self._metronome:
            self._metronome.wait()
        if self.concluded:
            self.view = self._completed(self._results_view(timeline.shown, Sequel.RACE_AGAIN))
            return True
        if self._paused or self._in_menu:
            self.view = self._completed(self._with_ghost(self._race_view(timeline, paused=True)))
            return True
        if self._hold_ticks:
            self._hold_ticks -= 1
        else:
            self._tick()
        view = self._completed(self._with_ghost(self._race_view(timeline)))
        self.view = replace(view, countdown_s=countdown_s(self._hold_ticks, timeline.head, TICK_RATE))
        if timeline.finished:
            self._end(Ending.FINISHED)
        return True

    def _tick(self) -> None:
        timeline = self._timeline
        self._start_timing(0)
        inputs = [self._input_of(driver, seat, timeline.shown) for seat, driver in enumerate(self._drivers)]
        changes = self._take_changes()
        timeline.advance(inputs, [pack_changes(changes)] if changes else [], plain_name(self.names[0]))
        if self._timer:
            self._timer.record(timeline.shown)
        self._players.recorder.update(timeline)
        if self._metronome and (pace := self._metronome.pace(self.pace)) != self.pace:
            self.pace = pace
            self._announce(pace or Pace(TICK_RATE))

    def _with_ghost(self, view: RaceView) -> RaceView:
        ghost = self._ghost
        timer = self._timer
        if ghost is None or timer is None or view.state.standings[0].finished:
            return view
        tick = view.state.tick
        gap = ghost.gap(tick, timer.metres, timer.current)
        return replace(view, ghost=ghost.at(tick, timer.current), ghost_gap=gap, ghost_name=ghost.name)

    def _is_false_start(self, state: State) -> bool:
        lapped = any(car.lap for car in state.cars)
        return self._players.human and not lapped and state.tick < _FALSE_START_TICKS

    def _end(self, ending: Ending) -> None:
        timeline = self._timeline
        state = timeline.agreed_state
        self._conclude(timeline, ending)
        if ending is Ending.LEFT and self._is_false_start(state):
            self._players.recorder.discard(timeline, self.report)
            return
        self._players.recorder.finish(timeline, self.report)
        self._keep_record(state)
        self._score(state, ending)

    def close(self) -> None:
        if self._begun and not self.concluded:
            self._end(Ending.LEFT)
