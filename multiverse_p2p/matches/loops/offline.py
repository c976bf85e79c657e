"""A match with no network: one machine drives every seat."""

import queue
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lockstep import Ending, EventKind, Timeline, plain_name

from ...drivers.bots import Driver, make_bot
from ...system.fixed import TICK_RATE
from ...worlds.changes import AnyChange
from ...worlds.protocols import CarWorld
from ...worlds.race import Race
from ...worlds.state import State
from ..facts.choices import Choices
from ..facts.events import CHANGE_NOT_MADE, Announce, PeerNotice
from ..facts.names import bot_name
from ..facts.report import Report
from ..facts.room import Happening
from ..facts.series import Entry, Series
from ..facts.view import Sequel, View
from ..saved.ghost import Ghost
from ..saved.laps import LapTimer
from ..saved.recording import Recorder
from ..saved.records import course_of
from .match import Command, MakeDriver, Match, Metronome, countdown_s
from .trial import Trial

_FALSE_START_TICKS = 10 * TICK_RATE  # a race that is left sooner leaves no replay
_RETRY_HOLD_TICKS = TICK_RATE  # a trial's countdown, after the first


@dataclass(frozen=True)
class Players:
    """Whoever sits at this machine. They have the first seats, and bots the rest."""

    names: Sequence[str]
    make_driver: MakeDriver
    human: bool  # anything else sets no records, and goes on through a series without being asked


