"""The guest's seat token on disk, so that a restarted process gets its seat back."""

import contextlib
import hashlib

from lockstep import Address

from ..system.files import data_folder


class TokenFile:
    """A disk that cannot be written costs only the chance to rejoin, so its errors are ignored."""

    def __init__(self, host: Address) -> None:
        self._path = data_folder() / "seats" / hashlib.sha256(str(host).encode()).hexdigest()[:16]

    def read(self) -> str:
        try:
            return self._path.read_text("ascii")[:64]
        except (OSError, ValueError):
            return ""

    def write(self, token: str) -> None:
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.write_text(token, "ascii", "replace")

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
