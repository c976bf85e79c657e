"""Fitting the picture: the tables alone, then everything together, then the same with the engine's rounding."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ....worlds.parts.latents import CELL, LATENT_SHAPE, MEMORY_CHANNELS, PAIR, PAST_TICKS
from ....worlds.tour.embedding import FIRST_MARK, LEARNED_CHANNELS, Embedding
from ....worlds.tour.sampler import PLANES
from ....worlds.tour.surroundings import GEOMETRY_END
from ...training.diffusion.denoising import (
    TOP,
    Batch,
    Rounding,
    denoising_optimiser,
    denoising_step,
    follow_rounding,
    noise_levels,
)
from ...training.diffusion.networks import PICTURE_RANGE, Networks, from_bytes, start_from_components, to_cells
from ..rivals import near_rivals
from .recipe import TourRecipe
from .streams import Example, Streams
from .tables import FloatTables

_TABLES_EVERY = 6  # steps; their gradient costs half as much as all the rest
_RIVAL_WEIGHT = 10.0  # they fill a hundredth of the picture, and are what a player looks at


def emphasis(examples: list[Example]) -> Tensor:
    """(views, ROWS, COLUMNS): how much each cell's error counts."""
    inside = np.array([near_rivals(example.traffic, box) for example in examples for box in example.boxes])
    cells = inside[:, 1::CELL, 1::CELL] | inside[:, 2::CELL, 2::CELL]
    return torch.where(torch.from_numpy(cells), _RIVAL_WEIGHT, 1.0)


def target_cells(examples: list[Example]) -> Tensor:
    return to_cells(torch.from_numpy(np.concatenate([example.frames for example in examples]))).float().div_(255)


def _views_shown(examples: list[Example]) -> list[int]:
    """Those that are not blank."""
    return [PAIR * pair + view for pair, example in enumerate(examples) for view in range(len(example.boxes))]


class Model(Networks):
    def __init__(self) -> None:
        super().__init__(PLANES)
        self.tables = FloatTables()


class PictureTrainer:
    def __init__(self, recipe: TourRecipe) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe = recipe
        self.model = Model()
        self.table_step = 0
        self.step = 0
        self.polish_step = 0
        self.sharp_step = 0
        self._embedding: Embedding | None = None
        self._rng = np.random.default_rng(recipe.seed)
        self._noise = noise_levels()[self._rng.integers(256, size=4 * math.prod(LATENT_SHAPE))]

    def _learned_planes(self, examples: list[Example]) -> Tensor:
        """(views, rows, columns, LEARNED_CHANNELS), with blank views."""
        planes = []
        for example in examples:
            planes += self.model.tables(example.boxes, example.sky)
            planes += [torch.zeros_like(planes[0])] * (PAIR - len(example.boxes))
        return torch.stack(planes)

    def inputs(self, examples: list[Example], learn_tables: bool = False) -> tuple[Tensor, Tensor]:
        """At the top noise level. Unless the tables are to learn from them, they are the engine's own."""
        if learn_tables:
            self._embedding = None
        elif self._embedding is None:
            self._embedding = Embedding(self.model.tables.tensors())
        for example in examples:
            for box, planes in zip(example.boxes, example.planes, strict=False):
                start = self._rng.integers(3 * math.prod(LATENT_SHAPE))
                planes[..., GEOMETRY_END:] = self._noise[start : start + math.prod(LATENT_SHAPE)].reshape(LATENT_SHAPE)
                if self._embedding:
                    self._embedding(box, example.sky, planes)
        stacked = np.concatenate([example.planes for example in examples])
        context = from_bytes(np.concatenate([example.context for example in examples]))
        if not self.recipe.past:
            context[:, : len(PAST_TICKS) * MEMORY_CHANNELS] = 0
        if not learn_tables:
            return from_bytes(stacked), context
        learned = functional.hardtanh(self._learned_planes(examples), -1, TOP).permute(0, 3, 1, 2)
        return torch.cat([learned, from_bytes(stacked[..., LEARNED_CHANNELS:])], 1), context

    def fit_tables(self, streams: Streams) -> Iterator[float]:
        """They learn the picture's own colours, which is far cheaper than going through the networks."""
        adam = torch.optim.Adam(self.model.tables.parameters(), betas=(0.9, 0.99), fused=True)
        while self.table_step < self.recipe.table_steps:
            examples = streams.take(1)
            streams.advance(np.zeros((1, PAIR, *LATENT_SHAPE), np.uint8))
            pixels = self._learned_planes(examples).permute(0, 3, 1, 2)[_views_shown(examples), :FIRST_MARK]
            loss = functional.mse_loss(pixels / PICTURE_RANGE, 2 * target_cells(examples) - 1)
            loss.backward()
            adam.param_groups[0]["lr"] = 0.02 * (1.05 - self.table_step / self.recipe.table_steps)
            adam.step()
            adam.zero_grad()
            if self.table_step + 1 == self.recipe.table_steps:
                self._start_networks(streams)
            self.table_step += 1
            yield loss.item()

    @torch.no_grad()
    def _start_networks(self, streams: Streams) -> None:
        planes = self._learned_planes(streams.take(self.recipe.streams))
        pixels = planes[..., :FIRST_MARK].reshape(-1, FIRST_MARK)
        start_from_components(self.model, pixels)

    def fit(self, streams: Streams) -> Iterator[float]:
        model, recipe = self.model, self.recipe
        optimiser = denoising_optimiser(model, list(model.tables.parameters()))
        resumed_at = self.step
        while self.step < recipe.steps:
            follow_rounding(
                model.unet,
                (self.step + 1) / recipe.steps,
                Rounding(recipe.rounding_from, *recipe.fixing),
                lambda: self.inputs(streams.take(min(recipe.streams, 24))),
            )
            examples = streams.take(recipe.batch)
            inputs = self.inputs(examples, learn_tables=not model.unet.rounding and self.step % _TABLES_EVERY == 1)
            batch = Batch(*inputs, _views_shown(examples), target_cells(examples), emphasis(examples))
            pace = min((self.step - resumed_at + 1) / 100, 0.01 + (1 - self.step / recipe.steps) ** 1.3)
            error, latents = denoising_step(model, optimiser, batch, self.step, pace, self._rng)
            streams.advance(latents.reshape(-1, PAIR, *LATENT_SHAPE))
            self.step += 1
            yield 4 * error
