"""A patch says, for a rectangle of pixels in one layer, where in the atlas each pixel looks."""

from dataclasses import dataclass

import numpy as np

from ....system.fixed import Array, Bytes, Ints

LAYERS = GROUND, BACKDROP, SPANS, BARRIERS, FAR_CAR, NEAR_CAR = range(6)  # back to front
FEATURES = 4
BLANK_TEXELS = 256  # the atlas starts with zeros; a pixel that meets nothing looks at texel 0


@dataclass(frozen=True, slots=True)
class AtlasPatch:
    """The arrays broadcast to (seats, rows, columns) of the region."""

    layer: int
    region: tuple[slice, slice, slice]
    corner: Ints  # first of the four texels that are blended
    stride: Ints | int  # texels from one row of the atlas to the next
    across: Ints | int  # sixteenths towards corner + stride
    along: Ints | int  # sixteenths towards corner + 1


def widen(atlas: Array) -> Ints:
    """int8 (texels, 4) as one word a texel, 16 bits a feature, so that one multiply blends all four."""
    return (atlas.view(np.uint8) ^ 128).astype("<u2").view("<i8")[:, 0]


def sample(wide_atlas: Ints, patch: AtlasPatch) -> Array:
    """Bilinear features, plus 128, as four bytes packed in a uint32 for each pixel."""
    following = wide_atlas[1:]
    rows = []
    for corner in (patch.corner, patch.corner + patch.stride):
        first = wide_atlas.take(corner)
        rows.append((following.take(corner) - first) * patch.along + (first << 4))
    # Lanes borrow from each other on the way, but each ends in 0..65535, so the word is right.
    blend = (rows[1] - rows[0]) * patch.across + (rows[0] << 4) + 0x0080_0080_0080_0080
    features: Bytes = (blend.view("<u2") >> 8).astype(np.uint8)
    return features.view("<u4")
