"""Draws a view: the model's frames, scaled up, with the race's figures on top."""

from functools import lru_cache

import pygame

from ..world import rules
from ..world.camera import HEIGHT, WIDTH
from ..world.fixed import TICK_RATE
from ..world.state import State
from ..world.track import Track
from .match import SEAT_NAMES, View

Colour = tuple[int, int, int]
_WHITE, _GREY, _GOLD = (245, 245, 245), (196, 202, 214), (255, 214, 70)
_SEAT_COLOURS = ((255, 150, 50), (96, 168, 255))
_SHADE = (10, 14, 26, 170)


def clock(subticks: int) -> str:
    minutes, milliseconds = divmod(subticks * 1000 // (rules.SUBTICKS * TICK_RATE), 60_000)
    return f"{minutes}:{milliseconds // 1000:02}.{milliseconds % 1000:03}"


@lru_cache(16)
def _font(size: int) -> pygame.Font:
    return pygame.Font(None, size)


@lru_cache(64)
def _text(text: str, size: int, colour: Colour, width: int) -> pygame.Surface:
    font = _font(max(size, 12))
    font.align = pygame.FONT_CENTER
    return font.render(text, True, colour, None, width if font.size(text)[0] > width else 0)


def forget_fonts() -> None:
    """Fonts die with pygame.quit()."""
    _font.cache_clear()
    _text.cache_clear()


def _panel(screen: pygame.Surface, area: pygame.Rect, rows: list[tuple[str, float, Colour]], anchor: str) -> None:
    """Rows of (text, size as a share of the area's height, colour), at one of the area's Rect anchors."""
    scale = min(area.height, area.width * 3 // 4)
    texts = [
        _text(text, int(size * scale), colour, max(area.width * 9 // 10, 50)) for text, size, colour in rows if text
    ]
    if not texts:
        return
    pad = max(2, scale // 70)
    size = max(text.width for text in texts) + 3 * pad, sum(text.height + pad // 2 for text in texts) + 3 * pad // 2
    panel = pygame.Surface(size, pygame.SRCALPHA)
    pygame.draw.rect(panel, _SHADE, panel.get_rect(), border_radius=pad)
    y = pad
    for text in texts:
        panel.blit(text, text.get_rect(midtop=(panel.width // 2, y)))
        y += text.height + pad // 2
    screen.blit(panel, panel.get_rect(**{anchor: getattr(area.inflate(-2 * pad, -2 * pad), anchor)}))


def _minimap(screen: pygame.Surface, area: pygame.Rect, track: Track, state: State, seat: int) -> None:
    scale = area.height * 0.24 / track.size_m[1]

    def place(x: float, y: float) -> tuple[float, float]:
        return area.left + x * scale, area.bottom - y * scale

    line = [place(x, y) for x, y in track.centre_line[::4].tolist()]
    width = max(1, area.height // 200)
    pygame.draw.lines(screen, _SHADE[:3], True, line, 3 * width)
    pygame.draw.lines(screen, _WHITE, True, line, width)
    for who in (1 - seat, seat):
        centre = place(state.cars[who].x, state.cars[who].y)
        pygame.draw.circle(screen, _SHADE[:3], centre, 3 * width)
        pygame.draw.circle(screen, _SEAT_COLOURS[who], centre, 2.3 * width)


def _seat(screen: pygame.Surface, area: pygame.Rect, track: Track, state: State, seat: int) -> None:
    pixels = state.frame[3 * seat : 3 * seat + 3].transpose(1, 2, 0).tobytes()
    picture = pygame.image.frombytes(pixels, (WIDTH, HEIGHT), "RGB").convert(screen)
    # Pixels become blocks and only their edges are blended, which is sharper than blending alone.
    blocks = pygame.transform.scale_by(picture, 3)
    pygame.transform.smoothscale(blocks, area.size, screen.subsurface(area))

    standing, now = state.standings[seat], state.tick * rules.SUBTICKS
    place = "1st" if rules.leader(track, state.standings, state.poses) == seat else "2nd"
    lap = "Finished" if standing.finished else f"Lap {min(standing.lap + 1, state.laps)}/{state.laps}"
    _panel(
        screen,
        area,
        [(place if state.tick else SEAT_NAMES[seat], 0.11, _SEAT_COLOURS[seat]), (lap, 0.055, _WHITE)],
        "topleft",
    )
    times = [(clock(standing.finished or now)[:-1], 0.075, _WHITE)]
    if standing.lap:
        times += [
            (f"Last {clock(standing.last_lap)}", 0.042, _GREY),
            (f"Best {clock(standing.best_lap)}", 0.042, _GOLD),
        ]
    _panel(screen, area, times, "topright")
    _panel(screen, area, [(f"{state.cars[seat].speed * 3.6:.0f} km/h", 0.075, _WHITE)], "bottomright")
    _minimap(screen, area, track, state, seat)


def _results(state: State) -> list[tuple[str, float, Colour]]:
    rows = []
    for seat, standing in sorted(enumerate(state.standings), key=lambda entry: entry[1].finished or float("inf")):
        total = clock(standing.finished) if standing.finished else "did not finish"
        best = f"   best lap {clock(standing.best_lap)}" if standing.best_lap else ""
        rows.append((f"{SEAT_NAMES[seat]}   {total}{best}", 0.06, _SEAT_COLOURS[seat]))
    return rows


def draw(screen: pygame.Surface, track: Track, view: View, hint: str, show_network: bool) -> None:
    screen.fill((0, 0, 0))
    whole = pygame.Rect(0, 0, WIDTH * len(view.seats), HEIGHT).fit(screen.get_rect()).clip(screen.get_rect())
    width = whole.width // len(view.seats)
    if min(width, whole.height) < 8:
        return
    for column, seat in enumerate(view.seats):
        area = pygame.Rect(whole.left + column * width, whole.top, width, whole.height)
        _seat(screen, area, track, view.state, seat)
        if column:
            pygame.draw.line(screen, (0, 0, 0), area.topleft, area.bottomleft, 4)
    rows: list[tuple[str, float, Colour]] = [(view.headline, 0.22 if len(view.headline) < 4 else 0.13, _GOLD)]
    rows += _results(view.results) if view.results else []
    rows += [(line, 0.05, _WHITE) for line in view.lines]
    upper = pygame.Rect(whole.left, whole.top + whole.height // 5, whole.width, whole.height)
    _panel(screen, upper, rows, "midtop")
    raised = whole.move(0, -whole.height // 10)
    _panel(screen, raised, [(hint, 0.04, _WHITE), (view.network if show_network else "", 0.036, _GREY)], "midbottom")
