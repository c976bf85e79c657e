"""One connection as the protocol sees it: whether it is alive, how slow it is, and how much it can carry.

Only an echo is a sign of life. A peer that we hear but that does not hear us is as good as gone, and so is one
whose messages lay in a queue while we were frozen.
"""

import math
from collections import deque
from typing import NamedTuple

from .wire import Beat, Pulse, Reply

BEAT_S = 0.2
_INTO_SILENCE_S = 0.15  # between messages; more would only fill a queue
_LONGEST_HELD_MS = 0xFFFF
_SAMPLES = 15
_FREEZES_KEPT = 8
_CROWDED_S = 0.08  # of queueing
_CROWDED_FOR_S = 0.2
_CROWDED_SAMPLES = 4
_DRAIN_WITHIN_S = 1
_FLOOR_MEMORY_S = 10
_RAMP_S = 4
_FIRST_CALM_S = 2
_LONGEST_CALM_S = 150


class Gear(NamedTuple):
    lanes: bool  # two copies of each frame's message, or one
    gap_s: float  # between those messages


_GAPS_S = (0.0, 0.0, 0.05, 0.11)  # by the throttle's level; only level 0 sends two copies


class Throttle:
    """Sends less while every round trip is well above the shortest one, which means that a queue is filling.

    A run of losses can look the same, and that is when the second copy is wanted most. So it is soon tried again,
    and only a try that fills the queue at once makes the next one wait longer.
    """

    def __init__(self) -> None:
        self.level = 0
        self._floors = [math.inf, math.inf]  # the shortest round trips of this period and of the last
        self._period_ends = -math.inf
        self._queues_s: list[float] = []  # of the present run of crowded round trips
        self._crowded_at = 0.0
        self._credit = 0.0
        self._calm_s = _FIRST_CALM_S
        self._shifted_at = -math.inf

    def measured(self, round_trip_s: float, now: float) -> None:
        if now > self._period_ends:  # so that a longer route is not taken for a queue for ever
            self._floors = [math.inf, self._floors[0]]
            self._period_ends = now + _FLOOR_MEMORY_S
        self._floors[0] = min(self._floors[0], round_trip_s)
        queue_s = round_trip_s - min(self._floors)
        if queue_s < _CROWDED_S:
            self._queues_s = []
            if self.level and now - self._shifted_at > (self._calm_s if self.level == 1 else _DRAIN_WITHIN_S):
                self._shift(-1, now)
            return
        if not self._queues_s:
            self._crowded_at = now
        self._queues_s.append(queue_s)
        if len(self._queues_s) >= _CROWDED_SAMPLES and now - self._crowded_at > _CROWDED_FOR_S:
            drained_s = max(self._queues_s) - queue_s
            draining = drained_s / (now - self._crowded_at) * _DRAIN_WITHIN_S > queue_s
            took_effect = now - round_trip_s > self._shifted_at
            if took_effect and not draining:
                self._back_off(now)
            self._queues_s = []

    def doubles(self, now: float) -> bool:
        """Whether this frame's message goes twice. That comes back by degrees, so that a queue is found early."""
        if self.level:
            return False
        self._credit = self._credit % 1 + min((now - self._shifted_at) / _RAMP_S, 1)
        return self._credit >= 1

    def _back_off(self, now: float) -> None:
        if self.level == 0:
            try_failed = now - self._shifted_at < 2 * _RAMP_S
            self._calm_s = min(10 * self._calm_s, _LONGEST_CALM_S) if try_failed else _FIRST_CALM_S
        self._shift(1, now)

    def _shift(self, levels: int, now: float) -> None:
        self.level = min(self.level + levels, len(_GAPS_S) - 1)
        self._shifted_at = now


