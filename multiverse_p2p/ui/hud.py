"""Draws a view: each seat's picture, with the race's figures on top."""

import pygame

from ..matches.telemetry import wrong_way
from ..matches.view import Playback, View, clock
from ..system.fixed import ONE, X, Y
from ..worlds.circuit import rules
from ..worlds.circuit.camera import HEIGHT, WIDTH
from ..worlds.circuit.track import Track
from ..worlds.state import State
from .pictures import Pictures
from .text import GOLD, GREEN, GREY, RED, SEAT_COLOURS, SHADE, WHITE, Row, panel

_GHOST = (190, 240, 255)


def picture_area(screen: pygame.Surface, views: int) -> pygame.Rect:
    return pygame.Rect(0, 0, WIDTH * views, HEIGHT).fit(screen.get_rect()).clip(screen.get_rect())


def seek_bar(whole: pygame.Rect) -> pygame.Rect:
    thickness = max(3, whole.height // 70)
    return pygame.Rect(whole.left, whole.bottom - thickness, whole.width, thickness)


def _minimap(screen: pygame.Surface, area: pygame.Rect, track: Track, view: View, seat: int) -> None:
    scale, width = area.height * 0.24 / track.size_m[1], max(1, area.height // 200)

    def place(x: float, y: float) -> tuple[float, float]:
        return area.left + x * scale, area.bottom - y * scale

    line = [place(x, y) for x, y in track.centre_line[::4].tolist()]
    pygame.draw.lines(screen, SHADE[:3], True, line, 3 * width)
    pygame.draw.lines(screen, WHITE, True, line, width)
    pygame.draw.line(screen, GOLD, (line[0][0], line[0][1] - 2 * width), (line[0][0], line[0][1] + 2 * width), width)
    dots = [
        (view.ghost.state.poses[view.ghost.seat] if view.ghost else None, _GHOST),
        *((view.state.poses[who], SEAT_COLOURS[who]) for who in (1 - seat, seat)),
    ]
    for pose, colour in dots:
        if pose is not None:
            centre = place(pose[X] / ONE, pose[Y] / ONE)
            pygame.draw.aacircle(screen, SHADE[:3], centre, 3 * width)
            pygame.draw.aacircle(screen, colour, centre, 2.3 * width)


def _gap(name: str, gap: str) -> Row:
    return gap and f"{name}  {gap}", 0.05, RED if gap.startswith("+") else GREEN


def _figures(screen: pygame.Surface, area: pygame.Rect, track: Track | None, view: View, seat: int) -> None:
    state, now = view.state, view.state.tick * rules.SUBTICKS
    if track is None:
        panel(screen, area, [(view.names[seat], 0.07, SEAT_COLOURS[seat]), ("Free drive", 0.05, WHITE)], "topleft")
        panel(screen, area, [(clock(now)[:-2], 0.075, WHITE)], "topright")
        return
    standing = state.standings[seat]
    place = "1st" if rules.ranking(track, state.standings, state.poses)[0] == seat else "2nd"
    lap = "Finished" if standing.finished else f"Lap {min(standing.lap + 1, state.laps)}/{state.laps}"
    rows: list[Row] = [
        (view.names[seat], 0.05, SEAT_COLOURS[seat]),
        (place * bool(state.tick), 0.11, SEAT_COLOURS[seat]),
    ]
    rows.append((lap, 0.055, WHITE))
    if not state.anyone_finished:
        rows += [_gap(view.names[1 - seat], view.gaps[seat]), _gap("Ghost", view.ghost_gap)]
    panel(screen, area, rows, "topleft")
    laps = {"Last": standing.last_lap, "Best": standing.best_lap, "Record": view.record}
    times: list[Row] = [(clock(standing.finished or now)[:-1], 0.075, WHITE)]
    times += [(f"{name} {clock(time)}", 0.042, GOLD if name == "Best" else GREY) for name, time in laps.items() if time]
    panel(screen, area, times, "topright")
    panel(screen, area, [(f"{state.cars[seat].speed * 3.6:.0f} km/h", 0.075, WHITE)], "bottomright")
    _minimap(screen, area, track, view, seat)
    if not (standing.finished or view.results) and wrong_way(track, state, seat):
        panel(screen, area.move(0, -area.height // 12), [("WRONG WAY", 0.13, RED)], "center")


def _results(state: State, names: tuple[str, ...]) -> list[Row]:
    rows = []
    for seat, standing in sorted(enumerate(state.standings), key=lambda entry: entry[1].finished or float("inf")):
        total = clock(standing.finished) if standing.finished else "did not finish"
        best = f"   best lap {clock(standing.best_lap)}" if standing.best_lap else ""
        rows.append((f"{names[seat]}   {total}{best}", 0.06, SEAT_COLOURS[seat]))
    return rows


def _playback(screen: pygame.Surface, whole: pygame.Rect, playback: Playback, tick: int) -> Row:
    bar, length = seek_bar(whole), max(playback.last - playback.first, 1)
    for until, colour in ((playback.last, SHADE[:3]), (playback.computed, (120, 126, 140)), (tick, GOLD)):
        pygame.draw.rect(screen, colour, (*bar.topleft, bar.width * (until - playback.first) // length, bar.height))
    now, total = (clock(ticks * rules.SUBTICKS)[:-2] for ticks in (tick, playback.last))
    return f"{now} / {total}    {f'{playback.speed:g}x' if playback.speed else f'paused at tick {tick}'}", 0.045, GOLD


def draw(
    screen: pygame.Surface, pictures: Pictures, view: View, *notes: str, figures: bool = True, words: bool = True
) -> None:
    """`notes` go at the foot. A menu turns the `words` in the middle off."""
    whole = picture_area(screen, len(view.seats))
    if whole != screen.get_rect():
        screen.fill((0, 0, 0))
    width = whole.width // len(view.seats)
    if min(width, whole.height) < 8:
        return
    areas = [pygame.Rect(whole.left + i * width, whole.top, width, whole.height) for i in range(len(view.seats))]
    pictures.draw(screen, areas, view)
    for area, seat in zip(areas, view.seats, strict=True):
        if figures:
            _figures(screen, area, pictures.world.track, view, seat)
        if area is not areas[0]:
            pygame.draw.line(screen, (0, 0, 0), area.topleft, area.bottomleft, 4)
    if not (figures and words):
        return
    rows: list[Row] = [(view.headline, 0.22 if len(view.headline) < 4 else 0.13, GOLD)]
    rows += _results(view.results, view.names) if view.results else []
    rows += [(line, 0.05, WHITE) for line in view.lines]
    panel(screen, whole.move(0, whole.height // 4), rows, "midtop")
    foot: list[Row] = [(note, 0.04, WHITE) for note in notes]
    foot += [_playback(screen, whole, view.playback, view.state.tick)] if view.playback else []
    panel(screen, whole.move(0, -whole.height // (80 if len(areas) == 1 else 4)), foot, "midbottom", 0.56)
