"""Bicubic resizing as torch does it: Keys' kernel with a = -0.75, pixel centres aligned, edges repeated."""

from functools import cache

import numpy as np

from ..system.fixed import Array, Bytes

_A = -0.75


@cache
def weights(size: int, new_size: int) -> Array:
    """The (new_size, size) matrix for one axis."""
    centres = (np.arange(new_size) + 0.5) * size / new_size - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    x = abs(taps - centres[:, None])
    kernel = np.where(x <= 1, ((_A + 2) * x - _A - 3) * x * x + 1, _A * (((x - 5) * x + 8) * x - 4))
    matrix = np.zeros((new_size, size), np.float32)
    np.add.at(matrix, (np.arange(new_size)[:, None], taps.clip(0, size - 1).astype(int)), kernel)
    return matrix


def enlarged(view: Bytes, scale: int) -> Bytes:
    """(RGB, rows, columns) to (rows, columns, RGB): the picture where there is no upsampler, or no time for one."""
    rows, columns = (weights(size, size * scale) for size in view.shape[1:])
    planes = (rows @ view.astype(np.float32) @ columns.T + 0.5).clip(0, 255).astype(np.uint8)
    return np.stack(list(planes), -1)
