"""Any tick's state of a replay, in bounded time and memory."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Protocol

from lockstep import Replay

from ...system.fixed import TICK_RATE
from ...worlds.race import Race
from ...worlds.state import State
from .laps import arguments_of, predicted

MOST_KEYFRAMES = 256  # the circuit's take 369 KB each
_LEAST_SPACING_TICKS = 2 * TICK_RATE
_NEAR_TICKS = 8  # a picture from no longer ago than this is a good enough past


class Tape(Protocol):
    state: State
    tick: int
    checked: bool  # whether every tick up to this state was compared with the recording

    @property
    def computed(self) -> int:
        """Seeking is quick up to this tick."""

    def wind(self, target: int, deadline: float = math.inf) -> State:
        """Towards a tick, until the clock passes the deadline."""


class KeyframeTape:
    """Runs from the nearest state that was kept on the way."""

    def __init__(
        self, race: Race, replay: Replay, seekable: bool = True, advance: Callable[[State], State] | None = None
    ) -> None:
        """`advance` takes the place of the checked step."""
        self.state = replay.start(race)
        self.tick = replay.first
        self.computed = replay.first
        self.checked = advance is None
        self.keyframes = [self.state]
        self._first = replay.first
        self._advance = advance or (lambda state: replay.advance(race, state, self.tick + 1))
        if seekable:
            self._spacing = max(_LEAST_SPACING_TICKS, math.ceil((replay.ticks - replay.first) / (MOST_KEYFRAMES - 1)))
        else:
            self._spacing = replay.ticks + 1

    def _tick_of(self, keyframe: int) -> int:
        return self._first + keyframe * self._spacing

    def wind(self, target: int, deadline: float = math.inf) -> State:
        keyframe = min((target - self._first) // self._spacing, len(self.keyframes) - 1)
        if not self._tick_of(keyframe) <= self.tick <= target:
            self.tick = self._tick_of(keyframe)
            self.state = self.keyframes[keyframe]
        while self.tick < target:
            self.state = self._advance(self.state)
            self.tick += 1
            self.computed = max(self.computed, self.tick)
            if self.tick == self._tick_of(len(self.keyframes)):
                self.keyframes.append(self.state)
            if time.perf_counter() > deadline:
                break
        return self.state


class JumpingTape:
    """For a world that predicts: the cars jump to any tick, and only the last few ticks' pictures are made.

    The cars are exact. The pictures after a jump have another past than the race's, so no checksum can match until
    the tape is played from its start again.
    """

    def __init__(self, race: Race, replay: Replay) -> None:
        self._race = race
        self._replay = replay
        self._cars = KeyframeTape(race, replay, advance=partial(predicted, race, replay))  # all share one picture
        self._start = self._cars.state
        self.state = self._start
        self.tick = replay.first
        self.checked = True

    @property
    def computed(self) -> int:
        return self._replay.ticks

    def wind(self, target: int, deadline: float = math.inf) -> State:
        race = self._race
        replay = self._replay
        state = self.state
        if target == replay.first:
            state = self._start
            self.checked = True
        elif target == self.tick + 1 and self.checked:
            state = replay.advance(race, state, target)
        elif self.tick < target <= self.tick + _NEAR_TICKS:
            while state.tick < target - 1:
                state = predicted(race, replay, state)
            state = self._unchecked_step(state)
        elif target != self.tick:
            # From there, the target's step is shown only pictures from after the jump.
            run_up = max(target - race.world.abilities.memory_ticks - 1, replay.first)
            state = self._cars.wind(run_up, deadline)
            if state.tick != run_up:
                return self.state
            while state.tick < target:
                state = self._unchecked_step(state)
        self.state = state
        self.tick = target
        return state

    def _unchecked_step(self, state: State) -> State:
        self.checked = False
        return self._race.world.step(state, *arguments_of(self._race, self._replay, state.tick + 1))


def tape_for(race: Race, replay: Replay, seekable: bool) -> Tape:
    if seekable and race.world.abilities.predicts:
        return JumpingTape(race, replay)
    return KeyframeTape(race, replay, seekable)
