"""Building TensorRT engines, and keeping them. `tensorrt` and `tensorrt_rtx` share this API."""

import contextlib
import importlib
import os
import platform
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from ..system.cache import cache_path, keep, recall
from ..system.errors import BackendError
from .nvidia import Gpu

T = TypeVar("T")
MODULES = ("tensorrt_rtx", "tensorrt")
INSTALL = 'pip install -e ".[tensorrt]"'


def bindings() -> ModuleType:
    """The first that is installed, unless MULTIVERSE_P2P_TENSORRT names one."""
    names = [os.environ["MULTIVERSE_P2P_TENSORRT"]] if os.environ.get("MULTIVERSE_P2P_TENSORRT") else MODULES
    failure: Exception | None = None
    for name in names:
        try:
            return importlib.import_module(name)
        except (ImportError, OSError) as error:
            failure = failure if isinstance(error, ModuleNotFoundError) else error
    raise BackendError(f"TensorRT {f'does not load ({failure})' if failure else 'is not installed'}; run: {INSTALL}")


@cache
def logger(trt: ModuleType) -> Any:
    """One for the process: TensorRT keeps using the first that it is given. It saves errors for our messages."""

    class Logger(trt.ILogger):  # type: ignore[name-defined,misc]
        last_error = "no reason given"

        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.Severity.ERROR):
                self.last_error = message

    return Logger()


def _progress(trt: ModuleType) -> Any:
    began, shown = time.perf_counter(), [0.0]

    class Progress(trt.IProgressMonitor):  # type: ignore[name-defined,misc]
        def __init__(self) -> None:
            super().__init__()
            self.steps: dict[str, int] = {}

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            self.steps[phase_name] = num_steps

        def step_complete(self, phase_name: str, step: int) -> bool:
            if (elapsed := time.perf_counter() - began) > shown[0] + 2:
                shown[0] = elapsed
                print(f"  {elapsed:3.0f} s  {phase_name}: {step + 1} of {self.steps[phase_name]}", flush=True)
            return True

        def phase_finish(self, phase_name: str) -> None:
            self.steps.pop(phase_name, None)

    return Progress()


def build_engine(trt: ModuleType, model: bytes, folder: Path | None, gpu: Gpu | None) -> bytes:
    """With no GPU, only `tensorrt_rtx` can build, and does so for every card that it knows."""
    builder = trt.Builder(logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(model, str(folder / "model.onnx") if folder else None):  # it looks for weights beside this path
        raise BackendError(f"TensorRT cannot parse the network: {parser.get_error(0).desc()}")
    config, progress = builder.create_builder_config(), _progress(trt)
    config.clear_flag(trt.BuilderFlag.TF32)
    config.progress_monitor = progress
    if gpu:
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, gpu.allowance_bytes)
    if hasattr(trt, "ComputeCapability"):
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)  # or a CUDA graph cannot be captured
        if gpu:  # the default targets leave out the RTX 20 series
            config.num_compute_capabilities = 1
            config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError(f"TensorRT cannot build the engine: {logger(trt).last_error}")
    return bytes(plan)


def engine_path(trt: ModuleType, key: str, model: bytes, gpu: Gpu | None) -> Path:
    """An engine is good for one network, GPU, TensorRT and system. A new export changes `model`."""
    system = f"{gpu} {trt.__name__} {trt.__version__} {sys.platform} {platform.machine()}"
    return cache_path("engines", key, system.encode() + model, "engine")


def with_engine(path: Path, build: Callable[[], bytes], use: Callable[[memoryview], T]) -> T:
    """`use` the kept engine. If that is missing or damaged, or `use` raises BackendError, build a new one."""
    if kept := recall(path):
        with contextlib.suppress(BackendError):
            return use(kept)
    print("Building a TensorRT engine for this world and GPU. It is kept for next time.", flush=True)
    plan = build()
    result = use(memoryview(plan))
    keep(path, plan)
    return result
