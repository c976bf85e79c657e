"""A pack: a world, and perhaps a replay of it, as one file to give to a friend.

It is a zip with nothing compressed, since its arrays already are, and the same world always gives the same bytes.
Whoever opens one need not trust its sender. Nothing of it is written until all of it has been checked, no name in it
becomes a path unless it is one of ours, and no kernel runs until its kind of world has passed every array.
"""

import contextlib
import hashlib
import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lockstep import LockstepError, plain, read_replay

from ..system.errors import MultiverseError, WorldError, cause, first_line
from ..system.files import (
    MB,
    NPZ_ERRORS,
    data_folder,
    free_name,
    listed,
    new_folder,
    partial_beside,
    read_at_most,
    read_npz,
    real_path,
    set_aside,
)
from .bundle import (
    HASH_LETTERS,
    MANIFEST,
    TENSORS,
    Bundle,
    bundle_of,
    installed,
    parse_manifest,
    portable_name,
    received_shelf,
)
from .checking import Arrays, Contents, TravellingWorld, require
from .registry import world_class

SUFFIX = ".mvpack"
PACK_VERSION = 1
MOST_PACK_BYTES = 64 * MB
MOST_UNPACKED_BYTES = 256 * MB  # of all its arrays
_INDEX = "pack.json"
_REPLAY = "race.mvr"
_LICENCES = tuple(word + suffix for word in ("LICENSE", "LICENCE") for suffix in ("", ".txt", ".md"))
_MOST_TEXT_BYTES = MB  # of the index, the manifest and a licence
_MOST_ENTRIES = 4096
_ENTRY_MARK = b"PK\x01\x02"  # begins each entry in a zip's list

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Unpacked:
    folder: Path
    bundle: Bundle
    replay: Path | None

    @property
    def licence_file(self) -> Path | None:
        """The whole text, if the world has more than the line in its manifest."""
        return next(iter(_licence_files(self.folder).values()), None)

    def licence_text(self) -> str:
        """Safe for a terminal."""
        if self.licence_file is None:
            return ""
        text = read_at_most(self.licence_file, _MOST_TEXT_BYTES).decode("utf-8-sig", "replace")
        return "\n".join(plain(line.expandtabs(), _MOST_TEXT_BYTES) for line in text.splitlines())


def is_pack(path: str | Path) -> bool:
    return str(path).lower().endswith(SUFFIX)


def is_received(folder: Path) -> bool:
    return real_path(folder).parent == real_path(received_shelf())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _licence_files(folder: Path) -> dict[str, Path]:
    ours = {name.lower(): name for name in _LICENCES}
    return {ours[path.name.lower()]: path for path in listed(folder, "*") if path.name.lower() in ours}


# Checking


@contextlib.contextmanager
def _refusing(verdict: str) -> Iterator[None]:
    try:
        yield
    except WorldError as error:
        raise WorldError(f"{verdict}: {error}") from error


def _travelling_class(manifest: Mapping[str, Any]) -> type[TravellingWorld[Any]]:
    kind = manifest.get("kind")
    step_version = manifest.get("step_version")
    if type(kind) is not str or type(step_version) is not int:
        raise WorldError(f"{MANIFEST} has no kind or step version")
    world = world_class(kind, step_version, "its world")
    if not issubclass(world, TravellingWorld):
        raise WorldError(f"a world of the kind {kind!r} does not travel, so each player must install it")
    return world


def _listed_files(manifest: Mapping[str, Any]) -> dict[str, Any]:
    """With their hashes. They are all among the fixed names of its kind."""
    allowed = {TENSORS, *_travelling_class(manifest).array_files, *_LICENCES}
    files = manifest.get("files")
    if not isinstance(files, dict) or TENSORS not in files:
        raise WorldError(f"{MANIFEST} does not list {TENSORS}")
    for name in files.keys() - allowed:
        raise WorldError(f"{MANIFEST} lists {name[:40]!r}, which is no part of this kind of world")
    return files


