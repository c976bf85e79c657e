"""Whether numba's machine code for the circuit's step and upsampler is at hand.

Compiling takes many seconds, once for each version of the code. A game does not wait for that: it starts
a process to do it, and meanwhile steps with NumPy, which gives the same bits.
"""

import contextlib
import importlib
import importlib.metadata
import logging
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from ...system.cache import cache_path, keep, recall
from ...system.errors import first_line
from ...system.files import cache_folder
from ...system.sources import source_digest

log = logging.getLogger(__name__)
_PACKAGE = Path(__file__).resolve().parents[2]
STEP, PICTURE = "worlds.circuit.kernels", "worlds.circuit.upsampler.kernels"  # importing one of these compiles it
_FILES = {STEP: "kernels/__init__.py", PICTURE: "upsampler/kernels.py"}
_READY = b"ready"


@cache
def _numba_version() -> str | None:
    """Importing numba to ask would take longer than the rest of a first launch."""
    try:
        return importlib.metadata.version("numba")
    except ImportError:
        return None


def _note(module: str, kind: str) -> Path:
    """A `ready` note says that the module has been compiled, and a `claim` which process is at it."""
    sources = source_digest(Path(__file__).parent / _FILES[module])
    return cache_path("kernels", module, f"{sources} {sys.version} {_numba_version()} {np.__version__}".encode(), kind)


def is_ready(module: str) -> bool:
    return f"{_PACKAGE.name}.{module}" in sys.modules or recall(_note(module, "ready")) is not None


def load(module: str) -> bool:
    """Import a module of kernels, compiling them if need be. False if that cannot be done here."""
    is_new = not is_ready(module)
    try:
        importlib.import_module(f".{module}", _PACKAGE.name)
    except ImportError:
        return False
    except Exception as error:  # numba's and LLVM's errors share no base class
        log.warning("cannot compile %s, so it is left out: %s", module, first_line(error))
        return False
    if is_new:
        keep(_note(module, "ready"), _READY)
    return True


def under_way(module: str) -> bool:
    """Whether another process is compiling it."""
    if is_ready(module) or not (claim := recall(_note(module, "claim"))):
        return False
    pid, born = bytes(claim).split()
    try:
        worker = psutil.Process(int(pid))
        return abs(worker.create_time() - float(born)) < 2 and worker.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def compile_in_background(*modules: str) -> None:
    if _numba_version() is None or sys.modules.get("numba", True) is None:  # None blocks an import
        return
    missing = [module for module in modules if not (is_ready(module) or under_way(module))]
    if not missing or not keep(_note(missing[0], "claim"), b""):  # with nowhere to keep it, the work would be lost
        return
    with contextlib.suppress(OSError, psutil.Error):
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-m", __name__, *missing]
        env = os.environ | {"MULTIVERSE_P2P_CACHE": str(cache_folder().absolute())}
        worker = psutil.Popen(command, cwd=_PACKAGE.parent, env=env, stdin=quiet, stdout=quiet, stderr=quiet)
        for module in missing:
            keep(_note(module, "claim"), f"{worker.pid} {worker.create_time()}".encode())
        worker.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        load(name)
