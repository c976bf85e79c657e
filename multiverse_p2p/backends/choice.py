"""`--backend auto`: the fastest back end that gives the world's known answer."""

import contextlib
import hashlib
import importlib.util
import json
import logging
import platform
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ..system.errors import BackendError
from ..system.files import cache_folder, replacing
from ..worlds.world import World
from .nvidia import first_gpu
from .tensorrt_build import MODULES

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


def network_s(world: World) -> float:
    """The median time of a network call."""
    inputs, times = world.network_inputs(world.start()), list[float]()
    while len(times) < _MOST_TIMINGS and sum(times) < _TIMING_S:
        began = time.perf_counter()
        world.backend(*inputs)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _memo(identity: str, names: list[str]) -> Path:
    """Trying every GPU library takes seconds, so the winner is kept until a package comes or goes."""
    shelves = [
        (entry, Path(entry).stat().st_mtime_ns) for entry in sys.path if "-packages" in entry and Path(entry).exists()
    ]
    digest = hashlib.sha256(f"{identity} {names} {first_gpu()} {shelves}".encode()).hexdigest()
    return cache_folder() / "choices" / f"{digest[:16]}.json"


def fastest(identity: str, prove: Callable[[str], World]) -> World:
    """`prove` loads the world on a back end, or raises BackendError. The result says why it won."""
    names = contenders()
    memo = _memo(identity, names) if len(names) > 1 else None
    with contextlib.suppress(OSError, ValueError, TypeError, BackendError):
        if memo:
            name, why = json.loads(memo.read_bytes())
            world = prove(name)
            world.why = why
            return world
    timed: list[tuple[float, World]] = []
    verdicts = []
    for name in names:
        try:
            world = prove(name)
        except BackendError as error:
            log.warning("%s; trying the next back end", error)
            verdicts.append(f"{name} cannot run")
            continue
        cost_s = network_s(world) if memo else 0.0
        verdicts.append(f"{name} {cost_s * 1000:.2f} ms")
        timed.append((cost_s, world))
    if not timed:
        world = prove("numpy")
        verdicts += [f"numpy {network_s(world) * 1000:.2f} ms"] if memo else []
    else:
        world = min(timed, key=lambda entry: entry[0])[1]
    if memo:
        world.why = f"it is the fastest that gives the world's known answer ({', '.join(verdicts)})"
        with contextlib.suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            with replacing(memo) as file:
                file.write(json.dumps([world.backend.name, world.why]).encode())
    else:
        world.why = "no GPU was found" if timed else "no other back end can run"
    return world
