"""A world's travel: the guest's question, and the host's."""

from functools import partial

from ...matches.facts.room import RoomView
from ...matches.facts.travel import WorldOffer
from ...matches.loops.online import OnlineMatch
from .. import boards
from ..text import WHITE
from .items import Button, Item
from .menu import Page, Pages


class OfferPage(Page):
    title = "The host's world"
    subtitle = "You do not have it yet"

    def __init__(self, pages: Pages, offer: WorldOffer) -> None:
        super().__init__(pages)
        self.accepted = False
        self._offer = offer

    def _accept(self) -> None:
        self.accepted = True
        self.back()

    def items(self) -> list[Item]:
        return [Button("Fetch it and join", self._accept, self._offer.megabytes), Button("Back", self.back)]

    def draw_side(self, column: boards.Column) -> None:
        offer = self._offer
        column.heading(offer.name, offer.megabytes)
        column.note(f"Licence: {offer.licence or 'none is given'}", WHITE)
        column.take(2)
        column.note("A world is numbers, and holds no code. It is checked before it runs.")
        column.note("It is kept, so the menu will offer it too.")


def sending_items(match: OnlineMatch, room: RoomView) -> list[Item]:
    """While a guest waits for the host's answer."""
    wanted = room.world_wanted
    if wanted is None or wanted.allowed:
        return []
    hint = "Whoever can reach this room may then fetch it, and keep it"
    return [
        Button("Send the world", partial(match.answer_for_world, True), wanted.offer.megabytes, hint=hint),
        Button("Do not send it", partial(match.answer_for_world, False)),
    ]
