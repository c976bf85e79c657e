"""The `kernel` decorator: numba's compiler, with its machine code kept in the user's cache folder.

A kernel is written once, in the subset of Python that numba takes. It is compiled on its first call, and
`kernel.py_func` runs the same lines interpreted.
"""

import ast
import hashlib
import importlib.util
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

from .files import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
_CONFIG_LOCK = threading.Lock()


def _source(module: str) -> bytes:
    return Path(sys.modules[module].__file__ or "").read_bytes()


@cache
def _imports(module: str) -> list[str]:
    """The modules of this package that a module imports at its top."""
    names = []
    for statement in ast.parse(_source(module)).body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            relative = "." * statement.level + (statement.module or "")
            parent = importlib.util.resolve_name(relative, sys.modules[module].__package__)
            names.append(parent)
            names.extend(f"{parent}.{alias.name}" for alias in statement.names)
    return [name for name in names if name in sys.modules]


@cache
def _folder(module: str) -> Path:
    """numba notices a change only to a kernel's own file, though it builds in what that file imports."""
    reached = [module]
    for name in reached:
        reached.extend(other for other in dict.fromkeys(_imports(name)) if other not in reached)
    digest = hashlib.sha256(f"{numba.__version__} {sys.version}".encode())
    for name in sorted(reached):
        digest.update(_source(name))
    return cache_folder() / "kernels" / f"{module}-{digest.hexdigest()[:16]}"


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    if numba.config.DISABLE_JIT:
        return function
    folder = _folder(function.__module__)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return dispatcher  # with nowhere to keep it, it is compiled at every launch
    with _CONFIG_LOCK:
        before = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = before
    return dispatcher


def kernel(function: Function) -> Function:
    """It lets go of the interpreter's lock. Division by zero and indices are not checked."""
    return _compiled(function)


def loose_kernel(function: Function) -> Function:
    """For floats that peers never compare: the compiler may reorder their arithmetic."""
    return _compiled(function, fastmath=True)
