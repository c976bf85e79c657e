"""A digest of the source that a kernel is compiled from. It is the same in every checkout of that source."""

import ast
import hashlib
import time
from functools import cache
from pathlib import Path

from .cache import STARTED

# No kernel takes a value from these, so a change to them need not compile anything again.
_PLUMBING = {Path(__file__).resolve().with_name(f"{name}.py") for name in ("errors", "files", "jit")}


@cache
def _source(path: Path) -> bytes:
    return path.read_bytes()


@cache
def _imports(path: Path) -> list[Path]:
    """The files of its own package that a file imports at its top."""
    modules = []
    for statement in ast.parse(_source(path)).body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            parent = path.parents[statement.level - 1].joinpath(*(statement.module or "").split("."))
            modules.append(parent)
            modules.extend(parent / alias.name for alias in statement.names)
    files = [file for module in modules for file in (module.with_suffix(".py"), module / "__init__.py")]
    return [file for file in dict.fromkeys(files) if file not in _PLUMBING and file.is_file()]


@cache
def source_digest(path: Path) -> str | None:
    """Of a file and all that it imports, since numba builds in the values and kernels of those too.

    None if that cannot be known: a file is unreadable, or has changed since this process may have imported it.
    """
    reached = [path.resolve()]
    try:
        for file in reached:
            reached.extend(other for other in _imports(file) if other not in reached)
        if any(STARTED < file.stat().st_mtime <= time.time() for file in reached):
            return None
    except (OSError, SyntaxError):
        return None
    return hashlib.sha256(b"\0".join(map(_source, reached))).hexdigest()
