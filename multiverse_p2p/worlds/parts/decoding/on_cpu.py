"""The decoder on the CPU. ONNX Runtime is slow to light the cells and to lay them out, so kernels do that."""

from collections.abc import Mapping

import numpy as np

from ....backends.onnx_runtime import OnnxBackend
from ....system.fixed import Array, Bytes
from ....system.inlining import f32, u64
from ....system.jit import kernel, loose_kernel
from ..latents import CELL, COLUMNS, PICTURE, ROWS, read_only
from .graph import GAIN, GLOW, base_model, sharp_cells_model

_CELL_WIDTH = 3 * CELL  # in colours
_WIDTH = 3 * PICTURE.columns


@kernel
def _lay_out(cells: Array, picture: Array) -> None:
    """Four bytes at a time, of which a row of a cell has three."""
    for row in range(cells.shape[0]):
        for down in range(CELL):
            for column in range(cells.shape[1]):
                for word in range(3):
                    picture[CELL * row + down, 3 * column + word] = cells[row, column, 3 * down + word]


@loose_kernel
def _widen(latent: Bytes, lights: Array) -> None:
    """Fills (2, ROWS, _WIDTH) with the gain and the glow, about 0, enlarged across but not yet down."""
    for row in range(ROWS):
        for column in range(COLUMNS):
            for channel in range(6):
                own = f32(latent[row, column, channel]) - f32(128)
                left = f32(latent[row, u64(max(column - 1, 0)), channel]) - f32(128)
                right = f32(latent[row, u64(min(column + 1, COLUMNS - 1)), channel]) - f32(128)
                for across in range(CELL):
                    offset = f32((across + 0.5) / CELL - 0.5)
                    beside = left if offset < 0 else right
                    colour = _CELL_WIDTH * column + 3 * across + channel % 3
                    lights[channel // 3, row, colour] = own + abs(offset) * (beside - own)


@loose_kernel
def _light(base: Array, latent: Bytes, lights: Array, line: Array, picture: Bytes) -> None:
    """What graph.py's `_cells` does with the base colours. `picture` is (rows, _WIDTH), and `line` one such row."""
    _widen(latent, lights)
    for row in range(ROWS):
        for down in range(CELL):
            for column in range(COLUMNS):
                for colour in range(_CELL_WIDTH):
                    line[_CELL_WIDTH * column + colour] = base[row, column, _CELL_WIDTH * down + colour]
            offset = f32((down + 0.5) / CELL - 0.5)
            beside = u64(max(row - 1, 0) if offset < 0 else min(row + 1, ROWS - 1))
            share = abs(offset)
            for colour in range(_WIDTH):
                gain = lights[0, row, colour] + share * (lights[0, beside, colour] - lights[0, row, colour])
                glow = lights[1, row, colour] + share * (lights[1, beside, colour] - lights[1, row, colour])
                level = line[colour] * (f32(255) + f32(255 * GAIN / 128) * gain) + f32(255 * GLOW / 128) * glow
                picture[CELL * row + down, colour] = np.int32(min(max(level + f32(0.5), f32(0)), f32(255)))


class PlainDecoder:
    name = "cpu"

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._engine = OnnxBackend(base_model(weights))

    def __call__(self, *inputs: Array) -> Bytes:
        [latent] = inputs
        lights = np.empty((2, ROWS, _WIDTH), np.float32)
        picture = np.empty((PICTURE.rows, _WIDTH), np.uint8)
        _light(self._engine(latent), read_only(latent), lights, np.empty(_WIDTH, np.float32), picture)
        return picture.reshape(*PICTURE, 3)


class SharpDecoder:
    name = "cpu"

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self._engine = OnnxBackend(sharp_cells_model(weights))

    def __call__(self, *inputs: Array) -> Bytes:
        cells = self._engine(*inputs)
        rows, columns, _ = cells.shape
        picture = np.empty((CELL * rows, CELL * columns, 3), np.uint8)
        _lay_out(cells.view(np.uint32), picture.reshape(len(picture), -1).view(np.uint32))
        return picture
