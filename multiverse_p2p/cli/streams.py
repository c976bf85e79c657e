"""Standard output and error, such that neither can end or hold up the work: closed, full, or not being read."""

import contextlib
import io
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TextIO

_MOST_WAITING = 100_000  # writes
Job = Callable[[], None]


class Outlet:
    """Stands in for a stream. After its first failure, what is written goes nowhere."""

    def __init__(self, stream: TextIO | None, do: Callable[[Job], None]) -> None:
        self.error: OSError | None = None
        self._stream = stream
        self._do = do
        if isinstance(stream, io.TextIOWrapper) and stream.errors != "backslashreplace":
            stream.reconfigure(errors="replace")  # a rival's name may not fit this terminal's encoding

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream or io.StringIO(), name)

    def write(self, text: str) -> int:
        self._do(partial(self._write, text))
        return len(text)

    def flush(self) -> None:
        """Every write is flushed."""

    def _write(self, text: str) -> None:
        if self._stream is None or self.error:
            return
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            self.error = error
            with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())  # or Python would try again as it exits


def _fill_closed_descriptors() -> None:
    """Or a replay might be opened as descriptor 2, and get a library's warnings."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)


def _at_once(job: Job) -> None:
    job()


@contextlib.contextmanager
def _in_background() -> Iterator[Callable[[Job], None]]:
    jobs: queue.Queue[Job | None] = queue.Queue(_MOST_WAITING)

    def work() -> None:
        while job := jobs.get():
            job()

    def do(job: Job) -> None:
        if worker.is_alive():
            jobs.put(job)
        else:  # someone has kept the stream, as logging does
            job()

    worker = threading.Thread(target=work, name="terminal", daemon=True)
    worker.start()
    try:
        yield do
    finally:
        jobs.put(None)
        worker.join()


@contextlib.contextmanager
def guarded_streams(never_wait: bool) -> Iterator[Outlet]:
    """Yields standard output. A terminal stands still after Ctrl-S, or on Windows while text in it is selected."""
    _fill_closed_descriptors()
    with _in_background() if never_wait else contextlib.nullcontext(_at_once) as do:
        out: Any = Outlet(sys.stdout, do)
        err: Any = Outlet(sys.stderr, do)
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            yield out
