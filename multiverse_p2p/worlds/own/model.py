"""What a user writes to race in a model of their own, and the checks that name its mistakes."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...backends.network import Size
from ...system.errors import WorldError
from ...system.fixed import SEATS, Array, Bytes
from ...system.user_code import explained
from ..controls import Controls

MOST_CONTEXT_BYTES = 32_000_000  # it travels whole, in a patch or a snapshot
Pair = tuple[Controls, Controls]
_CHANNELS = 3 * SEATS
_PICTURE = f"uint8 ({_CHANNELS}, rows, columns)"


class FrameModel(ABC):
    """A frame is uint8 (6, rows, columns): seat 0's red, green and blue, and then seat 1's.

    Two more methods are optional. With `decode(frame)`, a frame may be any array of numbers, such as a latent, and
    that gives its picture. `sharpen(picture)` gives a larger or better one to show. Peers compare neither's result.
    No two methods run at once.
    """

    files: Sequence[str | os.PathLike[str]] = ()  # the weights that peers must share

    @abstractmethod
    def first_frames(self, seed: int) -> Array:
        """uint8 (context, 6, rows, columns), the oldest first."""

    @abstractmethod
    def next_frame(self, frames: Array, controls: Sequence[Pair], seed: int) -> Array:
        """From the last `context` frames, and the pair of controls that followed each. It must keep no state.

        `controls[-1]` is this tick's. Seeds have 32 bits.
        """


def _is_picture(array: Array) -> bool:
    return array.dtype == np.uint8 and array.ndim == 3 and len(array) == _CHANNELS and array.size > 0


class CheckedModel:
    """Every array that it gives is a read-only copy, of the right shape. The model is given copies too."""

    def __init__(self, model: FrameModel, name: str) -> None:
        self._model = model
        self._name = name
        self._turn = threading.Lock()  # the window decodes while the match steps, and torch's seed is global
        self.decodes = hasattr(model, "decode")
        self.sharpens = hasattr(model, "sharpen")
        self.example = self._call("first_frames", 0)
        self._check_context()
        self.picture_size = Size(*self.picture(self.example[-1]).shape[1:])

    def _call(self, method: str, *arguments: Any) -> Array:
        with self._turn, explained(f"the model {self._name} failed in {method}"):
            result = getattr(self._model, method)(*arguments)
            array = np.asarray(result).copy(order="C")
        if array.dtype.kind not in "uif":
            raise WorldError(f"the model {self._name}'s {method} must return an array of numbers, not {result!r:.60}")
        array.flags.writeable = False
        return array

    def _refusal(self, method: str, wanted: str, found: Array) -> WorldError:
        return WorldError(f"the model {self._name}'s {method} must return {wanted}, not {found.dtype} {found.shape}")

    def _check_context(self) -> None:
        frames = self.example
        if frames.ndim < 2 or frames.size == 0 or not (self.decodes or _is_picture(frames[0])):
            wanted = "(context, ...)" if self.decodes else f"uint8 (context, {_CHANNELS}, rows, columns)"
            raise self._refusal("first_frames", wanted, frames)
        if frames.nbytes > MOST_CONTEXT_BYTES:
            raise WorldError(
                f"the model {self._name}'s context has {frames.nbytes:,} bytes, and the most is {MOST_CONTEXT_BYTES:,}"
            )

    def _like(self, example: Array, method: str, *arguments: Any) -> Array:
        array = self._call(method, *arguments)
        if (array.dtype, array.shape) != (example.dtype, example.shape):
            raise self._refusal(method, f"{example.dtype} {example.shape}", array)
        return array

    def _shown(self, method: str, source: Array) -> Bytes:
        picture = self._call(method, source.copy())
        if not _is_picture(picture):
            raise self._refusal(method, _PICTURE, picture)
        return picture

    def first_frames(self, seed: int) -> Array:
        return self._like(self.example, "first_frames", seed)

    def next_frame(self, frames: Sequence[Array], controls: Sequence[Pair], seed: int) -> Array:
        return self._like(self.example[0], "next_frame", np.stack(frames), controls, seed)

    def picture(self, frame: Array) -> Bytes:
        return self._shown("decode", frame) if self.decodes else frame

    def sharpened(self, picture: Bytes) -> Bytes:
        return self._shown("sharpen", picture)
