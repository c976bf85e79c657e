"""What each kind of surface looks like. Colours are as the screen shows them, from 0 to 1."""

import numpy as np

from ....worlds.tour.scene.kinds import KINDS, Kind

_COLOURS = {
    Kind.SUN: "fff4dc", Kind.STAR: "ffffff", Kind.CLOUD: "ffffff", Kind.CLOUD_BASE: "d3def0",
    Kind.FAR_HILL: "5f86a8", Kind.NEAR_HILL: "4f8f5a", Kind.FAR_MESA: "b9714f", Kind.NEAR_MESA: "c98d55",
    Kind.PEAK: "4a5478", Kind.PEAK_SNOW: "f4f8ff", Kind.FOOTHILL: "24505a",
    Kind.FAR_SKYLINE: "7386a8", Kind.NEAR_SKYLINE: "4d5c80",
    Kind.GRASS_A: "5a9e34", Kind.GRASS_B: "69ad3a", Kind.SAND_A: "dcae6c", Kind.SAND_B: "e5bc7c",
    Kind.SNOW_A: "dde6f0", Kind.SNOW_B: "cfdbea", Kind.PAVING_A: "96948f", Kind.PAVING_B: "a7a39a",
    Kind.GRAVEL: "c4a878", Kind.ASPHALT_A: "595b62", Kind.ASPHALT_B: "5d5f66", Kind.RUBBER: "505259",
    Kind.LINE: "e6e6e0", Kind.DASH: "e8dca8", Kind.CHEQUER: "222226",
    Kind.KERB_A: "d8342c", Kind.KERB_B: "eeeae4", Kind.VERGE: "7b7d80",
    Kind.WALL: "dcdcda", Kind.WALL_MEADOW: "d23a32", Kind.WALL_DESERT: "1f9c9c", Kind.WALL_ALPINE: "2a62c4",
    Kind.WALL_CITY: "3a3f55", Kind.WALL_STRIP: "f2c94a",
    Kind.PAINT_0: "ff7a14", Kind.PAINT_1: "1e78ff", Kind.PAINT_2: "22c052", Kind.PAINT_3: "e838c0",
    Kind.STRIPE: "f4f2ee", Kind.GLASS: "141c2a", Kind.TRIM: "26272c", Kind.HUB: "b4b8c0",
    Kind.HEADLIGHT: "e8eef4", Kind.TAIL_LIGHT: "a01418", Kind.TAIL_LIGHT_BRAKING: "c0181c",
    Kind.STEEL: "7d848e", Kind.LAMP: "d8dade", Kind.INK: "f6f4ee",
    Kind.BOARD_0: "c8283c", Kind.BOARD_1: "1d4fa8", Kind.BOARD_2: "12907e", Kind.BOARD_3: "6a3cb4",
    Kind.ARROW_BOARD: "f8c820", Kind.ARROW: "1c1c20", Kind.CONCRETE: "b4b2ae",
    Kind.CROWD_0: "d8584a", Kind.CROWD_1: "4a78c8", Kind.CROWD_2: "e8c45c",
    Kind.TRUNK: "6e4c32", Kind.LEAVES_0: "3f9238", Kind.LEAVES_1: "64aa36", Kind.LEAVES_2: "2d7c44",
    Kind.LEAVES_3: "dc962c", Kind.BLOSSOM: "eea0bc", Kind.NEEDLES_0: "25664a", Kind.NEEDLES_1: "34784a",
    Kind.SNOW_CAP: "f0f4fa", Kind.CACTUS: "4c9450", Kind.RED_ROCK_0: "bc6238", Kind.RED_ROCK_1: "d88c52",
    Kind.GREY_ROCK: "767c8a", Kind.PLASTER_0: "f0e2c4", Kind.PLASTER_1: "e6a878", Kind.PLASTER_2: "e8c8b4",
    Kind.TIMBER: "85542f", Kind.TILES: "b04832",
    Kind.FACADE_0: "b8664e", Kind.FACADE_1: "d8ccb4", Kind.FACADE_2: "7896b4", Kind.FACADE_3: "8a8ea0",
    Kind.WINDOW_EMPTY: "40546e", Kind.WINDOW_HOME: "4a6280", Kind.WINDOW_OFFICE: "4c7098",
    Kind.NEON_0: "d0407c", Kind.NEON_1: "2aa8c0",
    **dict.fromkeys(map(Kind, range(Kind.TYRE, Kind.TYRE_OFF_ROAD + 1)), "1b1b1e"),
}  # fmt: skip

