"""One seat's figures in a race. Lengths are in hundredths of its view's height."""

import math
from functools import lru_cache

import numpy as np
import pygame

from ..matches.facts.telemetry import Neighbour, neighbours, wrong_way
from ..matches.facts.view import Gap, RaceView, TrialView, View
from ..matches.saved.laps import SECTORS
from ..system.fixed import TICK_RATE
from ..worlds.angles import Angle
from ..worlds.protocols import CarWorld, with_cars
from ..worlds.state import SUBTICKS, Car, anyone_finished
from . import words
from .text import (
    DARK,
    DIM,
    GHOST_COLOUR,
    GOLD,
    GREEN,
    GREY,
    MEDAL_COLOURS,
    RED,
    SEAT_COLOURS,
    SHADE,
    WHITE,
    Colour,
    Row,
    panel,
    plate,
    scale_of,
    write,
)

_KM_PER_H = 3.6  # in a metre a second
_DIAL_KM_PER_H = 220
_DIAL_MARKS = 24
_LAST_LAP_TICKS = 2 * TICK_RATE
_HURRY_S = 10
_SUPERSAMPLE = 3
_MAP_MARGIN = 3  # in widths of its road


@lru_cache(8)
def _road(
    centre_line: bytes, north_west: tuple[float, float], scale: float, size: tuple[int, int], width: int
) -> pygame.Surface:
    """`centre_line` is float64 metres. It is drawn large and reduced, for smooth edges."""
    points = (np.frombuffer(centre_line).reshape(-1, 2)[::2] - north_west) * (scale, -scale) + _MAP_MARGIN * width
    line = (points * _SUPERSAMPLE).tolist()
    surface = pygame.Surface((size[0] * _SUPERSAMPLE, size[1] * _SUPERSAMPLE), pygame.SRCALPHA)
    for colour, radius in ((SHADE, 2.0 * width), (WHITE, 0.8 * width)):
        pygame.draw.lines(surface, colour, True, line, round(2 * radius * _SUPERSAMPLE))
        for point in line:
            pygame.draw.circle(surface, colour, point, radius * _SUPERSAMPLE)
    pygame.draw.circle(surface, GOLD, line[0], 1.6 * width * _SUPERSAMPLE)
    return pygame.transform.smoothscale(surface, size)


