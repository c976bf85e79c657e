"""A world as lockstep sees it: opaque inputs in, states and checksums out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import xxhash

from ..system.fixed import SEATS, TICK_RATE, X
from .circuit.codec import decode_frame, encode_frame
from .circuit.state import State
from .controls import INPUT_SIZE, Controls
from .footage.world import CarlessWorld
from .world import World


def _controls(inputs: Sequence[bytes]) -> list[Controls]:
    return [Controls.from_bytes(data) for data in inputs]


class Race:
    """Implements lockstep.Simulation."""

    seats, input_size, tick_rate = SEATS, INPUT_SIZE, TICK_RATE

    def __init__(self, world: World) -> None:
        self.world = world

    def start(self, seed: int, options: dict[str, int]) -> State:
        return self.world.start(seed, options.get("laps", 0))

    def step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self.world.step(state, _controls(inputs))

    def checksum(self, state: State) -> int:
        return state.checksum()

    def finished(self, state: State) -> bool:
        return state.over

    def save(self, state: State) -> bytes:
        return state.to_bytes()

    def load(self, data: bytes) -> State:
        return State.from_bytes(data, cars=SEATS if self.world.track else 0)

    def describe(self, state: State) -> dict[str, str]:
        return {
            "cars": str(state.poses.tolist()),
            "standings": str(state.standings),
            "controls": xxhash.xxh3_64_hexdigest(state.controls.tobytes()),
            "newest frame": xxhash.xxh3_64_hexdigest(state.frame.tobytes()),
            "older frames": xxhash.xxh3_64_hexdigest(b"".join(frame.data for frame in state.frames[:-1])),
        }


class ExactRace(Race):
    """Also a lockstep.Referee."""

    def __init__(self, world: World, reference: Callable[[], World]) -> None:
        super().__init__(world)
        self._make_reference = reference

    @cached_property
    def _reference(self) -> World:
        return self._make_reference()

    def referee_step(self, state: State, inputs: Sequence[bytes]) -> State:
        return self._reference.step(state, _controls(inputs))


class FloatRace(Race):
    """Also lockstep.Followable: a tick's patch is its frame."""

    world: CarlessWorld

    def patch(self, before: State, after: State) -> bytes:
        return encode_frame(before.frame, after.frame)

    def patched(self, before: State, inputs: Sequence[bytes], patch: bytes) -> State:
        return self.world.step_to(before, _controls(inputs), decode_frame(before.frame, patch))


def flip_one_bit(state: State) -> State:
    """Moves a car by 15 micrometres or, where there is none, changes one pixel by a level."""
    poses, frame = state.poses.copy(), state.frame.copy()
    if len(poses):
        poses[0, X] ^= 1
    else:
        frame[0, 0, 0] ^= 1
    return replace(state, poses=poses, frames=(*state.frames[:-1], frame))
