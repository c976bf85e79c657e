"""The tunnel's process, as the game sees it."""

import contextlib
import importlib.util
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict

from ...core.errors import TransportError
from .messages import Orders, Status

_START_S = 60  # the process gives up on a relay far sooner; this is for a machine that cannot even start it


def check_tunnel() -> None:
    """Raises if this machine cannot have one."""
    if importlib.util.find_spec("iroh") is None:
        raise TransportError(
            "playing by code needs the package 'iroh', which is not installed. It exists for Linux, Windows on x64 "
            "and Macs with Apple silicon. Hosting and joining by address work without it"
        )


class Child:
    def __init__(self, orders: Orders) -> None:
        check_tunnel()
        self._status = Status()
        self._changed = threading.Condition()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.main"],
            stdin=subprocess.PIPE,  # the keys go this way, since anyone can read a command line
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(entry or "." for entry in sys.path)},
        )
        assert self._process.stdin
        self._input = self._process.stdin
        with contextlib.suppress(OSError):  # its end is noticed below
            self._input.write(json.dumps(asdict(orders)).encode() + b"\n")
            self._input.flush()
        threading.Thread(target=self._listen, name="tunnel", daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._take(Status(**json.loads(line)))
        code = self._process.wait()
        if code and not self._status.failure:
            self._take(Status(failure=f"the process that carries the race across the internet stopped (status {code})"))

    def _take(self, status: Status) -> None:
        with self._changed:
            self._status = status
            self._changed.notify_all()

    def status(self) -> Status:
        """Raises once the tunnel has failed."""
        status = self._status
        if status.failure:
            raise TransportError(status.failure)
        return status

    def wait_until(self, ready: Callable[[Status], object]) -> Status:
        """If it never is, the process is closed."""
        try:
            with self._changed:
                if not self._changed.wait_for(lambda: ready(self.status()), _START_S):
                    raise TransportError(f"the tunnel to the internet did not start within {_START_S} s")
        except BaseException:
            self.close()
            raise
        return self._status

    def close(self) -> None:
        """The process then says its goodbyes and ends by itself."""
        with contextlib.suppress(OSError):
            self._input.close()
