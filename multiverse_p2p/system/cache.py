"""Files that can be made again: compiled kernels, TensorRT's engines, and the choice of back end.

No state of the cache folder may stop the game, or change what it computes:
- A file is named after all that it was made from, and starts with a hash of that name and its content.
  One that is missing, damaged or misplaced reads as None, since machine code crashes on damage.
- A file gets its name only once it is whole. Processes share the folder with no lock, so none can hang another.
- A write that fails costs only the next launch's time.
- A file is read whole and closed, so removing it takes nothing from a program that is running.
"""

import atexit
import contextlib
import hashlib
import os
import re
import secrets
import shutil
import time
from functools import cache
from pathlib import Path

from .files import cache_folder

STARTED = time.time()  # importing the package imports this, before any kernel
UNUSED_S = 30 * 24 * 3600  # after this long, a file is taken to be an old version's
_SHELVES = ("kernels", "engines", "choices")
_OUR_NAME = re.compile(r"(.+-)?[0-9a-f]{16}(\..+)?")  # the user may have chosen a folder with other things in it
_SEAL_BYTES = 32


def cache_path(shelf: str, label: str, made_from: bytes, suffix: str) -> Path:
    return cache_folder() / shelf / f"{label}-{hashlib.sha256(made_from).hexdigest()[:16]}.{suffix}"


def _seal(path: Path, content: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(path.name.encode())
    digest.update(content)
    return digest.digest()


def recall(path: Path) -> memoryview | None:
    """What was kept there, if it is whole."""
    _prune_at_exit(cache_folder())
    try:
        stored = memoryview(path.read_bytes())
    except OSError:
        return None
    content = stored[_SEAL_BYTES:]
    if stored[:_SEAL_BYTES] != _seal(path, content):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # marks it as in use
    return content


def keep(path: Path, content: bytes) -> bool:
    """False if it cannot be written."""
    _prune_at_exit(cache_folder())
    partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(_seal(path, content))
            file.write(content)
        partial.replace(path)
    except OSError:
        forget(partial)
        return False
    return True


def _remove_if_unused(path: Path) -> None:
    """Earlier versions kept a folder of kernels, and touch a file in it at each launch."""
    parts = [path, *path.rglob("*")] if path.is_dir() else [path]
    last_used = max(part.lstat().st_mtime for part in parts)
    if time.time() - last_used < UNUSED_S:
        return
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def forget(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


@cache
def _prune_at_exit(folder: Path) -> None:
    """By then, a player who is back after months has marked the files that are still of use."""
    atexit.register(_prune, folder)


def _prune(folder: Path) -> None:
    """By age alone, since another version or checkout may be in daily use beside this one."""
    for shelf in _SHELVES:
        with contextlib.suppress(OSError):
            for path in (folder / shelf).iterdir():
                if _OUR_NAME.fullmatch(path.name):
                    with contextlib.suppress(OSError):
                        _remove_if_unused(path)
