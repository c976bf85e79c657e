"""The U-Net of Enigma Labs' Multiverse (after DIAMOND), written once for any engine's operators.

Widths, depths and attention are read from the tensors' names and shapes.
"""

import math
from collections.abc import Mapping
from typing import Generic, Protocol, TypeVar

import numpy as np

from ....system.fixed import Array
from ..signals import CONTEXT_SIGMA, SIGMA

T = TypeVar("T")
GROUP_CHANNELS, HEAD_CHANNELS, EPSILON = 32, 8, 1e-5
SHARP_SIZE = (350, 530)


class Operators(Protocol[T]):
    """Images are (1, channels, rows, columns), and vectors (1, channels)."""

    def weight(self, name: str) -> T: ...

    def constant(self, array: Array) -> T: ...

    def shape(self, value: T) -> tuple[int, ...]: ...

    def reshape(self, value: T, *shape: int) -> T: ...

    def add(self, a: T, b: T) -> T: ...

    def silu(self, value: T) -> T: ...

    def matmul(self, a: T, b: T) -> T: ...

    def linear(self, vector: T, weight: T, bias: T) -> T: ...

    def conv(self, image: T, weight: T, bias: T, stride: int) -> T:
        """Padded with zeros to keep its size."""

    def norm(self, image: T, groups: int, scale: T, shift: T) -> T:
        """Group norm, then a scale and a shift for each channel, both (1, channels, 1, 1)."""

    def attention(self, query: T, key: T, value: T, heads: int) -> T:
        """Between the pixels of an image."""

    def split(self, image: T, parts: int) -> list[T]:
        """By channel, as `concat` joins."""

    def concat(self, a: T, b: T) -> T: ...

    def double(self, image: T) -> T: ...

    def resize(self, image: T, rows: int, columns: int) -> T:
        """Crop, or pad with zeros, at the bottom and the right."""


class UNet(Generic[T]):
    def __init__(self, operators: Operators[T], weights: Mapping[str, Array]) -> None:
        self._do, self._weights = operators, weights

    def _has(self, part: str) -> bool:
        return any(name.startswith(part + ".") for name in self._weights)

    def _count(self, part: str) -> int:
        numbers = [name[len(part) + 1 :].split(".")[0] for name in self._weights if name.startswith(part + ".")]
        return 1 + max((int(number) for number in numbers if number.isdecimal()), default=0)

    def _pair(self, part: str) -> tuple[T, T]:
        return self._do.weight(part + ".weight"), self._do.weight(part + ".bias")

    def _conv(self, part: str, image: T, stride: int = 1) -> T:
        return self._do.conv(image, *self._pair(part), stride)

    def _norm(self, image: T, scale: T, shift: T) -> T:
        channels = self._do.shape(image)[1]
        scale, shift = (self._do.reshape(x, 1, channels, 1, 1) for x in (scale, shift))
        return self._do.norm(image, max(1, channels // GROUP_CHANNELS), scale, shift)

    def _attention(self, part: str, image: T) -> T:
        do, image = self._do, self._norm(image, *self._pair(part + ".norm.norm"))  # the sum takes the normalised input
        query, key, value = do.split(self._conv(part + ".qkv_proj", image), 3)
        mixed = do.attention(query, key, value, max(1, do.shape(image)[1] // HEAD_CHANNELS))
        return do.add(image, self._conv(part + ".out_proj", mixed))

    def _block(self, part: str, image: T, condition: T) -> T:
        do, hidden = self._do, image
        for half in "12":
            scale, shift = do.split(do.linear(condition, *self._pair(f"{part}.norm{half}.linear")), 2)
            hidden = self._norm(hidden, do.add(scale, do.constant(np.ones(1, np.float32))), shift)
            hidden = self._conv(f"{part}.conv{half}", do.silu(hidden))
        if do.shape(hidden) != do.shape(image):
            image = self._conv(part + ".proj", image)
        image = do.add(image, hidden)
        return self._attention(part + ".attn", image) if self._has(part + ".attn") else image

    def _blocks(self, part: str) -> list[str]:
        return [f"unet.{part}.resblocks.{i}" for i in range(self._count(f"unet.{part}.resblocks"))]

    def _fourier(self, part: str, value: float) -> Array:
        self._do.weight(part + ".weight")  # so that a dry run sees it used
        angles = np.float32(math.tau) * np.float32(value) * self._weights[part + ".weight"]
        return np.concatenate([np.cos(angles), np.sin(angles)], 1)

    def _condition(self, actions: T | None) -> T:
        do, context_level = self._do, 0.0 if actions is None else math.log(CONTEXT_SIGMA) / 4
        total = do.constant(
            self._fourier("noise_emb", math.log(SIGMA) / 4) + self._fourier("noise_cond_emb", context_level)
        )
        if actions is not None:
            total = do.add(total, do.reshape(do.matmul(actions, do.weight("act_emb.0.weight")), *do.shape(total)))
        return do.linear(do.silu(do.linear(total, *self._pair("cond_proj.0"))), *self._pair("cond_proj.2"))

    def __call__(self, image: T, actions: T | None = None) -> T:
        """(channels, rows, columns) to (6, rows, columns). The denoiser takes (8, 66) actions; the upsampler none."""
        do, condition, levels = self._do, self._condition(actions), self._count("unet.d_blocks")
        _, rows, columns = do.shape(image)
        image, multiple = self._conv("conv_in", do.reshape(image, 1, *do.shape(image))), 2 ** (levels - 1)
        image, skips = do.resize(image, rows + -rows % multiple, columns + -columns % multiple), []
        for level in range(levels):
            image = self._conv(f"unet.downsamples.{level}.conv", image, stride=2) if level else image
            skips.append([image])
            for block in self._blocks(f"d_blocks.{level}"):
                image = self._block(block, image, condition)
                skips[-1].append(image)
        for block in self._blocks("mid_blocks"):
            image = self._block(block, image, condition)
        for level in range(levels):
            image = self._conv(f"unet.upsamples.{level}.conv", do.double(image)) if level else image
            for number, skip in enumerate(reversed(skips.pop())):
                image = self._block(f"unet.u_blocks.{level}.resblocks.{number}", do.concat(image, skip), condition)
        image = self._conv(
            "conv_out", do.silu(self._norm(do.resize(image, rows, columns), *self._pair("norm_out.norm")))
        )
        return do.reshape(image, *do.shape(image)[1:])
