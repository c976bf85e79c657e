"""Keyboards and gamepads. The window feeds events in; the match loop reads controls out, once a tick."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import pygame
from pygame._sdl2 import controller

from lockstep import plain

from ..matches.settings import ACTIONS, Settings
from ..worlds.controls import Controls
from ..worlds.state import State

_HYSTERESIS = 0.65  # of a level: a trembling stick would cause a rollback every tick
_FULL_TRAVEL = 0.97  # a worn stick never reaches 1
_TOP_PEDAL = 10
_TOP_STEER = 5
_THROTTLE_AXIS = pygame.CONTROLLER_AXIS_TRIGGERRIGHT
_BRAKE_AXIS = pygame.CONTROLLER_AXIS_TRIGGERLEFT
_STEER_AXIS = pygame.CONTROLLER_AXIS_LEFTX
# Some pads report 0 for a trigger until it is first touched, and SDL maps that to exactly half way.
_UNTOUCHED = (16383, 16384)
_BUTTON_NAMES = "a b x y back guide start leftstick rightstick leftshoulder rightshoulder dpup dpdown dpleft dpright"
_BUTTONS = {name: number for number, name in enumerate(_BUTTON_NAMES.split())}  # SDL's names, in SDL's order
_KEY_ALIASES = {"enter": "return", "esc": "escape", "shift": "left shift", "ctrl": "left ctrl", "alt": "left alt"}


class Bindings(NamedTuple):
    """The key or button for each action."""

    throttle: int
    brake: int
    left: int
    right: int
    respawn: int


class Reading(NamedTuple):
    actions: set[str]  # those whose key or button is down
    throttle: float = 0.0  # the triggers and the stick, as shares of their travel
    brake: float = 0.0
    steer: float = 0.0


def _is_untouched_trigger(event: pygame.Event) -> bool:
    return event.axis in (_THROTTLE_AXIS, _BRAKE_AXIS) and event.value in _UNTOUCHED


def _key_code(name: str) -> int:
    name = " ".join(name.replace("arrow", "").replace("_", " ").split()) or name
    return pygame.key.key_code(_KEY_ALIASES.get(name, name))


def _button_code(name: str) -> int:
    return _BUTTONS["".join(filter(str.isalpha, name)).replace("dpad", "dp")]


def _bindings(settings: Settings, prefix: str, code_of: Callable[[str], int], kind: str) -> Bindings:
    codes = {}
    for action in ACTIONS:
        key = prefix + action
        try:
            codes[action] = code_of(settings[key])
        except (ValueError, KeyError):
            raise settings.error(key, f"'{plain(settings[key], 40)}' is not the name of {kind}") from None
    return Bindings(**codes)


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

    def read(self, bindings: Bindings) -> set[str]:
        down = self.held | self.tapped
        self.tapped -= set(bindings)
        return {action for action, button in bindings._asdict().items() if button in down}


class Devices:
    def __init__(self, settings: Settings) -> None:
        """pygame's display must be initialised, for the names of keys."""
        self.settings = settings
        self.in_menu = False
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
        free = next(slot for slot in count() if slot not in taken)
        return self._pads.setdefault(instance, _Device(free))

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
            elif event.type == pygame.CONTROLLERAXISMOTION and not _is_untouched_trigger(event):
                self._pad(event.instance_id).axes[event.axis] = event.value / 32767

    def _open(self, index: int) -> None:
        try:
            pad = controller.Controller(index)
            instance = pad.as_joystick().get_instance_id()
        except RuntimeError:  # the base of both of pygame's error types
            return  # unplugged again already
        self._opened[instance] = pad
        self._pad(instance)

    def read(self, seat: int | None) -> Reading:
        """With no seat, every device counts."""
        with self._lock:
            layouts = self.layouts
            pads = list(self._pads.values())
            if seat is not None:  # the first pad goes to Blue, which leaves Orange the keyboard
                layouts = layouts[seat : seat + 1]
                pads = [pad for pad in pads if pad.slot % 2 != seat]
            actions: set[str] = set()
            for keys in layouts:
                actions |= self._keyboard.read(keys)
            for pad in pads:
                actions |= pad.read(self._buttons)
            if self.in_menu:
                return Reading(set())

            def furthest(axis: int) -> float:
                return max((pad.axes.get(axis, 0.0) for pad in pads), key=abs, default=0.0)

            return Reading(actions, furthest(_THROTTLE_AXIS), furthest(_BRAKE_AXIS), furthest(_STEER_AXIS))


class _Analogue:
    """A trigger or a stick, as whole levels."""

    def __init__(self, top: int, dead_zone: float) -> None:
        self._top = top
        self._dead_zone = dead_zone
        self._level = 0

    def level(self, position: float) -> int:
        travel = min(max(abs(position) - self._dead_zone, 0) / (_FULL_TRAVEL - self._dead_zone), 1)
        exact = math.copysign(travel, position) * self._top
        if abs(exact - self._level) >= _HYSTERESIS:
            self._level = round(exact)
        return self._level


class Human:
    def __init__(self, devices: Devices, seat: int | None) -> None:
        self._devices = devices
        self._seat = seat
        dead_zone = devices.settings["dead zone"] / 100
        self._throttle = _Analogue(_TOP_PEDAL, dead_zone)
        self._brake = _Analogue(_TOP_PEDAL, dead_zone)
        self._stick = _Analogue(_TOP_STEER, dead_zone)
        self._turn_per_tick: float = _TOP_STEER / devices.settings["steering ticks"]
        self._wheel = 0.0

    def _key_steering(self, actions: set[str]) -> int:
        """A held key winds the lock on, and letting go centres at once."""
        left = "left" in actions
        right = "right" in actions
        if left == right:
            self._wheel = 0.0
            return 0
        way = 1 if right else -1
        lock = min(max(self._wheel * way, 0) + self._turn_per_tick, _TOP_STEER)
        self._wheel = way * lock
        return way * math.ceil(lock - 1e-9)

    def __call__(self, state: State) -> Controls:
        reading = self._devices.read(self._seat)
        throttle = max(self._throttle.level(reading.throttle), 0)
        brake = max(self._brake.level(reading.brake), 0)
        stick = self._stick.level(reading.steer)
        return Controls(
            throttle=_TOP_PEDAL if "throttle" in reading.actions else throttle,
            brake=_TOP_PEDAL if "brake" in reading.actions else brake,
            steer=self._key_steering(reading.actions) or stick,
            respawn="respawn" in reading.actions,
        )


def list_gamepads() -> list[str]:
    controller.init()
    pygame.joystick.init()
    unmapped = " (SDL has no mapping for it; SDL_GAMECONTROLLERCONFIG can give one)"
    return [
        plain(pygame.Joystick(index).get_name()) + ("" if controller.is_controller(index) else unmapped)
        for index in range(pygame.joystick.get_count())
    ]
