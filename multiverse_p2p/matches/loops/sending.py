"""The host's part in a world's travel. It is packed when someone first lacks it, and sent if the player agrees."""

from concurrent.futures import Future, ThreadPoolExecutor

from lockstep import Handout, RoomHost

from ...system.errors import WorldError
from ...worlds.bundle import portable_name
from ...worlds.checking import TravellingWorld
from ...worlds.packs import is_received, pack
from ...worlds.state import State
from ...worlds.world import AnyWorld
from ..facts.events import Announce
from ..facts.travel import WorldOffer, WorldWanted


class Sending:
    def __init__(self, host: RoomHost[State], world: AnyWorld, headless: bool, announce: Announce) -> None:
        self.wanted: WorldWanted | None = None
        self._host = host
        self._bundle = world.bundle
        self._announce = announce
        self._handout = host.handout = Handout()
        self._packing: Future[bytes] | None = None
        self._offer: WorldOffer | None = None
        self._is_prepared = not isinstance(world, TravellingWorld)
        if self._is_prepared:
            self._handout.refuse(f"'{world.bundle.name}' is of a kind that does not travel, so each player installs it")
        else:
            self._handout.allowed = headless or is_received(world.bundle.folder)

    def answer(self, send: bool) -> None:
        """A yes holds for as long as we host this room. A no is only to those who are asking."""
        if send:
            self._handout.allowed = True
        else:
            self._handout.turn_away("the host chose not to send it")

    def keep_up(self) -> None:
        handout = self._handout
        if handout.enquired and not self._is_prepared:
            self._prepare()
        before = self.wanted
        self.wanted = (
            WorldWanted(self._offer, handout.takers, handout.allowed) if self._offer and handout.takers else None
        )
        if self.wanted and (before is None or before.allowed != handout.allowed):
            self._announce(self.wanted)

    def _prepare(self) -> None:
        """In a thread, since a race may be under way."""
        bundle = self._bundle
        if self._packing is None:
            pool = ThreadPoolExecutor(1, "packing")
            self._packing = pool.submit(pack, bundle.folder)
            pool.shutdown(wait=False)
        if not self._packing.done():
            return
        self._is_prepared = True
        try:
            packed = self._packing.result()
        except WorldError as error:
            self._host.notices.append(f"a guest lacks the world, and {error}")
            self._handout.refuse(str(error).replace(str(bundle.folder), bundle.name))
            return
        about = {"name": portable_name(bundle.name), "licence": bundle.licence}
        self._offer = WorldOffer.of(self._handout.offer(packed, about))
