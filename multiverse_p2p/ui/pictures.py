"""Each seat's picture at the best quality that the machine has time for."""

import logging
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pygame

from ..matches.facts.view import View
from ..system.errors import MultiverseError
from ..system.fixed import TICK_RATE, Bytes
from ..worlds.painter import Quality
from ..worlds.protocols import LatentWorld
from ..worlds.world import AnyWorld

log = logging.getLogger(__name__)
_MOST_SMOOTHED_WIDTH = 1440  # beyond this, whole pixels are repeated, which is far cheaper
_LATE_S = 0.8 / TICK_RATE
_EASY_S = 0.4 / TICK_RATE


class Governor:
    """Watches how long frames take by the clock, so time that the match takes from a shared core counts too."""

    def __init__(self) -> None:
        self.quality = Quality.SHARP
        self._times_s: deque[float] = deque(maxlen=TICK_RATE)
        self._retry_at = 0.0
        self._patience_s = 4.0

    def took(self, seconds: float, now: float, frames_wanted: int = 1) -> None:
        """Frames between ticks come before the sharp picture, and after the plain one."""
        times_s = self._times_s
        times_s.append(seconds)
        enough = len(times_s) == TICK_RATE or (len(times_s) >= 2 and sum(times_s) >= 1)
        if not enough:
            return
        usual_s = statistics.median(times_s)
        late_s = _LATE_S / frames_wanted if self.quality is Quality.SHARP else _LATE_S
        easy_s = _EASY_S / frames_wanted if self.quality is Quality.PLAIN else _EASY_S
        if usual_s > late_s and self.quality > Quality.BLOCKS:
            self.quality = Quality(self.quality - 1)
            self._retry_at = now + self._patience_s
            self._patience_s *= 4  # so that a machine on the edge does not keep switching
            times_s.clear()
        elif usual_s < easy_s and self.quality < Quality.SHARP and now > self._retry_at:
            self.quality = Quality(self.quality + 1)
            times_s.clear()


def _surface(picture: Bytes, like: pygame.Surface) -> pygame.Surface:
    rows, columns, _ = picture.shape
    surface = pygame.Surface((columns, rows), 0, like)
    surface.blit(pygame.image.frombuffer(np.ascontiguousarray(picture).data, surface.size, "RGB"))
    return surface


def _smoothscale(picture: pygame.Surface, target: pygame.Surface) -> None:
    pygame.transform.smoothscale(picture, target.size, target)


def _fixed_quality(setting: str) -> Quality | None:
    return None if setting == "auto" else Quality[setting.upper()]


def subject_of(view: View) -> object:
    """Views that have the same one have the same pictures."""
    return view.state, view.seats, view.angles


class Painted(NamedTuple):
    view: View
    quality: Quality
    pictures: list[Bytes]
    took_s: float
    subject: object = None  # for whoever asked


