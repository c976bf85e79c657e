"""Watching a replay. It runs through the same step as a race, and every tick is checked."""

import math
import time
from dataclasses import replace

from lockstep import Replay

from ..system.fixed import SEATS, TICK_RATE
from ..worlds.race import Race
from ..worlds.state import State
from .match import Command, Match, Metronome, Report
from .recording import names_in
from .view import Playback, verdict

SPEEDS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
MOST_KEYFRAMES = 256  # of 369 KB each
_LEAST_SPACING_TICKS = 2 * TICK_RATE
_SEEK_SLICE_S = 0.15  # drawing more often would slow a long seek
_ENDINGS = ("finished", "tick_limit", "forfeit", "left", "lost", "desync")
CUT_SHORT = "The replay was cut short here"


class Tape:
    """Any tick's state, from the nearest one that was kept on the way."""

    def __init__(self, race: Race, replay: Replay, seekable: bool = True) -> None:
        self._race, self._replay = race, replay
        self.state = replay.start(race)
        self.tick = self.computed = replay.first
        spacing = max(_LEAST_SPACING_TICKS, math.ceil((replay.ticks - replay.first) / (MOST_KEYFRAMES - 1)))
        self._spacing, self.keyframes = spacing if seekable else replay.ticks + 1, [self.state]

    def wind(self, target: int, deadline: float = math.inf) -> State:
        """Towards a tick, until the clock passes the deadline."""
        first = self._replay.first
        index = min((target - first) // self._spacing, len(self.keyframes) - 1)
        if not first + index * self._spacing <= self.tick <= target:
            self.tick, self.state = first + index * self._spacing, self.keyframes[index]
        while self.tick < target:
            self.state = self._replay.advance(self._race, self.state, self.tick + 1)
            self.tick += 1
            self.computed = max(self.computed, self.tick)
            if self.tick == first + len(self.keyframes) * self._spacing:
                self.keyframes.append(self.state)
            if time.perf_counter() > deadline:
                break
        return self.state


class ReplayMatch(Match):
    def __init__(self, race: Race, report: Report, replay: Replay, paced: bool) -> None:
        super().__init__(race, report, (0,))
        self._replay, self.tape = replay, Tape(race, replay, seekable=paced)
        self._metronome = Metronome() if paced else None
        self._position, self._notch = float(replay.first), SPEEDS.index(1)
        self._paused = self._in_menu = self._seeking = False
        self._restart(names_in(replay))
        self.view = self._view(self.tape.state, "")

    def _obey(self, command: Command, amount: float) -> None:
        super()._obey(command, amount)
        first, last = self._replay.first, self._replay.ticks
        if command is Command.MENU:
            self._in_menu = bool(amount)
        elif command is Command.SPEED:
            self._notch = min(max(self._notch + int(amount), 0), len(SPEEDS) - 1)
        elif command is Command.REMATCH or (command is Command.PAUSE and self._position == last):
            self._position, self._paused, self._seeking = first, False, True
        elif command is Command.PAUSE:
            self._paused = not self._paused
        elif command in (Command.SEEK, Command.SKIP, Command.STEP):
            wanted = first + amount * (last - first) if command is Command.SEEK else int(self._position) + amount
            self._position, self._seeking = min(max(round(wanted), first), last), True
            self._paused |= command is Command.STEP

    def seek(self, tick: int) -> None:
        """At once, and to a pause."""
        self._obey(Command.STEP, tick - int(self._position))
        while self._seeking:
            self._advance()

    def _advance(self) -> bool:
        replay, tape = self._replay, self.tape
        if self._metronome and not self._seeking:
            self._metronome.wait()
        speed = 0 if self._paused or self._in_menu else SPEEDS[self._notch]
        if not self._seeking:
            self._start_signal(replay.first)
            self._position = min(self._position + speed, replay.ticks)
        tape.wind(int(self._position), time.perf_counter() + (_SEEK_SLICE_S if self._seeking else 0.8 / TICK_RATE))
        self._seeking &= tape.tick != int(self._position)
        if not self._seeking and tape.tick < int(self._position):  # this machine cannot keep up the speed
            self._position = tape.tick
        state, playback = tape.state, Playback(replay.first, replay.ticks, tape.computed, speed)
        if tape.tick < replay.ticks:
            won = verdict(state, self.names, state.winner, "") if state.winner is not None else ""
            view = replace(self._view(state, "", won), moving=bool(speed) and not self._seeking)
        else:
            if not self.concluded:
                self._conclude_replay(state)
            view = self._results(state, CUT_SHORT if replay.outcome is None else "")
        self.view = replace(view, playback=playback)
        return True

    def _conclude_replay(self, state: State) -> None:
        outcome, winner = self._replay.outcome or {}, state.winner
        reason = outcome["end_reason"] if outcome.get("end_reason") in _ENDINGS else "cut_short"
        if winner is None and reason in ("forfeit", "left") and outcome.get("winner") in range(SEATS):
            winner = int(outcome["winner"])
        self._score(state, state.checksum(), reason, winner)
        if self._replay.outcome is None:
            print(CUT_SHORT, flush=True)

    def close(self) -> None:
        if not self.concluded:
            self.report.ticks, self.report.checksum = self.tape.tick, f"{self.tape.state.checksum():016x}"
