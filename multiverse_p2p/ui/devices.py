"""Keyboards, gamepads and wheels. The window feeds events in; the match loop reads controls out, once a tick."""

import contextlib
import math
import threading
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import NamedTuple

import pygame
from pygame._sdl2 import controller

from lockstep import plain

from ..matches.setup.settings import KEYBOARDS, Settings
from ..worlds.controls import Controls
from ..worlds.state import State
from .bindings import ANY_DEVICE, Layouts, device_key
from .keys import Key, located, meanings, text_input

_HYSTERESIS = 0.65  # of a level: a trembling stick would cause a rollback every tick
_FULL_TRAVEL = 0.97  # a worn stick never reaches 1
_TOP_PEDAL = 10
_TOP_STEER = 5
_THROTTLE_AXIS = pygame.CONTROLLER_AXIS_TRIGGERRIGHT
_BRAKE_AXIS = pygame.CONTROLLER_AXIS_TRIGGERLEFT
_STEER_AXIS = pygame.CONTROLLER_AXIS_LEFTX
# Some pads report 0 for a trigger until it is first touched, and SDL maps that to exactly half way.
_UNTOUCHED = (16383, 16384)
_SOLO_KEYBOARDS = 2  # a player alone has both WASD and the arrows
# By the number of players: the seat of each pad. The first go to those with the worst place at the keyboard.
_PAD_SEATS = {2: (1, 0), 3: (2, 1, 0), 4: (2, 3, 1, 0)}
_RUMBLE_MS = 150  # a few frames, so that it stops by itself
WHEEL_EVENTS = (pygame.JOYAXISMOTION, pygame.JOYBUTTONDOWN, pygame.JOYBUTTONUP)


class Reading(NamedTuple):
    actions: set[str]  # those whose key or button is down
    throttle: float = 0.0  # the triggers and the stick, as shares of their travel
    brake: float = 0.0
    steer: float = 0.0


def _is_untouched_trigger(event: pygame.Event) -> bool:
    return event.axis in (_THROTTLE_AXIS, _BRAKE_AXIS) and event.value in _UNTOUCHED


def seat_of_pad(slot: int, players: int) -> int:
    seats = _PAD_SEATS.get(players, (0,))
    return seats[slot % len(seats)]


@dataclass
class _Device:
    slot: int = 0  # a pad that is plugged in again gets the one that it left
    held: dict[int, Hashable] = field(default_factory=dict)  # each button that is down, and what it is bound as
    tapped: set[Hashable] = field(default_factory=set)  # so that a press shorter than a tick still counts
    axes: dict[int, float] = field(default_factory=dict)  # only those that have moved

    def press(self, button: int, down: bool, tap: bool, bound_as: Hashable = None) -> None:
        if not down:
            self.held.pop(button, None)
            return
        self.held[button] = button if bound_as is None else bound_as
        if tap:
            self.tapped.add(self.held[button])

    def read(self, bindings: Mapping[str, Hashable]) -> set[str]:
        down = {*self.held.values(), *self.tapped}
        self.tapped -= set(bindings.values())
        return {action for action, button in bindings.items() if button in down}


class Wheel(NamedTuple):
    """Whatever SDL has no mapping for. Pedals and a handbrake may each be a device of their own."""

    joystick: pygame.joystick.JoystickType
    name: str  # the second of a kind has a number after it