def _read_arrays(files: Files) -> dict[str, dict[str, Any]]:
    arrays = {}
    room = MOST_UNPACKED_BYTES
    for name, content in files.items():
        try:
            arrays[name] = read_npz(content, room)
        except NPZ_ERRORS as error:
            raise WorldError(f"cannot read {name}: {cause(error)}") from error
        room -= sum(array.nbytes for array in arrays[name].values())
    return arrays


def _checked_bundle(files: Files) -> Bundle:
    """Of a world's files. It runs no kernel, and touches no disk."""
    require(MANIFEST in files, f"it has no {MANIFEST}")
    for name in files.keys() & {MANIFEST, *_LICENCES}:
        require(len(files[name]) <= _MOST_TEXT_BYTES, f"{name} is larger than {_MOST_TEXT_BYTES // MB} MB")
    manifest = parse_manifest(files[MANIFEST], Path())
    digests = _listed_files(manifest)
    for name in files.keys() - {MANIFEST, *digests, *_LICENCES}:
        raise WorldError(f"it holds {name[:40]!r}, which is no part of its world")
    for name, digest in digests.items():
        require(name in files and _digest(files[name]) == digest, f"{name} is missing, or is not the manifest's")

    arrays = _read_arrays({name: files[name] for name in digests if name not in _LICENCES})
    untaken = {name: Arrays(name, content) for name, content in arrays.items()}
    others = {name: content for name, content in untaken.items() if name != TENSORS}
    _travelling_class(manifest).check_contents(Contents(untaken[TENSORS], manifest.get("network"), others))
    for content in untaken.values():
        content.require_all_taken()
    return bundle_of(manifest, arrays[TENSORS], Path())


def _check_replay(path: Path, bundle: Bundle) -> None:
    try:
        identity = read_replay(path).about.get("world")
    except LockstepError as error:
        raise WorldError(str(error).replace(str(path), "its replay")) from error
    require(identity == bundle.identity, "its replay was raced in another world")


def _check_size(size: int) -> None:
    require(size <= MOST_PACK_BYTES, f"it is larger than {MOST_PACK_BYTES // MB} MB")


# Packing


def _world_files(folder: Path) -> dict[str, bytes]:
    """Whatever else is in the folder stays behind."""
    manifest = read_at_most(folder / MANIFEST, _MOST_TEXT_BYTES)
    paths = {name: folder / name for name in _listed_files(parse_manifest(manifest, folder))} | _licence_files(folder)
    _check_size(sum(path.stat().st_size for path in paths.values()))
    return {MANIFEST: manifest} | {name: read_at_most(path, MOST_PACK_BYTES) for name, path in paths.items()}


def zipped(name: str, files: Files) -> bytes:
    """With an index of their hashes. It checks nothing."""
    digests = {file: _digest(content) for file, content in sorted(files.items())}
    index = json.dumps({"pack_version": PACK_VERSION, "name": name, "files": digests}, indent=1).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file, content in [(_INDEX, index), *sorted(files.items())]:
            entry = zipfile.ZipInfo(file)  # which has no date
            entry.create_system = 0  # or it would tell the systems apart
            archive.writestr(entry, content)
    return buffer.getvalue()


def pack(folder: Path, replay: Path | None = None) -> bytes:
    """Raises WorldError for a world that does not travel, or whose arrays the receiver would refuse."""
    name = folder.resolve().name
    with _refusing(f"the world '{name}' cannot be packed"):
        try:
            files = _world_files(folder)
            bundle = _checked_bundle(files)
            if replay:
                files[_REPLAY] = read_at_most(replay, MOST_PACK_BYTES)
                _check_replay(replay, bundle)
        except OSError as error:
            raise WorldError(f"cannot read {error.filename}: {cause(error)}") from error
        packed = zipped(portable_name(name), files)
        _check_size(len(packed))
    return packed


# Unpacking


