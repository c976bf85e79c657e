"""Blurring and resizing (rows, columns, channels) float32 pictures."""

import numpy as np

from ....system.fixed import Array
from ....system.jit import loose_kernel


@loose_kernel
def box_blur(image: Array, across: Array, down: Array) -> Array:
    """Each row has its own reach across and down, in pixels, which need not be whole."""
    rows, columns, channels = image.shape
    wide = np.empty_like(image)
    sums = np.zeros((columns + 2, channels), np.float32)
    for row in range(rows):
        for column in range(columns):
            for channel in range(channels):
                sums[column + 1, channel] = sums[column, channel] + image[row, column, channel]
        for column in range(columns):
            low = max(column - across[row], 0.0)
            high = min(column + 1 + across[row], columns)
            before, after = int(low), int(high)
            for channel in range(channels):
                start = sums[before, channel] + (low - before) * (sums[before + 1, channel] - sums[before, channel])
                end = sums[after, channel] + (high - after) * (sums[after + 1, channel] - sums[after, channel])
                wide[row, column, channel] = (end - start) / (high - low)
    lines = wide.reshape(rows, -1)
    blurred = np.zeros_like(lines)
    for row in range(rows):
        low = max(row - down[row], 0.0)
        high = min(row + 1 + down[row], rows)
        for source in range(int(low), min(int(high) + 1, rows)):
            weight = np.float32((min(high, source + 1) - max(low, source)) / (high - low))
            for index in range(lines.shape[1]):
                blurred[row, index] += weight * lines[source, index]
    return blurred.reshape(image.shape)


def blur(image: Array, across: Array | float, down: Array | float) -> Array:
    reaches = [np.broadcast_to(reach, len(image)).astype(float) for reach in (across, down)]
    return box_blur(box_blur(image, *reaches), *reaches)


@loose_kernel
def halve(image: Array) -> Array:
    half = np.empty((image.shape[0] // 2, image.shape[1] // 2, image.shape[2]), np.float32)
    for row in range(half.shape[0]):
        for column in range(half.shape[1]):
            for channel in range(half.shape[2]):
                upper = image[2 * row, 2 * column, channel] + image[2 * row, 2 * column + 1, channel]
                lower = image[2 * row + 1, 2 * column, channel] + image[2 * row + 1, 2 * column + 1, channel]
                half[row, column, channel] = (upper + lower) / 4
    return half


@loose_kernel
def double(image: Array) -> Array:
    """Bilinear."""
    rows, columns, channels = image.shape
    large = np.empty((2 * rows, 2 * columns, channels), np.float32)
    for y in range(2 * rows):
        row = y // 2
        next_row = min(max(row + 2 * (y % 2) - 1, 0), rows - 1)
        for x in range(2 * columns):
            column = x // 2
            next_column = min(max(column + 2 * (x % 2) - 1, 0), columns - 1)
            for channel in range(channels):
                near = 3 * image[row, column, channel] + image[row, next_column, channel]
                far = 3 * image[next_row, column, channel] + image[next_row, next_column, channel]
                large[y, x, channel] = (3 * near + far) / 16
    return large
