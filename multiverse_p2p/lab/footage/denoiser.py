"""A frames-only world's denoiser."""

import torch
from torch import Tensor, nn

from ...system.fixed import Array
from ...worlds.circuit.camera import FRAME_SHAPE, HEIGHT, WIDTH
from ..circuit.training.diffusion import Denoiser
from ..circuit.training.layouts import PLANE_BITS, frames_layout
from ..training.optimiser import Optimiser
from ..training.unet import straight_through

_STILL_CHANNELS = 16
_SCALE = 2**PLANE_BITS


class FramesDenoiser(Denoiser):
    """Its guide is one learned still. That keeps what never moves on the screen, such as the player's own car."""

    def __init__(self, width: int) -> None:
        super().__init__(frames_layout(width), _STILL_CHANNELS)
        self.still = nn.Parameter(0.1 * torch.randn(HEIGHT, WIDTH, _STILL_CHANNELS))
        with torch.no_grad():  # it starts by repeating the newest frame
            self.unet.convs["output"].weight.zero_()[:, -FRAME_SHAPE[0] :, 0, 0] = 2 * torch.eye(FRAME_SHAPE[0])

    def guide(self, batch: int) -> Tensor:
        still = self.still.clamp(-2, 127 / _SCALE)
        still = straight_through(still, (still * _SCALE).round() / _SCALE) if self.unet.rounding else still
        return still.expand(batch, -1, -1, -1)

    def forward(self, noisy: Tensor, *others: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(self.guide(len(noisy)), noisy, *others)

    def optimiser(self, *more: tuple[list[Tensor], float]) -> Optimiser:
        return super().optimiser(([self.still], 0.01), *more)

    def sampler_tensors(self) -> dict[str, Array]:
        still = (self.guide(1)[0].detach() * _SCALE).round().to(torch.int8).numpy()
        return super().sampler_tensors() | {"guide.still": still}
