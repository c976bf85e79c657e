"""A page of items that the keyboard, the mouse or a gamepad can work, and the stack of open pages."""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace

import pygame

from lockstep import LockstepError, plain

from ...matches.setup.lobby import Cancelled
from ...system.errors import MultiverseError, explain
from .. import words
from ..boards import Column
from ..keys import text_input
from ..text import DARK, GOLD, GREY, RED, SLATE, WHITE, plate, write
from . import look
from .items import Button, Choice, Field, Item, Slider
from .moves import Move, Moves, is_shortcut

_MOUSE = (pygame.MOUSEMOTION, pygame.MOUSEBUTTONDOWN)
# What chats and web pages slip into copied text. The joiners, which spell, are not among them.
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_TURNS = {Move.LEFT: -1, Move.RIGHT: 1}
_STEPS = {Move.UP: -1, Move.DOWN: 1}


def clipboard() -> str:
    with contextlib.suppress(pygame.error):
        return " ".join(_INVISIBLE.sub("", pygame.scrap.get_text()).split())
    return ""


class Page:
    title = ""
    subtitle = ""
    has_side = True  # otherwise the picture shows there

    def __init__(self, pages: "Pages") -> None:
        self.pages = pages
        self.problem = ""
        self.news = ""  # takes the hint's place until the cursor moves
        self._identity = ""
        self._number = 0
        self._top = 0
        self._rows: dict[int, pygame.Rect] = {}
        self._unit = 1.0
        self._typed: str | None = None  # the chosen field's text, before its owner has tidied it
        self._composing = ""  # what an input method has not yet made into letters

    def items(self) -> Sequence[Item]:
        raise NotImplementedError

    def draw_side(self, column: Column) -> None:
        pass

    def back(self) -> None:
        self.pages.close(self)

    def refresh(self) -> None:
        """A match has been played since it was last shown."""

    def point_at(self, identity: str) -> None:
        self._identity = identity

    def _cursor(self, items: Sequence[Item]) -> int:
        """It follows its item as the list changes, and stays where it is if that has gone."""
        identities = [item.identity for item in items]
        if self._identity in identities:
            self._number = identities.index(self._identity)
        self._number = min(self._number, len(items) - 1)
        self._identity = identities[self._number]
        return self._number

    @property
    def chosen(self) -> Item:
        items = self.items()
        item = items[self._cursor(items)]
        return replace(item, value=self._typed) if isinstance(item, Field) and self._typed is not None else item

    @property
    def typing_area(self) -> pygame.Rect | None:
        """None unless the keys should type."""
        if not isinstance(self.chosen, Field):
            return None
        return look.value_area(self._rows.get(self._number, pygame.Rect(0, 0, 1, 1)))

    def _point(self, item: Item) -> None:
        if item.identity != self._identity:
            self._identity = item.identity
            self._typed = None
            self._composing = ""
            self.news = ""

    def _type(self, field: Field, event: pygame.Event) -> None:
        if event.type == pygame.TEXTINPUT:
            value = field.value + event.text
            self._composing = ""
        elif event.type == pygame.KEYDOWN and event.key == pygame.K_BACKSPACE:
            value = "" if event.mod & pygame.KMOD_CTRL else field.value[:-1]
        elif is_shortcut(event, pygame.K_v):
            value = clipboard()
        else:
            return
        self._typed = plain(value, field.limit)
        field.change(self._typed)

    def _mouse(self, event: pygame.Event) -> None:
        items = self.items()
        number = next((number for number, row in self._rows.items() if row.collidepoint(event.pos)), len(items))
        if number >= len(items):
            return
        item = items[number]
        self._point(item)
        area = look.value_area(self._rows[number])
        clicked = event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT
        dragged = event.type == pygame.MOUSEMOTION and event.buttons[0]
        x, _ = event.pos
        if isinstance(item, Slider) and (clicked or dragged) and x >= area.left:
            track = look.slider_track(area, self._unit)
            share = min(max((x - track.left) / max(track.width, 1), 0), 1)
            item.change(item.levels[round(share * (len(item.levels) - 1))])
        elif isinstance(item, Choice) and clicked and abs(x - area.centerx) > area.width / 3 and x >= area.left:
            item.turn(1 if x > area.centerx else -1)
        elif clicked and not isinstance(item, Field):
            self.move(Move.CHOOSE)

    def handle(self, event: pygame.Event, move: Move | None) -> None:
        if event.type in _MOUSE:
            self._mouse(event)
        elif move:
            self.move(move)
        elif event.type == pygame.TEXTEDITING:
            self._composing = plain(event.text)
        elif event.type in (pygame.TEXTINPUT, pygame.KEYDOWN) and isinstance(field := self.chosen, Field):
            self._type(field, event)

    def move(self, move: Move) -> None:
        items = self.items()
        number = self._cursor(items)
        item = items[number]
        self.problem = ""
        if move is Move.BACK:
            self.back()
        elif move in _STEPS:
            self._point(items[(number + _STEPS[move]) % len(items)])
        elif move in _TURNS:
            if isinstance(item, Choice | Slider):
                item.turn(_TURNS[move])
        elif isinstance(item, Field) and self.pages.moves.by_pad:
            self._typed = None
            self.pages.open(KeyboardPage(self.pages, item))
        elif isinstance(item, Button | Choice | Field) and item.action:
            item.action()
        elif isinstance(item, Choice):
            item.turn(1)
        elif isinstance(item, Field):
            self.move(Move.DOWN)

    def _draw_items(self, screen: pygame.Surface, sheet: look.Sheet, items: Sequence[Item]) -> None:
        number = self._cursor(items)
        pitch = look.ROW_UNITS * sheet.unit * (1 if self.has_side else 1.25)
        most = max(int(sheet.items.height / pitch), 1)
        self._top = max(min(max(self._top, number - most + 1), number, len(items) - most), 0)
        shown = range(self._top, min(self._top + most, len(items)))
        width = sheet.items.width * (1 if self.has_side else 0.8)
        self._rows = {
            row: pygame.Rect(sheet.items.left, sheet.items.top + place * pitch, width, pitch - 0.7 * sheet.unit)
            for place, row in enumerate(shown)
        }
        for row, place in self._rows.items():
            item = items[row]
            if row == number and isinstance(item, Field):
                item = replace(item, value=(item.value if self._typed is None else self._typed) + self._composing)
            look.draw_item(screen, place, item, sheet.unit, row == number)
        if len(items) > most:
            look.draw_scroll_bar(screen, sheet, shown, len(items))

    def _draw_foot(self, screen: pygame.Surface, sheet: look.Sheet, hint: str) -> None:
        keys = "A: choose    B: back" if self.pages.moves.by_pad else "Enter: choose    Esc: back"
        colour = RED if self.problem else GOLD if self.news else GREY
        look.draw_foot(screen, sheet, self.problem or self.news or hint, colour, keys)

    def draw(self, screen: pygame.Surface) -> None:
        sheet = look.sheet_of(screen)
        items = self.items()
        self._unit = sheet.unit
        look.draw_veil(screen, sheet, whole=self.has_side)
        look.draw_title(screen, sheet, self.title, self.subtitle)
        self._draw_items(screen, sheet, items)
        self.draw_side(Column(screen, sheet.side, sheet.unit))
        self._draw_foot(screen, sheet, items[self._number].hint)


