"""Fits the four force networks, and rounds them to fixed point."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ....system.fixed import ONE, Array
from ....worlds.parts.force_networks import GATED_LAYERS, LIMIT, WIDTH, Force
from ...training.optimiser import Optimiser
from .situations import LESSONS, Lesson, examples

_STEPS_PER_DRAW = 200  # each draw of examples is seen twice, on average


@dataclass(frozen=True)
class DynamicsRecipe:
    steps: int = 30_000  # for all four networks together
    batch: int = 512
    seed: int = 0


SMOKE = DynamicsRecipe(steps=300, batch=128)


class _Network(nn.Module):
    """`force_networks.force` in floats, without its mirror."""

    def __init__(self, lesson: Lesson) -> None:
        super().__init__()
        self.scales = (ONE / torch.tensor(lesson.spans)).round() / ONE
        self.units = torch.tensor(lesson.units)
        inputs = [self.scales.numel()] + [WIDTH] * (GATED_LAYERS - 1)
        self.gated = nn.ModuleList(nn.Linear(count, 2 * WIDTH) for count in inputs)
        self.last = nn.Linear(WIDTH, len(Force._fields))
        for name, parameter in self.gated.named_parameters():
            if name.endswith("bias"):
                parameter.data[WIDTH:] += 1  # each gated unit starts as a plain ReLU

    def forward(self, arguments: Tensor) -> Tensor:
        hidden = (arguments[:, :, None] * self.scales).clamp(-1, 1).flatten(1)
        for layer in self.gated:
            gate, value = layer(hidden).chunk(2, 1)
            hidden = nn.functional.hardtanh(gate.relu() * value, -LIMIT, LIMIT)
        return self.last(hidden) * self.units

    def tensors(self) -> dict[str, Array]:
        values = {
            "scales": self.scales,
            **dict(self.gated.named_parameters()),
            f"{GATED_LAYERS}.weight": self.last.weight * self.units[:, None],
            f"{GATED_LAYERS}.bias": self.last.bias * self.units,
        }
        return {
            name: (value.detach().clamp(-LIMIT, LIMIT) * ONE).round().int().numpy() for name, value in values.items()
        }


def _fit(name: str, lesson: Lesson, recipe: DynamicsRecipe, rng: np.random.Generator) -> _Network:
    network = _Network(lesson)
    matrices: list[Tensor] = [parameter for parameter in network.gated.parameters() if parameter.ndim == 2]
    others: list[Tensor] = [parameter for parameter in network.gated.parameters() if parameter.ndim == 1]
    optimiser = Optimiser(matrices, 0.008, [([*others, *network.last.parameters()], 0.002)])
    steps = max(round(recipe.steps * lesson.effort), 1)
    progress = tqdm(range(steps), f"dynamics: {name}", mininterval=1)
    for step in progress:
        if step % _STEPS_PER_DRAW == 0:
            drawn = examples(lesson, rng, min(steps, _STEPS_PER_DRAW) * recipe.batch // 2)
            arguments, wanted = (torch.tensor(array).float() for array in drawn)
        rows = torch.randint(len(wanted), (recipe.batch,))
        # Absolute errors, eased for violent hits: a tyre's drag needs millimetres a second, and a crash does not.
        error = (network(arguments[rows]) - wanted[rows]) / network.units
        ease = (1 + wanted[rows].norm(dim=1)).rsqrt()
        loss = ((error.square() + 1e-5).sqrt().sum(1) * ease).mean()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step(min((step + 1) / 50, (1 - step / steps) ** 1.5), decay=0.005)
        progress.set_postfix(loss=loss.item(), refresh=False)
    return network


def fit_dynamics(recipe: DynamicsRecipe) -> dict[str, Array]:
    """The tensors that `Driving` takes."""
    torch.manual_seed(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    tensors = {}
    for name, lesson in LESSONS.items():
        for part, tensor in _fit(name, lesson, recipe, rng).tensors().items():
            tensors[f"dynamics.{name}.{part}"] = tensor
    return tensors
