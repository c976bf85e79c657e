"""The learned atlas while it is trained: sampling, gradients and a sparse optimiser.

A batch touches a small part of four million texels, so none of this goes through autograd.
"""

import numpy as np

from ....system.fixed import SEATS, Array, Bytes
from ....system.jit import cached_njit
from ....worlds.circuit.camera import HEIGHT, WIDTH
from ....worlds.circuit.guide.patch import BLANK_TEXELS, FEATURES, LAYERS, AtlasPatch
from .layouts import PLANE_BITS

GUIDE_SHAPE = (HEIGHT, WIDTH, SEATS, len(LAYERS), FEATURES)
_SCALE = 2.0**PLANE_BITS
_FULL = 1.5  # the feature that stands for white, or for opaque, while the atlas is fitted alone
_GRADIENT, _POWER, _TOUCHED = 4, 8, 9  # a texel's columns after its features
_SLOTS = np.arange(np.prod(GUIDE_SHAPE[:-1])).reshape(GUIDE_SHAPE[:-1]).transpose(3, 2, 0, 1)


def taps(patches: list[AtlasPatch]) -> Array:
    """Rows of (slot in the guide, corner, stride, across, along), one column for each pixel that meets something."""
    tables = []
    for patch in patches:
        slots = _SLOTS[patch.layer][patch.region]
        table = np.empty((5, *slots.shape), np.int32)
        for row, values in enumerate((slots, patch.corner, patch.stride, patch.across, patch.along)):
            table[row] = values
        tables.append(table.reshape(5, -1))
    return np.concatenate(tables, 1)


def covered(table: Array, layer: int) -> Array:
    """Which of the (seats, rows, columns) pixels meet something in a layer."""
    met = np.zeros(_SLOTS.size, bool)
    met[table[0]] = table[1] >= BLANK_TEXELS
    return met[_SLOTS[layer]]


@cached_njit(inline="always")
def _tap(table: Array, i: int, corner: int) -> tuple[int, np.float32]:
    down, right = corner >> 1, corner & 1
    weight = (table[3, i] if down else 16 - table[3, i]) * (table[4, i] if right else 16 - table[4, i])
    return table[1, i] + down * table[2, i] + right, np.float32(weight / 256)


@cached_njit()
def _sample(texels: Array, table: Array, guide: Array, rounding: bool) -> None:
    for i in range(table.shape[1]):
        if table[1, i] < BLANK_TEXELS:
            continue
        for corner in range(4):
            texel, weight = _tap(table, i, corner)
            for feature in range(FEATURES):
                value = texels[texel, feature]
                guide[table[0, i], feature] += weight * (np.rint(value * _SCALE) / _SCALE if rounding else value)
        if rounding:
            for feature in range(FEATURES):
                guide[table[0, i], feature] = np.floor(guide[table[0, i], feature] * _SCALE + 0.5) / _SCALE


@cached_njit(fastmath=True)
def _descend(texels: Array, table: Array, gradient: Array, rate: float, least_alpha: float, most: float) -> None:
    """Adagrad that forgets slowly: a texel that is seldom seen takes long steps, a busy one short ones."""
    touched, count = np.empty(4 * table.shape[1], np.int32), 0
    for i in range(table.shape[1]):
        if table[1, i] < BLANK_TEXELS:
            continue
        for corner in range(4):
            texel, weight = _tap(table, i, corner)
            for feature in range(FEATURES):
                texels[texel, _GRADIENT + feature] += weight * gradient[table[0, i], feature]
            if not texels[texel, _TOUCHED]:
                texels[texel, _TOUCHED], touched[count] = 1, texel
                count += 1
    for texel in touched[:count]:
        power = texels[texel, _POWER] * 0.998
        for feature in range(FEATURES):
            power += texels[texel, _GRADIENT + feature] ** 2 / FEATURES
        step = rate / np.sqrt(power + 0.01)
        for feature in range(FEATURES):
            value = texels[texel, feature] - step * texels[texel, _GRADIENT + feature]
            texels[texel, feature] = min(max(value, least_alpha if feature == 3 else -most), most)
            texels[texel, _GRADIENT + feature] = 0
        texels[texel, _POWER], texels[texel, _TOUCHED] = power, 0


@cached_njit(fastmath=True)
def _layering_gradient(guide: Array, frame: Bytes) -> float:
    """Treat the layers as premultiplied colour and opacity; overwrite them with the error's gradient."""
    behind, loss = np.zeros((guide.shape[3] + 1, 3), np.float32), 0.0
    error = np.zeros(3, np.float32)
    for row, column, seat in np.ndindex(HEIGHT, WIDTH, SEATS):
        layers = guide[row, column, seat]
        for layer in range(len(layers)):
            for c in range(3):
                behind[layer + 1, c] = layers[layer, c] / _FULL + (1 - layers[layer, 3] / _FULL) * behind[layer, c]
        for c in range(3):
            error[c] = behind[-1, c] - (frame[3 * seat + c, row, column] / 128 - 1)
            loss += error[c] ** 2
        for layer in range(len(layers) - 1, -1, -1):
            clear, layers[layer, 3] = 1 - layers[layer, 3] / _FULL, 0
            for c in range(3):
                layers[layer, c] = error[c]
                layers[layer, 3] -= error[c] * behind[layer, c]
                error[c] *= clear
    return loss / frame.size


class Atlas:
    def __init__(self, texels: int) -> None:
        self._texels = np.zeros((texels, _TOUCHED + 1), np.float32)

    def sample(self, table: Array, rounding: bool = False) -> Array:
        guide = np.zeros(GUIDE_SHAPE, np.float32)
        _sample(self._texels, table, guide.reshape(-1, FEATURES), rounding)
        return guide

    def descend(self, table: Array, gradient: Array, rate: float) -> None:
        """`gradient` is that of half the summed squared error, with respect to the guide."""
        _descend(self._texels, table, gradient.reshape(-1, FEATURES), rate, -127 / _SCALE, 127 / _SCALE)

    def fit_alone(self, table: Array, frame: Bytes, rate: float) -> float:
        """One step with plain layering in place of the U-Net: a start that costs a tenth as much a frame."""
        guide = self.sample(table)
        loss: float = _layering_gradient(guide, frame)
        _descend(self._texels, table, guide.reshape(-1, FEATURES), rate, 0.0, _FULL)
        return loss

    def integers(self) -> Array:
        return np.rint(self._texels[:, :FEATURES] * _SCALE).astype(np.int8)

    def state(self) -> dict[str, Array]:
        """Rounded to 1/256 and to half octaves, which halves a checkpoint and is far below the training noise."""
        octaves = np.log2(self._texels[:, _POWER] + 2.0**-8) + 8
        features = (np.rint(self._texels[:, :FEATURES] * 256) / 256).astype(np.float16)
        return {"atlas.features": features.T.copy(), "atlas.power": np.rint(octaves * 2).astype(np.uint8)}

    def load(self, state: dict[str, Array]) -> None:
        self._texels[:, :FEATURES] = state["atlas.features"].T
        self._texels[:, _POWER] = np.exp2(state["atlas.power"] / 2 - 8) - 2.0**-8
