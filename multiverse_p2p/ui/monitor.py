"""The plain window of an environment whose render_mode is "human"."""

import pygame

from ..system.fixed import TICK_RATE, Bytes

_LEAST_HEIGHT = 384


class Monitor:
    def __init__(self) -> None:
        pygame.display.init()
        self._window: pygame.Window | None = None
        self._clock = pygame.Clock()

    def show(self, picture: Bytes) -> None:
        """It waits for the next tick's time."""
        surface = pygame.surfarray.make_surface(picture.swapaxes(0, 1))
        surface = pygame.transform.scale_by(surface, max(_LEAST_HEIGHT // surface.height, 1))
        self._window = self._window or pygame.Window("Multiverse P2P", surface.size)
        self._window.get_surface().blit(surface)
        self._window.flip()
        pygame.event.pump()
        self._clock.tick(TICK_RATE)

    def close(self) -> None:
        if self._window:
            self._window.destroy()
