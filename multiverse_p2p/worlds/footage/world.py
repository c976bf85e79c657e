"""Worlds whose whole state is their recent frames and controls."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from ...backends.network import Backend
from ...system.fixed import SEATS, Array, Bytes
from ..bundle import Bundle
from ..changes import Changes
from ..checking import Contents, TravellingWorld, require, up_to
from ..circuit.camera import FRAME_SHAPE
from ..circuit.contents import check_denoiser
from ..circuit.history import PICTURE_SIZE, HistoryWorld
from ..circuit.sampler import HISTORY, SAMPLER_CHANNELS, Sampler
from ..circuit.state import CircuitState, controls_in_range
from ..controls import Controls
from ..world import Abilities, Start


class CarlessWorld(HistoryWorld):
    """A race starts from one of the stored stretches of footage, and is a free drive."""

    abilities = Abilities(PICTURE_SIZE, cars=False)

    def _start(self, start: Start) -> CircuitState:
        seed, laps = start.seed, start.laps
        frames, controls = self.bundle.tensors["start.frames"], self.bundle.tensors["start.controls"]
        which = seed % len(frames)
        return CircuitState(
            0, seed, laps, (), np.zeros((0, 6), np.int64), controls[which].copy(), tuple(frames[which].copy())
        )

    @abstractmethod
    def _frame(self, state: CircuitState, history: Array) -> Bytes: ...

    def _step(self, state: CircuitState, controls: Sequence[Controls], changes: Changes) -> CircuitState:
        return self.step_to(state, controls, self._frame(state, self.history(state, controls)))

    def step_to(self, state: CircuitState, controls: Sequence[Controls], frame: Bytes) -> CircuitState:
        """The step, given the frame that it ends in."""
        history = self.history(state, controls)
        return CircuitState(
            state.tick + 1, state.seed, state.laps, (), state.poses, history, (*state.frames[1:], frame)
        )


class FramesWorld(CarlessWorld, TravellingWorld[CircuitState]):
    """The integer U-Net and sampler of a guided world. For a guide it has one learned still, which never moves."""

    def __init__(self, bundle: Bundle, backend: Backend, compiled: bool = False) -> None:
        super().__init__(bundle, backend)
        self.sampler = Sampler(bundle.tensors)
        still = np.pad(bundle.tensors["guide.still"], ((0, 0), (0, 0), (0, SAMPLER_CHANNELS)))
        self._planes: Bytes = still.view(np.uint8) ^ np.uint8(128)

    @classmethod
    def check_contents(cls, contents: Contents) -> None:
        tensors = contents.tensors
        frames = tensors.take("start.frames", np.uint8, (up_to(64), HISTORY, *FRAME_SHAPE))
        controls = tensors.take("start.controls", np.int8, (len(frames), HISTORY, SEATS, 4))
        require(controls_in_range(controls), "start.controls holds what no driver can press")
        still = tensors.take("guide.still", np.int8, (*PICTURE_SIZE, up_to(64)))
        check_denoiser(contents, guide_channels=still.shape[2])

    def planes(self) -> Bytes:
        return self._planes.copy()

    def network_inputs(self, state: CircuitState) -> Sequence[Array]:
        return self.planes(), self.context(state)

    def _frame(self, state: CircuitState, history: Array) -> Bytes:
        planes, context = self.network_inputs(state)
        return self.sampler.frame(
            self.backend, planes, context, history, self.sampler.noise(state.seed, state.tick + 1)
        )
