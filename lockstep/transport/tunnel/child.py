"""The tunnel's process, as the game sees it."""

import contextlib
import importlib.util
import json
import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace

from ...core.errors import TransportError
from .messages import Orders, Status

_START_S = 60  # the process gives up on a relay far sooner; this is for a machine that cannot even start it
_MOST_RESTARTS = 3
_WITHIN_S = 30


def check_tunnel() -> None:
    """Raises if this machine cannot have one."""
    if importlib.util.find_spec("iroh") is None:
        raise TransportError(
            "playing by code needs the package 'iroh', which is not installed. It exists for Linux, Windows on x64 "
            "and Macs with Apple silicon. Hosting and joining by address work without it"
        )


class Child:
    """A process that dies is started again, with the same keys. Its ports are new."""

    def __init__(self, orders: Orders) -> None:
        check_tunnel()
        self._orders = orders
        self._status = Status()
        self._changed = threading.Condition()
        self._closed = False
        self._deaths: deque[float] = deque(maxlen=_MOST_RESTARTS + 1)
        self._process = self._spawn()
        threading.Thread(target=self._supervise, name="tunnel", daemon=True).start()

    def _spawn(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.main"],
            stdin=subprocess.PIPE,  # the keys go this way, since anyone can read a command line
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(entry or "." for entry in sys.path)},
        )
        assert process.stdin
        with contextlib.suppress(OSError):  # its end is noticed by `_listen`
            process.stdin.write(json.dumps(asdict(self._orders)).encode() + b"\n")
            process.stdin.flush()
        return process

    def _supervise(self) -> None:
        while (failure := self._listen()) and self._restart():
            pass
        if failure and not self._closed:
            self._take(Status(failure=failure))

    def _listen(self) -> str | None:
        """Until the process ends. Returns why, unless it had done its work."""
        assert self._process.stdout
        failure = None
        with self._process.stdout as lines, contextlib.suppress(ValueError):  # a killed one may leave half a line
            for line in lines:
                status = Status(**json.loads(line))
                failure = status.failure
                if not failure:
                    self._take(status)
        self._end_input()
        if code := self._process.wait():
            return failure or f"the process that carries the race across the internet stopped (status {code})"
        return failure

    def _restart(self) -> bool:
        """One that never reached its relay has not died but failed, and one that keeps dying is given up."""
        last = self._status
        self._deaths.append(time.monotonic())
        keeps_dying = len(self._deaths) > _MOST_RESTARTS and self._deaths[-1] - self._deaths[0] < _WITHIN_S
        with self._changed:
            if self._closed or keeps_dying or not (last.relay_reached or self._orders.patient):
                return False
            self._orders = replace(
                self._orders, relays=[last.relay] if last.relay else self._orders.relays, patient=True
            )
            self._status = Status(last.relay, last.relay_reached)
            try:
                self._process = self._spawn()
            except OSError:
                return False
        return True

    @property
    def latest(self) -> Status:
        """Never raises. A process that has failed, or is starting, has no ports."""
        return self._status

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
        with self._changed:
            self._closed = True
            self._end_input()

    def _end_input(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
