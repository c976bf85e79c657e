"""Watching a replay. It runs through the same step as a race, and every tick that is played in order is checked."""

import time
from dataclasses import replace
from itertools import chain
from pathlib import Path

from lockstep import Replay, plain_name

from ...system.fixed import TICK_RATE
from ...worlds.race import Race
from ...worlds.state import State
from ..facts.events import Announce, JoinedTable, ReplayCutShort, unheard
from ..facts.report import MatchReport
from ..facts.room import happenings_in, reported_changes, starting_happenings
from ..facts.view import CourseView, Playback, ResultsView, Sequel
from ..saved.recording import names_in
from ..saved.records import enter_replay
from ..saved.tape import tape_for
from .match import Command, MatchLoop, Metronome

SPEEDS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_SEEK_SLICE_S = 0.15  # drawing more often would slow a long seek
_PLAY_SLICE_S = 0.8 / TICK_RATE
_ENDINGS = ("finished", "tick_limit", "forfeit", "left", "host_left", "lost", "desync")


class ReplayMatch(MatchLoop):
    def __init__(
        self,
        race: Race,
        report: MatchReport,
        replay: Replay,
        paced: bool,
        announce: Announce = unheard,
        path: Path | None = None,
    ) -> None:
        """With its `path`, its people join the table of best laps once every tick has been checked."""
        replay.configure(race)  # raises if the replay does not suit this world
        race = race.for_terms(replay.terms)
        super().__init__(race, report, (0,), announce)
        self.tape = tape_for(race, replay, seekable=paced)
        self.ticks = range(replay.first, replay.ticks + 1)
        self._path = path
        self._replay = replay
        self._metronome = Metronome() if paced else None
        self._position = float(replay.first)  # the tick that is wanted, which slow motion leaves between two
        self._notch = SPEEDS.index(1)
        self._paused = False
        self._in_menu = False
        self._seeking = False
        self._restart(names_in(replay, race.seats), replay.terms)
        host = plain_name(replay.about.get("host", "")) or self.names[0]
        self.happenings = starting_happenings(replay.terms, host, self.names)
        self.happenings += happenings_in(race, chain.from_iterable(replay.events.values()), self.names)
        if paced and self.happenings:
            self.world.expect_changes(self.tape.state)
        self.view = self._view(self.tape.state)

    def _handle_command(self, command: Command, amount: float) -> None:
        super()._handle_command(command, amount)
        first = self._replay.first
        last = self._replay.ticks
        if command is Command.MENU:
            self._in_menu = bool(amount)
        elif command is Command.SPEED:
            self._notch = min(max(self._notch + int(amount), 0), len(SPEEDS) - 1)
        elif command is Command.REMATCH or (command is Command.PAUSE and self._position == last):
            self._paused = False
            self._begin_seek(first)
        elif command is Command.PAUSE:
            self._paused = not self._paused
        elif command is Command.SEEK:
            self._begin_seek(first + amount * (last - first))
        elif command is Command.SKIP:
            self._begin_seek(int(self._position) + amount)
        elif command is Command.STEP:
            self._paused = True
            self._begin_seek(int(self._position) + amount)

    def _begin_seek(self, tick: float) -> None:
        self._position = min(max(round(tick), self._replay.first), self._replay.ticks)
        self._seeking = True

    def seek(self, tick: int) -> None:
        """At once, and to a pause."""
        self._paused = True
        self._begin_seek(tick)
        while self._seeking:
            self._advance()

    def _advance(self) -> bool:
        replay = self._replay
        tape = self.tape
        speed = 0 if self._paused or self._in_menu else SPEEDS[self._notch]
        if self._seeking:
            tape.wind(int(self._position), time.perf_counter() + _SEEK_SLICE_S)
            self._seeking = tape.tick != int(self._position)
        else:
            self._play(speed)
        view: CourseView
        if tape.tick < replay.ticks:
            view = replace(self._view(tape.state), winner=tape.state.winner, moving=speed > 0 and not self._seeking)
        else:
            view = self._end_view(tape.state)
        playback = Playback(replay.first, replay.ticks, tape.computed, speed)
        self.view = replace(view, playback=playback, happenings=tuple(self.happenings))
        return True

    def _play(self, speed: float) -> None:
        if self._metronome:
            self._metronome.wait()
        self._start_timing(self._replay.first)
        self._position = min(self._position + speed, self._replay.ticks)
        self.tape.wind(int(self._position), time.perf_counter() + _PLAY_SLICE_S)
        if self.tape.tick < int(self._position):  # this machine cannot keep up the speed
            self._position = self.tape.tick

    def _end_view(self, state: State) -> ResultsView:
        if not self.concluded:
            self._conclude_replay(state)
        return self._results_view(state, Sequel.CUT_SHORT if self._replay.outcome is None else Sequel.NOTHING)

    def _conclude_replay(self, state: State) -> None:
        outcome = self._replay.outcome or {}
        reason = outcome["end_reason"] if outcome.get("end_reason") in _ENDINGS else "cut_short"
        winner = state.winner
        if winner is None and reason in ("forfeit", "left") and outcome.get("winner") in range(self.race.seats):
            winner = int(outcome["winner"])
        self._report_result(state, self.race.checksum(state) if self.tape.checked else None, reason, winner)
        if self._replay.outcome is None:
            self._announce(ReplayCutShort())
        if self._path and self.tape.checked:
            for record in enter_replay(self.race, self._path, self._replay, state, self._announce):
                self._announce(JoinedTable(record.name, record.lap))

    def close(self) -> None:
        if not self.concluded:
            self.report.ticks = self.tape.tick
            self.report.changes = reported_changes(self.happenings, self.tape.tick)
            self.report.checksum = f"{self.race.checksum(self.tape.state):016x}" if self.tape.checked else None
