"""What a dropped pack holds, and the terms that it comes under."""

import textwrap
from pathlib import Path

from ...matches.facts.events import Announce, Compiling
from ...system.compiling import watching_compiler
from ...worlds.bundle import name_to_give
from ...worlds.packs import Unpacked, open_pack
from .. import boards, words
from ..text import GREY, write
from .front import FrontPage, SoloPage
from .home import Home
from .items import Button, Item, choice
from .menu import Page

_LINE_LETTERS = 52
_SHEET_LINES = 15


def _sheets(unpacked: Unpacked) -> list[list[str]]:
    """A licence's own line breaks suit another width, so only those between its paragraphs are kept."""
    paragraphs = [*words.licence_lines(unpacked.bundle), *unpacked.licence_text().split("\n\n")]
    lines = [line for text in paragraphs for line in textwrap.wrap(" ".join(text.split()), _LINE_LETTERS)]
    return [lines[first : first + _SHEET_LINES] for first in range(0, len(lines), _SHEET_LINES)]


class PackPage(Page):
    title = "A friend's world"

    def __init__(self, home: Home, unpacked: Unpacked) -> None:
        super().__init__(home.pages)
        self.subtitle = f"It is kept as {unpacked.bundle.name}"
        self._home = home
        self._replay = unpacked.replay
        self._sheets = _sheets(unpacked)
        self._sheet = 0

    def _turn_to(self, sheet: int) -> None:
        self._sheet = sheet

    def items(self) -> list[Item]:
        home = self._home
        items: list[Item] = []
        if replay := self._replay:
            items.append(Button("Watch the replay", lambda: home.watch(replay)))
        items.append(Button("Race in it", lambda: self.pages.open(SoloPage(home))))
        if (count := len(self._sheets)) > 1:
            items.append(choice("Licence", self._sheet, range(count), self._turn_to, lambda n: f"{n + 1} of {count}"))
        return [*items, Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        """A whole sheet always fits, so that no term is left out."""
        pitch = min(column.room / _SHEET_LINES, 4.4)
        for line in self._sheets[self._sheet]:
            place = column.take(pitch, gap=0)
            write(column.screen, line, 0.82 * pitch * column.unit, GREY, within=place.width, midleft=place.midleft)


def show_pack(home: Home, path: Path) -> None:
    """Its world becomes the menu's."""

    def work(announce: Announce, _: object) -> Unpacked:
        with watching_compiler(lambda begun: announce(Compiling(begun))):
            return open_pack(path)

    unpacked = home.wait(work)
    home.set_world(name_to_give(unpacked.folder))
    home.pages.clear()  # they were set up for another world
    home.pages.open(FrontPage(home))
    home.pages.open(PackPage(home, unpacked))
