"""The F2 panel, under the race: what the network is given, what it makes, and each peer's checksum."""

from typing import NamedTuple

import pygame

from ..matches.facts.view import RaceView, ResultsView, View
from .pictures import Pictures
from .text import DARK, DIM, GOLD, GREY, SEAT_COLOURS, WHITE, Colour, write

_SHARE = 0.28  # of the window's height
_CHECKSUMS_SHARE = 0.25  # of its width
_MOST_ASPECT = 1.6  # of the room for a picture, in a wide window
_LINES = 8.5  # that would fit in its height
_LEAST_PIXELS = 60


class _Row(NamedTuple):
    name: str
    colour: Colour


class Checksums(NamedTuple):
    tick: int
    checksum: int
    rows: list[_Row]
    note: str


def race_part(screen: pygame.Surface, pictures: Pictures) -> pygame.Surface:
    """What the panel leaves. It has the screen's own corner, so the mouse's places hold in it."""
    if not pictures.show_inner or min(screen.size) * _SHARE < _LEAST_PIXELS:
        return screen
    return screen.subsurface(0, 0, screen.width, round(screen.height * (1 - _SHARE)))


def checksums_of(view: View) -> Checksums:
    """Online, they are of the last agreed tick: the newest for which every player has sent the host the same."""
    figures = view.connection.figures if isinstance(view, RaceView) else None
    if figures is None:
        state = view.result.state if isinstance(view, ResultsView) else view.state
        return Checksums(state.tick, view.world.checksum(state), [_Row("This machine", GREY)], "")
    rows = [_Row(view.names[seat], SEAT_COLOURS[seat]) for seat in figures.checked_seats]
    note = "The guest follows the host" if view.pace and view.pace.follow_mode else "Each machine made its own"
    if figures.repairs:
        note = f"Repairs so far: {figures.repairs}"
    return Checksums(figures.agreed_tick, figures.agreed_checksum, rows, note)


def _draw_checksums(screen: pygame.Surface, area: pygame.Rect, checksums: Checksums, line: float) -> None:
    size = 0.8 * line
    write(screen, f"Checksum at tick {checksums.tick}", size, GOLD, within=area.width, topleft=area.topleft)
    digits = f"{checksums.checksum & 0xFFFF_FFFF:08x}"  # all that peers exchange
    half = area.width / 2
    for number, row in enumerate(checksums.rows):
        top = area.top + (number + 1.4) * line
        write(screen, row.name, size, row.colour, within=half - line / 3, topleft=(area.left, top))
        write(screen, digits, size, WHITE, within=half, topleft=(area.centerx, top))
    write(screen, checksums.note, size, DIM, within=area.width, bottomleft=area.bottomleft)


def _draw_stage(screen: pygame.Surface, area: pygame.Rect, label: str, picture: pygame.Surface, line: float) -> None:
    write(screen, label, 0.8 * line, GOLD, within=area.width, topleft=area.topleft)
    room = pygame.Rect(area.left, area.top + 1.3 * line, area.width, area.height - 1.3 * line)
    place = picture.get_rect().fit(room)
    shrinks = place.width < picture.width and picture.get_bitsize() >= 24
    screen.blit((pygame.transform.smoothscale if shrinks else pygame.transform.scale)(picture, place.size), room)


def draw(screen: pygame.Surface, pictures: Pictures, view: View) -> None:
    """Of the first view that is shown."""
    top = race_part(screen, pictures).height
    if top == screen.height:
        return
    whole = pygame.Rect(0, top, screen.width, screen.height - top)
    screen.fill(DARK, whole)
    line = min(whole.height / _LINES, whole.width / 40)
    gap = round(line / 2)
    area = whole.inflate(-2 * gap, -2 * gap)
    stages = pictures.stages(screen, view)
    pitch = min(area.width * (1 - _CHECKSUMS_SHARE) / len(stages), _MOST_ASPECT * area.height)
    area = area.inflate(min((len(stages) + 1.2) * pitch - area.width, 0), 0)
    for number, (label, picture) in enumerate(stages):
        room = pygame.Rect(area.left + number * pitch, area.top, pitch - gap, area.height)
        _draw_stage(screen, room, label, picture, line)
    left = area.left + len(stages) * pitch + gap
    room = pygame.Rect(left, area.top, area.right - left, area.height)
    _draw_checksums(screen, room, checksums_of(view), line)
