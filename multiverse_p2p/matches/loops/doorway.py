"""Where a room can be found, which by address changes with its host."""

import contextlib
from functools import cached_property

from lockstep import Address, Announcement, LockstepError, Roommate, Switchboard, parse_address

from ...worlds.state import State
from ..facts.room import Invitation
from ..setup.lobby import list_room, reachable_at
from ..setup.plan import Plan


class Doorway:
    def __init__(self, plan: Plan, peer: Roommate[State], switchboard: Switchboard) -> None:
        """The plan has the room's code, or else its port and any invite, even if we opened it."""
        self.headless = plan.headless  # so nobody can be asked who may have what
        self._plan = plan
        self._peer = peer
        self._switchboard = switchboard
        self._addresses: dict[Address, tuple[Address, ...]] = {}

    def invitation(self) -> Invitation:
        """While we are the host."""
        plan = self._plan
        if plan.code:
            return Invitation((), None, plan.world, plan.code, plan.from_menu)
        listening = self._switchboard.address or plan.address
        if listening not in self._addresses:
            self._addresses[listening] = reachable_at(listening)
        return Invitation(self._addresses[listening], plan.invite, plan.world, from_menu=plan.from_menu)

    def list_room(self) -> Announcement | None:
        listening = self._switchboard.address
        return list_room(listening) if listening and not self._plan.invite else None

    @cached_property
    def _first_names(self) -> frozenset[Address]:
        plan = self._plan
        if plan.code:
            return frozenset([Address(plan.code.short, 0)])
        return frozenset([plan.address] if plan.is_guest else reachable_at(plan.address))

    def names(self) -> frozenset[Address]:
        """Whatever a restarted process may be given to find this room by, now or after a change of host."""
        doors = []
        for contact in () if self._plan.code else self._peer.contacts:
            with contextlib.suppress(LockstepError):
                door = parse_address(contact, 0)
                doors += [door, door._replace(port=self._plan.address.port)]
        return self._first_names.union(doors)
