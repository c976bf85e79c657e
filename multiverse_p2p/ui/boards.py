"""Tables and cards: results, the series, the podium, best laps, the people in a room, and a track."""

import math
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import pygame

from ..matches.facts.names import SEAT_NAMES, bot_name
from ..matches.facts.room import RoomView, bots_ticks
from ..matches.facts.series import POINTS, Series
from ..matches.facts.view import Medals, Placing, ResultsView, View
from ..tracks.document import Track
from ..worlds.protocols import with_cars
from ..worlds.state import SUBTICKS
from . import words
from .editor import chart
from .text import DARK, DIM, GOLD, GREEN, GREY, MEDAL_COLOURS, SEAT_COLOURS, SLATE, WHITE, Colour, plate, write

_CARD = (*SLATE, 190)
_LETTER_UNITS = 1.25  # the usual width of one in a note
_MOST_PLACINGS = 5


class Line(NamedTuple):
    chip: Colour
    name: str
    small: str = ""
    figure: str = ""
    colour: Colour = WHITE  # of the figure


class Column:
    """Stacks things from the top of an area. What would not fit is left out."""

    def __init__(self, screen: pygame.Surface, area: pygame.Rect, unit: float) -> None:
        self.screen = screen
        self.unit = unit
        self._area = area
        self._top = float(area.top)

    @property
    def room(self) -> float:
        """In units."""
        return (self._area.bottom - self._top) / self.unit

    def take(self, height: float, gap: float = 0.6) -> pygame.Rect:
        place = pygame.Rect(self._area.left, self._top, self._area.width, height * self.unit)
        self._top += (height + gap) * self.unit
        return place

    def heading(self, left: str, right: str = "") -> None:
        if self.room < 9:
            return
        place = self.take(4.4, 0.2)
        end = write(self.screen, right, 3.5 * self.unit, GREY, midright=place.midright)
        write(self.screen, left.upper(), 3.7 * self.unit, GOLD, within=end.left - place.left, midleft=place.midleft)

    def note(self, words: str, colour: Colour = GREY) -> None:
        for line in textwrap.wrap(words, max(int(self._area.width / self.unit / _LETTER_UNITS), 1)):
            if self.room >= 4:
                place = self.take(4, 0.2)
                write(self.screen, line, 3.6 * self.unit, colour, within=place.width, midleft=place.midleft)

    def lines(self, lines: Sequence[Line], height: float = 5.2) -> None:
        screen = self.screen
        unit = self.unit
        for line in lines:
            if self.room < height:
                break
            row = self.take(height)
            plate(screen, row, unit, _CARD)
            pygame.draw.rect(screen, line.chip, (*row.topleft, 1.2 * unit, row.height), border_radius=int(unit / 2))
            y = row.centery + 1
            end = write(screen, line.figure, 4.2 * unit, line.colour, midright=(row.right - 1.5 * unit, y))
            small_right = min(end.left - 2 * unit, row.right - 15 * unit) if line.figure else end.right
            end = write(screen, line.small, 3.3 * unit, GREY, midright=(small_right, y))
            left = row.left + 2.8 * unit
            write(screen, line.name, 4.4 * unit, within=end.left - left - unit, midleft=(left, y))
        self._top += unit


@lru_cache(8)
def _chart(track: Track, size: tuple[int, int], radius: int) -> pygame.Surface:
    """Drawn large and reduced, for smooth edges."""
    large = pygame.Surface((2 * size[0], 2 * size[1]), pygame.SRCALPHA)
    view = chart.Viewport(large.get_rect())
    view.fit(track.centre_line, 0.86)
    chart.draw_ground(large, view, track.theme)
    chart.draw_road(large, view, track)
    corners = pygame.Surface(large.size, pygame.SRCALPHA)
    pygame.draw.rect(corners, (255, 255, 255, 255), corners.get_rect(), border_radius=2 * radius)
    large.blit(corners, special_flags=pygame.BLEND_RGBA_MULT)
    return pygame.transform.smoothscale(large, size)


