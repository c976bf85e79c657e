"""A run's float checkpoint: one .npz of plain arrays, enough to train on from and to export."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from ....system.errors import MultiverseError, cause
from ....system.files import NPZ_ERRORS, read_npz_file, replacing
from ....system.fixed import Array
from ...training.physics_check import fingerprint, fixed_random, still_fitting
from ..driving.situations import LESSONS
from .recipe import TourRecipe
from .trainer import PictureTrainer

KIND, FORMAT_VERSION = "tour", 1
_PROGRESS = ("table_step", "step", "polish_step", "sharp_step")
# What a checkpoint that names no physics was fitted to.
_RELEASED_PHYSICS = (
    *(3.02274866, -33.73084627, -4.023204513),
    *(1.072714961, 0, 0),
    *(21313.20492, 1.263491509, 79.03970656),
    *(11723.93689, -2.192289055, 0.5129350011),
)
_SITUATIONS = 3000


def physics_fingerprint() -> list[float]:
    rng = fixed_random()
    numbers = []
    for lesson in LESSONS.values():
        scales = np.array([rng.choice(spans, _SITUATIONS) for spans in lesson.spans]).T
        situations = scales * rng.uniform(-1, 1, scales.shape)
        numbers += fingerprint(np.array([lesson.law(*row) for row in situations.tolist()]))
    return numbers


def save_checkpoint(path: Path, trainer: PictureTrainer, dynamics: dict[str, Array]) -> None:
    header = {"kind": KIND, "format_version": FORMAT_VERSION, "recipe": asdict(trainer.recipe)}
    header |= {name: getattr(trainer, name) for name in _PROGRESS} | {"physics": physics_fingerprint()}
    weights = {f"model.{name}": value.numpy() for name, value in trainer.model.state_dict().items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        np.savez_compressed(file, allow_pickle=False, header=np.array(json.dumps(header)), **weights, **dynamics)


def load_checkpoint(path: Path) -> tuple[PictureTrainer, dict[str, Array]]:
    try:
        arrays = read_npz_file(path)
        header = json.loads(str(arrays["header"]))
        if (header.get("kind"), header["format_version"]) != (KIND, FORMAT_VERSION):
            raise ValueError(f"it is not a checkpoint of the tour in format {FORMAT_VERSION}")
        trainer = PictureTrainer(TourRecipe(**header["recipe"]))
        for name in _PROGRESS:
            setattr(trainer, name, header[name])
        names = trainer.model.state_dict()
        trainer.model.load_state_dict({name: torch.tensor(arrays[f"model.{name}"]) for name in names})
        dynamics = still_fitting(arrays, header.get("physics", _RELEASED_PHYSICS), physics_fingerprint())
    except (*NPZ_ERRORS, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise MultiverseError(f"cannot read the checkpoint {path}: {cause(error)}") from error
    return trainer, dynamics
