"""A world as lockstep sees it: opaque inputs in, states and checksums out."""

from collections.abc import Callable, Sequence
from functools import cached_property

from ..system.fixed import TICK_RATE
from .controls import INPUT_SIZE, Controls
from .state import State
from .world import AnyWorld


def controls_in(inputs: Sequence[bytes]) -> list[Controls]:
    return [Controls.from_bytes(data) for data in inputs]


class Race:
    """Implements lockstep.Simulation."""

    input_size = INPUT_SIZE
    tick_rate = TICK_RATE

    def __init__(self, world: AnyWorld, seats: int) -> None:
        self.world = world
        self.seats = seats

    def start(self, seed: int, options: dict[str, int]) -> State:
        return self.world.start(seed, options.get("laps", 0), self.seats)

    def step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self.world.step(state, controls_in(inputs))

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
        self._make_reference = make_reference

    @cached_property
    def _reference(self) -> AnyWorld:
        return self._make_reference()

    def referee_step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self._reference.step(state, controls_in(inputs))


class FloatRace(Race):
    """Also lockstep.Followable."""

    def patch(self, before: State, after: State) -> bytes:
        return self.world.patch(before, after)

    def patched(self, before: State, inputs: Sequence[bytes], patch: bytes) -> State:
        return self.world.patched(before, controls_in(inputs), patch)
