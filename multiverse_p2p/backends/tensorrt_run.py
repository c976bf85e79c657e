"""Running a TensorRT engine: pinned buffers, one stream, and a CUDA graph where one can be captured."""

import contextlib
import ctypes
import math
import threading
import traceback
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from cuda import bindings
from cuda.bindings import runtime as cuda

from ..system.errors import BackendError
from ..system.fixed import Array
from .tensorrt_build import logger

CUDA_VERSION: str = bindings.__version__


def _call(function: Callable[..., tuple[Any, ...]], *arguments: object) -> Any:
    """Each binding returns its status and then its results."""
    status, *results = function(*arguments)
    if status != cuda.cudaError_t.cudaSuccess:
        raise BackendError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None


class _Port(NamedTuple):
    host: Array  # a view of pinned memory
    device: int


class TensorRtBackend:
    name = "tensorrt"

    def __init__(
        self,
        trt: ModuleType,
        plan: memoryview,
        memory_bytes: int,
        capture: bool = True,
        kernels: memoryview | None = None,
    ) -> None:
        """`kernels` are an earlier run's `compiled_kernels`."""
        self._lock, self._logger = threading.Lock(), logger(trt)
        self._held: dict[str, Any] = {}  # TensorRT's objects, which must go in the opposite order
        self._owned = contextlib.ExitStack()
        self._release = weakref.finalize(self, self._owned.close)  # also runs when the program exits
        try:
            self._open(trt, plan, memory_bytes, kernels)
            self._enqueue()  # TensorRT finishes setting up in its first run, which a capture forbids
            _call(cuda.cudaStreamSynchronize, self._stream)
            self._graph = self._capture() if capture and self._capturable() else None
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # or they would keep TensorRT's objects past their turn
            self.close()
            raise

    @property
    def captured(self) -> bool:
        return self._graph is not None

    def compiled_kernels(self) -> bytes | None:
        """What TensorRT-RTX has compiled for this card as the engine first ran. TensorRT has it in the engine."""
        kernels = self._held["kernel cache"].serialize() if "kernel cache" in self._held else None
        return None if kernels is None else bytes(kernels)

    def _hold(self, name: str, thing: Any) -> Any:
        if thing is None:
            raise BackendError(f"TensorRT cannot make its {name}: {self._logger.last_error}")
        self._held[name] = thing
        self._owned.callback(self._held.pop, name)
        return thing

    def _make_context(self, trt: ModuleType, engine: Any, kernels: memoryview | None) -> Any:
        """Its working memory is ours. TensorRT-RTX demands that of an engine that a CUDA graph may capture."""
        working_bytes = engine.device_memory_size_v2
        working_memory = self._device_memory(working_bytes)
        config = self._hold("settings", engine.create_runtime_config())
        config.set_execution_context_allocation_strategy(trt.ExecutionContextAllocationStrategy.USER_MANAGED)
        if hasattr(trt, "IRuntimeCache"):
            kernel_cache = self._hold("kernel cache", config.create_runtime_cache())
            if kernels:
                kernel_cache.deserialize(kernels)  # it stays empty if they are of another driver
            config.set_runtime_cache(kernel_cache)
        context = self._hold("context", engine.create_execution_context(config))
        context.set_device_memory(working_memory, working_bytes)
        return context

    def _open(self, trt: ModuleType, plan: memoryview, memory_bytes: int, kernels: memoryview | None) -> None:
        # This also gives the thread a CUDA context, without which the kernel cache is not read.
        self._stream = _call(cuda.cudaStreamCreateWithFlags, cuda.cudaStreamNonBlocking)
        self._owned.callback(cuda.cudaStreamDestroy, self._stream)
        runtime = self._hold("runtime", trt.Runtime(self._logger))
        engine = self._hold("engine", runtime.deserialize_cuda_engine(plan))
        if (needed := engine.device_memory_size_v2 + len(plan)) > memory_bytes:
            raise BackendError(f"the engine needs {needed >> 20} MiB of the GPU, and may take {memory_bytes >> 20}")
        context = self._make_context(trt, engine, kernels)
        self._inputs: list[_Port] = []
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            port = self._allocate(
                tuple(engine.get_tensor_shape(name)), np.dtype(trt.nptype(engine.get_tensor_dtype(name)))
            )
            if not context.set_tensor_address(name, port.device):
                raise BackendError(f"TensorRT refuses the buffer for {name}: {self._logger.last_error}")
            if engine.get_tensor_mode(name) == trt.TensorIOMode.INPUT:
                self._inputs.append(port)
            else:
                self._output = port
        self._owned.callback(cuda.cudaStreamSynchronize, self._stream)

    def _device_memory(self, size: int) -> int:
        """CUDA aligns it to 256 bytes, as TensorRT requires."""
        address = _call(cuda.cudaMalloc, size)
        self._owned.callback(cuda.cudaFree, address)
        return int(address)

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> _Port:
        size = math.prod(shape) * dtype.itemsize
        pinned = _call(cuda.cudaMallocHost, size)
        self._owned.callback(cuda.cudaFreeHost, pinned)
        host = np.frombuffer(memoryview((ctypes.c_ubyte * size).from_address(int(pinned))), dtype).reshape(shape)
        host.fill(0)
        return _Port(host, self._device_memory(size))

    def _enqueue(self) -> None:
        kinds, stream, output = cuda.cudaMemcpyKind, self._stream, self._output
        for host, device in self._inputs:
            _call(cuda.cudaMemcpyAsync, device, host.ctypes.data, host.nbytes, kinds.cudaMemcpyHostToDevice, stream)
        if not self._held["context"].execute_async_v3(int(stream)):
            raise BackendError(f"TensorRT cannot run the engine: {self._logger.last_error}")
        destination = output.host.ctypes.data
        _call(
            cuda.cudaMemcpyAsync, destination, output.device, output.host.nbytes, kinds.cudaMemcpyDeviceToHost, stream
        )

    def _capturable(self) -> bool:
        """TensorRT-RTX must be asked. TensorRT has no such question, and fails the capture."""
        context = self._held["context"]
        return not hasattr(context, "is_stream_capturable") or context.is_stream_capturable(int(self._stream))

    def _capture(self) -> Any:
        """The copies and the engine as one launch, or None to enqueue them plainly."""
        try:
            _call(
                cuda.cudaStreamBeginCapture, self._stream, cuda.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
            )
            try:
                self._enqueue()
            finally:  # even a failed capture must be ended, or the stream stays unusable
                graph = _call(cuda.cudaStreamEndCapture, self._stream)
                self._owned.callback(cuda.cudaGraphDestroy, graph)
            executable = _call(cuda.cudaGraphInstantiate, graph, 0)
        except BackendError:
            cuda.cudaGetLastError()  # clears it
            return None
        self._owned.callback(cuda.cudaGraphExecDestroy, executable)
        return executable

    def __call__(self, *inputs: Array) -> Array:
        with self._lock:
            if not self._release.alive:
                raise BackendError("the TensorRT engine has been closed")
            for port, array in zip(self._inputs, inputs, strict=True):
                port.host[...] = array
            if self._graph is None:
                self._enqueue()
            else:
                _call(cuda.cudaGraphLaunch, self._graph, self._stream)
            _call(cuda.cudaStreamSynchronize, self._stream)
            return self._output.host.copy()

    def close(self) -> None:
        with self._lock:
            self._release()
