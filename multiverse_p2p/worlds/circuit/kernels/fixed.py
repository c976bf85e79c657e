"""fixed.py for single numbers."""

from functools import partial

import numba

from ....system.fixed import DIRECTION, TURN
from ....system.jit import cached_njit

# Parts are inlined without reference counts, which would cost more than their arithmetic. None allocates.
part = numba.njit(error_model="numpy", _nrt=False, forceinline=True)
kernel = partial(cached_njit, error_model="numpy", nogil=True)  # given its types, it compiles on import
POSES = "Array(i8, 2, 'C', readonly=True)"
_DIRECTION = DIRECTION.T.astype("int32", "C")


@part
def cos_sin(heading: int) -> tuple[int, int]:
    entry, fraction = _DIRECTION[(heading & (TURN - 1)) >> 12], heading & 4095
    return entry[0] + (entry[2] * fraction >> 12), entry[1] + (entry[3] * fraction >> 12)


@part
def to_local(x: int, y: int, cos: int, sin: int) -> tuple[int, int]:
    return (x * cos + y * sin) >> 16, (y * cos - x * sin) >> 16


@part
def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
