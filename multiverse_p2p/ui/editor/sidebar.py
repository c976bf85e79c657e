"""The editor's right-hand column: the model's view, the track's name, and the buttons."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import pygame

from ...system.fixed import Bytes
from ..text import GOLD, GREY, SHADE, WHITE, Colour, text
from .chart import Pixel

BACKGROUND = (16, 19, 30)
_FACE = (42, 48, 68)
_DISABLED = (104, 110, 126)


class Button(NamedTuple):
    label: str
    action: Callable[[], object]
    hint: str
    weight: int = 1  # its share of the row's width
    enabled: bool = True


class Placed(NamedTuple):
    button: Button
    rect: pygame.Rect


def fitted(words: str, size: int, colour: Colour, width: int) -> pygame.Surface:
    """One line, shrunk if it would be wider."""
    line = text(words, size, colour)
    return line if line.width <= width else pygame.transform.smoothscale_by(line, max(width, 1) / line.width)


class Sidebar:
    def __init__(self, area: pygame.Rect, rows: Sequence[Sequence[Button]]) -> None:
        self.area = area
        self._gap = max(area.height // 130, 1)
        inner = area.inflate(-3 * self._gap, -3 * self._gap)
        self.picture_area = pygame.Rect(inner.topleft, (inner.width, inner.width * 3 // 4))
        self._pitch = max((inner.bottom - self.picture_area.bottom) // len(rows), 2)
        self.rows: list[list[Placed]] = []
        for index, row in enumerate(rows):
            top = self.picture_area.bottom + self._gap + index * self._pitch
            share = (inner.width + self._gap) / sum(button.weight for button in row)
            left = float(inner.left)
            self.rows.append([])
            for button in row:
                rect = pygame.Rect(left, top, share * button.weight - self._gap, self._pitch - self._gap)
                self.rows[-1].append(Placed(button, rect))
                left += share * button.weight

    def at(self, pixel: Pixel) -> Button | None:
        return next((button for row in self.rows for button, rect in row if rect.collidepoint(pixel)), None)

    def neighbour(self, pixel: Pixel, right: int, down: int) -> Pixel:
        """The middle of the button one step away. From the map, the first step is onto the top or bottom row."""
        if not self.area.collidepoint(pixel):
            return self.rows[0 if down > 0 else -1][0].rect.center
        nearest_row = min(range(len(self.rows)), key=lambda index: abs(self.rows[index][0].rect.centery - pixel[1]))
        row = self.rows[(nearest_row + down) % len(self.rows)]
        nearest = min(range(len(row)), key=lambda index: abs(row[index].rect.centerx - pixel[0]))
        return row[(nearest + right) % len(row)].rect.center

    def draw(self, screen: pygame.Surface, pointer: Pixel, picture: Bytes | None, caption: str) -> None:
        screen.fill(BACKGROUND, self.area)
        size = self._pitch * 11 // 20
        if picture is None:
            screen.fill(_FACE, self.picture_area)
            words = text(caption, size * 4 // 5, GREY, max(self.picture_area.width - size, 50))
            screen.blit(words, words.get_rect(center=self.picture_area.center))
        else:
            surface = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
            screen.blit(pygame.transform.smoothscale(surface, self.picture_area.size), self.picture_area)
        for row in self.rows:
            for button, rect in row:
                lit = button.enabled and rect.collidepoint(pointer)
                pygame.draw.rect(screen, GOLD if lit else _FACE, rect, border_radius=self._gap)
                ink = WHITE if button.enabled else _DISABLED
                label = fitted(button.label, size, SHADE[:3] if lit else ink, rect.width - 2 * self._gap)
                screen.blit(label, label.get_rect(center=rect.center))
