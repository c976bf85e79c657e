"""A world on disk: a folder with a JSON manifest and a file of integer tensors."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lockstep import plain

from ..backends.network import Layer
from ..system.errors import WorldError, cause
from ..system.files import (
    MOST_ARRAYS_BYTES,
    NPZ_ERRORS,
    check_size,
    data_folder,
    is_file,
    is_folder,
    listed,
    read_at_most,
    read_npz,
    replacing,
    typed_path,
)
from ..system.fixed import Array
from .registry import UNNAMED_IN_IDENTITY, world_class

FORMAT_VERSION = 1
GAME_WORLD = "tour"  # the command line's default
CIRCUIT_WORLD = "circuit"  # the default of load_world, parallel_env, `dataset` and `train`
IMPORTED_WORLD = "multiverse"
MANIFEST, TENSORS = "world.json", "tensors.npz"
HASH_LETTERS = 12  # at the end of a received world's name
_HASH_AT_END = re.compile(f"-[0-9a-f]{{{HASH_LETTERS}}}$")
_MOST_NAME_LETTERS = 24
_LAYER_PARTS = ("weight", "bias", "shift")


def tensors_hash(tensors: dict[str, Array], preface: str = "") -> bytes:
    digest = hashlib.sha256(preface.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.str} {tensor.shape}".encode())
        digest.update(np.ascontiguousarray(tensor).data)
    return digest.digest()


@dataclass(frozen=True)
class Bundle:
    name: str
    tensors: dict[str, Array]
    wiring: list[dict[str, Any]]  # each network layer's name, inputs, stride and relu
    _: KW_ONLY
    kind: str
    step_version: int
    signature: str = ""
    folder: Path = Path()
    files: dict[str, str] = field(default_factory=dict)  # the folder's other files, with their SHA-256
    licence: str = "MIT"
    credit: str = ""  # a line on whose work it shows, which the menu and videos give with the licence

    @cached_property
    def identity(self) -> str:
        """Covers only what the step uses, so a new name, recipe, compression or other file orphans no replay."""
        step: list[Any] = [self.step_version, self.wiring]
        if (self.kind, self.step_version) not in UNNAMED_IN_IDENTITY:
            step.append(self.kind)
        return tensors_hash(self.tensors, json.dumps(step, sort_keys=True)).hex()[:16]

    def checked_path(self, name: str) -> Path:
        """One of the other files, which are hashed only when they are wanted."""
        return checked_path(self.folder / name, self.files.get(name))

    def layers(self) -> tuple[Layer, ...]:
        layers = []
        for entry in self.wiring:
            arrays = (self.tensors[f"network.{entry['name']}.{part}"] for part in _LAYER_PARTS)
            layer = Layer(entry["name"], tuple(entry["inputs"]), entry["stride"], entry["relu"], *arrays)
            layer.check()
            layers.append(layer)
        return tuple(layers)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checked_path(path: Path, digest: str | None) -> Path:
    try:
        check_size(path, MOST_ARRAYS_BYTES)
        if file_hash(path) != digest:
            raise WorldError(f"{path} is damaged: its hash is not the manifest's; get a fresh copy")
    except OSError as error:
        raise WorldError(f"cannot read {path}: {error.strerror}") from error
    return path


def layer_entries(layers: Sequence[Layer]) -> tuple[dict[str, Array], list[dict[str, Any]]]:
    """The tensors and the wiring from which `Bundle.layers` gives these back."""
    tensors = {f"network.{layer.name}.{part}": getattr(layer, part) for layer in layers for part in _LAYER_PARTS}
    wiring = [
        {"name": layer.name, "inputs": list(layer.inputs), "stride": layer.stride, "relu": layer.relu}
        for layer in layers
    ]
    return tensors, wiring


def save_bundle(bundle: Bundle, folder: Path, recipe: dict[str, Any]) -> None:
    """The bundle's other files must be in the folder already."""
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / TENSORS) as file:
        np.savez_compressed(file, allow_pickle=False, **bundle.tensors)
    manifest = {
        "format_version": FORMAT_VERSION,
        "step_version": bundle.step_version,
        **world_class(bundle.kind, bundle.step_version, bundle.name).manifest_facts(),
        "kind": bundle.kind,
        "identity": bundle.identity,
        "signature": bundle.signature,
        "licence": bundle.licence,
        "credit": bundle.credit,
        "files": {TENSORS: file_hash(folder / TENSORS), **bundle.files},
        "recipe": recipe,
        "network": bundle.wiring,
    }
    with replacing(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=1).encode() + b"\n")


