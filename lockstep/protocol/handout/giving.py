"""On the host: a file for those who need it before they can join. They pull it, and hold no place meanwhile."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import xxhash

from ...core.errors import check_whole, plain_name
from ..setup import check_texts
from ..wire import Fetch, Offer, Piece, Request
from .flow import MOST_PIECE_BYTES, MOST_PIECES

NOTHING = Offer({}, refusal="the host has nothing to hand out")
_MOST_TAKERS = 8  # at once; others wait
_GONE_S = 3  # of a taker's silence
_MOST_ABOUT_LETTERS = 3000
_BYTES_PER_S = 20_000_000  # to all takers together
_BYTES_PER_S_IN_A_MATCH = 2_000_000
_BURST_S = 0.04  # about a frame, since a host that is stepping cannot answer


class Taker(NamedTuple):
    name: str
    share: float  # of the file, that it has been sent


@dataclass
class _Asker:
    name: str
    heard_at: float
    reached: int = 0
    refusal: str = ""


class Handout:
    """Give one to `RoomHost.handout`. Callers are kept waiting until it has a file, and again until it is allowed."""

    def __init__(self) -> None:
        self.enquired = False  # someone wants to know what it is, so it is time to `offer` or `refuse`
        self.allowed = False  # to be sent
        self._offer = Offer({})
        self._data = b""
        self._askers: dict[bytes, _Asker] = {}
        self._fetches: deque[tuple[bytes, Fetch]] = deque(maxlen=_MOST_TAKERS * MOST_PIECES)
        self._free_at = -math.inf

    def offer(self, data: bytes, about: dict[str, str]) -> Offer:
        """Any caller is told its size and `about`."""
        check_whole("a handout's size", len(data), 1, 2**32 - 1)
        check_texts("about", about, _MOST_ABOUT_LETTERS)
        self._data = data
        self._offer = Offer(dict(about), len(data), xxhash.xxh3_64_intdigest(data))
        self._fetches.clear()
        return self._offer

    def refuse(self, reason: str) -> None:
        """Everyone, until the next `offer`."""
        self._offer = Offer({}, refusal=reason)
        self._fetches.clear()

    def turn_away(self, reason: str) -> None:
        """Only those who want it now."""
        for asker in self._askers.values():
            asker.refusal = reason

    @property
    def takers(self) -> tuple[Taker, ...]:
        """Those who have heard what it is, and want it."""
        size = self._offer.size
        return tuple(Taker(one.name, one.reached / size) for one in self._askers.values() if size and not one.refusal)

    # What the room does with it

    def take(self, sender: bytes, message: Request | Fetch, now: float) -> Offer | None:
        """Returns the answer to send at once, if there is one."""
        if isinstance(message, Request):
            return self._answer(sender, message, now)
        asker = self._askers.get(sender)
        is_sound = message.digest == self._offer.digest and message.start < self._offer.size
        if self.allowed and asker and not asker.refusal and is_sound:
            self._fetches.append((sender, message))
        return None

    def _answer(self, sender: bytes, request: Request, now: float) -> Offer:
        self.enquired = True
        if request.wanted and sender not in self._askers and len(self._askers) < _MOST_TAKERS:
            self._askers[sender] = _Asker(plain_name(request.name), now)
        asker = self._askers.get(sender)
        if asker is None:
            return self._offer
        asker.heard_at = now
        return Offer({}, refusal=asker.refusal) if asker.refusal else replace(self._offer, allowed=self.allowed)

    @property
    def due(self) -> float:
        return self._free_at if self._fetches else math.inf

    def poll(self, playing: bool, now: float) -> list[tuple[bytes, Piece]]:
        """The pieces to send now, each with its taker."""
        self._askers = {sender: one for sender, one in self._askers.items() if now - one.heard_at < _GONE_S}
        bytes_per_s = _BYTES_PER_S_IN_A_MATCH if playing else _BYTES_PER_S
        self._free_at = max(self._free_at, now - _BURST_S)
        pieces = []
        while self._fetches and self._free_at <= now:
            sender, fetch = self._fetches.popleft()
            if asker := self._askers.get(sender):
                body = self._data[fetch.start : fetch.start + min(fetch.size, MOST_PIECE_BYTES)]
                asker.reached = fetch.start + len(body)
                self._free_at += len(body) / bytes_per_s
                pieces.append((sender, Piece(fetch.digest, fetch.start, playing, body)))
        return pieces
