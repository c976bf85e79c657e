"""Fitting the sharp decoder's second stage, on the finished model's own pictures, so that it learns their faults."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....worlds.tour.camera import HEIGHT, WIDTH
from ....worlds.tour.sampler import remember
from ...training.optimiser import Optimiser
from ..dataset import read_clip
from .networks import from_cells, to_cells
from .streams import blank_memories, example_of
from .trainer import PictureTrainer, to_bytes

_CLIPS = 400
_CROP, _MARGIN, _BATCH = 32, 2, 24


@torch.no_grad()
def _examples(trainer: PictureTrainer, paths: Sequence[Path]) -> tuple[Tensor, Tensor]:
    """The decoder's pictures, with a margin, and the sharp frames. Both are uint8, with their channels last."""
    pictures = []
    targets = []
    for path in paths[:_CLIPS]:
        clip = read_clip(path)
        memories = blank_memories()
        for frame in range(len(clip.frames))[-2:]:
            latents = trainer.model.unet(*trainer.inputs([example_of(clip, frame, clip.traffic(frame), memories)]))
            memories = [remember(to_bytes(latents)), memories[0]]
        picture = from_cells(trainer.model.decoder(latents[: len(clip.views)])).permute(0, 3, 1, 2)
        padded = functional.pad(picture, (_MARGIN,) * 4, "replicate").permute(0, 2, 3, 1)
        pictures.append((255 * padded).round().clamp(0, 255).byte())
        targets.append(torch.from_numpy(clip.sharp))
    return torch.cat(pictures), torch.cat(targets)


def fit_sharpener(trainer: PictureTrainer, paths: Sequence[Path]) -> Iterator[float]:
    steps = trainer.recipe.sharp_steps
    if trainer.sharp_step >= steps:
        return
    pictures, targets = _examples(trainer, paths)
    network = trainer.model.sharpener
    matrices: list[Tensor] = [network.look.weight, network.think.weight]
    others: list[Tensor] = [value for value in network.parameters() if all(value is not other for other in matrices)]
    optimiser = Optimiser(matrices, 0.01, [(others, 0.001)])
    rng = np.random.default_rng(trainer.sharp_step)
    side = _CROP + 2 * _MARGIN
    while trainer.sharp_step < steps:
        crops = rng.integers((len(pictures), HEIGHT - _CROP + 1, WIDTH - _CROP + 1), size=(_BATCH, 3)).tolist()
        small = torch.stack([pictures[view, y : y + side, x : x + side] for view, y, x in crops])
        large = torch.stack([targets[view, 2 * y : 2 * (y + _CROP), 2 * x : 2 * (x + _CROP)] for view, y, x in crops])
        loss = functional.mse_loss(network(small.permute(0, 3, 1, 2) / 255), to_cells(large) / 255)
        (100 * loss).backward()
        optimiser.step(1 - trainer.sharp_step / steps, decay=0.01)
        trainer.sharp_step += 1
        yield 4 * loss.item()
