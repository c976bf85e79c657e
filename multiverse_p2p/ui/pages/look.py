"""How a page is laid out and drawn. Lengths are in units: hundredths of the height of a 4:3 sheet."""

import time
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pygame

from ..text import DARK, DIM, GOLD, GREY, SLATE, WHITE, Colour, fitting_end, plate, scale_of, text, write
from .items import Button, Choice, Field, Item, Slider

ROW_UNITS = 5.9
_MOST_SHOWN = 30  # of a field's letters


class Sheet(NamedTuple):
    unit: float
    title: pygame.Rect
    items: pygame.Rect
    side: pygame.Rect
    foot: pygame.Rect


def sheet_of(screen: pygame.Surface) -> Sheet:
    window = screen.get_rect()
    unit = max(scale_of(window), 1) / 100
    left = window.centerx - 66.67 * unit
    top = window.centery - 50 * unit

    def place(x: float, y: float, width: float, height: float) -> pygame.Rect:
        return pygame.Rect(left + x * unit, top + y * unit, width * unit, height * unit)

    return Sheet(unit, place(5, 4, 123, 14), place(5, 19, 54, 71.5), place(65, 19, 63, 71), place(5, 91, 123, 8))


@lru_cache(3)
def _veil(size: tuple[int, int], fade_from: int | None) -> pygame.Surface:
    width, _ = size
    veil = pygame.Surface(size, pygame.SRCALPHA)
    veil.fill((*DARK, 205))
    if fade_from is not None:
        share = np.clip((np.arange(width) - fade_from) / (0.32 * width), 0, 1)
        pygame.surfarray.pixels_alpha(veil)[:] = (220 * (1 - share * share * (3 - 2 * share)))[:, None]
    return veil


def draw_veil(screen: pygame.Surface, sheet: Sheet, whole: bool) -> None:
    """Over the picture: all of it, or only behind the list."""
    screen.blit(_veil(screen.size, None if whole else sheet.items.centerx), (0, 0))


def draw_title(screen: pygame.Surface, sheet: Sheet, title: str, subtitle: str) -> None:
    unit = sheet.unit
    area = sheet.title
    write(
        screen,
        title,
        11 * unit,
        within=area.width,
        italic=True,
        shadow=True,
        midleft=(area.left, area.top + 4.5 * unit),
    )
    square = max(int(0.9 * unit), 1)
    top = area.top + int(10.4 * unit)
    for number in range(10):  # a scrap of chequered flag
        pygame.draw.rect(screen, GOLD, (area.left + number * square, top + number % 2 * square, square, square))
    left = area.left + 12 * square
    write(screen, subtitle, 3.8 * unit, GREY, within=area.right - left, shadow=True, midleft=(left, top + square + 1))


def draw_foot(screen: pygame.Surface, sheet: Sheet, words: str, colour: Colour, keys: str) -> None:
    unit = sheet.unit
    foot = sheet.foot
    plate(screen, pygame.Rect(0, foot.top, screen.width, screen.height - foot.top), 0, (*DARK, 200))
    end = write(screen, keys, 3.2 * unit, DIM, midright=(foot.right, foot.centery + 0.5 * unit))
    if words:
        size = 3.6 if len(words) < 150 else 2.8
        line = text(words, int(size * unit), colour, max(int(end.left - foot.left - 2 * unit), 50))
        screen.blit(line, line.get_rect(midleft=(foot.left, foot.centery + 0.5 * unit)))


def value_area(row: pygame.Rect) -> pygame.Rect:
    """Where a choice's arrows, a slider's track and a field's text are."""
    return pygame.Rect(row.left + row.width * 0.44, row.top, row.width * 0.53, row.height)


def _arrow(screen: pygame.Surface, x: float, y: float, size: float, colour: Colour) -> None:
    points = [(x + size / 2, y), (x - size / 2, y - abs(size) * 0.8), (x - size / 2, y + abs(size) * 0.8)]
    pygame.draw.polygon(screen, colour, points)
    pygame.draw.aalines(screen, colour, True, points)


