"""What is announced of a race in a room as it goes, and what the report says of its end."""

import contextlib
import json
import time
from collections.abc import Sequence
from dataclasses import replace

from lockstep import Ending, Event

from ...system.fixed import TICK_RATE
from ...worlds.race import Race
from ..facts.events import Announce, ConnectionChanged, StatesDiffered
from ..facts.report import MatchReport, best_laps_s
from ..facts.room import Happening, happenings_in
from ..facts.view import Pace
from ..saved.recording import Recorder
from .pace_news import PaceNews
from .room_facts import Play, pace_of


class Commentary:
    """It announces each thing once."""

    def __init__(self, race: Race, announce: Announce) -> None:
        self.pace: Pace | None = None  # as last announced
        self._pace_news = PaceNews()
        self._announce = announce
        self._interrupted = False
        self.begin(race, ())

    def begin(self, race: Race, names: Sequence[str], starting: Sequence[Happening] = ()) -> None:
        self.happenings = list(starting)
        self._starting = starting
        for happening in starting:
            self._announce(happening)
        self._race = race
        self._names = names
        self._events: list[Event] = []
        self._desyncs_seen = 0

    def follow(self, play: Play) -> None:
        self.note_pace(pace_of(play, self._names), time.perf_counter())
        if (events := play.events) != self._events:  # a new host's log may lack the last few
            self._events = events
            before = self.happenings
            self.happenings = [*self._starting, *happenings_in(self._race, events, self._names)]
            for place, happening in enumerate(self.happenings):
                if before[place : place + 1] != [happening]:
                    self._announce(happening)
        if play.repairs.desyncs > self._desyncs_seen:
            self._desyncs_seen = play.repairs.desyncs
            self._announce(StatesDiffered(play.repairs.suspect))

    def note_pace(self, found: Pace | None, now: float) -> None:
        unremarkable = Pace(online=True)
        before = self.pace or unremarkable
        pace = self._pace_news.told(found or unremarkable, now)
        self.pace = None if pace == unremarkable else pace
        if replace(pace, follow_mode=before.follow_mode, benched=before.benched) != before:
            self._announce(replace(pace, tick_rate=pace.tick_rate or TICK_RATE, follow_mode=False, benched=False))
        if pace.follow_mode and not before.follow_mode:
            self._announce(Pace(online=True, follow_mode=True))
        if pace.benched and not before.benched:
            self._announce(Pace(online=True, benched=True))

    def note_connection(self, interrupted: bool) -> None:
        if interrupted != self._interrupted:
            self._interrupted = interrupted
            self._announce(ConnectionChanged(interrupted))

    def bot_drove(self, seat: int | None) -> bool:
        return any(happening.seat == seat and happening.change is None for happening in self.happenings)


def report_figures(play: Play, report: MatchReport) -> None:
    report.seat = play.seat
    report.desyncs = play.repairs.desyncs
    report.repairs = play.repairs.repairs
    report.snapshots = play.repairs.snapshots
    report.input_delay = 0 if play.seat is None else play.delay
    report.follow_mode = play.follow_mode and play.seat is not None


def report_so_far(play: Play, report: MatchReport) -> None:
    """Of a race that goes on without us: what was agreed, and no result."""
    agreed = play.ledger.agreed
    report_figures(play, report)
    report.ticks = agreed
    report.checksum = f"{play.ledger.checksums[agreed]:016x}"
    report.best_laps = best_laps_s(play.timeline.agreed_state)
    report.winner = report.standings = None


def error_of(play: Play, ending: Ending, report: MatchReport, recorder: Recorder, hosting: bool) -> str | None:
    """Why the race is off, if it is. A disagreement's diagnosis is written beside the replay."""
    if ending is Ending.DESYNC:
        return _explain_desync(play, report, recorder)
    if ending is not Ending.LOST:
        return None
    if play.silence_s(time.perf_counter()) > play.setup.give_up_s:
        who = "the other player" if hosting else "the host"
        return f"nothing came from {who} for {play.setup.give_up_s:g} s, so the race is off"
    return "the connection was lost, so the race is off"


def _explain_desync(play: Play, report: MatchReport, recorder: Recorder) -> str:
    diagnosis = play.repairs.diagnosis
    if diagnosis is None:
        return f"the machines disagree after tick {play.ledger.agreed}"
    tick = diagnosis["first_differing_tick"]
    message = f"the machines still disagree at tick {tick} after three repairs, so the race is off here"
    with contextlib.suppress(OSError):
        recorder.diagnosis_path.write_text(json.dumps({"backend": report.backend, **diagnosis}, indent=1), "utf-8")
        return f"{message}; see {recorder.diagnosis_path}"
    return message
