"""Keyboards and gamepads. The window feeds events in; the match loop reads controls out, once a tick."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import pygame
from pygame._sdl2 import controller

from lockstep import plain

from ..matches.settings import ACTIONS, Settings
from ..worlds.controls import Controls
from ..worlds.state import State

_HYSTERESIS = 0.65  # of a level: a trembling stick would cause a rollback every tick
_TRIGGERS = (pygame.CONTROLLER_AXIS_TRIGGERRIGHT, pygame.CONTROLLER_AXIS_TRIGGERLEFT)
_AXES = (*_TRIGGERS, pygame.CONTROLLER_AXIS_LEFTX)
# Some pads report 0 for a trigger until it is first touched, and SDL maps that to exactly half way.
_UNTOUCHED = (16383, 16384)
_BUTTON_NAMES = "a b x y back guide start leftstick rightstick leftshoulder rightshoulder dpup dpdown dpleft dpright"
_BUTTONS = {name: number for number, name in enumerate(_BUTTON_NAMES.split())}  # SDL's names, in SDL's order
_KEY_ALIASES = {"enter": "return", "esc": "escape", "shift": "left shift", "ctrl": "left ctrl", "alt": "left alt"}


def _key_code(name: str) -> int:
    name = " ".join(name.replace("arrow", "").replace("_", " ").split()) or name
    return pygame.key.key_code(_KEY_ALIASES.get(name, name))


def _button_code(name: str) -> int:
    return _BUTTONS["".join(filter(str.isalpha, name)).replace("dpad", "dp")]


def _bindings(settings: Settings, prefix: str, code_of: Callable[[str], int], kind: str) -> list[int]:
    codes = []
    for key in (prefix + action for action in ACTIONS):
        try:
            codes.append(code_of(settings[key]))
        except (ValueError, KeyError):
            raise settings.error(key, f"'{plain(settings[key], 40)}' is not the name of {kind}") from None
    return codes


@dataclass
class _Device:
    slot: int = 0  # a pad that is plugged in again gets the one that it left
    held: set[int] = field(default_factory=set)
    tapped: set[int] = field(default_factory=set)  # so that a press shorter than a tick still counts
    axes: dict[int, float] = field(default_factory=dict)  # only those that have moved

    def press(self, button: int, down: bool) -> None:
        if down:
            self.held.add(button)
            self.tapped.add(button)
        else:
            self.held.discard(button)

    def read(self, buttons: list[int]) -> list[bool]:
        pressed = [button in self.held or button in self.tapped for button in buttons]
        self.tapped -= set(buttons)
        return pressed


class Devices:
    def __init__(self, settings: Settings) -> None:
        """pygame's display must be initialised, for the names of keys."""
        self.settings, self.in_menu = settings, False
        self.layouts = [_bindings(settings, prefix, _key_code, "a key") for prefix in ("", "second ")]
        self._buttons = _bindings(settings, "pad ", _button_code, f"a button ({_BUTTON_NAMES.replace(' ', ', ')})")
        self._lock = threading.Lock()
        self._keyboard = _Device()
        self._pads: dict[int, _Device] = {}
        self._gone: set[int] = set()  # SDL never uses an id twice, and may still have events for these
        self._opened: dict[int, controller.Controller] = {}  # SDL reports only the pads that are held open

    def drives(self, event: pygame.Event) -> bool:
        """Whether a player has bound this key, which then does nothing else."""
        return event.type == pygame.KEYDOWN and any(event.key in keys for keys in self.layouts)

    def _pad(self, instance: int) -> _Device:
        if instance in self._gone:
            return _Device()
        taken = {pad.slot for pad in self._pads.values()}
        return self._pads.setdefault(instance, _Device(next(slot for slot in count() if slot not in taken)))

    def handle(self, event: pygame.Event) -> None:
        with self._lock:
            if event.type in (pygame.KEYDOWN, pygame.KEYUP):
                self._keyboard.press(event.key, event.type == pygame.KEYDOWN and not self.in_menu)
            elif event.type == pygame.WINDOWFOCUSLOST:
                self._keyboard = _Device()
            elif event.type == pygame.CONTROLLERDEVICEADDED:
                self._open(event.device_index)
            elif event.type == pygame.CONTROLLERDEVICEREMOVED:
                self._gone.add(event.instance_id)
                self._pads.pop(event.instance_id, None)
                self._opened.pop(event.instance_id, None)
            elif event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
                down = event.type == pygame.CONTROLLERBUTTONDOWN and not self.in_menu
                self._pad(event.instance_id).press(event.button, down)
            elif event.type == pygame.CONTROLLERAXISMOTION and not (
                event.axis in _TRIGGERS and event.value in _UNTOUCHED
            ):
                self._pad(event.instance_id).axes[event.axis] = event.value / 32767

    def _open(self, index: int) -> None:
        try:
            pad = controller.Controller(index)
            instance = pad.as_joystick().get_instance_id()
        except RuntimeError:  # the base of both of pygame's error types
            return  # unplugged again already
        self._opened[instance] = pad
        self._pad(instance)

    def read(self, seat: int | None) -> tuple[list[bool], list[float]]:
        """Buttons in the order of ACTIONS, then throttle, brake and stick. With no seat, every device counts."""
        with self._lock:
            layouts, pads = self.layouts, list(self._pads.values())
            if seat is not None:  # the first pad goes to Blue, which leaves Orange the keyboard
                layouts, pads = [layouts[seat]], [pad for pad in pads if pad.slot % 2 != seat]
            buttons = [self._keyboard.read(keys) for keys in layouts] + [pad.read(self._buttons) for pad in pads]
            axes = [max((pad.axes.get(axis, 0.0) for pad in pads), key=abs, default=0.0) for axis in _AXES]
        live = not self.in_menu
        return [live and any(column) for column in zip(*buttons, strict=True)], [axis * live for axis in axes]


class Human:
    def __init__(self, devices: Devices, seat: int | None) -> None:
        self._devices, self._seat = devices, seat
        self._dead_zone, self._ramp = devices.settings["dead zone"] / 100, 5 / devices.settings["steering ticks"]
        self._analogue, self._wheel = [0, 0, 0], 0.0

    def _level(self, position: float, top: int, held: int) -> int:
        travel = min(max(abs(position) - self._dead_zone, 0) / (0.97 - self._dead_zone), 1)
        exact = math.copysign(travel, position) * top
        return held if abs(exact - held) < _HYSTERESIS else round(exact)

    def __call__(self, state: State) -> Controls:
        (go, stop, left, right, respawn), axes = self._devices.read(self._seat)
        self._analogue = [self._level(*reading) for reading in zip(axes, (10, 10, 5), self._analogue, strict=True)]
        throttle, brake, stick = self._analogue
        way = right - left
        self._wheel = way * min(max(self._wheel * way, 0) + self._ramp, 5)  # letting go centres at once
        steer = way * math.ceil(abs(self._wheel) - 1e-9) or stick
        return Controls(10 if go else max(throttle, 0), 10 if stop else max(brake, 0), steer, respawn)


def list_gamepads() -> list[str]:
    controller.init()
    pygame.joystick.init()
    unmapped = " (SDL has no mapping for it; SDL_GAMECONTROLLERCONFIG can give one)"
    return [
        plain(pygame.Joystick(index).get_name()) + ("" if controller.is_controller(index) else unmapped)
        for index in range(pygame.joystick.get_count())
    ]
