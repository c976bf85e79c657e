"""Reading and writing files safely."""

import errno
import glob
import io
import itertools
import os
import secrets
import shutil
import stat
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import platformdirs

from .errors import MultiverseError, cause

MB = 1 << 20
MOST_ARRAYS_BYTES = 2048 * MB  # of an .npz, packed or unpacked
NPZ_ERRORS = (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error)


def data_folder() -> Path:
    """Where replays, the user's own worlds and seat tokens are kept."""
    return Path(os.environ.get("MULTIVERSE_P2P_HOME") or platformdirs.user_data_dir("multiverse-p2p", appauthor=False))


def cache_folder() -> Path:
    """Compiled kernels and TensorRT engines. All of it can be made again."""
    return Path(
        os.environ.get("MULTIVERSE_P2P_CACHE") or platformdirs.user_cache_dir("multiverse-p2p", appauthor=False)
    )


# Asking about paths. pathlib's own methods raise for a name that is too long, a folder that is shut or a loop of links.


def typed_path(text: str | os.PathLike[str]) -> Path:
    """~ is the home folder, and a name that only begins with ~ is a name."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


def is_same_file(one: Path, other: Path) -> bool:
    """Under any spelling or link, and whether it exists yet or not."""
    try:
        return one.samefile(other)
    except OSError:
        return os.path.normcase(real_path(one)) == os.path.normcase(real_path(other))


def listed(folder: Path, pattern: str) -> list[Path]:
    """In order, without hidden names. A folder that cannot be read has nothing in it."""
    return sorted(folder / name for name in glob.glob(pattern, root_dir=folder))  # noqa: PTH207


def listed_by_suffix(folder: Path, suffix: str) -> list[Path]:
    """In any letter case, since a memory stick or a chat may have changed it."""
    return [path for path in listed(folder, "*") if path.suffix.lower() == suffix]


# Reading


def check_size(path: Path, most_bytes: int) -> None:
    """Raises OSError for a larger file, and for a pipe or a device, which might never end."""
    facts = path.stat()
    if not stat.S_ISREG(facts.st_mode):
        raise OSError(errno.EINVAL, "it is not a file", str(path))
    if facts.st_size > most_bytes:
        limit = f"{most_bytes // MB:,} MB" if most_bytes >= MB else f"{most_bytes >> 10} KB"
        raise OSError(errno.EFBIG, f"it is larger than {limit}", str(path))


def read_at_most(path: Path, most_bytes: int = MB) -> bytes:
    check_size(path, most_bytes)
    return path.read_bytes()


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    """It is read whole, so that its CRC is checked before its header is believed, and no further than it claims."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack with no bound
        raise ValueError("it is not compressed as NumPy does it")
    with archive.open(member) as file:
        return np.lib.format.read_array(io.BytesIO(file.read(member.file_size)))


def read_npz(data: bytes, most_bytes: int = MOST_ARRAYS_BYTES) -> dict[str, Any]:
    """Plain arrays only. Whatever is wrong with it, a pickle included, raises one of NPZ_ERRORS."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > most_bytes:
                raise ValueError(f"it unpacks to more than {most_bytes // MB:,} MB")
            if any(member.comment for member in members):  # where a wrong length has swallowed the next entries
                raise ValueError("its list of arrays is damaged")
            return {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}
    except (RuntimeError, MemoryError, OverflowError, TypeError, IndexError, SyntaxError, tokenize.TokenError) as error:
        raise ValueError(cause(error)) from error


def read_npz_file(path: Path) -> dict[str, Any]:
    return read_npz(read_at_most(path, MOST_ARRAYS_BYTES))


# Writing


def check_writable(path: Path, what: str) -> None:
    """Fail before the work and not after it. Makes the folder, and leaves the file as it is."""
    try:
        if path.is_fifo():  # its reader would take the trial for the whole
            return
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        existed = path.exists()
        path.open("ab").close()
        if not existed:
            real_path(path).unlink(missing_ok=True)
    except OSError as error:
        raise MultiverseError(f"cannot write {what} to {path}: {cause(error)}") from error


@contextmanager
def partial_beside(path: Path) -> Iterator[Path]:
    """A hidden name that nothing else has. The file or folder that is left under it is removed."""
    partial = path.parent / f".{secrets.token_hex(6)}.partial"
    try:
        yield partial
    except OSError as error:
        if error.strerror and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        with suppress(OSError):
            partial.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A crash leaves the old file or the new one, never half of either."""
    with partial_beside(path) as partial:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)


def numbered(path: Path, tag: str = "") -> Iterator[Path]:
    """NAME, NAME-2, NAME-3 and so on."""
    for number in itertools.count(1):
        yield path.with_stem(path.stem + tag + (f"-{number}" if number > 1 else ""))


def free_name(path: Path, tag: str = "") -> Path:
    return next(name for name in numbered(path, tag) if not os.path.lexists(name))


def set_aside(path: Path) -> Path | None:
    """Makes room by renaming a file or folder to NAME-earlier, which it returns. An empty file needs none."""
    if is_folder(path) or (is_file(path) and path.stat().st_size):
        return path.rename(free_name(path, "-earlier"))
    return None


def check_new_folder(path: Path) -> None:
    target = real_path(path)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise MultiverseError(f"{path} already exists, and replays may need what is there; choose another --out")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A hidden folder to fill, which gets its name only once it is whole."""
    target = real_path(path)
    with partial_beside(target) as partial:
        try:
            check_new_folder(path)
            partial.mkdir(parents=True)
        except OSError as error:
            raise MultiverseError(f"cannot write {path}: {cause(error)}") from error
        yield partial
        if target.exists():
            target.rmdir()
        partial.replace(target)
