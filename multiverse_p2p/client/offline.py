"""Matches with no network: one machine drives both seats, or plays a replay."""

from dataclasses import replace

from lockstep import Ending, Replay, Terms
from lockstep.timeline import Timeline

from ..world.fixed import SEATS
from ..world.race import Race
from .match import Command, MakeDriver, Match, Metronome, Report, View, countdown, verdict
from .recording import Recorder


class LocalMatch(Match):
    def __init__(
        self,
        race: Race,
        report: Report,
        seats: tuple[int, ...],
        terms: Terms,
        make_driver: MakeDriver,
        recorder: Recorder,
        paced: bool,
    ) -> None:
        super().__init__(race, report, seats)
        self._make_driver, self._recorder = make_driver, recorder
        self._metronome = Metronome() if paced else None
        self._begin(terms)

    def _begin(self, terms: Terms) -> None:
        self._restart()
        self._timeline, self._hold, self._paused = Timeline(self.race, terms), terms.countdown_ticks, False
        self._drivers = [self._make_driver(terms.seed, seat) for seat in range(SEATS)]
        self._recorder.begin(self._timeline)

    def _obey(self, command: Command) -> None:
        if command is Command.PAUSE:
            self._paused = not self._paused
        elif command is Command.REMATCH and self.concluded:
            self._begin(replace(self._timeline.terms, seed=self._timeline.terms.seed + 1))

    def _advance(self) -> bool:
        timeline = self._timeline
        if self._metronome:
            self._metronome.wait()
        if self.concluded:
            self.view = self._results(timeline.shown, "Enter: race again")
            return True
        if self._paused:
            self.view = self._race_view(timeline, "Paused", "P: go on")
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
        self.view = self._race_view(timeline, countdown(self._hold, timeline.head))
        if timeline.finished:
            self._end(Ending.FINISHED)
        return True

    def _end(self, ending: Ending) -> None:
        self._conclude(self._timeline, ending, None)
        self._recorder.finish(self._timeline, self.report)

    def close(self) -> None:
        if not self.concluded:
            self._end(Ending.LEFT)


class ReplayMatch(Match):
    """A replay runs through the same step as a race, and every tick is checked."""

    def __init__(self, race: Race, report: Report, replay: Replay, paced: bool) -> None:
        super().__init__(race, report, (0,))
        self._replay, self._states = replay, replay.states(race)
        self._state, self._paused = next(self._states), False
        self._metronome = Metronome() if paced else None

    def _obey(self, command: Command) -> None:
        super()._obey(command)
        self._paused ^= command is Command.PAUSE

    def _advance(self) -> bool:
        if self._metronome:
            self._metronome.wait()
        cut_short = ("The replay was cut short here",) if self._replay.outcome is None else ()
        if self._state.tick < self._replay.ticks:
            self._start_signal(0)
            if not self._paused:
                self._state = next(self._states)
            lines = (verdict(self._state, self._state.winner, ""),) if self._state.winner is not None else ()
            self.view = View(self._state, self.seats, "Paused" if self._paused else "", lines)
            return True
        if not self.concluded:
            outcome, winner = self._replay.outcome or {}, self._state.winner
            reason = outcome.get("end_reason")
            reason = (
                reason if reason in ("finished", "tick_limit", "forfeit", "left", "lost", "desync") else "cut_short"
            )
            if winner is None and reason in ("forfeit", "left") and outcome.get("winner") in range(SEATS):
                winner = int(outcome["winner"])
            self._score(self._state, self._state.checksum(), reason, winner)
            for line in cut_short:
                print(line, flush=True)
        self.view = self._results(self._state, *cut_short)
        return True

    def close(self) -> None:
        if not self.concluded:
            self.report.ticks, self.report.checksum = self._state.tick, f"{self._state.checksum():016x}"
