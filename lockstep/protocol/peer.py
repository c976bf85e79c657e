"""What a host, a guest and a spectator have in common: bytes and the time go in, packets come out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Generic, NamedTuple

from ..core.errors import WireError, plain
from ..core.simulation import S
from . import wire
from .session import Flag, Session, Setup
from .wire import Message, Pulse, wrapped

PLAYER, SPECTATOR = "player", "spectator"
_IDLE_S = 0.05


class Packet(NamedTuple):
    to: bytes  # who the host sends it to; empty for the host itself
    data: bytes
    urgent: bool  # goes over the input lanes


def mismatch(hosts: dict[str, str], guests: dict[str, str]) -> str | None:
    """The same sentence serves both sides. The protocol comes first, since it may explain the rest."""
    for item in ("protocol", *hosts, *guests):
        if hosts.get(item) != guests.get(item):
            return (
                f"the {plain(item)} differs: the host has {plain(hosts.get(item))}, the guest {plain(guests.get(item))}"
            )
    return None


class Peer(ABC, Generic[S]):
    def __init__(self, setup: Setup[S]) -> None:
        self.setup = setup
        self.facts = {"protocol": str(wire.PROTOCOL_VERSION), **setup.facts}
        self.session: Session[S] | None = None
        self.notices: list[str] = []  # for the caller to show and clear
        self.bytes_dropped = 0
        self._rival = b""
        self._outbox: list[Packet] = []

    @abstractmethod
    def _handle(self, sender: bytes, message: Message, now: float) -> None: ...

    def receive(self, sender: bytes, data: bytes, now: float) -> None:
        try:
            self._handle(sender, wire.decode(data), now)
        except WireError:
            self.bytes_dropped += len(data)

    def _send(self, to: bytes, messages: Iterable[Message]) -> None:
        self._outbox += [Packet(to, wire.encode(message), isinstance(message, Pulse)) for message in messages]

    def _play(self, message: Message, now: float) -> None:
        """Hand the rival's message to the session that it belongs to."""
        match = getattr(message, "match", None)
        if self.session and Flag.REMATCH in self.session.wishes and match == wrapped(self.session.match + 1):
            self._rematch(self.session, now)  # the rival saw both wishes first
        if self.session and match == self.session.match:
            self._send(self._rival, self.session.receive(message, now))

    def _rematch(self, old: Session[S], now: float) -> None:
        terms = replace(old.timeline.terms, seed=(old.timeline.terms.seed + 1) % 2**64)
        self.session = Session(self.setup, terms, old.seat, wrapped(old.match + 1), old.step_s, now)
        self.session.names = old.names
        if old.follow_mode:
            self.session.enter_follow_mode()

    def poll(self, now: float, read_input: Callable[[], bytes]) -> list[Packet]:
        """Everything to send now. Send it before calling `simulate`."""
        if self.session and self.session.ending and self.session.wishes & self.session.their_flags & Flag.REMATCH:
            self._rematch(self.session, now)
        if self.session:
            self._send(self._rival, self.session.poll(now, read_input))
        packets, self._outbox = self._outbox, []
        return packets

    def simulate(self, now: float) -> bool:
        """Returns whether there is a new frame to show."""
        return bool(self.session and self.session.simulate(now))

    def due(self, now: float) -> float:
        """When to call `poll` next, unless a packet comes first."""
        return max(self.session.due, now) if self.session else now + _IDLE_S

    def leave(self, now: float) -> None:
        """Before the end of a match, this forfeits it. Keep polling until `settled`, so that the others hear of it."""
        if self.session:
            self.session.leave(now)

    def settled(self, now: float) -> bool:
        """Whether the match is over and nobody needs anything more from us."""
        return self.session is None or self.session.settled(now)
