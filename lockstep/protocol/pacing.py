"""When frames happen, how much work each may do, and keeping two clocks level."""

import math
from collections import deque
from statistics import median

PREDICTION_TICKS = 8
MAX_DELAY_TICKS = 10
_MAX_DEBT_TICKS = 4
_MAX_BUDGET = 12
_SIMULATING_SHARE = 0.8  # of a tick; the rest is for drawing


def step_budget(step_s: float, tick_rate: int) -> int:
    """Steps that fit in one frame. Two at least, or a rollback would never be made up."""
    return max(2, min(_MAX_BUDGET, int(_SIMULATING_SHARE / tick_rate / max(step_s, 1e-6))))


def bearable_rate(step_s: float, tick_rate: int) -> int:
    """The ticks a second that a machine can keep up, if that is fewer than the game's."""
    return max(1, min(tick_rate, int(_SIMULATING_SHARE / max(step_s, 1e-6))))


def input_delay(round_trip_s: float, budget: int, tick_rate: int) -> int:
    """Rollback hides as much of the latency as the budget and the window allow, and delay covers the rest."""
    hidden = min(budget, PREDICTION_TICKS - 1) - 1
    return max(1, min(MAX_DELAY_TICKS, math.ceil(round_trip_s / 2 * tick_rate) - hidden))


class Pacer:
    def __init__(self, tick_rate: int, now: float) -> None:
        self.due = now
        self.owed = 0  # ticks that the clock has granted and the match has not yet taken
        self.advantage = 0.0  # ticks that our clock is ahead of the newest one heard, averaged
        self._tick_s, self._framed_at = 1 / tick_rate, now
        self._lead = 0.0
        self._round_trips: deque[float] = deque(maxlen=31)

    @property
    def round_trip_s(self) -> float:
        return median(self._round_trips) if self._round_trips else 0.0

    def measured(self, round_trip_s: float) -> None:
        self._round_trips.append(round_trip_s)

    def heard(self, now: float, ahead_ticks: int, their_advantage: float) -> None:
        """Both advantages hold the same latency, so half their difference is the true lead."""
        ahead = ahead_ticks + min((now - self._framed_at) / self._tick_s, 1)
        self.advantage += 0.1 * (max(-30, min(ahead, 30)) - self.advantage)
        self._lead = (self.advantage - their_advantage) / 2

    def frame(self, now: float) -> bool:
        """Whether a frame is due. A small lead costs a few percent; a slow rival costs what it must."""
        if now < self.due:
            return False
        excess = max(self._lead - 0.2, 0)
        period = self._tick_s * (1 + min(0.02 * excess + 0.1 * max(excess - 1.7, 0) ** 2, 1))
        frames = 1 + int((now - self.due) / period)
        self.due += frames * period
        self.owed, self._framed_at = min(self.owed + frames, _MAX_DEBT_TICKS), now
        return True
