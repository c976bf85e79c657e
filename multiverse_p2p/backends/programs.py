"""A program is a network in every form that an engine may want. `build` puts one on a named back end."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import psutil

from ..system.cache import forget, keep, recall
from ..system.errors import BackendError, first_line
from ..system.libraries import install_command, unloadable
from .network import Backend, Network
from .numpy_reference import NumpyBackend
from .nvidia import Gpu, first_gpu
from .short_sums.plan import suits
from .tensorrt_build import INSTALL, bindings, build_engine, engine_path, with_engine

Proof = Callable[[Backend], object]  # raises BackendError for a wrong answer
BACKEND_NAMES = ("auto", "numpy", "cpu", "cuda", "tensorrt", "torch")
ON_THE_CPU = ("cpu", "numpy")
TORCH_INSTALL = install_command(extra="torch")
_INSTALL = {"torch": TORCH_INSTALL, "cuda": INSTALL}


class Program(Protocol):
    key: str  # names its weights
    folder: Path | None  # holds them, if they are not in the ONNX model itself
    threads: int

    def onnx(self, backend: str) -> bytes: ...

    def numpy(self) -> Backend: ...

    def torch(self) -> Backend: ...


class IntegerProgram:
    folder: Path | None = None
    threads = 1  # the other core is the window's

    def __init__(self, key: str, network: Network) -> None:
        self.key = key
        self._network = network

    def onnx(self, backend: str) -> bytes:
        from .integer_graphs import float_graph, uint8_graph

        if backend == "cpu":
            return uint8_graph(self._network)
        return float_graph(self._network, "int8" if backend == "tensorrt" else "rounded")

    def numpy(self) -> Backend:
        return NumpyBackend(self._network)

    def on_cpu(self) -> Backend:
        """The faster of this processor's two engines."""
        if suits(self._network):
            from .short_sums.engine import ShortSumsBackend, beats_onnx_runtime

            if beats_onnx_runtime():
                return ShortSumsBackend(self._network)
        from .onnx_runtime import OnnxBackend

        return OnnxBackend(self.onnx("cpu"))

    def torch(self) -> Backend:
        from .torch_integer import TorchBackend, best_device

        return TorchBackend(self._network, best_device())


def usable_cores() -> int:
    """Left to itself, ONNX Runtime would also take cores that this process has been kept off."""
    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def _gpu() -> Gpu:
    if (gpu := first_gpu()) is None:
        raise BackendError("there is no NVIDIA GPU with a working driver")
    return gpu


def _tensorrt(program: Program, prove: Proof) -> Backend:
    gpu = _gpu()
    trt = bindings()
    from .tensorrt_run import CUDA_VERSION, TensorRtBackend

    gpu.check_runs(CUDA_VERSION)
    model = program.onnx("tensorrt")
    path = engine_path(trt, program.key, model, gpu)
    kernels_path = path.with_suffix(".kernels")

    def use(plan: memoryview) -> Backend:
        kept = recall(kernels_path)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(forget, kernels_path)
            backend = TensorRtBackend(trt, plan, gpu.allowance_bytes, kernels=kept)
            on_failure.callback(backend.close)
            prove(backend)  # NVIDIA does not promise that two builds agree
            on_failure.pop_all()
        if (kernels := backend.compiled_kernels()) and kernels != bytes(kept or b""):
            keep(kernels_path, kernels)
        return backend

    return with_engine(path, lambda: build_engine(trt, model, program.folder, gpu), use)


def _unproven(program: Program, name: str) -> Backend:
    if name in ("numpy", "torch"):
        return program.numpy() if name == "numpy" else program.torch()
    if name == "cpu" and isinstance(program, IntegerProgram):
        return program.on_cpu()
    from .onnx_runtime import CUDA_VERSION, CudaBackend, OnnxBackend

    if name == "cuda":
        gpu = _gpu()
        if CUDA_VERSION:
            gpu.check_runs(CUDA_VERSION)
        return CudaBackend(program.onnx(name), program.folder, gpu.allowance_bytes)
    return OnnxBackend(program.onnx(name), program.folder, program.threads)


def build(program: Program, name: str, prove: Proof) -> Backend:
    """Any failure, of whichever library, comes out as one line that names the back end."""
    try:
        if name == "tensorrt":
            return _tensorrt(program, prove)
        backend = _unproven(program, name)
        prove(backend)
    except ModuleNotFoundError as error:
        package = (error.name or "").split(".")[0]
        cause = f"it needs the package '{error.name}'; run: {_INSTALL.get(package, install_command())}"
        raise BackendError(f"the {name} back end cannot run: {cause}") from error
    except ImportError as error:
        raise BackendError(f"the {name} back end cannot run: {unloadable(error)}") from error
    except Exception as error:
        raise BackendError(f"the {name} back end cannot run: {first_line(error)}") from error
    return backend
