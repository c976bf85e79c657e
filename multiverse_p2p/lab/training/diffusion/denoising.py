"""One step of training the denoiser with its decoder, and the schedule that brings in the engine's rounding."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ....system.fixed import Bytes
from ....worlds.parts.latents import LATENT_CHANNELS, NOISE_LEVEL
from ..optimiser import Optimiser
from ..unet import UNet, straight_through
from .losses import mean_square, roughness, weighted_mean_square
from .networks import UNIT, Networks, to_bytes

SIGMAS = (8.0, 2.0, 1.0, 0.5, 0.25)
_SIGMA_DATA = 0.25
_LOWER_NOISE_EVERY = 15  # steps; play takes one step from the top noise level, so the others do too
_ROUGHNESS_WEIGHT = 0.003
TOP = 1 - 1 / UNIT


class Batch(NamedTuple):
    planes: Tensor  # of whole pairs, at the top noise level
    context: Tensor
    shown: list[int]  # the views that are not blank
    target: Tensor  # those views' pictures, as cells
    emphasis: Tensor  # (shown, rows, columns): how much each cell's error counts


class Rounding(NamedTuple):
    """Shares of the training."""

    activations: float
    first_layer: float  # layers go on the grid one by one, between these two
    last_layer: float


def _c_in(sigma: float) -> float:
    """The best linear estimate of a clean latent from a noisy one: EDM's c_skip (Karras et al. 2022, table 1)."""
    return _SIGMA_DATA**2 / (sigma**2 + _SIGMA_DATA**2)


def noise_levels() -> Bytes:
    """What the network sees at the top noise level, for each byte of randomness."""
    deviation = NormalDist(128, _c_in(SIGMAS[0]) * SIGMAS[0] * UNIT)
    return np.array([round(deviation.inv_cdf((byte + 0.5) / 256)) for byte in range(256)], np.uint8)


def denoising_optimiser(networks: Networks, others: Sequence[Tensor] = ()) -> Optimiser:
    """`others` learn at the biases' rate."""
    decoder, encoder = networks.decoder, networks.encoder
    *hidden, output = networks.unet.convs.values()
    convs: list[nn.Conv2d] = [*hidden, decoder.look, decoder.think, encoder.stem, encoder.look]
    biases: list[Tensor] = [conv.bias for conv in convs if conv.bias is not None]
    ends: list[Tensor] = [*output.parameters(), *decoder.base.parameters(), *encoder.output.parameters()]
    return Optimiser([conv.weight for conv in convs], 0.006, [([*biases, *others], 0.002), (ends, 0.0003)])


@torch.no_grad()
def follow_rounding(unet: UNet, done: float, rounding: Rounding, sample: Callable[[], Sequence[Tensor]]) -> None:
    """Starts to round activations, and puts layers on the grid, when each is due. `sample` gives many pairs' inputs."""
    share = (done - rounding.first_layer) / (rounding.last_layer - rounding.first_layer)
    due = min(max(math.ceil(len(unet.plans) * share), 0), len(unet.plans))
    unet.free_layers(due)  # a finished run may have been given more steps
    if done < rounding.activations:
        unet.rounding.fill_(False)
        return
    if unet.rounding and due <= unet.fixed_layers:
        return
    inputs = sample()
    if not unet.rounding:
        unet.balance_channels(*inputs)
        unet.start_rounding(*inputs)
    unet.fix_layers(due, *inputs)


def _lower_noise(batch: Batch, clean: Tensor, rng: np.random.Generator) -> Tensor:
    """The planes, with a noisy copy of the clean latents in place of the pure noise. Its level goes in the context."""
    level = int(rng.integers(1, len(SIGMAS)))
    noisy = _c_in(SIGMAS[level]) * (clean.detach() + SIGMAS[level] * torch.randn_like(clean))
    batch.context[:, NOISE_LEVEL] = level / len(SIGMAS)
    return torch.cat([batch.planes[:, :-LATENT_CHANNELS], noisy.clamp(-1, TOP)], 1)


def denoising_step(
    networks: Networks, optimiser: Optimiser, batch: Batch, step: int, pace: float, rng: np.random.Generator
) -> tuple[float, Bytes]:
    """Gives the picture's mean square error, and the latents."""
    whole = len(batch.shown) == len(batch.planes)
    clean = networks.encoder(batch.target) if whole and step % _LOWER_NOISE_EVERY == 0 else None
    exact = networks.unet(batch.planes if clean is None else _lower_noise(batch, clean, rng), batch.context)
    with torch.no_grad():
        rounded = (exact * UNIT).round_().clamp_(-UNIT, UNIT - 1).div_(UNIT)
    latents = straight_through(exact, rounded)
    if not whole:
        latents = latents[batch.shown].contiguous(memory_format=torch.channels_last)
    error = networks.decoder(latents) - batch.target
    loss = weighted_mean_square(error, batch.emphasis) + _ROUGHNESS_WEIGHT * roughness(error, rng)
    loss = loss + 0.5 * functional.mse_loss(exact, exact.detach().clamp(-0.96, 0.96))
    if clean is not None:
        loss = loss + 0.1 * mean_square(exact - clean) + 0.3 * mean_square(networks.decoder(clean) - batch.target)
    (100 * loss).backward()
    nn.utils.clip_grad_norm_(networks.parameters(), 1.0, foreach=True)
    optimiser.step(pace, decay=0.03)
    return mean_square(error.detach()).item(), to_bytes(rounded)
