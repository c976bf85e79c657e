"""The host's part in a room: its choices, when a race starts, and the series' points."""

from dataclasses import replace

from lockstep import Announcement, Ending, Link, Outcome, RoomHost, Senders

from ...worlds.race import Race
from ...worlds.state import State
from ..facts.choices import Choices
from ..facts.events import Announce, PeerNotice
from ..facts.names import bot_name
from ..facts.report import MatchReport
from ..facts.room import Invitation, RoomView
from ..facts.series import Entry, Series
from ..facts.view import WaitingView
from .online import UNATTENDED_NOTE, OnlineMatch, Player
from .room_facts import SERIES_NOTE, Play


class HostedMatch(OnlineMatch):
    """A race starts when its seats are taken and everyone in them is ready."""

    def __init__(
        self,
        race: Race,
        report: MatchReport,
        announce: Announce,
        link: Link[RoomHost[State]],
        player: Player,
        *,
        choices: Choices,
        invitation: Invitation,
        listing: Announcement | None = None,
    ) -> None:
        super().__init__(race, report, announce, link, player, seats=(0,))
        self.choices = choices
        self._host = link.peer
        self._invitation = invitation
        self._listing = listing
        self._fill_with_bots = False
        terms = self._host.room.terms
        self._post(Series())
        self._apply(choices, terms.seed)
        self.view = replace(self.view, state=race.for_terms(terms).start(terms.seed, terms.options))

    def choose(self, choices: Choices) -> None:
        """For the next race. Choices that the world cannot honour change nothing, and a notice says why."""
        self._orders.put(lambda: self._try(choices))

    def remove(self, member: int) -> None:
        self._orders.put(lambda: self._host.remove(member))

    def start_with_bots(self) -> None:
        """We are ready, and will not wait for the seats that are still empty."""
        self._orders.put(self._stop_waiting)

    def _stop_waiting(self) -> None:
        self._fill_with_bots = True
        self._host.set_ready(True)

    def _try(self, choices: Choices) -> None:
        try:
            self._apply(choices, self._host.room.terms.seed)
        except ValueError as error:
            self._notices.append(str(error))
            self._announce(PeerNotice(str(error)))

    def _apply(self, choices: Choices, seed: int) -> None:
        host = self._host
        host.set_terms(choices.terms(seed, host.room.terms.tick_limit), choices.bots)
        host.set_senders(Senders.SPECTATORS if choices.spectators_change_conditions else Senders.HOST)
        series = self._series()
        if series.races != choices.races:
            keeps_points = series.under_way and series.scored < choices.races
            self._post(replace(series, races=choices.races) if keeps_points else Series(choices.races))
        self.choices = choices

    def _post(self, series: Series) -> None:
        notes = {SERIES_NOTE: series.to_note()}
        if self._player.ready_at_once:
            notes[UNATTENDED_NOTE] = "yes"
        self._host.set_notes(notes)

    def _has_rivals(self) -> bool:
        room = self._host.room
        return not room.empty_seats or any(member.seat is not None for member in room.members[1:])

    def _more_to_come(self) -> bool:
        return self._series().under_way and self._has_rivals() and not self.report.error

    def _keep_room(self) -> None:
        host = self._host
        if self._listing:
            room = host.room
            self._listing.describe(room.members[0].name, room.empty_seats, room.playing)
        if not host.can_start:
            return
        series = self._series()
        if not host.room.empty_seats or self._fill_with_bots or (series.under_way and self._has_rivals()):
            if series.over:
                self._post(Series(series.races))
            name = bot_name(self.choices.bot) if self.world.abilities.cars else ""
            host.start([name] * self.choices.race_seats)

    def _end(self, play: Play, outcome: Outcome) -> None:
        self._fill_with_bots = False
        if outcome.ending is Ending.FINISHED or outcome.forfeit_winner is not None:
            self._score(play, outcome)
        super()._end(play, outcome)
        if self._series().races > 1:
            self._announce(self._series())
        following = self.choices.after_race(self.report.standings or (), self.world.abilities)
        self._apply(following, (play.timeline.terms.seed + 1) % 2**64)

    def _score(self, play: Play, outcome: Outcome) -> None:
        order = self._standings(play.timeline.agreed_state, outcome.forfeit_winner) or []
        keys = [f"bot {seat}" if one.member is None else str(one.member) for seat, one in enumerate(play.occupants)]
        self._post(self._series().after([Entry(keys[seat], self.names[seat]) for seat in order]))

    def _room_view(self) -> RoomView | None:
        view = super()._room_view()
        return view and replace(
            view, choices=self.choices, invitation=self._invitation, notices=tuple(self._notices[-5:])
        )

    def _waiting_view(self, view: WaitingView) -> WaitingView:
        own_name = self._host.room.members[0].name
        names = tuple(own_name or name for name in view.names)  # only our own seat's is shown
        return replace(view, names=names, invitation=self._invitation)

    def close(self) -> None:
        if self._listing:
            self._listing.close()
        super().close()