class Pictures:
    def __init__(self, world: AnyWorld, setting: str) -> None:
        """`setting` is "auto" or a quality's name."""
        self.world = world
        self.painter = world.painter()
        self.show_inner = False  # F2
        self.waiting_for_compiler = False
        self._governor = Governor()
        self._fixed_quality = _fixed_quality(setting)
        self._loading = False
        self._sharp_failed = False
        self._closed = threading.Event()
        self._painting = threading.Lock()
        self._painted: Painted | None = None  # what the surfaces show
        self._given = False  # it was painted elsewhere, so its quality is not for us to mend
        self._surfaces: list[pygame.Surface] = []
        self._smoothscale: Callable[[pygame.Surface, pygame.Surface], None] = _smoothscale

    @property
    def quality(self) -> Quality:
        wanted = self._governor.quality if self._fixed_quality is None else self._fixed_quality
        if self.painter.sharp_ready and not self._sharp_failed:
            return wanted
        return min(wanted, Quality.PLAIN)

    def follow(self, setting: str) -> None:
        """The setting may change in mid-race."""
        if _fixed_quality(setting) != self._fixed_quality:
            self._fixed_quality = _fixed_quality(setting)
            if not (self._loading or self.painter.sharp_ready):
                self.load_in_background()

    def took(self, seconds: float, now: float, frames_wanted: int = 1) -> None:
        """A frame of a race. Those that shared the core with the painter's loading say nothing of the machine."""
        if not self._loading:
            self._governor.took(seconds, now, frames_wanted)

    def load_in_background(self, for_ghost: bool = False) -> None:
        """The race does not wait for the sharp picture, or for the scaler."""
        threading.Thread(target=self.load_scaler, name="scaler").start()
        by_default = self._fixed_quality is None and self.painter.sharp_by_default
        if for_ghost or by_default or self._fixed_quality is Quality.SHARP:
            self._loading = True
            # Exit waits for an exact world's painter, which takes a second. Multiverse's may take minutes to build.
            threading.Thread(target=self._load, name="painter", daemon=not self.world.abilities.exact).start()

    def load_scaler(self) -> None:
        """A faster one than pygame's, in a world that needs numba anyway."""
        if isinstance(self.world, LatentWorld):
            from . import scaler

            scaler.compile_now()
            self._smoothscale = scaler.smoothscale

    def _load(self) -> None:
        while self.painter.waits_for_compiler():
            self.waiting_for_compiler = True
            if self._closed.wait(0.3):
                return
        try:
            self.painter.load_sharp()
        except MultiverseError as error:
            log.warning("%s; the picture stays plain", error)
        self.waiting_for_compiler = False
        self._loading = False

    def close(self) -> None:
        self._closed.set()

    def _paint(self, view: View, quality: Quality) -> list[Bytes]:
        self.painter.aim(view.angles)
        try:
            return self.painter.paint(view.state, view.seats, quality, view.ghost)
        except MultiverseError as error:
            if quality is not Quality.SHARP:
                raise
            log.warning("%s; the picture is plain from here on", error)
            self._sharp_failed = True
            return self._paint(view, Quality.PLAIN)

    def paint(self, view: View) -> Painted:
        """From any thread."""
        with self._painting:
            began = time.perf_counter()
            quality = self.quality
            pictures = self._paint(view, quality)
            return Painted(view, quality, pictures, time.perf_counter() - began)

    def hang(self, screen: pygame.Surface, painted: Painted, given: bool = True) -> None:
        """Drawing its view then needs no painting."""
        if self._painted is None or painted.pictures is not self._painted.pictures:
            self._surfaces = [_surface(picture, screen) for picture in painted.pictures]
        self._painted = painted
        self._given = given

    def _update(self, screen: pygame.Surface, view: View) -> Quality:
        """A pause or a menu shows one state many times."""
        painted = self._painted
        same = painted is not None and subject_of(painted.view) == subject_of(view)
        if painted is None or not same or not (self._given or painted.quality is self.quality):
            painted = self.paint(view)
            self.hang(screen, painted, given=False)
        return painted.quality

    def _stretch(self, screen: pygame.Surface, area: pygame.Rect, picture: pygame.Surface, smooth: bool) -> None:
        smooth = smooth and screen.get_bitsize() >= 24
        if smooth and area.width <= _MOST_SMOOTHED_WIDTH:
            self._smoothscale(picture, screen.subsurface(area))
            return
        if smooth:
            picture = pygame.transform.smoothscale(picture, (area.width // 2, area.height // 2))
        pygame.transform.scale(picture, area.size, screen.subsurface(area))

    def cover(self, screen: pygame.Surface, view: View) -> None:
        """Behind a page: the first seat's picture, cropped to fill the window."""
        quality = self._update(screen, replace(view, seats=view.seats[:1]))
        picture = self._surfaces[0]
        crop = screen.get_rect().fit(picture.get_rect()).clip(picture.get_rect())
        if crop.width and crop.height:
            self._stretch(screen, screen.get_rect(), picture.subsurface(crop), smooth=quality > Quality.BLOCKS)

    def draw(self, screen: pygame.Surface, areas: list[pygame.Rect], view: View) -> None:
        quality = self._update(screen, view)
        for area, surface in zip(areas, self._surfaces, strict=True):
            fitted = surface.get_rect().fit(area)
            if fitted.height < area.height - 2:  # Multiverse's picture is wider
                screen.fill((0, 0, 0), area)
                area = fitted
            self._stretch(screen, area, surface, smooth=quality > Quality.BLOCKS)

    def stages(self, screen: pygame.Surface, view: View) -> list[tuple[str, pygame.Surface]]:
        """How the first seat's picture was made, for the F2 panel. Each has its label."""
        self._update(screen, view)
        seat = view.seats[0]
        with self._painting:
            exhibits = self.painter.exhibits(view.state, seat)
        made = [(label, _surface(picture, screen)) for label, picture in exhibits]
        return [*made, (f"Picture: {view.names[seat]}", self._surfaces[0])]
