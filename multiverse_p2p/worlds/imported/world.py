"""One tick of a world imported from Enigma Labs' Multiverse. It uses floats, so machines may differ."""

from collections.abc import Sequence
from functools import cached_property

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
from ..frame_codec import decode_frame, encode_frame
from ..painter import Painter
from ..protocols import FollowedWorld
from ..world import Abilities
from .networks import FLOAT_DENOISER, MultiverseProgram
from .signals import CONTEXT_SIGMA, image_input, normal, to_actions, to_pixels, to_signal
from .upsampler import ImportedPainter

_TOLERANCE = 3  # levels, on the means of 8 x 8 blocks


class ImportedWorld(CarlessWorld, FollowedWorld[CircuitState]):
    abilities = Abilities(PICTURE_SIZE, cars=False, exact=False, key_steering=(-2, 3))  # as Multiverse's keys
    signature_ticks = 2

    @classmethod
    def program(cls, bundle: Bundle) -> Program:
        return MultiverseProgram(bundle, FLOAT_DENOISER)

    def painter(self) -> Painter[CircuitState]:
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
