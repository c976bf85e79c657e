"""Every check that needs a GPU. `doctor --gpu` prints them, and the GPU tests assert them."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...backends.failover import Failover
from ...backends.nvidia import first_gpu
from ...backends.tensorrt_build import MODULES, bindings, build_engine, engine_path
from ...system.errors import BackendError
from ...worlds.bundle import Bundle
from ...worlds.loading import network_s, program_of, proven
from ...worlds.world import AnyWorld
from .exactness import checksums

_TICKS = 600
_LEAK_BYTES = 8 << 20

Check = Callable[[], str]  # says what it found, or raises BackendError


def _load(bundle: Bundle, name: str) -> AnyWorld:
    """With no failover, which would hide a fault."""
    world = proven(bundle, program_of(bundle), name)
    if isinstance(world.backend, Failover):
        world.backend = world.backend.current
    return world


def _against_cpu(world: AnyWorld) -> str:
    pairs = zip(checksums(world, 1, _TICKS), checksums(_load(world.bundle, "cpu"), 1, _TICKS), strict=True)
    if differing := next((tick for tick, (ours, theirs) in enumerate(pairs, 1) if ours != theirs), None):
        raise BackendError(f"it differs from the CPU at tick {differing}")
    return f"signature and {_TICKS} ticks equal to the CPU; {network_s(world) * 1000:.2f} ms a call"


def _torch(bundle: Bundle) -> str:
    world = _load(bundle, "torch")
    if (device := getattr(world.backend, "device").type) == "cpu":  # noqa: B009
        raise BackendError("torch sees no GPU")
    return f"{device}: {_against_cpu(world)}"


@contextmanager
def _using(module: str) -> Iterator[None]:
    before = os.environ.get("MULTIVERSE_P2P_TENSORRT", "")
    os.environ["MULTIVERSE_P2P_TENSORRT"] = module
    try:
        yield
    finally:
        os.environ["MULTIVERSE_P2P_TENSORRT"] = before


def _tensorrt(bundle: Bundle, module: str) -> str:
    with _using(module):
        world = _load(bundle, "tensorrt")
        found = f"{_against_cpu(world)}; CUDA graph captured: {getattr(world.backend, 'captured', None)}"
        from cuda.bindings import runtime

        from ...backends.tensorrt_run import TensorRtBackend

        trt, gpu, program = bindings(), first_gpu(), program_of(bundle)
        assert gpu
        model = program.onnx("tensorrt")
        path = engine_path(trt, program.key, model, gpu)
        path.write_bytes(damaged := path.read_bytes()[:-100])
        _load(bundle, "tensorrt")
        if path.read_bytes() == damaged:
            raise BackendError("a damaged engine was not rebuilt")
        plan, free = memoryview(build_engine(trt, model, None, gpu)), []
        for _ in range(5):
            backend = TensorRtBackend(trt, plan, gpu.allowance_bytes, capture=False)
            if fault := type(world)(bundle, backend).fault():
                raise BackendError(f"without a CUDA graph, {fault}")
            backend.close()
            gc.collect()
            free.append(runtime.cudaMemGetInfo()[1])
        if free[0] - free[-1] > _LEAK_BYTES:
            raise BackendError(f"four engines left {free[0] - free[-1] >> 20} MiB behind")
    return f"{found}; exact without one; a damaged engine is rebuilt; memory is freed"


def gpu_checks(bundle: Bundle) -> dict[str, Check]:
    def tensorrt(module: str) -> Check:
        return lambda: _tensorrt(bundle, module)

    return {
        **{module: tensorrt(module) for module in MODULES},
        "cuda": lambda: _against_cpu(_load(bundle, "cuda")),
        "torch": lambda: _torch(bundle),
    }
