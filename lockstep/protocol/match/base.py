"""What the host, a seated guest and a spectator have in common during one match.

Once a frame, call `poll`, send what it returns, and only then call `simulate`, so that our input is on its
way while we compute.
"""

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, NamedTuple

import xxhash

from ...core.events import Event, EventKind
from ...core.simulation import S, checked_input
from ...core.timeline import Timeline
from ..pacing import Meter, Pacer, step_budget
from ..setup import Setup
from ..views import Ending, Outcome
from ..wire import Copy, Fixture, MatchMessage
from .endings import DUEL_SEATS
from .repair import Repairs

ReadInput = Callable[[], bytes]
INTERRUPTED_S = 0.5
RESUME_S = 2
_MOST_UNAGREED_S = 30


class Parcel(NamedTuple):
    to: int | None  # a member's id; None for the host, whoever that is
    message: MatchMessage
    urgent: bool = False


class _Work(NamedTuple):
    began: float
    steps: int


class Draft(NamedTuple):
    """Our own inputs after a tick."""

    after: int = 0
    data: bytes = b""


def parting_patience_s(round_trip_s: float) -> float:
    """How long a peer that leaves waits to hear the verdict."""
    return min(1 + 2 * round_trip_s, 2.5)


class Match(ABC, Generic[S]):
    def __init__(self, setup: Setup[S], fixture: Fixture, timeline: Timeline[S], now: float) -> None:
        self.setup = setup
        self.fixture = fixture
        self.eras = fixture.eras
        self.number = fixture.match  # from 1, rising
        self.occupants = fixture.occupants
        self.seat = fixture.seat  # ours; None for a spectator
        self.slowest_step_s = fixture.step_us / 1e6
        self.timeline = timeline
        self.ledger = timeline.ledger
        self.repairs = Repairs()
        self.outcome: Outcome | None = None
        self.tick = 0  # the present: the newest tick that our input has been read for, less the delay
        rate = timeline.tick_rate
        self.hold = fixture.terms.countdown_ticks * rate // timeline.simulation.tick_rate  # frames before the next tick
        self.paused = False
        self.wants_pause = False
        self.pause_wishes: frozenset[int] = frozenset()  # the seats that ask for one
        self.follow_mode = False  # some player takes the host's ticks in place of its own; on a guest, this one
        self.slowest_seat: int | None = None  # whose machine holds the tick rate down; None for a host with no seat
        self.benched = False  # ours is so slow that a bot drives for us, until it recovers
        self._meter = Meter(setup.step_s * getattr(timeline.simulation, "relative_cost", 1))
        self._last_work = _Work(now, 0)
        self._advised_delay = 1
        self._pacer = Pacer(rate, now)
        self._frame_due = False
        self._left_at: float | None = None

    @property
    def step_s(self) -> float:
        """What a step costs here at present."""
        return self._meter.step_s

    @property
    def budget(self) -> int:
        return step_budget(self.step_s, self.timeline.tick_rate)

    @property
    def interrupted_s(self) -> float:
        """A silence this long is worth telling of."""
        return max(INTERRUPTED_S, 6 / self.timeline.tick_rate)

    def _change_rate(self, rate: int) -> None:
        if rate != self.timeline.tick_rate:
            self.timeline.tick_rate = rate
            self._pacer.change_rate(rate)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(occupant.name for occupant in self.occupants)

    @property
    def delay(self) -> int:
        return self._advised_delay if self.setup.input_delay is None else self.setup.input_delay

    @property
    def leaving(self) -> bool:
        return self._left_at is not None

    @property
    def recovering(self) -> bool:
        """Whether we are catching up, to be handed our seat again."""
        return False

    @property
    def events(self) -> list[Event]:
        """All that have happened by the tick that is shown, oldest first."""
        return self.ledger.events_in(0, self.timeline.shown_tick)

    @property
    def absent(self) -> frozenset[int]:
        """The players' seats that the host speaks for, at the tick that is shown."""
        return frozenset(self._absences(self.timeline.shown_tick))

    def _absences(self, tick: int) -> dict[int, EventKind]:
        last = {event.seat: event.kind for event in self.ledger.events_in(0, tick) if event.kind != EventKind.INPUT}
        return {seat: kind for seat, kind in last.items() if seat is not None and kind != EventKind.BACK}

    # For a change of host

    @property
    def can_change_host(self) -> bool:
        """A duel ends with its host, and a Followable's true ticks are known only to the host that made them."""
        return len(self.occupants) > DUEL_SEATS and not self.timeline.followable

    @property
    def inherited_ticks(self) -> int:
        """Those that earlier hosts wrote."""
        return self.eras[-1].after if self.eras else 0

    @property
    def given_up(self) -> bool:
        """Whether it is ending for us, other than at its finish."""
        return self.outcome.ending is not Ending.FINISHED if self.outcome else self.leaving

    @property
    @abstractmethod
    def held(self) -> int:
        """We have the host's whole log up to here."""

    @property
    def copy(self) -> Copy:
        agreed = self.ledger.agreed
        over = self.given_up or self.outcome is not None
        return Copy(self.number, self.eras, self.held, agreed, self.ledger.checksums[agreed], self.seat, over)

    def inherit(self, earlier: "Match[S]") -> None:
        """Go on from where this peer was, in the same match under the last host."""
        self.eras = earlier.eras
        self.repairs = earlier.repairs
        self.outcome = earlier.outcome
        self.tick = earlier.tick
        self.hold = earlier.hold
        self._advised_delay = earlier._advised_delay
        self._left_at = earlier._left_at
        self._meter = earlier._meter
        self.slowest_seat = earlier.slowest_seat

    def _cut_log(self, through: int) -> Draft:
        """Returns our own inputs beyond that tick, which a new host has not had."""
        draft = Draft(
            through, b"" if self.seat is None else self.ledger.span(self.seat, through, self.ledger.count(self.seat))
        )
        self.ledger.cut(through)
        if self.ledger.confirmed > through:
            self.timeline.rewind()
        return draft

    @property
    def due(self) -> float:
        return self._pacer.due

    @property
    @abstractmethod
    def round_trip_s(self) -> float:
        """To the host; on the host, to the furthest player."""

    @abstractmethod
    def silence_s(self, now: float) -> float:
        """How long the match has been waiting to hear from someone. Above `interrupted_s`, tell the player."""

    def wish_pause(self, wanted: bool) -> None:
        """A pause takes every player who is present, and any of them can end it."""
        self.wants_pause = wanted and self.seat is not None

    @abstractmethod
    def leave(self, now: float) -> None:
        """Give up this match and stay in the room. Keep polling until there is an outcome."""

    @abstractmethod
    def settled(self, now: float) -> bool:
        """Whether the match is over and nobody needs anything more from us."""

    @abstractmethod
    def poll(self, now: float, read_input: ReadInput) -> list[Parcel]:
        """If a frame is due, read our input for it. Returns the messages to send."""

    def simulate(self, now: float) -> bool:
        """Do the frame's steps, if `poll` began one. Returns whether it did."""
        if not self._frame_due:
            return False
        self._frame_due = False
        before = self._steps_so_far
        self._work(now)
        self._last_work = _Work(now, self._steps_so_far - before)
        return True

    def simulated(self, now: float) -> None:
        """Call this as soon as `simulate` has returned True, or the cost of a step stays the setup's."""
        self._meter.worked(self._pacer.was_due, self._last_work.began, now, self._last_work.steps)

    @property
    def _steps_so_far(self) -> int:
        timeline = self.timeline
        return self.ledger.confirmed if timeline.predicts_cheaply else timeline.head + timeline.resimulated_ticks

    @abstractmethod
    def _work(self, now: float) -> None: ...

    def _write(self, through: int, read_input: ReadInput) -> None:
        """Add our part of the log."""
        if self.seat is not None and self.ledger.count(self.seat) < through:
            self.ledger.fill(self.seat, through, checked_input(read_input(), self.ledger.input_size))

    def _take_ticks(self, read_input: ReadInput) -> None:
        ledger = self.ledger
        furthest = min(
            ledger.confirmed + self.timeline.window, ledger.agreed + _MOST_UNAGREED_S * self.timeline.tick_rate
        )
        for _ in range(min(self._pacer.owed, 2)):  # catching up, the game runs at double speed at most
            if self.hold:
                self.hold -= 1
            elif self.tick < furthest:
                self.tick += 1
                self._write(self.tick + self.delay, read_input)
            else:
                break
            self._pacer.owed -= 1

    def _digest(self, through: int) -> int:
        return xxhash.xxh3_64_intdigest(struct.pack(f"<{through + 1}Q", *self.ledger.checksums[: through + 1]))
