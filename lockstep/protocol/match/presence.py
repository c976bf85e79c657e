"""On the host: when to speak for a player's seat, when to hand it back, and when to give the match up.

The host cannot tell a guest's outage from its own. So it speaks for a late seat only while it hears another
player, who bears witness that the host is not the one cut off. With no witness it waits, and in the end gives up.
A host that has heirs needs its quorum too.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic

from ...core.events import EventKind
from ...core.simulation import S
from ...core.timeline import Timeline
from .attendee import Attendee
from .ladder import Ladder
from .quorum import Quorum
from .scribe import Scribe

STAND_IN_S = 1.5
_SNAPSHOT_LAG_S = 3  # a player who is further behind is sent the state, and does not step its way there
_NEAR_TICKS = 8  # behind the host, beyond the round trip
_EASE_AFTER_S = 2  # of catching up
_EASE_FOR_FRAMES = 900


@dataclass
class _Watch:
    progress: tuple[int, ...] = ()
    late_s: float = 0.0
    witnessed: bool = False
    had_snapshot: bool = False  # in this absence
    chasing_frames: int = 0  # spent stepping towards the present


class Presence(Generic[S]):
    def __init__(
        self,
        timeline: Timeline[S],
        scribe: Scribe[S],
        ladder: Ladder[S],
        attendees: Collection[Attendee],
        quorum: Quorum,
        now: float,
    ) -> None:
        self._timeline = timeline
        self._ledger = timeline.ledger
        self._scribe = scribe
        self._ladder = ladder
        self._attendees = attendees
        self._watches: dict[int, _Watch] = {}
        self._quorum = quorum
        self._stranded_s = 0.0  # without that quorum
        self._reviewed_at = now

    def awaited(self) -> list[Attendee]:
        """The players that the match cannot go on without."""
        return [other for other in self._attendees if other.playing and not self._scribe.speaks_for(other.seat)]

    def restart(self, attendee: Attendee) -> None:
        """It is new, or a new process."""
        self._watches[attendee.member] = _Watch(had_snapshot=attendee.snapshot is not None)

    def excuse(self, attendee: Attendee) -> None:
        """A player who is fetching a snapshot is getting somewhere."""
        if not attendee.driving and attendee.member in self._watches:
            self._watches[attendee.member].late_s = 0

    def review(self, now: float, running: bool, interrupted_s: float, give_up_s: float) -> bool:
        """Speak for the seats that are late. Returns whether the match can go on."""
        elapsed_s = min(now - self._reviewed_at, interrupted_s)  # our own freeze is nobody's lateness
        self._reviewed_at = now
        self._stranded_s = 0 if self._quorum.present else self._stranded_s + elapsed_s
        heard = [other for other in self._attendees if other.playing and other.line.silence_s(now) <= interrupted_s]
        for attendee in self.awaited():
            assert attendee.seat is not None
            watch = self._watches[attendee.member]
            witnessed = len(heard) > (attendee in heard) and self._quorum.present
            count = self._ledger.count(attendee.seat)
            progress = count, attendee.pieces_held, 0 if attendee.driving else attendee.verified
            owes_last_checksums = attendee not in heard and self._timeline.has_confirmed_the_end
            holds_us_up = running and (count <= self._ledger.confirmed or owes_last_checksums)
            if holds_us_up and progress == watch.progress and witnessed <= watch.witnessed:
                watch.late_s += elapsed_s
            else:
                watch.late_s = 0
            watch.progress = progress
            watch.witnessed = witnessed
            if not witnessed:
                if max(watch.late_s, attendee.line.waited_s(now)) > give_up_s:
                    return False
            elif not attendee.driving or watch.late_s > max(STAND_IN_S, interrupted_s + attendee.line.round_trip_s):
                self.take_seat(attendee, EventKind.AWAY)
        return self._stranded_s <= give_up_s

    def should_ease(self, attendee: Attendee) -> bool:
        """A machine that is no faster than the match would never catch up, unless the match slowed for a while."""
        eased_frames = self._watches[attendee.member].chasing_frames - _EASE_AFTER_S * self._timeline.tick_rate
        return 0 < eased_frames < _EASE_FOR_FRAMES

    def take_seat(self, attendee: Attendee, kind: EventKind) -> None:
        assert attendee.seat is not None
        self._scribe.take_over(attendee.seat, kind, attendee.name)
        if attendee.driving:
            attendee.handed = None
            attendee.rewind(self._ledger.agreed)  # it may have stepped inputs that are now not in the log
            self.restart(attendee)

    def hand_back(self, attendee: Attendee) -> bool:
        """Once a frame, help a player who is heard again to catch up. Returns whether it now has its seat."""
        assert attendee.seat is not None
        ledger = self._ledger
        rate = self._timeline.tick_rate
        watch = self._watches[attendee.member]
        if attendee.snapshot or attendee.reply is None or attendee.reply.epoch != attendee.epoch:
            return False
        far_behind = ledger.agreed - attendee.verified > _SNAPSHOT_LAG_S * rate
        if far_behind and not watch.had_snapshot and not self._timeline.followable:  # its replay needs every patch
            watch.had_snapshot = True
            self._ladder.offer_snapshot(attendee)
            return False
        trip_ticks = math.ceil(attendee.line.round_trip_s * rate)
        if ledger.confirmed - attendee.verified > trip_ticks + _NEAR_TICKS:
            watch.chasing_frames += 1
            return False
        if self._scribe.speaks_for(attendee.seat):
            attendee.handed = self._scribe.hand_back(attendee.seat, attendee.name, min(trip_ticks + 2, rate))
        else:
            attendee.handed = ledger.count(attendee.seat)
        self.restart(attendee)
        return True
