"""A time trial: one car, the best lap to measure against, its ghost, and the medals."""

import contextlib
from dataclasses import replace

from lockstep import Ending, LockstepError, Terms

from ...system.errors import MultiverseError
from ...system.fixed import TICK_RATE
from ...worlds.race import Race, controls_in
from ...worlds.state import SUBTICKS, State
from ..facts.choices import Choices
from ..facts.events import Announce
from ..facts.report import MatchReport
from ..facts.view import Placing, Split, TrialView
from ..saved.ghost import Ghost, read_ghost
from ..saved.laps import SECTORS, LapTimer
from ..saved.medals import medals_for
from ..saved.records import Record, course_of, own_ghost, table
from .offline import OfflineMatch, Players, V

_SPLIT_SHOWN_SUBTICKS = 3 * TICK_RATE * SUBTICKS
_RETRY_HOLD_TICKS = TICK_RATE  # the countdown, after the first


class TrialMatch(OfflineMatch):
    def __init__(
        self, race: Race, report: MatchReport, announce: Announce, players: Players, choices: Choices, terms: Terms
    ) -> None:
        super().__init__(race, report, announce, players, choices, terms)
        self.shows_best_lap = True  # as the ghost, when no other is given
        self._course = course_of(self.world.bundle.identity, terms)
        with_medals = players.paced and players.recorder.keeps and not choices.rules
        self._medals = medals_for(self.race, terms, self._course) if with_medals else None
        self._best: Record | None = None
        self._best_ghost: Ghost | None = None
        self._this_run: Ghost | None = None  # it takes the best lap's place once it has a better one
        self._table: tuple[Placing, ...] = ()

    def _read_table(self) -> None:
        self._table = tuple(Placing(record.name, record.lap, record.own) for record in table(self._course))

    def _read_best(self) -> None:
        record = own_ghost(self._course)
        if record == self._best:
            return
        self._best = record
        self._best_ghost = None
        if record and record.replay:
            with contextlib.suppress(LockstepError, MultiverseError):  # a damaged copy costs only the ghost
                self._best_ghost = read_ghost(self.race, record.replay, record.seat, one_lap=True)

    def _begin(self) -> None:
        super()._begin()
        self._read_table()
        self._read_best()
        self._this_run = None
        if self.shows_best_lap and not self._ghost:
            self._ghost = self._best_ghost
            self._this_run = Ghost(self.race, self._timeline.shown, self._driven_again, 0, self.names[0], one_lap=True)

    def _driven_again(self, state: State) -> State:
        inputs = self._timeline.ledger.at(state.tick + 1)
        return self.world.predict(state, controls_in(inputs), self.race.changes_in(inputs.events))

    def _tick(self) -> None:
        super()._tick()
        if run := self._this_run:
            run.record(self._timeline.shown)
            to_beat = self._ghost and self._ghost.best_lap
            if run.best_lap and (not to_beat or run.best_lap.time < to_beat.time):
                self._ghost = run

    def _next_race(self) -> None:
        """It is the same every time."""
        self.close()
        self._line_up(self._timeline.terms, _RETRY_HOLD_TICKS)

    def _score(self, state: State, ending: Ending) -> None:
        self._read_table()

    def _completed(self, view: V) -> V:
        assert self._timer
        return replace(view, trial=self._trial_view(self._timer, view.state.tick * SUBTICKS))

    def _trial_view(self, timer: LapTimer, now: int) -> TrialView:
        lap = timer.current
        earlier = timer.laps
        if timer.laps and not lap.splits and now < lap.started + _SPLIT_SHOWN_SUBTICKS:
            lap = timer.laps[-1]
            earlier = timer.laps[:-1]
        ghost = self._best_ghost
        known = [*earlier, ghost.best_lap] if ghost and ghost.best_lap else earlier
        best = min((one for one in known if len(one.splits) == SECTORS), key=lambda one: one.time, default=None)
        splits = tuple(Split(time, time - best.splits[i] if best else None) for i, time in enumerate(lap.splits))
        fresh = bool(splits) and now < lap.started + splits[-1].time + _SPLIT_SHOWN_SUBTICKS
        return TrialView(timer.current.started, splits, fresh, self._medals, self._table)
