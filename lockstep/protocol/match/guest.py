"""The guests' side of a match: a copy of the host's log, stepped here and checked by the host."""

import math
import struct
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.errors import WireError
from ...core.simulation import S
from ...core.timeline import Timeline
from .. import wire
from ..codec import merge_log
from ..line import Line
from ..pacing import MAX_DELAY_TICKS, Skew
from ..setup import Setup
from ..views import Ending, Outcome
from ..wire import Chunk, Era, Fixture, MatchMessage, Patch, Pulse, Receipt, Reply, Verdict
from . import lineage
from .base import Draft, Match, Parcel, ReadInput, parting_patience_s
from .follow import PatchReceiver
from .phases import Phase, advanced
from .snapshot import Download, restore

_MOST_INPUTS = 64  # in one reply
_MOST_CHECKSUMS = 48
_SLOW_GAP_S = 0.09  # between checksums, which are in no hurry, and between the replies of one who is not playing
_BUFFER_TICKS = 10  # a spectator's; enough to ride out the gaps, and more than this is caught up


@dataclass
class _Replies:
    """When we last told the host what."""

    sent_at: float = -math.inf
    checksums_at: float = -math.inf
    owed: bool = False  # once the match is over, we speak only when spoken to
    told_of_end: bool = False

    def hurry(self) -> None:
        self.sent_at = -math.inf
        self.owed = True


