"""The Join page: one field for whatever the host sent, and the open rooms on this network."""

import contextlib
from functools import partial
from pathlib import Path

import pygame

from lockstep import Listing, LockstepError, parse_address, plain

from ...matches.setup.destination import MOST_LETTERS, Destination, read_destination
from ...matches.setup.lobby import look_for_rooms
from ...system.errors import WorldError
from ...system.files import data_folder
from ...worlds.bundle import find_world
from .. import boards, words
from ..text import DIM, WHITE
from .home import Home
from .items import Button, Field, Item
from .menu import Page
from .moves import Move, is_shortcut
from .settings import name_field

_FIELD = "Code or IP"
_NAME = "Your name"
_MOST_ROOMS = 6
_FITS_THE_FIELD = 16  # letters
_MOST_ECHOED = 120


def _address_file() -> Path:
    return data_folder() / "last-address.txt"


def _last_destination(port: int) -> Destination | None:
    with contextlib.suppress(OSError, ValueError, LockstepError):
        return Destination(address=parse_address(plain(_address_file().read_text("utf-8").strip()), port))
    return None


def _is_here(world: str | None) -> bool:
    with contextlib.suppress(WorldError, OSError, RuntimeError):
        return bool(world and find_world(world))
    return False


class JoinPage(Page):
    title = "Join"
    subtitle = "Race in a friend's room, or watch"

    def __init__(self, home: Home) -> None:
        super().__init__(home.pages)
        self._home = home
        self._text = ""
        self._last = _last_destination(home.base.address.port)
        self._browser = look_for_rooms()

    def _stop_looking(self) -> None:
        if self._browser:
            self._browser.close()

    def back(self) -> None:
        self._stop_looking()
        super().back()

    def refresh(self) -> None:
        self._stop_looking()
        self._browser = look_for_rooms()

    def handle(self, event: pygame.Event, move: Move | None) -> None:
        if is_shortcut(event, pygame.K_v) and self.chosen.label != _NAME:
            self.point_at(_FIELD)
        if event.type == pygame.TEXTINPUT or is_shortcut(event, pygame.K_v):
            self.problem = ""
        super().handle(event, move)

    def _set_text(self, text: str) -> None:
        self._text = text

    def _go(self, mode: str, destination: Destination) -> None:
        home = self._home
        if destination.address and not destination.invite:
            self._last = Destination(address=destination.address)
            with contextlib.suppress(OSError):
                _address_file().write_text(words.short_address(destination.address), "utf-8")
        self._stop_looking()
        home.wish = home.plan(
            mode,
            code=destination.code,
            address=destination.address or home.base.address,
            invite=destination.invite,
            world=destination.world if _is_here(destination.world) else home.base.world,
        )

    def _go_as_typed(self, mode: str) -> None:
        base = self._home.base
        self._go(mode, read_destination(self._text, base.address.port, base.relay))

    def _room_item(self, listing: Listing) -> Item:
        return Button(
            f"{listing.name}'s room" if listing.name else "A room",
            partial(self._go, "join", Destination(address=listing.address)),
            words.vacancy(listing),
            hint=f"On this network, at {words.short_address(listing.address)}",
            key=str(listing.address),
        )

    def items(self) -> list[Item]:
        join = partial(self._go_as_typed, "join")
        hint = "Paste what the host sent with Ctrl+V, or type it"
        items: list[Item] = [
            Field(_FIELD, self._text, self._set_text, join, "Ctrl+V pastes", MOST_LETTERS, hint=hint),
            Button("Join", join),
            Button("Watch", partial(self._go_as_typed, "watch")),
        ]
        listings = {one.address: one for one in self._browser.listings[:_MOST_ROOMS]} if self._browser else {}
        items += map(self._room_item, listings.values())
        if self._last and self._last.address and self._last.address not in listings:
            again = partial(self._go, "join", self._last)
            items.append(Button("Join again", again, words.short_address(self._last.address)))
        return [*items, name_field(self._home.window, 0, _NAME), Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        if len(self._text) > _FITS_THE_FIELD:
            column.heading("You gave")
            column.note(self._text[-_MOST_ECHOED:], WHITE)
            column.take(2)
        column.heading("Paste what the host sent")
        column.note("A code, an address or the whole message will do.")
        column.note("The track and the weather come from the host.")
        column.note("If every seat is taken, you watch, and have the next turn.")
        if self._browser:
            column.take(2)
            column.heading("On this network")
            count = len(self._browser.listings)
            column.note("Open rooms are in the list." if count else "No open room so far. One will show in the list.")
        column.take(2)
        column.note(f"Joining by code contacts the host's relay. {words.RELAY_SEES}", DIM)
