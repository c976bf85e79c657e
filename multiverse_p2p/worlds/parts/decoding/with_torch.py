"""The decoder in torch, on whichever device it has."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from ....backends.torch_integer import turn_on
from ....system.fixed import Array, Bytes
from ..latents import CELL
from .graph import GAIN, GLOW, bilinear_weights


def _padded(image: Tensor, margin: int) -> Tensor:
    return functional.pad(image, [margin] * 4, mode="replicate")


def _picture(cells: Tensor) -> Tensor:
    """(1, 3, rows, columns), from 0 to 1."""
    _, _, rows, columns = cells.shape
    pixels = cells.reshape(CELL, CELL, 3, rows, columns).permute(2, 3, 0, 4, 1)
    return pixels.reshape(1, 3, CELL * rows, CELL * columns).clamp(0, 1)


class TorchDecoder:
    name = "torch"

    def __init__(self, weights: Mapping[str, Array], sharp: bool, device: torch.device) -> None:
        self.device = device
        self._sharp = sharp
        with turn_on(device):
            self._weights = {name: torch.tensor(value).to(device) for name, value in weights.items()}
            self._bilinear = torch.tensor(bilinear_weights()).to(device)

    def _conv(self, name: str, image: Tensor, stride: int = 1) -> Tensor:
        return functional.conv2d(image, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"], stride)

    def _plain(self, latent: Tensor) -> Tensor:
        padded = _padded(latent, 1)
        hidden = self._conv("decoder.think", self._conv("decoder.look", padded).relu()).relu()
        base = self._conv("decoder.base", torch.cat([latent, hidden], 1))
        gain = 1 + GAIN * functional.conv2d(padded[:, :3], self._bilinear)
        return _picture(base * gain + GLOW * functional.conv2d(padded[:, 3:6], self._bilinear))

    def _sharpened(self, picture: Tensor) -> Tensor:
        centred = picture - 0.5
        hidden = self._conv("sharpener.think", self._conv("sharpener.look", _padded(centred, 2), 2).relu()).relu()
        return _picture(self._conv("sharpener.output", hidden) + self._conv("sharpener.linear", _padded(centred, 1), 2))

    def __call__(self, *inputs: Array) -> Bytes:
        [latent] = inputs
        with turn_on(self.device), torch.inference_mode():
            picture = self._plain(torch.tensor(latent).to(self.device).permute(2, 0, 1)[None].float() / 128 - 1)
            if self._sharp:
                picture = self._sharpened(picture)
            return (255 * picture[0]).round().byte().permute(1, 2, 0).contiguous().cpu().numpy()
