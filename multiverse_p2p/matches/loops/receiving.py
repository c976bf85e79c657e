"""A guest's way to the host's world: asking which it is, finding it here, or else fetching it."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from lockstep import Fetcher, Link

from ...system.compiling import watching_compiler
from ...system.errors import WorldError, cause
from ...system.files import MB, listed, read_at_most
from ...worlds.bundle import find_identity, received_shelf
from ...worlds.own.finding import MODEL, offered_as
from ...worlds.packs import MOST_PACK_BYTES, unpack
from ..facts.events import Announce, Compiling, Progress
from ..facts.travel import WorldComing, WorldOffer, WorldOffered
from ..facts.view import Calling
from ..setup.lobby import Cancelled
from .contact import Call, Contact

_GIVE_UP_S = 30  # of the host's silence
_QUIET_S = 1  # a shorter wait is not announced
_PERCENT_A_LINE = 20


def hosts_world(contact: Contact, announce: Announce, cancelled: Callable[[], bool]) -> Path | str:
    """Raises WorldOffered if it is not here, and the plan does not accept it."""
    with contextlib.closing(_Errand(contact, announce, cancelled)) as errand:
        facts = errand.facts()
        if MODEL in facts:
            return _installed_model(facts)
        identity = facts.get("world", "?")
        if folder := find_identity(identity):
            return folder
        offer = errand.offer()
        if offer.size > MOST_PACK_BYTES:
            limit = f"{MOST_PACK_BYTES // MB} MB"
            raise WorldError(f"the host's world '{offer.name}' is {offer.megabytes}, and none over {limit} is taken")
        if not (contact.plan.accept_world or offer == contact.plan.accepted):
            raise WorldOffered(offer)
        try:
            packed = errand.fetch(offer)
            with watching_compiler(lambda begun: announce(Compiling(begun))):
                unpacked = unpack(packed, f"the host's world '{offer.name}'", identity)
        except OSError as error:
            raise WorldError(f"cannot keep the host's world in {received_shelf()}: {cause(error)}") from error
    announce(unpacked)
    return unpacked.folder


def _installed_model(facts: dict[str, str]) -> str:
    if name := offered_as(facts):
        return name
    raise WorldError(
        f"the host races in a model of its own, {facts[MODEL]}, and code is never sent; "
        "install its package, or give your copy as --world MODULE:NAME"
    )


def _part_file(offer: WorldOffer) -> Path:
    """What has come so far, for the next try. Only one world's is kept."""
    path = received_shelf() / f".{offer.digest:016x}.part"
    path.parent.mkdir(parents=True, exist_ok=True)
    for other in set(listed(path.parent, ".*.part")) - {path}:
        with contextlib.suppress(OSError):
            other.unlink()
    path.touch()
    return path


class _Errand:
    """A call to the host that takes no place in its room."""

    def __init__(self, contact: Contact, announce: Announce, cancelled: Callable[[], bool]) -> None:
        self._fetcher = Fetcher(contact.plan.name)
        self._link = Link(self._fetcher, dialler := contact.dial(lanes=0))
        self._call = Call(self._fetcher, dialler, contact, announce)
        self._address = None if contact.tunnel else contact.plan.address
        self._announce = announce
        self._cancelled = cancelled

    def close(self) -> None:
        self._link.abandon()

    def _pump(self) -> None:
        if self._cancelled():
            raise Cancelled
        self._link.pump(bytes)

    def facts(self) -> dict[str, str]:
        fetcher = self._fetcher
        while fetcher.host_facts is None:
            self._call.status()
            self._pump()
        if fetcher.refusal or fetcher.excuse:  # an older host is still to be told why
            self._link.close()
        self._call.check_refusal()
        return fetcher.host_facts

    def _silence_s(self) -> float:
        return time.perf_counter() - (self._fetcher.heard_at or 0)

    def offer(self) -> WorldOffer:
        fetcher = self._fetcher
        fetcher.look()
        while fetcher.offer is None:
            self._pump()
            if fetcher.refusal or self._silence_s() > _GIVE_UP_S:
                why = fetcher.refusal or "the host has stopped answering"
                raise WorldError(f"the host's world is not installed here, and cannot be sent: {why}")
        return WorldOffer.of(fetcher.offer)

    def fetch(self, offer: WorldOffer) -> bytes:
        fetcher = self._fetcher
        path = _part_file(offer)
        fetcher.fetch(read_at_most(path, MOST_PACK_BYTES))
        with path.open("r+b", buffering=0) as part:  # another guest on this machine would write the same bytes
            part.seek(len(fetcher.held))
            for _ in self._fetching(offer):
                part.write(fetcher.held[part.tell() :])
        if fetcher.file or not fetcher.held:
            with contextlib.suppress(OSError):
                path.unlink()
        if fetcher.file:
            return fetcher.file
        why = fetcher.refusal or f"nothing came from the host for {_GIVE_UP_S} s"
        kept = f"; the next try goes on from {100 * len(fetcher.held) // offer.size}%" if fetcher.held else ""
        raise WorldError(f"the host's world '{offer.name}' did not come: {why}{kept}")

    def _fetching(self, offer: WorldOffer) -> Iterator[None]:
        """Pumps until it is over, and tells the player how it goes."""
        fetcher = self._fetcher
        began = time.perf_counter()
        shown: Calling | Progress | None = None
        next_line_percent = 0
        while not (fetcher.file or fetcher.refusal or self._silence_s() > _GIVE_UP_S):
            self._pump()
            yield
            percent = 100 * len(fetcher.held) // offer.size
            news: Calling | Progress = Progress(f"Fetching {offer.name}", percent / 100)
            if self._silence_s() > _QUIET_S:
                news = Calling(self._address, None)
            elif fetcher.offer and not fetcher.offer.allowed:
                if time.perf_counter() - began > _QUIET_S:
                    news = Calling(self._address, "the host has been asked to send its world")
            elif percent >= next_line_percent:
                next_line_percent = percent - percent % _PERCENT_A_LINE + _PERCENT_A_LINE
                self._announce(WorldComing(offer, percent))
            if news != shown:
                shown = news
                self._announce(news)
