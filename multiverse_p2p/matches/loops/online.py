"""One race after another in a room, as anyone in it sees them: host or guest, in a seat or watching."""

import math
import queue
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from lockstep import Ending, Link, Outcome, Parting, Roommate

from ...worlds.changes import AnyChange, pack_changes
from ...worlds.race import Race
from ...worlds.state import State
from ..facts.choices import Choices
from ..facts.events import CHANGE_NOT_MADE, LINE_NOT_SENT, Announce, PeerNotice, RaceBegan
from ..facts.playlist import Candidate
from ..facts.report import MatchReport
from ..facts.room import RoomView, reported_changes, starting_happenings
from ..facts.speech import Line, Voice, remark_for
from ..facts.view import CourseView, NewHost, RaceView, WaitingView
from ..saved.recording import Recorder
from .commentary import Commentary, error_of, report_figures, report_so_far
from .contact import Call
from .doorway import Doorway
from .hosting import Hosting
from .joining import Joining
from .match import Command, MakeDriver, MatchLoop, countdown_s
from .room_facts import (
    UNATTENDED_NOTE,
    Play,
    connection_of,
    ended_by_host,
    rematch_wish,
    room_view,
    sequel_of,
    series_in,
)
from .room_talk import may_change, next_names, next_seat, said_in
from .seat_token import TokenFile

_NEWS_S = 4  # that a race shows a notice or a new host for


@dataclass(frozen=True)
class Player:
    """Whoever sits at this machine."""

    make_driver: MakeDriver
    recorder: Recorder
    human: bool  # anything else is ready for each race of a series without being asked
    ready_at_once: bool  # for the first race


@dataclass(frozen=True)
class Membership:
    """Our place in a room."""

    link: Link[Roommate[State]]
    doorway: Doorway
    token_file: TokenFile
    call: Call | None = None  # by which we came, unless we opened it


