"""The tour's stages of training, in order. Each resumes where its checkpoint left it, but for the last.

1. Tables. The embedding alone learns the picture's colours, which is far cheaper than going through the networks.
   The latent then starts as the main components of a cell's pixels, with six channels free for light.
2. The denoiser and the decoder train with the tables, under Muon, on the pixels' squared error. A near rival counts
   ten times. Examples come from 48 streams that feed on the model's own latents, and some clips begin with another's
   past, so that the model learns to let go of it. Fourteen steps in fifteen start from pure noise, as play does, and
   the fifteenth from a noisy copy of the latent that a small encoder makes of the frame.
3. Rounding, as for the circuit, after each hidden channel has been scaled to fill its byte.
4. The decoder alone, on the finished denoiser's latents. Where the reference is plain, steps between neighbouring
   pixels' errors cost far more than before, which takes the grid of cells off the road and the sky.
5. The sharp decoder, on that decoder's pictures, with the same cost for a grid.
6. Dynamics.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from ....system.fixed import Array
from ....worlds.bundle import Bundle
from ...training.progress import follow
from ..dataset import clip_paths, is_recorded, record
from ..driving.fitting import SMOKE, DynamicsRecipe, fit_dynamics
from .checkpoint import save_checkpoint
from .export import export
from .finishing import Finishing
from .streams import Streams
from .trainer import PictureTrainer


def _is_trained(trainer: PictureTrainer) -> bool:
    recipe = trainer.recipe
    return (
        trainer.table_step >= recipe.table_steps
        and trainer.step >= recipe.steps
        and trainer.polish_step >= recipe.polish_steps
        and trainer.sharp_step >= recipe.sharp_steps
    )


def _train_picture(trainer: PictureTrainer, data: Path, save: Callable[[], None], save_every_s: float) -> None:
    recipe = trainer.recipe
    if not is_recorded(data):
        record(data, recipe.clips, recipe.seed)
    paths = clip_paths(data)
    streams = Streams(paths, max(recipe.streams, recipe.batch), np.random.default_rng([recipe.seed, trainer.step]))
    stage = partial(follow, save=save, save_every_s=save_every_s)
    stage(trainer.fit_tables(streams), "tables", trainer.table_step, recipe.table_steps)
    if trainer.step < recipe.steps:
        trainer.polish_step = 0  # the decoders are fitted to the latents as those end up
        trainer.sharp_step = 0
    stage(trainer.fit(streams), "denoiser and decoder", trainer.step, recipe.steps)
    finishing = Finishing(trainer, paths)
    stage(finishing.polish_decoder(), "decoder", trainer.polish_step, recipe.polish_steps)
    stage(finishing.fit_sharpener(), "sharp decoder", trainer.sharp_step, recipe.sharp_steps)


def train(
    trainer: PictureTrainer, dynamics: dict[str, Array], data: Path, checkpoint: Path, out: Path, save_every_s: float
) -> Bundle:
    """Only the picture needs the data set."""
    save = partial(save_checkpoint, checkpoint, trainer, dynamics)
    if not _is_trained(trainer):
        _train_picture(trainer, data, save, save_every_s)
    if not dynamics:
        dynamics |= fit_dynamics(SMOKE if trainer.recipe.dynamics == "smoke" else DynamicsRecipe())
        save()
    return export(trainer, dynamics, out)
