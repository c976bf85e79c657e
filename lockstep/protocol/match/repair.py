"""A peer's own account of its desyncs."""

from collections import deque
from typing import Any

from ...core.simulation import S
from ...core.timeline import Timeline

MOST_REPAIRS = 3


class Repairs:
    def __init__(self) -> None:
        self.desyncs = 0
        self.repairs = 0
        self.snapshots = 0
        self.suspects: deque[int] = deque(maxlen=MOST_REPAIRS + 1)  # the first differing tick of recent desyncs
        self.diagnosis: dict[str, Any] | None = None
        self._curing = False

    @property
    def suspect(self) -> int:
        return self.suspects[-1] if self.suspects else 0

    def count(self, suspect: int) -> None:
        self.suspects.append(suspect)
        self.desyncs += 1
        self._curing = True

    def agreed(self, tick: int) -> None:
        if self._curing and tick >= self.suspect:
            self._curing = False
            self.repairs += 1

    def diagnose(self, timeline: Timeline[S], tick: int, theirs: int) -> None:
        """`theirs` is the other side's checksum of this tick, of which the host has only the low 32 bits."""
        ledger = timeline.ledger
        simulation = timeline.simulation
        self._curing = False
        tick = max(min(tick, ledger.complete), ledger.agreed)
        trusted = timeline.referee(tick)[0]
        state = timeline.state_at(tick) if tick <= ledger.confirmed else None
        ours = {} if state is None else simulation.describe(state)
        referees = simulation.describe(trusted)
        self.diagnosis = {
            "first_differing_tick": tick,
            "last_agreed_tick": ledger.agreed,
            "recent_desyncs": list(self.suspects),
            "inputs": [data.hex() for data in ledger.at(tick)],
            "checksums": {
                "ours": f"{ledger.checksums[tick]:016x}" if tick <= ledger.confirmed else None,
                "theirs": f"{theirs:08x}",
                "referee": f"{simulation.checksum(trusted):016x}",
            },
            "parts_that_differ_from_the_referee": [part for part in ours if ours[part] != referees.get(part)],
            "our_state": ours,
            "referee_state": referees,
        }