class Replica(Match[S]):
    """What a seated guest and a spectator both do."""

    def __init__(self, setup: Setup[S], fixture: Fixture, timeline: Timeline[S], line: Line, now: float) -> None:
        super().__init__(setup, fixture, timeline, now)
        self._phase = Phase.FOLLOWING
        self._line = line
        self._skew = Skew()
        self._pulse: Pulse | None = None  # the newest
        self._replies = _Replies()
        self._held = 0
        self.draft = Draft()  # what we had driven beyond the log, when its host went
        self._desyncs = 0  # that this host has told of
        self._epoch = 0
        self._download: Download | None = None
        self._patches: PatchReceiver | None = None
        self._verdict: Verdict | None = None
        self._forfeits = False
        self._cut_off: Ending | None = None
        self._moved_at = now

    @property
    def round_trip_s(self) -> float:
        return self._line.round_trip_s

    @property
    def due(self) -> float:
        return -math.inf if self._patches and self._patches.owes_receipt else super().due

    @property
    def download_share(self) -> float | None:
        """How much of a snapshot has come, while one is coming."""
        return self._download.share if self._download else None

    def silence_s(self, now: float) -> float:
        return 0 if self._told else self._line.silence_s(now)

    def leave(self, now: float) -> None:
        if self.outcome is None and not self.leaving:
            self._enter(Phase.LEAVING)
            self._left_at = now
            self._replies.hurry()
            self._forfeits = self._line.silence_s(now) <= self.interrupted_s

    def cut_off(self, ending: Ending) -> None:
        """Nothing more will come from the host. What it has sent is still played out."""
        self._cut_off = ending

    def settled(self, now: float) -> bool:
        return self._replies.told_of_end

    def _enter(self, phase: Phase) -> None:
        self._phase = advanced(self._phase, phase)

    # Between hosts

    @property
    def held(self) -> int:
        return max(self._held, self.ledger.agreed)

    @property
    def given_up(self) -> bool:
        is_dismissed = self._verdict is not None and self._verdict.outcome.ending is not Ending.FINISHED
        return super().given_up or (self.outcome is None and (is_dismissed or self._cut_off is not None))

    def inherit(self, earlier: Match[S]) -> None:
        super().inherit(earlier)
        self._held = earlier.held
        if isinstance(earlier, Replica):
            self.draft = earlier.draft
        elif not self.outcome:
            self.turn_to(self.eras)
        if self.outcome:
            self.end_here(self.outcome.ending)

    def turn_to(self, eras: Sequence[Era]) -> None:
        """Keep only the part of our log that the log of these eras has too."""
        self._held = lineage.shared_ticks(self.copy, eras)
        draft = self._cut_log(self._held)
        if not self.draft.data:
            self.draft = draft
        self.eras = tuple(eras)
        self._download = None
        self._enter(Phase.FOLLOWING)

    def take_log(self, eras: Sequence[Era], after: int, packed: bytes) -> bool:
        """As an heir, from a voter whose copy is better. Returns whether ours has changed."""
        before = self.copy
        self.turn_to(eras)
        if after <= self._held:
            self._merge(after, packed)
        return self.copy != before

    def end_here(self, ending: Ending) -> None:
        """No host will give a verdict."""
        self.outcome = self.outcome or Outcome(ending, self.ledger.agreed)
        self._replies.told_of_end = True
        self._enter(Phase.OVER)

    # From the host

    def receive(self, message: MatchMessage, now: float) -> None:
        if self._phase is Phase.OVER:
            self._replies.owed = True
        elif isinstance(message, Pulse):
            if self._pulse is None or message.sent_ms > self._pulse.sent_ms:
                self._take_pulse(message, now)
        elif isinstance(message, Verdict):
            self._take_verdict(message)
        elif isinstance(message, Patch) and self._patches and message.epoch == self._epoch:
            self._patches.take(message)
        elif isinstance(message, Chunk) and self._download and message.epoch == self._epoch:
            self._moved_at = now
            if snapshot := self._download.receive(message, now):
                restore(self.timeline, snapshot)
                self._held = max(self._held, self.ledger.agreed)
                self._download = None
                self.repairs.snapshots += 1

    def _take_verdict(self, verdict: Verdict) -> None:
        outcome = verdict.outcome
        if any(seat is not None and seat >= len(self.occupants) for seat in (outcome.leaver, outcome.forfeit_winner)):
            raise WireError("a verdict on a seat that is not there")
        if self._verdict is None and self.leaving and outcome.leaver != self.seat:  # we left too, so we have not won
            verdict = replace(verdict, outcome=replace(outcome, forfeit_winner=None))
        if self._verdict is None or outcome.tick < self._verdict.outcome.tick or verdict.suspect:
            self._verdict = verdict
        self._enter(Phase.CLOSING)

    def _take_pulse(self, pulse: Pulse, now: float) -> None:
        ledger = self.ledger
        if pulse.after > self._held or pulse.verified > max(ledger.complete, ledger.confirmed):
            raise WireError("a pulse from the future")
        # Even if this pulse begins an epoch, what it says is agreed was verified in ours.
        self.timeline.agree(min(pulse.verified, pulse.agreed, ledger.confirmed))
        if pulse.epoch != self._epoch or self._pulse is None:
            self._begin_epoch(pulse)
        if pulse.desyncs != self._desyncs % 256:
            self._desyncs += 1
            self.repairs.count(pulse.suspect)
        self._take_tempo(pulse)
        self._take_log(pulse, now)
        self._pulse = pulse
        self.paused = bool(pulse.flags & wire.PAUSED)
        if pulse.pause_wishes or self.pause_wishes:
            self.pause_wishes = frozenset(seat for seat in range(len(self.occupants)) if pulse.pause_wishes >> seat & 1)

    def _take_tempo(self, pulse: Pulse) -> None:
        self._change_rate(max(1, min(pulse.tick_rate, self.timeline.simulation.tick_rate)))
        self.slowest_seat = pulse.slowest if 0 <= pulse.slowest < len(self.occupants) else None
        self.benched = bool(pulse.flags & wire.BENCHED)

    def _begin_epoch(self, pulse: Pulse) -> None:
        self._epoch = pulse.epoch
        if not pulse.flags & wire.SNAPSHOT:
            self._download = None
        elif self._download is None:
            self._download = Download()
        if pulse.flags & wire.FOLLOW and self.timeline.followable:
            self._patches = PatchReceiver(self.ledger)
            self.follow_mode = True
        if self._pulse:
            self.timeline.rewind()

    @abstractmethod
    def _take_log(self, pulse: Pulse, now: float) -> None: ...

    def _merge(self, after: int, packed: bytes) -> bytes:
        counts = merge_log(self.ledger, after, packed)
        self._held = max(self._held, after + min(counts))
        return counts

    # To the host

    @property
    def _driving(self) -> bool:
        return self._phase is Phase.DRIVING

    @property
    def _available(self) -> int:
        """The last tick that we have all we need to confirm."""
        return min(self._held, self._patches.held) if self._patches else self._held

    @property
    def _told(self) -> bool:
        return self._verdict is not None and self._reachable(self._verdict.outcome.tick)

    def _reachable(self, tick: int) -> bool:
        return tick <= self.ledger.agreed or (tick <= self._available and not self._download)

    def poll(self, now: float, read_input: ReadInput) -> list[Parcel]:
        parcels = []
        if now >= self._pacer.due:
            self._pacer.begin_frame(now, self._skew.lead if self._driving else 0)
            self._frame_due = True
            if self._driving and not self.paused:
                self._take_ticks(read_input)
            else:
                self._pacer.owed = 0
            gear = self._line.gear(self.interrupted_s, now)
            gap_s = gear.gap_s if self._driving else max(gear.gap_s, _SLOW_GAP_S)
            if now - self._replies.sent_at >= gap_s and (self._phase is not Phase.OVER or self._replies.owed):
                parcels.append(Parcel(None, self._reply(now), self._driving and gear.lanes))
        if self._patches and self._patches.owes_receipt:
            parcels.append(Parcel(None, Receipt(self.number, self._epoch, *self._patches.receipt())))
        if self._download and self._phase is not Phase.OVER:
            want = self._download.poll(self.number, self._epoch, self._line.round_trip_s, now)
            parcels += [Parcel(None, want)] if want else []
        return parcels

    def _own_inputs(self) -> tuple[int, bytes]:
        """Those that the host has not yet put in its log, and the tick that they follow."""
        return 0, b""

    def _flags(self) -> int:
        facts = (
            (wire.WANTS_PAUSE, self.wants_pause),
            (wire.LOADING, self._download),
            (wire.LEAVING, self.leaving and not (self._verdict and self._verdict.outcome.forfeit_winner == self.seat)),
            (wire.FORFEITS, self._forfeits),
            (wire.TOLD, self._told),
            (wire.ENDED, self.outcome),
        )
        return sum([flag for flag, holds in facts if holds])

    def _reply(self, now: float) -> Reply:
        replies = self._replies
        replies.sent_at = now
        replies.owed = False
        replies.told_of_end = self._phase is Phase.OVER
        after = max(self.ledger.agreed, self._pulse.verified if self._pulse else 0)
        checksums = []
        is_new_reign = 0 < self.inherited_ticks >= self.ledger.agreed
        if not self._download and (is_new_reign or now - replies.checksums_at >= _SLOW_GAP_S):
            replies.checksums_at = now
            checksums = [
                whole & 0xFFFF_FFFF for whole in self.ledger.checksums[after + 1 : after + 1 + _MOST_CHECKSUMS]
            ]
        inputs_after, inputs = self._own_inputs()
        return Reply(
            *self._line.stamp(now),
            match=self.number,
            clock=self.tick - self.hold,
            countdowns=self._pulse.countdowns if self._pulse else 0,
            advantage=self._skew.quarter_ticks,
            step_cost=min(round(self.step_s / wire.STEP_COST_S), 0xFFFF),
            flags=self._flags(),
            epoch=self._epoch,
            held=self._held,
            patched=self._patches.held if self._patches else 0,
            inputs_after=inputs_after,
            checksums_after=after,
            checksum_count=len(checksums),
            body=struct.pack(f"<{len(checksums)}I", *checksums) + inputs,
        )

    # Steps

    @abstractmethod
    def _aim(self) -> tuple[int, int]:
        """The tick to step towards in this frame, and the most steps to spend."""

    def _work(self, now: float) -> None:
        if self._phase is Phase.OVER:
            return
        ledger = self.ledger
        confirmed = ledger.confirmed
        if self._driving or not self._download:
            target, budget = self._aim()
            if self._verdict:
                target = min(target, self._verdict.outcome.tick)
            self.timeline.simulate(target, budget, self._patches.waiting if self._patches else None)
        if not self._driving:
            self.tick = self.timeline.shown_tick
        behind = self._download or ledger.confirmed < self._held
        if ledger.confirmed > confirmed or self._driving or self.paused or not behind:
            self._moved_at = now
        self.outcome = self._reach_verdict() or self._give_up(now)
        if self.outcome:
            self._enter(Phase.OVER)
            self._replies.hurry()
        self.repairs.agreed(ledger.agreed)

    def _reach_verdict(self) -> Outcome | None:
        verdict = self._verdict
        if verdict is None or verdict.outcome.tick > self.ledger.confirmed:
            return None
        tick = max(verdict.outcome.tick, self.ledger.agreed)
        if tick > self.ledger.agreed and self._digest(tick) != verdict.digest:
            return None
        self.timeline.agree(tick)
        if verdict.suspect and self.seat is not None:
            self.timeline.simulate(min(verdict.suspect, tick + 1), 1)
            self.repairs.diagnose(self.timeline, verdict.suspect, verdict.checksum)
        self.paused = False
        return replace(verdict.outcome, tick=tick)

    def _give_up(self, now: float) -> Outcome | None:
        """With no verdict, we name no winner."""
        agreed = self.ledger.agreed
        if self._left_at is not None and now - self._left_at > parting_patience_s(self._line.round_trip_s):
            return Outcome(Ending.LEFT, agreed, self.seat)
        if self._verdict and self._told and self.ledger.confirmed < self._verdict.outcome.tick:
            return None
        if self._cut_off:
            return Outcome(self._cut_off, agreed)
        if max(self._line.waited_s(now), self._line.awake_s(self._moved_at, now)) > self.setup.give_up_s:
            return Outcome(Ending.LOST, agreed)
        return None


