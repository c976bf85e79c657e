"""The host's account of one guest in one match: what it has, what it claims, and what it is owed."""

import math
import struct
from collections import deque
from collections.abc import Sequence

from ...core.errors import WireError
from ...core.ledger import Ledger
from .. import wire
from ..line import Line
from ..pacing import Skew
from ..wire import Chunk, Patch, Receipt, Reply, Verdict, Want
from .follow import Mark, PatchSender
from .repair import MOST_REPAIRS
from .snapshot import MOST_WANTED, Snapshot

_CHUNKS_PER_S = 1000


class Attendee:
    def __init__(self, member: int, name: str, seat: int | None, line: Line, following: bool) -> None:
        self.member = member
        self.name = name
        self.seat = seat
        self.line = line
        self.following = following
        self.skew = Skew()
        self.reply: Reply | None = None  # the newest
        self.pulsed_at = -math.inf
        self.verdict: Verdict | None = None
        self.handed: int | None = None  # the seat is its own after this tick; None while it is not
        self.epoch = 0
        self.held = 0  # it has our whole log up to here
        self.verified = 0
        self.came_with = 0  # the ticks that it had agreed under an earlier host
        self.desyncs = 0
        self.suspects: deque[int] = deque(maxlen=MOST_REPAIRS + 1)
        self.snapshot: Snapshot | None = None  # until it has loaded it
        self._claims_after = 0
        self._claims: Sequence[int] = ()
        self._patches: PatchSender | None = None
        self._chunks_free_at = -math.inf

    @property
    def playing(self) -> bool:
        """Whether it has a seat, and has neither left nor been dropped."""
        return self.seat is not None and self.verdict is None

    @property
    def driving(self) -> bool:
        return self.handed is not None

    def says(self, flag: int) -> bool:
        return self.reply is not None and bool(self.reply.flags & flag)

    def take(self, reply: Reply, now: float) -> bytes | None:
        """Returns the reply's inputs, or None if it is no news."""
        if self.reply and reply.sent_ms <= self.reply.sent_ms:
            return None
        inputs_at = 4 * reply.checksum_count
        if inputs_at > len(reply.body):
            raise WireError("fewer checksums than announced")
        self.reply = reply
        self.held = reply.held
        if reply.epoch == self.epoch and not reply.flags & wire.LOADING:
            if self.snapshot:
                self.verified = max(self.verified, self.snapshot.tick)
                self.snapshot = None
            if reply.checksum_count:
                self._claims_after = reply.checksums_after
                self._claims = struct.unpack_from(f"<{reply.checksum_count}I", reply.body)
            if self.following:
                self._patches = self._patches or PatchSender(reply.patched)
                self._patches.heard(Mark(reply.patched), self.line.round_trip_s, now)
        return reply.body[inputs_at:]

    def take_receipt(self, receipt: Receipt, now: float) -> None:
        if self._patches and receipt.epoch == self.epoch:
            self._patches.heard(Mark(receipt.patched, receipt.pieces), self.line.round_trip_s, now)

    @property
    def pieces_held(self) -> int:
        """Of the patch that it waits for. A long one shows that it is getting somewhere."""
        return self._patches.held.pieces if self._patches else 0

    def verify(self, ledger: Ledger, through: int) -> tuple[int, int] | None:
        """Move on as far as its checksums equal ours. Returns the first tick that differs, and its claim for it."""
        if self._claims_after <= self.verified < through:
            for claim in self._claims[self.verified - self._claims_after : through - self._claims_after]:
                if claim != ledger.checksums[self.verified + 1] & 0xFFFF_FFFF:
                    return self.verified + 1, claim
                self.verified += 1
        return None

    def doubt(self, agreed: int) -> None:
        """The host's own checksums after this tick may change."""
        self.verified = min(self.verified, max(agreed, self.came_with))

    def rewind(self, agreed: int) -> None:
        """Have it forget all that is not agreed."""
        self.doubt(agreed)
        self.epoch = (self.epoch + 1) % 2**16
        self._claims = ()
        self._patches = None

    def chunks(self, want: Want, now: float) -> list[Chunk]:
        if self.snapshot is None or want.epoch != self.epoch or self._chunks_free_at > now:
            return []
        chunks = self.snapshot.answer(want)
        self._chunks_free_at = (
            max(self._chunks_free_at, now - MOST_WANTED / _CHUNKS_PER_S) + len(chunks) / _CHUNKS_PER_S
        )
        return chunks

    def _newest_patch(self, ledger: Ledger) -> int:
        return ledger.confirmed if self.playing else ledger.agreed

    def awaits_patches(self, ledger: Ledger) -> bool:
        return self._patches is not None and self._patches.has_news(ledger.patches, self._newest_patch(ledger))

    def patches(self, match: int, ledger: Ledger, tick_s: float, now: float) -> list[Patch]:
        if self._patches is None:
            return []
        patience_s = 1.5 * self.line.round_trip_s + 4 * tick_s + (0 if self.playing else 0.2)
        if self.line.silence_s(now) > patience_s:  # into a silence, nothing is sent twice
            patience_s = math.inf
        self._patches.fit_window(tick_s, now)
        pieces = self._patches.pieces_to_send(ledger.patches, self._newest_patch(ledger), patience_s, now)
        return [Patch(match, self.epoch, *piece) for piece in pieces]
