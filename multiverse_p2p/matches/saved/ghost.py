"""A car from a replay, driven again beside a race. It has states of its own, so it cannot touch the race's."""

from pathlib import Path

import numpy as np

from lockstep import read_replay

from ...system.errors import MultiverseError
from ...system.fixed import TICK_RATE
from ...worlds.painter import GhostCar
from ...worlds.protocols import with_cars
from ...worlds.race import Race, track_in
from ...worlds.state import SUBTICKS, State
from ..facts.view import Gap
from .laps import Lap, LapTimer, last_fair_tick, predicted, predicted_states
from .recording import check_world, names_in

BEST = "best"
NONE = "none"
_MOST_TICKS = 30 * 60 * TICK_RATE
_WHOLE_RACE = Lap(0, 0.0)


class Ghost:
    def __init__(self, race: Race, path: Path, seat: int | None, one_lap: bool) -> None:
        """With no seat, it is the winner. With `one_lap`, it drives its best lap afresh on each of ours."""
        world = race.world
        if not world.abilities.cars:
            raise MultiverseError(f"a ghost needs a world with cars, and '{world.bundle.name}' has none")
        replay = read_replay(path)
        check_world(path, replay, world)
        start = replay.start(race)
        if seat is None:
            winner = (replay.outcome or {}).get("winner")
            seat = int(winner) if winner is not None and winner in range(replay.seats) else 0
        if seat >= replay.seats:
            raise MultiverseError(f"{path} has no seat {seat}; its seats go from 0 to {replay.seats - 1}")
        self.seat = seat
        self.name = names_in(replay, replay.seats)[seat]
        self.track = track_in(replay.terms)
        self.best_lap: Lap | None = None
        self._race = race
        self._replay = replay
        self._one_lap = False
        self._first = start
        self._state = start
        self._last_tick = min(replay.ticks, _MOST_TICKS)
        self._furthest_m = np.maximum.accumulate(self._drive_through(start, one_lap))

    def _drive_through(self, start: State, one_lap: bool) -> list[float]:
        """Finds the best lap, and returns how far the car had come at each tick."""
        timer = LapTimer(with_cars(self._race.world), start, self.seat)
        fair_until = last_fair_tick(self._race, self._replay, self.seat)
        metres = []
        before = start
        lap_start = start
        for state in predicted_states(self._race, self._replay, self._last_tick):
            laps = len(timer.laps)
            timer.record(state)
            metres.append(timer.metres)
            if len(timer.laps) > laps:
                if timer.best is timer.laps[-1] and state.tick <= fair_until:
                    self.best_lap = timer.best
                    if one_lap:
                        self._one_lap = True
                        self._first = lap_start
                        self._last_tick = state.tick
                lap_start = before
            before = state
        return metres

    def suits(self, race: Race) -> bool:
        return (self.track and self.track.identity) == (race.track and race.track.identity)

    def _lead(self, ours: Lap) -> Lap:
        """What to add to our time and distance, to have the ghost's at the same point of a lap."""
        if not (self._one_lap and self.best_lap):
            return _WHOLE_RACE
        return Lap(self.best_lap.started - ours.started, self.best_lap.start_m - ours.start_m)

    def at(self, tick: int, ours: Lap) -> GhostCar[State] | None:
        """With no picture made for it. None once it has ended."""
        tick = max(tick + round(self._lead(ours).started / SUBTICKS), self._first.tick)
        if tick > self._last_tick:
            return None
        state = self._state if self._first.tick <= self._state.tick <= tick else self._first
        while state.tick < tick:
            state = predicted(self._race, self._replay, state)
        self._state = state
        return GhostCar(state, self.seat)

    def gap(self, tick: int, metres: float, ours: Lap) -> Gap | None:
        """From when the ghost passed the place where we are."""
        lead = self._lead(ours)
        metres += lead.start_m
        furthest_m = self._furthest_m
        after = int(np.searchsorted(furthest_m, metres))
        if not 0 < after < len(furthest_m):
            return None
        passed = after - (furthest_m[after] - metres) / (furthest_m[after] - furthest_m[after - 1])
        ghosts_tick = tick + lead.started / SUBTICKS
        ahead_m = float(np.interp(ghosts_tick, np.arange(len(furthest_m)), furthest_m)) - metres
        return Gap(self.seat, ahead_m, float(ghosts_tick - passed) / TICK_RATE)
