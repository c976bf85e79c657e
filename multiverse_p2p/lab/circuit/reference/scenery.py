"""Paints the pictures on the barriers, the spans, the backdrop and the sky."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ....system.fixed import Bytes
from .circuit import circuit, panels, smooth

PX_PER_M = 12
LAYER_HEIGHTS_M = (2.5, 8.0, 12.0)  # barriers, spans, backdrop
SKY_PX_PER_RADIAN = 512
HAZE = (204, 219, 232)

Colour = tuple[int, int, int]
_WHITE, _RED, _NAVY, _YELLOW = (238, 238, 232), (208, 44, 48), (24, 40, 84), (250, 200, 36)
_ADVERTS: tuple[tuple[str, Colour, Colour], ...] = (
    ("ROLLBACK", _NAVY, _WHITE),
    ("INT8", _YELLOW, _NAVY),
    ("DENOISE", (20, 140, 130), _WHITE),
    ("P2P", _RED, _WHITE),
)


class _Canvas:
    """Drawing in metres, with y up from the ground."""

    def __init__(self, length_m: float, height_m: float, px_per_m: float = PX_PER_M) -> None:
        self._scale, self._height = px_per_m, height_m
        self.image = Image.new("RGBA", (int(length_m * px_per_m) + 2, int(height_m * px_per_m)))
        self._draw = ImageDraw.Draw(self.image)

    def _px(self, x: float, y: float) -> tuple[float, float]:
        return x * self._scale, (self._height - y) * self._scale

    def box(self, x0: float, y0: float, x1: float, y1: float, colour: Colour) -> None:
        self._draw.rectangle((*self._px(x0, y1), *self._px(x1, y0)), colour)

    def oval(self, x: float, y: float, rx: float, ry: float, colour: Colour) -> None:
        self._draw.ellipse((*self._px(x - rx, y + ry), *self._px(x + rx, y - ry)), colour)

    def shape(self, points: list[tuple[float, float]], colour: Colour) -> None:
        self._draw.polygon([self._px(*point) for point in points], colour)

    def sign(self, x0: float, y0: float, x1: float, y1: float, advert: tuple[str, Colour, Colour]) -> None:
        text, paper, ink = advert
        self.box(x0, y0, x1, y1, paper)
        font = ImageFont.load_default(min((y1 - y0) * 0.9, (x1 - x0) * 1.3 / len(text)) * self._scale)
        centre = self._px((x0 + x1) / 2, (y0 + y1) / 2)
        self._draw.text(centre, text, ink, font, "mm", stroke_width=1)


def _shade(colour: Colour, light: float) -> Colour:
    red, green, blue = (int(min(255, value * light)) for value in colour)
    return red, green, blue


def _outlines(layer: int) -> Iterator[tuple[float, float]]:
    rows = panels()[panels()[:, 6] == layer]
    for number in np.unique(rows[:, 7]):
        outline = rows[rows[:, 7] == number]
        yield outline[0, 4], outline[-1, 5]


def _barriers(canvas: _Canvas) -> None:
    plan = circuit()
    bends = smooth(plan.curvature, 20)
    rows = panels()[panels()[:, 6] == 0]
    for number, (x0, y0, _, _, u0, u1, _, right) in enumerate(rows):
        outside = bends[plan.locate(x0, y0)[0]] * (1 if right else -1) > 1 / 70
        if outside:
            canvas.box(u0, 0, u1, 1.1, _RED if number % 2 else _WHITE)
        else:
            canvas.box(u0, 0, u1, 1.1, (44, 96, 176) if number // 3 % 2 else (206, 212, 220))
        canvas.box(u0, 0, u1, 0.15, (70, 74, 80))
        if outside and number % 3 == 0:
            mid, way = (u0 + u1) / 2, -1 if right else 1
            canvas.box(mid - 1.5, 1.1, mid + 1.5, 2.45, _YELLOW)
            arrow = [(-0.9, 1.2), (0.0, 1.2), (0.9, 1.78), (0.0, 2.35), (-0.9, 2.35), (0.0, 1.78)]
            canvas.shape([(mid + way * x, y) for x, y in arrow], (30, 30, 36))


def _spans(canvas: _Canvas) -> None:
    adverts = (("MULTIVERSE", _RED, _WHITE), _ADVERTS[0], _ADVERTS[2])
    for number, (start, end) in enumerate(_outlines(1)):
        for post in (start + 0.4, end - 1.4):
            canvas.box(post, 0, post + 1, 7.6, (96, 102, 116))
        canvas.sign(start + 0.4, 5.2, end - 0.4, 7.8, adverts[number // 2])
        if number < 2:
            for i, row in np.ndindex(4, 2):
                for edge in (start + 0.4, end - 5.6):
                    x, y = edge + i * 1.3, 5.2 + row * 1.3
                    canvas.box(x, y, x + 1.3, y + 1.3, _WHITE if (i + row) % 2 else (28, 28, 34))


def _wood(canvas: _Canvas, start: float, end: float, rng: np.random.Generator, tall: float = 1) -> None:
    canvas.box(start, 0, end, 3.2 * tall, (36, 82, 52))
    greens: tuple[Colour, ...] = ((58, 128, 58), (84, 148, 56), (46, 112, 66), (196, 140, 52))
    for x in rng.permutation(np.arange(start + 3, end - 2, 4.5)):
        height = rng.uniform(6.5, 11.5) * tall
        if rng.random() < 0.35:
            for tier in range(3):
                base, reach = height * (0.15 + 0.25 * tier), 3.6 - tier * 0.9
                tip = (x, base + height * 0.36)
                canvas.shape([(x - reach, base), (x + reach, base), tip], _shade((30, 88, 62), 1 + tier / 8))
        else:
            colour = greens[rng.choice(4, p=(0.35, 0.3, 0.25, 0.1))]
            canvas.box(x - 0.35, 0, x + 0.35, height / 2, (78, 58, 44))
            canvas.oval(x, height * 0.6, 4.2, height * 0.34, _shade(colour, 0.78))
            canvas.oval(x - 0.6, height * 0.68, 3.2, height * 0.25, colour)
            canvas.oval(x - 1.2, height * 0.76, 1.7, height * 0.12, _shade(colour, 1.18))


def _grandstand(canvas: _Canvas, start: float, end: float, rng: np.random.Generator) -> None:
    canvas.box(start, 0, end, 8.4, (62, 66, 88))
    canvas.box(start, 0, end, 2.2, (190, 194, 202))
    shirts = (_WHITE, _RED, _YELLOW, (244, 128, 32), (60, 130, 240), (150, 150, 170))
    for y in np.arange(2.6, 6.8, 0.8):
        for x in np.arange(start + 0.5, end - 0.5, 0.7):
            canvas.oval(x, y, 0.26, 0.32, shirts[rng.integers(len(shirts))])
    for number, x in enumerate(np.arange(start, end - 5, 10)):
        canvas.box(x, 0, x + 0.6, 8.4, (214, 218, 224))
        canvas.box(x, 8, min(x + 10, end), 9.6, _RED if number % 2 else _WHITE)


def _town(canvas: _Canvas, start: float, end: float, rng: np.random.Generator) -> None:
    walls: tuple[Colour, ...] = ((226, 196, 150), (208, 128, 100), (232, 222, 200), (150, 176, 196))
    for x in np.arange(start, end - 11, 12):
        height, wall = rng.uniform(6, 9.5), walls[rng.integers(4)]
        canvas.box(x, 0, x + 12, height, wall)
        canvas.shape([(x, height), (x + 12, height), (x + 10, height + 2), (x + 2, height + 2)], (150, 70, 56))
        for y in np.arange(1.8, height - 1.8, 2.8):
            for window in (1.5, 5.1, 8.7):
                canvas.box(x + window, y, x + window + 1.8, y + 1.5, (72, 92, 120))


def _backdrop(canvas: _Canvas) -> None:
    rng = np.random.default_rng(7)
    (_, lap), *copses = _outlines(2)
    for start, end in copses:
        _wood(canvas, start, end, rng)
    # The outer ring runs against the lap, so its picture starts with the last corner.
    stretches = (
        (0.00, 0.05, _grandstand), (0.05, 0.24, _wood), (0.24, 0.36, _town), (0.36, 0.52, _wood),
        (0.52, 0.60, _grandstand), (0.60, 0.72, _wood), (0.72, 0.82, _town), (0.82, 0.90, _wood),
        (0.90, 1.00, _grandstand),
    )  # fmt: skip
    _wood(canvas, 0, lap, rng, 0.5)
    for first, last, paint in stretches:
        paint(canvas, first * lap, last * lap, rng)
    for number, share in enumerate((0.10, 0.17, 0.39, 0.47, 0.65, 0.85)):
        canvas.sign(share * lap, 2.5, share * lap + 18, 7.5, _ADVERTS[number % len(_ADVERTS)])


@cache
def panel_pictures() -> Bytes:
    """RGBA as (layer, along, up), PX_PER_M."""
    length, height = panels()[:, 5].max() + 1, max(LAYER_HEIGHTS_M)
    pictures = []
    for paint in (_barriers, _spans, _backdrop):
        canvas = _Canvas(length, height)
        paint(canvas)
        pictures.append(np.asarray(canvas.image)[::-1].transpose(1, 0, 2))
    return np.ascontiguousarray(pictures)


@cache
def sky_picture() -> Bytes:
    """RGB as (bearing, tangent of elevation), SKY_PX_PER_RADIAN."""
    rng = np.random.default_rng(11)
    turn, top = 2 * np.pi, 0.5
    canvas = _Canvas(turn, top, SKY_PX_PER_RADIAN)
    for y in np.arange(0, top, 0.002):
        blend = min(1, y / 0.4) ** 0.7
        red, green, blue = (int(a + (b - a) * blend) for a, b in zip(HAZE, (62, 132, 226), strict=True))
        canvas.box(0, y, turn + 0.1, y + 0.003, (red, green, blue))
    canvas.oval(2.2, 0.29, 0.04, 0.04, (255, 248, 214))
    for x in np.arange(0.3, turn - 0.2, 0.44):
        y, size = rng.uniform(0.2, 0.35), rng.uniform(0.03, 0.055)
        for drop, colour in ((0.008, (206, 218, 238)), (0, (246, 248, 252))):
            for dx, dy in ((-1.6, 0), (-0.6, 0.3), (0.5, 0.4), (1.5, 0.05), (0, 0)):
                canvas.oval(x + dx * size, y + dy * size - drop, size, size * 0.42, colour)
    bearings = np.linspace(0, turn, 400)
    for base, relief, colour in ((0.12, 0.05, (138, 158, 198)), (0.05, 0.02, (112, 152, 158))):
        waves = np.arange(3, 40)[:, None]
        ridge = (np.sin(waves * bearings + rng.uniform(0, turn, waves.shape)) / waves).sum(0)
        ridge = np.maximum(base + relief * ridge / ridge.std(), 0.02)
        snow = np.minimum(ridge, 0.16 + 0.008 * np.sin(bearings * 60))
        for heights, paint in ((ridge, (236, 240, 250)), (snow, colour)):
            canvas.shape([(0, 0), *zip(bearings, heights, strict=True), (turn, 0)], paint)
    for x in rng.permutation(np.arange(0.05, 0.8, 0.035)):
        tower = _shade((112, 130, 168), rng.uniform(0.85, 1.25))
        canvas.box(x, 0, x + 0.042, rng.uniform(0.07, 0.24 - 0.35 * abs(x - 0.42)), tower)
    return np.ascontiguousarray(np.asarray(canvas.image)[::-1, :, :3].transpose(1, 0, 2))
