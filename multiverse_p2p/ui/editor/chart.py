"""A track seen from above, with north up."""

import io
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pygame

from ...system.fixed import ONE, Floats, Ints
from ...tracks.document import PER_METRE, Track
from ..text import GREY, RED, WHITE, Colour, text
from .draft import Metres, drawn_line

Pixel = tuple[float, float]
_ASPHALT = (58, 60, 68)
_WALL = (214, 218, 226)
_KERB = (222, 70, 60)
_KERB_RADIUS_M = 45  # tighter corners are marked
_PIXELS_PER_M = (0.02, 24.0)


class Palette(NamedTuple):
    ground: Colour
    grid: Colour
    run_off: Colour


PALETTES = {
    "meadow": Palette((34, 62, 42), (42, 72, 50), (70, 122, 66)),
    "desert": Palette((96, 72, 46), (106, 82, 55), (178, 142, 90)),
    "alpine": Palette((48, 66, 84), (57, 76, 95), (150, 174, 190)),
    "city": Palette((30, 32, 42), (40, 42, 54), (104, 106, 118)),
}


@dataclass
class Viewport:
    area: pygame.Rect
    centre: Metres = (0.0, 0.0)
    pixels_per_m: float = 1.0

    def pixels(self, places: Floats) -> Floats:
        return (places - self.centre) * (self.pixels_per_m, -self.pixels_per_m) + self.area.center

    def metres(self, pixel: Pixel) -> Metres:
        east = (pixel[0] - self.area.centerx) / self.pixels_per_m
        south = (pixel[1] - self.area.centery) / self.pixels_per_m
        return self.centre[0] + east, self.centre[1] - south

    def fit(self, line: Floats, share: float = 0.8) -> None:
        low = line.min(axis=0) - 15
        high = line.max(axis=0) + 15
        self.centre = tuple((low + high) / 2)
        self.pixels_per_m = float(np.clip(share * (self.area.size / (high - low)).min(), *_PIXELS_PER_M))

    def pan(self, right: float, down: float) -> None:
        self.centre = self.metres((self.area.centerx + right, self.area.centery + down))

    def zoom(self, factor: float, about: Pixel) -> None:
        before = self.metres(about)
        self.pixels_per_m = float(np.clip(self.pixels_per_m * factor, *_PIXELS_PER_M))
        after = self.metres(about)
        self.centre = self.centre[0] + before[0] - after[0], self.centre[1] + before[1] - after[1]


def _grid_m(view: Viewport) -> int:
    return next(
        m for m in (5, 10, 20, 50, 100, 200, 500, 1000, 10_000) if m * view.pixels_per_m >= view.area.height / 16
    )


def draw_ground(surface: pygame.Surface, view: Viewport, theme: str) -> None:
    palette = PALETTES[theme]
    area = view.area
    surface.fill(palette.ground, area)
    spacing = _grid_m(view) * view.pixels_per_m
    origin_x, origin_y = view.pixels(np.zeros(2))
    for x in np.arange(area.left + (origin_x - area.left) % spacing, area.right, spacing):
        pygame.draw.line(surface, palette.grid, (x, area.top), (x, area.bottom))
    for y in np.arange(area.top + (origin_y - area.top) % spacing, area.bottom, spacing):
        pygame.draw.line(surface, palette.grid, (area.left, y), (area.right, y))


