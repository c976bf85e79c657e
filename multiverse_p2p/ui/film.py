"""Drawing views with no window, for a video."""

import numpy as np
import pygame

from ..matches.view import View
from ..system.fixed import Bytes
from ..worlds.circuit.camera import HEIGHT, WIDTH
from ..worlds.upsampling import open_upsampler
from ..worlds.world import World
from . import hud
from .pictures import Pictures


class Film:
    def __init__(self, world: World, height: int, views: int, hud: bool, plain: bool) -> None:
        pygame.font.init()
        height -= height % 6  # so that both sides are even, as video needs
        self._screen, self._figures = pygame.Surface((height * WIDTH // HEIGHT * views, height), 0, 32), hud
        self._pictures = Pictures(world, "sharp")
        self._pictures.upsampler = None if plain else open_upsampler(world)

    def shoot(self, view: View) -> Bytes:
        hud.draw(self._screen, self._pictures, view, figures=self._figures)
        return np.frombuffer(pygame.image.tobytes(self._screen, "RGB"), np.uint8).reshape(self._screen.height, -1, 3)
