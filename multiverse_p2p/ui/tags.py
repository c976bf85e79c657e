"""What is drawn on the cars themselves: their names, and a bubble round one that cannot be touched."""

from functools import lru_cache

import pygame

from ..matches.facts.view import RaceView
from ..worlds.angles import ROOF_M, Angle, Spot
from ..worlds.protocols import CarWorld
from .text import DARK, GHOST_COLOUR, SEAT_COLOURS, plate, scale_of, text, write

_NEAREST_M = 4
_FURTHEST_M = 90
_FULL_SIZE_M = 12
_LARGEST_UNITS = 4.4
_SMALLEST_UNITS = 3.0
_WIDEST_UNITS = 24
_BUBBLE_M = (4.0, 3.0)
_BUBBLE_GRAIN = 4  # pixels, so that a few sizes serve


def _draw_name(screen: pygame.Surface, roof: pygame.Vector2, spot: Spot, name: str, unit: float) -> None:
    size = unit * (_SMALLEST_UNITS + (_LARGEST_UNITS - _SMALLEST_UNITS) * min(_FULL_SIZE_M / spot.ahead_m, 1))
    line = text(name, int(size), DARK)
    box = pygame.Rect(0, 0, min(line.width, _WIDEST_UNITS * unit) + size / 2, line.height + 2)
    box.midbottom = round(roof.x), round(roof.y - size / 2)
    colour = SEAT_COLOURS[spot.seat]
    plate(screen, box, size / 4, (*colour, 215))
    pointer = [(roof.x - size / 4, box.bottom), (roof.x + size / 4, box.bottom), (roof.x, box.bottom + size / 3)]
    pygame.draw.polygon(screen, colour, pointer)
    write(screen, name, size, DARK, within=_WIDEST_UNITS * unit, center=(box.centerx, box.centery + 1))


@lru_cache(16)
def _bubble(width: int) -> pygame.Surface:
    surface = pygame.Surface((width, width * _BUBBLE_M[1] / _BUBBLE_M[0]), pygame.SRCALPHA)
    pygame.draw.ellipse(surface, (*GHOST_COLOUR, 95), surface.get_rect())
    pygame.draw.ellipse(surface, (*GHOST_COLOUR, 220), surface.get_rect(), max(width // 60, 1))
    return surface


def _draw_bubble(screen: pygame.Surface, roof: pygame.Vector2, metre: float) -> None:
    width = min(int(_BUBBLE_M[0] * metre), screen.width) // _BUBBLE_GRAIN * _BUBBLE_GRAIN
    bubble = _bubble(width + _BUBBLE_GRAIN)
    screen.blit(bubble, bubble.get_rect(center=(roof.x, roof.y + 0.65 * ROOF_M * metre)))


def draw(screen: pygame.Surface, area: pygame.Rect, view: RaceView, seat: int) -> None:
    """Nearer cars' go on top. The car that the camera rides with needs no name."""
    world = view.world
    if not isinstance(world, CarWorld):
        return
    picture = screen.subsurface(area)
    angle = view.angles.get(seat, Angle.CHASE)
    for spot in sorted(world.spots(view.state, seat, angle), key=lambda spot: -spot.ahead_m):
        if not (_NEAREST_M < spot.ahead_m < _FURTHEST_M and 0 < spot.across < 1):
            continue
        roof = pygame.Vector2(spot.across * area.width, spot.down * area.height)
        is_followed = spot.seat == seat
        has_finished = view.state.standings[spot.seat].finished
        if world.untouchable(view.state, spot.seat) and not (is_followed and has_finished):
            _draw_bubble(picture, roof, spot.metre * area.height)
        if angle is Angle.TRACKSIDE or not is_followed:
            _draw_name(picture, roof, spot, view.names[spot.seat], scale_of(area) / 100)
