"""Enlarges a picture as pygame's `smoothscale` does, but sixteen pixels at a time."""

import numpy as np
import pygame

from ..system.fixed import Array
from ..system.inlining import inlined, u64
from ..system.jit import kernel
from ..system.lanes import LANES, Lanes, gather, lane_numbers, load, store

_EVEN_BYTES = 0x00FF_00FF
_HALVES = 0x0080_0080
_STEP_BITS = 20
_WIDEST = 1 << (31 - _STEP_BITS)


@inlined
def _mixed(first: Lanes, second: Lanes, share: Lanes) -> Lanes:
    """Of pixels, with `share` 256ths of the second. Each sum holds two channels."""
    even = (first & _EVEN_BYTES) * (256 - share) + (second & _EVEN_BYTES) * share + _HALVES
    odd = ((first >> 8) & _EVEN_BYTES) * (256 - share) + ((second >> 8) & _EVEN_BYTES) * share + _HALVES
    return ((even >> 8) & _EVEN_BYTES) | (((odd >> 8) & _EVEN_BYTES) << 8)


@kernel
def _enlarge(picture: Array, screen: Array, left: int, top: int, width: int, height: int) -> None:
    rows, columns = picture.shape
    step = ((columns - 1) << _STEP_BITS) // width
    lines = np.empty((2, width), np.int32)  # the last two rows that were widened
    widened = 0
    for row in range(height):
        down = 256 * row * (rows - 1) // height
        upper = down >> 8
        while widened <= upper + 1:
            for first in range(0, width, LANES):
                column = min(first, width - LANES)
                across = ((lane_numbers() + column) * step) >> (_STEP_BITS - 8)
                places = (across >> 8) + widened * columns
                pixels = _mixed(gather(picture, places), gather(picture, places + 1), across & 255)
                store(lines, (u64(widened & 1), u64(column)), pixels)
            widened += 1
        for first in range(0, width, LANES):
            at = u64(min(first, width - LANES))
            pixels = _mixed(load(lines, (u64(upper & 1), at)), load(lines, (u64(~upper & 1), at)), down & 255)
            store(screen, (u64(top + row), u64(left) + at), pixels)


def _pixels(surface: pygame.Surface) -> Array:
    return np.asarray(surface.get_buffer()).view(np.int32).reshape(surface.height, -1)


def smoothscale(picture: pygame.Surface, target: pygame.Surface) -> None:
    """Onto the whole target, which has the picture's format. What the kernel is not made for is left to pygame."""
    enlarges = LANES <= picture.width < min(target.width, _WIDEST) and 2 <= picture.height < target.height
    if enlarges and picture.get_bytesize() == target.get_bytesize() == 4 and picture.get_parent() is None:
        _enlarge(_pixels(picture), _pixels(target.get_abs_parent()), *target.get_abs_offset(), *target.size)
    else:
        pygame.transform.smoothscale(picture, target.size, target)


def compile_now() -> None:
    _enlarge(np.zeros((2, 2), np.int32), np.zeros((2, LANES), np.int32), 0, 0, LANES, 2)
