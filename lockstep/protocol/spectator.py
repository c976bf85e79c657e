"""Watching a match: pulls agreed ticks from the host and plays them a little behind."""

from collections import deque
from collections.abc import Callable
from itertools import count

from ..core.errors import WireError
from ..core.simulation import S, Terms
from ..core.timeline import Timeline
from .guest import Caller
from .pacing import Pacer, step_budget
from .peer import SPECTATOR, Packet
from .session import Ending, Setup
from .snapshot import Download, restore
from .wire import Chunk, Feed, Follow, Message, Patch, Welcome, split_body, wrapped

_ASK_EVERY_S = 0.1
_BUFFER_TICKS = 10  # enough to ride out the asking; more than this is caught up
_MOST_BUFFERED = 4096


class Spectator(Caller[S]):
    role = SPECTATOR

    def __init__(self, setup: Setup[S]) -> None:
        super().__init__(setup)
        self.timeline: Timeline[S] | None = None
        self.ending: Ending | None = None
        self.leaver: int | None = None
        self._match, self._asked_at = -1, float("-inf")
        self._download: Download | None = None
        self._expected: deque[int] = deque()  # the host's checksums for the ticks after the agreed one
        self._last: Feed | None = None
        self._moved_at = 0.0  # patches stop coming for one that falls too far behind
        self._pacer = Pacer(setup.simulation.tick_rate, 0)

    def _begin(self, welcome: Welcome, terms: Terms, now: float) -> Timeline[S]:
        self.timeline, self._match = Timeline(self.setup.simulation, terms), wrapped(welcome.match)
        self._download = Download(self._match) if welcome.under_way else None
        self.ending, self.leaver, self._last, self._expected = None, None, None, deque()
        self.timeline.following, self._moved_at = bool(self.timeline.followable), now
        self._pacer = Pacer(self.timeline.tick_rate, now)
        return self.timeline

    @staticmethod
    def _patched_through(timeline: Timeline[S]) -> int:
        return next(tick for tick in count(timeline.ledger.confirmed) if tick + 1 not in timeline.dictated)

    def _handle(self, sender: bytes, message: Message, now: float) -> None:
        if not (isinstance(message, Welcome) and message.match <= self._match):  # only a rematch is news
            super()._handle(sender, message, now)

    def _converse(self, message: Message, now: float) -> None:
        if self.timeline is None or getattr(message, "match", None) != self._match:
            return
        if isinstance(message, Chunk) and self._download and (data := self._download.receive(message, now)):
            restore(self.timeline, data)
            self._download = None
        elif isinstance(message, Patch):
            self.timeline.dictate(message.tick, message.body)
        elif isinstance(message, Feed) and not self._download:
            ledger = self.timeline.ledger
            checksums, inputs = split_body(message.body, message.count)
            size, known = message.count * ledger.input_size, ledger.agreed + len(self._expected) - message.after
            if len(inputs) != size * len(ledger.inputs) or message.ending > max(Ending):
                raise WireError("a broken feed")
            if known >= 0 and len(self._expected) < _MOST_BUFFERED:
                self._expected += checksums[known:]
                for seat in range(len(ledger.inputs)):
                    ledger.extend(seat, message.after, inputs[seat * size : (seat + 1) * size])
                self._last = message if message.ending else self._last

    def poll(self, now: float, read_input: Callable[[], bytes]) -> list[Packet]:
        if self._download:
            self._send(b"", self._download.poll(now))
        elif (timeline := self.timeline) and not self.ending and now - self._asked_at >= _ASK_EVERY_S:
            self._asked_at = now
            wanted = self._patched_through(timeline).to_bytes(4, "little") if timeline.following else b""
            if wanted or not self._last:
                self._send(b"", [Follow(self._match, timeline.ledger.agreed + len(self._expected), wanted)])
        return super().poll(now, read_input)

    def due(self, now: float) -> float:
        return self._pacer.due

    def simulate(self, now: float) -> bool:
        timeline = self.timeline
        if not self._pacer.frame(now) or timeline is None or self.ending:
            return False
        ledger, waiting = timeline.ledger, len(self._expected)
        if timeline.following:
            waiting = min(waiting, self._patched_through(timeline) - ledger.agreed)
        if waiting or not self._expected:
            self._moved_at = now
        steps = min(
            waiting,
            max(1, min(waiting // _BUFFER_TICKS, step_budget(self.setup.step_s, timeline.simulation.tick_rate))),
        )
        timeline.simulate(ledger.agreed + steps, steps)
        agreed = ledger.agreed
        while agreed < ledger.confirmed and ledger.checksums[agreed + 1] == self._expected.popleft():
            agreed += 1
        timeline.agree(agreed)
        if agreed < ledger.confirmed:
            self.ending = Ending.DESYNC
        elif timeline.finished:
            self.ending = Ending.FINISHED
        elif self._last and not self._expected:
            self.ending, self.leaver = (
                Ending(self._last.ending),
                self._last.leaver if self._last.leaver in (0, 1) else None,
            )
        elif not waiting and now - min(self.heard_at or now, self._moved_at) > self.setup.give_up_s:
            self.ending = Ending.LOST
        self._calling = self.ending == Ending.FINISHED  # there may be a rematch
        return True