def _draw_slider(
    screen: pygame.Surface, area: pygame.Rect, slider: Slider, unit: float, ink: Colour, rest: Colour
) -> None:
    track = slider_track(area, unit)
    share = (slider.value - slider.levels[0]) / (slider.levels[-1] - slider.levels[0])
    pygame.draw.rect(screen, rest, track, border_radius=track.height)
    pygame.draw.rect(screen, ink, (*track.topleft, track.width * share, track.height), border_radius=track.height)
    pygame.draw.aacircle(screen, ink, (track.left + track.width * share, track.centery), 1.2 * unit)
    write(screen, str(slider.value), 4 * unit, ink, midright=(area.right, area.centery + 1))


def slider_track(area: pygame.Rect, unit: float) -> pygame.Rect:
    return pygame.Rect(area.left + unit, area.centery - 0.4 * unit, area.width - 9 * unit, max(0.9 * unit, 2))


def _draw_field(screen: pygame.Surface, area: pygame.Rect, field: Field, unit: float, chosen: bool) -> None:
    box = area.inflate(0, -1.2 * unit)
    plate(screen, box, 0.6 * unit, (*DARK, 235))
    size = 3.8 * unit
    width = box.width - 2.5 * unit
    shown = fitting_end(field.value[-_MOST_SHOWN:], size, width) or field.placeholder
    left = box.left + unit
    colour = WHITE if field.value else DIM
    end = write(screen, shown, size, colour, within=width, midleft=(left, box.centery + 1))
    if chosen and time.perf_counter() % 1 < 0.6:
        x = end.right + 2 if field.value else left - 2
        pygame.draw.line(screen, GOLD, (x, box.top + 0.7 * unit), (x, box.bottom - 0.7 * unit), 2)


def draw_item(screen: pygame.Surface, row: pygame.Rect, item: Item, unit: float, chosen: bool) -> None:
    ink = DARK if chosen else WHITE
    plate(screen, row, unit, (*GOLD, 255) if chosen else (*SLATE, 150))
    area = value_area(row)
    y = row.centery + 1
    label_end = area.left
    if isinstance(item, Button):
        colour = DARK if chosen else GREY
        label_end = write(screen, item.value, 3.7 * unit, colour, within=area.width, midright=(area.right, y)).left
        if item.dot:
            label_end -= int(4 * unit)
            pygame.draw.aacircle(screen, DARK, (label_end + 1.6 * unit, row.centery), 1.7 * unit)
            pygame.draw.aacircle(screen, item.dot, (label_end + 1.6 * unit, row.centery), 1.4 * unit)
    elif isinstance(item, Choice):
        write(
            screen,
            item.value,
            4.1 * unit,
            DARK if chosen else GOLD,
            within=area.width - 5 * unit,
            center=(area.centerx, y),
        )
        _arrow(screen, area.left + unit, row.centery, -1.2 * unit, DARK if chosen else DIM)
        _arrow(screen, area.right - unit, row.centery, 1.2 * unit, DARK if chosen else DIM)
    elif isinstance(item, Slider):
        _draw_slider(screen, area, item, unit, DARK if chosen else GOLD, (190, 150, 30) if chosen else DIM)
    elif isinstance(item, Field):
        _draw_field(screen, area, item, unit, chosen)
    left = row.left + 2 * unit
    write(screen, item.label, 4.4 * unit, ink, within=label_end - left - unit, midleft=(left, y))


def draw_scroll_bar(screen: pygame.Surface, sheet: Sheet, shown: range, count: int) -> None:
    area = sheet.items
    track = pygame.Rect(area.right + sheet.unit, area.top, max(0.6 * sheet.unit, 2), area.height - sheet.unit)
    thumb = pygame.Rect(
        track.left, track.top + track.height * shown.start / count, track.width, track.height * len(shown) / count
    )
    pygame.draw.rect(screen, SLATE, track, border_radius=track.width)
    pygame.draw.rect(screen, GREY, thumb, border_radius=track.width)
