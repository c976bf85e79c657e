"""What a page's list is made of."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TypeVar

from ..text import Colour

Action = Callable[[], object]
Value = TypeVar("Value")


@dataclass
class Item:
    label: str
    _: KW_ONLY
    hint: str = ""  # at the foot, while it is chosen
    key: str = ""  # keeps the cursor on it while its label changes

    @property
    def identity(self) -> str:
        return self.key or self.label


@dataclass
class Button(Item):
    action: Action
    value: str = ""
    dot: Colour | None = None  # before the value


@dataclass
class Choice(Item):
    value: str
    turn: Callable[[int], object]  # by -1 or 1
    action: Action | None = None  # in place of turning onwards


@dataclass
class Slider(Item):
    value: int
    levels: range
    change: Callable[[int], object]

    def turn(self, way: int) -> None:
        self.change(min(max(self.value + way * self.levels.step, self.levels[0]), self.levels[-1]))


@dataclass
class Field(Item):
    value: str
    change: Callable[[str], object]
    action: Action | None = None  # on Enter
    placeholder: str = ""
    limit: int = 200


def choice(
    label: str,
    value: Value,
    options: Sequence[Value],
    change: Callable[[Value], object],
    name: Callable[[Value], str] = lambda value: str(value).capitalize(),
    hint: str = "",
) -> Choice:
    def turn(way: int) -> None:
        at = options.index(value) if value in options else -way
        change(options[(at + way) % len(options)])

    return Choice(label, name(value), turn, hint=hint)


def switch(label: str, value: bool, change: Callable[[bool], object], hint: str = "") -> Choice:
    return choice(label, value, (False, True), change, lambda on: "Yes" if on else "No", hint)
