"""Colours as a few thousand numbers, so that a table can say what each usually belongs to."""

import numpy as np

from ....system.fixed import Bytes, Ints

_BITS = 4
SHADES = 1 << 3 * _BITS


def shades_of(colours: Bytes) -> Ints:
    return (colours >> (8 - _BITS)) @ (1 << _BITS * np.arange(3))
