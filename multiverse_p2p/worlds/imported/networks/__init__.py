"""An imported world's denoiser and upsampler, for every back end."""

import os
from pathlib import Path

import psutil

from ....backends.network import Backend
from ...bundle import Bundle
from ...circuit.camera import FRAME_SHAPE, HEIGHT, WIDTH
from ...circuit.sampler import CONTEXT_TICKS
from ..signals import ACTION_SIZE
from .design import SHARP_SIZE
from .weights import WeightFile
from .with_numpy import NumpyMultiverse

FLOAT_DENOISER, FLOAT_UPSAMPLER = "denoiser.safetensors", "upsampler.safetensors"
INPUT_SHAPES: dict[str, list[tuple[int, ...]]] = {
    FLOAT_DENOISER: [((len(CONTEXT_TICKS) + 1) * FRAME_SHAPE[0], HEIGHT, WIDTH), (len(CONTEXT_TICKS), ACTION_SIZE)],
    FLOAT_UPSAMPLER: [(2 * FRAME_SHAPE[0], *SHARP_SIZE)],
}


def usable_cores() -> int:
    """Left to itself, ONNX Runtime would also take cores that this process has been kept off."""
    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


class MultiverseProgram:
    def __init__(self, bundle: Bundle, file: str) -> None:
        self._weights, self._shapes = WeightFile(bundle.checked_path(file)), INPUT_SHAPES[file]
        self.threads = usable_cores()
        self.key = bundle.files[file][:16]
        self.folder: Path | None = bundle.folder

    def onnx(self, backend: str) -> bytes:
        from .with_onnx import multiverse_graph

        return multiverse_graph(self._weights, self._shapes, tensorrt=backend == "tensorrt")

    def numpy(self) -> Backend:
        return NumpyMultiverse(self._weights)

    def torch(self) -> Backend:
        from ....backends.torch_integer import best_device
        from .with_torch import TorchMultiverse

        return TorchMultiverse(self._weights, best_device())
