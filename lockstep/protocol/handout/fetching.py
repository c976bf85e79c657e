"""The side that dials, to learn what the host hands out and to pull it."""

import math
from dataclasses import replace

import xxhash

from ...core.errors import UsageError, plain, plain_name
from ..match.base import ReadInput
from ..room.caller import Enquirer
from ..wire import Fetch, Message, Offer, Piece, Request
from .flow import Flow

_REQUEST_EVERY_S = 0.25


class Fetcher(Enquirer):
    """It learns `host_facts` as any Enquirer. Then `look` learns the `offer`, and `fetch` brings the `file`.

    It goes on through an outage, and under any host that offers the same bytes. A failure sets `refusal`.
    """

    def __init__(self, name: str = "") -> None:
        super().__init__()
        self.offer: Offer | None = None
        self.held = bytearray()  # the file's beginning; keep it somewhere, to go on from it another time
        self.file: bytes | None = None
        self._name = plain_name(name)
        self._request: Request | None = None
        self._requested_at = -math.inf
        self._flow = Flow()

    def look(self) -> None:
        self._ask(wanted=False)

    def fetch(self, held: bytes = b"") -> None:
        """Check the offer's size first. `held` is what an earlier try had of a file with the same digest."""
        if self.offer is None:
            raise UsageError("fetch() needs the offer: call look(), and wait for it")
        self.held = bytearray(held[: self.offer.size])
        self._ask(wanted=True)
        self._check_whole(self.offer)

    def _ask(self, wanted: bool) -> None:
        self._request = Request(self._name, wanted)
        self._requested_at = -math.inf

    def leave(self, now: float) -> None:
        super().leave(now)
        self._request = None

    @property
    def _pulled(self) -> Offer | None:
        """The offer, while pieces of it are to be had."""
        return self.offer if self._request and self._request.wanted and self.offer and self.offer.allowed else None

    def _fail(self, reason: str) -> None:
        self.refusal = reason
        self._request = None

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        super()._handle(sender, message, now)
        if isinstance(message, Offer) and self._request:
            self._take_offer(message)
        elif isinstance(message, Piece) and (offer := self._pulled) and message.digest == offer.digest:
            self._take_piece(offer, message, now)

    def _take_piece(self, offer: Offer, piece: Piece, now: float) -> None:
        """One that leaves a gap is dropped, and asked for again."""
        if piece.start <= len(self.held) < piece.start + len(piece.body) <= offer.size:
            self.held += piece.body[len(self.held) - piece.start :]
            self._flow.arrived(len(self.held), bool(piece.playing), now)
            self._check_whole(offer)

    def _take_offer(self, offer: Offer) -> None:
        if offer.refusal:
            self._fail(plain(offer.refusal))
        elif self.offer is None:
            about = {plain(item): plain(value) for item, value in offer.about.items()}
            self.offer = replace(offer, about=about) if 0 < offer.size < 2**32 else None
        elif offer.size and (offer.size, offer.digest) != (self.offer.size, self.offer.digest):
            self._fail("the host now offers another file")
        else:
            self.offer = replace(self.offer, allowed=offer.allowed and offer.size > 0)

    def _check_whole(self, offer: Offer) -> None:
        if len(self.held) < offer.size:
            return
        if xxhash.xxh3_64_intdigest(self.held) == offer.digest:
            self.file = bytes(self.held)
            self._request = None
        else:
            self.held = bytearray()
            self._fail("the file came damaged")

    def _speak(self, now: float, read_input: ReadInput) -> None:
        super()._speak(now, read_input)
        if self._request and now - self._requested_at >= _REQUEST_EVERY_S:
            self._requested_at = now
            self._send(b"", self._request)
        if offer := self._pulled:
            for start, size in self._flow.wanted(len(self.held), offer.size, now):
                self._send(b"", Fetch(offer.digest, start, size))

    def due(self, now: float) -> float:
        offer = self._pulled
        return max(now, min(super().due(now), self._flow.due(len(self.held), offer.size, now) if offer else math.inf))

    def wants_redial(self, now: float) -> bool:
        return self._redial.is_due(self._flow.round_trip_s, now)
