"""One tick of a world imported from Enigma Labs' Multiverse. It uses floats, so machines may differ."""

import hashlib
import math
from collections.abc import Sequence
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np
import xxhash

from ...backends.programs import Program
from ...system.fixed import Array, Bytes
from ..bundle import Bundle
from ..circuit.camera import FRAME_SHAPE
from ..circuit.history import PICTURE_SIZE
from ..circuit.sampler import CONTEXT_TICKS
from ..circuit.state import CircuitState
from ..controls import Controls
from ..footage.world import CarlessWorld
from ..painter import Painter
from ..protocols import FollowedWorld
from ..world import Abilities
from .codec import decode_frame, encode_frame

ACTION_SIZE, LEVELS = 66, 11
CONTEXT_SIGMA = 0.005
SIGMA = math.hypot(5, 0.1)  # one Euler step from here; the 0.1 is Multiverse's offset noise
_SIGMA_DATA = 0.5
_C_SKIP = _SIGMA_DATA**2 / (SIGMA**2 + _SIGMA_DATA**2)
_C_IN, _C_OUT = 1 / math.hypot(SIGMA, _SIGMA_DATA), SIGMA * math.sqrt(_C_SKIP)
_STRAIGHT = (0, 0, 5)
_TOLERANCE = 3  # levels, on the means of 8 x 8 blocks


def to_actions(controls: Array) -> Array:
    """(..., seats, 4) controls as one-hot (..., 66). The first view is driven by the second half."""
    levels: Array = controls[..., ::-1, :3] + _STRAIGHT
    return np.eye(LEVELS, dtype=np.float32)[levels].reshape(*controls.shape[:-2], ACTION_SIZE)


def from_actions(actions: Array) -> Array:
    """Raises ValueError unless each group of 11 is one-hot."""
    groups = actions.reshape(*actions.shape[:-1], 2, 3, LEVELS)[..., ::-1, :, :]
    if not (((groups == 0) | (groups == 1)).all() and (groups.sum(-1) == 1).all()):
        raise ValueError("its actions are not six one-hot groups of 11")
    levels = groups.argmax(-1) - _STRAIGHT
    return np.concatenate([levels, np.zeros_like(levels[..., :1])], -1).astype(np.int8)


@cache
def _normal_table() -> Array:
    """Rounded far above libm's last bit, so that it is the same everywhere."""
    inverse = NormalDist().inv_cdf
    return np.array([round(1024 * inverse((step + 0.5) / 65536)) / 1024 for step in range(65536)], np.float32)


def normal(label: bytes, shape: tuple[int, ...]) -> Array:
    return _normal_table()[np.frombuffer(hashlib.shake_128(label).digest(2 * math.prod(shape)), "<u2")].reshape(shape)


def to_signal(pixels: Bytes) -> Array:
    return pixels / np.float32(255) * 2 - 1


def image_input(context: Array, noisy: Array) -> Array:
    return np.concatenate([context / _SIGMA_DATA, noisy * _C_IN])


def to_pixels(noisy: Array, output: Array) -> Bytes:
    """Multiverse truncates, and was trained on frames that were."""
    denoised = np.clip(np.nan_to_num(_C_SKIP * noisy + _C_OUT * output), -1, 1)
    return ((denoised + 1) / 2 * 255).astype(np.uint8)


class ImportedWorld(CarlessWorld, FollowedWorld[CircuitState]):
    abilities = Abilities(PICTURE_SIZE, cars=False, exact=False, key_steering=(-2, 3))  # as Multiverse's keys
    signature_ticks = 2

    @classmethod
    def program(cls, bundle: Bundle) -> Program:
        from .networks import FLOAT_DENOISER, MultiverseProgram

        return MultiverseProgram(bundle, FLOAT_DENOISER)

    def painter(self) -> Painter[CircuitState]:
        from .upsampler import ImportedPainter

        return ImportedPainter(self.bundle, self.backend)

    def patch(self, before: CircuitState, after: CircuitState) -> bytes:
        return encode_frame(before.frame, after.frame)

    def patched(self, before: CircuitState, controls: Sequence[Controls], patch: bytes) -> CircuitState:
        return self.step_to(before, controls, decode_frame(before.frame, patch))

    def noise(self, seed: int, tick: int) -> tuple[Array, Array]:
        """For the frame, and for its context."""
        both = normal(b"%d %d" % (seed, tick), ((1 + len(CONTEXT_TICKS)) * FRAME_SHAPE[0], *FRAME_SHAPE[1:]))
        return both[: FRAME_SHAPE[0]], both[FRAME_SHAPE[0] :]

    def _inputs(self, state: CircuitState, history: Array) -> tuple[Array, Array, Array]:
        noisy, grain = self.noise(state.seed, state.tick + 1)
        image = image_input(to_signal(self.context(state)) + grain * CONTEXT_SIGMA, noisy)
        return noisy, image, to_actions(history[list(CONTEXT_TICKS)])

    def network_inputs(self, state: CircuitState) -> Sequence[Array]:
        return self._inputs(state, state.controls)[1:]

    def _frame(self, state: CircuitState, history: Array) -> Bytes:
        noisy, *inputs = self._inputs(state, history)
        return to_pixels(noisy, self.backend(*inputs))

    @cached_property
    def _answer(self) -> tuple[CircuitState, Array]:
        state = self._test_drive()
        return state, self.backend(*self.network_inputs(state))

    def signature(self) -> str:
        """Covers unrounded floats too: two machines that differ in those would soon differ in a frame."""
        state, output = self._answer
        return xxhash.xxh3_64_hexdigest(state.to_bytes() + output.tobytes())

    def thumbnail(self) -> bytes:
        """The known answer that the manifest holds, coarse enough for any sound back end to give."""
        return np.rint(self._answer[0].frame.reshape(6, 6, 8, 8, 8).mean((2, 4))).astype(np.uint8).tobytes()

    def fault(self) -> str | None:
        ours, known = self.thumbnail(), bytes.fromhex(self.bundle.signature)
        worst = max(abs(a - b) for a, b in zip(ours, known, strict=True))
        return None if worst <= _TOLERANCE else f"its picture is up to {worst} levels off the world's known one"