def track_card(column: Column, track: Track | None, caption: str = "", most: float = 40) -> None:
    """With no track, it is one that is not known yet."""
    unit = column.unit
    screen = column.screen
    height = min(most, column.room - 6)
    if height * unit < 8:
        return
    place = column.take(height, 0.8)
    if track is None:
        plate(screen, place, 1.5 * unit, _CARD)
        write(screen, "?", height * unit * 0.7, DIM, italic=True, center=place.center)
    else:
        screen.blit(_chart(track, place.size, int(1.5 * unit)), place)
    title = column.take(5, 1.5)
    facts = [f"{track.length_m / 1000:.2f} km" if track else "", caption]
    end = write(screen, "   ".join(filter(None, facts)), 3.4 * unit, GREY, midright=title.midright)
    name = track.name if track else "A new track for each race"
    write(screen, name, 5 * unit, italic=True, within=end.left - title.left - unit, midleft=title.midleft)


def _colour_of(name: str, view: View) -> Colour:
    return SEAT_COLOURS[view.names.index(name)] if name in view.names[: view.state.seats] else DIM


def _bots_share(view: ResultsView, seat: int) -> str:
    state = view.result.state
    ticks = state.standings[seat].finished // SUBTICKS or state.tick
    stood_in = bots_ticks(view.happenings, seat, ticks)
    return f"a bot drove {math.ceil(100 * stood_in / ticks)}%" if stood_in else ""


def result_lines(view: ResultsView) -> list[Line]:
    result = view.result
    standings = result.state.standings
    ranking = with_cars(view.world).ranking(result.state) if standings else ()
    order = sorted(ranking, key=lambda seat: seat != result.winner)
    fastest = min((times.best_lap for times in standings if times.best_lap), default=0)
    lines = []
    for place, seat in enumerate(order):
        times = standings[seat]
        figure = words.clock(times.finished) if times.finished else "no time"
        if place and times.finished:
            figure = words.loss_figure(times.finished - standings[order[0]].finished)
        best = f"{'fastest' if times.best_lap == fastest else 'best'} {words.clock(times.best_lap)}"
        name = f"{place + 1}  {result.names[seat]}"
        small = _bots_share(view, seat) or (best if times.best_lap else "")
        lines.append(Line(SEAT_COLOURS[seat], name, small, figure, WHITE if place else GOLD))
    return lines


def _series_lines(series: Series, view: View) -> list[Line]:
    lines = []
    for place, entry in enumerate(series.table):
        wins = f"{entry.wins} win{'s' * (entry.wins > 1)}" if entry.wins else ""
        lines.append(Line(_colour_of(entry.name, view), f"{place + 1}  {entry.name}", wins, words.points(entry.points)))
    return lines


def series_table(column: Column, series: Series, view: View) -> None:
    column.heading("Series", f"after {series.scored} of {series.races} races")
    column.lines(_series_lines(series, view))
    column.note(f"Points by place: {', '.join(map(str, POINTS))}", DIM)


def podium(column: Column, series: Series, view: View) -> None:
    unit = column.unit
    screen = column.screen
    area = column.take(32, 1)
    width = area.width // 3
    steps = zip(series.table, (1, 0, 2), (18.5, 15, 12), MEDAL_COLOURS.values(), strict=False)
    for place, (entry, slot, height, metal) in enumerate(steps):
        step = pygame.Rect(area.left + slot * width, area.bottom - height * unit, width, height * unit).inflate(
            -unit, 0
        )
        pygame.draw.rect(screen, metal, step, border_top_left_radius=int(unit), border_top_right_radius=int(unit))
        write(screen, str(place + 1), 11 * unit, DARK, italic=True, midtop=(step.centerx, step.top + 0.8 * unit))
        write(screen, words.points(entry.points), 3.8 * unit, DARK, midbottom=(step.centerx, step.bottom - 0.6 * unit))
        _helmet(screen, pygame.Vector2(step.centerx, step.top - 4 * unit), 3.8 * unit, _colour_of(entry.name, view))
        write(screen, entry.name, 4.6 * unit, within=width, shadow=True, center=(step.centerx, step.top - 11 * unit))