def draw_map(screen: pygame.Surface, box: pygame.Rect, view: View, seat: int | None, anchor: str) -> None:
    outline = with_cars(view.world).outline(view.state)
    west, south = outline.south_west
    wide_m, high_m = outline.size_m
    width = max(1, box.height // 55)
    margin = _MAP_MARGIN * width
    scale = min((box.width - 2 * margin) / wide_m, (box.height - 2 * margin) / high_m)
    if scale <= 0:
        return
    area = pygame.Rect(0, 0, wide_m * scale + 2 * margin, high_m * scale + 2 * margin)
    setattr(area, anchor, getattr(box, anchor))
    centre_line = np.asarray(outline.centre_line, np.float64).tobytes()
    screen.blit(_road(centre_line, (west, south + high_m), scale, area.size, width), area)

    def draw_dot(car: Car, colour: Colour, radius: float) -> None:
        place = area.left + margin + (car.x - west) * scale, area.bottom - margin - (car.y - south) * scale
        pygame.draw.aacircle(screen, DARK, place, radius + 1.5)
        pygame.draw.aacircle(screen, colour, place, radius)

    if view.ghost:
        draw_dot(view.ghost.state.cars[view.ghost.seat], GHOST_COLOUR, 2 * width)
    cars = view.state.cars
    for other in sorted(range(len(cars)), key=lambda other: other == seat):  # ours on top
        draw_dot(cars[other], SEAT_COLOURS[other], (2.8 if other == seat else 2.1) * width)


def _line(
    screen: pygame.Surface, row: pygame.Rect, chip: Colour, name: str, figure: str, colour: Colour, ours: bool = False
) -> None:
    """One line of the running order."""
    size = row.height * 0.92
    plate(screen, row, row.height / 5, (*WHITE, 225) if ours else SHADE)
    pygame.draw.rect(screen, chip, (*row.topleft, row.height // 4, row.height), border_radius=row.height // 8)
    end = write(screen, figure, size * 0.9, colour, midright=(row.right - row.height // 4, row.centery + 1))
    left = row.left + row.height // 2
    write(screen, name, size, DARK if ours else WHITE, within=end.left - left - 4, midleft=(left, row.centery + 1))


def _gap_colour(gap: Gap) -> Colour:
    return RED if (gap.gap_m if gap.gap_s is None else gap.gap_s) > 0 else GREEN


def _draw_order(screen: pygame.Surface, row: pygame.Rect, view: RaceView, seat: int) -> None:
    """Moves `row` on."""
    state = view.state
    for place, other in enumerate(with_cars(view.world).ranking(state)):
        gap = view.gaps[other] if view.gaps and place and state.tick else None
        figure = words.gap_figure(gap) if gap and gap.gap_m > 0 and not anyone_finished(state) else ""
        if state.standings[other].finished:
            figure = "finished"
        elif other in view.connection.absent:
            figure = "bot"
        ours = other == seat
        _line(
            screen, row, SEAT_COLOURS[other], f"{place + 1}  {view.names[other]}", figure, DARK if ours else GREY, ours
        )
        row.y += row.height + max(row.height // 10, 1)


def _draw_trial(screen: pygame.Surface, row: pygame.Rect, view: RaceView, trial: TrialView) -> None:
    """The sectors, and the next medal. Moves `row` on."""
    pitch = row.height + max(row.height // 10, 1)
    for sector in range(SECTORS):
        name = f"Sector {sector + 1}"
        if sector >= len(trial.splits):
            _line(screen, row, DIM, name, "", GREY)
        elif (loss := trial.splits[sector].loss) is None:
            _line(screen, row, WHITE, name, words.clock(trial.splits[sector].time, 2), WHITE)
        else:
            _line(screen, row, RED if loss > 0 else GREEN, name, words.loss_figure(loss), RED if loss > 0 else GREEN)
        row.y += pitch
    best = min(filter(None, (view.record, view.state.standings[0].best_lap)), default=math.inf)
    unwon = [(medal, lap) for medal, lap in trial.medals._asdict().items() if 0 < lap < best] if trial.medals else []
    if unwon:
        medal, lap = unwon[-1]
        _line(screen, row, MEDAL_COLOURS[medal], medal.title(), words.clock(lap, 2), MEDAL_COLOURS[medal])
        row.y += pitch


def _draw_position(screen: pygame.Surface, area: pygame.Rect, view: RaceView, seat: int, unit: float) -> None:
    row = pygame.Rect(area.left + 2 * unit, area.top + 2.5 * unit, 38 * unit, max(4.6 * unit, 14))
    if view.state.seats > 1:
        place = words.PLACES[with_cars(view.world).ranking(view.state).index(seat)]
        colour = SEAT_COLOURS[seat]
        digit = write(screen, place[0], 20 * unit, colour, italic=True, shadow=True, topleft=row.move(0, -unit).topleft)
        write(screen, place[1:], 9 * unit, colour, italic=True, shadow=True, topleft=digit.move(0, unit).topright)
        row.top = digit.bottom - int(unit)
        _draw_order(screen, row, view, seat)
    elif view.trial:
        _draw_trial(screen, row, view, view.trial)
    if view.ghost_gap:
        name = f"Ghost: {view.ghost_name}" if view.ghost_name else "Ghost"
        _line(screen, row, GHOST_COLOUR, name, words.gap_figure(view.ghost_gap), _gap_colour(view.ghost_gap))


def _draw_times(screen: pygame.Surface, area: pygame.Rect, view: RaceView, seat: int, unit: float) -> None:
    state = view.state
    times = state.standings[seat]
    laps = [("Last", times.last_lap, WHITE), ("Best", times.best_lap, GOLD), ("Record", view.record, GREY)]
    laps = [line for line in laps if line[1]]
    pitch = max(4 * unit, 11)
    box = pygame.Rect(0, area.top + 2.5 * unit, 29 * unit, 15.5 * unit + pitch * len(laps))
    box.right = area.right - int(2 * unit)
    plate(screen, box, 1.2 * unit)
    left = box.left + 1.8 * unit
    right = box.right - 1.8 * unit
    write(screen, "LAP", 4.2 * unit, GREY, italic=True, midleft=(left, box.top + 4.2 * unit))
    lap = f"{min(state.cars[seat].lap + 1, state.laps)} / {state.laps}"
    write(screen, lap, 6.5 * unit, italic=True, within=18 * unit, midright=(right, box.top + 4.2 * unit))
    running = state.tick * SUBTICKS - (view.trial.lap_started if view.trial else 0)
    clock = words.clock((times.last_lap if view.trial else times.finished) if times.finished else running, decimals=2)
    write(screen, clock, 9.5 * unit, italic=True, within=right - left, midright=(right, box.top + 11 * unit))
    for number, (name, time, colour) in enumerate(laps):
        y = box.top + 14.5 * unit + pitch * (number + 0.5)
        write(screen, name, 3.9 * unit, GREY, midleft=(left, y))
        write(screen, words.clock(time), 3.9 * unit, colour, midright=(right, y))


@lru_cache(2 * _DIAL_MARKS)
def _dial(radius: int, lit: int) -> pygame.Surface:
    big = radius * _SUPERSAMPLE
    surface = pygame.Surface((2 * big, 2 * big), pygame.SRCALPHA)
    pygame.draw.circle(surface, SHADE, (big, big), big)
    for mark in range(_DIAL_MARKS):
        colour = (*DIM, 130) if mark >= lit else pygame.Color(GOLD).lerp(RED, (mark / _DIAL_MARKS) ** 3)
        angles = [135 + 270 * (mark + share) / _DIAL_MARKS for share in (0.1, 0.9)]
        corners = [(0.78, angles[0]), (0.92, angles[0]), (0.92, angles[1]), (0.78, angles[1])]
        points = [pygame.Vector2(reach * big, 0).rotate(angle) + pygame.Vector2(big, big) for reach, angle in corners]
        pygame.draw.polygon(surface, colour, points)
    return pygame.transform.smoothscale(surface, (2 * radius, 2 * radius))


def _draw_speed(screen: pygame.Surface, area: pygame.Rect, car: Car, unit: float) -> None:
    km_per_h = car.speed * _KM_PER_H
    dial = _dial(max(int(11 * unit), 1), min(round(km_per_h / _DIAL_KM_PER_H * _DIAL_MARKS), _DIAL_MARKS))
    place = dial.get_rect(bottomright=(area.right - 2 * unit, area.bottom - 2.5 * unit))
    screen.blit(dial, place)
    write(screen, f"{km_per_h:.0f}", 10 * unit, italic=True, center=place.center)
    write(screen, "km/h", 3.6 * unit, GREY, center=(place.centerx, place.centery + 6.5 * unit))


def _draw_neighbour(screen: pygame.Surface, area: pygame.Rect, rival: Neighbour, unit: float) -> None:
    """An arrow in its colour: at the foot for one behind, and at the side for one alongside. Nearer is larger."""
    size = unit * (4.2 - min(rival.behind_m, 30) / 12)
    if rival.alongside:
        side = -1 if rival.left_m > 0 else 1
        tip = pygame.Vector2(area.centerx + side * 36 * unit, area.bottom - 30 * unit)
        way = pygame.Vector2(side, 0)
    else:
        tip = pygame.Vector2(area.centerx - max(-8, min(rival.left_m, 8)) * 3.5 * unit, area.bottom - 1.5 * unit)
        way = pygame.Vector2(0, 1)
    shape = [(0, 0), (-1, 1.1), (-1.5, 1.1), (-0.65, 0), (-1.5, -1.1), (-1, -1.1)]
    points = [tip + size * (along * way + across * way.rotate(90)) for along, across in shape]
    pygame.draw.polygon(screen, SEAT_COLOURS[rival.seat], points)
    pygame.draw.aalines(screen, DARK, True, points)


def _banner(view: RaceView, seat: int) -> tuple[str, Colour] | None:
    world = with_cars(view.world)
    state = view.state
    times = state.standings[seat]
    if times.finished:
        return f"Finished {words.PLACES[world.ranking(state).index(seat)]}", GOLD
    if wrong_way(world, state, seat):
        return "WRONG WAY", RED
    if (ticks := world.ticks_to_finish(state)) is not None:
        seconds = math.ceil(ticks / TICK_RATE)
        return f"{seconds} s to finish", RED if seconds <= _HURRY_S else WHITE
    if view.trial and view.trial.fresh:
        time, loss = view.trial.splits[-1]
        if loss is None:
            return words.clock(time), WHITE
        return f"{words.clock(time)}   {words.loss_figure(loss)}", RED if loss > 0 else GREEN
    into_lap_m = world.metres(state, seat) % world.lap_m(state)
    just_begun = into_lap_m < state.cars[seat].speed * _LAST_LAP_TICKS / TICK_RATE
    if 0 < state.cars[seat].lap == state.laps - 1 and just_begun:
        return "FINAL LAP", GOLD
    return None


def draw(screen: pygame.Surface, area: pygame.Rect, view: RaceView, seat: int) -> None:
    state = view.state
    if not isinstance(view.world, CarWorld):
        panel(screen, area, [Row(view.names[seat], 0.07, SEAT_COLOURS[seat]), Row("Free drive", 0.05)], "topleft")
        panel(screen, area, [Row(words.clock(state.tick * SUBTICKS, decimals=1), 0.075)], "topright")
        return
    unit = scale_of(area) / 100
    _draw_position(screen, area, view, seat, unit)
    _draw_times(screen, area, view, seat, unit)
    _draw_speed(screen, area, state.cars[seat], unit)
    box = pygame.Rect(area.left + unit, area.bottom - 28 * unit, 32 * unit, 26 * unit)
    draw_map(screen, box, view, seat, "bottomleft")
    if state.tick and not state.standings[seat].finished and view.angles.get(seat, Angle.CHASE) is Angle.CHASE:
        for rival in neighbours(state, seat):
            _draw_neighbour(screen, area, rival, unit)
    if banner := _banner(view, seat):
        place = area.centerx, area.top + 17 * unit
        write(screen, banner[0], 10 * unit, banner[1], within=54 * unit, italic=True, shadow=True, center=place)
    if hint := view.world.hint(state, seat):
        panel(screen, area.move(0, 36 * unit), [Row(hint, 0.05, GOLD)], "midtop")
