"""Each seat's picture at the best quality that the machine has time for."""

import logging
import statistics
import threading
from collections import deque
from enum import IntEnum

import numpy as np
import pygame

from ..matches.view import View
from ..system import compiled
from ..system.errors import MultiverseError
from ..system.fixed import ONE, SEATS, TICK_RATE, Bytes
from ..worlds.bicubic import enlarged
from ..worlds.bundle import UPSAMPLER
from ..worlds.circuit.camera import HEIGHT, WIDTH
from ..worlds.circuit.upsampler.steady import Steadier
from ..worlds.upsampling import Upsampler, open_upsampler
from ..worlds.world import World
from .text import SEAT_COLOURS

log = logging.getLogger(__name__)
_GHOST_OPACITY, _GHOST_TINT = 0.6, np.array([190, 240, 255], np.float32)
_MOST_SMOOTHED_WIDTH = 1440  # beyond this, whole pixels are repeated, which is far cheaper
_LATE, _EASY = 0.8 / TICK_RATE, 0.4 / TICK_RATE


class Quality(IntEnum):
    BLOCKS = 0
    PLAIN = 1  # bicubic
    SHARP = 2  # the upsampler


class Governor:
    """Watches how long frames take by the clock, so time that the match takes from a shared core counts too."""

    def __init__(self) -> None:
        self.quality, self._times = Quality.SHARP, deque[float](maxlen=TICK_RATE)
        self._retry_at, self._patience_s = 0.0, 4.0

    def took(self, seconds: float, now: float) -> None:
        self._times.append(seconds)
        if len(self._times) < TICK_RATE and (sum(self._times) < 1 or len(self._times) < 2):
            return
        usual = statistics.median(self._times)
        if usual > _LATE and self.quality > Quality.BLOCKS:
            self.quality, self._retry_at = Quality(self.quality - 1), now + self._patience_s
            self._patience_s *= 4  # so that a machine on the edge does not keep switching
            self._times.clear()
        elif usual < _EASY and self.quality < Quality.SHARP and now > self._retry_at:
            self.quality = Quality(self.quality + 1)
            self._times.clear()


def _surface(picture: Bytes, like: pygame.Surface) -> pygame.Surface:
    surface = pygame.Surface(picture.shape[1::-1], 0, like)
    surface.blit(pygame.image.frombuffer(np.ascontiguousarray(picture).data, surface.size, "RGB"))
    return surface


