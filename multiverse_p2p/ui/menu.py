"""A list of items that the keyboard, the mouse or a gamepad can work."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import pygame

from lockstep import plain

from .text import DARK, GOLD, GREY, RED, WHITE, scale_of, text


class Move(Enum):
    UP = auto()
    DOWN = auto()
    LEFT = auto()
    RIGHT = auto()
    CHOOSE = auto()
    BACK = auto()


_MOST_ROWS = 8
_MOST_TYPED = 200
_MOST_SHOWN = 34  # of the typed characters
_STICK_PRESS = 20_000
_STICK_RELEASE = 10_000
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


def is_shortcut(event: pygame.Event, key: int) -> bool:
    """Whether this is the key, pressed with Ctrl or Command."""
    return event.type == pygame.KEYDOWN and event.key == key and bool(event.mod & (pygame.KMOD_CTRL | pygame.KMOD_META))


@dataclass
class Item:
    """A button if it has only an action, a choice if it has options, and a text field if it has a value and none."""

    label: str
    action: Callable[[], object] | None = None
    options: Sequence[str] = ()
    value: str | None = None

    @property
    def typed(self) -> bool:
        return self.value is not None and not self.options

    def turn(self, way: int) -> None:
        if self.options:
            self.value = self.options[(self.options.index(self.value) + way) % len(self.options)]

    def caption(self, chosen: bool) -> str:
        if self.options:
            return f"{self.label}:  < {self.value} >"
        if self.value is None:
            return self.label
        cursor = "_" if chosen else ""
        return f"{self.label}:  {self.value[-_MOST_SHOWN:]}{cursor}"


@dataclass
class Menu:
    title: str
    items: list[Item]
    back: Callable[[], object]
    note: str = ""
    problem: str = ""
    chosen: int = 0
    _places: dict[int, pygame.Rect] = field(default_factory=dict)
    _top: int = 0
    _leaning: dict[int, bool] = field(default_factory=dict)

    def _stick_move(self, event: pygame.Event) -> Move | None:
        """One move for each push."""
        was_leaning = self._leaning.get(event.axis, False)
        leaning = abs(event.value) > (_STICK_RELEASE if was_leaning else _STICK_PRESS)
        self._leaning[event.axis] = leaning
        if was_leaning or not leaning:
            return None
        negative, positive = _STICK[event.axis]
        return positive if event.value > 0 else negative

    def _mouse_move(self, event: pygame.Event) -> Move | None:
        for number, place in self._places.items():
            if place.collidepoint(event.pos):
                self.chosen = number
                clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
                return Move.CHOOSE if clicked and not self.items[number].typed else None
        return None

    def _move(self, event: pygame.Event) -> Move | None:
        if event.type == pygame.KEYDOWN:
            return _KEYS.get(event.key)
        if event.type == pygame.CONTROLLERBUTTONDOWN:
            return _BUTTONS.get(event.button)
        if event.type == pygame.CONTROLLERAXISMOTION and event.axis in _STICK:
            return self._stick_move(event)
        if event.type == pygame.MOUSEWHEEL and event.y:
            return Move.UP if event.y > 0 else Move.DOWN
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            return self._mouse_move(event)
        return None

    def _edit(self, item: Item, event: pygame.Event) -> None:
        value = item.value or ""
        if event.type == pygame.TEXTINPUT:
            value += event.text
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_BACKSPACE:
            value = "" if event.mod & pygame.KMOD_CTRL else value[:-1]
        elif is_shortcut(event, pygame.K_v):
            with contextlib.suppress(pygame.error):
                value = " ".join(pygame.scrap.get_text().split())
        item.value = plain(value, _MOST_TYPED)

    def handle(self, event: pygame.Event) -> None:
        if self.items[self.chosen].typed:
            self._edit(self.items[self.chosen], event)
        move = self._move(event)
        item = self.items[self.chosen]
        if move is Move.UP:
            self.chosen = (self.chosen - 1) % len(self.items)
        elif move is Move.DOWN:
            self.chosen = (self.chosen + 1) % len(self.items)
        elif move is Move.BACK:
            self.back()
        elif move is Move.CHOOSE and item.action:
            item.action()
        elif move is Move.LEFT:
            item.turn(-1)
        elif move is not None:
            item.turn(1)

    def _footnote(self) -> str:
        if self.problem or self.note:
            return self.problem or self.note
        return f"{self.chosen + 1} of {len(self.items)}" if len(self.items) > _MOST_ROWS else ""

    def _draw_item(self, screen: pygame.Surface, number: int, place: pygame.Rect, scale: int) -> None:
        chosen = number == self.chosen
        if chosen:
            pygame.draw.rect(screen, GOLD, place, border_radius=scale // 80)
        caption = self.items[number].caption(chosen)
        size = min(0.062, 2.3 / max(len(caption), 1))  # a long one shrinks to fit
        label = text(caption, int(scale * size), DARK if chosen else WHITE)
        screen.blit(label, label.get_rect(center=place.center))

    def draw(self, screen: pygame.Surface) -> None:
        scale = scale_of(screen.get_rect())
        width = int(scale * 0.98)
        pitch = max(int(scale * 0.075), 12)
        pad = scale // 40
        self._top = min(max(self._top, self.chosen - _MOST_ROWS + 1), self.chosen)
        shown = range(self._top, min(self._top + _MOST_ROWS, len(self.items)))
        title = text(self.title, int(scale * 0.11), GOLD, max(width, 50))
        height = title.height + pitch * len(shown) + 3 * pad
        foot = None
        if footnote := self._footnote():
            foot = text(footnote, int(scale * 0.04), RED if self.problem else GREY, max(width - 2 * pad, 50))
            height += foot.height + pad

        box = pygame.Rect(0, 0, width, height)
        box.center = screen.get_rect().center
        shade = pygame.Surface(box.size, pygame.SRCALPHA)
        pygame.draw.rect(shade, (*DARK, 205), shade.get_rect(), border_radius=pad)
        screen.blit(shade, box)
        screen.blit(title, title.get_rect(midtop=(box.centerx, box.top + pad)))
        self._places = {}
        y = box.top + title.height + 2 * pad
        for number in shown:
            self._places[number] = pygame.Rect(box.left + pad, y, width - 2 * pad, pitch)
            self._draw_item(screen, number, self._places[number], scale)
            y += pitch
        if foot:
            screen.blit(foot, foot.get_rect(midtop=(box.centerx, y + pad)))
