"""Keys, buttons and the stick, as moves in a menu."""

import time
from enum import Enum, auto

import pygame

from ..keys import has_control, latin_key


class Move(Enum):
    UP = auto()
    DOWN = auto()
    LEFT = auto()
    RIGHT = auto()
    CHOOSE = auto()
    BACK = auto()


_STICK_PRESS = 20_000
_STICK_RELEASE = 10_000
_REPEAT_AFTER_S = 0.4
_REPEAT_EVERY_S = 0.09
_KEYS = {
    pygame.K_UP: Move.UP,
    pygame.K_DOWN: Move.DOWN,
    pygame.K_TAB: Move.DOWN,
    pygame.K_LEFT: Move.LEFT,
    pygame.K_RIGHT: Move.RIGHT,
    pygame.K_RETURN: Move.CHOOSE,
    pygame.K_KP_ENTER: Move.CHOOSE,
    pygame.K_ESCAPE: Move.BACK,
}
_BUTTONS = {
    pygame.CONTROLLER_BUTTON_DPAD_UP: Move.UP,
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: Move.DOWN,
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: Move.LEFT,
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: Move.RIGHT,
    pygame.CONTROLLER_BUTTON_A: Move.CHOOSE,
    pygame.CONTROLLER_BUTTON_B: Move.BACK,
    pygame.CONTROLLER_BUTTON_START: Move.BACK,
}
_STICK = {pygame.CONTROLLER_AXIS_LEFTX: (Move.LEFT, Move.RIGHT), pygame.CONTROLLER_AXIS_LEFTY: (Move.UP, Move.DOWN)}
_LETTING_GO = (pygame.CONTROLLERBUTTONUP, pygame.CONTROLLERDEVICEREMOVED)


def is_shortcut(event: pygame.Event, key: int) -> bool:
    """Whether this is the key, pressed with Ctrl or Command."""
    return event.type == pygame.KEYDOWN and has_control(event) and latin_key(event) == key


class Moves:
    """A gamepad's direction repeats while it is held, as a key does."""

    def __init__(self) -> None:
        self.by_pad = False  # the last move came from one
        self._leaning: set[tuple[int, int]] = set()  # pads and axes
        self._held: Move | None = None
        self._repeat_at = 0.0

    def _stick_move(self, event: pygame.Event) -> Move | None:
        stick = event.instance_id, event.axis
        if stick in self._leaning:
            if abs(event.value) < _STICK_RELEASE:
                self._leaning.remove(stick)
                self._held = None
            return None
        if abs(event.value) < _STICK_PRESS:
            return None
        self._leaning.add(stick)
        return _STICK[event.axis][event.value > 0]

    def of(self, event: pygame.Event) -> Move | None:
        move = None
        if event.type == pygame.KEYDOWN:
            self.by_pad = False
            return _KEYS.get(event.key)
        if event.type == pygame.MOUSEWHEEL and event.y:
            return Move.UP if event.y > 0 else Move.DOWN
        if event.type in _LETTING_GO:
            self._held = None
        elif event.type == pygame.CONTROLLERBUTTONDOWN:
            move = _BUTTONS.get(event.button)
        elif event.type == pygame.CONTROLLERAXISMOTION and event.axis in _STICK:
            move = self._stick_move(event)
        if move:
            self.by_pad = True
            self._held = None if move in (Move.CHOOSE, Move.BACK) else move
            self._repeat_at = time.perf_counter() + _REPEAT_AFTER_S
        return move

    def repeated(self) -> Move | None:
        now = time.perf_counter()
        if self._held is None or now < self._repeat_at:
            return None
        self._repeat_at = now + _REPEAT_EVERY_S
        return self._held

    def let_go(self) -> None:
        self._held = None