class KeyboardPage(Page):
    """For typing with a gamepad."""

    _LETTERS = ("1234567890", "qwertyuiop", "asdfghjkl-", "zxcvbnm.:_")
    _ORDERS = ("Shift", "Space", "Delete", "Paste", "Done")

    def __init__(self, pages: "Pages", field: Field) -> None:
        super().__init__(pages)
        self.title = field.label
        self._field = field
        self._value = field.value
        self._capitals = not field.value
        self._row = 1
        self._column = 0

    @property
    def typing_area(self) -> pygame.Rect | None:
        return pygame.Rect(0, 0, 1, 1)

    def _keys(self, row: int) -> Sequence[str]:
        if row == len(self._LETTERS):
            return self._ORDERS
        return self._LETTERS[row].upper() if self._capitals else self._LETTERS[row]

    def _key_at(self, row: int) -> int:
        return self._column * len(self._keys(row)) // len(self._LETTERS[0])

    def _press(self, key: str) -> None:
        if key == "Done":
            self.back()
        elif key == "Shift":
            self._capitals = not self._capitals
        else:
            typed = {"Space": self._value + " ", "Delete": self._value[:-1]}.get(key, self._value + key)
            self._value = plain(clipboard() if key == "Paste" else typed, self._field.limit)
            self._capitals = False
            self._field.change(self._value)

    def handle(self, event: pygame.Event, move: Move | None) -> None:
        if move:
            self.move(move)
        elif event.type == pygame.TEXTINPUT:
            self._press(event.text)
        elif event.type == pygame.CONTROLLERBUTTONDOWN and event.button == pygame.CONTROLLER_BUTTON_X:
            self._press("Delete")

    def move(self, move: Move) -> None:
        width = len(self._LETTERS[0])
        if move is Move.BACK:
            self.back()
        elif move is Move.CHOOSE:
            self._press(self._keys(self._row)[self._key_at(self._row)])
        elif move in _STEPS:
            self._row = (self._row + _STEPS[move]) % (len(self._LETTERS) + 1)
        else:
            self._column = (self._column + _TURNS[move] * width // len(self._keys(self._row))) % width

    def draw(self, screen: pygame.Surface) -> None:
        sheet = look.sheet_of(screen)
        unit = sheet.unit
        look.draw_veil(screen, sheet, whole=True)
        look.draw_title(screen, sheet, self.title, "")
        column = Column(screen, sheet.items.union(sheet.side), unit)
        box = column.take(11, 3)
        plate(screen, box, unit, (*DARK, 240))
        write(screen, f"{self._value[-40:]}_", 7 * unit, GOLD, within=box.width, center=box.center)
        for row in range(len(self._LETTERS) + 1):
            line = column.take(9.6, 1)
            keys = self._keys(row)
            for number, key in enumerate(keys):
                chosen = (row, number) == (self._row, self._key_at(self._row))
                width = line.width / len(keys)
                place = pygame.Rect(line.left + number * width, line.top, width - unit, line.height)
                plate(screen, place, unit, (*GOLD, 255) if chosen else (*SLATE, 190))
                write(screen, key, 6 * unit, DARK if chosen else WHITE, center=place.center)
        self._draw_foot(screen, sheet, "X deletes")


class Pages:
    """The last one that was opened is shown. A failure is shown on it, and is not the end."""

    def __init__(self) -> None:
        self.moves = Moves()
        self._open: list[Page] = []

    @property
    def top(self) -> Page | None:
        return self._open[-1] if self._open else None

    def open(self, page: Page) -> None:
        self._open.append(page)

    def close(self, page: Page) -> None:
        """With those that were opened from it."""
        if page in self._open:
            del self._open[self._open.index(page) :]

    def clear(self) -> None:
        self._open.clear()
        self.moves.let_go()

    def refresh(self) -> None:
        self.moves = Moves()
        for page in self._open:
            page.refresh()

    def tell(self, error: Exception) -> None:
        if self.top:
            self.top.problem = words.sentence(plain(explain(error), 400))

    def handle(self, event: pygame.Event) -> None:
        move = self.moves.of(event)
        try:
            if self.top:
                self.top.handle(event, move)
        except Cancelled:
            pass
        except (MultiverseError, LockstepError, OSError) as error:
            self.tell(error)

    def draw(self, screen: pygame.Surface) -> None:
        try:
            if self.top and (move := self.moves.repeated()):
                self.top.move(move)
        except (MultiverseError, LockstepError, OSError) as error:
            self.tell(error)
        if self.top:
            self.top.draw(screen)
        area = self.top.typing_area if self.top else None
        text_input.want(area is not None, area)
