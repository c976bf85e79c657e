"""A match with no network: one machine drives both seats."""

from collections.abc import Sequence
from dataclasses import replace

from lockstep import Ending, Terms, Timeline

from ..system.fixed import SEATS, TICK_RATE
from ..worlds.painter import GhostCar
from ..worlds.race import Race
from .ghost import Ghost
from .match import Command, MakeDriver, Match, Metronome, Report
from .recording import Recorder
from .telemetry import Trail
from .view import View, countdown


class LocalMatch(Match):
    def __init__(
        self,
        race: Race,
        report: Report,
        seats: tuple[int, ...],
        terms: Terms,
        names: Sequence[str],
        make_driver: MakeDriver,
        recorder: Recorder,
        paced: bool,
        ghost: Ghost | None = None,
    ) -> None:
        super().__init__(race, report, seats)
        self._make_driver, self._recorder, self._given_names = make_driver, recorder, names
        self._metronome, self._in_menu = Metronome() if paced else None, False
        self._ghost = (ghost, Trail(race.world.track)) if ghost and race.world.track else None
        self._timeline, self._begun = Timeline(race, terms), False

    def _begin(self) -> None:
        terms, self._begun = self._timeline.terms, True
        self._restart(self._given_names)
        self._hold, self._paused = terms.countdown_ticks, False
        self._drivers = [self._make_driver(terms.seed, seat) for seat in range(SEATS)]
        self._recorder.begin(self._timeline, self._given_names)

    def _obey(self, command: Command, amount: float) -> None:
        if command is Command.MENU:
            self._in_menu = bool(amount)
        elif command is Command.PAUSE and self._begun:
            self._paused = not self._paused
        elif command is Command.REMATCH:
            self.close()
            terms = self._timeline.terms
            self._timeline, self._begun = Timeline(self.race, replace(terms, seed=(terms.seed + 1) % 2**64)), False

    def _advance(self) -> bool:
        timeline = self._timeline
        if not self._begun:
            self._begin()
        if self._metronome:
            self._metronome.wait()
        if self.concluded:
            self.view = self._results(timeline.shown, "Enter: race again      Esc: menu")
            return True
        if self._paused or self._in_menu:
            self.view = self._haunted(self._race_view(timeline, "Paused", "P: go on"))
            return True
        if self._hold:
            self._hold -= 1
        else:
            self._start_signal(0)
            for inputs, driver in zip(timeline.ledger.inputs, self._drivers, strict=True):
                inputs += driver(timeline.shown).to_bytes()
            timeline.simulate(timeline.head + 1, 1)
            timeline.agree(timeline.head)
            self._recorder.update(timeline)
        self.view = self._haunted(self._race_view(timeline, countdown(self._hold, timeline.head, TICK_RATE)))
        if timeline.finished:
            self._end(Ending.FINISHED)
        return True

    def _haunted(self, view: View) -> View:
        if self._ghost is None:
            return view
        ghost, trail = self._ghost
        if (past := ghost.at(view.state.tick)) is None:
            return view
        trail.follow(past, ghost.seat)
        return replace(view, ghost=GhostCar(past, ghost.seat), ghost_gap=self._trails[0].gap(trail))

    def _end(self, ending: Ending) -> None:
        self._conclude(self._timeline, ending, None)
        self._recorder.finish(self._timeline, self.report)
        self._keep_record(self._timeline.agreed_state)

    def close(self) -> None:
        if self._begun and not self.concluded:
            self._end(Ending.LEFT)
