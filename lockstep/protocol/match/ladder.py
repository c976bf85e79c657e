"""On the host: comparing checksums, agreeing on ticks, and the ladder that follows a mismatch with one guest.

1. That guest and the host go back to the last agreed state and step again. No state is sent.
2. If the same tick differs again, the host makes it with the referee's step, and sends a snapshot if the guest was
   wrong. If the simulation is Followable, the guest follows the host's patches from then on instead.
3. After three repairs within ten seconds of play, there is no more to try.

The other guests take no part. Only the host starts a repair, so two peers can never be on different rungs.
"""

from collections.abc import Collection
from typing import Generic, NamedTuple

from ...core.simulation import Referee, S
from ...core.timeline import Timeline
from .attendee import Attendee
from .follow import follows_after
from .repair import MOST_REPAIRS, Repairs
from .snapshot import Snapshot

_WITHIN_S = 10
_SHARED_FOR_S = 2  # those who join share a snapshot, so that joining cannot be used to stall the host


class Impasse(NamedTuple):
    attendee: Attendee
    tick: int
    claim: int
    guest_at_fault: bool  # as far as can be known


class Ladder(Generic[S]):
    def __init__(self, timeline: Timeline[S], repairs: Repairs, attendees: Collection[Attendee]) -> None:
        self._timeline = timeline
        self._ledger = timeline.ledger
        self._repairs = repairs
        self._attendees = attendees
        self._shared: Snapshot | None = None

    def compare(self) -> Impasse | None:
        """Check every guest's claims, and deal with the first that is wrong."""
        for attendee in self._attendees:
            last = attendee.verdict.outcome.tick if attendee.verdict else self._ledger.confirmed
            if mismatch := attendee.verify(self._ledger, last):
                return self._climb(attendee, *mismatch)
        return None

    def offer_snapshot(self, attendee: Attendee, least_tick: int = 0) -> None:
        agreed = self._ledger.agreed
        oldest = max(least_tick, agreed - _SHARED_FOR_S * self._timeline.tick_rate)
        if self._shared is None or self._shared.tick < oldest:
            self._shared = Snapshot(self._timeline)
        attendee.rewind(agreed)
        attendee.snapshot = self._shared
        if attendee.seat is not None:
            self._repairs.snapshots += 1

    def _climb(self, attendee: Attendee, suspect: int, claim: int) -> Impasse | None:
        timeline = self._timeline
        suspects = attendee.suspects
        again = bool(suspects) and suspect <= suspects[-1]
        suspects.append(suspect)
        attendee.desyncs += 1
        if attendee.seat is not None:
            self._repairs.count(suspect)
        if timeline.followable and not attendee.following and follows_after(again, len(suspects)):
            attendee.following = True
            suspects.clear()
            suspects.append(suspect)
        if len(suspects) > MOST_REPAIRS and self._is_recent(suspects[0], suspect):
            return Impasse(attendee, suspect, claim, self._host_is_right(attendee, suspect))
        attendee.rewind(self._ledger.agreed)
        by_referee = again and not timeline.followable
        if suspect > self._ledger.agreed:
            self._doubt_ourselves(suspect if by_referee else self._ledger.agreed)
        if by_referee and claim != self._ledger.checksums[suspect] & 0xFFFF_FFFF:
            self.offer_snapshot(attendee, suspect)
        return None

    def _doubt_ourselves(self, referee_through: int) -> None:
        for attendee in self._attendees:
            attendee.doubt(self._ledger.agreed)
            if attendee.following and attendee.playing:  # it holds patches that may now change
                attendee.rewind(self._ledger.agreed)
        self._timeline.adopt(*self._timeline.referee(referee_through))

    def _is_recent(self, tick: int, present: int) -> bool:
        return present - tick < _WITHIN_S * self._timeline.simulation.tick_rate

    def _host_is_right(self, attendee: Attendee, suspect: int) -> bool:
        if suspect <= self._ledger.agreed:
            return True
        if isinstance(self._timeline.simulation, Referee):
            return self._timeline.referee(suspect)[1][-1] == self._ledger.checksums[suspect]
        return any(
            other.driving and not (other.suspects and self._is_recent(other.suspects[-1], suspect))
            for other in self._attendees
            if other is not attendee
        )
