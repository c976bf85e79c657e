"""A force network in floats, to be fitted and then rounded to fixed point."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...system.fixed import ONE, Array
from ...worlds.parts.force_networks import GATED_LAYERS, LIMIT, WIDTH


class ForceNetwork(nn.Module):
    """`force_networks.force` in floats, without its mirror."""

    def __init__(self, spans: Sequence[Sequence[float]], units: Sequence[float], width: int = WIDTH) -> None:
        """Each argument has a span for each scale, and each result a typical size."""
        super().__init__()
        self.scales = (ONE / torch.tensor(spans)).round() / ONE
        self.units = torch.tensor(units)
        inputs = [self.scales.numel()] + [width] * (GATED_LAYERS - 1)
        self.gated = nn.ModuleList(nn.Linear(count, 2 * width) for count in inputs)
        self.last = nn.Linear(width, len(units))
        for name, parameter in self.gated.named_parameters():
            if name.endswith("bias"):
                parameter.data[width:] += 1  # each gated unit starts as a plain ReLU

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