# What a surface gives off after dark, and how much of that blooms.
_LIGHTS = {
    Kind.HEADLIGHT: ("fff6dc", 1.0, 3.0),
    Kind.TAIL_LIGHT: ("ff2418", 0.62, 1.5),
    Kind.LAMP: ("ffe2a8", 1.0, 3.0),
    Kind.WINDOW_HOME: ("ffc868", 0.72, 0.3),
    Kind.WINDOW_OFFICE: ("b4dcf0", 0.55, 0.2),
    Kind.NEON_0: ("ff3c9c", 0.8, 1.2),
    Kind.NEON_1: ("28e0ff", 0.8, 1.2),
    Kind.WALL_STRIP: ("ffb428", 0.55, 0.7),
    Kind.ARROW_BOARD: ("ffc81e", 0.6, 0.5),
    Kind.INK: ("ffffff", 0.55, 0.35),
    **{Kind(kind): (_COLOURS[Kind(kind)], 0.4, 0.3) for kind in range(Kind.BOARD_0, Kind.BOARD_3 + 1)},
    **{Kind(kind): (_COLOURS[Kind(kind)], 0.4, 0.0) for kind in range(Kind.CROWD_0, Kind.CROWD_2 + 1)},
    **{Kind(kind): (_COLOURS[Kind(kind)], 0.14, 0.0) for kind in range(Kind.PAINT_0, Kind.STRIPE + 1)},
}
BRAKE_LIGHT = (1.0, 0.2, 0.13)  # at any hour


def rgb(code: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(code), np.uint8) / 255


ALBEDO = np.zeros((KINDS, 3))
EMISSION = np.zeros((KINDS, 3))
BLOOM = np.zeros(KINDS)
GLOSS = np.zeros(KINDS)
PUDDLING = np.zeros(KINDS)  # how well it mirrors when wet
CLEARNESS = np.zeros(KINDS)  # of the backdrop against the sky

for _kind, _code in _COLOURS.items():
    ALBEDO[_kind] = rgb(_code)
for _kind, (_code, _strength, _bloom) in _LIGHTS.items():
    EMISSION[_kind] = rgb(_code) * _strength
    BLOOM[_kind] = _bloom
BLOOM[Kind.TAIL_LIGHT_BRAKING] = 2.2
GLOSS[Kind.PAINT_0 : Kind.STRIPE + 1] = 0.55
GLOSS[Kind.GLASS] = 1.0
GLOSS[Kind.WINDOW_EMPTY : Kind.WINDOW_OFFICE + 1] = 0.4
PUDDLING[Kind.GRASS_A : Kind.GRAVEL + 1] = 0.12
PUDDLING[Kind.PAVING_A : Kind.PAVING_B + 1] = 0.6
PUDDLING[Kind.ASPHALT_A : Kind.VERGE + 1] = 1.0
PUDDLING[Kind.LINE : Kind.KERB_B + 1] = 0.55
CLEARNESS[[Kind.CLOUD, Kind.CLOUD_BASE, Kind.PEAK, Kind.PEAK_SNOW]] = 0.85
CLEARNESS[[Kind.FAR_HILL, Kind.FAR_MESA, Kind.FAR_SKYLINE]] = 0.5
CLEARNESS[[Kind.NEAR_HILL, Kind.NEAR_MESA, Kind.FOOTHILL, Kind.NEAR_SKYLINE]] = 0.68
