"""What every kind of world has in common."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral
from operator import itemgetter
from typing import ClassVar

import numpy as np
import xxhash

from ..backends.network import Backend
from ..system.fixed import SEATS, Array, Bytes
from .bundle import Bundle
from .circuit.sampler import CONTEXT_TICKS
from .circuit.state import State
from .circuit.track import Track
from .controls import Controls

DEFAULT_LAPS = 3
MAX_LAPS = 999
_CONTEXT_OF = itemgetter(*CONTEXT_TICKS)


def extreme_inputs(shapes: Sequence[tuple[int, ...]]) -> list[list[Bytes]]:
    """A network's inputs at random ends of their range, and at its top: where engines overflow."""
    coins = [
        np.frombuffer(hashlib.shake_128().digest(int(np.prod(shape))), np.uint8).reshape(shape) for shape in shapes
    ]
    return [[(coin >> 7) * np.uint8(255) for coin in coins], [np.full(shape, 255, np.uint8) for shape in shapes]]


class World(ABC):
    """`step` is pure: it changes neither the world nor the state that it is given."""

    exact: ClassVar[bool] = True  # the same bits on every machine
    signature_ticks: ClassVar[int] = 8
    track: Track | None = None  # without one there are no cars to place, and a race is a free drive

    def __init__(self, bundle: Bundle, backend: Backend, compiled: bool = False) -> None:
        """`compiled` swaps the NumPy arithmetic round the network for its compiled twin."""
        self.bundle, self.backend, self.compiled = bundle, backend, compiled
        self.why = ""  # this back end was chosen

    def start(self, seed: int = 0, laps: int = DEFAULT_LAPS) -> State:
        """The seed picks the start, and the diffusion noise."""
        if not isinstance(seed, Integral):
            raise ValueError(f"the seed must be a whole number, not {seed!r}")
        if not isinstance(laps, Integral) or not 1 <= laps <= MAX_LAPS:
            raise ValueError(f"laps must be from 1 to {MAX_LAPS}, not {laps!r}")
        return self._start(int(seed) % 2**64, int(laps))

    @abstractmethod
    def _start(self, seed: int, laps: int) -> State: ...

    @abstractmethod
    def step(self, state: State, controls: Sequence[Controls]) -> State: ...

    @abstractmethod
    def network_inputs(self, state: State) -> Sequence[Array]:
        """Inputs of the kind that the network gets after this state, for timing it."""

    def checksum(self, state: State) -> int:
        return state.checksum()

    @staticmethod
    def history(state: State, controls: Sequence[Controls]) -> Array:
        """The state's controls, moved on by these."""
        if len(controls) != SEATS:
            raise ValueError(f"a step takes controls for {SEATS} seats, not {len(controls)}")
        newest = bytes([level & 255 for c in controls for level in (c.throttle, c.brake, c.steer, c.respawn)])
        return np.ndarray(state.controls.shape, np.int8, state.controls.tobytes()[len(newest) :] + newest)

    @staticmethod
    def context(state: State) -> Bytes:
        return np.concatenate(_CONTEXT_OF(state.frames))

    def _test_drive(self) -> State:
        state = self.start(seed=1)
        for tick in range(self.signature_ticks):
            state = self.step(state, (Controls(10, 0, tick - 4), Controls(tick, 10 - tick, 5, respawn=tick == 3)))
        return state

    def signature(self) -> str:
        """A known answer: a few ticks of driving, then extreme inputs."""
        state = self._test_drive()
        digest = xxhash.xxh3_64(state.to_bytes())
        for inputs in extreme_inputs([x.shape for x in self.network_inputs(state)]):
            digest.update(self.backend(*inputs).tobytes())
        return digest.hexdigest()

    def fault(self) -> str | None:
        """How this machine's answer differs from the world's known one, if it does."""
        answer, known = self.signature(), self.bundle.signature
        return None if answer == known else f"its signature is {answer}, and the world's is {known}"
