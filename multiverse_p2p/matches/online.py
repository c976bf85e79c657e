"""Matches over the network, as a player or a spectator."""

import json
import sys
import time
from dataclasses import replace

from lockstep import Ending, Flag, Guest, Link, Session, Spectator, Timeline, bearable_rate, plain_name

from ..system.fixed import TICK_RATE
from ..worlds.race import Race
from ..worlds.state import State
from .lobby import Call
from .match import Command, MakeDriver, Match, Report
from .recording import Recorder
from .seat_token import TokenFile
from .view import SEAT_NAMES, View, countdown


class PlayerMatch(Match):
    def __init__(
        self,
        race: Race,
        report: Report,
        link: Link[State],
        make_driver: MakeDriver,
        recorder: Recorder,
        lobby: Call | list[str],
    ) -> None:
        """`lobby` is the guest's call, or the lines that the host shows until a guest comes."""
        super().__init__(race, report, (1 if isinstance(lobby, Call) else 0,))
        self._link, self._make_driver, self._recorder, self._lobby = link, make_driver, recorder, lobby
        self._token_file = TokenFile(lobby.address) if isinstance(lobby, Call) else None
        self._session: Session[State] | None = None
        self._driver = make_driver(0, self.seats[0])
        self._interrupted, self._desyncs_told = False, 0

    @property
    def done(self) -> bool:
        return self.concluded and self._link.peer.settled(time.perf_counter())

    def _obey(self, command: Command, amount: float) -> None:
        if self._session and command is Command.PAUSE and not self.concluded:
            self._session.wish(Flag.PAUSE, Flag.PAUSE not in self._session.wishes)
        elif self._session and command is Command.REMATCH and self._session.ending is Ending.FINISHED:
            self._session.wish(Flag.REMATCH, True)

    def _read_input(self) -> bytes:
        assert self._link.peer.session
        return self._driver(self._link.peer.session.timeline.shown).to_bytes()

    def _advance(self) -> bool:
        peer = self._link.peer
        new_frame = self._link.pump(self._read_input)
        while peer.notices:
            notice = peer.notices.pop(0)
            print(f"multiverse-p2p: {notice}", file=sys.stderr, flush=True)
            if isinstance(self._lobby, list):
                self._lobby.append(notice[0].upper() + notice[1:])
        if isinstance(self._lobby, Call):
            self._lobby.check_refusal()
        if peer.session is None:
            lines = [self._lobby.status()] if isinstance(self._lobby, Call) else ["Your friend types:", *self._lobby]
            names = tuple(plain_name(peer.setup.name) or colour for colour in SEAT_NAMES)  # only our own is shown
            shown, self.view = self.view, View(self.view.state, self.seats, "Ready", tuple(lines), names=names)
            return shown != self.view
        if peer.session is not self._session:
            self._begin(peer.session)
        if new_frame:
            self._follow(peer.session)
        return new_frame

    def _begin(self, session: Session[State]) -> None:
        self._restart(session.names)
        self._session, self._desyncs_told, terms = session, 0, session.timeline.terms
        self._driver = self._make_driver(terms.seed, session.seat)
        self._recorder.begin(session.timeline, session.names)
        if self._token_file and isinstance(self._link.peer, Guest):
            self._token_file.write(self._link.peer.token)
        length = f"{session.timeline.shown.laps} laps" if self.race.world.track else "a free drive"
        print(
            f"Racing as {SEAT_NAMES[session.seat]} against {self.names[1 - session.seat]}, seed {terms.seed}, {length}",
            flush=True,
        )

    def _tell_terms(self, session: Session[State]) -> None:
        """Both players hear of a lowered rate and of follow mode, once."""
        facts, rate = [], session.timeline.tick_rate
        if rate < TICK_RATE:
            slow = "This" if bearable_rate(session.setup.step_s, TICK_RATE) <= rate else "The other"
            facts.append(f"{slow} machine is too slow for {TICK_RATE} ticks a second, so the race runs at {rate}")
        if session.follow_mode:
            facts.append("Follow mode: the machines' arithmetic differs, so the guest follows the host's frames")
        for fact in facts:
            if fact not in self.notice:
                print(fact, flush=True)
        self.notice = "\n".join(facts)

    def _follow(self, session: Session[State]) -> None:
        if not (session.hold or session.recovering):
            self._start_signal(session.tick)
        self._recorder.update(session.timeline)
        self._tell_terms(session)
        if session.repair.desyncs > self._desyncs_told:
            self._desyncs_told = session.repair.desyncs
            print(f"The states differed at tick {session.repair.suspect}; repairing", flush=True)
        if session.ending and not self.concluded:
            self._end(session)
        self.view = self._final_view(session) if self.concluded else self._live_view(session)

    def _live_view(self, session: Session[State]) -> View:
        silence = time.perf_counter() - session.heard_at
        headline, lines = countdown(session.hold, session.tick, session.timeline.tick_rate), []
        if (silence > session.interrupted_s) != self._interrupted and session.tick:
            self._interrupted = not self._interrupted
            print("Connection interrupted" if self._interrupted else "Connection restored", flush=True)
        if silence > session.interrupted_s:
            headline, lines = "", [f"Connection interrupted; waiting {session.setup.give_up_s - silence:.0f} s more"]
        elif session.recovering:
            headline, lines = "", ["Rejoining the race"]
        elif session.paused:
            headline, lines = "Paused", ["P: go on"]
        elif Flag.PAUSE in session.wishes:
            lines = ["You asked for a pause (P takes it back)"]
        elif Flag.PAUSE in session.their_flags:
            lines = ["Your rival asks for a pause: P to agree"]
        figures = {
            "ping": f"{session.pacer.round_trip_s * 1000:.0f} ms",
            "delay": session.delay,
            "rollbacks": session.timeline.rollbacks,
            "agreed tick": session.ledger.agreed,
            "repairs": session.repair.repairs,
        }
        network = "    ".join(f"{name} {figure}" for name, figure in figures.items())
        return replace(self._race_view(session.timeline, headline, *lines), network=network)

    def _final_view(self, session: Session[State]) -> View:
        if session.ending in (Ending.LOST, Ending.DESYNC):
            line = self.report.error or ""
            line = line[:1].upper() + line[1:]
        elif Flag.GONE in session.their_flags or time.perf_counter() - session.heard_at > 2.5 + session.interrupted_s:
            line = "Your rival has left"
        elif Flag.REMATCH in session.wishes:
            line = "Waiting for your rival to agree to a rematch"
        else:
            line = (
                "Your rival wants a rematch: Enter to agree"
                if Flag.REMATCH in session.their_flags
                else "Enter: rematch"
            )
        return self._results(session.timeline.agreed_state, line, "Esc: menu")

    def _end(self, session: Session[State]) -> None:
        assert session.ending
        report, repair = self.report, session.repair
        self._conclude(session.timeline, session.ending, session.leaver, session.seat)
        report.desyncs, report.repairs, report.snapshots = repair.desyncs, repair.repairs, repair.snapshots
        report.input_delay, report.follow_mode = session.delay, session.follow_mode
        self._recorder.finish(session.timeline, report)
        self._keep_record(session.timeline.agreed_state)
        if session.ending is Ending.LOST:
            report.error = f"nothing came from the other player for {session.setup.give_up_s:g} s, so the race is off"
        elif repair.diagnosis:
            path = self._recorder.diagnosis_path
            tick = repair.diagnosis["first_differing_tick"]
            report.error = (
                f"the two machines still disagree at tick {tick} after three repairs, so the race is off; see {path}"
            )
            path.write_text(json.dumps({"backend": report.backend, **repair.diagnosis}, indent=1), "utf-8")

    def close(self) -> None:
        self._link.close()
        self.report.bytes_sent = self._link.transport.bytes_sent
        if self._session and not self.concluded:
            self._end(self._session)
        if self._session and self._token_file:
            self._token_file.remove()


