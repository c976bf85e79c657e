"""Fitting the decoders to the finished denoiser's own latents, so that they learn its faults."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....system.fixed import Bytes
from ....worlds.tour.camera import HEIGHT, WIDTH
from ....worlds.tour.embedding import COLUMNS, ROWS
from ....worlds.tour.sampler import remember
from ...training.optimiser import Optimiser, optimiser_of
from ..dataset import read_clip
from .losses import emphasis, grid_showing, mean_square, weighted_mean_square
from .networks import from_cells, to_cells
from .streams import blank_memories, example_of
from .trainer import PictureTrainer, from_bytes, to_bytes

_CLIPS = 800
_BATCH = 24
_CROP_CELLS = 12
_CROP_PIXELS = 32
_SHARP_MARGIN = 2
_GRID_WEIGHT = 0.08  # trades about a tenth of a decibel for plain surfaces that show no grid of cells


class _View(NamedTuple):
    """A clip's last frame. All have their channels last."""

    latent: Bytes
    emphasis: Tensor
    cells: Tensor  # uint8: the reference
    sharp: Tensor  # uint8: the reference at twice the size


def _optimiser(network: nn.Module, rate: float) -> Optimiser:
    matrices: list[Tensor] = [network.get_parameter(f"{name}.weight") for name in ("look", "think")]
    return optimiser_of(network, matrices, rate, rate / 10)


def _inside(cells: Tensor) -> Tensor:
    """Without the rim of a crop, whose neighbours are missing."""
    return cells[..., 1:-1, 1:-1]


class Finishing:
    def __init__(self, trainer: PictureTrainer, paths: Sequence[Path]) -> None:
        self._trainer = trainer
        self._paths = paths[:_CLIPS]

    @cached_property
    def _views(self) -> list[_View]:
        with torch.no_grad():
            return [view for path in self._paths for view in self._last_views(path)]

    def _last_views(self, path: Path) -> list[_View]:
        clip = read_clip(path)
        memories = blank_memories()
        for frame in range(len(clip.frames))[-2:]:
            example = example_of(clip, frame, clip.traffic(frame), memories)
            latents = to_bytes(self._trainer.model.unet(*self._trainer.inputs([example])))
            memories = [remember(latents), memories[0]]
        cells = to_cells(torch.from_numpy(example.frames.copy())).permute(0, 2, 3, 1)
        return list(map(_View, latents, emphasis([example]), cells, torch.from_numpy(clip.sharp)))

    def _decoder_loss(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """What to minimise, and the picture's mean square error."""
        side = _CROP_CELLS + 2
        crops = [
            (self._views[view], np.s_[row : row + side, column : column + side])
            for view, row, column in rng.integers(
                (len(self._views), ROWS - side + 1, COLUMNS - side + 1), size=(_BATCH, 3)
            )
        ]
        latents = from_bytes(np.stack([view.latent[crop] for view, crop in crops]))
        weights = _inside(torch.stack([view.emphasis[crop] for view, crop in crops]))
        target = _inside(torch.stack([view.cells[crop] for view, crop in crops]).permute(0, 3, 1, 2)) / 255
        error = _inside(self._trainer.model.decoder(latents)) - target
        loss = weighted_mean_square(error, weights) + _GRID_WEIGHT * grid_showing(error, target)
        return loss, mean_square(error.detach())

    def polish_decoder(self) -> Iterator[float]:
        trainer = self._trainer
        steps = trainer.recipe.polish_steps
        optimiser = _optimiser(trainer.model.decoder, 0.002)
        rng = np.random.default_rng(trainer.polish_step)
        while trainer.polish_step < steps:
            loss, error = self._decoder_loss(rng)
            (100 * loss).backward()
            optimiser.step(1 - trainer.polish_step / steps)
            trainer.polish_step += 1
            yield 4 * error.item()

    @torch.no_grad()
    def _padded_picture(self, view: _View) -> Tensor:
        """uint8: the decoder's picture, with the margin that the sharp decoder reads."""
        picture = from_cells(self._trainer.model.decoder(from_bytes(view.latent[None]))).permute(0, 3, 1, 2)
        padded = functional.pad(picture, (_SHARP_MARGIN,) * 4, "replicate")[0].permute(1, 2, 0)
        return (255 * padded).round().clamp(0, 255).byte()

    def fit_sharpener(self) -> Iterator[float]:
        trainer = self._trainer
        steps = trainer.recipe.sharp_steps
        if trainer.sharp_step >= steps:
            return
        pictures = [self._padded_picture(view) for view in self._views]
        network = trainer.model.sharpener
        optimiser = _optimiser(network, 0.01)
        rng = np.random.default_rng(trainer.sharp_step)
        size = _CROP_PIXELS
        side = size + 2 * _SHARP_MARGIN
        while trainer.sharp_step < steps:
            crops = rng.integers((len(pictures), HEIGHT - size + 1, WIDTH - size + 1), size=(_BATCH, 3)).tolist()
            small = torch.stack([pictures[view][y : y + side, x : x + side] for view, y, x in crops])
            large = torch.stack(
                [self._views[view].sharp[2 * y : 2 * (y + size), 2 * x : 2 * (x + size)] for view, y, x in crops]
            )
            target = to_cells(large) / 255
            error = network(small.permute(0, 3, 1, 2) / 255) - target
            square = mean_square(error)
            loss = square + _GRID_WEIGHT * grid_showing(error, target)
            (100 * loss).backward()
            optimiser.step(1 - trainer.sharp_step / steps, decay=0.01)
            trainer.sharp_step += 1
            yield 4 * square.item()
