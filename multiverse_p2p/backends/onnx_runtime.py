"""ONNX Runtime, on the CPU and on CUDA."""

import contextlib
import io
from pathlib import Path
from typing import Any

import onnxruntime

from ..system.errors import BackendError
from ..system.fixed import Array
from .nvidia import CUDA_INSTALL

_CUDA = "CUDAExecutionProvider"
CUDA_VERSION: str = getattr(onnxruntime, "cuda_version", "")  # that it was built for, if any


class OnnxBackend:
    name = "cpu"

    def __init__(self, model: bytes, folder: Path | None = None, threads: int = 1, optimised: bool = True) -> None:
        """`folder` holds the weights that the model refers to."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 4
        options.enable_mem_pattern = self.name != "cpu"  # without it, a layer writes to memory that is still in cache
        # Spinning workers would take the core that the window needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if folder:
            options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
        if not optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(model, options, self._providers(), enable_fallback=False)
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._outputs = [port.name for port in self._session.get_outputs()]

    def _providers(self) -> list[Any]:
        return ["CPUExecutionProvider"]

    def __call__(self, *inputs: Array) -> Array:
        return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))[0]


class CudaBackend(OnnxBackend):
    name = "cuda"

    def __init__(self, model: bytes, folder: Path | None, memory_bytes: int) -> None:
        if _CUDA not in onnxruntime.get_available_providers():
            raise BackendError(f"this ONNX Runtime has no CUDA in it; uninstall onnxruntime, then: {CUDA_INSTALL}")
        self._memory_bytes = memory_bytes
        onnxruntime.set_default_logger_severity(4)
        with contextlib.redirect_stdout(io.StringIO()):  # it prints a line for each library that it misses
            onnxruntime.preload_dlls()
        super().__init__(model, folder)
        # Without CUDA's libraries it lists the provider all the same, and then runs on the CPU.
        if _CUDA not in self._session.get_providers():
            raise BackendError(f"ONNX Runtime cannot load CUDA and cuDNN; run: {CUDA_INSTALL}")

    def _providers(self) -> list[Any]:
        return [(_CUDA, {"use_tf32": 0, "gpu_mem_limit": self._memory_bytes})]
