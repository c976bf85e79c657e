"""A world as lockstep sees it: terms and opaque inputs in, states and checksums out."""

import copy
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, Self

from lockstep import Event, Inputs, Terms, plain

from ..system.fixed import TICK_RATE
from ..tracks.document import Track
from ..tracks.faults import TrackError
from .changes import CHANGE_BYTES, MOST_AT_ONCE, Change, Changes, changes_in
from .conditions import Conditions
from .controls import INPUT_SIZE, Controls
from .protocols import FollowedWorld
from .state import State
from .world import DEFAULT_SEATS, AnyWorld

_OPTIONS = ("laps", "weather", "time", "grid")
_RULE_OPTIONS = tuple(f"rule {number}" for number in range(MOST_AT_ONCE))  # each is the bytes of a change
_GRID_BASE = 8  # the option's digits are the seats, and the lowest is on pole


def race_terms(
    seed: int,
    laps: int,
    seats: int = DEFAULT_SEATS,
    track: Track | None = None,
    conditions: Conditions | None = None,
    tick_limit: int = 0,
    countdown_ticks: int = 0,
    grid: Sequence[int] = (),
    rules: Sequence[Change] = (),
) -> Terms:
    """The track travels whole, so a guest or a replay needs no file of its own."""
    options = {"laps": laps}
    if conditions:
        options["weather"], options["time"] = conditions.to_bytes()
    if grid:
        options["grid"] = sum(seat * _GRID_BASE**slot for slot, seat in enumerate(grid))
    if len(rules) > MOST_AT_ONCE:
        raise ValueError(f"a race starts with {MOST_AT_ONCE} changes at most, not {len(rules)}")
    for name, rule in zip(_RULE_OPTIONS, rules, strict=False):
        options[name] = int.from_bytes(rule.to_bytes(), "little")
    return Terms(seed, options, tick_limit, countdown_ticks, seats=seats, document=track.to_bytes() if track else b"")


@lru_cache(maxsize=8)
def _read_track(document: bytes) -> Track:
    try:
        return Track.from_bytes(document)
    except TrackError as error:
        raise ValueError(f"the track cannot be raced: {error}") from error


def track_in(terms: Terms) -> Track | None:
    return _read_track(terms.document) if terms.document else None


def conditions_in(options: dict[str, int]) -> Conditions | None:
    """Those that a race starts in, if its terms name any."""
    if "weather" not in options and "time" not in options:
        return None
    conditions = Conditions.from_bytes([options.get("weather", 0), options.get("time", 0)])
    if conditions is None:
        raise ValueError("the weather or the time of day is not one that is known")
    return conditions


def rules_in(options: dict[str, int]) -> tuple[Change, ...]:
    """The changes that a race starts with."""
    numbers = [options[name] for name in _RULE_OPTIONS if name in options]
    rules = [Change.from_bytes(number.to_bytes(CHANGE_BYTES, "little")) for number in numbers]
    if not all(rules):
        raise ValueError("one of the race's rules is not known")
    return tuple(filter(None, rules))


def controls_in(inputs: Sequence[bytes]) -> list[Controls]:
    return [Controls.from_bytes(data) for data in inputs]


class Race:
    """Implements lockstep.Simulation and lockstep.Configurable."""

    input_size = INPUT_SIZE
    tick_rate = TICK_RATE

    def __init__(self, world: AnyWorld, seats: int) -> None:
        self.world = world
        self.seats = seats
        self.track: Track | None = None

    @property
    def relative_cost(self) -> int:
        return self.world.step_cost(self.seats)

    def for_terms(self, terms: Terms) -> Self:
        seats = terms.seats or self.seats
        track = track_in(terms)
        if (seats, track) == (self.seats, self.track):
            return self
        race = copy.copy(self)
        race.seats = seats
        race.track = track
        return race

    def start(self, seed: int, options: dict[str, int]) -> State:
        if unknown := [name for name in options if name not in _OPTIONS + _RULE_OPTIONS]:
            raise ValueError(f"a race has no option '{plain(unknown[0])}'; it has {', '.join(_OPTIONS)}")
        grid = None
        if "grid" in options:
            grid = [options["grid"] // _GRID_BASE**slot % _GRID_BASE for slot in range(self.seats)]
        laps = options.get("laps", 0)
        return self.world.start(seed, laps, self.seats, self.track, conditions_in(options), grid, rules_in(options))

    def changes_in(self, events: Iterable[Event]) -> Changes:
        """Those that this world takes. No event from a peer can stop a step."""
        return [change for change in changes_in(events) if self.world.takes(change)]

    def arguments(self, inputs: Sequence[bytes]) -> tuple[list[Controls], Changes | None]:
        """Those of the world's step, after the state."""
        events = inputs.events if isinstance(inputs, Inputs) else ()
        return controls_in(inputs), self.changes_in(events) if events else None

    def step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self.world.step(state, *self.arguments(inputs))

    def checksum(self, state: State) -> int:
        return self.world.checksum(state)

    def finished(self, state: State) -> bool:
        return state.over

    def save(self, state: State) -> bytes:
        return self.world.save(state)

    def load(self, data: bytes) -> State:
        state = self.world.load(data)
        if state.seats != self.seats:
            raise ValueError(f"the state has {state.seats} seats, and the race has {self.seats}")
        return state

    def describe(self, state: State) -> dict[str, str]:
        return self.world.describe(state)


class ExactRace(Race):
    """Also a lockstep.Referee."""

    def __init__(self, world: AnyWorld, seats: int, make_reference: Callable[[], AnyWorld]) -> None:
        super().__init__(world, seats)
        self._reference = lru_cache(make_reference)

    def referee_step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self._reference().step(state, *self.arguments(inputs))


class PredictedRace(ExactRace):
    """Also a lockstep.Predictor."""

    def predict(self, state: State, inputs: Sequence[bytes]) -> State:
        return self.world.predict(state, *self.arguments(inputs))


class FloatRace(Race):
    """Also lockstep.Followable."""

    world: FollowedWorld[Any]

    def patch(self, before: State, after: State) -> bytes:
        return self.world.patch(before, after)

    def patched(self, before: State, inputs: Sequence[bytes], patch: bytes) -> State:
        return self.world.patched(before, controls_in(inputs), patch)
