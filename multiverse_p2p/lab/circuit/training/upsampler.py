"""Trains a guided world's upsampler: first the detail map, then the network that joins it to the world's own frames."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....system.errors import MultiverseError, cause
from ....system.files import NPZ_ERRORS, read_npz_file, replacing
from ....system.fixed import HEADING, SEATS, SPIN, VX, Array, to_fixed, to_float
from ....worlds.circuit.camera import HEIGHT, WIDTH
from ....worlds.circuit.state import CircuitState
from ....worlds.circuit.upsampler.detailed import DetailMap
from ....worlds.circuit.upsampler.layout import SCALE, SHARP_HEIGHT, SHARP_WIDTH
from ....worlds.circuit.upsampler.planes import BLOCK_CHANNELS, UNIT, fold
from ....worlds.circuit.world import GuidedWorld
from ....worlds.controls import Controls
from ...training.optimiser import Optimiser
from ..reference.drivers import Drivers
from ..reference.render import render, rival_box
from .detail import DetailFit
from .presets import Recipe
from .rollouts import odd_pose

_WIDTH, _BLOCKS = 32, 3
_BATCH, _POOL, _FRESH_EVERY = 8, 1500, 3  # views in a batch and kept; steps between new pairs of views


class _Network(nn.Module):
    """As upsampler/detailed.py runs it."""

    def __init__(self) -> None:
        super().__init__()
        self.convs = [
            nn.Conv2d(3 + BLOCK_CHANNELS, _WIDTH, 1),
            *(nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1) for _ in range(_BLOCKS)),
        ]
        self.convs.append(nn.Conv2d(_WIDTH, BLOCK_CHANNELS, 1))
        self.network = nn.ModuleList(self.convs)
        for tensor in self.convs[-1].parameters():
            nn.init.zeros_(tensor)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.convs[0](inputs).relu_()
        for conv in self.convs[1:-1]:
            hidden = conv(hidden).add_(hidden).relu_()
        return self.convs[-1](hidden)


def _states(world: GuidedWorld, rng: np.random.Generator) -> Iterator[CircuitState]:
    """The world feeding on its own frames, in short drives that begin with the rival in view."""
    while True:
        cars, state = odd_pose(rng, rng.choice((0.2, 0.2, np.pi))), world.start(int(rng.integers(1 << 31)))
        cars[:, VX:SPIN] = rng.uniform(0, 25) * np.column_stack([np.cos(cars[:, HEADING]), np.sin(cars[:, HEADING])])
        state, drivers = replace(state, poses=to_fixed(cars)), Drivers(rng, 1, temperament=1)
        for tick in range(1, 61):
            levels = drivers.levels(to_float(state.poses)[None])[0].tolist()
            state = world.step(state, [Controls(*row) for row in levels])
            if tick > 12 and tick % 4 == 0:
                yield state


def _examples(detail: DetailMap, state: CircuitState) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Input, wanted output and each block's weight, for both views."""
    cars = to_float(state.poses)
    truth = torch.from_numpy(render(cars, state.controls[-1, :, 1], SHARP_HEIGHT, SHARP_WIDTH, 2)).view(
        SEATS, 3, SHARP_HEIGHT, -1
    )
    for seat, blocks in enumerate(functional.pixel_unshuffle((truth - 128.0) / UNIT, SCALE)):
        inputs, base = fold(detail.look(state.poses, seat), state.frame[3 * seat : 3 * seat + 3].copy())
        weights = torch.ones(1, HEIGHT, WIDTH)
        if box := rival_box(cars, seat):
            weights[0][box] = 2
        parts = torch.from_numpy(inputs), blocks - torch.from_numpy(base), weights
        yield tuple(part.permute(1, 2, 0).half().contiguous() for part in parts)  # type: ignore[misc]


class UpsamplerTrainer:
    """Each stage yields its squared error, a step at a time, and carries on from its counter."""

    def __init__(self, recipe: Recipe) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.map, self._network = recipe, DetailFit(), _Network()
        self.frames = self.step = 0

    def fit_map(self) -> Iterator[float]:
        rng = np.random.default_rng((self.recipe.seed, self.frames))
        while self.frames < self.recipe.detail_frames:
            error = self.map.fit(
                odd_pose(rng, np.pi if self.frames % 2 else 0.5), self.frames / self.recipe.detail_frames
            )
            self.frames += 1
            yield error

    def fit_network(self, world: GuidedWorld) -> Iterator[float]:
        rng, steps = np.random.default_rng((self.recipe.seed, self.step, 1)), self.recipe.upsampler_steps
        network = self._network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        *hidden, output = network.convs
        others = [conv.bias for conv in hidden] + list(output.parameters())
        optimiser = Optimiser([conv.weight for conv in hidden], 0.01, [(others, 0.001)])
        detail, states = DetailMap(world.track, self.map.tensors()), _states(world, rng)
        pool: list[tuple[Tensor, Tensor, Tensor]] = []
        first = self.step
        while self.step < steps:
            if (self.step - first) % _FRESH_EVERY == 0:
                pool = [*pool[-_POOL:], *_examples(detail, next(states))]
            batch = zip(*(pool[i] for i in rng.integers(len(pool), size=_BATCH)), strict=True)
            inputs, wanted, weights = (torch.stack(part).float().permute(0, 3, 1, 2) for part in batch)
            squares = (network(inputs) - wanted).square()
            # Small errors count for more than in a plain square: blotches on flat paint are what the eye sees.
            ((squares.mean(1, keepdim=True) + 0.02).sqrt() * weights).mean().backward()
            optimiser.step(min((self.step - first + 1) / 100, 1 - self.step / steps), decay=0.01)
            self.step += 1
            yield float(squares.detach().mean()) * (UNIT / 128) ** 2

    def _weights(self) -> dict[str, Array]:
        return {name: x.contiguous().numpy() for name, x in self._network.state_dict().items()}

    def tensors(self) -> dict[str, Array]:
        """All that playing needs."""
        return self.map.tensors() | self._weights()

    def save(self, path: Path) -> None:
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, progress=[self.frames, self.step], **self._weights(), **self.map.state())

    def load(self, path: Path) -> None:
        try:
            arrays = read_npz_file(path)
            self.frames, self.step = arrays["progress"].tolist()
            self.map.load(arrays)
            self._network.load_state_dict({name: torch.tensor(arrays[name]) for name in self._network.state_dict()})
        except (*NPZ_ERRORS, KeyError, RuntimeError) as error:
            raise MultiverseError(f"cannot read the checkpoint {path}: {cause(error)}") from error
