"""The window itself, and the events that mean the same on every screen."""

import contextlib
import os
import sys

import pygame
from pygame._sdl2 import controller

from ..matches.setup.settings import Settings
from ..system.errors import MultiverseError
from .devices import Devices
from .sound import Speakers
from .text import forget_fonts

_ONE_VIEW = (896, 672)
_SPLIT_SCREEN = (1280, 480)
_FURNITURE = 90  # points of a desktop's height, for a title bar and a task bar
_USUAL_DISPLAY_RATE = 60
_MOUSE_EVENTS = (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP)


def _switches_full_screen(event: pygame.Event) -> bool:
    if event.type != pygame.KEYDOWN:
        return False
    return event.key == pygame.K_F11 or (event.key == pygame.K_RETURN and bool(event.mod & pygame.KMOD_ALT))


class Window:
    def __init__(self, views: int, settings: Settings) -> None:
        os.environ.setdefault("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
        # Or Windows stretches the window on a scaled display, and blurs its text. Sizes are then in points.
        os.environ.setdefault("SDL_WINDOWS_DPI_SCALING", "1")
        if sys.platform == "linux" and not os.environ.get("WAYLAND_DISPLAY"):
            os.environ.setdefault("SDL_VIDEODRIVER", "x11,kmsdrm")  # probing for Wayland prints an error of its own
        self._full = False
        try:
            pygame.display.init()
            # With no screen, SDL quietly picks a driver that shows nothing.
            if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
                raise pygame.error("no screen was found")
            if pygame.display.get_driver() == "x11":  # or each frame goes through OpenGL, which may be software too
                os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
            self.devices = Devices(settings)
            self._window = pygame.Window("Multiverse P2P", _ONE_VIEW, resizable=True, allow_high_dpi=True, hidden=True)
            self._window.size = self._size_for(views)
            self._given_size = self._window.size
            self._window.position = pygame.WINDOWPOS_CENTERED
            self._window.show()
            if settings["full screen"]:
                self.switch_full_screen()
            controller.init()
        except pygame.error as error:
            pygame.quit()
            raise MultiverseError(
                f"there is no display to open a window on ({error}); use --headless to run without one (see --help)"
            ) from error
        pygame.font.init()
        self.settings = settings
        self.speakers = Speakers(settings["volume"] / 100)
        self.new_view = pygame.event.custom_type()

    @property
    def screen(self) -> pygame.Surface:
        return self._window.get_surface()

    @property
    def display_rate(self) -> int:
        """Of the fastest display. One that does not say is taken for the usual."""
        return max(pygame.display.get_desktop_refresh_rates(), default=0) or _USUAL_DISPLAY_RATE

    def is_input(self, event: pygame.Event) -> bool:
        """Whether it comes from the player or the desktop, and not from the clock or from `wake`."""
        return event.type not in (pygame.NOEVENT, self.new_view)

    def flip(self) -> None:
        self._window.flip()

    def fit(self, views: int) -> None:
        """Takes the shape for this many views, unless the player has chosen a size."""
        if not self._full and self._window.size == self._given_size != self._size_for(views):
            self._given_size = self._size_for(views)
            self._window.size = self._given_size

    @property
    def _pixels_per_point(self) -> float:
        return self.screen.width / max(self._window.size[0], 1)

    def _size_for(self, views: int) -> tuple[int, int]:
        """In points, and no larger than the desktop has room for."""
        desktop = pygame.Vector2(pygame.display.get_desktop_sizes()[0])
        if sys.platform == "win32":  # SDL 2 gives a desktop's size in pixels there, and in points elsewhere
            desktop /= self._pixels_per_point
        width, height = _SPLIT_SCREEN if views == 2 else _ONE_VIEW
        scale = min(desktop.x / width, max(desktop.y - _FURNITURE, desktop.y / 2) / height, 1)
        return round(width * scale), round(height * scale)

    @property
    def full_screen(self) -> bool:
        return self._full

    def switch_full_screen(self) -> None:
        """The window stays the same one, so the keys that are held stay held."""
        self._full = not self._full
        if self._full:
            self._window.set_fullscreen(desktop=True)
        else:
            self._window.set_windowed()

    def change(self, changes: dict[str, str | None]) -> None:
        """Settings: at once, and saved."""
        try:
            self.settings.change(changes)
        finally:
            self.devices.rebind()
            if "full screen" in changes and self.settings["full screen"] != self._full:
                self.switch_full_screen()
            if "volume" in changes:
                self.speakers = self.speakers.at_volume(self.settings["volume"] / 100)
                self.speakers.beep()

    def set_in_menu(self, in_menu: bool, repeat_keys: bool = False) -> None:
        self.devices.in_menu = in_menu
        pygame.key.set_repeat(*((300, 50) if in_menu or repeat_keys else (0, 0)))

    def wake(self) -> None:
        """From any thread: ends the wait in `events`."""
        with contextlib.suppress(pygame.error):  # the window has closed
            pygame.event.post(pygame.Event(self.new_view))

    def _to_pixels(self, event: pygame.Event) -> None:
        """SDL gives the mouse in points, and pages are laid out in the screen's pixels."""
        pixels_per_point = self._pixels_per_point
        event.pos = tuple(round(part * pixels_per_point) for part in event.pos)
        if hasattr(event, "rel"):
            event.rel = tuple(round(part * pixels_per_point) for part in event.rel)

    def events(self, wait_ms: int) -> list[pygame.Event]:
        """Waits for one. Devices and full screen are dealt with here."""
        events = []
        for event in (pygame.event.wait(max(wait_ms, 1)), *pygame.event.get()):
            if event.type in _MOUSE_EVENTS:
                self._to_pixels(event)
            self.devices.handle(event)
            if _switches_full_screen(event):
                self.switch_full_screen()
            else:
                events.append(event)
        return events

    def close(self) -> None:
        forget_fonts()
        self._window.destroy()
        pygame.quit()
