"""News of the compilers, numba's and TensorRT's, for a launch that has to wait for them.

A listener hears only of the work of its own thread.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_on_function: ContextVar[Callable[[], None] | None] = ContextVar("on_function", default=None)
_on_engine: ContextVar[Callable[[float], None] | None] = ContextVar("on_engine", default=None)


@contextlib.contextmanager
def watching_compiler(tell: Callable[[int], None]) -> Iterator[None]:
    """`tell` gets the number of functions that numba has begun so far."""
    begun = itertools.count(1)
    before = _on_function.set(lambda: tell(next(begun)))
    try:
        yield
    finally:
        _on_function.reset(before)


def function_begun() -> None:
    if listener := _on_function.get():
        listener()


@contextlib.contextmanager
def watching_engines(tell: Callable[[float], None]) -> Iterator[None]:
    """`tell` gets the share of a TensorRT engine that has been built."""
    before = _on_engine.set(tell)
    try:
        yield
    finally:
        _on_engine.reset(before)


def engine_listener() -> Callable[[float], None]:
    """To hand to TensorRT, which may call from threads of its own."""
    return _on_engine.get() or (lambda share: None)
