"""Watching a replay. It runs through the same step as a race, and every tick is checked."""

import math
import time
from dataclasses import replace

from lockstep import Replay

from ..system.fixed import TICK_RATE
from ..worlds.race import Race
from ..worlds.state import State
from .events import Announce, ReplayCutShort, unheard
from .match import Command, Match, Metronome
from .recording import names_in
from .report import Report
from .view import Playback, Sequel, View

SPEEDS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
MOST_KEYFRAMES = 256  # the circuit's take 369 KB each
_LEAST_SPACING_TICKS = 2 * TICK_RATE
_SEEK_SLICE_S = 0.15  # drawing more often would slow a long seek
_PLAY_SLICE_S = 0.8 / TICK_RATE
_ENDINGS = ("finished", "tick_limit", "forfeit", "left", "lost", "desync")


class Tape:
    """Any tick's state, from the nearest one that was kept on the way."""

    def __init__(self, race: Race, replay: Replay, seekable: bool = True) -> None:
        self._race = race
        self._replay = replay
        self.state = replay.start(race)
        self.tick = replay.first
        self.computed = replay.first
        self.keyframes = [self.state]
        if seekable:
            self._spacing = max(_LEAST_SPACING_TICKS, math.ceil((replay.ticks - replay.first) / (MOST_KEYFRAMES - 1)))
        else:
            self._spacing = replay.ticks + 1

    def _tick_of(self, keyframe: int) -> int:
        return self._replay.first + keyframe * self._spacing

    def wind(self, target: int, deadline: float = math.inf) -> State:
        """Towards a tick, until the clock passes the deadline."""
        keyframe = min((target - self._replay.first) // self._spacing, len(self.keyframes) - 1)
        if not self._tick_of(keyframe) <= self.tick <= target:
            self.tick = self._tick_of(keyframe)
            self.state = self.keyframes[keyframe]
        while self.tick < target:
            self.state = self._replay.advance(self._race, self.state, self.tick + 1)
            self.tick += 1
            self.computed = max(self.computed, self.tick)
            if self.tick == self._tick_of(len(self.keyframes)):
                self.keyframes.append(self.state)
            if time.perf_counter() > deadline:
                break
        return self.state


class ReplayMatch(Match):
    def __init__(self, race: Race, report: Report, replay: Replay, paced: bool, announce: Announce = unheard) -> None:
        replay.configure(race)  # raises if the replay does not suit this world
        race = race.for_terms(replay.terms)
        super().__init__(race, report, (0,), announce)
        self.tape = Tape(race, replay, seekable=paced)
        self._replay = replay
        self._metronome = Metronome() if paced else None
        self._position = float(replay.first)  # the tick that is wanted, which slow motion leaves between two
        self._notch = SPEEDS.index(1)
        self._paused = False
        self._in_menu = False
        self._seeking = False
        self._restart(names_in(replay, race.seats))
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
        if tape.tick < replay.ticks:
            view = replace(self._view(tape.state), winner=tape.state.winner, moving=speed > 0 and not self._seeking)
        else:
            view = self._end_view(tape.state)
        self.view = replace(view, playback=Playback(replay.first, replay.ticks, tape.computed, speed))
        return True

    def _play(self, speed: float) -> None:
        if self._metronome:
            self._metronome.wait()
        self._start_timing(self._replay.first)
        self._position = min(self._position + speed, self._replay.ticks)
        self.tape.wind(int(self._position), time.perf_counter() + _PLAY_SLICE_S)
        if self.tape.tick < int(self._position):  # this machine cannot keep up the speed
            self._position = self.tape.tick

    def _end_view(self, state: State) -> View:
        if not self.concluded:
            self._conclude_replay(state)
        return self._results_view(state, Sequel.CUT_SHORT if self._replay.outcome is None else Sequel.NOTHING)

    def _conclude_replay(self, state: State) -> None:
        outcome = self._replay.outcome or {}
        reason = outcome["end_reason"] if outcome.get("end_reason") in _ENDINGS else "cut_short"
        winner = state.winner
        if winner is None and reason in ("forfeit", "left") and outcome.get("winner") in range(self.race.seats):
            winner = int(outcome["winner"])
        self._report_result(state, self.race.checksum(state), reason, winner)
        if self._replay.outcome is None:
            self._announce(ReplayCutShort())

    def close(self) -> None:
        if not self.concluded:
            self.report.ticks = self.tape.tick
            self.report.checksum = f"{self.race.checksum(self.tape.state):016x}"
