"""What the circuit shares with the footage and imported worlds: two seats, and a state that holds 20 past frames."""

from collections.abc import Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np
import xxhash

from ...backends.network import Network, Port, Size
from ...system.fixed import SEATS, Array, Bytes, X
from ..bundle import Bundle
from ..controls import Controls
from ..exhibits import Exhibit, past_frames
from ..painter import Painter
from ..world import World
from .camera import HEIGHT, WIDTH
from .sampler import CONTEXT, CONTEXT_TICKS, PLANES
from .state import CircuitState

PICTURE_SIZE = Size(HEIGHT, WIDTH)
_CONTEXT_OF = itemgetter(*CONTEXT_TICKS)


class HistoryPainter(Painter[CircuitState]):
    def exhibits(self, state: CircuitState, seat: int) -> list[Exhibit]:
        return [past_frames(state.frames[:-1], seat), *super().exhibits(state, seat)]


class HistoryWorld(World[CircuitState]):
    @classmethod
    def network(cls, bundle: Bundle) -> Network:
        layers = bundle.layers()
        channels = {layer.inputs: layer.weight.shape[1] for layer in layers}  # each input has a layer to itself
        planes = Port(PLANES, PICTURE_SIZE, channels[PLANES,])
        context = Port(CONTEXT, PICTURE_SIZE, channels[CONTEXT,], channels_first=True)
        return Network((planes, context), layers, output_channels_first=True)

    @staticmethod
    def history(state: CircuitState, controls: Sequence[Controls]) -> Array:
        """The state's controls, moved on by these."""
        newest = bytes([level & 255 for c in controls for level in (c.throttle, c.brake, c.steer, c.respawn)])
        return np.ndarray(state.controls.shape, np.int8, state.controls.tobytes()[len(newest) :] + newest)

    @staticmethod
    def context(state: CircuitState) -> Bytes:
        return np.concatenate(_CONTEXT_OF(state.frames))

    def painter(self) -> Painter[CircuitState]:
        return HistoryPainter()

    def save(self, state: CircuitState) -> bytes:
        return state.to_bytes()

    def load(self, data: bytes) -> CircuitState:
        return CircuitState.from_bytes(data, cars=SEATS if self.abilities.cars else 0)

    def checksum(self, state: CircuitState) -> int:
        return state.checksum()

    def describe(self, state: CircuitState) -> dict[str, str]:
        return {
            "cars": str(state.poses.tolist()),
            "standings": str(state.standings),
            "controls": xxhash.xxh3_64_hexdigest(state.controls.tobytes()),
            "newest frame": xxhash.xxh3_64_hexdigest(state.frame.tobytes()),
            "older frames": xxhash.xxh3_64_hexdigest(b"".join(frame.data for frame in state.frames[:-1])),
        }

    def corrupt(self, state: CircuitState) -> CircuitState:
        """Moves a car by 15 micrometres or, where there is none, changes one pixel by a level."""
        poses, frame = state.poses.copy(), state.frame.copy()
        if self.abilities.cars:
            poses[0, X] ^= 1
        else:
            frame[0, 0, 0] ^= 1
        return replace(state, poses=poses, frames=(*state.frames[:-1], frame))
