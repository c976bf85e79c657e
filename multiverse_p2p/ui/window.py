"""The window itself, and the events that mean the same on every screen."""

import contextlib
import os
import sys

import pygame
from pygame._sdl2 import controller

from ..matches.settings import Settings
from ..system.errors import MultiverseError
from .devices import Devices
from .sound import Speakers
from .text import forget_fonts

_ONE_VIEW = (896, 672)
_SPLIT_SCREEN = (1280, 480)


def _size_for(views: int) -> tuple[int, int]:
    return _SPLIT_SCREEN if views == 2 else _ONE_VIEW


def _switches_full_screen(event: pygame.Event) -> bool:
    if event.type != pygame.KEYDOWN:
        return False
    return event.key == pygame.K_F11 or (event.key == pygame.K_RETURN and bool(event.mod & pygame.KMOD_ALT))


class Window:
    def __init__(self, views: int, settings: Settings) -> None:
        os.environ.setdefault("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
        if sys.platform == "linux" and not os.environ.get("WAYLAND_DISPLAY"):
            os.environ.setdefault("SDL_VIDEODRIVER", "x11,kmsdrm")  # probing for Wayland prints an error of its own
        self._size = _size_for(views)
        self._full = bool(settings["full screen"])
        try:
            pygame.display.init()
            # With no screen, SDL quietly picks a driver that shows nothing.
            if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
                raise pygame.error("no screen was found")
            self.devices = Devices(settings)
            self._set_mode()
            controller.init()
        except pygame.error as error:
            pygame.quit()
            raise MultiverseError(
                f"there is no display to open a window on ({error}); use --headless to run without one (see --help)"
            ) from error
        pygame.display.set_caption("Multiverse P2P")
        pygame.font.init()
        self.settings = settings
        self.speakers = Speakers(settings["volume"] / 100)
        self.new_view = pygame.event.custom_type()

    def _set_mode(self) -> None:
        size = pygame.display.get_desktop_sizes()[0] if self._full else self._size
        pygame.display.set_mode(size, pygame.FULLSCREEN if self._full else pygame.RESIZABLE)

    @property
    def screen(self) -> pygame.Surface:
        surface = pygame.display.get_surface()
        assert surface
        return surface

    def fit(self, views: int) -> None:
        """Takes the shape for this many views, unless the player has chosen a size."""
        chosen = self._full or self.screen.size not in (_ONE_VIEW, _SPLIT_SCREEN)
        if not chosen and self.screen.size != _size_for(views):
            self._size = _size_for(views)
            self._set_mode()

    def switch_full_screen(self) -> None:
        if not self._full:
            self._size = self.screen.size
        self._full = not self._full
        self._set_mode()

    def wake(self) -> None:
        """From any thread: ends the wait in `events`."""
        with contextlib.suppress(pygame.error):  # the window has closed
            pygame.event.post(pygame.Event(self.new_view))

    def events(self, wait_ms: int) -> list[pygame.Event]:
        """Waits for one. Devices and full screen are dealt with here."""
        events = []
        for event in (pygame.event.wait(max(wait_ms, 1)), *pygame.event.get()):
            self.devices.handle(event)
            if _switches_full_screen(event):
                self.switch_full_screen()
            else:
                events.append(event)
        return events

    def close(self) -> None:
        forget_fonts()
        pygame.quit()
