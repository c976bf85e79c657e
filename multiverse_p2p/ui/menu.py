"""A list of items that the keyboard, the mouse or a gamepad can work."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pygame

from lockstep import plain

from .text import GOLD, GREY, RED, SHADE, WHITE, scale_of, text

_MOST_ROWS, _MOST_TYPED = 8, 200
_KEYS = {
    pygame.K_UP: "up", pygame.K_DOWN: "down", pygame.K_TAB: "down", pygame.K_LEFT: "left", pygame.K_RIGHT: "right",
    pygame.K_RETURN: "choose", pygame.K_KP_ENTER: "choose", pygame.K_ESCAPE: "back",
}  # fmt: skip
_BUTTONS = {
    pygame.CONTROLLER_BUTTON_DPAD_UP: "up", pygame.CONTROLLER_BUTTON_DPAD_DOWN: "down",
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: "left", pygame.CONTROLLER_BUTTON_DPAD_RIGHT: "right",
    pygame.CONTROLLER_BUTTON_A: "choose", pygame.CONTROLLER_BUTTON_B: "back", pygame.CONTROLLER_BUTTON_START: "back",
}  # fmt: skip
_STICK = {pygame.CONTROLLER_AXIS_LEFTX: ("left", "right"), pygame.CONTROLLER_AXIS_LEFTY: ("up", "down")}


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
        return self.label if self.value is None else f"{self.label}:  {self.value[-34:]}{'_' * chosen}"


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

    def _meaning(self, event: pygame.Event) -> str | None:
        if event.type == pygame.KEYDOWN:
            return _KEYS.get(event.key)
        if event.type == pygame.CONTROLLERBUTTONDOWN:
            return _BUTTONS.get(event.button)
        if event.type == pygame.CONTROLLERAXISMOTION and event.axis in _STICK:
            leant = self._leaning.get(event.axis, False)
            self._leaning[event.axis] = abs(event.value) > (10_000 if leant else 20_000)
            return _STICK[event.axis][event.value > 0] if self._leaning[event.axis] and not leant else None
        if event.type == pygame.MOUSEWHEEL and event.y:
            return "up" if event.y > 0 else "down"
        if event.type in (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN):
            for number, place in self._places.items():
                if place.collidepoint(event.pos):
                    self.chosen = number
                    clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
                    return "choose" if clicked and not self.items[number].typed else None
        return None

    def _edit(self, item: Item, event: pygame.Event) -> None:
        value = item.value or ""
        if event.type == pygame.TEXTINPUT:
            value += event.text
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_BACKSPACE:
            value = "" if event.mod & pygame.KMOD_CTRL else value[:-1]
        elif (
            event.type == pygame.KEYDOWN
            and event.key == pygame.K_v
            and event.mod & (pygame.KMOD_CTRL | pygame.KMOD_META)
        ):
            with contextlib.suppress(pygame.error):
                value = " ".join(pygame.scrap.get_text().split())
        item.value = plain(value, _MOST_TYPED)

    def handle(self, event: pygame.Event) -> None:
        if self.items[self.chosen].typed:
            self._edit(self.items[self.chosen], event)
        meaning = self._meaning(event)
        item = self.items[self.chosen]
        if meaning in ("up", "down"):
            self.chosen = (self.chosen + (1 if meaning == "down" else -1)) % len(self.items)
        elif meaning == "back":
            self.back()
        elif meaning == "choose" and item.action:
            item.action()
        elif meaning:
            item.turn(-1 if meaning == "left" else 1)

    def draw(self, screen: pygame.Surface) -> None:
        scale = scale_of(screen.get_rect())
        width, pitch, pad = int(scale * 0.98), max(int(scale * 0.075), 12), scale // 40
        self._top = min(max(self._top, self.chosen - _MOST_ROWS + 1), self.chosen)
        shown = range(self._top, min(self._top + _MOST_ROWS, len(self.items)))
        title, inner = text(self.title, int(scale * 0.11), GOLD, max(width, 50)), max(width - 2 * pad, 50)
        note = self.problem or self.note or (f"{self.chosen + 1} of {len(self.items)}" * (len(self.items) > _MOST_ROWS))
        foot = [text(note, int(scale * 0.04), RED if self.problem else GREY, inner)] if note else []
        box = pygame.Rect(0, 0, width, title.height + pitch * len(shown) + sum(x.height + pad for x in foot) + 3 * pad)
        box.center = screen.get_rect().center
        shade = pygame.Surface(box.size, pygame.SRCALPHA)
        pygame.draw.rect(shade, (*SHADE[:3], 205), shade.get_rect(), border_radius=pad)
        screen.blit(shade, box)
        screen.blit(title, title.get_rect(midtop=(box.centerx, box.top + pad)))
        self._places, y = {}, box.top + title.height + 2 * pad
        for number in shown:
            place = self._places[number] = pygame.Rect(box.left + pad, y, width - 2 * pad, pitch)
            chosen, y = number == self.chosen, y + pitch
            if chosen:
                pygame.draw.rect(screen, GOLD, place, border_radius=pad // 2)
            caption = self.items[number].caption(chosen)
            label = text(caption, int(scale * min(0.062, 2.3 / max(len(caption), 1))), SHADE[:3] if chosen else WHITE)
            screen.blit(label, label.get_rect(center=place.center))
        for line in foot:
            screen.blit(line, line.get_rect(midtop=(box.centerx, y + pad)))
