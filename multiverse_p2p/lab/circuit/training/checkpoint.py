"""A run's float checkpoint: one .npz of plain arrays, enough to train on from and to export."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from ....system.errors import MultiverseError, cause
from ....system.files import NPZ_ERRORS, read_npz_file, replacing
from ....system.fixed import HEADING, VX, Array
from ...training.physics_check import fingerprint, fixed_random, still_fitting
from ..reference import physics
from ..reference.circuit import BARRIER_M, circuit
from .picture import PictureTrainer
from .presets import Recipe

FORMAT_VERSION = 1
# What a checkpoint that names no physics was fitted to.
_RELEASED_PHYSICS = -513.8026524, -34.21847737, 10.1289944
_SITUATIONS = 1000


def physics_fingerprint() -> list[float]:
    """Of pairs of cars that are close together, anywhere between the barriers."""
    rng = fixed_random()
    shape = _SITUATIONS, 2
    points = rng.randint(len(circuit().points), size=(_SITUATIONS, 1)).repeat(2, 1)
    cars = physics.placed(points, rng.uniform(-BARRIER_M, BARRIER_M, shape), rng.uniform(-12, 44, shape))
    cars[..., HEADING] += rng.normal(0, 0.5, shape)
    cars[..., VX:] += rng.normal(0, 1, (*shape, 3))
    levels = rng.randint(11, size=(*shape, 3)) - (0, 0, 5)
    return fingerprint(physics.accelerations(cars, levels).reshape(-1, 3))


def save_checkpoint(path: Path, picture: PictureTrainer, dynamics: dict[str, Array]) -> None:
    progress = {"atlas_frames": picture.atlas_frames, "step": picture.step}
    header = {"format_version": FORMAT_VERSION, "recipe": asdict(picture.recipe), **progress}
    header["physics"] = physics_fingerprint()
    arrays = {"header": np.array(json.dumps(header)), **dynamics, **picture.atlas.state()}
    arrays |= {f"denoiser.{name}": value.numpy() for name, value in picture.denoiser.state_dict().items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load_checkpoint(path: Path) -> tuple[PictureTrainer, dict[str, Array]]:
    try:
        arrays = read_npz_file(path)
        header = json.loads(str(arrays["header"]))
        if header["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format is {header['format_version']}, and ours is {FORMAT_VERSION}")
        if "kind" in header:
            raise ValueError(f"it is of a {header['kind']} run; give a --preset of that kind")
        picture = PictureTrainer(Recipe(**header["recipe"]))
        picture.atlas_frames, picture.step = header["atlas_frames"], header["step"]
        picture.atlas.load(arrays)
        names = picture.denoiser.state_dict()
        picture.denoiser.load_state_dict({name: torch.tensor(arrays[f"denoiser.{name}"]) for name in names})
        dynamics = still_fitting(arrays, header.get("physics", _RELEASED_PHYSICS), physics_fingerprint())
    except (*NPZ_ERRORS, KeyError, TypeError, RuntimeError) as error:
        raise MultiverseError(f"cannot read the checkpoint {path}: {cause(error)}") from error
    return picture, dynamics
