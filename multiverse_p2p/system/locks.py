"""Two copies of the game share one data folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

_PATIENCE_S = 10


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """For reading a file, changing it and writing it back. Makes the folder. OSError if another copy never lets go."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock", timeout=_PATIENCE_S):
        yield
