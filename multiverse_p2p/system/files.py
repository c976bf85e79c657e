"""Reading and writing files safely."""

import io
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import platformdirs

from .errors import MultiverseError

NPZ_ERRORS = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)


def read_npz(data: bytes) -> dict[str, Any]:
    """Plain arrays only: a pickle in the file is a ValueError."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name)) for name in archive.namelist()}


@contextmanager
def replacing(path: Path, mode: Literal["wb", "w+b"] = "wb") -> Iterator[BinaryIO]:
    """A crash leaves the old file or the new one, never half of either."""
    partial = path.with_name(path.name + ".partial")
    try:
        with partial.open(mode) as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def data_folder() -> Path:
    """Where replays, the user's own worlds and seat tokens are kept."""
    return Path(os.environ.get("MULTIVERSE_P2P_HOME") or platformdirs.user_data_dir("multiverse-p2p", appauthor=False))


def check_writable(path: Path, what: str) -> None:
    """Fail before the work and not after it. Makes the folder, and leaves the file as it is."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise MultiverseError(f"cannot write {what} to {path}: {error.strerror}") from error


def cache_folder() -> Path:
    """Compiled kernels, TensorRT engines and downloads. All of it can be made again."""
    return Path(
        os.environ.get("MULTIVERSE_P2P_CACHE") or platformdirs.user_cache_dir("multiverse-p2p", appauthor=False)
    )


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A hidden folder to fill, which gets its name only once it is whole."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise MultiverseError(f"{path} already exists, and replays may need what is there; choose another --out")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.resolve().with_name(f".{path.resolve().name}.{os.getpid()}.partial")
        partial.mkdir(exist_ok=True)
    except OSError as error:
        raise MultiverseError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield partial
        if path.exists():
            path.rmdir()
        partial.replace(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
