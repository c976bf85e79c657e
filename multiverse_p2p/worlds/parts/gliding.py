"""Cars between two ticks, for the screen alone."""

from dataclasses import replace
from typing import Generic

import numpy as np

from ...system.fixed import HEADING, ONE, SPIN, TICK_RATE, TURN, VX, Floats, Ints
from ..painter import Glide
from .latent_state import L

_MOST_TICKS = 4  # a longer gap is a seek
_JUMP = 4 * ONE  # a car that is further than this from where it was heading has respawned
_SURPRISE = ONE // 8  # more than a tick's acceleration explains
_ERROR_KEPT = 0.7  # from one tick to the next


def part_way(first: Ints, last: Ints, share: float) -> Ints:
    return first + np.rint((last - first) * share).astype(np.int64)


class LatentGlide(Glide[L], Generic[L]):
    """Where a rollback has moved a rival, it is shown short of that place, and catches up over a few ticks."""

    def __init__(self) -> None:
        self._before: L | None = None
        self._after: L | None = None
        self._first: Ints = np.zeros((0, 6), np.int64)  # the poses shown at the start of this glide, and at its end
        self._last = self._first
        self._error: Floats = np.zeros((0, 2))

    def aim(self, state: L, own_seats: tuple[int, ...]) -> None:
        before = self._after
        poses = state.field.poses
        ticks = state.tick - before.tick if before and before.seats == state.seats else -1
        if before is None or not 0 <= ticks <= _MOST_TICKS:
            self._before = self._after = state
            self._first = self._last = poses
            self._error = np.zeros((state.seats, 2))
            self.is_needed = False
            return
        earlier = before.field.poses
        surprise = earlier[:, :HEADING] + earlier[:, VX:SPIN] * ticks / TICK_RATE - poses[:, :HEADING]
        distances = np.hypot(*surprise.T)
        jumped = distances > _JUMP
        corrected = (distances > _SURPRISE) & before.predicted
        corrected[list(own_seats)] = False
        self._error = (self._error + surprise * corrected[:, None]) * _ERROR_KEPT
        self._error[jumped] = 0

        first = np.where(jumped[:, None], poses, self._last)
        first[:, HEADING] = poses[:, HEADING] + (first[:, HEADING] - poses[:, HEADING] + TURN // 2) % TURN - TURN // 2
        self._first = first
        self._last = poses.copy()
        self._last[:, :HEADING] += self._error.astype(np.int64)
        self.is_needed = bool((self._last != poses).any())
        self._before = state if jumped.any() else before
        self._after = state

    def at(self, share: float) -> L:
        before, after = self._before, self._after
        assert before and after
        poses = part_way(self._first, self._last, share)
        poses[:, HEADING] %= TURN
        return self._completed(replace(after, field=replace(after.field, poses=poses), predicted=True), before, share)

    def _completed(self, state: L, before: L, share: float) -> L:
        """With whatever else the picture takes from a tick."""
        return state
