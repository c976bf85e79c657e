"""A world as lockstep sees it: terms and opaque inputs in, states and checksums out."""

import copy
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Self

from lockstep import Event, EventKind, Inputs, Terms, plain

from ..system.fixed import TICK_RATE
from ..tracks.document import Track
from ..tracks.faults import TrackError
from .conditions import TIMES, WEATHERS, Conditions
from .controls import INPUT_SIZE, Controls
from .state import State
from .world import DEFAULT_SEATS, AnyWorld

_OPTIONS = ("laps", "weather", "time", "grid")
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
) -> Terms:
    """The track travels whole, so a guest or a replay needs no file of its own."""
    options = {"laps": laps}
    if conditions:
        options["weather"], options["time"] = conditions_event(conditions)
    if grid:
        options["grid"] = sum(seat * _GRID_BASE**slot for slot, seat in enumerate(grid))
    return Terms(seed, options, tick_limit, countdown_ticks, seats=seats, document=track.to_bytes() if track else b"")


@lru_cache(maxsize=8)
def _read_track(document: bytes) -> Track:
    try:
        return Track.from_bytes(document)
    except TrackError as error:
        raise ValueError(f"the track cannot be raced: {error}") from error


def track_in(terms: Terms) -> Track | None:
    return _read_track(terms.document) if terms.document else None


def _conditions(weather: int, time: int) -> Conditions | None:
    return Conditions(WEATHERS[weather], TIMES[time]) if weather < len(WEATHERS) and time < len(TIMES) else None


def conditions_in(options: dict[str, int]) -> Conditions | None:
    """Those that a race starts in, if its terms name any."""
    if "weather" not in options and "time" not in options:
        return None
    conditions = _conditions(options.get("weather", 0), options.get("time", 0))
    if conditions is None:
        raise ValueError("the weather or the time of day is not one that is known")
    return conditions


def conditions_event(conditions: Conditions) -> bytes:
    """The seatless input that begins a change."""
    return bytes([WEATHERS.index(conditions.weather), TIMES.index(conditions.time)])


def conditions_of(event: Event) -> Conditions | None:
    """None for any other event, and for bytes that mean nothing."""
    return _conditions(*event.data) if event.kind is EventKind.INPUT and len(event.data) == 2 else None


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
        """Against a step of two seats: the network runs once for each pair."""
        return math.ceil(self.seats / 2)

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
        if unknown := [name for name in options if name not in _OPTIONS]:
            raise ValueError(f"a race has no option '{plain(unknown[0])}'; it has {', '.join(_OPTIONS)}")
        arguments = seed, options.get("laps", 0), self.seats, self.track, conditions_in(options)
        if "grid" not in options:
            return self.world.start(*arguments)
        if not self.world.abilities.grid:
            raise ValueError(f"the world '{self.world.bundle.name}' has no grid to put in order")
        grid = [options["grid"] // _GRID_BASE**slot % _GRID_BASE for slot in range(self.seats)]
        start: Callable[..., State] = self.world.start
        return start(*arguments, grid=grid)

    def change_in(self, inputs: Sequence[bytes]) -> Conditions | None:
        """The last one that this tick's events ask for."""
        if not (isinstance(inputs, Inputs) and inputs.events and self.world.abilities.conditions):
            return None
        return next(filter(None, map(conditions_of, reversed(inputs.events))), None)

    def step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self.world.step(state, controls_in(inputs), self.change_in(inputs))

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
        return self._reference().step(state, controls_in(inputs), self.change_in(inputs))


class PredictedRace(ExactRace):
    """Also a lockstep.Predictor."""

    def predict(self, state: State, inputs: Sequence[bytes]) -> State:
        return self.world.predict(state, controls_in(inputs), self.change_in(inputs))


class FloatRace(Race):
    """Also lockstep.Followable."""

    def patch(self, before: State, after: State) -> bytes:
        return self.world.patch(before, after)

    def patched(self, before: State, inputs: Sequence[bytes], patch: bytes) -> State:
        return self.world.patched(before, controls_in(inputs), patch)
