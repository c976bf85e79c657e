"""A question on the terminal."""

import contextlib
import os
import queue
import sys
import threading

_LOOK_EVERY_S = 0.1


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def says_yes(question: str, stop: threading.Event) -> bool:
    """The line is read in a thread, since Ctrl-C only sets `stop`."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=lambda: lines.put(os.read(sys.stdin.fileno(), 1024)), name="asking", daemon=True).start()
    while not stop.is_set():
        with contextlib.suppress(queue.Empty):
            return lines.get(timeout=_LOOK_EVERY_S).strip().lower() in (b"y", b"yes")
    return False
