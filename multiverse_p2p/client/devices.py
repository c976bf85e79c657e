"""Keyboards and gamepads. The window feeds events in; the match loop reads controls out, once a tick."""

import math
import threading
from dataclasses import dataclass, field
from typing import NamedTuple

import pygame
from pygame._sdl2 import controller

from ..world.controls import Controls
from ..world.state import State

_DEAD_ZONE = 0.12
_HYSTERESIS = 0.65  # of a level: a trembling stick would cause a rollback every tick
_STEER_RAMP = 1.0  # levels a tick while a key is held; letting go centres at once


class Keys(NamedTuple):
    throttle: int
    brake: int
    left: int
    right: int
    respawn: int


WASD = Keys(pygame.K_w, pygame.K_s, pygame.K_a, pygame.K_d, pygame.K_r)
ARROWS = Keys(pygame.K_UP, pygame.K_DOWN, pygame.K_LEFT, pygame.K_RIGHT, pygame.K_BACKSPACE)
_BUTTONS = Keys(
    pygame.CONTROLLER_BUTTON_A,
    pygame.CONTROLLER_BUTTON_X,
    pygame.CONTROLLER_BUTTON_DPAD_LEFT,
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT,
    pygame.CONTROLLER_BUTTON_Y,
)
_AXES = (pygame.CONTROLLER_AXIS_TRIGGERRIGHT, pygame.CONTROLLER_AXIS_TRIGGERLEFT, pygame.CONTROLLER_AXIS_LEFTX)


@dataclass
class _Device:
    held: set[int] = field(default_factory=set)
    tapped: set[int] = field(default_factory=set)  # so that a press shorter than a tick still counts
    axes: dict[int, float] = field(default_factory=dict)  # only those that have moved

    def press(self, button: int, down: bool) -> None:
        if down:
            self.held.add(button)
            self.tapped.add(button)
        else:
            self.held.discard(button)

    def read(self, keys: Keys) -> list[bool]:
        pressed = [key in self.held or key in self.tapped for key in keys]
        self.tapped -= set(keys)
        return pressed


class Devices:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keyboard = _Device()
        self._pads: dict[int, _Device] = {}
        self._opened: dict[int, controller.Controller] = {}  # SDL reports only the pads that are held open

    def handle(self, event: pygame.Event) -> None:
        with self._lock:
            if event.type in (pygame.KEYDOWN, pygame.KEYUP):
                self._keyboard.press(event.key, event.type == pygame.KEYDOWN)
            elif event.type == pygame.WINDOWFOCUSLOST:
                self._keyboard = _Device()
            elif event.type == pygame.CONTROLLERDEVICEADDED:
                self._open(event.device_index)
            elif event.type == pygame.CONTROLLERDEVICEREMOVED:
                self._pads.pop(event.instance_id, None)
                self._opened.pop(event.instance_id, None)
            elif event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
                pad = self._pads.setdefault(event.instance_id, _Device())
                pad.press(event.button, event.type == pygame.CONTROLLERBUTTONDOWN)
            elif event.type == pygame.CONTROLLERAXISMOTION:
                self._pads.setdefault(event.instance_id, _Device()).axes[event.axis] = event.value / 32767

    def _open(self, index: int) -> None:
        try:
            pad = controller.Controller(index)
            instance = pad.as_joystick().get_instance_id()
        except RuntimeError:  # the base of both of pygame's error types
            return  # unplugged again already
        self._opened[instance] = pad
        self._pads.setdefault(instance, _Device())

    def read(self, seat: int | None) -> tuple[list[bool], list[float]]:
        """Buttons in the order of Keys, then throttle, brake and stick. With no seat, every device counts."""
        with self._lock:
            layouts, pads = [WASD, ARROWS], list(self._pads.values())
            if seat is not None:  # the first pad goes to Blue, which leaves Orange the keyboard
                layouts, pads = [layouts[seat]], pads[1 - seat :: 2]
            buttons = [self._keyboard.read(keys) for keys in layouts] + [pad.read(_BUTTONS) for pad in pads]
            axes = [max((pad.axes.get(axis, 0.0) for pad in pads), key=abs, default=0.0) for axis in _AXES]
        return [any(column) for column in zip(*buttons, strict=True)], axes


def _level(position: float, top: int, held: int) -> int:
    exact = math.copysign(min(max(abs(position) - _DEAD_ZONE, 0) / (0.97 - _DEAD_ZONE), 1), position) * top
    return held if abs(exact - held) < _HYSTERESIS else round(exact)


class Human:
    def __init__(self, devices: Devices, seat: int | None) -> None:
        self._devices, self._seat = devices, seat
        self._analogue, self._wheel = [0, 0, 0], 0.0

    def __call__(self, state: State) -> Controls:
        (go, stop, left, right, respawn), axes = self._devices.read(self._seat)
        self._analogue = [_level(*reading) for reading in zip(axes, (10, 10, 5), self._analogue, strict=True)]
        throttle, brake, stick = self._analogue
        way = right - left
        self._wheel = way * min(max(self._wheel * way, 0) + _STEER_RAMP, 5)
        return Controls(
            10 if go else max(throttle, 0), 10 if stop else max(brake, 0), round(self._wheel) or stick, respawn
        )
