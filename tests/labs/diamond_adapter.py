"""Races DIAMOND's own denoiser, with random weights. Put the src/ of github.com/eloialonso/diamond on PYTHONPATH.

python launcher.py --solo --world tests/labs/diamond_adapter.py:Diamond
"""

import sys
from unittest.mock import Mock

import torch

from multiverse_p2p import FrameModel

sys.modules.update(omegaconf=Mock(), wandb=Mock())  # only its training uses these
from models import diffusion  # noqa: E402

CONTEXT, STEERINGS = 4, 11


class Diamond(FrameModel):
    def __init__(self):
        torch.manual_seed(0)
        inner = diffusion.InnerModelConfig(6, CONTEXT, 256, [2] * 4, [64] * 4, [0] * 4, num_actions=STEERINGS**2)
        denoiser = diffusion.Denoiser(diffusion.DenoiserConfig(inner, sigma_data=0.5, sigma_offset_noise=0.3)).eval()
        torch.nn.init.normal_(denoiser.inner_model.conv_out.weight, std=0.05)  # it starts at zero
        self.sampler = diffusion.DiffusionSampler(denoiser, diffusion.DiffusionSamplerConfig(num_steps_denoising=3))

    def first_frames(self, seed):
        return torch.full((CONTEXT, 6, 48, 64), 128, dtype=torch.uint8)

    def next_frame(self, frames, controls, seed):
        torch.manual_seed(seed)
        actions = [(first.steer + 5) * STEERINGS + second.steer + 5 for first, second in controls]
        frame, _ = self.sampler.sample(torch.from_numpy(frames)[None] / 127.5 - 1, torch.tensor([actions]))
        return (127.5 * (frame[0].clamp(-1, 1) + 1)).round().byte()
