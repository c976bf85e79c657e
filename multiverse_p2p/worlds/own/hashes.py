"""What peers compare of a world that is code: a hash of its source, and one of its weights."""

import ast
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...system.errors import WorldError, cause
from ...system.files import is_file, is_folder, listed, typed_path
from ..bundle import HASH_LETTERS, file_hash

_OURS = ("multiverse_p2p", "lockstep")


def _joined(digests: Iterable[str]) -> str:
    """No name or order counts, so a file may be moved or renamed."""
    return hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()[:HASH_LETTERS]


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file) if file else None


def _source_in(root: Path, module: str) -> Path | None:
    place = root.joinpath(*module.split("."))
    return next(filter(is_file, (place / "__init__.py", place.with_suffix(".py"))), None)


def _imported(source: str, package: str) -> Iterator[str]:
    """Whatever may be a module that this source imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))


def _sources(module: str) -> dict[Path, str]:
    """A module's, and those of its neighbours that it imports. Among installed packages, only its own is near."""
    file = _file_of(module)
    if file is None:
        return {}
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    top = module.partition(".")[0]
    installed = bool(listed(root, "*.dist-info"))
    sources: dict[Path, str] = {}
    reached = [module]
    for name in reached:
        family = name.partition(".")[0]
        path = file if name == module else _source_in(root, name)
        if not path or path.suffix != ".py" or path in sources or family in _OURS or (installed and family != top):
            continue
        sources[path] = importlib.util.decode_source(path.read_bytes())  # with the same line endings everywhere
        parent = name.rpartition(".")[0]
        reached += filter(None, (parent, *_imported(sources[path], name if path.stem == "__init__" else parent)))
    return sources


def code_hash(modules: Iterable[str]) -> str:
    try:
        sources = {path: text for module in modules for path, text in _sources(module).items()}
    except (OSError, SyntaxError, ValueError) as error:
        raise WorldError(f"cannot read the model's source: {cause(error)}") from error
    return _joined(hashlib.sha256(text.rstrip().encode()).hexdigest() for text in sources.values())


def _weight_files(name: str | os.PathLike[str], module: str) -> list[Path]:
    """A name is looked for in the current folder, and then beside the module. A folder stands for its files."""
    given = typed_path(name)
    beside = _file_of(module)
    for path in (given, beside.parent / given if beside else given):
        if is_file(path):
            return [path]
        if is_folder(path):
            return [file for file in path.rglob("[!.]*") if is_file(file)]
    raise WorldError(f"the model needs the file {given}, which is not there")


def weights_hash(files: object, module: str) -> str:
    names = [files] if isinstance(files, str | os.PathLike) else files
    if not isinstance(names, list | tuple | set) or not all(isinstance(name, str | os.PathLike) for name in names):
        raise WorldError(f"the model's files must be a list of paths, not {files!r:.60}")
    try:
        return _joined(file_hash(path) for name in names for path in _weight_files(name, module))
    except OSError as error:
        raise WorldError(f"cannot read the model's file {error.filename}: {cause(error)}") from error