class OnlineMatch(MatchLoop):
    """Its public methods, other than `pump`, `close` and `abandon`, may be called from any thread.

    Its role changes with the room's host. What only a host may do does nothing at other times.
    """

    def __init__(
        self,
        race: Race,
        report: MatchReport,
        announce: Announce,
        player: Player,
        membership: Membership,
        seats: tuple[int, ...],
    ) -> None:
        super().__init__(race, report, seats, announce)
        self._link = membership.link
        self._peer = membership.link.peer
        self._membership = membership
        self._player = player
        self._role = self._new_role(membership.call)
        self._orders: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._play: Play | None = None
        self._driver = player.make_driver(0, 0)
        self._notices: list[str] = []
        self._noticed_at = -math.inf
        self._host_id: int | None = None
        self._new_host_at = -math.inf
        self._commentary = Commentary(race, announce)
        self._failed = False
        self._peer.set_ready(player.ready_at_once)
        self.view = WaitingView(self.world, self.view.state, seats)

    def open_room(self, choices: Choices) -> None:
        """As its first host, before the first pump."""
        role = self._role
        assert isinstance(role, Hosting)
        if self._player.ready_at_once:
            role.host.set_notes({UNATTENDED_NOTE: "yes"})
        role.choose(choices)
        role.keep_room()
        terms = role.host.room.terms
        self.view = replace(self.view, state=self.race.for_terms(terms).start(terms.seed, terms.options))

    @property
    def choices(self) -> Choices | None:
        """For the next race, while we are the host."""
        role = self._role
        return role.choices if isinstance(role, Hosting) else None

    def choose(self, choices: Choices) -> None:
        """Choices that the world cannot honour change nothing, and a notice says why."""
        self._order_host(lambda role: role.choose(choices))

    def remove(self, member: int) -> None:
        self._order_host(lambda role: role.host.remove(member))

    def mute(self, member: int, muted: bool) -> None:
        self._order_host(lambda role: role.host.set_muted(member, muted))

    def start_with_bots(self, wanted: bool = True) -> None:
        """We are ready, and will not wait for the seats that are still empty."""
        self._order_host(lambda role: role.start_with_bots(wanted))

    def answer_for_world(self, send: bool) -> None:
        """To the guests who lack ours."""
        self._order_host(lambda role: role.sending.answer(send))

    def _order_host(self, order: Callable[[Hosting], None]) -> None:
        def obey() -> None:
            try:
                if isinstance(self._role, Hosting):
                    order(self._role)
            except ValueError as error:
                self._peer.notices.append(str(error))

        self._orders.put(obey)

    def set_ready(self, ready: bool) -> None:
        self._orders.put(lambda: self._peer.set_ready(ready))

    def set_wants_seat(self, wanted: bool) -> None:
        self._orders.put(lambda: self._peer.set_wants_seat(wanted))

    def vote(self, candidate: Candidate | None) -> None:
        self._orders.put(lambda: self._peer.set_note(candidate.note if candidate else ""))

    def rename(self, name: str) -> None:
        self._orders.put(lambda: self._peer.rename(name))

    def change_world(self, *changes: AnyChange) -> None:
        if all(map(self.world.takes, changes)):
            self._orders.put(lambda: self._send_event(pack_changes(changes)))

    @property
    def voice(self) -> Voice | None:
        room = self._peer.room
        member = self._peer.member
        play = self._play
        if room is None:
            return None
        in_race = play is not None and not self.concluded
        names, seat = (self.names, play.seat) if play and in_race else (next_names(room), next_seat(room, member))
        return Voice(names, seat, self.world.abilities.changes, may_change(room, member, seat), in_race)

    def _sure_tick(self) -> int:
        return self._play.ledger.confirmed if self._play else 0

    def _send_line(self, line: Line) -> None:
        if line.changes and self._play and not self.concluded:
            self.change_world(*line.changes)
        elif line.text and not self._peer.say(remark_for(line.changes) if line.changes else line.text):
            self._peer.notices.append(LINE_NOT_SENT)

    def _hear_remarks(self) -> None:
        while self._peer.remarks and (room := self._peer.room):
            if said := said_in(room, self._peer.remarks.popleft(), self.world.abilities):
                self.talk.note(said)
                if said.changes:
                    self._order_host(partial(Hosting.change_rules, changes=said.changes))

    def _send_event(self, data: bytes) -> None:
        if not self._peer.send_event(data):
            self._peer.notices.append(CHANGE_NOT_MADE)

    def retire(self) -> None:
        """Give up this race and stay in the room. If the host does, the race ends for everyone."""
        self._orders.put(lambda: self._play and self._play.leave(time.perf_counter()))

    @property
    def done(self) -> bool:
        return self.concluded and not self._more_to_come() and self._peer.settled(time.perf_counter())

    def _more_to_come(self) -> bool:
        """Whether the race that has ended was not the last of its series."""
        return self._role.more_to_come and not self.report.error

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
        return self._input_of(self._driver, self._play.seat or 0, self._play.timeline.shown)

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
            self._noticed_at = time.perf_counter()
            self._announce(PeerNotice(self._notices[-1]))
        self._follow_host()
        self._hear_remarks()
        self._follow_room()
        play = self._play
        if play and not self.concluded and (new_frame or play.outcome):
            self._after_frame(play)
        self._keep_room()
        if play is None:
            before = self.view
            self.view = self._waiting_view()
            return self.view != before
        if new_frame or (self.concluded and self.view.room != self._room_view()):
            self.view = self._view_of(play)
            return True
        return False

    # The room

    def _new_role(self, call: Call | None = None) -> Hosting | Joining:
        if host := self._peer.host:
            return Hosting(host, self.world, self._membership.doorway, self._announce)
        assert self._peer.guest
        return Joining(self._peer.guest, call, self._announce)

    def _follow_host(self) -> None:
        peer = self._peer
        role = self._role
        if isinstance(role, Hosting) and role.host is not peer.host:
            role.close()
            self._role = self._new_role()
        elif isinstance(role, Joining) and role.guest is not peer.guest:
            self._role = self._new_role()
        if peer.room and peer.room.host.id != self._host_id:
            if self._host_id is not None:
                self._new_host_at = time.perf_counter()
                self._announce(self._new_host())
            self._host_id = peer.room.host.id
        self.report.migrations = peer.room.migrations if peer.room else 0

    def _new_host(self) -> NewHost:
        assert self._peer.room
        host = self._peer.room.host
        return NewHost(host.name, host.seat, is_us=host.id == self._peer.member)

    def _keep_room(self) -> None:
        role = self._role
        self._membership.token_file.keep(self._peer.token, self._membership.doorway.names())
        if isinstance(role, Hosting):
            self._close_race()
            role.keep_room()
            return
        role.keep_room(self._play is not None, self.concluded)
        if self.concluded:
            self.report.error = self.report.error or role.error

    def _close_race(self) -> None:
        if isinstance(self._role, Hosting) and self._play and self.concluded:
            self._role.close_race(self._play, self.names, self.report.standings or ())

    # A race

    def _follow_room(self) -> None:
        play = self._peer.match
        if play is None or (self._play and play.timeline is self._play.timeline):
            self._play = play  # under a new host, perhaps
            return
        timeline = play.timeline
        assert isinstance(timeline.simulation, Race)
        self._play = play
        self._use_race(timeline.simulation)
        self.seats = tuple(range(self.race.seats)) if play.seat is None else (play.seat,)
        self.people = self.seats if self._player.human and play.seat is not None else ()
        self._restart(play.names, timeline.terms)
        assert self._peer.room
        host = self._peer.room.host.name or self.names[0]
        self.happenings = starting_happenings(timeline.terms, host, self.names)
        self._commentary.begin(self.race, self.names, self.happenings)
        self._seat_stand_ins(self.people, timeline.shown)
        self.world.expect_changes(timeline.shown)
        self.report.error = None
        self._player.recorder.begin(timeline, play.names, host)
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
        self.happenings = self._commentary.happenings
        if play.outcome:
            self._end(play, play.outcome)

    def _end(self, play: Play, outcome: Outcome) -> None:
        guest = self._peer.guest
        host_left = ended_by_host(play, self._peer.room) and not (guest and guest.parting is Parting.REMOVED)
        self._conclude(play.timeline, outcome.ending, outcome.forfeit_winner, play.leaving, host_left)
        report_figures(play, self.report)
        self._player.recorder.finish(play.timeline, self.report)
        if not self._commentary.bot_drove(play.seat):
            self._keep_record(play.timeline.agreed_state)
        if error := error_of(play, outcome.ending, self.report, self._player.recorder, hosting=guest is None):
            self.report.error = error
        self._close_race()
        if not self._player.human and self._more_to_come():
            self._peer.set_ready(True)

    # Views

    def _room_view(self) -> RoomView | None:
        view = room_view(self._peer, self.world, self._link.transport.routes)
        role = self._role
        if view is None:
            return None
        notices = tuple(self._notices[-5:])
        if isinstance(role, Joining):
            return replace(view, notices=notices, parting=role.guest.parting, seeking=self._peer.seeking)
        return replace(
            view,
            notices=notices,
            choices=role.choices,
            invitation=role.invitation,
            hands_over=self._peer.would_hand_over,
            world_wanted=role.sending.wanted,
        )

    def _waiting_view(self) -> WaitingView:
        room = self._room_view()
        role = self._role
        view = WaitingView(self.world, self.view.state, self.seats, room=room)
        own_name = room.own.name if room and room.own else self._peer.setup.name
        names = tuple(own_name or name for name in view.names)  # only our own seat's is shown
        if isinstance(role, Hosting):
            return replace(view, names=names, invitation=role.invitation)
        return replace(view, names=names, calling=role.calling())

    def _view_of(self, play: Play) -> CourseView:
        room = self._room_view()
        view: CourseView
        if self.concluded:
            sequel = sequel_of(room, failed=bool(self.report.error))
            view = self._results_view(play.timeline.agreed_state, sequel, rematch_wish(room))
        else:
            view = self._live_view(play, room)
        return replace(view, room=room, series=series_in(self._peer.room), happenings=tuple(self.happenings))

    def _live_view(self, play: Play, room: RoomView | None) -> RaceView:
        now = time.perf_counter()
        connection = connection_of(play, self._link.transport.routes, now)._replace(
            new_host=self._new_host() if now - self._new_host_at < _NEWS_S else None,
            notice=self._notices[-1] if now - self._noticed_at < _NEWS_S else "",
        )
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
        """Stop as a crash would: our seat is kept for us, and nobody forfeits."""
        self._failed = True
        self.close()

    def close(self) -> None:
        """After an error of our own, this is `abandon`."""
        peer = self._peer
        is_unattended = peer.room is not None and UNATTENDED_NOTE in peer.room.notes
        peer.hands_over = not (is_unattended and self.concluded and not self._more_to_come())
        try:
            if isinstance(self._role, Hosting):
                self._role.close()
            if not self._failed:
                self._link.close()
        finally:
            self._link.abandon()
            self.report.bytes_sent = self._link.transport.bytes_sent
            self._finish_report()

    def _finish_report(self) -> None:
        play = self._play
        if play and self._peer.match and self._peer.match.timeline is play.timeline:
            play = self._play = self._peer.match
        if play and not self.concluded:
            if play.outcome:
                self._end(play, play.outcome)
            else:
                report_so_far(play, self.report)
                self.report.changes = reported_changes(self.happenings, self.report.ticks)
                self._player.recorder.abandon(play.timeline, self.report)
        may_return = self._failed or bool(play and play.outcome and play.outcome.ending is Ending.LOST)
        self._membership.token_file.close(may_return)
