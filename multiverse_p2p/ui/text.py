"""Text on shaded panels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import pygame

Colour = tuple[int, int, int]
BLACK = (0, 0, 0)
WHITE = (245, 245, 245)
GREY = (196, 202, 214)
GOLD = (255, 214, 70)
RED = (255, 110, 100)
GREEN = (130, 235, 130)
DARK = (10, 14, 26)
SHADE = (*DARK, 175)
SEAT_COLOURS = ((255, 150, 50), (96, 168, 255), (110, 220, 120), (245, 110, 215))


class Row(NamedTuple):
    words: str
    size: float  # a share of the area's height
    colour: Colour = WHITE


@lru_cache(32)
def _font(size: int) -> pygame.Font:
    return pygame.Font(None, size)


@lru_cache(128)
def text(words: str, size: int, colour: Colour, width: int = 1 << 14) -> pygame.Surface:
    """Wrapped and centred if it is wider than `width`."""
    font = _font(max(size, 12))
    font.align = pygame.FONT_CENTER
    try:
        return font.render(words, True, colour, None, width if font.size(words)[0] > width else 0)
    except pygame.error:  # text with no width, such as a name of accents alone
        return font.render("?", True, colour)


def forget_fonts() -> None:
    """Fonts die with pygame.quit()."""
    _font.cache_clear()
    text.cache_clear()
    _panel.cache_clear()


def scale_of(area: pygame.Rect) -> int:
    return min(area.height, area.width * 3 // 4)


@lru_cache(32)
def _panel(rows: tuple[Row, ...], scale: int, width: int, pad: int) -> pygame.Surface:
    texts = [text(row.words, int(row.size * scale), row.colour, width) for row in rows]
    panel_width = max(line.width for line in texts) + 3 * pad
    panel_height = sum(line.height + pad // 2 for line in texts) + 3 * pad // 2
    surface = pygame.Surface((panel_width, panel_height), pygame.SRCALPHA)
    pygame.draw.rect(surface, SHADE, surface.get_rect(), border_radius=pad)
    y = pad
    for line in texts:
        surface.blit(line, line.get_rect(midtop=(surface.width // 2, y)))
        y += line.height + pad // 2
    return surface


def panel(screen: pygame.Surface, area: pygame.Rect, rows: Sequence[Row], anchor: str, share: float = 0.9) -> None:
    """At one of the area's Rect anchors, and within a share of its width. Rows with no text are left out."""
    if shown := tuple(row for row in rows if row.words):
        pad = max(2, scale_of(area) // 70)
        surface = _panel(shown, scale_of(area), max(int(area.width * share), 50), pad)
        point = getattr(area.inflate(-2 * pad, -2 * pad), anchor)
        screen.blit(surface, surface.get_rect(**{anchor: point}))
