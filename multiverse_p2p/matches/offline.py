"""A match with no network: one machine drives every seat."""

from collections.abc import Sequence
from dataclasses import replace

from lockstep import Ending, Terms, Timeline

from ..drivers.bots import Driver
from ..system.fixed import TICK_RATE
from ..worlds.race import Race
from .events import Announce
from .ghost import Ghost
from .match import Command, MakeDriver, Match, Metronome, countdown_s
from .recording import Recorder
from .report import Report
from .view import Sequel, View


class LocalMatch(Match):
    def __init__(
        self,
        race: Race,
        report: Report,
        announce: Announce,
        *,
        seats: tuple[int, ...],
        terms: Terms,
        names: Sequence[str],
        make_driver: MakeDriver,
        recorder: Recorder,
        paced: bool,
        ghost: Ghost | None = None,
    ) -> None:
        super().__init__(race, report, seats, announce)
        self._given_names = names
        self._make_driver = make_driver
        self._recorder = recorder
        self._metronome = Metronome() if paced else None
        self._ghost = ghost
        self._timeline = Timeline(race, terms)
        self._drivers: list[Driver] = []
        self._hold_ticks = 0
        self._begun = False
        self._paused = False
        self._in_menu = False

    def _begin(self) -> None:
        terms = self._timeline.terms
        self._begun = True
        self._paused = False
        self._hold_ticks = terms.countdown_ticks
        self._restart(self._given_names)
        self._drivers = [self._make_driver(terms.seed, seat) for seat in range(self.race.seats)]
        self._recorder.begin(self._timeline, self._given_names)

    def _handle_command(self, command: Command, amount: float) -> None:
        if command is Command.MENU:
            self._in_menu = bool(amount)
        elif command is Command.PAUSE and self._begun:
            self._paused = not self._paused
        elif command is Command.REMATCH:
            self.close()
            terms = self._timeline.terms
            self._timeline = Timeline(self.race, replace(terms, seed=(terms.seed + 1) % 2**64))
            self._begun = False

    def _advance(self) -> bool:
        timeline = self._timeline
        if not self._begun:
            self._begin()
        if self._metronome:
            self._metronome.wait()
        if self.concluded:
            self.view = self._results_view(timeline.shown, Sequel.RACE_AGAIN)
            return True
        if self._paused or self._in_menu:
            self.view = self._with_ghost(self._race_view(timeline, paused=True))
            return True
        if self._hold_ticks:
            self._hold_ticks -= 1
        else:
            self._tick()
        view = self._with_ghost(self._race_view(timeline))
        self.view = replace(view, countdown_s=countdown_s(self._hold_ticks, timeline.head, TICK_RATE))
        if timeline.finished:
            self._end(Ending.FINISHED)
        return True

    def _tick(self) -> None:
        timeline = self._timeline
        self._start_timing(0)
        timeline.advance([driver(timeline.shown).to_bytes() for driver in self._drivers])
        self._recorder.update(timeline)

    def _with_ghost(self, view: View) -> View:
        if self._ghost is None or (car := self._ghost.at(view.state.tick)) is None:
            return view
        return replace(view, ghost=car, ghost_gap=self._trails[0].gap_to(self._ghost.trail))

    def _end(self, ending: Ending) -> None:
        self._conclude(self._timeline, ending)
        self._recorder.finish(self._timeline, self.report)
        self._keep_record(self._timeline.agreed_state)

    def close(self) -> None:
        if self._begun and not self.concluded:
            self._end(Ending.LEFT)
