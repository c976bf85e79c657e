"""For the innermost kernels, where handing over the arrays would cost more than the work, and widths matter."""

from typing import Any, TypeAlias

import numpy as np

from .jit import Function, cached_njit

Record: TypeAlias = Any  # one element of a structured array. It does not keep that array from being freed.
# numba widens every result to 64 bits unless it is cast. To the type checker they are all ints and floats.
i32: Any = np.int32
i64: Any = np.int64
u64: Any = np.uint64
f32: Any = np.float32


def inlined(function: Function) -> Function:
    """As `kernel`."""
    return cached_njit(nogil=True, error_model="numpy", forceinline=True)(function)


def loose_inlined(function: Function) -> Function:
    """As `loose_kernel`."""
    return cached_njit(nogil=True, error_model="numpy", forceinline=True, fastmath=True)(function)
