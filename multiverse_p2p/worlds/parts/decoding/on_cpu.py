"""The decoder on the CPU. ONNX Runtime is slow to lay the cells out as a picture, so a kernel does that."""

from collections.abc import Mapping

import numpy as np

from ....backends.onnx_runtime import OnnxBackend
from ....system.fixed import Array, Bytes
from ....system.jit import kernel
from ..latents import CELL
from .graph import cells_model


@kernel
def _lay_out(cells: Array, picture: Array) -> None:
    """Four bytes at a time, of which a row of a cell has three."""
    for row in range(cells.shape[0]):
        for down in range(CELL):
            for column in range(cells.shape[1]):
                for word in range(3):
                    picture[CELL * row + down, 3 * column + word] = cells[row, column, 3 * down + word]


class CpuDecoder:
    name = "cpu"

    def __init__(self, weights: Mapping[str, Array], sharp: bool) -> None:
        self._engine = OnnxBackend(cells_model(weights, sharp))

    def __call__(self, *inputs: Array) -> Bytes:
        cells = self._engine(*inputs)
        rows, columns, _ = cells.shape
        picture = np.empty((CELL * rows, CELL * columns, 3), np.uint8)
        _lay_out(cells.view(np.uint32), picture.reshape(len(picture), -1).view(np.uint32))
        return picture
