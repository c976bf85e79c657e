"""Follow mode, for a Followable whose step differs between machines: all of its policy, and both its ends.

A follower confirms a tick only from the host's patch for it, and its own steps are mere predictions. A repair may
change the ticks that were sent, so each epoch has a new sender and a new receiver.

A patch goes in pieces, and no more are on their way than the link has lately carried in a moment, so its queue stays
short. A follower's clock cannot run far ahead of its patches, nor the host's of its inputs: a narrow link slows both.
"""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from ...core.errors import WireError
from ...core.ledger import Ledger
from ...core.simulation import MAX_PATCH_BYTES
from ..wire import Patch
from .repair import MOST_REPAIRS

PIECE_BYTES = 16_000
_MOST_FLYING = 48  # pieces; a socket queues 64 messages
_LEAST_WINDOW_BYTES = 2 * PIECE_BYTES
_QUEUEING_S = 0.15
_BUSY_TICKS = 3  # for which the two ends may be stepping, and not listening
_SLOW_BYTES_PER_S = 32_000
_MOST_WAITING = 1024  # patches
_MOST_WAITING_BYTES = 8 * MAX_PATCH_BYTES


def follows_from_the_start(seat: int | None, like_signatures: bool) -> bool:
    """A spectator's checksums settle nothing, so it is spared the attempt."""
    return seat is None or not like_signatures


def follows_after(again: bool, desyncs: int) -> bool:
    """Whether this mismatch shows that the two machines' arithmetic differs after all."""
    return again or desyncs >= MOST_REPAIRS


class Mark(NamedTuple):
    """A place in the stream of patches."""

    tick: int  # every patch up to this one
    pieces: int = 0  # and this many pieces of the next


class _PatchPiece(NamedTuple):
    tick: int
    place: int
    total: int
    body: bytes

    @property
    def end(self) -> Mark:
        return Mark(self.tick) if self.place + 1 == self.total else Mark(self.tick - 1, self.place + 1)


class _Delivery(NamedTuple):
    at: float
    size: int


def _piece_after(mark: Mark, patch: bytes) -> _PatchPiece:
    total = max(math.ceil(len(patch) / PIECE_BYTES), 1)
    place = min(mark.pieces, total - 1)
    return _PatchPiece(mark.tick + 1, place, total, patch[place * PIECE_BYTES : (place + 1) * PIECE_BYTES])


class PatchSender:
    def __init__(self, held: int) -> None:
        self.held = Mark(held)
        self._flying: deque[_PatchPiece] = deque()
        self._deliveries: deque[_Delivery] = deque()
        self._window_bytes = _LEAST_WINDOW_BYTES
        self._quickest_trip_s = math.inf
        self._moved_at = -math.inf

    def heard(self, held: Mark, round_trip_s: float, now: float) -> None:
        self._quickest_trip_s = min(self._quickest_trip_s, round_trip_s)
        if held <= self.held:
            return
        self.held = held
        self._moved_at = now
        while self._flying and self._flying[0].end <= held:
            self._deliveries.append(_Delivery(now, len(self._flying.popleft().body)))

    def fit_window(self, tick_s: float, now: float) -> None:
        moment_s = self._quickest_trip_s + _QUEUEING_S + _BUSY_TICKS * tick_s
        while self._deliveries and self._deliveries[0].at < now - moment_s:
            self._deliveries.popleft()
        self._window_bytes = max(sum(delivery.size for delivery in self._deliveries), _LEAST_WINDOW_BYTES)

    @property
    def _sent(self) -> Mark:
        return self._flying[-1].end if self._flying else self.held

    def has_news(self, patches: Mapping[int, bytes], newest: int) -> bool:
        tick = self._sent.tick + 1
        if tick > newest or tick not in patches or len(self._flying) >= _MOST_FLYING:
            return False
        return sum(len(piece.body) for piece in self._flying) < self._window_bytes

    def pieces_to_send(
        self, patches: Mapping[int, bytes], newest: int, patience_s: float, now: float
    ) -> list[_PatchPiece]:
        """Each piece goes once, and those that are unacknowledged go again if the follower gets no further."""
        if self._flying and now - self._moved_at > patience_s + len(self._flying[0].body) / _SLOW_BYTES_PER_S:
            self._flying.clear()
        if not self._flying:
            self._moved_at = now
        pieces = []
        while self.has_news(patches, newest):
            piece = _piece_after(self._sent, patches[self._sent.tick + 1])
            self._flying.append(piece)
            pieces.append(piece)
        return pieces


class PatchReceiver:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.waiting: dict[int, bytes] = {}  # the timeline takes each one as it confirms its tick
        self.owes_receipt = False  # the next frame's reply is soon enough for a patch of one piece
        self._pieces: dict[int, dict[int, bytes]] = {}  # of the patches that are not yet whole, by tick and place

    def take(self, piece: Patch) -> None:
        if not piece.place < piece.total <= math.ceil(MAX_PATCH_BYTES / PIECE_BYTES) or len(piece.body) > PIECE_BYTES:
            raise WireError("a piece outside its patch")
        self.owes_receipt |= piece.total > 1
        if not self._has_room_for(piece):
            return
        pieces = self._pieces.setdefault(piece.tick, {})
        pieces[piece.place] = piece.body
        if len(pieces) >= piece.total and all(place in pieces for place in range(piece.total)):
            self.waiting[piece.tick] = b"".join(pieces[place] for place in range(piece.total))
            del self._pieces[piece.tick]

    def _has_room_for(self, piece: Patch) -> bool:
        ahead = piece.tick - self.held
        if ahead < 1 or piece.tick in self.waiting or piece.tick - self._ledger.confirmed > _MOST_WAITING:
            return False
        if ahead > 1 and max(ahead, piece.place) > _MOST_FLYING:
            return False
        return sum(map(len, self.waiting.values())) < _MOST_WAITING_BYTES

    @property
    def held(self) -> int:
        tick = self._ledger.confirmed
        while tick + 1 in self.waiting:
            tick += 1
        return tick

    def receipt(self) -> Mark:
        self.owes_receipt = False
        held = self.held
        pieces = self._pieces.get(held + 1, {})
        return Mark(held, next(place for place in range(len(pieces) + 1) if place not in pieces))
