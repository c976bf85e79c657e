"""Draws a view: each seat's picture, with the race's figures and messages on top."""

import pygame

from ..matches.facts.view import CourseView, Playback, RaceView, ResultsView, View, is_moving, playback_of
from ..system.fixed import TICK_RATE
from ..worlds.state import SUBTICKS
from . import boards, feed, gauges, inside, tags, words
from .pictures import Pictures
from .text import BLACK, DARK, GOLD, GREEN, Row, panel, plate, scale_of, write

_COMPUTED_COLOUR = (120, 126, 140)
_HAPPENING_TICKS = 4 * TICK_RATE


def grid_of(views: int) -> tuple[int, int]:
    """Columns and rows."""
    return (views, 1) if views <= 2 else (2, 2)


def picture_area(screen: pygame.Surface, view: View) -> pygame.Rect:
    size = view.world.abilities.picture_size
    columns, rows = grid_of(len(view.seats))
    shape = pygame.Rect(0, 0, size.columns * columns, size.rows * rows)
    width = min(screen.width, screen.height * shape.width // shape.height)  # Rect.fit can come out a pixel short
    height = min(screen.height, screen.width * shape.height // shape.width)
    return pygame.Rect((screen.width - width) // 2, (screen.height - height) // 2, width, height)


def panes(screen: pygame.Surface, view: View) -> list[pygame.Rect]:
    """One for each view, and a spare one beside three."""
    whole = picture_area(screen, view)
    columns, rows = grid_of(len(view.seats))
    first = pygame.Rect(whole.topleft, (whole.width // columns, whole.height // rows))
    return [first.move(column * first.width, row * first.height) for row in range(rows) for column in range(columns)]


def seek_bar(whole: pygame.Rect) -> pygame.Rect:
    thickness = max(3, whole.height // 70)
    return pygame.Rect(whole.left, whole.bottom - thickness, whole.width, thickness)


def _draw_results(screen: pygame.Surface, whole: pygame.Rect, view: ResultsView) -> None:
    """Where no page shows them: in a replay or a video."""
    unit = scale_of(whole) / 100
    lines = boards.result_lines(view)
    notes = [line for line in words.lines(view) if line]
    box = pygame.Rect(0, 0, 84 * unit, (19 + 6.6 * len(lines) + 4.2 * len(notes)) * unit)
    box.center = whole.center
    plate(screen, box, 2 * unit, (*DARK, 215))
    column = boards.Column(screen, box.inflate(-6 * unit, -3 * unit), unit)
    title = column.take(12)
    write(screen, words.headline(view), 11 * unit, GOLD, within=title.width, italic=True, center=title.center)
    column.lines(lines, 6)
    for note in notes:
        column.note(note)


def _draw_message(screen: pygame.Surface, whole: pygame.Rect, view: View) -> None:
    scale = scale_of(whole)
    rows = [Row(line, 0.045) for line in words.lines(view)]
    if not isinstance(view, RaceView) or view.countdown_s is None or view.paused:
        rows.insert(0, Row(words.headline(view), 0.12, GOLD))
    else:
        colour = GOLD if view.countdown_s else GREEN
        place = whole.centerx, whole.top + whole.height * 0.36
        write(screen, words.headline(view), 0.34 * scale, colour, italic=True, shadow=True, center=place)
    panel(screen, whole.move(0, whole.height * 23 // 100), rows, "midtop", share=0.36 if is_moving(view) else 0.9)


def _draw_seek_bar(screen: pygame.Surface, whole: pygame.Rect, playback: Playback, tick: int) -> None:
    bar = seek_bar(whole)
    length = max(playback.last - playback.first, 1)
    for until, colour in ((playback.last, DARK), (playback.computed, _COMPUTED_COLOUR), (tick, GOLD)):
        pygame.draw.rect(screen, colour, (*bar.topleft, bar.width * (until - playback.first) // length, bar.height))
    if clip := playback.clip:
        left, right = (bar.left + bar.width * (end - playback.first) // length for end in (clip[0], clip[-1]))
        pygame.draw.rect(screen, GREEN, pygame.Rect(left, bar.top - bar.height, right - left + 2, bar.height))


def _playback_row(playback: Playback, tick: int) -> Row:
    now = words.clock(tick * SUBTICKS, decimals=1)
    total = words.clock(playback.last * SUBTICKS, decimals=1)
    speed = f"{playback.speed:g}x" if playback.speed else f"paused at tick {tick}"
    return Row(f"{now} / {total}    {speed}", 0.042, GOLD)


def _draw_foot(screen: pygame.Surface, whole: pygame.Rect, view: View, notes: tuple[str, ...]) -> None:
    """It all keeps clear of the figures, and of the arrows for rivals."""
    happenings = view.happenings if isinstance(view, CourseView) else ()
    recent = [one for one in happenings if 0 <= view.state.tick - one.tick < _HAPPENING_TICKS]
    rows = [Row(line, 0.042, GOLD) for line in words.happening_lines(recent)[-4:]]
    rows += [Row(note, 0.036) for note in notes]
    first, *others = panes(screen, view)
    if playback := playback_of(view):
        _draw_seek_bar(screen, whole, playback, view.state.tick)
        panel(screen, first, [_playback_row(playback, view.state.tick)], "midtop", share=0.42)
    if not others:
        panel(screen, whole.move(0, -whole.height * 8 // 100), rows, "midbottom", share=0.5)
        return
    between_views = first.move(first.width // 2, first.height * 4 // 100).scale_by(1.2)
    panel(screen, between_views, rows, "center", share=0.56 if view.state.tick else 0.9)


def draw(screen: pygame.Surface, pictures: Pictures, view: View, *notes: str, figures: bool = True) -> None:
    """`notes` go at the foot."""
    if figures:
        inside.draw(screen, pictures, view)
        screen = inside.race_part(screen, pictures)
    whole = picture_area(screen, view)
    if whole != screen.get_rect():
        screen.fill(BLACK)
    columns, rows = grid_of(len(view.seats))
    areas = panes(screen, view)
    width, height = areas[0].size
    if min(width, height) < 8:
        return
    for spare in areas[len(view.seats) :]:
        screen.fill(DARK, spare)
        if view.world.abilities.cars:
            gauges.draw_map(screen, spare.inflate(-width // 8, -height // 8), view, None, "center")
    pictures.draw(screen, areas[: len(view.seats)], view)
    if columns > 1:
        pygame.draw.line(screen, BLACK, whole.midtop, whole.midbottom, 4)
    if rows > 1:
        pygame.draw.line(screen, BLACK, whole.midleft, whole.midright, 4)
    if not figures:
        return
    if isinstance(view, RaceView):
        for area, seat in zip(areas, view.seats, strict=False):
            tags.draw(screen, area, view, seat)
            gauges.draw(screen, area, view, seat)
        feed.draw_in_force(screen, areas[0], view)
    if isinstance(view, ResultsView):
        _draw_results(screen, whole, view)
    else:
        _draw_message(screen, whole, view)
    _draw_foot(screen, whole, view, notes)
