"""One finished view."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....system.fixed import Array, Bytes
from ....system.jit import loose_kernel
from ....worlds.tour.camera import HEIGHT, HORIZON_ROW
from ....worlds.tour.sky import Sky
from ....worlds.tour.white_box import Samples, Traffic, WhiteBox, white_box
from .blur import blur, double, halve
from .light import Light, light_of
from .shading import COLOUR, DEPTH, GLARE, PUDDLE, shade
from .shadows import ground_shade
from .smoke import smoke

_SHOULDER = 0.88  # brighter colours are eased towards white
_ROWS_DOWN = np.maximum(np.arange(HEIGHT) - HORIZON_ROW, 0)


class Rendered(NamedTuple):
    picture: Bytes  # (192, 256, 3)
    sharp: Bytes  # (384, 512, 3)
    smoke: Array  # (192, 256): how much of each pixel smoke or spray hides


def _reflection(traffic: Traffic, box: WhiteBox, light: Light, ground: Array) -> Array:
    """A wet road stretches what it mirrors, lights most of all."""
    mirror = shade(traffic, box, light, ground, mirrored=True)
    mirror[:HORIZON_ROW] = mirror[HORIZON_ROW]
    colours = blur(np.ascontiguousarray(mirror[..., COLOUR]), 0.8 + _ROWS_DOWN / 60, 1.5 + _ROWS_DOWN / 22)
    streaks = blur(np.ascontiguousarray(mirror[..., GLARE]), 1.2 + _ROWS_DOWN / 50, 4 + _ROWS_DOWN / 9)
    return colours + 1.1 * streaks


@loose_kernel
def _compose(shaded: Array, reflection: Array, veil: Array) -> Array:
    """`veil` is the light that smoke and bloom add, and then the share of the scene that they hide."""
    picture = np.empty((*shaded.shape[:2], 3), np.float32)
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            for channel in range(3):
                colour = shaded[row, column, channel]
                colour += (reflection[row, column, channel] - colour) * shaded[row, column, PUDDLE]
                colour = colour * (1 - veil[row, column, 3]) + veil[row, column, channel]
                over = max(colour - _SHOULDER, 0)
                picture[row, column, channel] = 255 * (colour - over + over / (1 + over / (1 - _SHOULDER)))
    return picture


def render(history: Sequence[Traffic], seat: int, sky: Sky) -> Rendered:
    """`history` ends with the present tick. Smoke and spray come from the ticks before it."""
    traffic = history[-1]
    light = light_of(sky)
    box = white_box(traffic, seat, Samples(4, 4), Samples(2, 2))
    ground = double(ground_shade(traffic, box.camera, light))
    shaded = shade(traffic, box, light, ground)
    reflection = double(_reflection(traffic, box, light, ground)) if light.wet else shaded[..., COLOUR].copy()

    medium = halve(shaded)
    glare = np.ascontiguousarray(halve(medium)[..., GLARE])
    wide = blur(glare, 7, 6)
    bloom = double(0.42 * blur(glare, 1.6, 1.6) + 1.3 * light.halo * wide)
    hidden = smoke(history, box.camera, light.wet, np.ascontiguousarray(medium[..., DEPTH]))
    lit_smoke = 0.1 + 0.95 * light.from_above + 0.5 * light.sun + 2.5 * double(wide)
    veil = np.concatenate([bloom + hidden * lit_smoke, hidden], 2).astype(np.float32)

    sharp = _compose(shaded, reflection, double(veil))
    return Rendered((halve(sharp) + 0.5).astype(np.uint8), (sharp + 0.5).astype(np.uint8), hidden[..., 0])
