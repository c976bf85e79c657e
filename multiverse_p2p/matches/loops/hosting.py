"""The host's part in a room: its choices, when a race starts, and the series' points.

All of it is kept in the room's notes, which everyone has, so that an heir goes on from where the last host was.
"""

from collections.abc import Sequence
from dataclasses import replace

from lockstep import Announcement, Ending, RoomHost

from ...worlds.changes import Change
from ...worlds.state import State
from ...worlds.world import AnyWorld
from ..facts.choices import Choices
from ..facts.events import Announce, SeriesStopped
from ..facts.names import bot_name
from ..facts.playlist import elected
from ..facts.room import Invitation
from ..facts.series import Entry, Series
from ..facts.speech import SPEAKERS
from .doorway import Doorway
from .room_facts import CHOICES_NOTE, CLOSED_NOTE, FILL_NOTE, SERIES_NOTE, Play, ballot_in, choices_in, series_in
from .sending import Sending


class Hosting:
    """A race starts when its seats are taken and everyone in them is ready."""

    def __init__(self, host: RoomHost[State], world: AnyWorld, doorway: Doorway, announce: Announce) -> None:
        self.host = host
        self.sending = Sending(host, world, doorway.headless, announce)
        self.choices = choices_in(host.room)
        self.invitation: Invitation | None = None
        self._abilities = world.abilities
        self._doorway = doorway
        self._announce = announce
        self._listing: Announcement | None = None
        self._listed = False
        self._stop_announced = False

    def choose(self, choices: Choices) -> None:
        """Raises ValueError for choices that the world cannot honour, which then change nothing."""
        self._apply(choices, self.host.room.terms.seed)

    def change_rules(self, changes: Sequence[Change]) -> None:
        """Of the next race. Raises ValueError as `choose` does."""
        self.choose(self.choices.with_changes(changes))

    def start_with_bots(self, wanted: bool) -> None:
        self._note({FILL_NOTE: "yes" if wanted else ""})
        self.host.set_ready(wanted)

    def _apply(self, choices: Choices, seed: int) -> None:
        host = self.host
        host.set_terms(choices.terms(seed, host.room.terms.tick_limit), choices.bots)
        host.set_senders(SPEAKERS[choices.speakers])
        series = series_in(host.room)
        if series.races != choices.races:
            keeps_points = series.under_way and series.scored < choices.races
            series = replace(series, races=choices.races) if keeps_points else Series(choices.races)
        self._note({SERIES_NOTE: series.to_note(), CHOICES_NOTE: choices.to_note()})
        self.choices = choices

    def _note(self, notes: dict[str, str]) -> None:
        self.host.set_notes(self.host.room.notes | notes)

    def _has_rivals(self) -> bool:
        room = self.host.room
        return not room.empty_seats or any(member.seat is not None for member in room.members[1:])

    @property
    def more_to_come(self) -> bool:
        return series_in(self.host.room).under_way and self._has_rivals()

    def _count_votes(self) -> None:
        """The leading track is the next race's at every moment, so everyone sees what they are ready for."""
        host = self.host
        if host.starting or host.room.playing or not (ballot := ballot_in(host.room)):
            return
        if (track := elected(ballot)) != self.choices.track:
            self.choose(replace(self.choices, track=track))

    def keep_room(self) -> None:
        host = self.host
        self._invite()
        self.sending.keep_up()
        self._count_votes()
        series = series_in(host.room)
        is_stopped = series.under_way and not (host.room.playing or self._has_rivals())
        if is_stopped and not self._stop_announced:
            self._announce(SeriesStopped(series, host_left=False))
        self._stop_announced = is_stopped
        if host.can_start and (not host.room.empty_seats or host.room.notes.get(FILL_NOTE) or self.more_to_come):
            if series.over:
                self._note({SERIES_NOTE: Series(series.races).to_note()})
            host.start([bot_name(seat) if self._abilities.cars else "" for seat in range(self.choices.race_seats)])

    def _invite(self) -> None:
        room = self.host.room
        invitation = self._doorway.invitation()
        if invitation != self.invitation:
            self.invitation = invitation
            self._announce(invitation)
            self.close()
        if not (self._listed or room.playing):  # starting a listing would hold a race up
            self._listed = True
            self._listing = self._doorway.list_room()
        if self._listing:
            self._listing.describe(room.host.name, room.empty_seats, room.playing)

    def close_race(self, play: Play, names: Sequence[str], order: Sequence[int]) -> None:
        """Score a race that has ended and set the next one up, unless this host or an earlier one has."""
        notes = self.host.room.notes
        if play.outcome is None or notes.get(CLOSED_NOTE) == str(play.number):
            return
        series = series_in(self.host.room)
        if play.outcome.ending is Ending.FINISHED or play.outcome.forfeit_winner is not None:
            keys = [f"bot {seat}" if one.member is None else str(one.member) for seat, one in enumerate(play.occupants)]
            present = {str(member.id) for member in self.host.room.members if member.connected}
            series = series.after([Entry(keys[seat], names[seat]) for seat in order], present)
        self._note({SERIES_NOTE: series.to_note(), CLOSED_NOTE: str(play.number), FILL_NOTE: ""})
        if series.races > 1:
            self._announce(series)
        self._apply(self.choices.after_race(order, self._abilities), (play.timeline.terms.seed + 1) % 2**64)

    def close(self) -> None:
        if self._listing:
            self._listing.close()
        self._listing = None
        self._listed = False
