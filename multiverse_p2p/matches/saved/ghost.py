"""A car that is driven again beside a race. It has states of its own, so it cannot touch the race's."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lockstep import read_replay

from ...system.errors import MultiverseError
from ...system.fixed import TICK_RATE
from ...worlds.painter import GhostCar
from ...worlds.protocols import with_cars
from ...worlds.race import Race
from ...worlds.state import SUBTICKS, State
from ..facts.view import Gap
from .laps import Lap, LapTimer, Steward, predicted, predicted_states
from .recording import check_world, names_in

BEST = "best"
NONE = "none"
_MOST_TICKS = 30 * 60 * TICK_RATE
_WHOLE_RACE = Lap(0, 0.0)


class Ghost:
    """With `one_lap`, it leaves the grid beside us, and then drives its best lap afresh on each of our flying ones."""

    def __init__(
        self, race: Race, start: State, advance: Callable[[State], State], seat: int, name: str, one_lap: bool
    ) -> None:
        """`race` has the terms of its own race, and `advance` gives the state after one that has been recorded."""
        self.seat = seat
        self.name = name
        self.track = race.track
        self.best_lap: Lap | None = None
        self._advance = advance
        self._one_lap = one_lap
        self._timer = LapTimer(with_cars(race.world), start, seat)
        self._furthest_m = [self._timer.metres]  # by tick
        self._start = start
        self._shown = start
        self._latest = start
        self._lap_start = start  # the last state before the line, on the lap that is being recorded
        self._best_lap_start = start
        self._best_lap_end = 0  # a tick

    def record(self, state: State, is_fair: bool = True) -> None:
        """Each state after the start, in order. Its race may still be going on."""
        timer = self._timer
        laps = len(timer.laps)
        timer.record(state)
        self._furthest_m.append(max(self._furthest_m[-1], timer.metres))
        if len(timer.laps) > laps:
            if is_fair and (self.best_lap is None or timer.laps[-1].time < self.best_lap.time):
                self.best_lap = timer.laps[-1]
                self._best_lap_start = self._lap_start
                self._best_lap_end = state.tick
            self._lap_start = self._latest
        self._latest = state

    def suits(self, race: Race) -> bool:
        return (self.track and self.track.identity) == (race.track and race.track.identity)

    def _drives_best_lap(self, ours: Lap) -> bool:
        return self._one_lap and self.best_lap is not None and ours.started > 0

    def _lead(self, ours: Lap) -> Lap:
        """What to add to our time and distance, to have the ghost's at the same point of a lap."""
        if not (self.best_lap and self._drives_best_lap(ours)):
            return _WHOLE_RACE
        return Lap(self.best_lap.started - ours.started, self.best_lap.start_m - ours.start_m)

    def at(self, tick: int, ours: Lap) -> GhostCar[State] | None:
        """With no picture made for it. None once it has ended."""
        first = self._best_lap_start if self._drives_best_lap(ours) else self._start
        last_tick = self._best_lap_end if self._drives_best_lap(ours) else self._latest.tick
        tick = max(tick + round(self._lead(ours).started / SUBTICKS), first.tick)
        if tick > last_tick:
            return None
        state = self._shown if first.tick <= self._shown.tick <= tick else first
        while state.tick < tick:
            state = self._advance(state)
        self._shown = state
        return GhostCar(state, self.seat)

    def _metres_at(self, tick: float) -> float:
        furthest_m = self._furthest_m
        before = min(max(int(tick), 0), len(furthest_m) - 2)
        share = min(max(tick - before, 0), 1)
        return furthest_m[before] + share * (furthest_m[before + 1] - furthest_m[before])

    def gap(self, tick: int, metres: float, ours: Lap) -> Gap | None:
        """From when the ghost passed the place where we are."""
        lead = self._lead(ours)
        metres += lead.start_m
        furthest_m = self._furthest_m
        after = bisect_left(furthest_m, metres)
        if not 0 < after < len(furthest_m):
            return None
        passed = after - (furthest_m[after] - metres) / (furthest_m[after] - furthest_m[after - 1])
        ghosts_tick = tick + lead.started / SUBTICKS
        return Gap(self.seat, self._metres_at(ghosts_tick) - metres, (ghosts_tick - passed) / TICK_RATE)


def read_ghost(race: Race, path: Path, seat: int | None, one_lap: bool) -> Ghost:
    """A replay's car. With no seat, it is the winner."""
    world = race.world
    if not world.abilities.cars:
        raise MultiverseError(f"a ghost needs a world with cars, and '{world.bundle.name}' has none")
    replay = read_replay(path)
    check_world(path, replay, world)
    states = predicted_states(race, replay, _MOST_TICKS)
    start = next(states)
    if seat is None:
        winner = (replay.outcome or {}).get("winner")
        seat = int(winner) if winner is not None and winner in range(replay.seats) else 0
    if seat >= replay.seats:
        raise MultiverseError(f"{path} has no seat {seat}; its seats go from 0 to {replay.seats - 1}")
    name = names_in(replay, replay.seats)[seat]
    ghost = Ghost(race.for_terms(replay.terms), start, partial(predicted, race, replay), seat, name, one_lap)
    steward = Steward(race, replay, seat)
    for state in states:
        ghost.record(state, is_fair=steward.allows(state))
    return ghost
