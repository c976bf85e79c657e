"""Code of the user's, named as MODULE:NAME. Such a name must come from the user, never from a peer or a file."""

import contextlib
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .errors import MultiverseError, UserCodeError, first_line
from .files import typed_path

_PACKAGE = Path(__file__).parents[1]


def names_code(text: str) -> bool:
    module, _, name = text.rpartition(":")
    return all(part.isidentifier() for part in f"{_module_name(module)}.{name}".split("."))


def _module_name(module: str) -> str:
    return Path(module).stem if module.endswith(".py") else module


def module_of(text: str) -> str:
    return _module_name(text.rpartition(":")[0])


def resolve(text: str) -> Any:
    """The module may be in the current folder, or be given as a file."""
    module, _, name = text.rpartition(":")
    folder = typed_path(module).parent.absolute() if module.endswith(".py") else Path.cwd()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return pkgutil.resolve_name(f"{_module_name(module)}:{name}")


def _is_plumbing(frame: traceback.FrameSummary) -> bool:
    path = Path(frame.filename)
    importing = path.parent.name == "importlib" or frame.filename.startswith("<frozen")
    return importing or path.is_relative_to(_PACKAGE) or frame.filename in (pkgutil.__file__, contextlib.__file__)


@contextlib.contextmanager
def explained(what: str) -> Iterator[None]:
    """A failure in the user's code, as one line that says where, and the part of its traceback that is theirs."""
    try:
        yield
    except MultiverseError:
        raise
    except (Exception, SystemExit) as error:
        story = traceback.TracebackException.from_exception(error)
        story.stack[:] = [frame for frame in story.stack if not _is_plumbing(frame)]
        message = f"{what}: {type(error).__name__}: {first_line(error)}"
        if not story.stack:
            raise MultiverseError(message) from error
        last = story.stack[-1]
        raise UserCodeError(f"{message} ({last.filename}, line {last.lineno})", "".join(story.format())) from error
