"""Follow mode, for a Followable whose step differs between machines: all of its policy, and both its ends.

A follower confirms a tick only from the host's patch for it, and its own steps are mere predictions. A repair may
change the ticks that were sent, so each epoch has a new sender and a new receiver.
"""

import math

from ...core.ledger import Ledger
from .repair import MOST_REPAIRS

_WINDOW_TICKS = 24  # patches on their way at once
_MOST_WAITING = 1024


def follows_from_the_start(seat: int | None, like_signatures: bool) -> bool:
    """A spectator's checksums settle nothing, so it is spared the attempt."""
    return seat is None or not like_signatures


def follows_after(again: bool, desyncs: int) -> bool:
    """Whether this mismatch shows that the two machines' arithmetic differs after all."""
    return again or desyncs >= MOST_REPAIRS


class PatchSender:
    def __init__(self, held: int) -> None:
        self._held = held
        self._sent = held
        self._moved_at = -math.inf

    def heard(self, held: int, now: float) -> None:
        if held > self._held:
            self._held = held
            self._sent = max(self._sent, held)
            self._moved_at = now

    def has_news(self, newest: int) -> bool:
        return self._sent < min(newest, self._held + _WINDOW_TICKS)

    def ticks_to_send(self, newest: int, patience_s: float, now: float) -> range:
        """Each patch goes once, and all that are unacknowledged go again if the follower gets no further."""
        if self._sent == self._held:
            self._moved_at = now
        elif now - self._moved_at > patience_s:
            self._sent = self._held
            self._moved_at = now
        ticks = range(self._sent + 1, min(newest, self._held + _WINDOW_TICKS) + 1)
        self._sent += len(ticks)
        return ticks


class PatchReceiver:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.waiting: dict[int, bytes] = {}  # the timeline takes each one as it confirms its tick

    def take(self, tick: int, patch: bytes) -> None:
        if 0 < tick - self._ledger.confirmed <= _MOST_WAITING:
            self.waiting[tick] = patch

    @property
    def held(self) -> int:
        tick = self._ledger.confirmed
        while tick + 1 in self.waiting:
            tick += 1
        return tick
