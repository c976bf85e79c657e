"""What every end of a connection has in common: bytes and the time go in, packets come out."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from ...core.errors import WireError, plain
from ...core.simulation import S
from .. import wire
from ..codec import decode_with_reign, encode
from ..line import Line
from ..match.base import Match, ReadInput
from ..views import Remark, Room
from ..wire import Message

IDLE_S = 0.05
_MOST_UNREAD = 64
_FROZEN_S = 1  # between two calls, beyond which the time is not held against anyone else


class Packet(NamedTuple):
    to: bytes  # who the host sends it to; empty for the host itself
    data: bytes
    urgent: bool  # goes over the input lanes


def mismatch(hosts: dict[str, str], guests: dict[str, str]) -> str | None:
    """The same sentence serves both sides. The protocol comes first, since it may explain the rest."""
    for item in ("protocol", *hosts, *guests):
        theirs = hosts.get(item)
        if theirs != guests.get(item):
            return f"the {plain(item)} differs: the host has {plain(theirs)}, the guest {plain(guests.get(item))}"
    return None


def is_older(facts: dict[str, str]) -> bool:
    return facts.get("protocol") in [str(version) for version in range(1, wire.PROTOCOL_VERSION)]


def is_newer(facts: dict[str, str]) -> bool:
    return facts.get("protocol") in [str(version) for version in range(wire.PROTOCOL_VERSION + 1, 256)]


class Peer(ABC):
    def __init__(self, facts: dict[str, str]) -> None:
        self.facts = {"protocol": str(wire.PROTOCOL_VERSION), **facts}
        self.notices: list[str] = []  # for the caller to show and clear
        self.remarks: deque[Remark] = deque(maxlen=_MOST_UNREAD)  # likewise
        self.bytes_dropped = 0
        self.reign = 0
        self._called_at = math.inf
        self._outbox: list[Packet] = []

    def receive(self, sender: bytes, data: bytes, now: float) -> None:
        self.note_time(now)
        try:
            self.take(sender, *decode_with_reign(data), now)
        except WireError:
            self.bytes_dropped += len(data)

    def note_time(self, now: float) -> None:
        if now - self._called_at > _FROZEN_S:
            for line in self._lines():
                line.freezes.append((self._called_at + _FROZEN_S, now))
        self._called_at = now

    def _lines(self) -> Iterable[Line]:
        return ()

    def take(self, sender: bytes, message: Message, reign: int | None, now: float) -> None:
        """As `receive`, of a message that has been decoded. It may raise WireError."""
        if reign in (None, self.reign):
            self._handle(sender, message, now)

    def poll(self, now: float, read_input: ReadInput) -> list[Packet]:
        """Everything to send now. Send it before calling `simulate`."""
        self.note_time(now)
        self._speak(now, read_input)
        packets = self._outbox
        self._outbox = []
        return packets

    def simulate(self, now: float) -> bool:
        """Returns whether there is a new frame to show."""
        return False

    def due(self, now: float) -> float:
        """When to call `poll` next, unless a packet comes first."""
        return now if self._outbox else now + IDLE_S

    def wants_redial(self, now: float) -> bool:
        """If so, the caller should drop its connections and make new ones."""
        return False

    @abstractmethod
    def leave(self, now: float) -> None:
        """Leave the room, and any match. Keep polling until `settled`, so that the others hear of it."""

    @abstractmethod
    def settled(self, now: float) -> bool:
        """Whether nobody needs anything more from us, about the last match or about our leaving."""

    @abstractmethod
    def _handle(self, sender: bytes, message: Message, now: float) -> None: ...

    @abstractmethod
    def _speak(self, now: float, read_input: ReadInput) -> None: ...

    def _send(self, to: bytes, message: Message, urgent: bool = False, reign: int | None = None) -> int:
        """Returns the message's size."""
        data = encode(message, self.reign if reign is None else reign)
        self._outbox.append(Packet(to, data, urgent))
        return len(data)


class InRoom(Protocol[S]):
    """What a program can do alike with a RoomHost and a RoomGuest."""

    notices: list[str]
    remarks: deque[Remark]  # the room's chat, ours too, for the caller to show and clear
    lost_events: list[bytes]  # of those that `send_event` took, each that its match ended without

    @property
    def member(self) -> int | None:
        """Our id in the room."""

    @property
    def room(self) -> Room | None: ...

    @property
    def match(self) -> Match[S] | None:
        """The one that is being played or watched, or was last."""

    def set_ready(self, ready: bool) -> None:
        """For the next match. Beginning one in a seat takes it back."""

    def set_wants_seat(self, wanted: bool) -> None: ...

    def rename(self, name: str) -> None: ...

    def set_note(self, note: str) -> None:
        """Ours, in the room's list of members. It outlasts a change of host."""

    def say(self, text: str) -> bool:
        """A line of chat. Returns False if it is empty, or we are muted, or too many of ours are on their way."""

    def send_event(self, data: bytes) -> bool:
        """An input that belongs to no seat. Returns False if it cannot be sent now, or not by us."""

    def settled(self, now: float) -> bool: ...
