"""A guest's or a spectator's part in a room: getting in, and keeping the token that gets it in again."""

from dataclasses import replace

from lockstep import Ending, Link, Parting, RoomGuest

from ...system.errors import MultiverseError
from ...worlds.race import Race
from ...worlds.state import State
from ..facts.events import Announce
from ..facts.report import MatchReport
from ..facts.room import RoomView
from ..facts.series import Series
from ..facts.view import WaitingView
from .contact import Call, Contact
from .online import UNATTENDED_NOTE, OnlineMatch, Player
from .seat_token import TokenFile


class JoinedMatch(OnlineMatch):
    def __init__(
        self,
        race: Race,
        report: MatchReport,
        announce: Announce,
        link: Link[RoomGuest[State]],
        player: Player,
        *,
        contact: Contact,
        token_file: TokenFile,
        watching: bool,
    ) -> None:
        super().__init__(race, report, announce, link, player, seats=(0, 1) if watching else (1,))
        self._guest = link.peer
        self._contact = contact
        self._call = Call(link.peer, contact.dialler, contact, announce)
        self._token_file = token_file
        self._token_kept = self._guest.token
        self._series_announced = Series()
        self._hurried = False

    def _more_to_come(self) -> bool:
        series = self._series()
        return series.races > 1 and not series.over and not (self._guest.parting or self.report.error)

    def _keep_room(self) -> None:
        guest = self._guest
        self._call.check_refusal()
        if guest.token != self._token_kept:
            self._token_kept = guest.token
            self._token_file.write(guest.token)
        if not self._hurried and guest.room and UNATTENDED_NOTE in guest.room.notes:
            self._hurried = True
            guest.set_ready(True)
        if guest.parting and self._play is None:
            raise MultiverseError(f"no race began {self._call.where}: {guest.parting_reason}")
        series = self._series()
        misses_out = guest.parting is Parting.REMOVED or (guest.parting is Parting.LOST and series.under_way)
        if misses_out and self.concluded and not self.report.error:
            self.report.error = guest.parting_reason
        if series.races > 1 and series.scored and series != self._series_announced and self.concluded:
            self._series_announced = series
            self._announce(series)

    def _room_view(self) -> RoomView | None:
        view = super()._room_view()
        return view and replace(view, parting=self._guest.parting)

    def _waiting_view(self, view: WaitingView) -> WaitingView:
        room = view.room
        names = tuple(self._guest.setup.name or name for name in view.names)  # only our own seat's is shown
        if room is None:
            return replace(view, names=names, calling=self._call.status())
        return replace(view, names=names, calling=self._call.admitted(room.empty_seats))

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._contact.close()
        outcome = self._play.outcome if self._play else None
        may_return = self._failed or (outcome is not None and outcome.ending is Ending.LOST)
        if not may_return:
            self._token_file.remove()
