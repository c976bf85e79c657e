"""The window and its event loop.

The match runs in a thread of its own, since the event loop blocks while a window is dragged on Windows.
"""

import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pygame
from pygame._sdl2 import controller

from ..errors import MultiverseError
from . import hud
from .devices import Devices
from .match import Command, Match

_KEY_COMMANDS = {
    pygame.K_p: Command.PAUSE,
    pygame.K_RETURN: Command.REMATCH,
    pygame.K_KP_ENTER: Command.REMATCH,
    pygame.K_TAB: Command.SWITCH_SEAT,
}
_CONFIRM_S = 2
_RESULTS_S = 3  # how long an unattended window shows them


class Window:
    def __init__(self, views: int) -> None:
        os.environ.setdefault("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")
        if sys.platform == "linux" and not os.environ.get("WAYLAND_DISPLAY"):
            os.environ.setdefault("SDL_VIDEODRIVER", "x11,kmsdrm")  # probing for Wayland prints an error of its own
        try:
            pygame.display.init()
            # With no screen, SDL quietly picks a driver that shows nothing.
            if pygame.display.get_driver() in ("offscreen", "dummy") and not os.environ.get("SDL_VIDEODRIVER"):
                raise pygame.error("no screen was found")
            size = (896, 672) if views == 1 else (1280, 480)
            pygame.display.set_mode(size, pygame.RESIZABLE)
            controller.init()
        except pygame.error as error:
            pygame.quit()
            raise MultiverseError(
                f"there is no display to open a window on ({error}); use --headless to run without one"
            ) from error
        pygame.display.set_caption("Multiverse P2P")
        pygame.font.init()
        self.devices = Devices()
        self._new_view = pygame.event.custom_type()
        self._show_network, self._escaped_at = False, float("-inf")

    def close(self) -> None:
        hud.forget_fonts()
        pygame.quit()

    def _play(self, match: Match, stop: threading.Event, attended: bool) -> None:
        done_at = float("inf")
        while not stop.is_set() and time.perf_counter() - done_at < _RESULTS_S:
            if match.pump():
                pygame.event.post(pygame.Event(self._new_view))
            done_at = min(done_at, time.perf_counter()) if match.done and not attended else float("inf")

    def _handle(self, event: pygame.Event, match: Match, stop: threading.Event) -> None:
        self.devices.handle(event)
        if event.type == pygame.QUIT:
            stop.set()
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE:
            if not match.view.racing or time.perf_counter() - self._escaped_at < _CONFIRM_S:
                stop.set()
            self._escaped_at = time.perf_counter()
        elif event.type == pygame.KEYDOWN:
            self._show_network ^= event.key == pygame.K_F3
            if event.key in _KEY_COMMANDS:
                match.commands.put(_KEY_COMMANDS[event.key])
        elif event.type == pygame.CONTROLLERBUTTONDOWN and event.button == pygame.CONTROLLER_BUTTON_START:
            match.commands.put(Command.REMATCH if match.view.results else Command.PAUSE)

    def run(self, match: Match, stop: threading.Event, keys_hint: str, attended: bool) -> None:
        """Show the match until the player leaves or, if nobody attends it, until it is done."""
        with ThreadPoolExecutor(1, "match") as pool:
            playing = pool.submit(self._play, match, stop, attended)
            try:
                while not playing.done():
                    events = [pygame.event.wait(100), *pygame.event.get()]
                    for event in events:
                        self._handle(event, match, stop)
                    if any(event.type in (self._new_view, pygame.NOEVENT, pygame.WINDOWEXPOSED) for event in events):
                        self._draw(match, keys_hint)
            finally:
                stop.set()
            playing.result()

    def _draw(self, match: Match, keys_hint: str) -> None:
        view, screen = match.view, pygame.display.get_surface()
        assert screen
        hint = keys_hint if view.state.tick == 0 else ""
        if view.racing and time.perf_counter() - self._escaped_at < _CONFIRM_S:
            hint = "Esc again leaves the race"
        hud.draw(screen, match.race.world.track, view, hint, self._show_network)
        pygame.display.flip()
