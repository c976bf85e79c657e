"""Fits the four force networks, and rounds them to fixed point."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ....system.fixed import Array
from ...training.force_network import ForceNetwork
from ...training.optimiser import Optimiser
from .situations import LESSONS, Lesson, examples

_STEPS_PER_DRAW = 200  # each draw of examples is seen twice, on average


@dataclass(frozen=True)
class DynamicsRecipe:
    steps: int = 30_000  # for all four networks together
    batch: int = 512
    seed: int = 0


SMOKE = DynamicsRecipe(steps=300, batch=128)


def _fit(name: str, lesson: Lesson, recipe: DynamicsRecipe, rng: np.random.Generator) -> ForceNetwork:
    network = ForceNetwork(lesson.spans, lesson.units)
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
