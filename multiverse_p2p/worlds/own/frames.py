"""A `FrameModel` as a world: its state is its last frames and controls, and a guest whose floats differ follows."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xxhash

from ...backends.network import Size
from ...system.fixed import SEATS, Array, Bytes
from ..bundle import Bundle
from ..changes import Changes
from ..controls import INPUT_SIZE, Controls
from ..exhibits import Exhibit, channels, past_frames
from ..frame_codec import decode_frame, encode_frame
from ..painter import GhostCar, Painter, Quality, plain_pictures
from ..protocols import FollowedWorld
from ..world import Abilities, Start
from .model import CheckedModel, FrameModel, Pair

_HEADER = struct.Struct("<2QH")  # tick, seed and laps


def _digest(frame: Array) -> bytes:
    return xxhash.xxh3_64_digest(frame.data)


@dataclass(frozen=True, eq=False)
class FrameState:
    model: CheckedModel
    tick: int
    seed: int
    laps: int
    frames: tuple[Array, ...]  # the oldest first
    controls: tuple[Pair, ...]  # those that led to each
    digests: tuple[bytes, ...]  # of each, so that it is hashed once

    seats = SEATS
    cars = ()
    standings = ()
    winner = None
    over = False

    @cached_property
    def frame(self) -> Bytes:
        return self.model.picture(self.frames[-1])

    def holding(self, frames: Sequence[Array]) -> "FrameState":
        for frame in frames:
            frame.flags.writeable = False
        return replace(self, frames=tuple(frames), digests=tuple(map(_digest, frames)))

    def controls_with(self, controls: Sequence[Controls]) -> tuple[Pair, ...]:
        return *self.controls[1:], (controls[0], controls[1])

    def then(self, controls: Sequence[Controls], frame: Array) -> "FrameState":
        frame.flags.writeable = False
        return replace(
            self,
            tick=self.tick + 1,
            frames=(*self.frames[1:], frame),
            controls=self.controls_with(controls),
            digests=(*self.digests[1:], _digest(frame)),
        )

    def bytes_without_frames(self) -> bytes:
        pressed = b"".join(one.to_bytes() for pair in self.controls for one in pair)
        return _HEADER.pack(self.tick, self.seed, self.laps) + pressed


class FramePainter(Painter[FrameState]):
    def __init__(self, model: CheckedModel) -> None:
        self._model = model

    def load_sharp(self) -> None:
        self.sharp_ready = self._model.sharpens

    def paint(
        self, state: FrameState, seats: Sequence[int], quality: Quality, ghost: GhostCar[FrameState] | None = None
    ) -> list[Bytes]:
        sharp = quality is Quality.SHARP and self._model.sharpens
        return plain_pictures(self._model.sharpened(state.frame) if sharp else state.frame, seats, quality)

    def exhibits(self, state: FrameState, seat: int) -> list[Exhibit]:
        past = state.frames[:-1] or state.frames  # a context of one frame keeps no other
        if self._model.decodes:
            return [channels("In: the last latent", past[-1]), channels("Latent", state.frames[-1])]
        return [past_frames(past, seat), *super().exhibits(state, seat)]


class FrameModelWorld(FollowedWorld[FrameState]):
    """Even the first frames may differ between machines. So no checksum covers them, and the first patch has them."""

    abilities = Abilities(Size(0, 0), cars=False, exact=False)  # the size is known once a model has been made
    signature_ticks = 3

    def __init__(self, model: FrameModel, bundle: Bundle) -> None:
        super().__init__(bundle)
        self._model = CheckedModel(model, bundle.name)
        self.abilities = replace(self.abilities, picture_size=self._model.picture_size)  # type: ignore[misc]

    def _start(self, start: Start) -> FrameState:
        frames = self._model.first_frames(start.seed % 2**32)
        hands_off = ((Controls(), Controls()),) * len(frames)
        return FrameState(self._model, 0, start.seed, start.laps, (), hands_off, ()).holding(list(frames))

    def _step(self, state: FrameState, controls: Sequence[Controls], changes: Changes) -> FrameState:
        seed = xxhash.xxh32_intdigest(struct.pack("<2Q", state.seed, state.tick + 1))
        return state.then(controls, self._model.next_frame(state.frames, state.controls_with(controls), seed))

    def patch(self, before: FrameState, after: FrameState) -> bytes:
        if before.tick == 0:
            return encode_frame(np.zeros_like(self._model.example), np.stack(after.frames))
        return encode_frame(before.frames[-1], after.frames[-1])

    def patched(self, before: FrameState, controls: Sequence[Controls], patch: bytes) -> FrameState:
        if before.tick == 0:
            frames = decode_frame(np.zeros_like(self._model.example), patch)
            return before.then(controls, frames[-1]).holding(list(frames))
        return before.then(controls, decode_frame(before.frames[-1], patch))

    def save(self, state: FrameState) -> bytes:
        return b"".join([state.bytes_without_frames(), *(frame.data for frame in state.frames)])

    def load(self, data: bytes) -> FrameState:
        example = self._model.example
        frames_at = _HEADER.size + len(example) * SEATS * INPUT_SIZE
        if len(data) != frames_at + example.nbytes:
            raise ValueError(f"a state has {frames_at + example.nbytes} bytes, not {len(data)}")
        tick, seed, laps = _HEADER.unpack_from(data)
        if tick >= 2**32:
            raise ValueError("the state's tick is out of range")
        inputs = struct.iter_unpack(f"{INPUT_SIZE}s" * SEATS, data[_HEADER.size : frames_at])
        controls = tuple((Controls.from_bytes(first), Controls.from_bytes(second)) for first, second in inputs)
        frames = np.frombuffer(data, example.dtype, offset=frames_at).reshape(example.shape)
        return FrameState(self._model, tick, seed, laps, (), controls, ()).holding(list(frames))

    def checksum(self, state: FrameState) -> int:
        return xxhash.xxh3_64_intdigest(state.bytes_without_frames() + b"".join(state.digests if state.tick else ()))

    def describe(self, state: FrameState) -> dict[str, str]:
        return {
            "controls": state.bytes_without_frames()[_HEADER.size :].hex(),
            "newest frame": state.digests[-1].hex(),
            "older frames": xxhash.xxh3_64_hexdigest(b"".join(state.digests[:-1])),
        }

    def corrupt(self, state: FrameState) -> FrameState:
        frame = state.frames[-1].copy()
        frame.reshape(-1).view(np.uint8)[0] ^= 1
        return state.holding([*state.frames[:-1], frame])

    def painter(self) -> FramePainter:
        return FramePainter(self._model)