def _helmet(screen: pygame.Surface, centre: pygame.Vector2, radius: float, colour: Colour) -> None:
    pygame.draw.aacircle(screen, colour, centre, radius)
    visor = pygame.Rect(centre.x - 0.72 * radius, centre.y - 0.3 * radius, 1.44 * radius, 0.62 * radius)
    pygame.draw.rect(screen, DARK, visor, border_radius=int(radius / 4))


def medal_row(column: Column, medals: Medals, best: int) -> None:
    """Those that this lap has earned are lit."""
    unit = column.unit
    screen = column.screen
    area = column.take(8, 1.2)
    width = area.width // 3
    for number, (medal, lap) in enumerate(reversed(medals._asdict().items())):
        card = pygame.Rect(area.left + number * width, area.top, width - 0.6 * unit, area.height)
        won = 0 < best <= lap
        metal = MEDAL_COLOURS[medal]
        plate(screen, card, unit, (*metal, 255) if won else _CARD)
        write(screen, medal.upper(), 3.3 * unit, DARK if won else metal, center=(card.centerx, card.top + 2.4 * unit))
        time = words.clock(lap) if lap else "-"
        write(screen, time, 4.2 * unit, DARK if won else WHITE, center=(card.centerx, card.top + 5.7 * unit))


def lap_table(column: Column, table: Sequence[Placing], medals: Medals | None) -> None:
    column.heading("Best laps")
    lines = []
    for place, placing in enumerate(table):
        medal = medals.earned_by(placing.lap) if medals else None
        chip = MEDAL_COLOURS[medal] if medal else DIM
        lines.append(
            Line(chip, f"{place + 1}  {placing.name}", "" if placing.own else "replay", words.clock(placing.lap))
        )
    column.lines(lines[:_MOST_PLACINGS], 4.8)
    if not table:
        column.note("Nobody has lapped it in these conditions yet.")


def roster(column: Column, room: RoomView) -> None:
    """The next race's seats, and then those who will watch it."""
    seated = {member.seat: member for member in room.members if member.seat is not None}
    lines = []
    for seat in range(room.seats):
        member = seated.get(seat)
        if member is None:
            if seat >= room.seats - room.bots:
                lines.append(Line(SEAT_COLOURS[seat], bot_name(seat)))
            elif room.bots_fill:
                lines.append(Line(SEAT_COLOURS[seat], bot_name(seat), "unless someone comes"))
            else:
                lines.append(Line(SEAT_COLOURS[seat], "Empty seat", "waiting"))
            continue
        name = (member.name or SEAT_NAMES[seat]) + (" (you)" if member.id == room.own_id else "")
        link = "host" if member is room.host else f"{member.ping_ms} ms"
        state = "Ready" if member.ready else "Not ready"
        if not member.connected:
            link = ""
            state = "Away"
        lines.append(Line(SEAT_COLOURS[seat], name, link, state, GREEN if state == "Ready" else DIM))
    for member in room.members:
        if member.seat is None:
            name = (member.name or "A spectator") + (" (you)" if member.id == room.own_id else "")
            link = "host" if member is room.host else f"{member.ping_ms} ms"
            lines.append(Line(DIM, name, link, "In line" if member.wants_seat else "Watching", DIM))
    column.lines(lines, 5.2 if len(lines) <= 6 else 4.4)


def results(column: Column, view: ResultsView) -> None:
    """Of a race, with its series, or of a time trial."""
    series = view.series
    if view.trial:
        best = view.state.standings[0].best_lap
        column.heading("This run")
        column.lines([Line(SEAT_COLOURS[0], "Best lap", "", words.clock(best) if best else "no time", GOLD)], 6.5)
        if view.trial.medals:
            medal_row(column, view.trial.medals, min(filter(None, (best, view.record)), default=0))
        lap_table(column, view.trial.table, view.trial.medals)
        return
    if series.races > 1 and series.over:
        podium(column, series, view)
        column.lines(_series_lines(series, view)[len(MEDAL_COLOURS) :], 4.6)
        column.heading("The last race")
        column.lines(result_lines(view), 4.6)
        return
    if view.state.standings:
        column.heading(view.track.name if view.track else "Result")
        column.lines(result_lines(view), 6)
    if series.races > 1 and series.scored:
        series_table(column, series, view)
