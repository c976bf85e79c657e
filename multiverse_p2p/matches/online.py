"""A match over the network, as a player."""

import json
import time
from dataclasses import replace

from lockstep import Ending, Flag, Guest, Link, Session, bearable_rate, plain_name

from ..system.fixed import TICK_RATE
from ..worlds.race import Race
from ..worlds.state import State
from .events import Announce, ConnectionChanged, PeerNotice, RaceBegan, StatesDiffered
from .lobby import Call
from .match import Command, MakeDriver, Match, countdown_s
from .recording import Recorder
from .report import Report
from .seat_token import TokenFile
from .view import Invitation, NetworkFigures, Pace, Sequel, View, Wish

_GONE_AFTER_S = 2.5  # of an interruption, once the race is over


def _wish(session: Session[State], flag: Flag) -> Wish:
    if flag in session.wishes:
        return Wish.OURS
    return Wish.THEIRS if flag in session.their_flags else Wish.NOBODY


def _pace(session: Session[State]) -> Pace | None:
    rate = session.timeline.tick_rate
    if rate >= TICK_RATE:
        return Pace(online=True, follow_mode=True) if session.follow_mode else None
    slow_here = bearable_rate(session.setup.step_s, TICK_RATE) <= rate
    return Pace(rate, slow_here, online=True, follow_mode=session.follow_mode)


class PlayerMatch(Match):
    def __init__(
        self,
        race: Race,
        report: Report,
        announce: Announce,
        *,
        link: Link[State],
        make_driver: MakeDriver,
        recorder: Recorder,
        invitation: Invitation | None = None,
        call: Call | None = None,
    ) -> None:
        """A host has an invitation, and a guest a call."""
        seat = 1 if call else 0
        super().__init__(race, report, (seat,), announce)
        self._link = link
        self._make_driver = make_driver
        self._recorder = recorder
        self._invitation = invitation
        self._call = call
        self._token_file = TokenFile(call.address) if call else None
        self._notices: list[str] = []
        self._session: Session[State] | None = None
        self._driver = make_driver(0, seat)
        self._interrupted = False
        self._desyncs_announced = 0

    @property
    def done(self) -> bool:
        return self.concluded and self._link.peer.settled(time.perf_counter())

    def _handle_command(self, command: Command, amount: float) -> None:
        session = self._session
        if session is None:
            return
        if command is Command.PAUSE and not self.concluded:
            session.wish(Flag.PAUSE, Flag.PAUSE not in session.wishes)
        elif command is Command.REMATCH and session.ending is Ending.FINISHED:
            session.wish(Flag.REMATCH, True)

    def _read_input(self) -> bytes:
        session = self._link.peer.session
        assert session
        return self._driver(session.timeline.shown).to_bytes()

    def _advance(self) -> bool:
        peer = self._link.peer
        new_frame = self._link.pump(self._read_input)
        while peer.notices:
            notice = peer.notices.pop(0)
            self._announce(PeerNotice(notice))
            if self._invitation:
                self._notices.append(notice)
        if self._call:
            self._call.check_refusal()
        if peer.session is None:
            before = self.view
            self.view = self._lobby_view()
            return self.view != before
        if peer.session is not self._session:
            self._begin(peer.session)
        if new_frame:
            self._after_frame(peer.session)
        return new_frame

    def _lobby_view(self) -> View:
        own_name = plain_name(self._link.peer.setup.name)
        return View(
            self.world,
            self.view.state,
            self.seats,
            names=tuple(own_name or name for name in self.names),  # only our own seat's is shown
            invitation=self._invitation,
            notices=tuple(self._notices),
            calling=self._call.status() if self._call else None,
        )

    def _begin(self, session: Session[State]) -> None:
        timeline = session.timeline
        self._restart(session.names)
        self._session = session
        self._desyncs_announced = 0
        self._driver = self._make_driver(timeline.terms.seed, session.seat)
        self._recorder.begin(timeline, session.names)
        if self._token_file and isinstance(self._link.peer, Guest):
            self._token_file.write(self._link.peer.token)
        laps = timeline.shown.laps if self.world.abilities.cars else None
        self._announce(RaceBegan(session.seat, self.names, timeline.terms.seed, laps))

    def _update_pace(self, session: Session[State]) -> None:
        """Both players hear of a lowered rate and of follow mode, each once."""
        before = self.pace or Pace()
        self.pace = _pace(session)
        if self.pace is None:
            return
        if self.pace.tick_rate not in (None, before.tick_rate):
            self._announce(replace(self.pace, follow_mode=False))
        if self.pace.follow_mode and not before.follow_mode:
            self._announce(replace(self.pace, tick_rate=None))

    def _after_frame(self, session: Session[State]) -> None:
        if not (session.hold or session.recovering):
            self._start_timing(session.tick)
        self._recorder.update(session.timeline)
        self._update_pace(session)
        if session.repair.desyncs > self._desyncs_announced:
            self._desyncs_announced = session.repair.desyncs
            self._announce(StatesDiffered(session.repair.suspect))
        if session.ending and not self.concluded:
            self._end(session)
        self.view = self._final_view(session) if self.concluded else self._live_view(session)

    def _live_view(self, session: Session[State]) -> View:
        timeline = session.timeline
        silence_s = time.perf_counter() - session.heard_at
        interrupted = silence_s > session.interrupted_s
        if interrupted != self._interrupted and session.tick:
            self._interrupted = interrupted
            self._announce(ConnectionChanged(interrupted))
        in_touch = not (interrupted or session.recovering)
        counting = in_touch and not session.paused
        return replace(
            self._race_view(timeline, paused=in_touch and session.paused),
            countdown_s=countdown_s(session.hold, session.tick, timeline.tick_rate) if counting else None,
            giving_up_in_s=session.setup.give_up_s - silence_s if interrupted else None,
            rejoining=session.recovering,
            pause_wish=_wish(session, Flag.PAUSE),
            network=NetworkFigures(
                round_trip_s=session.pacer.round_trip_s,
                delay_ticks=session.delay,
                rollbacks=timeline.rollbacks,
                agreed_tick=session.ledger.agreed,
                repairs=session.repair.repairs,
            ),
        )

    def _final_view(self, session: Session[State]) -> View:
        silence_s = time.perf_counter() - session.heard_at
        if session.ending in (Ending.LOST, Ending.DESYNC):
            sequel = Sequel.FAILED
        elif Flag.GONE in session.their_flags or silence_s > session.interrupted_s + _GONE_AFTER_S:
            sequel = Sequel.RIVAL_LEFT
        else:
            sequel = Sequel.REMATCH
        return self._results_view(session.timeline.agreed_state, sequel, _wish(session, Flag.REMATCH))

    def _end(self, session: Session[State]) -> None:
        assert session.ending
        report = self.report
        repair = session.repair
        self._conclude(session.timeline, session.ending, session.leaver, session.seat)
        report.desyncs = repair.desyncs
        report.repairs = repair.repairs
        report.snapshots = repair.snapshots
        report.input_delay = session.delay
        report.follow_mode = session.follow_mode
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
