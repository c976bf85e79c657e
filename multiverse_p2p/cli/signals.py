"""Every way in which the process can be asked to stop: Ctrl-C, kill, a terminal that closes, a shutdown."""

import contextlib
import ctypes
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_ECHO_S = 1.0  # one request often comes twice: from the terminal, and passed on by `uv run` or `timeout`
_CTRL_CLOSE_EVENT = 2
_WINDOWS_GRACE_S = 4.5  # of the 5 that it allows


class StopRequest:
    """A request raises KeyboardInterrupt, until it is deferred."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._deferred = False
        self._asked_at = -math.inf

    def defer(self) -> threading.Event:
        """From now on a request only sets this, and it takes a second Ctrl-C to interrupt."""
        self._deferred = True
        return self._event

    def handle(self, number: int, _: object) -> None:
        if time.monotonic() < self._asked_at + _ECHO_S:
            return
        self._asked_at = time.monotonic()
        insists = number == signal.SIGINT and self._event.is_set()
        self._event.set()
        if insists or not self._deferred:
            raise KeyboardInterrupt


def _numbers() -> list[signal.Signals]:
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [signal.Signals[name] for name in _NAMES if hasattr(signal, name)]
    under_nohup = ("SIGHUP", signal.SIG_IGN)
    return [number for number in numbers if (number.name, signal.getsignal(number)) != under_nohup]


@contextlib.contextmanager
def _time_to_leave() -> Iterator[None]:
    """When its console is closed, Windows ends a process as soon as its handler returns. So ours waits."""
    if sys.platform == "win32":
        left = threading.Event()

        @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)
        def handle(event: int) -> bool:
            if event < _CTRL_CLOSE_EVENT:  # Ctrl-C and Ctrl-Break arrive as signals
                return False
            signal.raise_signal(signal.SIGTERM)
            left.wait(_WINDOWS_GRACE_S)
            return True

        ctypes.windll.kernel32.SetConsoleCtrlHandler(handle, True)
        try:
            yield
        finally:
            left.set()
            ctypes.windll.kernel32.SetConsoleCtrlHandler(handle, False)
    else:
        yield


@contextlib.contextmanager
def _asking_again() -> Iterator[None]:
    """Python drops an exception that is raised in a finaliser or in the compiler's callback, ours included."""
    before = sys.unraisablehook
    timers: list[threading.Timer] = []

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is KeyboardInterrupt:
            timers.append(threading.Timer(_ECHO_S, signal.raise_signal, [signal.SIGINT]))
            timers[-1].start()
        else:
            before(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = before
        for timer in timers:
            timer.cancel()


@contextlib.contextmanager
def hearing_requests() -> Iterator[StopRequest]:
    request = StopRequest()
    before = {number: signal.signal(number, request.handle) for number in _numbers()}
    try:
        with _time_to_leave(), _asking_again():
            yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
