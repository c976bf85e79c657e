"""A whole training run: data, atlas, denoiser, dynamics. It can be stopped and started again."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from tqdm import tqdm

from ..errors import MultiverseError
from ..reference.dataset import Episode, complete_dataset, read_dataset
from ..world.camera import FRAME_SHAPE
from ..world.fixed import Array
from .checkpoint import save_checkpoint
from .dynamics import fit_dynamics
from .picture import PictureTrainer

_SAVE_EVERY_S = 240


def episodes_for(picture: PictureTrainer, folder: Path) -> list[Episode]:
    """The data set in `folder`, or the recipe's own if there is none yet."""
    recipe = picture.recipe
    complete_dataset(folder, recipe.seed, recipe.episodes, recipe.episode_ticks)
    episodes = read_dataset(folder)
    if (shape := episodes[0].frames.shape[1:]) != FRAME_SHAPE:
        raise MultiverseError(f"{folder} has frames of {shape}; training needs {FRAME_SHAPE}, which is --scale 1")
    return episodes


def train(picture: PictureTrainer, dynamics: dict[str, Array], episodes: list[Episode], checkpoint: Path) -> None:
    """Finish whichever stages are unfinished, in place."""
    torch.set_flush_denormal(True)
    recipe = picture.recipe

    def follow(errors: Iterator[float], name: str, done: int, total: int) -> None:
        saved_at, mean = time.monotonic(), 0.0
        with tqdm(errors, name, total, initial=done, mininterval=2, smoothing=0.02) as progress:
            for count, error in enumerate(progress, 1):
                mean += (error - mean) / min(count, 300)
                progress.set_postfix_str(f"{10 * math.log10(4 / mean):.2f} dB", refresh=False)
                if time.monotonic() - saved_at > _SAVE_EVERY_S:
                    save_checkpoint(checkpoint, picture, dynamics)
                    saved_at = time.monotonic()

    try:
        follow(picture.fit_atlas(episodes), "atlas", picture.atlas_frames, recipe.atlas_frames)
        follow(picture.fit_denoiser(episodes), "denoiser", picture.step, recipe.steps)
        if not dynamics:
            save_checkpoint(checkpoint, picture, dynamics)
            dynamics |= fit_dynamics(recipe)
    finally:
        save_checkpoint(checkpoint, picture, dynamics)
