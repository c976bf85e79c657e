"""Writing the imported world."""

from dataclasses import replace
from pathlib import Path

from safetensors import SafetensorError
from safetensors.numpy import save_file

from ..backends.programs import program_of
from ..errors import MultiverseError
from ..world.bundle import IMPORTED, Bundle, file_hash, save_bundle
from ..world.fixed import Array
from ..world.imported import ImportedWorld
from .checkpoint import read_checkpoint

_LICENCE = "Imported for your own use. The weights and the footage keep their publishers' terms."


def write_world(checkpoint: Path, starts: dict[str, Array], folder: Path) -> Bundle:
    files = {}
    for file, weights in read_checkpoint(checkpoint).items():
        try:
            save_file(weights, folder / file)
        except SafetensorError as error:
            raise MultiverseError(f"cannot write the world's {file}: {error}") from error
        files[file] = file_hash(folder / file)
    bundle = Bundle(folder.name, starts, [], kind=IMPORTED, folder=folder, files=files)
    bundle = replace(bundle, signature=ImportedWorld(bundle, program_of(bundle).numpy()).thumbnail().hex())
    save_bundle(bundle, folder, {"checkpoint": checkpoint.name}, _LICENCE)
    return bundle
