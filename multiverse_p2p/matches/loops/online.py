"""One race after another in a room, as anyone in it sees them: host or guest, in a seat or watching."""

import queue
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from lockstep import InRoom, Link, Outcome

from ...worlds.changes import AnyChange
from ...worlds.race import Race
from ...worlds.state import State
from ..facts.events import CHANGE_NOT_MADE, Announce, PeerNotice, RaceBegan
from ..facts.report import MatchReport
from ..facts.room import RoomView
from ..facts.series import Series
from ..facts.view import CourseView, RaceView, WaitingView
from ..saved.recording import Recorder
from .commentary import Commentary, error_of, report_figures
from .match import Command, MakeDriver, MatchLoop, countdown_s
from .room_facts import Play, connection_of, rematch_wish, room_view, sequel_of, series_in

UNATTENDED_NOTE = "unattended"  # the host's first race starts as soon as its seats are taken


@dataclass(frozen=True)
class Player:
    """Whoever sits at this machine."""

    make_driver: MakeDriver
    recorder: Recorder
    human: bool  # anything else is ready for each race of a series without being asked
    ready_at_once: bool  # for the first race


class OnlineMatch(MatchLoop):
    """Its public methods, other than `pump`, `close` and `abandon`, may be called from any thread."""

    def __init__(
        self,
        race: Race,
        report: MatchReport,
        announce: Announce,
        link: Link[Any],
        player: Player,
        seats: tuple[int, ...],
    ) -> None:
        super().__init__(race, report, seats, announce)
        self._link = link
        self._peer: InRoom[State] = link.peer
        self._player = player
        self._orders: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._play: Play | None = None
        self._driver = player.make_driver(0, 0)
        self._notices: list[str] = []
        self._commentary = Commentary(race, announce)
        self._failed = False
        self._peer.set_ready(player.ready_at_once)
        self.view = WaitingView(self.world, self.view.state, seats)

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
    def _waiting_view(self, view: WaitingView) -> WaitingView:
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
            self.view = self._waiting_view(WaitingView(self.world, before.state, self.seats, room=self._room_view()))
            return self.view != before
        if new_frame:
            self.view = self._view_of(play)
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
        self._commentary.begin(self.race, self.names)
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
        self._commentary.follow(play)
        self.pace = self._commentary.pace
        if play.outcome:
            self._end(play, play.outcome)

    def _end(self, play: Play, outcome: Outcome) -> None:
        self._conclude(play.timeline, outcome.ending, outcome.forfeit_winner, we_left=play.leaving)
        report_figures(play, self.report)
        self._player.recorder.finish(play.timeline, self.report)
        if not self._commentary.bot_drove(play.seat):
            self._keep_record(play.timeline.agreed_state)
        if error := error_of(play, outcome.ending, self.report, self._player.recorder, hosting=not self._peer.member):
            self.report.error = error
        if not self._player.human and self._more_to_come():
            self._peer.set_ready(True)

    # Views

    def _series(self) -> Series:
        return series_in(self._peer.room)

    def _room_view(self) -> RoomView | None:
        return room_view(self._peer, self.world, self._link.transport.routes)

    def _view_of(self, play: Play) -> CourseView:
        room = self._room_view()
        view: CourseView
        if self.concluded:
            sequel = sequel_of(room, failed=bool(self.report.error))
            view = self._results_view(play.timeline.agreed_state, sequel, rematch_wish(room))
        else:
            view = self._live_view(play, room)
        return replace(view, room=room, series=self._series(), happenings=tuple(self._commentary.happenings))

    def _live_view(self, play: Play, room: RoomView | None) -> RaceView:
        connection = connection_of(play, self._link.transport.routes, time.perf_counter())
        interrupted = connection.giving_up_in_s is not None
        if play.tick:
            self._commentary.note_connection(interrupted)
        in_touch = not (interrupted or play.recovering)
        counting = in_touch and not play.paused
        return replace(
            self._race_view(play.timeline, paused=in_touch and play.paused),
            racing=play.seat is not None,
            countdown_s=countdown_s(play.hold, play.tick, play.timeline.tick_rate) if counting else None,
            may_change_conditions=bool(room and room.may_change_conditions),
            connection=connection,
        )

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
            report_figures(play, self.report)
            self._player.recorder.abandon(play.timeline, self.report)
