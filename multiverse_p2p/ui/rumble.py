"""What a driver's gamepad feels: the heavy motor has bumps and grass, and the light one kerbs and slides."""

from ..matches.facts.view import RaceView, View
from ..worlds.protocols import CarWorld
from .devices import Devices
from .hearing import tyres_of

_BUMP_TICKS = 7


class Rumble:
    """It is given the match's own views."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._bumps_felt = 0
        self._bump_tick = -_BUMP_TICKS

    def follow(self, view: View) -> None:
        """Motors that are told nothing more soon stop by themselves."""
        if not (isinstance(view, RaceView) and view.racing and view.moving and isinstance(view.world, CarWorld)):
            return
        state = view.state
        if view.bumps.so_far != self._bumps_felt or state.tick < self._bump_tick - _BUMP_TICKS:
            self._bump_tick = state.tick if view.bumps.so_far != self._bumps_felt else -_BUMP_TICKS
            self._bumps_felt = view.bumps.so_far
        share = self._devices.settings["rumble"] / 100
        for seat in view.seats:
            tyres = tyres_of(view.world, state, seat)
            is_jolted = seat in view.bumps.seats and state.tick < self._bump_tick + _BUMP_TICKS
            heavy = max(0.4 * tyres.grass, 0.5 + 0.5 * view.bumps.strength if is_jolted else 0)
            light = max(0.7 * tyres.kerb, 0.25 * tyres.slide)
            if share and (heavy or light) and not state.standings[seat].finished:
                self._devices.rumble(seat if len(view.seats) > 1 else None, share * heavy, share * light)
