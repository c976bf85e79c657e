"""Muon (Jordan et al. 2024) for weight matrices, and Adam for everything else.

torch has its own Muon, but that takes no convolutions and works in bfloat16, which most CPUs emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


def _orthogonalise(matrix: Tensor) -> Tensor:
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix) / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.T if tall else x


class Optimiser:
    def __init__(
        self, matrices: Iterable[Tensor], matrix_rate: float, others: list[tuple[list[Tensor], float]]
    ) -> None:
        self._matrices = [(matrix, torch.zeros_like(matrix)) for matrix in matrices]
        self._matrix_rate, self._rates = matrix_rate, [rate for _, rate in others]
        self._adam = torch.optim.Adam([{"params": group} for group, _ in others], betas=(0.9, 0.99), fused=True)

    @torch.no_grad()
    def step(self, scale: float, decay: float = 0.0) -> None:
        """Apply and clear the gradients, with every rate multiplied by `scale`."""
        rate = self._matrix_rate * scale
        for matrix, momentum in self._matrices:
            if matrix.grad is None:
                continue
            momentum.lerp_(matrix.grad, 0.05)
            update = _orthogonalise(matrix.grad.lerp_(momentum, 0.95).flatten(1))
            matrix.mul_(1 - rate * decay)
            matrix.sub_(update.reshape(matrix.shape), alpha=rate * max(1, update.shape[0] / update.shape[1]) ** 0.5)
            matrix.grad = None
        for group, base in zip(self._adam.param_groups, self._rates, strict=True):
            group["lr"] = base * scale
        self._adam.step()
        self._adam.zero_grad()


def optimiser_of(network: nn.Module, matrices: list[Tensor], matrix_rate: float, other_rate: float) -> Optimiser:
    """For a whole network, with one rate for all its parameters but these matrices."""
    others: list[Tensor] = [value for value in network.parameters() if all(value is not other for other in matrices)]
    return Optimiser(matrices, matrix_rate, [(others, other_rate)])
