"""EDM's preconditioning (Karras et al. 2022, table 1) round the U-Net, as world/sampler.py runs it."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import torch
from torch import Tensor, nn

from ....system.fixed import SEATS, Array, Bytes
from ....worlds.circuit.camera import FRAME_SHAPE
from ....worlds.circuit.sampler import (
    ACTION_LEVELS,
    CONDITION_CHANNELS,
    CONTEXT,
    CONTEXT_TICKS,
    PLANES,
    SAMPLER_CHANNELS,
)
from ...training.optimiser import Optimiser
from ...training.unet import Input, LayerShape, UNet, straight_through
from .layouts import CONTEXT_BITS, OUTPUT_BITS, PLANE_BITS

SIGMAS = (80.0, 20.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.25)
PURE_NOISE_SHARE = 0.8  # play takes one step from the top noise level, so most examples do too
_SIGMA_DATA = 0.5
_TABLE_SCALE = 2.0 ** (PLANE_BITS + 4)


def to_picture(frames: Sequence[Bytes], device: torch.device | None = None) -> Tensor:
    batch = torch.from_numpy(np.stack(frames)).to(device)
    return batch.contiguous(memory_format=torch.channels_last).float().div_(128).sub_(1)


def to_frames(pictures: Tensor) -> Bytes:
    return (pictures.detach() * 128 + 128).round().clamp(0, 255).byte().contiguous().cpu().numpy()


def _preconditioning(sigma: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """c_in, c_skip and c_out. Our c_in is half of EDM's, so that four deviations fit a byte."""
    norm = (sigma**2 + _SIGMA_DATA**2).sqrt()
    return 0.5 / norm, (_SIGMA_DATA / norm) ** 2, sigma * _SIGMA_DATA / norm


class Denoiser(nn.Module):
    def __init__(self, plans: list[LayerShape], guide_channels: int) -> None:
        super().__init__()
        planes = Input(PLANES, guide_channels + SAMPLER_CHANNELS, PLANE_BITS)
        context = Input(CONTEXT, len(CONTEXT_TICKS) * FRAME_SHAPE[0], CONTEXT_BITS)
        self.unet = UNet(plans, [planes, context], OUTPUT_BITS)
        self.actions = nn.Parameter(0.01 * torch.randn(len(CONTEXT_TICKS) * SEATS * ACTION_LEVELS, CONDITION_CHANNELS))
        self.sigmas = nn.Parameter(0.1 * torch.randn(len(SIGMAS), CONDITION_CHANNELS))
        newest_brakes = self.actions.data.view(-1, SEATS, ACTION_LEVELS, CONDITION_CHANNELS)[-1, :, 11:22]
        for seat in range(SEATS):  # a head start for the one control that shows directly, as brake lights
            newest_brakes[seat, :, seat] += (torch.arange(11) / 4).clamp(max=1)

    def planes(self, guide: Tensor, noisy: Tensor, actions: Tensor, level: Tensor) -> Tensor:
        c_in = _preconditioning(noisy.new_tensor(SIGMAS)[level, None, None, None])[0]
        condition = (self.actions[actions].sum(1) + self.sigmas[level]).clamp(-2, 127 / 2**PLANE_BITS)
        scaled = (noisy * c_in).clamp(-2, 127 / 2**PLANE_BITS)
        if self.unet.rounding:
            condition, scaled = (
                straight_through(x, (x * 2**PLANE_BITS).round() / 2**PLANE_BITS) for x in (condition, scaled)
            )
        parts = guide, scaled.permute(0, 2, 3, 1), condition[:, None, None].expand(*guide.shape[:3], -1)
        return torch.cat(parts, 3).permute(0, 3, 1, 2)

    def forward(self, guide: Tensor, noisy: Tensor, context: Tensor, actions: Tensor, level: Tensor) -> Tensor:
        _, c_skip, c_out = _preconditioning(noisy.new_tensor(SIGMAS)[level, None, None, None])
        denoised: Tensor = c_skip * noisy + c_out * self.unet(self.planes(guide, noisy, actions, level), context)
        return denoised

    def optimiser(self, *more: tuple[list[Tensor], float]) -> Optimiser:
        *hidden, output = self.unet.convs.values()
        others = [*(conv.bias for conv in hidden), self.actions, self.sigmas, output.weight, output.bias]
        return Optimiser([conv.weight for conv in hidden], 0.01, [(list(others), 0.001), *more])

    def sampler_tensors(self) -> dict[str, Array]:
        sigma = torch.tensor(SIGMAS, dtype=torch.float64)
        c_in, c_skip, c_out = _preconditioning(sigma)
        # A pixel level is 1/128; the network's input and output units are 1/64.
        levels = torch.stack([sigma * 4, c_in * 2**15, c_skip * 2**16, c_out * 2**17], 1)
        normal = [round(32 * NormalDist().inv_cdf((byte + 0.5) / 256)) for byte in range(256)]
        return {
            "sampler.levels": levels.round().int().numpy(),
            "sampler.normal": np.array(normal, np.int8),
            "condition.actions": (self.actions.detach() * _TABLE_SCALE).round().int().numpy(),
            "condition.sigmas": (self.sigmas.detach() * _TABLE_SCALE).round().int().numpy(),
        }
