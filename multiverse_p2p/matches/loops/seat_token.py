"""A member's token on disk, so that a restarted process gets its seat back."""

import contextlib
import glob
import hashlib
import os
from pathlib import Path

import psutil

from lockstep import Address

from ...system.files import data_folder, read_at_most

_in_use: set[Path] = set()  # by this process, whose other files are left from rooms that it has lost


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _is_orphan(path: Path) -> bool:
    """A file's name ends with the process that uses it, since several guests may share one machine."""
    try:
        process = psutil.Process(int(path.name.rpartition("-")[2]))
        return path not in _in_use if process.pid == os.getpid() else process.status() == psutil.STATUS_ZOMBIE
    except (ValueError, psutil.Error):  # no such process, or someone else's
        return True


class TokenFile:
    """It has a copy under each of the room's names. A disk that cannot be written costs only the chance to rejoin."""

    def __init__(self, name: str, watching: bool) -> None:
        self._folder = data_folder() / "seats"
        self._player = _digest(name)
        self._watching = watching
        self._token = ""
        self._rooms: frozenset[Address] = frozenset()

    def _stem(self, room: Address) -> str:
        return _digest(f"{room} {self._watching}")  # so that a spectator never claims a player's seat

    def _path(self, room: Address) -> Path:
        return self._folder / f"{self._stem(room)}-{self._player}-{os.getpid()}"

    def claim(self, room: Address) -> str:
        """The newest token that a member of this room left behind; this player's own, if there is one."""
        with contextlib.suppress(OSError, ValueError):
            if orphans := list(filter(_is_orphan, self._folder.glob(f"{self._stem(room)}-*"))):
                best = max(orphans, key=lambda path: (f"-{self._player}-" in path.name, path.stat().st_mtime))
                copies = list(self._folder.glob(f"*-{glob.escape(best.name.partition('-')[2])}"))
                token = read_at_most(best.replace(self._path(room)))
                self._rooms = frozenset([room])
                for copy in set(copies) - {best, self._path(room)}:
                    if read_at_most(copy) == token:
                        copy.unlink()
                return token.decode("ascii")[:64]
        return ""

    def keep(self, token: str, rooms: frozenset[Address]) -> None:
        if not token or (token == self._token and rooms <= self._rooms):
            return
        self._token = token
        self._rooms |= rooms
        _in_use.update(map(self._path, self._rooms))
        with contextlib.suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            for room in self._rooms:
                self._path(room).write_text(token, "ascii", "replace")

    def close(self, may_return: bool) -> None:
        for path in map(self._path, self._rooms):
            _in_use.discard(path)
            if not may_return:
                with contextlib.suppress(OSError):
                    path.unlink()
