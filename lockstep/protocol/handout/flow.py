"""How much of a file to have on its way, so that the link is used and no queue builds up in front of anyone else.

What is on its way is kept to the best recent rate, times the shortest round trip and a small allowance. While the
link has room, the allowance raises the rate. Once it is full, the allowance is all that queues. The measures are BBR's.
"""

import math
from collections import deque
from typing import NamedTuple

MOST_PIECE_BYTES = 32 << 10
MOST_PIECES = 48  # on their way at once, which a connection's queue has room for
_LEAST_PIECE_BYTES = 1 << 10
_FIRST_WINDOW_BYTES = 8 << 10
_PIECES_A_WINDOW = 16
_ALLOWANCE_S = 0.15
_ALLOWANCE_IN_A_MATCH_S = 0.015
_RATE_MEMORY_TRIPS = 4
_PERIOD_S = 4  # then the link is let run empty, to measure its round trip afresh
_STALLED_S = 1  # beyond three round trips


class Span(NamedTuple):
    start: int
    size: int


class _Asked(NamedTuple):
    end: int
    at: float
    held: int  # at that time


class _Rate(NamedTuple):
    at: float
    bytes_per_s: float


class Flow:
    def __init__(self) -> None:
        self._window = float(_FIRST_WINDOW_BYTES)
        self._asked: deque[_Asked] = deque()
        self._rates: deque[_Rate] = deque()
        self._floors_s = [math.inf, math.inf]  # the shortest round trips of this period and of the last
        self._latest_s = 0.0
        self._period_ends = -math.inf
        self._next_at = -math.inf
        self._moved_at = 0.0

    @property
    def round_trip_s(self) -> float | None:
        shortest_s = min(self._floors_s)
        return shortest_s if shortest_s < math.inf else None

    def due(self, held: int, size: int, now: float) -> float:
        """When there is more to ask for, unless a piece comes first."""
        if not self._asked:
            return now
        end = self._asked[-1].end
        is_full = end - held >= self._window or len(self._asked) >= MOST_PIECES
        return math.inf if is_full or end >= size or now > self._period_ends else self._next_at

    def wanted(self, held: int, size: int, now: float) -> list[Span]:
        """Of a file of which the first `held` bytes have come."""
        if self._asked and now - self._moved_at > _STALLED_S + 3 * self._latest_s:
            self._begin_again()
        if not self._asked:
            self._moved_at = self._next_at = now
            if now > self._period_ends:
                self._floors_s = [math.inf, min(self._floors_s[0], self._latest_s or math.inf)]
                self._period_ends = now + _PERIOD_S
                self._window /= 2  # for one round trip, in which every piece finds the link empty
        spans = []
        while self.due(held, size, now) <= now:
            start = self._asked[-1].end if self._asked else held
            piece = min(max(int(self._window) // _PIECES_A_WINDOW, _LEAST_PIECE_BYTES), MOST_PIECE_BYTES, size - start)
            spans.append(Span(start, piece))
            self._asked.append(_Asked(start + piece, now, held))
            gap_s = (self.round_trip_s or 0) * piece / self._window  # a window at once would queue for a round trip
            self._next_at = max(self._next_at, now - gap_s) + gap_s
        return spans

    def _begin_again(self) -> None:
        self._asked.clear()
        self._rates.clear()
        self._window = _FIRST_WINDOW_BYTES

    def arrived(self, held: int, playing: bool, now: float) -> None:
        """A piece has brought us to `held` bytes. `playing` is whether its host has a match under way."""
        self._moved_at = now
        while self._asked and self._asked[0].end <= held:
            asked = self._asked.popleft()
            if asked.end == held and now > asked.at:
                self._measure(asked, _ALLOWANCE_IN_A_MATCH_S if playing else _ALLOWANCE_S, now)

    def _measure(self, asked: _Asked, allowance_s: float, now: float) -> None:
        self._latest_s = now - asked.at
        self._floors_s[0] = min(self._floors_s[0], self._latest_s)
        span_s = min(self._floors_s) + allowance_s
        self._rates.append(_Rate(now, (asked.end - asked.held) / self._latest_s))
        while now - self._rates[0].at > _RATE_MEMORY_TRIPS * span_s:
            self._rates.popleft()
        self._window = min(span_s * max(rate.bytes_per_s for rate in self._rates), MOST_PIECES * MOST_PIECE_BYTES)
