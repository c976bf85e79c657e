"""Writing the imported world."""

import gc
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from ...system.errors import MultiverseError
from ...system.fixed import Array
from ...worlds.bundle import Bundle, file_hash, save_bundle, tensors_hash
from ...worlds.imported.networks import FLOAT_DENOISER
from ...worlds.imported.world import ImportedWorld
from ...worlds.loading import program_of
from ...worlds.registry import IMPORTED
from .checkpoint import read_checkpoint

_LICENCE = "Imported for your own use. The weights and the footage keep their publishers' terms."


def write_world(checkpoint: Path, starts: dict[str, Array], folder: Path) -> Bundle:
    files, networks = {}, read_checkpoint(checkpoint)
    for file, weights in networks.items():
        try:
            save_file(weights, folder / file)
        except SafetensorError as error:
            raise MultiverseError(f"cannot write the world's {file}: {error}") from error
        files[file] = file_hash(folder / file)
    # The identity takes in the weights' values. Their file's bytes might vary with safetensors' version.
    tensors = starts | {"denoiser.sha256": np.frombuffer(tensors_hash(networks[FLOAT_DENOISER]), np.uint8)}
    bundle = Bundle(
        folder.name, tensors, [], kind=IMPORTED, step_version=1, folder=folder, files=files, licence=_LICENCE
    )
    bundle = replace(bundle, signature=ImportedWorld(bundle, program_of(bundle).numpy()).thumbnail().hex())
    gc.collect()  # unmaps the weights: Windows will not rename a folder while they are open
    save_bundle(bundle, folder, {"checkpoint": checkpoint.name})
    return bundle
