"""Drawing views with no window, for a video."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import pygame

from ..matches.facts.view import CourseView, RaceView, View
from ..matches.loops.viewer import ReplayMatch
from ..system.fixed import TICK_RATE, Bytes
from ..worlds.angles import Angle
from ..worlds.world import AnyWorld
from . import hud, words
from .hud import grid_of
from .pictures import Pictures
from .soundtrack import Soundtrack
from .text import Row, panel

_RUN_UP_TICKS = 10 * TICK_RATE  # for the gap, which is measured from where the leader has been


class Film:
    def __init__(self, world: AnyWorld, height: int, views: int, hud: bool, plain: bool, sound: bool = False) -> None:
        pygame.font.init()
        height -= height % 6  # so that both sides are even, as video needs
        size = world.abilities.picture_size
        columns, rows = grid_of(views)
        self._screen = pygame.Surface((height * size.columns // size.rows * columns // rows // 2 * 2, height), 0, 32)
        self.soundtrack = Soundtrack() if sound and world.abilities.cars else None
        self._figures = hud
        self._credit = words.credit(world.bundle)
        self._pictures = Pictures(world, "plain" if plain else "sharp")
        self._pictures.load_scaler()
        if not plain:
            self._pictures.painter.load_sharp()

    def draw(self, view: View) -> None:
        hud.draw(self._screen, self._pictures, view, figures=self._figures)

    def shoot(self, view: View) -> Bytes:
        """It has the world's credit even with no HUD, since a licence may ask for that wherever the picture goes."""
        self.draw(view)
        if self.soundtrack:
            self.soundtrack.hear(view)
        panel(self._screen, hud.panes(self._screen, view)[-1], [Row(self._credit, 0.032)], "midtop", share=0.42)
        pixels = np.frombuffer(pygame.image.tobytes(self._screen, "RGB"), np.uint8)
        return pixels.reshape(self._screen.height, -1, 3)


def frames_of(
    match: ReplayMatch, film: Film, ticks: range, tell: Callable[[], object], angle: Angle = Angle.CHASE
) -> Iterator[Bytes]:
    """`tell` is called after each one."""
    for tick in range(max(match.ticks.start, ticks.start - _RUN_UP_TICKS), ticks.start):
        match.seek(tick)
    for tick in ticks:
        match.seek(tick)
        view = match.view
        assert isinstance(view, CourseView)
        if isinstance(view, RaceView):
            view = replace(view, moving=True)
        yield film.shoot(replace(view, playback=None, angles=dict.fromkeys(view.seats, angle)))
        tell()
