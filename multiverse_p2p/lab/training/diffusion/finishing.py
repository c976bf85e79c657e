"""Fitting the decoders to the finished denoiser's own latents, so that they learn its faults."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....system.files import replacing
from ....system.fixed import Bytes
from ....worlds.bundle import file_hash
from ....worlds.parts.decoder import DECODER
from ....worlds.parts.latents import COLUMNS, PICTURE, ROWS
from ..optimiser import Optimiser, optimiser_of
from .losses import grid_showing, mean_square, weighted_mean_square
from .networks import Networks, from_bytes, from_cells, to_cells

_BATCH = 24
_CROP_CELLS = 12
_CROP_PIXELS = 32
_SHARP_MARGIN = 2
_GRID_WEIGHT = 0.08  # trades about a tenth of a decibel for plain surfaces that show no grid of cells


class Sample(NamedTuple):
    """One view. All have their channels last."""

    latent: Bytes
    emphasis: Tensor
    cells: Tensor  # uint8: the reference
    sharp: Tensor  # uint8: the reference at twice the size


def _optimiser(network: nn.Module, rate: float) -> Optimiser:
    matrices: list[Tensor] = [network.get_parameter(f"{name}.weight") for name in ("look", "think")]
    return optimiser_of(network, matrices, rate, rate / 10)


def _inside(cells: Tensor) -> Tensor:
    """Without the rim of a crop, whose neighbours are missing."""
    return cells[..., 1:-1, 1:-1]


def polish_decoder(
    networks: Networks, samples: Sequence[Sample], paces: Iterable[float], rng: np.random.Generator
) -> Iterator[float]:
    """A step for each pace. It gives their mean square errors."""
    optimiser = _optimiser(networks.decoder, 0.002)
    side = _CROP_CELLS + 2
    for pace in paces:
        picks = rng.integers((len(samples), ROWS - side + 1, COLUMNS - side + 1), size=(_BATCH, 3))
        crops = [(samples[pick], np.s_[row : row + side, column : column + side]) for pick, row, column in picks]
        latents = from_bytes(np.stack([sample.latent[crop] for sample, crop in crops]))
        weights = _inside(torch.stack([sample.emphasis[crop] for sample, crop in crops]))
        target = _inside(torch.stack([sample.cells[crop] for sample, crop in crops]).permute(0, 3, 1, 2)) / 255
        error = _inside(networks.decoder(latents)) - target
        loss = weighted_mean_square(error, weights) + _GRID_WEIGHT * grid_showing(error, target)
        (100 * loss).backward()
        optimiser.step(pace)
        yield mean_square(error.detach()).item()


@torch.no_grad()
def _padded_picture(networks: Networks, sample: Sample) -> Tensor:
    """uint8: the decoder's picture, with the margin that the sharp decoder reads."""
    picture = from_cells(networks.decoder(from_bytes(sample.latent[None]))).permute(0, 3, 1, 2)
    padded = functional.pad(picture, (_SHARP_MARGIN,) * 4, "replicate")[0].permute(1, 2, 0)
    return (255 * padded).round().clamp(0, 255).byte()


def fit_sharpener(
    networks: Networks, samples: Sequence[Sample], paces: Iterable[float], rng: np.random.Generator
) -> Iterator[float]:
    pictures = [_padded_picture(networks, sample) for sample in samples]
    optimiser = _optimiser(networks.sharpener, 0.01)
    size = _CROP_PIXELS
    side = size + 2 * _SHARP_MARGIN
    for pace in paces:
        limits = len(pictures), PICTURE.rows - size + 1, PICTURE.columns - size + 1
        crops = rng.integers(limits, size=(_BATCH, 3)).tolist()
        small = torch.stack([pictures[pick][y : y + side, x : x + side] for pick, y, x in crops])
        large = [samples[pick].sharp[2 * y : 2 * (y + size), 2 * x : 2 * (x + size)] for pick, y, x in crops]
        target = to_cells(torch.stack(large)) / 255
        error = networks.sharpener(small.permute(0, 3, 1, 2) / 255) - target
        square = mean_square(error)
        loss = square + _GRID_WEIGHT * grid_showing(error, target)
        (100 * loss).backward()
        optimiser.step(pace, decay=0.01)
        yield square.item()


def save_decoders(networks: Networks, folder: Path) -> dict[str, str]:
    """Gives the file's entry for a bundle."""
    decoders = {
        name: value.contiguous().numpy()
        for name, value in networks.state_dict().items()
        if name.startswith(("decoder.", "sharpener."))
    }
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / DECODER) as file:
        np.savez_compressed(file, allow_pickle=False, **decoders)
    return {DECODER: file_hash(folder / DECODER)}