def unzipped(packed: bytes) -> tuple[str, dict[str, bytes]]:
    """Its world's name, and its files, each of which has the hash that its index gives."""
    _check_size(len(packed))
    require(packed.count(_ENTRY_MARK) <= _MOST_ENTRIES, "it holds too many files or arrays")
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            entries = archive.infolist()
            require(_INDEX in archive.namelist(), "it is not a pack, or it was cut short")
            stored = all(entry.compress_type == zipfile.ZIP_STORED for entry in entries)
            require(stored, "it has been zipped again; ask for the file that `pack` made")
            _check_size(sum(max(entry.file_size, entry.compress_size) for entry in entries))
            files = {entry.filename: archive.read(entry) for entry in entries}
        require(len(files[_INDEX]) <= _MOST_TEXT_BYTES, f"{_INDEX} is larger than {_MOST_TEXT_BYTES // MB} MB")
        index = json.loads(files.pop(_INDEX))
        version = index["pack_version"]
        require(version == PACK_VERSION, f"it is a pack of version {version!r}; update Multiverse P2P to open it")
        digests = {name: _digest(content) for name, content in files.items()}
        require(index["files"] == digests, f"its files are not those that {_INDEX} lists; get a fresh copy")
        return portable_name(str(index["name"])), files
    except (*NPZ_ERRORS, RuntimeError, OverflowError, KeyError, TypeError) as error:
        raise WorldError(f"it is not a pack, or it is damaged ({first_line(error)})") from error


def _holds(path: Path, content: bytes) -> bool:
    try:
        return read_at_most(path, len(content)) == content
    except OSError:
        return False


def _check_known_answer(bundle: Bundle) -> None:
    """Or a copy with a wrong one would be found by its identity, and hide a good copy."""
    world = world_class(bundle.kind, bundle.step_version, "its world")
    fault = world(bundle, world.program(bundle).numpy()).fault()
    require(fault is None, f"it does not give its own known answer: {fault}")


def _keep_world(name: str, files: Files, bundle: Bundle) -> Path:
    for folder in installed():
        if all(_holds(folder / file, content) for file, content in files.items()):
            return folder
    digests = json.dumps({file: _digest(content) for file, content in files.items()}, sort_keys=True)
    folder = received_shelf() / f"{name}-{_digest(digests.encode())[:HASH_LETTERS]}"
    set_aside(folder)  # it has been damaged or edited
    with new_folder(folder) as partial:
        for file, content in files.items():
            (partial / file).write_bytes(content)
        _check_known_answer(replace(bundle, folder=partial))
    return folder


def unpack(packed: bytes, source: str = "the pack", identity: str | None = None) -> Unpacked:
    """Keeps the world under its hash, where replays and rooms find it, and the replay among the player's own.

    The bytes may come from anyone. Raises WorldError, naming `source` and the cause, and then keeps nothing.
    With an `identity`, it must be that world and no more.
    """
    with _refusing(f"{source} cannot be opened"):
        name, files = unzipped(packed)
        race = files.pop(_REPLAY, None)
        bundle = _checked_bundle(files)
        require(identity is None or (bundle.identity == identity and race is None), "it is not what was asked for")
        if race is None:
            folder = _keep_world(name, files, bundle)
            return Unpacked(folder, replace(bundle, name=folder.name, folder=folder), None)
        replay = data_folder() / "replays" / f"{name}-{_digest(race)[:HASH_LETTERS]}.mvr"
        replay.parent.mkdir(parents=True, exist_ok=True)
        with partial_beside(replay) as partial:
            partial.write_bytes(race)
            _check_replay(partial, bundle)
            folder = _keep_world(name, files, bundle)
            if not _holds(replay, race):
                replay = partial.rename(free_name(replay))
        return Unpacked(folder, replace(bundle, name=folder.name, folder=folder), replay)


def open_pack(path: Path) -> Unpacked:
    try:
        packed = read_at_most(path, MOST_PACK_BYTES)
    except OSError as error:
        raise WorldError(f"{path} cannot be opened: {cause(error)}") from error
    try:
        return unpack(packed, str(path))
    except OSError as error:
        raise MultiverseError(f"cannot unpack {path} into {data_folder()}: {cause(error)}") from error


def replay_in(unpacked: Unpacked, path: Path) -> Path:
    if unpacked.replay is None:
        raise MultiverseError(f"{path} holds a world and no replay; race in it with --world")
    return unpacked.replay
