"""The design's operators in NumPy."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ....system.fixed import Array
from .design import EPSILON, UNet


class NumpyMultiverse:
    name = "numpy"

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._weights, self._unet = weights, UNet(self, weights)

    def __call__(self, *inputs: Array) -> Array:
        return self._unet(*inputs)

    def weight(self, name: str) -> Array:
        return self._weights[name]

    def constant(self, array: Array) -> Array:
        return array

    def shape(self, value: Array) -> tuple[int, ...]:
        return value.shape

    def reshape(self, value: Array, *shape: int) -> Array:
        return value.reshape(shape)

    def add(self, a: Array, b: Array) -> Array:
        return a + b

    def silu(self, value: Array) -> Array:
        return value / 2 * (1 + np.tanh(value / 2))

    def matmul(self, a: Array, b: Array) -> Array:
        return a @ b

    def linear(self, vector: Array, weight: Array, bias: Array) -> Array:
        return vector @ weight.T + bias

    def conv(self, image: Array, weight: Array, bias: Array, stride: int) -> Array:
        pad = weight.shape[-1] // 2
        windows = sliding_window_view(np.pad(image[0], ((0, 0), (pad, pad), (pad, pad))), weight.shape[2:], (1, 2))
        return np.tensordot(weight, windows[:, ::stride, ::stride], ((1, 2, 3), (0, 3, 4)))[None] + bias[:, None, None]

    def norm(self, image: Array, groups: int, scale: Array, shift: Array) -> Array:
        grouped = image.reshape(groups, -1)
        normal = (grouped - grouped.mean(1, keepdims=True)) / np.sqrt(grouped.var(1, keepdims=True) + EPSILON)
        return normal.reshape(image.shape) * scale + shift

    def attention(self, query: Array, key: Array, value: Array, heads: int) -> Array:
        mixed = []
        for q, k, v in zip(*(x.reshape(heads, query.shape[1] // heads, -1) for x in (query, key, value)), strict=True):
            scores = k.T @ q / len(q) ** 0.5
            shares = np.exp(scores - scores.max(0))
            mixed.append(v @ shares / shares.sum(0))
        return np.reshape(mixed, query.shape)

    def split(self, image: Array, parts: int) -> list[Array]:
        return np.split(image, parts, 1)

    def concat(self, a: Array, b: Array) -> Array:
        return np.concatenate([a, b], 1)

    def double(self, image: Array) -> Array:
        return image.repeat(2, 2).repeat(2, 3)

    def resize(self, image: Array, rows: int, columns: int) -> Array:
        kept = image[..., :rows, :columns]
        return np.pad(kept, ((0, 0), (0, 0), (0, rows - kept.shape[2]), (0, columns - kept.shape[3])))
