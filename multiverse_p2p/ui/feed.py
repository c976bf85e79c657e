"""The changes in force, and the latest chat, on top of a race or a page."""

import math
import time
from collections.abc import Sequence

import pygame

from ..matches.facts.speech import Said
from ..matches.facts.view import RaceView
from ..system.fixed import TICK_RATE
from . import sayings
from .text import DARK, GOLD, WHITE, Colour, plate, scale_of, text, write

_FRESH_S = 10
_MOST_FRESH = 4
_MOST_IN_FORCE = 6
_SIZE = 3.8  # in hundredths of the area's height, as the rest are
_PITCH = 4.4


def draw_strips(
    screen: pygame.Surface, lines: Sequence[tuple[str, Colour]], unit: float, width: float, corner: tuple[float, float]
) -> None:
    """Each line on a plate of its own, downwards from a top left corner."""
    left, top = corner
    for number, (words, colour) in enumerate(lines):
        wide = min(text(words, int(_SIZE * unit), colour).width, width) + 2 * unit
        place = pygame.Rect(left, top + number * _PITCH * unit, wide, (_PITCH - 0.3) * unit)
        plate(screen, place, unit, (*DARK, 225))
        write(screen, words, _SIZE * unit, colour, within=width, midleft=(left + unit, place.centery))


def draw_in_force(screen: pygame.Surface, area: pygame.Rect, view: RaceView) -> None:
    lines = []
    for change, until in view.world.in_force(view.state)[-_MOST_IN_FORCE:]:
        if change.what == "scenery" and until is None:
            continue  # it speaks for itself
        left_s = None if until is None else math.ceil((until - max(view.state.tick, 1)) / TICK_RATE)
        words = sayings.change_words(change, view.names, left_s)
        lines.append((words[0].upper() + words[1:], GOLD))
    unit = scale_of(area) / 100
    below_the_order = area.top + (18 + 4.7 * view.state.seats) * unit
    draw_strips(screen, lines, unit, 42 * unit, (area.left + 1.4 * unit, below_the_order))


def draw_chat(
    screen: pygame.Surface, heard: Sequence[Said], unit: float, width: float, foot: tuple[float, float]
) -> None:
    """Upwards from a bottom left corner."""
    left, bottom = foot
    lines = [(sayings.said_line(said), GOLD if said.changes else WHITE) for said in heard]
    draw_strips(screen, lines, unit, width, (left, bottom - len(lines) * _PITCH * unit))


def draw_fresh_chat(screen: pygame.Surface, heard: Sequence[Said], racing: bool) -> None:
    fresh = [said for said in heard[-_MOST_FRESH:] if time.perf_counter() < said.heard_at + _FRESH_S]
    window = screen.get_rect()
    unit = scale_of(window) / 100
    if racing:  # just above the map
        draw_chat(screen, fresh, unit, 90 * unit, (1.4 * unit, window.bottom - 29 * unit))
    else:  # over the map at a page's side
        draw_chat(screen, fresh, unit, 64 * unit, (window.centerx - 2 * unit, window.centery + 34 * unit))
