"""The tracks that come with the game. Each is a polygon of (east, north, radius) in metres, with rounded corners.

The start line is halfway along the straight from the last corner to the first.
"""

from functools import cache
from typing import NamedTuple

from .document import PER_METRE, Track
from .outline import Corner, trace


class Design(NamedTuple):
    theme: str
    width_m: int
    corners: list[tuple[int, int, int]]


# fmt: off
_DESIGNS = {
    # A bit of everything, with room for mistakes.
    "Clover Park": Design("meadow", 14, [
        (170, 0, 26), (190, 120, 45), (110, 185, 40), (55, 95, 30), (-25, 110, 45), (-70, 215, 32), (-190, 190, 55),
        (-150, 85, 40), (-215, 0, 24),
    ]),
    # Right angles between walls, and a quay where the two ways run side by side.
    "Old Harbour": Design("city", 10, [
        (190, 0, 14), (190, 95, 14), (100, 95, 14), (100, 185, 18), (-10, 185, 26), (-10, 110, 14), (-60, 15, 20),
        (-200, 15, 30), (-235, 50, 18), (-275, 30, 18), (-262, 0, 18),
    ]),
    # Long straights for the slipstream, each ending in a hard stop.
    "Mirage": Design("desert", 16, [
        (420, 0, 18), (400, 70, 40), (250, 110, 160), (130, 330, 60), (20, 320, 30), (30, 240, 26), (-190, 130, 220),
        (-400, 150, 45), (-430, 0, 70),
    ]),
    # A ladder of hairpins, then one long run back.
    "Switchback": Design("alpine", 10, [
        (130, 0, 16), (130, 34, 16), (-20, 52, 15), (-20, 84, 15), (150, 100, 17), (150, 136, 17), (10, 156, 14),
        (10, 186, 14), (120, 215, 24), (95, 275, 30), (-70, 270, 70), (-95, 160, 90), (-160, 90, 60), (-130, 0, 24),
    ]),
    # One bend flows into the next, and the brake is seldom needed.
    "Ribbon": Design("meadow", 12, [
        (230, 0, 75), (300, 150, 70), (190, 230, 60), (230, 350, 55), (90, 410, 70), (30, 270, 65), (-80, 330, 60),
        (-170, 240, 70), (-290, 290, 55), (-370, 170, 80), (-260, 120, 50), (-230, 0, 60),
    ]),
    # Three corners and nowhere to hide.
    "Dust Bowl": Design("desert", 16, [
        (200, 0, 34), (10, 190, 75), (-170, 0, 48),
    ]),
    # Wide avenues, broken by a chicane and a roundabout.
    "Boulevard": Design("city", 13, [
        (300, 0, 20), (300, 120, 16), (272, 140, 16), (272, 300, 30), (110, 300, 18), (80, 345, 34), (20, 345, 34),
        (-10, 300, 18), (-130, 300, 22), (-130, 215, 18), (120, 190, 26), (120, 125, 26), (-270, 105, 50),
        (-290, 0, 22),
    ]),
    # The long one: a fast valley, esses, and two hairpins far from home.
    "Glacier Run": Design("alpine", 12, [
        (330, 0, 22), (300, 130, 60), (420, 260, 110), (400, 470, 17), (360, 470, 17), (320, 310, 60), (230, 330, 45),
        (180, 260, 45), (90, 300, 45), (40, 230, 50), (-110, 330, 120), (-150, 520, 50), (-290, 540, 70),
        (-420, 380, 150), (-400, 250, 20), (-230, 215, 18), (-230, 175, 18), (-380, 120, 45), (-340, 0, 50),
    ]),
}
# fmt: on
BUILT_IN = tuple(_DESIGNS)


@cache
def built_in(name: str) -> Track:
    design = _DESIGNS[name]
    corners = [Corner(x * PER_METRE, y * PER_METRE, radius * PER_METRE) for x, y, radius in design.corners]
    return Track(name, trace(corners), design.theme, design.width_m * PER_METRE)