def parse_manifest(text: bytes, folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise WorldError(f"{folder / MANIFEST} is damaged: {error}") from error
    if not isinstance(manifest, dict):
        raise WorldError(f"{folder / MANIFEST} is damaged: it is not a JSON object")
    return manifest


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        return parse_manifest(read_at_most(folder / MANIFEST), folder)
    except FileNotFoundError:
        raise WorldError(f"{folder} is not a world: it has no {MANIFEST}") from None
    except OSError as error:
        raise WorldError(f"cannot read {folder / MANIFEST}: {cause(error)}") from error


def _check_versions(manifest: dict[str, Any], name: str) -> None:
    if (version := manifest["format_version"]) != FORMAT_VERSION:
        raise WorldError(
            f"{name} has format_version {version!r}, and this program reads {FORMAT_VERSION}; "
            "update Multiverse P2P to race in it"
        )
    for fact, ours in world_class(manifest["kind"], manifest["step_version"], name).manifest_facts().items():
        if manifest[fact] != ours:
            raise WorldError(f"{name} has {fact} {manifest[fact]!r}, and its step version has {ours!r}")


@contextlib.contextmanager
def _reading_fields(folder: Path) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, RecursionError) as error:
        raise WorldError(f"{folder / MANIFEST} is damaged: a field is missing or wrong ({error})") from error


def bundle_of(manifest: dict[str, Any], tensors: dict[str, Array], folder: Path) -> Bundle:
    with _reading_fields(folder):
        _check_versions(manifest, "the world")
        bundle = Bundle(
            folder.name,
            {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()},  # as kernels are compiled for
            manifest["network"],
            kind=manifest["kind"],
            step_version=manifest["step_version"],
            signature=str(manifest["signature"]),
            folder=folder,
            files={name: str(digest) for name, digest in manifest["files"].items() if name != TENSORS},
            licence=plain(str(manifest.get("licence", ""))),
            credit=plain(str(manifest.get("credit", ""))),
        )
        if bundle.identity != manifest["identity"]:
            raise WorldError(f"{folder / MANIFEST} is damaged: it describes another world; get a fresh copy")
    return bundle


def load_bundle(folder: Path) -> Bundle:
    """It trusts the numbers in the folder. packs.py is for a stranger's."""
    manifest = _read_manifest(folder)
    with _reading_fields(folder):
        _check_versions(manifest, f"the world in {folder}")
        digest = manifest["files"][TENSORS]
    try:
        data = read_at_most(folder / TENSORS, MOST_ARRAYS_BYTES)
        if hashlib.sha256(data).hexdigest() != digest:
            raise WorldError(f"{folder / TENSORS} is damaged: its hash is not the manifest's; get a fresh copy")
        return bundle_of(manifest, read_npz(data), folder.resolve())
    except NPZ_ERRORS as error:
        raise WorldError(f"cannot read {folder / TENSORS}: {cause(error)}") from error


def is_part_of_a_world(path: Path) -> bool:
    return (path.name == MANIFEST or path.suffix in (".npz", ".safetensors")) and is_file(path.parent / MANIFEST)


def portable_name(name: str) -> str:
    """What every file system and shell takes as it is, less the hash of a world that was itself received."""
    words = re.findall("[a-z0-9]+", _HASH_AT_END.sub("", name.lower()))
    return "-".join(words)[:_MOST_NAME_LETTERS].rstrip("-") or "world"


def received_shelf() -> Path:
    """Where packs are unpacked, each as NAME-HASH."""
    return data_folder() / "received"


def words_folder() -> Path:
    """Of the model that reads typed lines. It lies beside the shipped worlds, and is none of them."""
    package = Path(__file__).resolve().parents[1]
    return (package if is_folder(package / "weights") else package.parent) / "weights" / "words"


def installed() -> Iterator[Path]:
    """A wheel holds weights/ inside the package and a clone beside it. Users keep theirs in the data folder.

    Received worlds come last, so that none can take the place of a copy that the user trusts more.
    """
    package = Path(__file__).resolve().parents[1]
    for shelf in (package / "weights", package.parent / "weights", data_folder() / "worlds", received_shelf()):
        yield from (one for one in listed(shelf, "*") if is_folder(one) and one != words_folder())


def _is_senders_name(name: str) -> bool:
    """A received world also answers to the name that it was packed under. A hash asks for one world alone."""
    return bool(re.search("[a-z0-9]", name.lower())) and not _HASH_AT_END.search(name)


def find_world(name_or_folder: str | Path) -> Path:
    folders = list(installed())
    for folder in folders:
        if folder.name == name_or_folder:
            return folder
    folder = typed_path(name_or_folder)
    if is_folder(folder):
        return folder
    namesakes = listed(received_shelf(), f"{portable_name(str(name_or_folder))}-{'?' * HASH_LETTERS}")
    if len(namesakes) == 1 and _is_senders_name(str(name_or_folder)):
        return namesakes[0]
    if name_or_folder == IMPORTED_WORLD:
        raise WorldError(f"the world '{IMPORTED_WORLD}' is not installed; the command `import` downloads and makes it")
    names = ", ".join(folder.name for folder in folders) or "none"
    raise WorldError(f"there is no world or folder called '{name_or_folder}' (installed worlds: {names})")


def name_to_give(folder: Path) -> str:
    """For an installed world: its name, unless that finds another."""
    return folder.name if find_world(folder.name) == folder else str(folder)


def find_identity(identity: str) -> Path | None:
    for folder in installed():
        try:
            if _read_manifest(folder).get("identity") == identity:
                return folder
        except WorldError:
            continue  # a broken neighbour must not hide the world that is wanted
    return None