class Line:
    def __init__(self, now: float) -> None:
        self.answered = False  # ever
        self.round_trip_s = 0.0  # the median of recent ones
        self.sent_at = -math.inf
        self.throttle = Throttle()
        self._born = now
        self._sent_ms = 0
        self._echoed_ms = 0
        self._their_ms = 0
        self._their_at = now
        self._round_trips: deque[float] = deque(maxlen=_SAMPLES)
        self.freezes: deque[tuple[float, float]] = deque(maxlen=_FREEZES_KEPT)  # our own, from and until

    def stamp(self, now: float) -> tuple[int, int, int]:
        """The first three fields of a message. Each one's sent_ms is higher than the last's."""
        self.sent_at = now
        self._sent_ms = max(self._sent_ms + 1, int((now - self._born) * 1000))
        held_ms = min(int((now - self._their_at) * 1000), _LONGEST_HELD_MS)
        return self._sent_ms & 0xFFFF_FFFF, self._their_ms, held_ms

    def take(self, message: Beat | Pulse | Reply, now: float) -> None:
        if message.sent_ms <= self._their_ms:
            return
        self._their_ms = message.sent_ms
        self._their_at = now
        if not self._echoed_ms < message.echo_ms <= self._sent_ms:
            return
        self.answered = True
        self._echoed_ms = message.echo_ms
        if message.held_ms < _LONGEST_HELD_MS:
            round_trip_s = max(now - self._born - (message.echo_ms + message.held_ms) / 1000, 0)
            self.throttle.measured(round_trip_s, now)
            self._round_trips.append(round_trip_s)
            self.round_trip_s = sorted(self._round_trips)[(len(self._round_trips) - 1) // 2]

    def silence_s(self, now: float) -> float:
        """How long an answer has been overdue."""
        return now - self._born - self._echoed_ms / 1000 - self.round_trip_s

    def awake_s(self, since: float, now: float) -> float:
        return now - since - sum(until - max(began, since) for began, until in self.freezes if until > since)

    def waited_s(self, now: float) -> float:
        """The part of the silence that we were there to hear. Nobody is given up for the rest."""
        return self.awake_s(now - self.silence_s(now), now)

    def gear(self, interrupted_s: float, now: float) -> Gear:
        """Ask once a frame."""
        interrupted = self.silence_s(now) > interrupted_s
        return Gear(self.throttle.doubles(now), _INTO_SILENCE_S if interrupted else _GAPS_S[self.throttle.level])


class Resender:
    """Says when to send something again, until it is acknowledged."""

    _SLOW_BYTES_PER_S = 4000

    def __init__(self) -> None:
        self._version = 0
        self._fresh_at = -math.inf
        self._again_at = -math.inf

    def is_due(self, version: int, now: float) -> bool:
        return now >= (self._again_at if version == self._version else self._fresh_at)

    def sent(self, version: int, size: int, line: Line, now: float) -> None:
        self._version = version
        self._fresh_at = now + size / self._SLOW_BYTES_PER_S / 4
        self._again_at = now + size / self._SLOW_BYTES_PER_S + line.round_trip_s + BEAT_S


class Redial:
    """Says when to drop a silent connection for a new one, since TCP's own retries back off for longer."""

    _FIRST_CALL_S = 5.0
    _LEAST_S = 1.5
    _HANDSHAKE_TRIPS = 6  # TCP, ZeroMQ's greeting, CURVE and the first answer, with one to spare

    def __init__(self) -> None:
        self._since: float | None = None
        self._failures = 0

    def heard(self, now: float) -> None:
        self._since = now
        self._failures = 0

    def is_due(self, round_trip_s: float | None, now: float) -> bool:
        """If it is, the caller must dial. A handshake is given time to finish, and more after each that did not."""
        if self._since is None:
            self._since = now
        patience_s = self._FIRST_CALL_S
        if round_trip_s is not None:
            patience_s = self._LEAST_S + self._HANDSHAKE_TRIPS * round_trip_s
        if now - self._since <= patience_s * min(1 + self._failures / 8, 2):
            return False
        self._since = now
        self._failures += 1
        return True
