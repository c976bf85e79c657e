"""A world as lockstep sees it: opaque inputs in, states and checksums out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import xxhash

from .controls import INPUT_SIZE, Controls
from .fixed import SEATS, TICK_RATE, X
from .state import State
from .world import World


class Race:
    """Implements lockstep.Simulation and lockstep.Referee."""

    seats, input_size, tick_rate = SEATS, INPUT_SIZE, TICK_RATE

    def __init__(self, world: World, reference: Callable[[], World]) -> None:
        self.world, self._make_reference = world, reference

    @cached_property
    def _reference(self) -> World:
        return self._make_reference()

    def start(self, seed: int, options: dict[str, int]) -> State:
        return self.world.start(seed, options.get("laps", 0))

    def step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self.world.step(state, [Controls.from_bytes(data) for data in inputs])

    def referee_step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self._reference.step(state, [Controls.from_bytes(data) for data in inputs])

    def checksum(self, state: State) -> int:
        return state.checksum()

    def finished(self, state: State) -> bool:
        return state.over

    def save(self, state: State) -> bytes:
        return state.to_bytes()

    def load(self, data: bytes) -> State:
        return State.from_bytes(data)

    def describe(self, state: State) -> dict[str, str]:
        return {
            "cars": str(state.poses.tolist()),
            "standings": str(state.standings),
            "controls": xxhash.xxh3_64_hexdigest(state.controls.tobytes()),
            "newest frame": xxhash.xxh3_64_hexdigest(state.frame.tobytes()),
            "older frames": xxhash.xxh3_64_hexdigest(b"".join(frame.data for frame in state.frames[:-1])),
        }


def flip_one_bit(state: State) -> State:
    """Moves a car by 15 micrometres."""
    poses = state.poses.copy()
    poses[0, X] ^= 1
    return replace(state, poses=poses)
