"""A guest's token on disk, so that a restarted process gets its seat back."""

import contextlib
import hashlib
import os
from pathlib import Path

import psutil

from lockstep import Address

from ...system.files import data_folder, read_at_most


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _is_orphan(path: Path) -> bool:
    """A file's name ends with the process that uses it, since several guests may share one machine."""
    try:
        process = psutil.Process(int(path.name.rpartition("-")[2]))
        return process.pid == os.getpid() or process.status() == psutil.STATUS_ZOMBIE
    except (ValueError, psutil.Error):  # no such process, or someone else's
        return True


class TokenFile:
    """A disk that cannot be written costs only the chance to rejoin, so its errors are ignored."""

    def __init__(self, host: Address, name: str, watching: bool) -> None:
        self._room = _digest(f"{host} {watching}")  # so that a spectator never claims a player's seat
        self._player = f"{self._room}-{_digest(name)}"
        self._path = data_folder() / "seats" / f"{self._player}-{os.getpid()}"

    def claim(self) -> str:
        """The newest token that a guest of this room left behind; this player's own, if there is one."""
        with contextlib.suppress(OSError, ValueError):
            if orphans := list(filter(_is_orphan, self._path.parent.glob(f"{self._room}-*"))):
                best = max(orphans, key=lambda path: (path.name.startswith(self._player), path.stat().st_mtime))
                return read_at_most(best.replace(self._path)).decode("ascii")[:64]
        return ""

    def write(self, token: str) -> None:
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.write_text(token, "ascii", "replace")

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
