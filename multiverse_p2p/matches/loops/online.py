"""One race after another in a room, as anyone in it sees them: host or guest, in a seat or watching."""

import contextlib
import json
import queue
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from lockstep import HOST_ID, Ending, InRoom, Link, Outcome, Room, Senders, bearable_rate
from lockstep import Match as LockstepMatch

from ...system.fixed import TICK_RATE
from ...worlds.changes import AnyChange
from ...worlds.race import Race, conditions_in, track_in
from ...worlds.state import State
from ..facts.events import CHANGE_NOT_MADE, Announce, ConnectionChanged, PeerNotice, RaceBegan, StatesDiffered
from ..facts.report import Report
from ..facts.room import Happening, RoomView, happenings_in
from ..facts.series import Series
from ..facts.view import NetworkFigures, Pace, Sequel, View, Wish
from ..saved.recording import Recorder
from .match import Command, MakeDriver, Match, countdown_s

SERIES_NOTE = "series"
UNATTENDED_NOTE = "unattended"  # the host's first race starts as soon as its seats are taken
Play = LockstepMatch[State]


@dataclass(frozen=True)
class Player:
    """Whoever sits at this machine."""

    make_driver: MakeDriver
    recorder: Recorder
    human: bool  # anything else is ready for each race of a series without being asked
    ready_at_once: bool  # for the first race


def _pace(play: Play, race: Race) -> Pace | None:
    rate = play.timeline.tick_rate
    follow_mode = play.follow_mode and play.seat is not None
    if rate >= TICK_RATE:
        return Pace(online=True, follow_mode=True) if follow_mode else None
    own_step_s = play.setup.step_s * race.relative_cost
    return Pace(rate, bearable_rate(own_step_s, TICK_RATE) <= rate, online=True, follow_mode=follow_mode)


def _pause_wish(play: Play) -> Wish:
    if play.wants_pause:
        return Wish.OURS
    return Wish.THEIRS if play.pause_wishes - {play.seat} and play.seat is not None else Wish.NOBODY


