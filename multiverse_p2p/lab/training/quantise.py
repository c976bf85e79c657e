"""Putting a layer's weights on the engine's grid with the least change to its output.

The grid has only 64 levels. Plain rounding costs several decibels, and training through it leaves weights
flipping between levels. So each weight's rounding error is handed on to the weights that are still free, as
in GPTQ (Frantar et al. 2022), and the layer is then held fixed while the rest of the model adapts.
"""

import torch
from torch import Tensor

from ...backends.network import MIN_SHIFT, WEIGHT_RANGE

_MAX_SHIFT = 14
_DAMPING = 0.002
_MOST_TOTAL = 50_000  # twice this, times 128, leaves room for the bias within the 24 bits that Layer.check allows


def _round_with_feedback(weight: Tensor, covariance: Tensor) -> Tensor:
    """`weight` is (filters, inputs) in grid units. The busiest inputs go first, while there is most freedom left."""
    order = covariance.diagonal().argsort(descending=True)
    factor = torch.linalg.cholesky(torch.linalg.inv(covariance[order][:, order]), upper=True)
    weight = weight[:, order]
    for i in range(len(order)):
        rounded = (2 * torch.round(weight[:, i] / 2)).clamp(*WEIGHT_RANGE)
        weight[:, i + 1 :] -= torch.outer(weight[:, i] - rounded, factor[i, i + 1 :] / factor[i, i])
        weight[:, i] = rounded
    return weight[:, order.argsort()]


def quantise(weight: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Even integers and each filter's shift, for (filters, n) weights that act on (samples, n) inputs.

    The inputs' mean is left out of account, since the bias can make up for it.
    """
    covariance = torch.cov(inputs.T).double()
    covariance += (_DAMPING * covariance.diagonal().mean() + 1e-6) * torch.eye(len(covariance), device=weight.device)
    weight = weight.double()
    unclipped = torch.log2(-WEIGHT_RANGE[0] / weight.abs().amax(1)).floor()
    unclipped = unclipped.minimum(torch.log2(_MOST_TOTAL / weight.abs().sum(1)).floor())
    shifts = torch.stack([unclipped, unclipped + 1]).clamp(MIN_SHIFT, _MAX_SHIFT)  # clipping a few may pay
    scales = torch.exp2(shifts)[..., None]
    integers = _round_with_feedback((weight * scales).flatten(0, 1), covariance).view(2, *weight.shape)
    error = integers / scales - weight
    best, filters = ((error @ covariance) * error).sum(2).argmin(0), torch.arange(len(weight))
    return integers[best, filters].float(), shifts[best, filters].float()
