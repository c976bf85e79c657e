"""Whether numba's machine code for the circuit's step and upsampler is at hand.

Compiling takes many seconds, once for each version of the code. A game does not wait for that: it starts
a process to do it, and meanwhile steps with NumPy, which gives the same bits.
"""

import contextlib
import hashlib
import importlib
import importlib.metadata
import logging
import subprocess
import sys
from functools import cache
from pathlib import Path

import psutil

from ...system.errors import first_line
from ...system.files import cache_folder

log = logging.getLogger(__name__)
_PACKAGE = Path(__file__).resolve().parents[2]
STEP, PICTURE = "worlds.circuit.kernels", "worlds.circuit.upsampler.kernels"  # importing one of these compiles it


@cache
def _folder() -> Path | None:
    """numba notices a change only to a kernel's own file, so each version of all the sources gets a folder."""
    try:
        digest = hashlib.sha256(f"{importlib.metadata.version('numba')} {sys.version}".encode())
    except ImportError:
        return None
    digest.update(str(_PACKAGE).encode())
    for path in sorted([*_PACKAGE.glob("worlds/circuit/**/*.py"), _PACKAGE / "system" / "fixed.py"]):
        digest.update(b"%d" % path.stat().st_mtime_ns + path.read_bytes())
    return cache_folder() / "kernels" / digest.hexdigest()[:16]


def is_ready(module: str) -> bool:
    folder = _folder()
    return folder is not None and (f"{_PACKAGE.name}.{module}" in sys.modules or (folder / module).exists())


def load(module: str) -> bool:
    """Import a module of kernels, compiling them if need be. False if that cannot be done here."""
    if (folder := _folder()) is None:
        return False
    try:
        import numba

        before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            importlib.import_module(f".{module}", _PACKAGE.name)
        finally:
            numba.config.CACHE_DIR = before
    except ImportError:
        return False
    except Exception as error:  # numba's and LLVM's errors share no base class
        log.warning("cannot compile %s, so it is left out: %s", module, first_line(error))
        return False
    with contextlib.suppress(OSError):
        (folder / module).touch()
    return True


def under_way(module: str) -> bool:
    """Whether another process is compiling it."""
    if (folder := _folder()) is None or is_ready(module):
        return False
    try:
        pid, born = (folder / f"{module}.claim").read_text().split()
        worker = psutil.Process(int(pid))
        return abs(worker.create_time() - float(born)) < 2 and worker.status() != psutil.STATUS_ZOMBIE
    except (OSError, ValueError, psutil.Error):
        return False


def compile_in_background(*modules: str) -> None:
    folder, missing = _folder(), [module for module in modules if not (is_ready(module) or under_way(module))]
    if folder is None or not missing or sys.modules.get("numba", True) is None:  # None blocks an import
        return
    with contextlib.suppress(OSError, psutil.Error):
        folder.mkdir(parents=True, exist_ok=True)
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-m", __name__, *missing]
        worker = psutil.Popen(command, cwd=_PACKAGE.parent, stdin=quiet, stdout=quiet, stderr=quiet)
        for module in missing:
            (folder / f"{module}.claim").write_text(f"{worker.pid} {worker.create_time()}")
        worker.nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        load(name)
