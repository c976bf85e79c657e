"""Importing this compiles all that the upsampler needs for playing."""

import numba
import numpy as np

from .planes import fold
from .rays import Canvas, trace

__all__ = ["fold", "trace"]

_FLOATS, _TABLE = np.zeros((1, 1), np.float32), np.zeros((1, 1))
_CANVAS = Canvas(
    np.zeros(1, np.uint32),
    np.zeros((1, 1, 1, 1), np.int64),
    np.zeros(1, np.uint8),
    _FLOATS[0],
    _FLOATS,
    _FLOATS,
    np.zeros(1, np.int64),
)
_ARGUMENTS = _CANVAS, _TABLE, _FLOATS[None], 0.0, _TABLE[0], _TABLE, True
trace.compile(tuple(map(numba.typeof, _ARGUMENTS)))  # type: ignore[attr-defined]
