"""An imported world's denoiser and upsampler, for every back end."""

from pathlib import Path

from ....backends.network import Backend
from ....backends.programs import usable_cores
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
