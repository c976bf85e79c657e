"""Turns a trained run into an integer world."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ..backends.numpy_reference import NumpyBackend
from ..reference import physics
from ..reference.circuit import track
from ..world.bundle import Bundle, save_bundle
from ..world.camera import FRAME_SHAPE
from ..world.controls import Controls
from ..world.fixed import Array, to_fixed
from ..world.sampler import HISTORY
from ..world.world import World
from .picture import PictureTrainer

_GRID_POINT, _GRID_LEFT_M = -8, 2.5


def export(picture: PictureTrainer, dynamics: dict[str, Array], folder: Path) -> Bundle:
    grids = physics.placed(np.full((2, 2), _GRID_POINT), _GRID_LEFT_M * np.array([[1, -1], [-1, 1]]))
    tensors = {
        **dynamics,
        **track().tensors(),
        **picture.denoiser.sampler_tensors(),
        "guide.atlas": picture.atlas.integers(),
        "start.poses": to_fixed(grids),
        "start.frames": np.full((len(grids), *FRAME_SHAPE), 128, np.uint8),
    }
    layers = picture.denoiser.unet.integer_layers()
    for layer in layers:
        tensors |= {f"network.{layer.name}.{part}": getattr(layer, part) for part in ("weight", "bias", "shift")}
    wiring = [{"name": x.name, "inputs": list(x.inputs), "stride": x.stride, "relu": x.relu} for x in layers]
    bundle = Bundle(folder.name, tensors, wiring)
    world = World(bundle, NumpyBackend(bundle.network()))
    for grid in range(len(grids)):  # the model draws its own first frame, starting from grey
        state = world.start(seed=grid)
        for _ in range(2 * HISTORY):
            state = world.step(state, (Controls(), Controls()))
        tensors["start.frames"][grid] = state.frame
    bundle = replace(bundle, signature=world.signature())
    save_bundle(bundle, folder, asdict(picture.recipe))
    return bundle
