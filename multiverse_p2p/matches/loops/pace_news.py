"""Which changes of a room's tick rate a player hears of. On busy machines it changes every few seconds."""

from dataclasses import replace
from enum import Enum, auto

from ..facts.view import Pace

_A_LOT = 1.5  # times as fast, or as slow
_FIRST_WAIT_S = 4
_LONGEST_WAIT_S = 64
_FORGOTTEN_AFTER_S = 300


class _News(Enum):
    NONE = auto()
    BEGAN = auto()
    CHANGED = auto()
    ENDED = auto()


def _news(told: Pace, pace: Pace) -> _News:
    if told.tick_rate is None:
        return _News.NONE if pace.tick_rate is None else _News.BEGAN
    if pace.tick_rate is None:
        return _News.ENDED
    same_machine = (pace.slow_here, pace.slowest) == (told.slow_here, told.slowest)
    return _News.NONE if same_machine and 1 / _A_LOT < pace.tick_rate / told.tick_rate < _A_LOT else _News.CHANGED


class PaceNews:
    """That slowness has begun is told at once. Anything else must last, and twice as long for each recent notice."""

    def __init__(self) -> None:
        self._told = Pace(online=True)
        self._told_at: list[float] = []
        self._pending = _News.NONE
        self._pending_since = 0.0

    def told(self, pace: Pace, now: float) -> Pace:
        """`pace`, with the rate and the machine that the player should have heard of by now."""
        news = _news(self._told, pace)
        if news is not self._pending:
            self._pending = news
            self._pending_since = now
        self._told_at = [at for at in self._told_at if now - at < _FORGOTTEN_AFTER_S]
        wait_s = min(_FIRST_WAIT_S * 2 ** max(len(self._told_at) - 1, 0), _LONGEST_WAIT_S)
        if news is _News.BEGAN or (news is not _News.NONE and now - self._pending_since >= wait_s):
            self._told = pace
            self._told_at.append(now)
            self._pending = _News.NONE
        return replace(self._told, follow_mode=pace.follow_mode, benched=pace.benched)
