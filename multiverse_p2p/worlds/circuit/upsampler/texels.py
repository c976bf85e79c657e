"""Blending four texels: floats while the map is trained, and bytes packed in a word when it is played."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from ....system.fixed import Array

Colour = tuple[Any, Any, Any, Any]
_LANES = np.uint64(0x00FF_00FF_00FF_00FF)


def blend(texels: Array, corner: int, down: int, right: int, s: float, t: float) -> Colour:
    """Red, green, blue and opacity, at s of the way to `corner + down` and t to `corner + right`."""
    raise TypeError("blend exists only inside compiled code")


def _floats(texels: Array, corner: int, down: int, right: int, s: float, t: float) -> Colour:
    a, b, c, d = texels[corner], texels[corner + right], texels[corner + down], texels[corner + down + right]
    p, q, u, v = (1 - s) * (1 - t), (1 - s) * t, s * (1 - t), s * t
    return (
        np.float32(a[0] * p + b[0] * q + c[0] * u + d[0] * v),
        np.float32(a[1] * p + b[1] * q + c[1] * u + d[1] * v),
        np.float32(a[2] * p + b[2] * q + c[2] * u + d[2] * v),
        np.float32(a[3] * p + b[3] * q + c[3] * u + d[3] * v),
    )


def _packed(texels: Array, corner: int, down: int, right: int, s: float, t: float) -> Colour:
    """Each channel gets 16 bits of a 64-bit word, so one multiply weighs all four. The weights add up to 256."""
    u64, across, along = np.uint64, int(s * 16 + 0.5), int(t * 16 + 0.5)
    total = u64(0)
    for offset, weight in (
        (0, (16 - across) * (16 - along)),
        (right + 0, (16 - across) * along),
        (down + 0, across * (16 - along)),
        (down + right, across * along),
    ):
        word = u64(texels[u64(corner + offset)])
        total += ((word | word << u64(24)) & _LANES) * u64(weight)
    lanes, unit = np.int64(total), np.float32(1 / 256)
    return (
        np.float32(lanes & 65535) * unit,
        np.float32(lanes >> 32 & 65535) * unit,
        np.float32(lanes >> 16 & 65535) * unit,
        np.float32(lanes >> 48 & 65535) * unit,
    )


@overload(blend, strict=False, jit_options={"fastmath": True, "_nrt": False, "forceinline": True})
def _by_type(texels: Any, corner: Any, down: Any, right: Any, s: Any, t: Any) -> Callable[..., Colour]:
    return _floats if texels.ndim == 2 else _packed
