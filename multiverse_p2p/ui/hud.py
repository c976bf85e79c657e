"""Draws a view: each seat's picture, with the race's figures on top."""

import math

import pygame

from ..matches.telemetry import wrong_way
from ..matches.view import Gap, Outcome, Playback, View
from ..worlds.state import SUBTICKS, Car, anyone_finished
from . import words
from .pictures import Pictures
from .text import BLACK, DARK, GOLD, GREEN, GREY, RED, SEAT_COLOURS, WHITE, Colour, Row, panel

_GHOST_COLOUR = (190, 240, 255)
_COMPUTED_COLOUR = (120, 126, 140)
_MAP_SHARE = 0.24  # of a view's height
_KM_PER_H = 3.6  # in a metre a second


def grid_of(views: int) -> tuple[int, int]:
    """Columns and rows."""
    return (views, 1) if views <= 2 else (2, 2)


def picture_area(screen: pygame.Surface, view: View) -> pygame.Rect:
    size = view.world.abilities.picture_size
    columns, rows = grid_of(len(view.seats))
    shape = pygame.Rect(0, 0, size.columns * columns, size.rows * rows)
    return shape.fit(screen.get_rect()).clip(screen.get_rect())


def seek_bar(whole: pygame.Rect) -> pygame.Rect:
    thickness = max(3, whole.height // 70)
    return pygame.Rect(whole.left, whole.bottom - thickness, whole.width, thickness)


def _draw_minimap(screen: pygame.Surface, area: pygame.Rect, view: View, seat: int) -> None:
    outline = view.world.outline(view.state)
    west, south = outline.south_west
    wide_m, high_m = outline.size_m
    scale = area.height * _MAP_SHARE / max(high_m, wide_m / 2)
    width = max(1, area.height // 200)

    def place(x: float, y: float) -> tuple[float, float]:
        return area.left + (x - west) * scale, area.bottom - (y - south) * scale

    def draw_dot(car: Car, colour: Colour) -> None:
        pygame.draw.aacircle(screen, DARK, place(car.x, car.y), 3 * width)
        pygame.draw.aacircle(screen, colour, place(car.x, car.y), 2.3 * width)

    line = [place(x, y) for x, y in outline.centre_line[::4].tolist()]
    pygame.draw.lines(screen, DARK, True, line, 3 * width)
    pygame.draw.lines(screen, WHITE, True, line, width)
    start_x, start_y = line[0]
    pygame.draw.line(screen, GOLD, (start_x, start_y - 2 * width), (start_x, start_y + 2 * width), width)
    if view.ghost:
        draw_dot(view.ghost.state.cars[view.ghost.seat], _GHOST_COLOUR)
    cars = view.state.cars
    for rival, car in enumerate(cars):
        if rival != seat:
            draw_dot(car, SEAT_COLOURS[rival])
    draw_dot(cars[seat], SEAT_COLOURS[seat])  # on top


def _gap_row(name: str, gap: Gap) -> Row:
    return Row(f"{name}  {words.gap_figure(gap)}", 0.05, RED if gap.gap_m > 0 else GREEN)


def _position_rows(view: View, seat: int) -> list[Row]:
    state = view.state
    rows = [Row(view.names[seat], 0.05, SEAT_COLOURS[seat])]
    if state.tick:
        rows.append(Row(words.PLACES[view.world.ranking(state).index(seat)], 0.11, SEAT_COLOURS[seat]))
    if state.standings[seat].finished:
        rows.append(Row("Finished", 0.055))
    else:
        rows.append(Row(f"Lap {min(state.cars[seat].lap + 1, state.laps)}/{state.laps}", 0.055))
    if anyone_finished(state):
        return rows
    if view.gaps and (gap := view.gaps[seat]):
        rows.append(_gap_row(view.names[gap.rival], gap))
    if view.ghost_gap:
        rows.append(_gap_row("Ghost", view.ghost_gap))
    return rows


def _time_rows(view: View, seat: int) -> list[Row]:
    times = view.state.standings[seat]
    rows = [Row(words.clock(times.finished or view.state.tick * SUBTICKS, decimals=2), 0.075)]
    for name, lap, colour in (
        ("Last", times.last_lap, GREY),
        ("Best", times.best_lap, GOLD),
        ("Record", view.record, GREY),
    ):
        if lap:
            rows.append(Row(f"{name} {words.clock(lap)}", 0.042, colour))
    return rows


def _draw_figures(screen: pygame.Surface, area: pygame.Rect, view: View, seat: int) -> None:
    state = view.state
    if not view.world.abilities.cars:
        panel(screen, area, [Row(view.names[seat], 0.07, SEAT_COLOURS[seat]), Row("Free drive", 0.05)], "topleft")
        panel(screen, area, [Row(words.clock(state.tick * SUBTICKS, decimals=1), 0.075)], "topright")
        return
    panel(screen, area, _position_rows(view, seat), "topleft")
    panel(screen, area, _time_rows(view, seat), "topright")
    panel(screen, area, [Row(f"{state.cars[seat].speed * _KM_PER_H:.0f} km/h", 0.075)], "bottomright")
    _draw_minimap(screen, area, view, seat)
    still_racing = not (state.standings[seat].finished or view.results)
    if still_racing and wrong_way(view.world, state, seat):
        panel(screen, area.move(0, -area.height // 12), [Row("WRONG WAY", 0.13, RED)], "center")


def _result_rows(outcome: Outcome) -> list[Row]:
    standings = outcome.state.standings
    rows = []
    for seat in sorted(range(len(standings)), key=lambda seat: standings[seat].finished or math.inf):
        times = standings[seat]
        total = words.clock(times.finished) if times.finished else "did not finish"
        best = f"   best lap {words.clock(times.best_lap)}" if times.best_lap else ""
        rows.append(Row(f"{outcome.names[seat]}   {total}{best}", 0.06, SEAT_COLOURS[seat]))
    return rows


def _draw_message(screen: pygame.Surface, whole: pygame.Rect, view: View) -> None:
    rows = [Row(words.headline(view), 0.13 if view.countdown_s is None else 0.22, GOLD)]
    if view.results:
        rows += _result_rows(view.results.outcome)
    rows += [Row(line, 0.05) for line in words.lines(view)]
    panel(screen, whole.move(0, whole.height // 4), rows, "midtop")


def _draw_seek_bar(screen: pygame.Surface, whole: pygame.Rect, playback: Playback, tick: int) -> None:
    bar = seek_bar(whole)
    length = max(playback.last - playback.first, 1)
    for until, colour in ((playback.last, DARK), (playback.computed, _COMPUTED_COLOUR), (tick, GOLD)):
        pygame.draw.rect(screen, colour, (*bar.topleft, bar.width * (until - playback.first) // length, bar.height))


def _playback_row(playback: Playback, tick: int) -> Row:
    now = words.clock(tick * SUBTICKS, decimals=1)
    total = words.clock(playback.last * SUBTICKS, decimals=1)
    speed = f"{playback.speed:g}x" if playback.speed else f"paused at tick {tick}"
    return Row(f"{now} / {total}    {speed}", 0.045, GOLD)


def _draw_foot(screen: pygame.Surface, whole: pygame.Rect, view: View, notes: tuple[str, ...]) -> None:
    rows = [Row(note, 0.04) for note in notes]
    if view.playback:
        _draw_seek_bar(screen, whole, view.playback, view.state.tick)
        rows.append(_playback_row(view.playback, view.state.tick))
    raised = -whole.height // (80 if len(view.seats) == 1 else 4)  # on a split screen, clear of the figures
    panel(screen, whole.move(0, raised), rows, "midbottom", share=0.56)


def draw(
    screen: pygame.Surface, pictures: Pictures, view: View, *notes: str, figures: bool = True, messages: bool = True
) -> None:
    """`notes` go at the foot. A menu turns them off, with the `messages` in the middle."""
    whole = picture_area(screen, view)
    if whole != screen.get_rect():
        screen.fill(BLACK)
    columns, rows = grid_of(len(view.seats))
    width = whole.width // columns
    height = whole.height // rows
    if min(width, height) < 8:
        return
    if len(view.seats) < columns * rows:
        screen.fill(BLACK)
    corners = [(whole.left + i % columns * width, whole.top + i // columns * height) for i in range(len(view.seats))]
    areas = [pygame.Rect(corner, (width, height)) for corner in corners]
    pictures.draw(screen, areas, view)
    for area, seat in zip(areas, view.seats, strict=True):
        if figures:
            _draw_figures(screen, area, view, seat)
        if area is not areas[0]:
            pygame.draw.line(screen, BLACK, area.topleft, area.bottomleft, 4)
    if figures and messages:
        _draw_message(screen, whole, view)
        _draw_foot(screen, whole, view, notes)