class WatchMatch(Match):
    def __init__(
        self, race: Race, report: Report, link: Link[State], spectator: Spectator[State], recorder: Recorder, call: Call
    ) -> None:
        super().__init__(race, report, (0, 1))
        self._link, self._spectator, self._recorder, self._call = link, spectator, recorder, call
        self._timeline: Timeline[State] | None = None

    def _advance(self) -> bool:
        spectator, new_frame = self._spectator, self._link.pump(bytes)
        if not self.concluded:
            self._call.check_refusal()
        if (timeline := spectator.timeline) is None:
            shown, self.view = self.view, View(self.view.state, self.seats, "Ready", (self._call.status(),))
            return shown != self.view
        if timeline is not self._timeline:
            self._restart(spectator.names)
            self._timeline = timeline
            self._recorder.begin(timeline, spectator.names)
        if new_frame:
            if timeline.shown_tick:
                self._start_signal(timeline.shown_tick)
            self._recorder.update(timeline)
            self.view = self._race_view(timeline, "")
            if spectator.ending:
                self._end(timeline, spectator.ending)
        return new_frame

    def _end(self, timeline: Timeline[State], ending: Ending) -> None:
        self._conclude(timeline, ending, self._spectator.leaver)
        self._recorder.finish(timeline, self.report)
        self.view = self._results(timeline.agreed_state)
        if ending is Ending.LOST:
            self.report.error = "the race is off: a connection was lost"
        elif ending is Ending.DESYNC:
            self.report.error = f"the machines disagree after tick {timeline.ledger.agreed}"

    def close(self) -> None:
        self._link.close()
        self.report.bytes_sent = self._link.transport.bytes_sent
        if self._timeline and not self.concluded:
            self._end(self._timeline, Ending.LEFT)
