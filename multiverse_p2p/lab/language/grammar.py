"""Makes training lines from the lessons, which are model-written: a grammar for each language.

In a lesson, `@name #tags` begins a slot, and the lines under it are its alternatives, with `|` between those on one
line. `{name}` is one of a slot's, `(a|b|)` a choice on the spot, and `#tag` holds for any clause that comes that way.
A rule's tag and a direction's make one order, and `#nothing` takes them all back.
"""

import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ...worlds.changes import LIMITS

LESSONS = Path(__file__).parent / "lessons"
_DIRECTIONS = frozenset({"up", "down", "exact", "none", "normal"})
_PARTS = re.compile(r"\{\w+\}|#[a-z=]+|[(|)]|[^{#(|)]+")
# What the reader takes out of a line, and names of people who are not in the race.
NAMES = ("Ada",)
_GIVEN = {
    "name": NAMES,
    "any": ("zqxj",),
    "time": ("5 s ",),
    "percent": (" 20% ",),
    "times": (" 2x ",),
    "fraction": (" half ",),
    "number": (" 2 ",),
    "stranger": (" zqxj ", " zqxj ", " john ", " maria ", " tom ", " alex ", " sam ", " anna ", " paul ", " kim "),
}
# The slots of a line's clauses, and how often it has them. An aside asks for nothing.
_SHAPES = {
    ("chat",): 36,
    ("chat", "and", "chat"): 5,
    ("request",): 43,
    ("request", "and", "request"): 7,
    ("bare", "and", "bare"): 3,
    ("order", "and", "bare", "and", "request"): 1,
    ("aside", "comma", "request"): 3,
    ("request", "comma", "aside"): 2,
}

Choice: TypeAlias = list[list["str | Choice"]]


class Phrase(NamedTuple):
    text: str
    tags: frozenset[str]


def _choice(parts: Iterator[str]) -> Choice:
    """Up to its closing bracket."""
    choice: Choice = [[]]
    for part in parts:
        if part == ")":
            break
        if part == "|":
            choice.append([])
        else:
            choice[-1].append(_choice(parts) if part == "(" else part)
    return choice


def _orders(tags: set[str]) -> frozenset[str]:
    if "nothing" in tags:
        return frozenset()
    orders = {f"{what}={how}" for what in tags & LIMITS.keys() for how in tags & _DIRECTIONS}
    tags = (tags - LIMITS.keys() - _DIRECTIONS) | orders
    return frozenset(tags if any("=" in tag for tag in tags) else ())


class Grammar:
    def __init__(self, language: str) -> None:
        self._gap = "" if language == "zh" else " "
        self._slots: dict[str, Choice] = {name: [[text] for text in texts] for name, texts in _GIVEN.items()}
        self._slots["comma"] = [[","]]
        self.texts: list[str] = []  # all of its own words
        for block in (LESSONS / f"{language}.txt").read_text("utf-8").split("@")[1:]:
            heading, *lines = filter(None, block.splitlines())
            name, *tags = heading.split()
            parts = [part.strip() for part in _PARTS.findall("|".join(lines)) if part.strip()]
            self._slots[name] = [[*tags, *one] for one in _choice(iter(parts))]
            self.texts += [part for part in parts if part[0] not in "{#(|)"]

    def fill_any(self, words: Sequence[str]) -> None:
        """`{any}` is one of these, which have nothing to do with the game."""
        self._slots["any"] = [[word] for word in words]

    def _expand(self, choice: Choice, rng: random.Random, words: list[str], tags: set[str]) -> None:
        for part in rng.choice(choice):
            if isinstance(part, list):
                self._expand(part, rng, words, tags)
            elif part[0] == "{":
                self._expand(self._slots[part[1:-1]], rng, words, tags)
            elif part[0] == "#":
                tags.add(part[1:])
            else:
                words.append(part)

    def phrase(self, slot: str, rng: random.Random) -> Phrase:
        words: list[str] = []
        tags: set[str] = set()
        self._expand(self._slots[slot], rng, words, tags)
        text = self._gap.join(words).replace("Ada 's", "Ada's").replace("Ada s ", "Adas ")
        return Phrase(text, _orders(tags))

    def line(self, rng: random.Random) -> list[Phrase]:
        (shape,) = rng.choices(list(_SHAPES), list(_SHAPES.values()))
        return [self.phrase(slot, rng) for slot in shape]