def draw_scale(surface: pygame.Surface, view: Viewport, text_size: int) -> None:
    area = view.area
    label = text(f"squares of {_grid_m(view)} m", text_size, GREY)
    surface.blit(label, label.get_rect(topright=(area.right - text_size // 2, area.top + text_size // 2)))


def _in_sight(view: Viewport, pixels: Floats, margin: float) -> list[int]:
    """Far-off polygons are slow to clip."""
    return np.flatnonzero(
        (np.abs(pixels - view.area.center) < np.array(view.area.size) / 2 + margin).all(axis=1)
    ).tolist()


def _band(surface: pygame.Surface, colour: Colour, left: Floats, right: Floats, shown: list[int]) -> None:
    quads = np.stack([np.roll(left, 1, axis=0), left, right, np.roll(right, 1, axis=0)], axis=1)
    for quad in quads[shown].tolist():
        pygame.draw.polygon(surface, colour, quad)


def _start_line(surface: pygame.Surface, view: Viewport, line: Floats, half_width_m: float) -> None:
    """And an arrow the way that cars go."""
    start, following = view.pixels(line[:2])
    forward = (following - start) / max(math.dist(start, following), 1e-9)
    across = forward[::-1] * (1, -1)
    size = view.area.height / 70
    reach = max(half_width_m * view.pixels_per_m, 1.3 * size)
    corners = [
        start + across * reach * side + forward * size * way / 4 for side, way in ((1, 1), (1, -1), (-1, -1), (-1, 1))
    ]
    pygame.draw.polygon(surface, WHITE, np.array(corners).tolist())
    base = start + forward * size * 1.6
    arrow = [base + across * size * 0.7, base - across * size * 0.7, base + forward * size * 1.5]
    pygame.draw.polygon(surface, WHITE, np.array(arrow).tolist())


def draw_road(surface: pygame.Surface, view: Viewport, track: Track) -> None:
    """As it will be raced: eased, narrowed and walled."""
    stride = min(max(int(2 / view.pixels_per_m), 1), 4)
    road = track.geometry
    line = track.centre_line[::stride]
    normals = np.stack([-road.sin, road.cos], axis=1)[::stride] / ONE

    def beside(left: Ints) -> Floats:
        return view.pixels(line + normals * left[::stride, None] / ONE)

    shown = _in_sight(view, view.pixels(line), 25 * view.pixels_per_m)
    walls = (beside(road.wall_left), beside(-road.wall_right))
    _band(surface, PALETTES[track.theme].run_off, *walls, shown)
    tight = np.abs(road.curvature[::stride]) > ONE / _KERB_RADIUS_M
    kerb = road.road + max(ONE, int(ONE / view.pixels_per_m))
    _band(surface, _KERB, beside(kerb), beside(-kerb), [index for index in shown if tight[index]])
    _band(surface, _ASPHALT, beside(road.road), beside(-road.road), shown)
    for wall in walls:
        pygame.draw.aalines(surface, _WALL, True, wall.tolist())
    _start_line(surface, view, line, road.road[0] / ONE)


def draw_unbuilt(surface: pygame.Surface, view: Viewport, track: Track) -> None:
    """The bare curve, for a track whose road cannot be built or is not yet."""
    line, _ = drawn_line(track)
    half_width_m = track.width_dm / PER_METRE / 2
    pixels = view.pixels(line[:: max(int(1 / view.pixels_per_m), 1)])
    radius = max(half_width_m * view.pixels_per_m, 2)
    for pixel in pixels[_in_sight(view, pixels, radius)].tolist():
        pygame.draw.circle(surface, _ASPHALT, pixel, radius)
    pygame.draw.aalines(surface, GREY, True, pixels.tolist())
    _start_line(surface, view, line, half_width_m)


def draw_fault(surface: pygame.Surface, view: Viewport, place: Metres) -> None:
    """A ring round the place, or at the edge of the map that is nearest to it."""
    radius = view.area.height // 26
    inside = view.area.inflate(-2 * radius, -2 * radius)
    pixel = np.clip(view.pixels(np.array(place)), inside.topleft, inside.bottomright).tolist()
    pygame.draw.aacircle(surface, RED, pixel, radius, max(radius // 6, 2))


def map_picture(track: Track, size: tuple[int, int] = (1200, 900)) -> pygame.Surface:
    """With its name and length. It needs pygame.font, and no display."""
    surface = pygame.Surface((2 * size[0], 2 * size[1]))  # shrinking it smooths the edges
    view = Viewport(surface.get_rect())
    view.fit(track.centre_line, 0.86)
    text_size = surface.height // 32
    draw_ground(surface, view, track.theme)
    draw_road(surface, view, track)
    draw_scale(surface, view, text_size)
    title = text(f"{track.name}    {track.length_m:,.0f} m", text_size * 3 // 2, WHITE, surface.width * 3 // 4)
    surface.blit(title, (text_size // 2, text_size // 2))
    return pygame.transform.smoothscale(surface, size)


def map_png(track: Track) -> bytes:
    pygame.font.init()
    file = io.BytesIO()
    pygame.image.save(map_picture(track), file, "png")
    return file.getvalue()
