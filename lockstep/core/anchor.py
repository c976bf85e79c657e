"""A private copy of an agreed state, for a repair to start from.

States share memory, so a stray write can reach old ones. A state may also cache its checksum, and then asking it
proves nothing. So a copy is trusted only once it has been loaded, and what was loaded has the agreed checksum.
"""

import contextlib
from typing import Generic, NamedTuple

from .simulation import S, Simulation

_CHECK_EVERY_TICKS = 15  # loading costs more than saving, so most copies are checked only if a repair needs them


class _Copy(NamedTuple):
    tick: int
    checksum: int
    data: bytes


class Anchor(Generic[S]):
    def __init__(self, simulation: Simulation[S], tick: int, state: S, checksum: int) -> None:
        self._simulation = simulation
        self._sound = self._newest = _Copy(tick, checksum, simulation.save(state))
        self._checked_at = tick

    def keep(self, tick: int, state: S, checksum: int) -> None:
        self._newest = _Copy(tick, checksum, self._simulation.save(state))
        if tick - self._checked_at >= _CHECK_EVERY_TICKS:
            self._checked_at = tick
            self._check_newest()

    def load(self) -> tuple[int, S]:
        """The newest sound copy's tick and state."""
        self._check_newest()
        return self._sound.tick, self._simulation.load(self._sound.data)

    def _check_newest(self) -> None:
        if self._newest is not self._sound:
            with contextlib.suppress(ValueError):
                if self._simulation.checksum(self._simulation.load(self._newest.data)) == self._newest.checksum:
                    self._sound = self._newest
        self._newest = self._sound
