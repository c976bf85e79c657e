"""The light under each sky. Nine are set by hand, and the rest are blends of them."""

import math
from typing import NamedTuple

import numpy as np

from ....system.fixed import Floats
from ....worlds.tour.embedding import sky_weights
from ....worlds.tour.scene.backdrop import SUN_BEARING
from ....worlds.tour.sky import Sky
from .materials import rgb

SUN_AZIMUTH = SUN_BEARING * math.tau / 3600


class Light(NamedTuple):
    zenith: Floats
    horizon: Floats  # also the haze's colour
    sun: Floats  # or moon
    from_above: Floats
    from_below: Floats
    aura: Floats  # of the sky round the sun
    disc: Floats  # the sun's, which only shows when it is low
    sun_height: float  # radians
    visibility_m: float
    backdrop: float  # how much of it shows
    stars: float
    lamps: float  # how brightly all lights show
    halo: float  # how far the air spreads them
    wet: float


def _light(colours: str, *numbers: float) -> list[Floats | float]:
    return [*map(rgb, colours.split()), *numbers]


# By hour, then clear, rain and fog. The numbers are Light's, from sun_height on.
_CORNERS = (
    _light("2f74e0 b8dcf6 8c7c5c 9aa8c4 b4aca4 1c1808 000000", 0.95, 1100, 1.0, 0.0, 0.0, 0.5, 0),
    _light("5f6c80 a4b0bc 1c1c1a a8b0bc 74787e 060606 000000", 0.95, 330, 0.4, 0.0, 0.4, 0.8, 1),
    _light("b0bfd0 d4dadf 302c24 bcc2ca 9a9ca0 100e08 000000", 0.95, 75, 0.0, 0.0, 0.3, 1.0, 0),
    _light("3c4494 fca874 c06c28 7c7098 786878 5c3810 ffe8a8", 0.55, 900, 0.9, 0.0, 0.6, 0.7, 0),
    _light("40405c a07c7c 301c10 787088 504a56 20100a 000000", 0.55, 300, 0.4, 0.0, 0.8, 1.0, 1),
    _light("8c7c9c d8a894 482c14 948494 746468 30200c 504020", 0.55, 75, 0.0, 0.0, 0.7, 1.3, 0),
    _light("0a1030 283868 1c2438 485278 2c3048 101420 d8e0f0", 0.75, 700, 0.8, 0.8, 1.0, 0.9, 0),
    _light("10141f 2c3448 080a10 485068 2c303e 000000 000000", 0.75, 260, 0.4, 0.0, 1.0, 1.2, 1),
    _light("20263c 404a64 0c1018 4c5470 383c50 06080c 283040", 0.75, 75, 0.0, 0.0, 1.0, 1.6, 0),
)
_VISIBILITY = Light._fields.index("visibility_m")


def light_of(sky: Sky) -> Light:
    weights = sky_weights(sky) / 2**16
    fields = [weights @ np.array(column, float) for column in zip(*_CORNERS, strict=True)]
    fields[_VISIBILITY] = 1 / (weights @ [1 / corner[_VISIBILITY] for corner in _CORNERS])
    return Light(*fields)


def towards_sun(light: Light) -> Floats:
    flat = math.cos(light.sun_height)
    return np.array([flat * math.cos(SUN_AZIMUTH), flat * math.sin(SUN_AZIMUTH), math.sin(light.sun_height)])
