"""Turns a trained run into an integer world."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ....backends.numpy_reference import NumpyBackend
from ....system.files import replacing
from ....system.fixed import Array, to_fixed
from ....worlds.bundle import Bundle, file_hash, layer_entries, save_bundle
from ....worlds.circuit.camera import FRAME_SHAPE
from ....worlds.circuit.painter import UPSAMPLER
from ....worlds.circuit.sampler import HISTORY
from ....worlds.circuit.world import GuidedWorld
from ....worlds.controls import Controls
from ....worlds.registry import GUIDED
from ..reference import physics
from ..reference.circuit import track
from .diffusion import Denoiser
from .picture import PictureTrainer
from .presets import Recipe

_GRID_POINT, _GRID_LEFT_M = -8, 2.5


def integer_bundle(denoiser: Denoiser, others: dict[str, Array], kind: str) -> Bundle:
    """It has no signature yet."""
    network, wiring = layer_entries(denoiser.unet.integer_layers())
    return Bundle("trained", others | denoiser.sampler_tensors() | network, wiring, kind=kind, step_version=1)


def guided_bundle(picture: PictureTrainer, dynamics: dict[str, Array]) -> Bundle:
    grids = physics.placed(np.full((2, 2), _GRID_POINT), _GRID_LEFT_M * np.array([[1, -1], [-1, 1]]))
    tensors = {
        **dynamics,
        **track().tensors(),
        "guide.atlas": picture.atlas.integers(),
        "start.poses": to_fixed(grids),
        "start.frames": np.full((len(grids), *FRAME_SHAPE), 128, np.uint8),
    }
    bundle = integer_bundle(picture.denoiser, tensors, GUIDED)
    world = GuidedWorld(bundle, NumpyBackend(GuidedWorld.network(bundle)))
    for grid in range(len(grids)):  # the model draws its own first frame, starting from grey
        state = world.start(seed=grid)
        for _ in range(2 * HISTORY):
            state = world.step(state, (Controls(), Controls()))
        tensors["start.frames"][grid] = state.frame
    return replace(bundle, signature=world.signature())


def save_guided(bundle: Bundle, upsampler: dict[str, Array], folder: Path, recipe: Recipe) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / UPSAMPLER) as file:
        np.savez_compressed(file, allow_pickle=False, **upsampler)
    save_bundle(replace(bundle, files={UPSAMPLER: file_hash(folder / UPSAMPLER)}), folder, asdict(recipe))
