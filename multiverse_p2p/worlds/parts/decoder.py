"""From one latent to a picture. It is given nothing else: no guide, no pose and no map.

It never feeds back into a state, so it uses floats, lies outside the world's identity, and may be improved later.
"""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...backends.failover import Failover
from ...backends.network import Backend
from ...backends.programs import ON_THE_CPU, build
from ...system.errors import BackendError, WorldError, cause
from ...system.files import NPZ_ERRORS, read_npz_file
from ...system.fixed import Array, Bytes
from ..bundle import checked_path
from ..checking import Arrays, take_convolution, up_to
from .latents import CELL_COLOURS, LATENT_CHANNELS, LATENT_SHAPE

log = logging.getLogger(__name__)
DECODER = "decoder.npz"
_MOST_ERROR = 2  # levels in 255, of any pixel on a GPU against the CPU
_HIDDEN = up_to(128)  # the channels inside the decoder, which set its cost


def check_decoder(arrays: Arrays) -> None:
    hidden = take_convolution(arrays, "decoder.look", _HIDDEN, LATENT_CHANNELS, side=3)
    hidden = take_convolution(arrays, "decoder.think", _HIDDEN, hidden, side=1)
    take_convolution(arrays, "decoder.base", CELL_COLOURS, LATENT_CHANNELS + hidden, side=1)
    hidden = take_convolution(arrays, "sharpener.look", _HIDDEN, 3, side=6)
    hidden = take_convolution(arrays, "sharpener.think", _HIDDEN, hidden, side=1)
    take_convolution(arrays, "sharpener.output", CELL_COLOURS, hidden, side=1)
    take_convolution(arrays, "sharpener.linear", CELL_COLOURS, 3, side=4)


class DecoderProgram:
    folder: Path | None = None
    threads = 1

    def __init__(self, weights: Mapping[str, Array], sharp: bool) -> None:
        self.key = "sharp-decoder" if sharp else "decoder"
        self._weights = weights
        self._sharp = sharp

    def onnx(self, backend: str) -> bytes:
        from .decoding.graph import picture_model  # onnx loads slowly, and a first launch's other processes need none

        return picture_model(self._weights, self._sharp)

    def numpy(self) -> Backend:
        raise BackendError("the decoder needs ONNX Runtime")

    def torch(self) -> Backend:
        from ...backends.torch_integer import best_device
        from .decoding.with_torch import TorchDecoder

        return TorchDecoder(self._weights, self._sharp, best_device())

    def on_cpu(self) -> Backend:
        from .decoding.on_cpu import PlainDecoder, SharpDecoder

        return SharpDecoder(self._weights) if self._sharp else PlainDecoder(self._weights)

    def prove(self, backend: Backend) -> None:
        noise = np.frombuffer(hashlib.shake_128().digest(int(np.prod(LATENT_SHAPE))), np.uint8)
        latent = (112 + noise // 8).reshape(LATENT_SHAPE)
        error = abs(backend(latent).astype(np.int16) - self.on_cpu()(latent)).max()
        if error > _MOST_ERROR:
            raise BackendError(f"its decoder is up to {error} levels from the CPU's")


@dataclass(frozen=True)
class Decoder:
    """It names its file and holds no engine, so that a state, which refers to it, can be copied and pickled."""

    path: Path
    digest: str | None
    backend: str = "cpu"

    def program(self, sharp: bool) -> DecoderProgram:
        try:
            stored = read_npz_file(checked_path(self.path, self.digest))
        except NPZ_ERRORS as error:
            raise WorldError(f"cannot read {self.path}: {cause(error)}") from error
        return DecoderProgram({name: value.astype(np.float32) for name, value in stored.items()}, sharp)

    def __call__(self, latent: Bytes, sharp: bool = False) -> Bytes:
        """From a latent with its channels last, to (192, 256, 3) or, if sharp, (384, 512, 3)."""
        return _engine(self, sharp)(np.ascontiguousarray(latent))


@lru_cache(8)
def _engine(decoder: Decoder, sharp: bool) -> Backend:
    program = decoder.program(sharp)
    try:
        if decoder.backend not in ON_THE_CPU:
            return Failover(build(program, decoder.backend, program.prove), program.on_cpu)
    except BackendError as error:
        log.warning("%s; the picture is decoded on the CPU", error)
    try:
        return program.on_cpu()
    except KeyError as error:
        raise WorldError(f"cannot read {decoder.path}: {cause(error)}") from error
