"""An imported world's denoiser and upsampler, for every back end."""

from pathlib import Path

from ...world.bundle import FLOAT_DENOISER, FLOAT_UPSAMPLER, Bundle
from ...world.camera import FRAME_SHAPE, HEIGHT, WIDTH
from ...world.imported import ACTION_SIZE
from ...world.network import Backend
from ...world.sampler import CONTEXT_TICKS
from .design import SHARP_SIZE
from .weights import WeightFile
from .with_numpy import NumpyMultiverse

INPUT_SHAPES: dict[str, list[tuple[int, ...]]] = {
    FLOAT_DENOISER: [((len(CONTEXT_TICKS) + 1) * FRAME_SHAPE[0], HEIGHT, WIDTH), (len(CONTEXT_TICKS), ACTION_SIZE)],
    FLOAT_UPSAMPLER: [(2 * FRAME_SHAPE[0], *SHARP_SIZE)],
}


class MultiverseProgram:
    threads = 0  # every core

    def __init__(self, bundle: Bundle, file: str) -> None:
        self._weights, self._shapes = WeightFile(bundle.checked_path(file)), INPUT_SHAPES[file]
        self.key = bundle.files[file][:16]
        self.folder: Path | None = bundle.folder

    def onnx(self, backend: str) -> bytes:
        from .with_onnx import multiverse_graph

        return multiverse_graph(self._weights, self._shapes, tensorrt=backend == "tensorrt")

    def numpy(self) -> Backend:
        return NumpyMultiverse(self._weights)

    def torch(self) -> Backend:
        from ..torch_integer import best_device
        from .with_torch import TorchMultiverse

        return TorchMultiverse(self._weights, best_device())
