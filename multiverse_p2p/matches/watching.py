"""A match over the network, as a spectator."""

from lockstep import Ending, Link, Spectator, Timeline

from ..worlds.race import Race
from ..worlds.state import State
from .events import Announce
from .lobby import Call
from .match import Match
from .recording import Recorder
from .report import Report
from .view import View


class WatchMatch(Match):
    def __init__(
        self,
        race: Race,
        report: Report,
        announce: Announce,
        *,
        link: Link[State],
        spectator: Spectator[State],
        recorder: Recorder,
        call: Call,
    ) -> None:
        super().__init__(race, report, tuple(range(race.seats)), announce)
        self._link = link
        self._spectator = spectator
        self._recorder = recorder
        self._call = call
        self._timeline: Timeline[State] | None = None

    def _advance(self) -> bool:
        spectator = self._spectator
        new_frame = self._link.pump(bytes)  # a spectator has no input
        if not self.concluded:
            self._call.check_refusal()
        timeline = spectator.timeline
        if timeline is None:
            before = self.view
            self.view = View(self.world, before.state, self.seats, calling=self._call.status())
            return self.view != before
        if timeline is not self._timeline:
            self._restart(spectator.names)
            self._timeline = timeline
            self._recorder.begin(timeline, spectator.names)
        if new_frame:
            if timeline.shown_tick:
                self._start_timing(timeline.shown_tick)
            self._recorder.update(timeline)
            self.view = self._race_view(timeline)
            if spectator.ending:
                self._end(timeline, spectator.ending)
        return new_frame

    def _end(self, timeline: Timeline[State], ending: Ending) -> None:
        self._conclude(timeline, ending, self._spectator.leaver)
        self._recorder.finish(timeline, self.report)
        self.view = self._results_view(timeline.agreed_state)
        if ending is Ending.LOST:
            self.report.error = "the race is off: a connection was lost"
        elif ending is Ending.DESYNC:
            self.report.error = f"the machines disagree after tick {timeline.ledger.agreed}"

    def close(self) -> None:
        self._link.close()
        self.report.bytes_sent = self._link.transport.bytes_sent
        if self._timeline and not self.concluded:
            self._end(self._timeline, Ending.LEFT)
