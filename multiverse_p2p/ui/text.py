"""The colours, and text: alone, or on shaded plates."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pygame

from .fonts import Run, font, runs_of

Colour = tuple[int, int, int]
BLACK = (0, 0, 0)
WHITE = (245, 245, 245)
GREY = (196, 202, 214)
DIM = (130, 140, 162)
SLATE = (44, 52, 74)
GOLD = (255, 214, 70)
RED = (255, 110, 100)
GREEN = (130, 235, 130)
DARK = (10, 14, 26)
SHADE = (*DARK, 175)
SEAT_COLOURS = ((255, 150, 50), (96, 168, 255), (90, 220, 120), (245, 110, 215))
GHOST_COLOUR = (190, 240, 255)
MEDAL_COLOURS = {"gold": GOLD, "silver": (205, 214, 228), "bronze": (222, 148, 92)}
_SMALLEST = 12
_NO_LIMIT = 1 << 14


class Row(NamedTuple):
    words: str
    size: float  # a share of the area's height
    colour: Colour = WHITE


def _rendered(run: Run, size: int, colour: Colour, italic: bool) -> pygame.Surface:
    try:
        return font(size, italic, run.face).render(run.words, True, colour)
    except pygame.error:  # text with no width, such as a name of accents alone
        return font(size).render("?", True, colour)


def _mixed_line(line: str, size: int, colour: Colour, italic: bool) -> pygame.Surface:
    """Its runs share a baseline. It has equal room above and below our own font's line, so it centres as that does."""
    own = font(size)
    parts = [(_rendered(run, size, colour, italic), font(size, italic, run.face).get_ascent()) for run in runs_of(line)]
    margin = size // 5
    surface = pygame.Surface((sum(part.width for part, _ in parts), own.get_height() + 2 * margin), pygame.SRCALPHA)
    left = 0
    for part, ascent in parts:
        surface.blit(part, (left, margin + own.get_ascent() - ascent))
        left += part.width
    return surface


def _mixed(words: str, size: int, colour: Colour, width: int, italic: bool) -> pygame.Surface:
    lines: list[str] = []
    for paragraph in words.split("\n"):
        first, *others = paragraph.split(" ")
        lines.append(first)
        for word in others:
            longer = f"{lines[-1]} {word}"
            if width == _NO_LIMIT or _mixed_line(longer, size, colour, italic).width <= width:
                lines[-1] = longer
            else:
                lines.append(word)
    drawn = [_mixed_line(line, size, colour, italic) for line in lines]
    pitch = font(size).get_linesize()
    height = drawn[0].height + pitch * (len(drawn) - 1)
    surface = pygame.Surface((max(line.width for line in drawn), height), pygame.SRCALPHA)
    for number, line in enumerate(drawn):
        surface.blit(line, line.get_rect(midtop=(surface.width // 2, number * pitch)))
    return surface


@lru_cache(512)
def text(words: str, size: int, colour: Colour, width: int = _NO_LIMIT, italic: bool = False) -> pygame.Surface:
    """Wrapped and centred if it is wider than `width`."""
    size = max(size, _SMALLEST)
    if not words.isascii():
        return _mixed(words, size, colour, width, italic)
    own = font(size, italic)
    wraps = width != _NO_LIMIT and own.size(words)[0] > width
    return own.render(words, True, colour, None, width if wraps else 0)


@lru_cache(256)
def _fitted(words: str, size: int, width: int, italic: bool) -> tuple[str, int]:
    """A little smaller, and then cut short."""
    natural = text(words, size, WHITE, italic=italic).width
    if natural <= width:
        return words, size
    size = max(size * width // natural, size * 3 // 4)
    shown = words
    while len(words) > 1 and (wide := text(shown, size, WHITE, italic=italic).width) > width:
        words = words[: min(len(words) * width // wide, len(words) - 1) or 1]
        shown = f"{words.rstrip()}..."
    return shown, size


def fitting_end(words: str, size: float, within: float) -> str:
    """As much of their end as `write` shows whole."""
    while len(words) > 1 and _fitted(words, int(size), max(int(within), 1), False)[0] != words:
        words = words[1:]
    return words


def write(
    screen: pygame.Surface,
    words: str,
    size: float,
    colour: Colour = WHITE,
    *,
    within: float | None = None,
    italic: bool = False,
    shadow: bool = False,
    **anchor: Any,
) -> pygame.Rect:
    """One line, no wider than `within`, at one of a Rect's anchors. Returns where it went."""
    size = int(size)
    if within is not None:
        words, size = _fitted(words, size, max(int(within), 1), italic)
    line = text(words, size, colour, italic=italic)
    place = line.get_rect(**anchor)
    if shadow:
        drop = max(size // 22, 1)
        screen.blit(text(words, size, DARK, italic=italic), place.move(drop, drop))
    screen.blit(line, place)
    return place


@lru_cache(96)
def _plate(size: tuple[int, int], colour: tuple[int, ...], radius: int) -> pygame.Surface:
    surface = pygame.Surface(size, pygame.SRCALPHA)
    pygame.draw.rect(surface, colour, surface.get_rect(), border_radius=radius)
    return surface


def plate(screen: pygame.Surface, area: pygame.Rect, radius: float = 0, colour: tuple[int, ...] = SHADE) -> None:
    """A rounded rectangle that the picture shows through."""
    if area.width > 0 and area.height > 0:
        screen.blit(_plate(area.size, colour, int(radius)), area)


def forget_fonts() -> None:
    """Fonts die with pygame.quit()."""
    font.cache_clear()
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
