"""Building TensorRT engines, and keeping them. `tensorrt` and `tensorrt_rtx` share this API."""

import contextlib
import importlib
import os
import platform
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from ..system.cache import cache_path, keep, recall
from ..system.compiling import engine_listener
from ..system.errors import BackendError
from ..system.fixed import Bytes
from ..system.libraries import install_command
from .nvidia import Gpu

T = TypeVar("T")
MODULES = ("tensorrt_rtx", "tensorrt")
INSTALL = install_command(extra="tensorrt")
_LINE_EVERY_S = 2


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


@dataclass
class _Phase:
    steps: int
    done: int = 0


def _share_done(phases: Iterable[_Phase]) -> float:
    """Each phase is one step of the phase before it."""
    share = 0.0
    step = 1.0
    for phase in phases:
        step /= max(phase.steps, 1)
        share += phase.done * step
    return min(share, 1)


def _progress(trt: ModuleType) -> Any:
    """It tells the window of every step, and the terminal of one now and then."""
    tell = engine_listener()

    class Progress(trt.IProgressMonitor):  # type: ignore[name-defined,misc]
        def __init__(self) -> None:
            super().__init__()
            self.phases: dict[str, _Phase] = {}
            self.share = 0.0
            self.printed_at = time.perf_counter()

        def phase_start(self, phase_name: str, parent_phase: str | None, num_steps: int) -> None:
            self.phases[phase_name] = _Phase(num_steps)

        def step_complete(self, phase_name: str, step: int) -> bool:
            self.phases[phase_name].done = step + 1
            self.share = max(self.share, _share_done(self.phases.values()))
            tell(self.share)
            if time.perf_counter() > self.printed_at + _LINE_EVERY_S:
                self.printed_at = time.perf_counter()
                print(f"  {self.share:4.0%}  {phase_name}", flush=True)
            return True

        def phase_finish(self, phase_name: str) -> None:
            self.phases.pop(phase_name, None)

    tell(0)
    return Progress()


def _outside_weights(model: bytes, folder: Path) -> dict[str, Bytes]:
    """Those that the model leaves in files, mapped into memory."""
    from onnx import external_data_helper, load_from_string

    mapped = cache(lambda name: np.memmap(folder / name, np.uint8, "r"))
    weights = {}
    for tensor in load_from_string(model).graph.initializer:
        if external_data_helper.uses_external_data(tensor):
            place = external_data_helper.ExternalDataInfo(tensor)
            weights[tensor.name] = mapped(place.location)[place.offset :][: place.length]
    return weights


def _parse(parser: Any, model: bytes, weights: dict[str, Bytes]) -> None:
    """The parser is given no path, since on Windows it cannot open one with letters outside ASCII."""
    parsed = (
        parser.load_model_proto(model)
        and all(parser.load_initializer(name, data.ctypes.data, data.nbytes) for name, data in weights.items())
        and parser.parse_model_proto()
    )
    if not parsed:
        reason = parser.get_error(0).desc() if parser.num_errors else "no reason given"
        raise BackendError(f"TensorRT cannot parse the network: {reason}")


def _aim_at(trt: ModuleType, config: Any, gpu: Gpu) -> None:
    """Left alone, TensorRT-RTX builds for the RTX 30 series and later. Naming the card's series needs no card."""
    major, minor = gpu.capability
    series = getattr(trt.ComputeCapability, f"SM{major}{minor}", trt.ComputeCapability.CURRENT)
    config.num_compute_capabilities = 1
    if not config.set_compute_capability(series, 0):
        raise BackendError(f"TensorRT-RTX cannot build for a {gpu.name}: {logger(trt).last_error}")


def _build(trt: ModuleType, model: bytes, weights: dict[str, Bytes], gpu: Gpu) -> bytes:
    progress = _progress(trt)
    builder = trt.Builder(logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger(trt))
    _parse(parser, model, weights)
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)
    config.progress_monitor = progress
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, gpu.allowance_bytes)
    if hasattr(trt, "ComputeCapability"):
        config.set_flag(trt.BuilderFlag.REQUIRE_USER_ALLOCATION)  # or a CUDA graph cannot be captured
        _aim_at(trt, config, gpu)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise BackendError(f"TensorRT cannot build the engine: {logger(trt).last_error}")
    return bytes(plan)


def build_engine(trt: ModuleType, model: bytes, folder: Path | None, gpu: Gpu) -> bytes:
    """`tensorrt_rtx` makes the same calls, and so the same engine, whether or not that GPU is in this machine."""
    weights = _outside_weights(model, folder) if folder else {}  # the parser borrows them, so they must outlive it
    return _build(trt, model, weights, gpu)


def engine_path(trt: ModuleType, key: str, model: bytes, gpu: Gpu) -> Path:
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
