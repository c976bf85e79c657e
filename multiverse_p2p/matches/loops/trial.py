"""What a time trial adds to a race: the best lap to measure against, its ghost, and the medals."""

import contextlib

from lockstep import LockstepError, Terms

from ...system.errors import MultiverseError
from ...system.fixed import TICK_RATE
from ...worlds.race import Race
from ...worlds.state import SUBTICKS
from ..facts.view import Medals, Placing, Split, TrialView
from ..saved.ghost import Ghost
from ..saved.laps import SECTORS, LapTimer
from ..saved.medals import medals_for
from ..saved.records import Course, Record, own_best, table

_SPLIT_SHOWN_SUBTICKS = 3 * TICK_RATE * SUBTICKS


class Trial:
    def __init__(self, race: Race, terms: Terms, course: Course, with_medals: bool) -> None:
        self.ghost: Ghost | None = None  # of our best lap
        self._race = race
        self._course = course
        self._medals: Medals | None = medals_for(race, terms, course) if with_medals else None
        self._record: Record | None = None
        self._table: tuple[Placing, ...] = ()

    def read_table(self) -> None:
        self._table = tuple(Placing(record.name, record.lap, record.own) for record in table(self._course))

    def begin(self) -> None:
        self.read_table()
        record = own_best(self._course)
        if record == self._record:
            return
        self._record = record
        self.ghost = None
        if record and record.replay:
            with contextlib.suppress(LockstepError, MultiverseError):  # a damaged copy costs only the ghost
                self.ghost = Ghost(self._race, record.replay, record.seat, one_lap=True)

    def view(self, timer: LapTimer, tick: int) -> TrialView:
        lap = timer.current
        earlier = timer.laps
        if timer.laps and not lap.splits and tick * SUBTICKS < lap.started + _SPLIT_SHOWN_SUBTICKS:
            lap = timer.laps[-1]
            earlier = timer.laps[:-1]
        known = [*earlier, self.ghost.best_lap] if self.ghost and self.ghost.best_lap else earlier
        best = min((one for one in known if len(one.splits) == SECTORS), key=lambda one: one.time, default=None)
        splits = tuple(Split(time, time - best.splits[i] if best else None) for i, time in enumerate(lap.splits))
        fresh = bool(splits) and tick * SUBTICKS < lap.started + splits[-1].time + _SPLIT_SHOWN_SUBTICKS
        return TrialView(timer.current.started, splits, fresh, self._medals, self._table)