class GuestMatch(Replica[S]):
    """A seated guest. It steps its own inputs at once, though the host may yet put others in their place."""

    seat: int

    def __init__(self, setup: Setup[S], fixture: Fixture, timeline: Timeline[S], line: Line, now: float) -> None:
        super().__init__(setup, fixture, timeline, line, now)
        self._handed: int | None = None
        self._logged = 0  # our seat's inputs that we have had from the host

    @property
    def recovering(self) -> bool:
        return self._handed is None and self.outcome is None

    def _take_log(self, pulse: Pulse, now: float) -> None:
        handed = None if pulse.handed < 0 else pulse.handed
        if self._handed is not None and handed != self._handed:
            self.ledger.retract(self.seat, max(self._logged, self.ledger.agreed))
            self.timeline.rewind()
            self._handed = None
            self._enter(Phase.FOLLOWING)
        counts = self._merge(pulse.after, pulse.body)
        self._logged = max(self._logged, pulse.after + counts[1 + self.seat])
        self._advised_delay = min(pulse.delay, MAX_DELAY_TICKS)
        if self._handed is None or self._pulse is None or pulse.countdowns != self._pulse.countdowns:
            on_the_way = round(self._line.round_trip_s / 2 * self.timeline.tick_rate)
            self.hold = max(pulse.hold - on_the_way, 0)
            self.wants_pause = False
        if handed is not None and self._handed is None:
            self._handed = handed
            self._enter(Phase.DRIVING)
            self._skew = Skew()
            self.tick = max(self.ledger.confirmed, min(pulse.tick, handed), self._drafted_ticks(handed))
        elif self._driving:
            self._skew.heard(self.tick - self.hold + self._pacer.phase(now) - pulse.tick + pulse.hold, pulse.advantage)
        if self.draft.data:
            self._use_draft()

    def _drafted_ticks(self, handed: int) -> int:
        """How far we may stay ahead of a new host's log, so that the picture need not wait for it."""
        if handed != self.inherited_ticks:
            return 0
        drafted = self.draft.after + len(self.draft.data) // self.ledger.input_size
        return min(self.tick, drafted, handed + self.timeline.window)

    def _use_draft(self) -> None:
        after, data = self.draft
        if self._handed != self.inherited_ticks:
            self.draft = Draft()
        elif self.ledger.count(self.seat) >= self._handed:
            self.ledger.extend(
                self.seat, after, data[: max(self.tick + self.delay - after, 0) * self.ledger.input_size]
            )
            self.draft = Draft()

    def _write(self, through: int, read_input: ReadInput) -> None:
        if self._handed is not None and self.ledger.count(self.seat) >= self._handed:
            super()._write(through, read_input)

    def _own_inputs(self) -> tuple[int, bytes]:
        if self._handed is None:
            return 0, b""
        after = max(self._logged, self._handed)
        return after, self.ledger.span(self.seat, after, after + _MOST_INPUTS)

    def _aim(self) -> tuple[int, int]:
        if self._driving:
            return min(self.tick, self.ledger.confirmed + self.timeline.window), self.budget
        budget = 2 * self.budget  # catching up matters more than smooth frames
        return min(self._available, self.ledger.confirmed + budget), budget


class SpectatorMatch(Replica[S]):
    """It is sent agreed ticks only, and plays them a little behind. Nobody waits for it."""

    def _take_log(self, pulse: Pulse, now: float) -> None:
        self._merge(pulse.after, pulse.body)
        self.hold = pulse.hold

    def _aim(self) -> tuple[int, int]:
        waiting = self._available - self.ledger.confirmed
        steps = min(waiting, max(1, min(waiting // _BUFFER_TICKS, self.budget)))
        return self.ledger.confirmed + steps, steps


def replica_for(setup: Setup[S], fixture: Fixture, timeline: Timeline[S], line: Line, now: float) -> Replica[S]:
    return (SpectatorMatch if fixture.seat is None else GuestMatch)(setup, fixture, timeline, line, now)
