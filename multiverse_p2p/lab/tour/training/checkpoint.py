"""A run's float checkpoint: one .npz of plain arrays, enough to train on from and to export."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from ....system.errors import MultiverseError, cause
from ....system.files import NPZ_ERRORS, read_npz_file, replacing
from ....system.fixed import Array
from .recipe import TourRecipe
from .trainer import PictureTrainer

KIND, FORMAT_VERSION = "tour", 1
_PROGRESS = ("table_step", "step", "polish_step", "sharp_step")


def save_checkpoint(path: Path, trainer: PictureTrainer, dynamics: dict[str, Array]) -> None:
    header = {"kind": KIND, "format_version": FORMAT_VERSION, "recipe": asdict(trainer.recipe)}
    header |= {name: getattr(trainer, name) for name in _PROGRESS}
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
    except (*NPZ_ERRORS, KeyError, TypeError, AttributeError, RuntimeError) as error:
        raise MultiverseError(f"cannot read the checkpoint {path}: {cause(error)}") from error
    return trainer, {name: array for name, array in arrays.items() if name.startswith("dynamics.")}
