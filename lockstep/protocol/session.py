"""One match between two players. There is no socket, clock or thread here: messages and the time go in.

Once a frame, call `poll`, send what it returns, and only then call `simulate`, so that our input is
on its way while we compute.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Generic

from ..core.errors import WireError
from ..core.simulation import S, Simulation, Terms
from ..core.timeline import Tamper, Timeline
from .dictation import Dictation
from .pacing import MAX_DELAY_TICKS, PREDICTION_TICKS, Pacer, input_delay, step_budget
from .repair import Repair
from .snapshot import Download
from .wire import Chunk, Message, Patch, Pulse, Want, pack_checksums, split_body

HOST_SEAT, GUEST_SEAT = 0, 1
INTERRUPTED_S = 0.5
_MOST_UNAGREED_TICKS = 90  # bounds the states kept
_MOST_INPUTS, _MOST_CHECKSUMS = 64, 48  # in one pulse
_RESUME_S = 2
_LINGER_S = 5


class Ending(IntEnum):
    FINISHED = 1
    LEFT = 2
    LOST = 3
    DESYNC = 4


class Flag(IntFlag):
    PAUSE = 1
    REMATCH = 2
    GONE = 4
    DESYNC = 8
    SNAPSHOT = 16
    ENDED = 32
    FOLLOW = 64


@dataclass(frozen=True)
class Setup(Generic[S]):
    """What each peer chooses for itself."""

    simulation: Simulation[S]
    facts: dict[str, str]  # must equal the other side's
    step_s: float = 0.0  # what a step costs here
    input_delay: int | None = None
    give_up_s: float = 30.0
    tamper: Tamper[S] | None = None
    name: str = ""
    signature: str = ""  # of this machine's arithmetic; if a Followable's differ, the guest follows the host
    adapts_rate: bool = False  # on the host: lower the tick rate to what the slower player can keep up


class Session(Generic[S]):
    def __init__(self, setup: Setup[S], terms: Terms, seat: int, match: int, step_s: float, now: float) -> None:
        """`step_s` is the slower player's."""
        self.setup, self.seat, self.match, self.step_s = setup, seat, match, step_s
        self.timeline = Timeline(setup.simulation, terms, setup.tamper)
        self.ledger, self.repair = self.timeline.ledger, Repair(self.timeline)
        self._rate, self.names = self.timeline.tick_rate, ("", "")
        self.interrupted_s = max(INTERRUPTED_S, 3 / self._rate)  # a silence this long is worth telling of
        self._dictation: Dictation | None = None
        self.pacer, self.budget = Pacer(self._rate, now), step_budget(setup.step_s, self._rate)
        self.tick = 0  # the present: the newest tick that our input has been read for, less the delay
        # Frames to wait before the next tick.
        self.hold = terms.countdown_ticks * self._rate // setup.simulation.tick_rate
        self._advised_delay = 1
        self.wishes = self.their_flags = Flag(0)
        self.ending: Ending | None = None
        self.leaver: int | None = None
        self.heard_at = self._born = self._ended_at = now
        self.recovering = False  # a restarted guest, until its snapshot is in
        self._newest: Pulse | None = None
        self._frame_due = False

    @property
    def paused(self) -> bool:
        return bool(self.wishes & self.their_flags & Flag.PAUSE)

    @property
    def follow_mode(self) -> bool:
        """Whether the guest takes the host's ticks in place of its own."""
        return self.repair.follow_mode

    def enter_follow_mode(self) -> None:
        if self.timeline.followable:
            self.repair.follow_mode, self.timeline.following = True, self.seat == GUEST_SEAT

    @property
    def due(self) -> float:
        return float("-inf") if self._dictation and self._dictation.pending else self.pacer.due

    @property
    def connected(self) -> bool:
        return self._newest is not None

    def settled(self, now: float) -> bool:
        """Whether the match is over and the other player knows it, or has had long enough to."""
        if self.ending is None:
            return False
        return Flag.ENDED in self.their_flags or self.ending == Ending.LOST or now - self._ended_at > _LINGER_S

    def wish(self, flag: Flag, wanted: bool) -> None:
        """Ask for a pause or a rematch. It happens when both ask; either can end a pause."""
        self._set_flags(self.wishes | flag if wanted else self.wishes & ~flag, self.their_flags)

    def _set_flags(self, ours: Flag, theirs: Flag) -> None:
        was_paused, self.wishes, self.their_flags = self.paused, ours, theirs
        if was_paused and not self.paused:
            self.wishes &= ~Flag.PAUSE
            self.their_flags &= ~Flag.PAUSE
            self.hold = max(self.hold, _RESUME_S * self._rate)

    def leave(self, now: float) -> None:
        """Before the end, this forfeits."""
        self.wishes = Flag.GONE | self.wishes & Flag.DESYNC
        self._end(Ending.LEFT, now, self.seat)

    def _end(self, ending: Ending, now: float, leaver: int | None = None) -> None:
        if self.ending is None:
            self.ending, self.leaver, self._ended_at = ending, leaver, now

    def readmit(self, match: int, now: float) -> None:
        """The guest is back as a new process. The new match number shuts out its old messages."""
        self.match, self.heard_at, self._newest = match, now, None
        self._set_flags(self.wishes, Flag(0))
        self.hold = _RESUME_S * self._rate
        self.repair.readmit()

    def _ms(self, now: float) -> int:
        return 1 + int((now - self._born) * 1000)

    def receive(self, message: Message, now: float) -> list[Chunk]:
        if isinstance(message, Pulse):
            self._take_pulse(message, now)
        elif isinstance(message, Chunk):
            self.repair.receive(message, now)
        elif isinstance(message, Patch) and message.epoch == self.repair.epoch:
            self.timeline.dictate(message.tick, message.body)
        elif isinstance(message, Want) and self.repair.snapshot:
            return self.repair.snapshot.answer(message)
        return []

    def _take_pulse(self, pulse: Pulse, now: float) -> None:
        ledger, repair = self.ledger, self.repair
        checksums, inputs = split_body(pulse.body, pulse.checksum_count)
        if len(inputs) % ledger.input_size:
            raise WireError("a broken input")
        if not self.recovering:
            # Nobody can be further on than our own inputs allow.
            ours = ledger.count(self.seat)
            last_input = pulse.inputs_after + len(inputs) // ledger.input_size
            if last_input > ours + PREDICTION_TICKS + MAX_DELAY_TICKS or max(pulse.inputs_held, pulse.agreed) > ours:
                raise WireError("a pulse from the future")
            ledger.extend(1 - self.seat, pulse.inputs_after, inputs)
        if self._newest is None or pulse.sent_ms >= self._newest.sent_ms:
            self._take_news(pulse, now)
        if pulse.epoch == repair.epoch:
            repair.heard(pulse.checksums_after, checksums, ledger.count(self.seat))
            if self._dictation and self._dictation.epoch == pulse.epoch:
                self._dictation.heard(min(pulse.checksums_after + len(checksums), ledger.confirmed), now)

    def _take_news(self, pulse: Pulse, now: float) -> None:
        flags = Flag(pulse.flags)
        if self._newest is None or pulse.sent_ms > self._newest.sent_ms:  # the second lane's copy is no news
            self.heard_at = now
            if 0 < pulse.echo_ms <= self._ms(now):
                self.pacer.measured((self._ms(now) - pulse.echo_ms) / 1000)
            if not self.recovering:
                self.pacer.heard(now, self.tick - self.hold - pulse.clock, pulse.advantage / 4)
        self._newest = pulse
        self._set_flags(self.wishes, flags)
        if self.seat == GUEST_SEAT:
            self._advised_delay = min(pulse.delay, MAX_DELAY_TICKS)
            if Flag.FOLLOW in flags:
                self.enter_follow_mode()
            if pulse.epoch != self.repair.epoch and self.ending is None:
                download = Download(self.match) if Flag.SNAPSHOT in flags else None
                self.repair.follow(pulse.epoch, 0 if self.recovering else pulse.suspect, download)

    def poll(self, now: float, read_input: Callable[[], bytes]) -> list[Message]:
        """If a frame is due, read our input for it. Returns the messages to send."""
        messages: list[Message] = [*self.repair.download.poll(now)] if self.repair.download else []
        if self.follow_mode and self.seat == HOST_SEAT:
            messages += self._dictate(now)
        if not self.pacer.frame(now):
            return messages
        self._frame_due = True
        if self.recovering and self.repair.snapshots:
            self.recovering, self.hold = False, _RESUME_S * self._rate
            self.tick = max(self.ledger.agreed, self.ledger.count(self.seat) - self.delay)
        if self.ending is None and now - self.heard_at > self.setup.give_up_s:
            self._end(Ending.LOST, now)
        if self.ending or self.paused or self.recovering or not self.connected:
            self.pacer.owed = 0
        self._take_ticks(read_input)
        return [self.pulse(now), *messages]

    def _dictate(self, now: float) -> list[Patch]:
        if self._dictation is None or self._dictation.epoch != self.repair.epoch:
            self._dictation = Dictation(self.ledger, self.repair.epoch)
        patience_s = 1.5 * self.pacer.round_trip_s + 4 / self._rate
        heard = self._newest and now - self.heard_at < patience_s  # into a silence, nothing is sent twice
        agreed = self._newest.agreed if self._newest else 0
        return self._dictation.poll(self.match, now, patience_s if heard else float("inf"), agreed)

    @property
    def delay(self) -> int:
        return self._advised_delay if self.setup.input_delay is None else self.setup.input_delay

    def _take_ticks(self, read_input: Callable[[], bytes]) -> None:
        ledger, pacer = self.ledger, self.pacer
        if self.seat == HOST_SEAT and self.tick == 0:
            lag_s = pacer.round_trip_s * (1 + self.follow_mode)  # a follower's input goes there and back
            self._advised_delay = input_delay(lag_s, step_budget(self.step_s, self._rate), self._rate)
        for _ in range(min(pacer.owed, 2)):  # catching up, the game runs at double speed at most
            if self.hold:
                self.hold -= 1
            elif self.tick - ledger.confirmed < PREDICTION_TICKS and self.tick - ledger.agreed < _MOST_UNAGREED_TICKS:
                self.tick += 1
                if (missing := self.tick + self.delay - ledger.count(self.seat)) > 0:
                    ledger.inputs[self.seat] += read_input() * missing
            else:
                break
            pacer.owed -= 1

    def pulse(self, now: float) -> Pulse:
        ledger, repair, newest = self.ledger, self.repair, self._newest
        held, agreed = (newest.inputs_held, min(newest.agreed, ledger.agreed)) if newest else (0, 0)
        checksums = (
            [] if repair.download or self.recovering else ledger.checksums[agreed + 1 : agreed + 1 + _MOST_CHECKSUMS]
        )
        facts = {Flag.SNAPSHOT: repair.snapshot, Flag.ENDED: self.ending, Flag.FOLLOW: self.follow_mode}
        return Pulse(
            match=self.match,
            sent_ms=self._ms(now),
            echo_ms=min(newest.sent_ms + int((now - self.heard_at) * 1000), 0xFFFF_FFFF) if newest else 0,
            clock=self.tick - self.hold,
            advantage=round(self.pacer.advantage * 4),
            flags=self.wishes | sum(flag for flag, holds in facts.items() if holds),
            delay=self._advised_delay,
            epoch=repair.epoch,
            suspect=repair.suspect,
            inputs_held=ledger.count(1 - self.seat),
            agreed=ledger.agreed,
            inputs_after=held,
            checksums_after=agreed,
            checksum_count=len(checksums),
            body=pack_checksums(checksums) + ledger.span(self.seat, held, held + _MOST_INPUTS),
        )

    def simulate(self, now: float) -> bool:
        """Do the frame's steps, if `poll` began one. Returns whether it did."""
        if not self._frame_due:
            return False
        self._frame_due = False
        if self.ending or self.recovering:
            return True
        self.timeline.simulate(self.tick, self.budget)
        differing = self.repair.compare()
        if self.timeline.finished:
            self._end(Ending.FINISHED, now)
        elif Flag.DESYNC in self.their_flags and self._newest:
            self.repair.diagnose(self._newest.suspect)
            self._end(Ending.DESYNC, now)
        elif Flag.GONE in self.their_flags:
            self._end(Ending.LEFT, now, 1 - self.seat)
        elif differing and self.seat == HOST_SEAT and not self.repair.lead(differing):
            self.wishes |= Flag.DESYNC
            self._end(Ending.DESYNC, now)
        return True