class Devices:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.layouts = Layouts(settings)
        self.in_menu = False  # nothing drives, though what is held is remembered
        self.key_steering: tuple[int, int] | None = None  # as the world's abilities have it
        self.players = 2  # on a split screen
        self.wheels: dict[int, Wheel] = {}
        self._lock = threading.Lock()
        self._keyboard = _Device()
        self._levers: defaultdict[str, _Device] = defaultdict(_Device)  # of each wheel by its key, and of all at once
        self._pads: dict[int, _Device] = {}
        self._gone: set[int] = set()  # SDL never uses an id twice, and may still have events for these
        self._opened: dict[int, controller.Controller] = {}  # SDL reports only the pads that are held open
        text_input.reset()

    def rebind(self) -> None:
        """After the settings have changed, or the keyboard's layout."""
        self.layouts = Layouts(self.settings)

    def pad_names(self) -> dict[int, str]:
        """By slot."""
        return {self._pads[instance].slot: plain(pad.name) for instance, pad in self._opened.items()}

    def unbound_wheels(self) -> list[Wheel]:
        """A binding that names no device cannot tell two apart, so it counts only for one that is alone."""
        bound = {lever.device for lever in self.layouts.wheel.values()}
        if ANY_DEVICE in bound and len(self.wheels) == 1:
            return []
        return [wheel for wheel in self.wheels.values() if device_key(wheel.name) not in bound]

    def wheel_hints(self) -> list[str]:
        return [f"{wheel.name} can be bound under Settings" for wheel in self.unbound_wheels()]

    def rumble(self, seat: int | None, low: float, high: float, duration_ms: int = _RUMBLE_MS) -> None:
        """Runs the two motors of a seat's gamepads, or with no seat of all, at strengths from 0 to 1.

        Each call replaces the last, so call it every frame while the shaking lasts. A menu stills them.
        """
        strengths = (0.0, 0.0) if self.in_menu else (low, high)
        with self._lock:
            for instance, pad in self._opened.items():
                if self._is_of(self._pads[instance], seat):
                    pad.rumble(*strengths, duration_ms)  # False if it has no motors

    def _is_of(self, pad: _Device, seat: int | None) -> bool:
        return seat in (None, seat_of_pad(pad.slot, self.players))

    def describe(self, seat: int, players: int) -> str:
        """What drives this seat: throttle, left, brake and right, then respawn."""
        keys = self.layouts.keyboards[seat]
        key_name = self.layouts.caps.name
        names = [key_name(keys[action]) if action in keys else "-" for action in ("throttle", "left", "brake", "right")]
        driving = "Arrows" if names == ["Up", "Left", "Down", "Right"] else " ".join(names)
        if driving.count("Keypad ") > 1:
            driving = f"Keypad {driving.replace('Keypad ', '')}"
        pads = [
            f"pad {slot + 1}" for slot in sorted(self.pad_names()) if players > 1 and seat_of_pad(slot, players) == seat
        ]
        respawn = [f"{key_name(keys['respawn'])} if stuck"] if "respawn" in keys and not pads else []
        return ", ".join([*pads, f"{driving} to drive", *respawn])

    def clashes(self, players: int) -> list[str]:
        """Those that these players would meet."""
        unused = KEYBOARDS[max(players, _SOLO_KEYBOARDS) :]
        return [clash for key, clash in self.layouts.clashes.items() if not key.startswith(unused)]

    def drives(self, event: pygame.Event, players: int = 1) -> bool:
        """Whether a player has bound this key or button, which then does nothing else."""
        if event.type == pygame.CONTROLLERBUTTONDOWN:
            return event.button in self.layouts.pad.values()
        keyboards = self.layouts.keyboards[: max(players, _SOLO_KEYBOARDS)]
        return event.type == pygame.KEYDOWN and any(self._bound_as(event) in keys.values() for keys in keyboards)

    def holds(self, seat: int | None, keys: Sequence[Key], button: int) -> bool:
        """Whether one of these is down, and is not bound to drive."""
        keyboards = self.layouts.keyboards[: max(self.players, _SOLO_KEYBOARDS)]
        with self._lock:
            free = set(self._keyboard.held.values()).difference(*(bound.values() for bound in keyboards))
            pressed = any(button in pad.held for pad in self._pads.values() if self._is_of(pad, seat))
        pressed = pressed and button not in self.layouts.pad.values()
        return not self.in_menu and (pressed or not free.isdisjoint(map(located, keys)))

    def _bound_as(self, event: pygame.Event) -> Key:
        *letters, place = meanings(event)
        return next((key for key in letters for keys in self.layouts.keyboards if key in keys.values()), place)

    def _pad(self, instance: int) -> _Device:
        if instance in self._gone:
            return _Device()
        taken = {pad.slot for pad in self._pads.values()}
        free = next(slot for slot in count() if slot not in taken)
        return self._pads.setdefault(instance, _Device(free))

    def handle(self, event: pygame.Event) -> None:
        tap = not self.in_menu
        with self._lock:
            if event.type in (pygame.KEYDOWN, pygame.KEYUP):
                *_, place = meanings(event)  # which stays the same if the layout changes while it is held
                self._keyboard.press(place.code or event.key, event.type == pygame.KEYDOWN, tap, self._bound_as(event))
            elif event.type == pygame.KEYMAPCHANGED:
                self.rebind()
            elif event.type == pygame.WINDOWFOCUSGAINED:
                text_input.apply()
            elif event.type == pygame.WINDOWFOCUSLOST:
                self._keyboard = _Device()
            elif event.type == pygame.CONTROLLERDEVICEADDED:
                self._open(event.device_index)
            elif event.type == pygame.CONTROLLERDEVICEREMOVED:
                self._gone.add(event.instance_id)
                self._pads.pop(event.instance_id, None)
                self._opened.pop(event.instance_id, None)
            elif event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
                self._pad(event.instance_id).press(event.button, event.type == pygame.CONTROLLERBUTTONDOWN, tap)
            elif event.type == pygame.CONTROLLERAXISMOTION and not _is_untouched_trigger(event):
                self._pad(event.instance_id).axes[event.axis] = event.value / 32767
            else:
                self._handle_wheel(event, tap)

    def _handle_wheel(self, event: pygame.Event, tap: bool) -> None:
        if event.type == pygame.JOYDEVICEADDED and not controller.is_controller(event.device_index):
            with contextlib.suppress(pygame.error):  # unplugged again already
                self._add_wheel(pygame.Joystick(event.device_index))
        elif event.type == pygame.JOYDEVICEREMOVED and event.instance_id in self.wheels:
            for key in (device_key(self.wheels.pop(event.instance_id).name), ANY_DEVICE):
                self._levers.pop(key, None)
        elif event.type in WHEEL_EVENTS and event.instance_id in self.wheels:
            for key in (device_key(self.wheels[event.instance_id].name), ANY_DEVICE):
                if event.type == pygame.JOYAXISMOTION:
                    self._levers[key].axes[event.axis] = event.value
                else:
                    self._levers[key].press(event.button, event.type == pygame.JOYBUTTONDOWN, tap)

    def _add_wheel(self, joystick: pygame.joystick.JoystickType) -> None:
        name = plain(joystick.get_name()).strip() or "Wheel"
        taken = {wheel.name for wheel in self.wheels.values()}
        free = next(one for one in chain([name], (f"{name} ({number})" for number in count(2))) if one not in taken)
        self.wheels.setdefault(joystick.get_instance_id(), Wheel(joystick, free))

    def _open(self, index: int) -> None:
        try:
            pad = controller.Controller(index)
            instance = pad.as_joystick().get_instance_id()
        except RuntimeError:  # the base of both of pygame's error types
            return  # unplugged again already
        self._pad(instance)
        self._opened[instance] = pad

    def _read_wheel(self) -> Reading:
        levers = self.layouts.wheel
        actions: set[str] = set()
        for key, device in self._levers.items():
            own = {action: one for action, one in levers.items() if one.device == key}
            actions |= device.read({action: one.number for action, one in own.items() if one.kind == "button"})
        shares = {
            action: lever.share(self._levers[lever.device].axes.get(lever.number, lever.rest))
            for action, lever in levers.items()
            if lever.kind == "axis"
        }
        if shares.get("respawn", 0) > 0.5:
            actions.add("respawn")
        steer = shares.get("right", 0) - shares.get("left", 0)
        return Reading(actions, shares.get("throttle", 0), shares.get("brake", 0), steer)

    def _read_pad(self, pad: _Device) -> Reading:
        return Reading(
            pad.read(self.layouts.pad),
            *(pad.axes.get(axis, 0.0) for axis in (_THROTTLE_AXIS, _BRAKE_AXIS, _STEER_AXIS)),
        )

    def read(self, seat: int | None) -> Reading:
        """With no seat, every device counts. A wheel is the first seat's."""
        with self._lock:
            keyboards = self.layouts.keyboards[:_SOLO_KEYBOARDS] if seat is None else [self.layouts.keyboards[seat]]
            pads = [pad for pad in self._pads.values() if self._is_of(pad, seat)]
            readings = [Reading(self._keyboard.read(keys)) for keys in keyboards]
            readings += map(self._read_pad, pads)
            if not seat:
                readings.append(self._read_wheel())
        if self.in_menu:
            return Reading(set())
        return Reading(
            actions=set().union(*(reading.actions for reading in readings)),
            throttle=max(reading.throttle for reading in readings),
            brake=max(reading.brake for reading in readings),
            steer=max((reading.steer for reading in readings), key=abs),
        )


