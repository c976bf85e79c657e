"""Trains the atlas and the denoiser."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ....system.fixed import SEATS, Array, Floats, to_fixed
from ....worlds.circuit.camera import HEIGHT, WIDTH
from ....worlds.circuit.guide import Geometry
from ....worlds.circuit.guide.patch import BARRIERS
from ....worlds.circuit.sampler import GUIDE_CHANNELS
from ..reference.circuit import track
from ..reference.dataset import Episode
from ..reference.render import render, rival_box
from .atlas import Atlas, covered, taps
from .diffusion import PURE_NOISE_SHARE, SIGMAS, Denoiser, to_frames, to_picture
from .layouts import guided_layout
from .presets import Recipe
from .rollouts import Pool, Rollout, odd_pose
from .rounding import follow_schedule

_CONTEXT_NOISE = 0.04


class PictureTrainer:
    """Each stage yields its squared error, a step at a time, and carries on from its counter."""

    def __init__(self, recipe: Recipe) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.geometry = recipe, Geometry(track())
        self.atlas = Atlas(self.geometry.texels)
        self.denoiser = Denoiser(guided_layout(recipe.width), GUIDE_CHANNELS)
        self.denoiser.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.atlas_frames = self.step = 0

    def _taps(self, cars: Floats) -> Array:
        return taps(self.geometry.patches(to_fixed(cars)))

    def fit_atlas(self, episodes: list[Episode]) -> Iterator[float]:
        rng = np.random.default_rng((self.recipe.seed, self.atlas_frames))
        while self.atlas_frames < self.recipe.atlas_frames:
            if rng.random() < 0.4:
                cars = odd_pose(rng)
                frame = render(cars, np.zeros(SEATS), samples=3)
            else:
                episode = episodes[rng.integers(len(episodes))]
                tick = rng.integers(len(episode.frames))
                cars, frame = episode.cars[tick], episode.frames[tick]
            rate = 0.5 * min(1, 1.7 - 1.5 * self.atlas_frames / self.recipe.atlas_frames)
            self.atlas_frames += 1
            yield self.atlas.fit_alone(self._taps(cars), frame, rate)

    def fit_denoiser(self, episodes: list[Episode]) -> Iterator[float]:
        recipe, denoiser = self.recipe, self.denoiser
        rng = np.random.default_rng((recipe.seed, self.step))
        torch.manual_seed(int(rng.integers(1 << 31)))
        pool = Pool(episodes, recipe.streams, rng)
        optimiser, first = denoiser.optimiser(), self.step
        while self.step < recipe.steps:
            done = self.step / recipe.steps
            horizon = max(ticks for share, ticks in recipe.horizons if share <= done)
            follow_schedule(denoiser, recipe, self.step, partial(self._calibration, pool, horizon))
            rate = min((self.step - first + 1) / 100, (1 - done) ** 1.5)
            # The atlas waits until the U-Net can read it, or it would be bent to suit a poor reader.
            error = self._learn(pool.draw(recipe.batch, horizon), 0.25 * (1 - done) if done > 0.04 else 0)
            optimiser.step(rate, decay=0.02)
            self.step += 1
            yield error

    def _inputs(self, rollouts: list[Rollout]) -> tuple[list[Array], Tensor, tuple[Tensor, ...]]:
        tables = [self._taps(r.episode.cars[r.tick]) for r in rollouts]
        guides = [self.atlas.sample(table, bool(self.denoiser.unet.rounding)) for table in tables]
        guide = torch.from_numpy(np.stack(guides)).flatten(3)
        truth = to_picture([r.episode.frames[r.tick] for r in rollouts])
        level = torch.randint(1, len(SIGMAS), (len(rollouts),)) * (torch.rand(len(rollouts)) > PURE_NOISE_SHARE)
        noisy = truth + torch.randn_like(truth) * torch.tensor(SIGMAS)[level, None, None, None]
        context = to_picture([r.context for r in rollouts])
        for past, rollout in zip(context, rollouts, strict=True):
            if rollout.age == 0:  # true frames are better than any that play will give
                past += torch.randn(6, HEIGHT, WIDTH).repeat(len(past) // 6, 1, 1) * _CONTEXT_NOISE * torch.rand(())
        actions = torch.from_numpy(np.stack([r.actions for r in rollouts]))
        return tables, truth, (guide, noisy, context, actions, level)

    def _calibration(self, pool: Pool, horizon: int) -> tuple[Tensor, ...]:
        return self._inputs(pool.draw(min(48, self.recipe.streams), horizon))[2]

    def _learn(self, rollouts: list[Rollout], atlas_rate: float) -> float:
        tables, truth, inputs = self._inputs(rollouts)
        guide, level = inputs[0].requires_grad_(atlas_rate > 0), inputs[-1]
        barriers = torch.from_numpy(np.stack([covered(table, BARRIERS) for table in tables]))
        weights = (1 + self.recipe.barrier_weight * barriers[:, :, None]).repeat(1, 1, 3, 1, 1)
        for i, seat in np.ndindex(len(rollouts), SEATS):
            if box := rival_box(rollouts[i].episode.cars[rollouts[i].tick], seat):
                window = weights[i, seat, :, box[0], box[1]]
                window += self.recipe.rival_weight * min(1, 300 / window.numel())  # a near rival counts by its size
        denoised = self.denoiser(*inputs)
        squares = (denoised - truth).square()
        ((squares * weights.flatten(1, 2)).sum() / 2).backward()
        if guide.grad is not None:
            for table, gradient in zip(tables, guide.grad.contiguous().numpy(), strict=True):
                self.atlas.descend(table, gradient, atlas_rate)
        for rollout, frame, from_noise in zip(rollouts, to_frames(denoised), level == 0, strict=True):
            if from_noise:  # at a lower level the truth shows through
                rollout.feed(frame.copy())
        return float(squares.detach().mean())
