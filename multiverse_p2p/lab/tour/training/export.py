"""From a trained model to a world's folder."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ....system.files import replacing
from ....system.fixed import Array
from ....worlds.bundle import Bundle, file_hash, layer_entries, save_bundle
from ....worlds.loading import program_of
from ....worlds.registry import TOUR
from ....worlds.tour.decoder import DECODER
from ....worlds.tour.world import TourWorld
from .trainer import PictureTrainer, noise_levels

STEP_VERSION = 2


def export(trainer: PictureTrainer, dynamics: dict[str, Array], folder: Path) -> Bundle:
    """The NumPy reference makes the signature."""
    model = trainer.model
    network, wiring = layer_entries(model.unet.integer_layers())
    tensors = {**dynamics, **model.tables.tensors(), **network, "sampler.noise": noise_levels()}
    decoders = {
        name: value.contiguous().numpy()
        for name, value in model.state_dict().items()
        if name.startswith(("decoder.", "sharpener."))
    }
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / DECODER) as file:
        np.savez_compressed(file, allow_pickle=False, **decoders)
    files = {DECODER: file_hash(folder / DECODER)}
    bundle = Bundle(folder.name, tensors, wiring, kind=TOUR, step_version=STEP_VERSION, folder=folder, files=files)
    bundle = replace(bundle, signature=TourWorld(bundle, program_of(bundle).numpy()).signature())
    save_bundle(bundle, folder, asdict(trainer.recipe))
    return bundle