class _Analogue:
    """A trigger or a stick, as whole levels."""

    def __init__(self, top: int, settings: Settings) -> None:
        self._top = top
        self._settings = settings
        self._level = 0

    def level(self, position: float) -> int:
        dead_zone = self._settings["dead zone"] / 100
        travel = min(max(abs(position) - dead_zone, 0) / (_FULL_TRAVEL - dead_zone), 1)
        exact = math.copysign(travel, position) * self._top
        if abs(exact - self._level) >= _HYSTERESIS:
            self._level = round(exact)
        return self._level


class Human:
    def __init__(self, devices: Devices, seat: int | None) -> None:
        self._devices = devices
        self._seat = seat
        self._throttle = _Analogue(_TOP_PEDAL, devices.settings)
        self._brake = _Analogue(_TOP_PEDAL, devices.settings)
        self._stick = _Analogue(_TOP_STEER, devices.settings)
        self._wheel = 0.0

    def _key_steering(self, actions: set[str]) -> int:
        """A held key winds the lock on, and letting go centres at once."""
        left = "left" in actions
        right = "right" in actions
        if left == right:
            self._wheel = 0.0
            return 0
        if levels := self._devices.key_steering:
            return levels[right]
        way = 1 if right else -1
        lock = min(max(self._wheel * way, 0) + _TOP_STEER / self._devices.settings["steering ticks"], _TOP_STEER)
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
    unmapped = " (SDL has no mapping for it; bind it under Settings, Wheel)"
    return [
        plain(pygame.Joystick(index).get_name()) + ("" if controller.is_controller(index) else unmapped)
        for index in range(pygame.joystick.get_count())
    ]
