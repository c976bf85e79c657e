"""News of numba's compiler, for a launch that has to wait for it."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def watching_compiler(tell: Callable[[int], None]) -> Iterator[None]:
    """`tell` gets the number of functions begun so far. A world that has not imported numba compiles none."""
    if sys.modules.get("numba") is None:
        yield
        return
    from numba.core import event

    class Counter(event.Listener):  # type: ignore[misc]
        begun = 0

        def on_start(self, _: Any) -> None:
            self.begun += 1
            tell(self.begun)

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Counter()):
        yield
