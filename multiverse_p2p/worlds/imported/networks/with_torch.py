"""The design's operators in eager torch."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from ....backends.torch_integer import turn_on
from ....system.fixed import Array
from .design import EPSILON, UNet


class TorchMultiverse:
    name = "torch"

    def __init__(self, weights: Mapping[str, Array], device: torch.device) -> None:
        self.device, self.unet = device, UNet(self, weights)
        with turn_on(device):
            self._weights = {name: self.constant(array) for name, array in weights.items()}

    @torch.inference_mode()
    def __call__(self, *inputs: Array) -> Array:
        with turn_on(self.device, allow_tf32=True):
            return self.unet(*map(self.constant, inputs)).contiguous().cpu().numpy()

    def weight(self, name: str) -> Tensor:
        return self._weights[name]

    def constant(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def shape(self, value: Tensor) -> tuple[int, ...]:
        return tuple(value.shape)

    def reshape(self, value: Tensor, *shape: int) -> Tensor:
        return value.reshape(shape)

    def add(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b

    def silu(self, value: Tensor) -> Tensor:
        return functional.silu(value)

    def matmul(self, a: Tensor, b: Tensor) -> Tensor:
        return a @ b

    def linear(self, vector: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(vector, weight, bias)

    def conv(self, image: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
        return functional.conv2d(image, weight, bias, stride, weight.shape[-1] // 2)

    def norm(self, image: Tensor, groups: int, scale: Tensor, shift: Tensor) -> Tensor:
        return functional.group_norm(image, groups, scale.flatten(), shift.flatten(), EPSILON)

    def attention(self, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        q, k, v = (
            x.reshape(1, heads, query.shape[1] // heads, -1).transpose(2, 3).contiguous() for x in (query, key, value)
        )
        return functional.scaled_dot_product_attention(q, k, v).transpose(2, 3).reshape(query.shape)

    def split(self, image: Tensor, parts: int) -> list[Tensor]:
        return list(image.chunk(parts, 1))

    def concat(self, a: Tensor, b: Tensor) -> Tensor:
        return torch.cat([a, b], 1)

    def double(self, image: Tensor) -> Tensor:
        return functional.interpolate(image, scale_factor=2)

    def resize(self, image: Tensor, rows: int, columns: int) -> Tensor:
        growth = 0, columns - image.shape[3], 0, rows - image.shape[2]
        return functional.pad(image, growth) if any(growth) else image
