"""A replay's cars with no picture made, and laps timed by sector."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from lockstep import EventKind, Replay

from ...worlds.changes import Changes
from ...worlds.controls import Controls
from ...worlds.protocols import CarWorld
from ...worlds.race import Race, controls_in
from ...worlds.state import SUBTICKS, State

SECTORS = 3


def arguments_of(race: Race, replay: Replay, tick: int) -> tuple[list[Controls], Changes]:
    """Those of the step that led to this tick."""
    return controls_in(replay.inputs(tick)), race.changes_in(replay.events.get(tick, ()))


def predicted(race: Race, replay: Replay, state: State) -> State:
    """The next tick's cars. Nothing is checked, since a checksum covers the picture too."""
    return race.world.predict(state, *arguments_of(race, replay, state.tick + 1))


def predicted_states(race: Race, replay: Replay, last_tick: int | None = None) -> Iterator[State]:
    state = replay.start(race)
    yield state
    while state.tick < (replay.ticks if last_tick is None else min(last_tick, replay.ticks)):
        state = predicted(race, replay, state)
        yield state


def last_fair_tick(race: Race, replay: Replay, seat: int) -> int:
    """Later laps are no records: the world was changed, or a bot took the seat."""
    spoiling = [
        tick
        for tick, events in replay.events.items()
        if race.changes_in(events) or any(event.kind is not EventKind.INPUT and event.seat == seat for event in events)
    ]
    return min(spoiling, default=replay.ticks)


def best_fair_lap(race: Race, replay: Replay, seat: int, last: State | None = None) -> int:
    """In subticks, or 0. `last` is the replay's last state, which often saves running it."""
    until = last_fair_tick(race, replay, seat)
    if last is None or until < last.tick:
        for state in predicted_states(race, replay, until):
            last = state
    assert last is not None
    return last.standings[seat].best_lap


class Lap(NamedTuple):
    """Times are in subticks."""

    started: int
    start_m: float  # along the race
    splits: tuple[int, ...] = ()  # from its start to the end of each sector so far

    @property
    def time(self) -> int:
        return self.splits[-1]


class LapTimer:
    """Give it every state of one race, in order."""

    def __init__(self, world: CarWorld[Any], start: State, seat: int) -> None:
        self.laps: list[Lap] = []
        self.current = Lap(0, 0.0)
        self.metres = world.metres(start, seat)
        self._world = world
        self._seat = seat
        self._sector_m = world.lap_m(start) / SECTORS

    @property
    def best(self) -> Lap | None:
        return min(self.laps, key=lambda lap: lap.time, default=None)

    def record(self, state: State) -> None:
        before_m = self.metres
        self.metres = self._world.metres(state, self._seat)
        moved_m = self.metres - before_m
        lap = self.current
        now = state.tick * SUBTICKS
        if state.cars[self._seat].lap > len(self.laps):
            time = state.standings[self._seat].last_lap
            self.laps.append(lap._replace(splits=(*lap.splits, time)))
            crossed = lap.started + time
            self.current = Lap(crossed, self.metres - moved_m * (now - crossed) / SUBTICKS)
            return
        beyond_m = self.metres - lap.start_m - (len(lap.splits) + 1) * self._sector_m
        if len(lap.splits) < SECTORS - 1 and 0 <= beyond_m < moved_m:
            crossed = now - round(SUBTICKS * beyond_m / moved_m)
            self.current = lap._replace(splits=(*lap.splits, crossed - lap.started))
