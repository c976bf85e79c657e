"""A program is a network in every form that an engine may want. `build` puts one on a named back end."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ..system.errors import BackendError, first_line
from .network import Backend, Network
from .numpy_reference import NumpyBackend
from .nvidia import Gpu, first_gpu
from .tensorrt_build import INSTALL, bindings, build_engine, engine_path, with_engine

Proof = Callable[[Backend], object]  # raises BackendError for a wrong answer
TORCH_INSTALL = 'pip install -e ".[torch]"'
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

    def torch(self) -> Backend:
        from .torch_integer import TorchBackend, best_device

        return TorchBackend(self._network, best_device())


def _gpu() -> Gpu:
    if (gpu := first_gpu()) is None:
        raise BackendError("there is no NVIDIA GPU with a working driver")
    return gpu


def _tensorrt(program: Program, prove: Proof) -> Backend:
    gpu, trt, model = _gpu(), bindings(), program.onnx("tensorrt")
    from .tensorrt_run import TensorRtBackend

    def use(plan: memoryview) -> Backend:
        backend = TensorRtBackend(trt, plan, gpu.allowance_bytes)
        try:
            prove(backend)  # NVIDIA does not promise that two builds agree
        except BackendError:
            backend.close()
            raise
        return backend

    path = engine_path(trt, program.key, model, gpu)
    return with_engine(path, lambda: build_engine(trt, model, program.folder, gpu), use)


def _unproven(program: Program, name: str) -> Backend:
    if name in ("numpy", "torch"):
        return program.numpy() if name == "numpy" else program.torch()
    from .onnx_runtime import CudaBackend, OnnxBackend

    if name == "cuda":
        memory_bytes = _gpu().allowance_bytes
        return CudaBackend(program.onnx(name), program.folder, memory_bytes)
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
        cause = f"it needs the package '{error.name}'; run: {_INSTALL.get(package, 'pip install -e .')}"
        raise BackendError(f"the {name} back end cannot run: {cause}") from error
    except Exception as error:
        raise BackendError(f"the {name} back end cannot run: {first_line(error)}") from error
    return backend
