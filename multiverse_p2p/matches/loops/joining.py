"""A guest's or a spectator's part in a room: getting in, and hearing of the series."""

from lockstep import Parting, RoomGuest

from ...system.errors import MultiverseError
from ...worlds.state import State
from ..facts.events import Announce, SeriesStopped
from ..facts.view import Calling
from .contact import Call
from .room_facts import UNATTENDED_NOTE, series_in


class Joining:
    def __init__(self, guest: RoomGuest[State], call: Call | None, announce: Announce) -> None:
        """One that was the host made no `call`."""
        self.guest = guest
        self._call = call
        self._announce = announce
        self._series_announced = series_in(guest.room)
        self._stop_announced = False
        self._hurried = call is None

    @property
    def more_to_come(self) -> bool:
        series = series_in(self.guest.room)
        return series.races > 1 and not series.over and not self.guest.parting

    @property
    def error(self) -> str | None:
        """Why we miss the races that are to come, if that is a fault."""
        parting = self.guest.parting
        misses_out = parting is Parting.REMOVED or (parting is Parting.LOST and series_in(self.guest.room).under_way)
        return self.guest.parting_reason if misses_out else None

    def keep_room(self, has_raced: bool, concluded: bool) -> None:
        guest = self.guest
        if self._call:
            self._call.check_refusal()
        if not self._hurried and guest.room and UNATTENDED_NOTE in guest.room.notes:
            self._hurried = True
            guest.set_ready(True)
        if guest.parting and not has_raced:
            raise MultiverseError(f"no race began {self._call.where if self._call else 'here'}: {guest.parting_reason}")
        series = series_in(guest.room)
        if series.races == 1 or not concluded:
            return
        if series.scored and series != self._series_announced:
            self._series_announced = series
            self._announce(series)
        if guest.parting is Parting.CLOSED and not (series.over or self._stop_announced):
            self._stop_announced = True
            self._announce(SeriesStopped(series, host_left=True))

    def calling(self) -> Calling | None:
        """Before the first race."""
        if self._call is None:
            return None
        return self._call.admitted(self.guest.room.empty_seats) if self.guest.room else self._call.status()
