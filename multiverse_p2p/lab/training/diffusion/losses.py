"""What a picture's errors cost. An error is a picture less its reference, as cells."""

import numpy as np
import torch
from torch import Tensor

from ....worlds.parts.latents import ROWS
from .networks import from_cells

_BAND = ROWS // 4
_PLAIN_STEP = 2.5 / 255


def mean_square(image: Tensor) -> Tensor:
    """Flattened with its channels last, so that its gradient stays in that order too."""
    flat = image.permute(0, 2, 3, 1).flatten()
    return flat @ flat / len(flat)


def weighted_mean_square(image: Tensor, weights: Tensor) -> Tensor:
    cells = image.permute(0, 2, 3, 1)
    return (torch.linalg.vector_norm(cells, dim=3).square() * weights).mean() / cells.shape[3]


def roughness(error: Tensor, rng: np.random.Generator) -> Tensor:
    """The mean step between neighbouring pixels' errors, over one band of the picture.

    A grid one level deep costs almost nothing when squared, yet it shows on a plain road or sky.
    """
    first = int(np.clip(rng.integers(-_BAND // 2, ROWS - _BAND // 2), 0, ROWS - _BAND))
    pixels = from_cells(error[:, :, first : first + _BAND])
    return pixels.diff(dim=1).abs().mean() + pixels.diff(dim=2).abs().mean()


def grid_showing(error: Tensor, reference: Tensor) -> Tensor:
    """As `roughness`, but only between pixels that the reference shows as one plain surface."""
    errors = from_cells(error)
    colours = from_cells(reference)
    steps = [errors.diff(dim=axis).abs() * (colours.diff(dim=axis).abs() < _PLAIN_STEP) for axis in (1, 2)]
    return steps[0].mean() + steps[1].mean()
