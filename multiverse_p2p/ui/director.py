"""Which cars the window shows, and through which cameras. The match knows nothing of it."""

from dataclasses import replace

import pygame

from ..matches.facts.view import RaceView, View, is_racing
from ..worlds.angles import Angle
from .devices import Devices
from .keys import Key, is_press, place

LOOK_BACK_KEYS = (place("q"), place("/"), place("o"), Key(pygame.K_KP_9))  # by seat
LOOK_BACK_BUTTON = pygame.CONTROLLER_BUTTON_RIGHTSTICK
_CAMERAS = (Angle.CHASE, Angle.TRACKSIDE, Angle.BACK)


def finished_seats(view: View) -> list[int]:
    """Those of the players at this machine, while the race goes on."""
    if not (is_racing(view) and view.state.standings):
        return []
    return [seat for seat in view.seats if view.state.standings[seat].finished]


class Director:
    """It is given the match's own views."""

    def __init__(self, devices: Devices) -> None:
        self.angle = Angle.CHASE  # for whoever only watches
        self._devices = devices
        self._watched: int | None = None  # by those who have finished

    def handle(self, event: pygame.Event, view: View) -> bool:
        """Whether it has taken the event."""
        finished = finished_seats(view)
        still_driving = is_racing(view) and len(finished) < len(view.seats)
        if still_driving and (not finished or self._devices.drives(event, len(view.seats))):
            return False
        if finished and is_press(event, pygame.K_TAB, pygame.CONTROLLER_BUTTON_Y):
            self._watch_the_next(view)
            return True
        if view.world.abilities.cameras and is_press(event, pygame.K_c, pygame.CONTROLLER_BUTTON_X):
            self.angle = _CAMERAS[(_CAMERAS.index(self.angle) + 1) % len(_CAMERAS)]
            return True
        return False

    def _watch_the_next(self, view: View) -> None:
        """Each car that is still racing, and then our own."""
        after = -1 if self._watched is None else self._watched
        racing = (seat for seat, times in enumerate(view.state.standings) if seat > after and not times.finished)
        self._watched = next(racing, None)

    def _looks_back(self, view: View, seat: int) -> bool:
        if len(view.seats) == 1:
            return self._devices.holds(None, LOOK_BACK_KEYS[:2], LOOK_BACK_BUTTON)
        return self._devices.holds(seat, [LOOK_BACK_KEYS[seat]], LOOK_BACK_BUTTON)

    def framed(self, view: View) -> View:
        finished = finished_seats(view)
        if not finished or (self._watched or 0) >= view.state.seats:
            self._watched = None
        seats = tuple(self._watched if seat in finished and self._watched is not None else seat for seat in view.seats)
        if not (isinstance(view, RaceView) and view.world.abilities.cameras):
            return replace(view, seats=seats)
        angles = dict.fromkeys(seats, self.angle)
        for seat in view.seats:
            if view.racing and seat not in finished:
                angles[seat] = Angle.BACK if self._looks_back(view, seat) else Angle.CHASE
        return replace(view, seats=seats, angles=angles)
