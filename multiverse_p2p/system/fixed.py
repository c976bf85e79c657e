"""Fixed-point conventions.

A car is six integers: position (m), heading (turns), velocity (m/s) and spin (rad/s).
x points east, y north, and headings grow anticlockwise. The reference racer uses the
same columns as floats, with the heading in radians.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bytes = NDArray[np.uint8]
Array = NDArray[Any]

TICK_RATE = 30
SEATS = 2
X, Y, HEADING, VX, VY, SPIN = range(6)

ONE = 1 << 16
TURN = 1 << 24
TURN_PER_RADIAN = 2_670_177
_TABLE_BITS = 12
_UNITS = np.array([ONE, ONE, TURN / math.tau, ONE, ONE, ONE])


def _sine_table() -> Ints:
    """One turn by a big-integer rotation, since libm's last bit varies between platforms."""
    step_cos, step_sin = 1_152_920_148_139_012_899, 1_768_558_744_408_523  # 2^60 cos, sin(tau / 4096)
    cos, sin, table = 1 << 60, 0, []
    for _ in range((1 << _TABLE_BITS) + 1):
        table.append((sin + (1 << 43)) >> 44)
        cos, sin = (cos * step_cos - sin * step_sin) >> 60, (sin * step_cos + cos * step_sin) >> 60
    return np.array(table, np.int64)


_SINE = _sine_table()
_COSINE = np.append(np.roll(_SINE[:-1], -(1 << _TABLE_BITS) // 4), ONE)
DIRECTION = np.stack([_COSINE[:-1], _SINE[:-1], np.diff(_COSINE), np.diff(_SINE)])


def cos_sin(heading: Ints) -> tuple[Ints, Ints]:
    """Cosine and sine of headings, as multiples of 1 / ONE."""
    entry = DIRECTION[:, (heading & (TURN - 1)) >> 12]
    cos, sin = entry[:2] + (entry[2:] * (heading & 4095) >> 12)
    return cos, sin


def to_local(x: Ints, y: Ints, cos: Ints, sin: Ints) -> tuple[Ints, Ints]:
    """A world vector as (forward, left) of something that faces (cos, sin)."""
    return (x * cos + y * sin) >> 16, (y * cos - x * sin) >> 16


def clamp(values: Array, low: int | Array, high: int | Array) -> Array:
    """np.clip without its Python overhead, which dominates on small arrays."""
    return np.minimum(np.maximum(values, low), high)


def to_fixed(cars: Floats) -> Ints:
    fixed = np.rint(cars * _UNITS).astype(np.int64)
    fixed[..., HEADING] &= TURN - 1
    return fixed


def to_float(cars: Ints) -> Floats:
    return cars / _UNITS
