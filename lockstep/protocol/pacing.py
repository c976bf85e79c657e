"""When frames happen, how much work each may do, and keeping clocks level."""

import math
from collections import deque
from typing import NamedTuple

from ..core.timeline import PREDICTION_TICKS

MAX_DELAY_TICKS = 10
_MAX_DEBT_TICKS = 4
_MAX_BUDGET = 12
_MAX_ADVANTAGE_TICKS = 30
_METERED_S = 2
_FEWEST_METERED = 4  # frames
_TIMER_SLACK_S = 0.02  # a frame may begin this late on any machine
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


class _Work(NamedTuple):
    ended_at: float
    seconds: float
    steps: int


class Meter:
    """What a step costs here, by the clock. Time that other programs take counts, but one freeze does not."""

    def __init__(self, first_guess_s: float) -> None:
        self.step_s = first_guess_s
        self._frames: deque[_Work] = deque()
        self._ended_at = -math.inf

    def worked(self, due: float, began: float, now: float, steps: int) -> None:
        """On one frame."""
        waited_s = max(began - max(due, self._ended_at) - _TIMER_SLACK_S, 0)
        self._ended_at = now
        if steps <= 0:
            return
        frames = self._frames
        frames.append(_Work(now, waited_s + now - began, steps))
        while len(frames) > _FEWEST_METERED and frames[0].ended_at < now - _METERED_S:
            frames.popleft()
        if len(frames) >= _FEWEST_METERED:
            usual = sorted(frames, key=lambda work: work.seconds / work.steps)[:-1]
            self.step_s = sum(work.seconds for work in usual) / sum(work.steps for work in usual)


class Skew:
    """Our clock against one other peer's."""

    def __init__(self) -> None:
        self._advantage = 0.0  # ticks that ours is ahead of the newest one heard, averaged
        self.lead = 0.0

    @property
    def quarter_ticks(self) -> int:
        return round(self._advantage * 4)

    def heard(self, ahead_ticks: float, their_quarter_ticks: int) -> None:
        """Both advantages hold the same latency, so half their difference is the true lead."""
        ahead_ticks = max(-_MAX_ADVANTAGE_TICKS, min(ahead_ticks, _MAX_ADVANTAGE_TICKS))
        self._advantage += 0.1 * (ahead_ticks - self._advantage)
        self.lead = (self._advantage - their_quarter_ticks / 4) / 2


class Pacer:
    def __init__(self, tick_rate: int, now: float) -> None:
        self.due = now
        self.was_due = now  # the present frame
        self.owed = 0  # ticks that the clock has granted and the match has not yet taken
        self._tick_s = 1 / tick_rate
        self._framed_at = now

    def change_rate(self, tick_rate: int) -> None:
        self.due = min(self.due, self._framed_at + 1 / tick_rate)
        self._tick_s = 1 / tick_rate

    def phase(self, now: float) -> float:
        """How far through the present tick we are."""
        return min((now - self._framed_at) / self._tick_s, 1)

    def begin_frame(self, now: float, lead_ticks: float) -> None:
        """A small lead costs a few percent; a slow rival costs what it must, down to half speed."""
        excess = max(lead_ticks - 0.2, 0)
        period = self._tick_s * (1 + min(0.02 * excess + 0.1 * max(excess - 1.7, 0) ** 2, 1))
        frames = 1 + int((now - self.due) / period)
        self.was_due = self.due
        self.due += frames * period
        self.owed = min(self.owed + frames, _MAX_DEBT_TICKS)
        self._framed_at = now
