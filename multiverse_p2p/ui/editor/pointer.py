"""One pointer for the mouse and the gamepad, so that each can do all that the other can."""

import math

import pygame

from .chart import Pixel, Viewport

_DEAD_ZONE = 0.2
_HEIGHTS_PER_S = 0.9  # of the map, with a stick pushed fully over
_ZOOM_PER_S = 4.0
_UNTOUCHED = (16383, 16384)  # what some pads report for a trigger until it is first pulled


class Pointer:
    def __init__(self, place: Pixel) -> None:
        self.place = place
        self.by_pad = False  # whether a gamepad was used last
        self._axes: dict[int, float] = {}

    def handle(self, event: pygame.Event) -> None:
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            self.place = event.pos
            self.by_pad = False
        elif event.type == pygame.CONTROLLERBUTTONDOWN:
            self.by_pad = True
        elif event.type == pygame.CONTROLLERAXISMOTION and event.value not in _UNTOUCHED:
            self._axes[event.axis] = event.value / 32767
        elif event.type == pygame.CONTROLLERDEVICEREMOVED:
            self.let_go()

    def let_go(self) -> None:
        self._axes.clear()

    def _push(self, axis: int) -> float:
        """Squared, so that a light touch can place a point to the pixel."""
        value = self._axes.get(axis, 0.0)
        return math.copysign((max(abs(value) - _DEAD_ZONE, 0) / (1 - _DEAD_ZONE)) ** 2, value)

    def follow_sticks(self, view: Viewport, bounds: pygame.Rect, seconds: float) -> bool:
        """The left one moves the pointer, the right one the map, and the triggers zoom. False if all are at rest."""
        if not any(map(self._push, self._axes)):
            return False
        self.by_pad = True
        reach = _HEIGHTS_PER_S * view.area.height * seconds
        x = self.place[0] + reach * self._push(pygame.CONTROLLER_AXIS_LEFTX)
        y = self.place[1] + reach * self._push(pygame.CONTROLLER_AXIS_LEFTY)
        self.place = min(max(x, bounds.left), bounds.right - 1), min(max(y, bounds.top), bounds.bottom - 1)
        view.pan(reach * self._push(pygame.CONTROLLER_AXIS_RIGHTX), reach * self._push(pygame.CONTROLLER_AXIS_RIGHTY))
        closer = self._push(pygame.CONTROLLER_AXIS_TRIGGERRIGHT) - self._push(pygame.CONTROLLER_AXIS_TRIGGERLEFT)
        view.zoom(_ZOOM_PER_S ** (closer * seconds), self.place)
        return True
