"""Fits the dynamics networks and their map, and rounds them to fixed point."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from ....system.fixed import ONE, Array, Floats, to_fixed, to_float
from ....worlds.circuit.dynamics import (
    BITS,
    EXPERT_INPUTS,
    LIMIT,
    MAP_FEATURES,
    MIRROR_INPUTS,
    MIRROR_OUTPUTS,
    OUTPUT_BITS,
    Dynamics,
)
from ...training.optimiser import Optimiser
from ..reference import physics
from ..reference.circuit import SIZE_M, circuit
from ..reference.drivers import Advance
from .dynamics_data import situations
from .presets import Recipe

_WIDTH, _BATCH, _ROUNDS = 48, 1024, 4


def _first_map() -> Tensor:
    """The map starts as the distance and direction to the centre line; what they mean is learned."""
    plan = circuit()
    y, x = np.mgrid[: SIZE_M[1], : SIZE_M[0]].astype(float)
    index, left = plan.locate(x, y)
    inward = plan.tangents[index][..., ::-1] * (1, -1) * np.clip(left / 4, -1, 1)[..., None]
    distance = np.minimum(abs(left), 20)
    return torch.tensor(np.dstack([np.maximum(distance - 9, -1), np.clip(distance - 7, -2, 2), inward])).float()


class _Expert(nn.ModuleList):
    def __init__(self, inputs: int) -> None:
        super().__init__(
            [
                nn.Linear(inputs, 2 * _WIDTH),
                nn.Linear(_WIDTH, 2 * _WIDTH),
                nn.Linear(_WIDTH, 2 * _WIDTH),
                nn.Linear(_WIDTH, 3),
            ]
        )

    def forward(self, hidden: Tensor) -> Tensor:
        *gated, last = self
        for layer in gated:
            gate, value = layer(hidden).chunk(2, 1)
            hidden = nn.functional.hardtanh(gate.relu() * value, -LIMIT, LIMIT)
        output: Tensor = last(hidden)
        return output


class _Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.map = nn.Parameter(_first_map())
        self.experts = nn.ModuleDict({name: _Expert(len(inputs)) for name, inputs in EXPERT_INPUTS.items()})
        for name, parameter in self.experts.named_parameters():
            if name.endswith("bias") and len(parameter) > 3:
                parameter.data[_WIDTH:] += 1  # each gated unit starts as a plain ReLU

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        cells = self.map.view(-1, MAP_FEATURES).index_select(0, batch["cells"].flatten()).view(-1, 3, 4, MAP_FEATURES)
        a, b, x, y = ((cells * batch["weights"][..., None]).sum(2) / ONE).unbind(2)
        cos, sin = batch["cos"][:, None] / ONE, batch["sin"][:, None] / ONE
        ground = torch.stack([a, b, x * cos + y * sin, y * cos - x * sin], 2).flatten(1)
        mirrored = torch.rand(len(ground), 1) < 0.5
        inputs = torch.cat([batch["motion"] / 2**BITS, ground], 1) * torch.where(
            mirrored, torch.tensor(MIRROR_INPUTS), 1
        )
        parts = {
            name: expert(inputs[:, EXPERT_INPUTS[name]]) * 2 ** (BITS + OUTPUT_BITS[name]) / ONE
            for name, expert in self.experts.items()
        }
        change: Tensor = parts["tyres"] + parts["barriers"] + parts["contact"] * batch["near"][:, None]
        return change * torch.where(mirrored, torch.tensor(MIRROR_OUTPUTS), 1)

    def tensors(self) -> dict[str, Array]:
        parameters = {"map": self.map, **dict(self.experts.named_parameters())}
        return {
            f"dynamics.{name}": (value.detach().clamp(-LIMIT, LIMIT) * 2**BITS).round().int().numpy()
            for name, value in parameters.items()
        }


def _advance(dynamics: Dynamics, cars: Floats, levels: Array) -> Floats:
    after = to_float(dynamics.advance(to_fixed(cars), levels))
    return np.clip(
        after, (5, 5, -7, -60, -60, -8), (*np.subtract(SIZE_M, 5), 7, 60, 60, 8)
    )  # an early model may fly off


def fit_dynamics(recipe: Recipe) -> dict[str, Array]:
    torch.manual_seed(recipe.seed)
    rng, model = np.random.default_rng(recipe.seed), _Model()
    named = dict(model.experts.named_parameters())
    matrices = {name: value for name, value in named.items() if value.ndim == 2 and len(value) > 3}
    others: list[Tensor] = [value for name, value in named.items() if name not in matrices]
    optimiser = Optimiser(matrices.values(), 0.008, [(others, 0.001), ([model.map], 0.0002)])
    advance: Advance = physics.advance
    data: dict[str, Tensor] = {}
    progress = tqdm(range(recipe.dynamics_steps), "dynamics", mininterval=1)
    for step in progress:
        if step % (recipe.dynamics_steps // _ROUNDS) == 0:
            if step:
                advance = partial(_advance, Dynamics(model.tensors()))
            for name, column in situations(rng, recipe.dynamics_races, advance).items():
                data[name] = torch.cat([data[name], torch.tensor(column)]) if step else torch.tensor(column)
        rows = torch.randint(len(data["change"]), (_BATCH,))
        batch = {name: column.index_select(0, rows) for name, column in data.items()}
        # Absolute errors, eased for violent hits: a tyre's drag needs millimetres a second, a crash does not.
        error = (model(batch) - batch["change"]) * torch.tensor([1, 1, 3])
        loss = ((error.square() + 1e-5).sqrt().sum(1) * (1 + batch["change"].norm(dim=1)).rsqrt()).mean()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step(min(step / 200, (1 - step / recipe.dynamics_steps) ** 1.5), decay=0.01)
        progress.set_postfix(loss=loss.item(), refresh=False)
    return model.tensors()
