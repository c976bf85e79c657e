"""The tour's last two stages, on the last frame of each clip."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from ....worlds.parts.latents import remember
from ...training.diffusion.finishing import Sample, fit_sharpener, polish_decoder
from ...training.diffusion.networks import to_bytes, to_cells
from ..dataset import read_clip
from .streams import blank_memories, example_of
from .trainer import PictureTrainer, emphasis

_CLIPS = 800


def _paces(done: int, steps: int) -> Iterator[float]:
    return (1 - step / steps for step in range(done, steps))


class Finishing:
    def __init__(self, trainer: PictureTrainer, paths: Sequence[Path]) -> None:
        self._trainer = trainer
        self._paths = paths[:_CLIPS]

    @cached_property
    def _views(self) -> list[Sample]:
        with torch.no_grad():
            return [view for path in self._paths for view in self._last_views(path)]

    def _last_views(self, path: Path) -> list[Sample]:
        clip = read_clip(path)
        memories = blank_memories()
        for frame in range(len(clip.frames))[-2:]:
            example = example_of(clip, frame, clip.traffic(frame), memories)
            latents = to_bytes(self._trainer.model.unet(*self._trainer.inputs([example])))
            memories = [remember(latents), memories[0]]
        cells = to_cells(torch.from_numpy(example.frames.copy())).permute(0, 2, 3, 1)
        return list(map(Sample, latents, emphasis([example]), cells, torch.from_numpy(clip.sharp)))

    def polish_decoder(self) -> Iterator[float]:
        trainer = self._trainer
        paces = _paces(trainer.polish_step, trainer.recipe.polish_steps)
        for error in polish_decoder(trainer.model, self._views, paces, np.random.default_rng(trainer.polish_step)):
            trainer.polish_step += 1
            yield 4 * error

    def fit_sharpener(self) -> Iterator[float]:
        trainer = self._trainer
        paces = _paces(trainer.sharp_step, trainer.recipe.sharp_steps)
        for error in fit_sharpener(trainer.model, self._views, paces, np.random.default_rng(trainer.sharp_step)):
            trainer.sharp_step += 1
            yield 4 * error
