"""A replay's cars with no picture made, and laps timed by sector."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from lockstep import EventKind, Replay

from ...system.fixed import TICK_RATE
from ...worlds.changes import CAR_RULES, SKY, Changes, spelled_out
from ...worlds.controls import Controls, is_helped
from ...worlds.protocols import CarWorld
from ...worlds.race import Race, controls_in, rules_in
from ...worlds.state import SUBTICKS, State

SECTORS = 3
_RUN_UP_TICKS = 5 * TICK_RATE  # changed rules so soon before a lap may still give it a flying start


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
    """Later laps are no records: the sky was changed, or a bot took the seat."""
    if any(rule.what in SKY and rule.seconds for rule in rules_in(replay.terms.options)):
        return 0
    spoiling = [
        tick
        for tick, events in replay.events.items()
        if any(change.what in SKY for change in spelled_out(race.changes_in(events)))
        or any(event.kind is not EventKind.INPUT and event.seat == seat for event in events)
    ]
    return min(spoiling, default=replay.ticks)


class Steward:
    """Says which of a seat's laps can be records. Give it every state of the replay, in order."""

    def __init__(self, race: Race, replay: Replay, seat: int) -> None:
        self.until = last_fair_tick(race, replay, seat)
        self._world = race.world
        self._helped = {
            tick for tick in range(replay.first + 1, replay.ticks + 1) if is_helped(replay.inputs(tick)[seat])
        }
        self._spoilt_through = -1
        self._seat = seat
        self._lap = 0
        self._lap_began = 0
        changed = rules_in(replay.terms.options) or any(map(race.changes_in, replay.events.values()))
        self.has_doubts = bool(changed or self._helped) or self.until < replay.ticks

    def allows(self, state: State) -> bool:
        """The lap that is under way, or that ends at this tick."""
        if any(ruling.change.what in CAR_RULES for ruling in self._world.in_force(state)):
            self._spoilt_through = state.tick + _RUN_UP_TICKS
        elif state.tick in self._helped:
            self._spoilt_through = max(self._spoilt_through, state.tick)
        is_fair = state.tick <= self.until and self._spoilt_through < self._lap_began
        if (lap := state.cars[self._seat].lap) > self._lap:
            self._lap = lap
            self._lap_began = state.tick
        return is_fair


def best_fair_lap(race: Race, replay: Replay, seat: int, last: State | None = None) -> int:
    """In subticks, or 0. `last` is the replay's last state, which often saves running it."""
    steward = Steward(race, replay, seat)
    if last is not None and not steward.has_doubts:
        return last.standings[seat].best_lap
    fair = []
    laps = 0
    for state in predicted_states(race, replay, steward.until):
        if steward.allows(state) and state.cars[seat].lap > laps:
            fair.append(state.standings[seat].last_lap)
        laps = state.cars[seat].lap
    return min(fair, default=0)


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