class LocalMatch(Match):
    def __init__(
        self,
        race: Race,
        report: Report,
        announce: Announce,
        *,
        players: Players,
        choices: Choices,
        seed: int,
        recorder: Recorder,
        paced: bool,
        tick_limit: int = 0,
        trial: bool = False,
        ghost: Ghost | None = None,
        own_ghost: bool = True,
    ) -> None:
        """A trial with no `ghost` has that of our best lap, if `own_ghost`."""
        terms = choices.terms(seed, tick_limit)
        race = race.for_terms(terms)
        super().__init__(race, report, (0,), announce)
        self.choices = choices
        self._players = players
        self._recorder = recorder
        self._metronome = Metronome() if paced else None
        self._given_ghost = ghost
        self._own_ghost = own_ghost
        self._ghost: Ghost | None = None
        self._trial: Trial | None = None
        if trial:
            course = course_of(race.world.bundle.identity, terms)
            self._trial = Trial(race, terms, course, with_medals=paced and recorder.keeps)
        self._timeline: Timeline[State] = Timeline(race, terms)
        self._series = Series(choices.races)
        self._drivers: list[Driver] = []
        self._timer: LapTimer | None = None
        self._changes: queue.SimpleQueue[AnyChange] = queue.SimpleQueue()
        self._happenings: list[Happening] = []
        self._hold_ticks = terms.countdown_ticks
        self._begun = False
        self._paused = False
        self._in_menu = False
        self.seats = tuple(range(choices.people))
        self.view = View(self.world, self._timeline.shown, self.seats, track=race.track)

    def choose(self, choices: Choices) -> None:
        """For the next race. From any thread."""
        self.choices = choices

    def change_world(self, change: AnyChange) -> None:
        if self.world.takes(change) and not self._trial:
            self._changes.put(change)

    @property
    def _may_change_conditions(self) -> bool:
        return self.world.abilities.conditions and not self._trial

    @property
    def done(self) -> bool:
        return self.concluded and not self._series.under_way

    def _begin(self) -> None:
        timeline = self._timeline
        world = self.world
        choices = self.choices
        seed = timeline.terms.seed
        self._begun = True
        self._paused = False
        self._happenings = []
        self.seats = tuple(range(choices.people))
        self.people = self.seats if self._players.human and self._recorder.keeps else ()
        self.report.seat = 0
        names = [*self._players.names, *[""] * choices.race_seats][: len(self.seats)]
        names += [bot_name(choices.bot) if world.abilities.cars else ""] * choices.bots
        self._restart(names, timeline.terms)
        self._drivers = [self._players.make_driver(seed, seat) for seat in self.seats]
        self._drivers += [
            make_bot(world, seat, choices.bot, seed) for seat in range(len(self.seats), choices.race_seats)
        ]
        self._timer = LapTimer(world, timeline.shown, 0) if isinstance(world, CarWorld) else None
        ghost = self._given_ghost
        self._ghost = ghost if ghost and ghost.suits(self.race) else None
        if self._trial:
            self._trial.begin()
            if self._own_ghost and not self._ghost:
                self._ghost = self._trial.ghost
        self._recorder.begin(timeline, names)

    def _next_race(self) -> None:
        """A trial is the same every time, and so is a race of a series that was not run to its end."""
        before = self._timeline.terms
        moves_on = not self._trial and (self.concluded or self.choices.races == 1)
        self.close()
        series = self._series
        races = self.choices.races
        self._series = replace(series, races=races) if series.under_way and series.scored < races else Series(races)
        terms = self.choices.terms((before.seed + 1) % 2**64 if moves_on else before.seed, before.tick_limit)
        self._use_race(self.race.for_terms(terms))
        self._timeline = Timeline(self.race, terms)
        self._hold_ticks = _RETRY_HOLD_TICKS if self._trial else terms.countdown_ticks
        self._begun = False

    def _handle_command(self, command: Command, amount: float) -> None:
        if command is Command.MENU:
            self._in_menu = bool(amount)
        elif command is Command.PAUSE and self._begun:
            self._paused = not self._paused
        elif command is Command.REMATCH:
            self._next_race()

    def _advance(self) -> bool:
        if self.concluded and self._series.under_way and not self._players.human:
            self._next_race()
        timeline = self._timeline
        if not self._begun:
            self._begin()
        if self._metronome:
            self._metronome.wait()
        if self.concluded:
            self._refuse_changes()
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
        inputs = [driver(timeline.shown).to_bytes() for driver in self._drivers]
        changes = [self._changes.get() for _ in range(min(self._changes.qsize(), 1))]  # the rest wait their turn
        timeline.advance(inputs, [change.to_bytes() for change in changes], plain_name(self.names[0]))
        for change in changes:
            self._happenings.append(Happening(timeline.head, EventKind.INPUT, self.names[0], None, change))
        if self._timer:
            self._timer.record(timeline.shown)
        self._recorder.update(timeline)

    def _refuse_changes(self) -> None:
        while not self._changes.empty():
            self._changes.get()
            self._announce(PeerNotice(CHANGE_NOT_MADE))

    def _with_ghost(self, view: View) -> View:
        ghost = self._ghost
        timer = self._timer
        if ghost is None or timer is None or view.state.standings[0].finished:
            return view
        tick = view.state.tick
        gap = ghost.gap(tick, timer.metres, timer.current)
        return replace(view, ghost=ghost.at(tick, timer.current), ghost_gap=gap, ghost_name=ghost.name)

    def _completed(self, view: View) -> View:
        return replace(
            view,
            choices=self.choices,
            series=self._series,
            happenings=tuple(self._happenings),
            may_change_conditions=self._may_change_conditions,
            trial=self._trial.view(self._timer, view.state.tick) if self._trial and self._timer else None,
        )

    def _is_false_start(self, state: State) -> bool:
        lapped = any(car.lap for car in state.cars)
        return self._players.human and not lapped and state.tick < _FALSE_START_TICKS

    def _end(self, ending: Ending) -> None:
        timeline = self._timeline
        state = timeline.agreed_state
        self._refuse_changes()
        self._conclude(timeline, ending)
        if ending is Ending.LEFT and self._is_false_start(state):
            self._recorder.discard(timeline, self.report)
            return
        self._recorder.finish(timeline, self.report)
        self._keep_record(state)
        if self._trial:
            self._trial.read_table()
        elif ending is Ending.FINISHED:
            self._series = self._series.after([Entry(str(seat), self.names[seat]) for seat in self._ranking(state)])
            self.choices = self.choices.after_race(self._ranking(state), self.world.abilities)
            if self._series.races > 1:
                self._announce(self._series)

    def _ranking(self, state: State) -> Sequence[int]:
        return self.world.ranking(state) if isinstance(self.world, CarWorld) else ()

    def close(self) -> None:
        if self._begun and not self.concluded:
            self._end(Ending.LEFT)
