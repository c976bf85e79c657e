"""From a trained model to a world's folder."""

from dataclasses import asdict, replace
from pathlib import Path

from ....system.fixed import Array
from ....worlds.bundle import Bundle, layer_entries, save_bundle
from ....worlds.loading import program_of
from ....worlds.registry import TOUR
from ....worlds.tour.world import TourWorld
from ...training.diffusion.denoising import noise_levels
from ...training.diffusion.finishing import save_decoders
from .trainer import PictureTrainer

STEP_VERSION = 2


def export(trainer: PictureTrainer, dynamics: dict[str, Array], folder: Path) -> Bundle:
    """The NumPy reference makes the signature."""
    model = trainer.model
    network, wiring = layer_entries(model.unet.integer_layers())
    tensors = {**dynamics, **model.tables.tensors(), **network, "sampler.noise": noise_levels()}
    files = save_decoders(model, folder)
    bundle = Bundle(folder.name, tensors, wiring, kind=TOUR, step_version=STEP_VERSION, folder=folder, files=files)
    bundle = replace(bundle, signature=TourWorld(bundle, program_of(bundle).numpy()).signature())
    save_bundle(bundle, folder, asdict(trainer.recipe))
    return bundle
