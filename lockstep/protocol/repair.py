"""Comparing checksums, and the ladder that follows a mismatch.

1. Both peers go back to the last agreed state and predict again. No state is sent.
2. If the same tick differs again, the host makes it with the referee's step and sends a snapshot.
   If the simulation is Followable, the guest follows the host's patches from then on instead.
3. After three repairs within ten seconds of play, the match stops with a diagnosis.

Only the host starts a repair, by raising the epoch, so the two can never be on different rungs.
"""

from collections import deque
from typing import Any, Generic

from ..core.simulation import S
from ..core.timeline import Timeline
from .snapshot import Download, Snapshot, restore
from .wire import Chunk, wrapped

_MOST_REPAIRS, _WITHIN_S = 3, 10


class Repair(Generic[S]):
    def __init__(self, timeline: Timeline[S]) -> None:
        self._timeline, self._ledger = timeline, timeline.ledger
        self.epoch = 0
        self.suspects: deque[int] = deque(maxlen=_MOST_REPAIRS + 1)  # the first differing tick of recent desyncs
        self.desyncs = self.repairs = self.snapshots = 0
        self.snapshot: Snapshot | None = None  # on the host, while this epoch needs one
        self.download: Download | None = None  # on the guest, until it has it
        self.diagnosis: dict[str, Any] | None = None
        self._theirs: dict[int, int] = {}
        self._curing = False
        self.follow_mode = False

    @property
    def suspect(self) -> int:
        return self.suspects[-1] if self.suspects else 0

    def heard(self, after: int, checksums: list[int], horizon: int) -> None:
        self._theirs |= {tick: checksum for tick, checksum in enumerate(checksums, after + 1) if tick <= horizon}

    def compare(self) -> int | None:
        """Move the agreed tick on as far as the checksums match. Returns the first tick that differs."""
        if self.download:
            return None
        ledger, agreed, differing = self._ledger, self._ledger.agreed, None
        for tick in sorted(self._theirs):
            if tick > min(agreed + 1, ledger.confirmed):
                break
            if self._theirs[tick] != ledger.checksums[tick]:
                differing = tick
                break
            agreed = max(agreed, tick)
            del self._theirs[tick]
        if self._timeline.state_at(agreed) is not None:  # a snapshot may have jumped past it
            self._timeline.agree(agreed)
        elif agreed > ledger.agreed:
            self._theirs |= {tick: ledger.checksums[tick] for tick in range(ledger.agreed + 1, agreed + 1)}
        if self._curing and differing is None and ledger.agreed >= self.suspect:
            self._curing, self.repairs = False, self.repairs + 1
        return differing

    def _begin(self, epoch: int, suspect: int = 0) -> None:
        self.epoch, self._theirs, self.snapshot, self.download = epoch, {}, None, None
        self._timeline.rewind(suspect)

    def _count(self, suspect: int) -> None:
        self.suspects.append(suspect)
        self.desyncs, self._curing = self.desyncs + 1, True

    def lead(self, suspect: int) -> bool:
        """The host takes the next rung. False if there is none."""
        again = suspect <= self.suspect
        self._count(suspect)
        if self._timeline.followable and not self.follow_mode and (again or len(self.suspects) >= _MOST_REPAIRS):
            self.follow_mode, self.suspects = True, deque([suspect], self.suspects.maxlen)
        if (
            len(self.suspects) > _MOST_REPAIRS
            and suspect - self.suspects[0] < _WITHIN_S * self._timeline.simulation.tick_rate
        ):
            self.diagnose(suspect)
            return False
        self._begin(wrapped(self.epoch + 1), suspect)
        if again and not self._timeline.followable:
            self._offer(max(suspect, self._ledger.agreed))
        return True

    def readmit(self) -> None:
        """The host makes a snapshot for a guest that has lost everything."""
        self._begin(wrapped(self.epoch + 1))
        self._offer(self._ledger.agreed)

    def _offer(self, tick: int) -> None:
        state, checksums = self._timeline.referee(tick)
        self._timeline.adopt(state, checksums)
        self.snapshot, self.snapshots = Snapshot(self._timeline, tick, state), self.snapshots + 1

    def follow(self, epoch: int, suspect: int, download: Download | None) -> None:
        """The guest joins the host's epoch."""
        if suspect:
            self._count(suspect)
        self._begin(epoch, suspect)
        self.download = download

    def receive(self, chunk: Chunk, now: float) -> None:
        if self.download and (data := self.download.receive(chunk, now)):
            restore(self._timeline, data, self.suspect)
            self.download, self.snapshots = None, self.snapshots + 1

    def diagnose(self, tick: int) -> None:
        timeline, ledger = self._timeline, self._ledger
        tick = min(tick, ledger.complete)
        state, trusted = timeline.state_at(tick), timeline.referee(max(tick, ledger.agreed))[0]
        ours = timeline.simulation.describe(state) if state is not None else {}
        referees = timeline.simulation.describe(trusted)
        checksums = {
            "ours": ledger.checksums[tick] if tick <= ledger.confirmed else None,
            "theirs": self._theirs.get(tick),
            "referee": timeline.simulation.checksum(trusted),
        }
        self.diagnosis = {
            "first_differing_tick": tick,
            "last_agreed_tick": ledger.agreed,
            "recent_desyncs": list(self.suspects),
            "inputs": [data.hex() for data in ledger.at(tick)],
            "checksums": {who: None if value is None else f"{value:016x}" for who, value in checksums.items()},
            "parts_that_differ_from_the_referee": [part for part in ours if ours[part] != referees.get(part)],
            "our_state": ours,
            "referee_state": referees,
        }
