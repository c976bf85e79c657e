"""The `kernel` decorator: numba's compiler, with its machine code kept in the user's cache folder.

A kernel is written once, in the subset of Python that numba takes. It is compiled on its first call, and
`kernel.py_func` runs the same lines interpreted.

numba's own `cache=True` is never used. It loads damaged code, raises on a full disk, misses a change to an
imported file, and writes beside the source.
"""

import contextlib
import gc
import inspect
import logging
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import numpy as np

try:
    import numba
    from numba.core import caching, compiler, event, serialize
except OSError as error:  # LLVM is loaded through ctypes, and its failure would pass for one of the caller's files
    raise ImportError(f"numba: {error}") from error

from .cache import cache_path, keep, recall
from .compiling import function_begun
from .linking import link_lightly
from .sources import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])
log = logging.getLogger(__name__)
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)


@cache
def _warn_once() -> None:
    log.warning(
        "compiled kernels cannot be kept with numba %s, so each launch compiles them; update Multiverse P2P",
        numba.__version__,
    )


@contextlib.contextmanager
def _at_worst_compiling_again() -> Iterator[None]:
    """Goes round each use of numba's private API. A change in that must cost only time, and must not go unsaid."""
    try:
        yield
    except Exception:
        _warn_once()


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """What a numba dispatcher asks before it compiles, and tells afterwards. One file holds one signature."""

    def __init__(self, function: Callable[..., Any], sources: str, options: dict[str, Any]) -> None:
        self._label = function.__name__
        self._made_from = (function.__module__, function.__qualname__, sources, sorted(options.items()), _TOOLS)

    def _path(self, signature: Any, codegen: Any) -> Path:
        processor = codegen.magic_tuple()
        switches = (numba.config.BOUNDSCHECK, numba.config.OPT)
        return cache_path("kernels", self._label, f"{self._made_from}{signature}{processor}{switches}".encode(), "code")

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if kept := recall(self._path(signature, context.codegen())):
            with _at_worst_compiling_again():
                kept_signature, parts = pickle.loads(kept)
                if kept_signature == signature:  # two types may have one name
                    return compiler.CompileResult._rebuild(context, *parts)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with _at_worst_compiling_again():
            if not result.library.has_dynamic_globals:  # addresses that hold only in this process
                keep(self._path(signature, result.codegen), serialize.dumps((signature, result._reduce())))


class _CompilerNews(event.Listener):  # type: ignore[misc]
    """numba holds its lock meanwhile. It makes so many objects that looking for garbage would take a seventh of it."""

    def __init__(self) -> None:
        self._thresholds: list[tuple[int, int, int]] = []

    def on_start(self, _: Any) -> None:
        self._thresholds.append(gc.get_threshold())
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        function_begun()

    def on_end(self, _: Any) -> None:
        gc.set_threshold(*self._thresholds.pop())


event.register("numba:compile", _CompilerNews())


def cached_njit(signature: str | None = None, **options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, for a function at the top of its module. Given a signature, it compiles at once."""

    def decorate(function: Function) -> Function:
        if numba.config.DISABLE_JIT:
            return function
        options["no_cfunc_wrapper"] = True
        dispatcher = numba.njit(**options)(function)
        if not (signature or "inline" in options):
            link_lightly(dispatcher, function, options)
        if sources := source_digest(Path(inspect.getfile(function))):
            with _at_worst_compiling_again():
                del dispatcher._cache  # which raises if numba has moved it
                dispatcher._cache = _KernelCache(function, sources, options)
        if signature:
            dispatcher.compile(signature)
            dispatcher.disable_compile()
        return dispatcher

    return decorate


def kernel(function: Function) -> Function:
    """It lets go of the interpreter's lock. Division by zero and indices are not checked."""
    return cached_njit(nogil=True, error_model="numpy")(function)


def loose_kernel(function: Function) -> Function:
    """For floats that peers never compare: the compiler may reorder their arithmetic."""
    return cached_njit(nogil=True, error_model="numpy", fastmath=True)(function)