class OnlineMatch(Match):
    """Its public methods, other than `pump`, `close` and `abandon`, may be called from any thread."""

    def __init__(
        self, race: Race, report: Report, announce: Announce, link: Link[Any], player: Player, seats: tuple[int, ...]
    ) -> None:
        super().__init__(race, report, seats, announce)
        self._link = link
        self._peer: InRoom[State] = link.peer
        self._player = player
        self._orders: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._play: Play | None = None
        self._driver = player.make_driver(0, 0)
        self._notices: list[str] = []
        self._happenings: list[Happening] = []
        self._events_seen = 0
        self._desyncs_announced = 0
        self._interrupted = False
        self._failed = False
        self._peer.set_ready(player.ready_at_once)

    def set_ready(self, ready: bool) -> None:
        self._orders.put(lambda: self._peer.set_ready(ready))

    def set_wants_seat(self, wanted: bool) -> None:
        self._orders.put(lambda: self._peer.set_wants_seat(wanted))

    def rename(self, name: str) -> None:
        self._orders.put(lambda: self._peer.rename(name))

    def change_world(self, change: AnyChange) -> None:
        """In mid-race. It does nothing unless the room's view says that we may."""
        if self.world.takes(change):
            self._orders.put(lambda: self._send_event(change.to_bytes()))

    def _send_event(self, data: bytes) -> None:
        if not self._peer.send_event(data):
            self._peer.notices.append(CHANGE_NOT_MADE)

    def retire(self) -> None:
        """Give up this race and stay in the room. If the host does, the race ends for everyone."""
        self._orders.put(lambda: self._play and self._play.leave(time.perf_counter()))

    @property
    def done(self) -> bool:
        return self.concluded and not self._more_to_come() and self._peer.settled(time.perf_counter())

    @abstractmethod
    def _more_to_come(self) -> bool:
        """Whether the race that has ended was not the last of its series."""

    @abstractmethod
    def _keep_room(self) -> None:
        """What this role does on every pump."""

    @abstractmethod
    def _waiting_view(self, view: View) -> View:
        """Before the first race."""

    def _handle_command(self, command: Command, amount: float) -> None:
        play = self._play
        if command is Command.PAUSE and play and not self.concluded:
            play.wish_pause(not play.wants_pause)
        elif command is Command.REMATCH and (play is None or self.concluded):
            self._peer.set_ready(True)
        elif play and play.seat is None:
            super()._handle_command(command, amount)

    def _read_input(self) -> bytes:
        self._follow_room()
        assert self._play
        return self._driver(self._play.timeline.shown).to_bytes()

    def _advance(self) -> bool:
        try:
            return self._pump_room()
        except Exception:
            self._failed = True
            raise

    def _pump_room(self) -> bool:
        while not self._orders.empty():
            self._orders.get()()
        new_frame = self._link.pump(self._read_input)
        while self._peer.notices:
            self._notices.append(self._peer.notices.pop(0))
            self._announce(PeerNotice(self._notices[-1]))
        self._follow_room()
        play = self._play
        if play and not self.concluded and (new_frame or play.outcome):
            self._after_frame(play)
        self._keep_room()
        if play is None:
            before = self.view
            self.view = self._waiting_view(View(self.world, before.state, self.seats, room=self._room_view()))
            return self.view != before
        if new_frame:
            view = self._final_view(play) if self.concluded else self._live_view(play)
            self.view = replace(view, seat=play.seat, room=self._room_view(), happenings=tuple(self._happenings))
        return new_frame

    # A race

    def _follow_room(self) -> None:
        play = self._peer.match
        if play is None or play is self._play:
            return
        timeline = play.timeline
        assert isinstance(timeline.simulation, Race)
        self._play = play
        self._use_race(timeline.simulation)
        self.seats = tuple(range(self.race.seats)) if play.seat is None else (play.seat,)
        self.people = self.seats if self._player.human and play.seat is not None else ()
        self._restart(play.names, timeline.terms)
        self._happenings = []
        self._events_seen = 0
        self._desyncs_announced = 0
        self.report.error = None
        self._player.recorder.begin(timeline, play.names)
        if play.seat is not None:
            self._driver = self._player.make_driver(timeline.terms.seed, play.seat)
            laps = timeline.shown.laps if self.world.abilities.cars else None
            self._announce(RaceBegan(play.seat, self.names, timeline.terms.seed, laps))

    def _after_frame(self, play: Play) -> None:
        if play.tick and not (play.hold or play.recovering):
            self._start_timing(play.tick)
        self._player.recorder.update(play.timeline)
        self.report.route = self._link.transport.route
        self._update_pace(play)
        self._note_events(play)
        if play.repairs.desyncs > self._desyncs_announced:
            self._desyncs_announced = play.repairs.desyncs
            self._announce(StatesDiffered(play.repairs.suspect))
        if play.outcome:
            self._end(play, play.outcome)

    def _update_pace(self, play: Play) -> None:
        """Everyone hears of a lowered rate and of follow mode, each once."""
        before = self.pace or Pace()
        self.pace = _pace(play, self.race)
        if self.pace is None:
            return
        if self.pace.tick_rate not in (None, before.tick_rate):
            self._announce(replace(self.pace, follow_mode=False))
        if self.pace.follow_mode and not before.follow_mode:
            self._announce(replace(self.pace, tick_rate=None))

    def _note_events(self, play: Play) -> None:
        for happening in happenings_in(self.race, play.events[self._events_seen :], self.names):
            self._happenings.append(happening)
            self._announce(happening)
        self._events_seen = len(play.events)

    def _end(self, play: Play, outcome: Outcome) -> None:
        self._conclude(play.timeline, outcome.ending, outcome.forfeit_winner, we_left=play.leaving)
        self._report_figures(play)
        self._player.recorder.finish(play.timeline, self.report)
        if not any(happening.seat == play.seat and happening.change is None for happening in self._happenings):
            self._keep_record(play.timeline.agreed_state)  # no bot drove any of it
        if outcome.ending is Ending.LOST:
            self.report.error = "the connection was lost, so the race is off"
            if play.silence_s(time.perf_counter()) > play.setup.give_up_s:
                who = "the host" if self._peer.member else "the other player"
                self.report.error = f"nothing came from {who} for {play.setup.give_up_s:g} s, so the race is off"
        elif outcome.ending is Ending.DESYNC:
            self.report.error = self._explain_desync(play)
        if not self._player.human and self._more_to_come():
            self._peer.set_ready(True)

    def _report_figures(self, play: Play) -> None:
        report = self.report
        report.seat = play.seat
        report.desyncs = play.repairs.desyncs
        report.repairs = play.repairs.repairs
        report.snapshots = play.repairs.snapshots
        report.input_delay = 0 if play.seat is None else play.delay
        report.follow_mode = play.follow_mode and play.seat is not None

    def _explain_desync(self, play: Play) -> str:
        diagnosis = play.repairs.diagnosis
        if diagnosis is None:
            return f"the machines disagree after tick {play.ledger.agreed}"
        tick = diagnosis["first_differing_tick"]
        message = f"the machines still disagree at tick {tick} after three repairs, so the race is off here"
        path = self._player.recorder.diagnosis_path
        with contextlib.suppress(OSError):
            path.write_text(json.dumps({"backend": self.report.backend, **diagnosis}, indent=1), "utf-8")
            return f"{message}; see {path}"
        return message

    # Views

    def _series(self) -> Series:
        room = self._peer.room
        return Series.from_note(room.notes.get(SERIES_NOTE, "")) if room else Series()

    def _room_view(self) -> RoomView | None:
        room = self._peer.room
        if room is None or self._peer.member is None:
            return None
        track = conditions = None
        with contextlib.suppress(ValueError):  # terms that make no sense are refused when a race is to begin
            track = track_in(room.terms)
            conditions = conditions_in(room.terms.options)
        return RoomView(
            members=room.members,
            own_id=self._peer.member,
            laps=room.terms.options.get("laps", 0),
            seats=room.terms.seats,
            bots=room.bots,
            empty_seats=room.empty_seats,
            track=track,
            conditions=conditions,
            series=self._series(),
            playing=room.playing,
            may_change_conditions=self._may_change_conditions(room),
            routes=self._link.transport.routes,
        )

    def _may_change_conditions(self, room: Room) -> bool:
        watching = self._play is not None and self._play.seat is None
        allowed = self._peer.member == HOST_ID or (watching and room.senders >= Senders.SPECTATORS)
        return self.world.abilities.conditions and allowed

    def _live_view(self, play: Play) -> View:
        timeline = play.timeline
        silence_s = play.silence_s(time.perf_counter())
        interrupted = silence_s > play.interrupted_s
        if interrupted != self._interrupted and play.tick:
            self._interrupted = interrupted
            self._announce(ConnectionChanged(interrupted))
        in_touch = not (interrupted or play.recovering)
        counting = in_touch and not play.paused
        return replace(
            self._race_view(timeline, paused=in_touch and play.paused),
            racing=play.seat is not None,
            countdown_s=countdown_s(play.hold, play.tick, timeline.tick_rate) if counting else None,
            giving_up_in_s=max(play.setup.give_up_s - silence_s, 0) if interrupted else None,
            rejoining=play.recovering,
            pause_wish=_pause_wish(play),
            absent=play.absent,
            network=NetworkFigures(
                round_trip_s=play.round_trip_s,
                delay_ticks=play.delay,
                rollbacks=timeline.rollbacks,
                agreed_tick=play.ledger.agreed,
                repairs=play.repairs.repairs,
                routes=self._link.transport.routes,
            ),
        )

    def _final_view(self, play: Play) -> View:
        room = self._room_view()
        own = room.own if room else None
        rivals = (
            [one for one in room.members if one.seat is not None and one is not own and one.connected] if room else []
        )
        wish = Wish.THEIRS if any(rival.ready for rival in rivals) else Wish.NOBODY
        if self.report.error:
            sequel = Sequel.FAILED
        elif own is None or own.seat is None:
            sequel = Sequel.NOTHING
        elif room and (room.parting or (room.empty_seats and not rivals) or self._is_alone(room)):
            sequel = Sequel.RIVAL_LEFT
        else:
            sequel = Sequel.REMATCH
        return self._results_view(play.timeline.agreed_state, sequel, Wish.OURS if own and own.ready else wish)

    @staticmethod
    def _is_alone(room: RoomView) -> bool:
        return len(room.members) > 1 and not any(one.connected for one in room.members if one.id != room.own_id)

    # Going

    def abandon(self) -> None:
        """Stop as a crash would: a guest's seat is kept for it, and nobody forfeits."""
        self._failed = True
        self.close()

    def close(self) -> None:
        """After an error of our own, this is `abandon`."""
        try:
            if not self._failed:
                self._link.close()
        finally:
            self._link.abandon()
            self.report.bytes_sent = self._link.transport.bytes_sent
        play = self._play
        if play is None or self.concluded:
            return
        if play.outcome:
            self._end(play, play.outcome)
        else:
            self._report_figures(play)
            self._player.recorder.abandon(play.timeline, self.report)
