"""The compiled image work round the upsampler's network, which sees each 4 x 4 block as 48 channels."""

import numpy as np

from ....system.fixed import Array, Bytes, Ints
from ....system.jit import cached_njit
from ..camera import HEIGHT, WIDTH
from .layout import CLEAR, LEVELS, OPAQUE, SCALE, SHARP_HEIGHT, SHARP_WIDTH

BLOCK_CHANNELS = 3 * SCALE**2
UNIT = 64  # pixel levels in one unit of the network's input and output
_OPTIONS = {"fastmath": True, "error_model": "numpy", "nogil": True}


@cached_njit("void(u1[:, ::1], i8[:, :, :, ::1])", **_OPTIONS)
def fill_levels(texels: Bytes, pictures: Ints) -> None:
    """Average each coarser level from the one before it, weighting colours by opacity."""
    for picture, i, j in np.ndindex(len(pictures), LEVELS, LEVELS):
        if i == 0 and j == 0:
            continue
        first, length, breadth = pictures[picture, i, j]
        source, most_u, most_v = pictures[picture, i, j - 1] if j else pictures[picture, i - 1, 0]
        for u in range(length):
            for v in range(breadth):
                u0, v0, u1, v1 = (u, 2 * v, u, 2 * v + 1) if j else (2 * u, v, 2 * u + 1, v)
                a = source + min(u0, most_u - 1) * most_v + min(v0, most_v - 1)
                b = source + min(u1, most_u - 1) * most_v + min(v1, most_v - 1)
                of_a, of_b = min(max(texels[a, 3], CLEAR), OPAQUE), min(max(texels[b, 3], CLEAR), OPAQUE)
                share, texel = (of_b - CLEAR + 0.1) / (of_a + of_b - 2 * CLEAR + 0.2), first + u * breadth + v
                for channel in range(3):
                    texels[texel, channel] = texels[a, channel] * (1 - share) + texels[b, channel] * share + 0.5
                texels[texel, 3] = (of_a + of_b + (u + v) % 2) // 2


@cached_njit("UniTuple(f4[:, :, ::1], 2)(f4[:, ::1], u1[:, :, ::1])", **_OPTIONS)
def fold(detail: Array, frame: Bytes) -> tuple[Array, Array]:
    """The network's input, and the picture that its output is added to.

    The detail loses all that is as coarse as a pixel of the frame. That much comes from the frame alone.
    """
    inputs = np.empty((3 + BLOCK_CHANNELS, HEIGHT, WIDTH), np.float32)
    base, coarse = (
        np.empty((BLOCK_CHANNELS, HEIGHT, WIDTH), np.float32),
        np.zeros((2, HEIGHT + 2, WIDTH + 2), np.float32),
    )
    for colour in range(3):
        coarse[:] = 0
        for column in range(SHARP_WIDTH):
            for row in range(SHARP_HEIGHT):
                value = detail[column * SHARP_HEIGHT + row, colour] * np.float32(1 / UNIT)
                inputs[3 + (colour * SCALE + row % SCALE) * SCALE + column % SCALE, row // SCALE, column // SCALE] = (
                    value
                )
        for place, row in np.ndindex(SCALE**2, HEIGHT):
            for column in range(WIDTH):
                coarse[0, row + 1, column + 1] += inputs[3 + colour * SCALE**2 + place, row, column] / SCALE**2
        for row, column in np.ndindex(HEIGHT, WIDTH):
            coarse[1, row + 1, column + 1] = inputs[colour, row, column] = (frame[colour, row, column] - 128.0) / UNIT
        for layer in range(2):
            for row in range(HEIGHT + 2):
                for column, inside in ((0, 1), (WIDTH + 1, WIDTH)):
                    coarse[layer, row, column] = coarse[layer, row, inside]
            for column in range(WIDTH + 2):
                coarse[layer, 0, column], coarse[layer, -1, column] = (
                    coarse[layer, 1, column],
                    coarse[layer, -2, column],
                )
        for i, j, row in np.ndindex(SCALE, SCALE, HEIGHT):
            y, x, channel = (i + 0.5) / SCALE + 0.5, (j + 0.5) / SCALE + 0.5, (colour * SCALE + i) * SCALE + j
            top, left, s, t = row + int(y), int(x), np.float32(y - int(y)), np.float32(x - int(x))
            fine, total = inputs[3 + channel, row], base[channel, row]
            for layer in range(2):
                a, b = coarse[layer, top, left:], coarse[layer, top, left + 1 :]
                c, d = coarse[layer, top + 1, left:], coarse[layer, top + 1, left + 1 :]
                for column in range(WIDTH):
                    upper, lower = a[column] + (b[column] - a[column]) * t, c[column] + (d[column] - c[column]) * t
                    smooth = upper + (lower - upper) * s
                    if layer:
                        total[column] = fine[column] + smooth
                    else:
                        fine[column] -= smooth
    return inputs, base


@cached_njit("u1[:, :, ::1](f4[:, :, ::1], f4[:, :, ::1])", **_OPTIONS)
def unfold(base: Array, output: Array) -> Bytes:
    """To (rows, columns, RGB)."""
    picture = np.empty((SHARP_HEIGHT, SHARP_WIDTH, 3), np.uint8)
    for row, i, colour, j in np.ndindex(HEIGHT, SCALE, 3, SCALE):
        channel = (colour * SCALE + i) * SCALE + j
        for column in range(WIDTH):
            level = (base[channel, row, column] + output[channel, row, column]) * np.float32(UNIT) + np.float32(128.5)
            picture[row * SCALE + i, column * SCALE + j, colour] = min(max(level, np.float32(0)), np.float32(255))
    return picture
