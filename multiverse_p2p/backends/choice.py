"""`--backend auto`: the fastest back end that gives a known answer."""

import contextlib
import importlib.util
import json
import logging
import platform
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from ..system.cache import cache_path, keep, recall
from ..system.errors import BackendError
from ..system.files import listed
from ..system.fixed import Array
from .network import Backend
from .nvidia import first_gpu
from .tensorrt_build import MODULES

T = TypeVar("T")
log = logging.getLogger(__name__)
_TIMING_S, _MOST_TIMINGS = 0.3, 30


def _installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def contenders() -> list[str]:
    """torch on a CPU and NumPy are several times slower than `cpu`, and torch takes seconds to import."""
    nvidia, names = first_gpu() is not None, []
    if nvidia:
        names += ["tensorrt"] * any(map(_installed, MODULES)) + ["cuda"]
    other_gpu = Path("/dev/kfd").exists() or (sys.platform, platform.machine()) == ("darwin", "arm64")
    return [*names, *["torch"] * ((nvidia or other_gpu) and _installed("torch")), "cpu"]


def call_s(backend: Backend, inputs: Sequence[Array]) -> float:
    """The median time of a network call."""
    return median_s(lambda: backend(*inputs))


def median_s(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < _MOST_TIMINGS and sum(times) < _TIMING_S:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _memo(identity: str, names: list[str]) -> Path:
    """Trying every GPU library takes seconds, so the winner is kept until a package comes, goes or changes.

    A package's record is named after it and its version. Where it lies must not count: uv moves that at each launch.
    """
    packages = sorted({record.name for folder in sys.path for record in listed(Path(folder), "*.dist-info")})
    return cache_path("choices", identity, f"{names} {first_gpu()} {packages}".encode(), "choice")


def fastest(identity: str, prove: Callable[[str], T], cost_s: Callable[[T], float]) -> tuple[T, str]:
    """What `prove` loads on the winning back end, and why that won. `prove` raises BackendError to rule one out."""
    names = contenders()
    memo = _memo(identity, names) if len(names) > 1 else None
    if memo and (remembered := recall(memo)):
        name, why = json.loads(bytes(remembered))
        with contextlib.suppress(BackendError):
            return prove(name), why
    loaded: dict[str, T] = {}
    costs_s: dict[str, float] = {}
    verdicts = []
    for name in [*names, "numpy"]:
        if name == "numpy" and loaded:
            break
        try:
            loaded[name] = prove(name)
        except BackendError as error:
            if name == "numpy":
                raise
            log.warning("%s; trying the next back end", error)
            verdicts.append(f"{name} cannot run")
            continue
        costs_s[name] = cost_s(loaded[name]) if memo else 0.0
        verdicts.append(f"{name} {costs_s[name] * 1000:.2f} ms")
    winner = min(costs_s, key=costs_s.__getitem__)
    if memo is None:
        return loaded[winner], "no other back end can run" if winner == "numpy" else "no GPU was found"
    why = f"it is the fastest that gives the world's known answer ({', '.join(verdicts)})"
    keep(memo, json.dumps([winner, why]).encode())
    return loaded[winner], why