def _stretch(screen: pygame.Surface, area: pygame.Rect, picture: pygame.Surface, smooth: bool) -> None:
    if smooth and area.width <= _MOST_SMOOTHED_WIDTH and screen.get_bitsize() >= 24:
        pygame.transform.smoothscale(picture, area.size, screen.subsurface(area))
        return
    if smooth and screen.get_bitsize() >= 24:
        picture = pygame.transform.smoothscale(picture, (area.width // 2, area.height // 2))
    pygame.transform.scale(picture, area.size, screen.subsurface(area))


class Pictures:
    def __init__(self, world: World, setting: str) -> None:
        """`setting` is "auto" or a quality's name."""
        self.world = world
        self.upsampler: Upsampler | None = None
        self._governor, self.show_raw, self.preparing, self._loading = Governor(), False, False, False
        self._fixed = None if setting == "auto" else Quality[setting.upper()]
        self._steady, self._closed = Steadier(world), threading.Event()
        self._kept: tuple[object, list[pygame.Surface]] = None, []

    @property
    def quality(self) -> Quality:
        wanted = self._governor.quality if self._fixed is None else self._fixed
        return min(wanted, Quality.SHARP if self.upsampler else Quality.PLAIN)

    def took(self, seconds: float, now: float) -> None:
        """A frame of a race. Those that shared the core with the upsampler's loading say nothing of the machine."""
        if not self._loading:
            self._governor.took(seconds, now)

    def load_in_background(self, for_ghost: bool = False) -> None:
        """The race does not wait. Multiverse's upsampler takes seconds a frame on a CPU, so it must be asked for."""
        on_cpu = self.world.backend.name in ("cpu", "numpy") or str(getattr(self.world.backend, "device", "")) == "cpu"
        if for_ghost or self._fixed is Quality.SHARP or (self._fixed is None and (self.world.exact or not on_cpu)):
            self._loading = True
            # Exit waits for ours, which takes a second. Multiverse's may take minutes to build.
            threading.Thread(target=self._load, name="upsampler", daemon=not self.world.exact).start()

    def _load(self) -> None:
        while UPSAMPLER in self.world.bundle.files and compiled.under_way(compiled.PICTURE):
            self.preparing = True
            if self._closed.wait(0.3):
                return
        try:
            self.upsampler = open_upsampler(self.world)
        except MultiverseError as error:
            log.warning("%s; the picture stays plain", error)
        self.preparing = self._loading = False

    def close(self) -> None:
        self._closed.set()

    def _sharp(self, upsampler: Upsampler, view: View, frame: Bytes) -> list[Bytes]:
        try:
            return upsampler(view.state, frame, view.seats)
        except MultiverseError as error:
            log.warning("%s; the picture is plain from here on", error)
            self.upsampler = None
            return self._pictures(view, frame, Quality.PLAIN)

    def _pictures(self, view: View, frame: Bytes, quality: Quality) -> list[Bytes]:
        if quality is Quality.SHARP and self.upsampler:
            return self._sharp(self.upsampler, view, frame)
        views = [frame[3 * seat : 3 * seat + 3] for seat in view.seats]
        return [enlarged(raw, 4) if quality is Quality.PLAIN else raw.transpose(1, 2, 0) for raw in views]

    def _haunt(self, picture: Bytes, view: View, seat: int) -> Bytes:
        """The ghost is the detail map's own car, laid over the finished picture."""
        ghost = getattr(self.upsampler, "ghost", None)
        if view.ghost is None or ghost is None:
            return picture
        layer = ghost(view.state, seat, view.ghost)
        layer = layer[:: len(layer) // len(picture), :: len(layer) // len(picture)]
        rows, columns = np.nonzero(layer[..., 3] < 0.9)
        colour, cover = layer[rows, columns, :3], 1 - layer[rows, columns, 3:]
        # It fades out as it closes on our own car, which it would otherwise hide.
        distance_m = np.hypot(*(view.ghost - view.state.poses[seat])[:2]) / ONE
        opacity, picture = _GHOST_OPACITY * min(1, 0.3 + distance_m / 6), picture.copy()
        paint = 1.2 * colour.mean(1, keepdims=True) + 0.4 * _GHOST_TINT * cover
        picture[rows, columns] = (picture[rows, columns] * (1 - opacity * cover) + opacity * paint).clip(0, 255)
        return picture

    def draw(self, screen: pygame.Surface, areas: list[pygame.Rect], view: View) -> None:
        quality = self.quality
        key = view.state, view.seats, quality
        if key != self._kept[0]:  # a pause or a menu shows one state many times
            pictures = zip(self._pictures(view, self._steady(view.state), quality), view.seats, strict=True)
            self._kept = key, [_surface(self._haunt(picture, view, seat), screen) for picture, seat in pictures]
        for area, surface in zip(areas, self._kept[1], strict=True):
            if (fitted := surface.get_rect().fit(area)).height < area.height - 2:  # Multiverse's picture is wider
                screen.fill((0, 0, 0), area)
                area = fitted
            _stretch(screen, area, surface, quality > Quality.BLOCKS)
        if self.show_raw:
            self._draw_raw(screen, areas[0].union(areas[-1]), view)

    @staticmethod
    def _draw_raw(screen: pygame.Surface, whole: pygame.Rect, view: View) -> None:
        """The model's own two frames, pixel for pixel."""
        zoom = max(1, min(whole.height // (3 * HEIGHT), whole.width // (4 * WIDTH)))
        for seat in range(SEATS):
            raw = _surface(view.state.frame[3 * seat : 3 * seat + 3].transpose(1, 2, 0), screen)
            place = pygame.Rect(
                whole.centerx + (seat - 1) * (WIDTH * zoom + 6) + 3, whole.top + 6, WIDTH * zoom, HEIGHT * zoom
            )
            pygame.draw.rect(screen, SEAT_COLOURS[seat], place.inflate(6, 6))
            screen.blit(pygame.transform.scale_by(raw, zoom), place)
