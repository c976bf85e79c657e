"""A guest's first contact with a host, by address or by code, and why a call may go unanswered."""

import time

from lockstep import LANES, Address, Caller, Dialler, OnlineDialler, Tunnel, relay_name

from ...system.errors import MultiverseError
from ..facts.events import Announce
from ..facts.view import Calling
from ..setup.lobby import public_ip
from ..setup.plan import Plan

_WAIT_S = 7
_QUIET_S = 0.5  # a call that is answered sooner is not announced


class Contact:
    """It dials at once, so that the handshakes are done by the time the world is loaded."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.tunnel = Tunnel(plan.code, public_ip()) if plan.code else None
        self.dialler = self.dial(LANES if plan.lanes is None else plan.lanes)

    @property
    def room(self) -> Address:
        """The same whenever this room is called."""
        return Address(self.plan.code.short, 0) if self.plan.code else self.plan.address

    def dial(self, lanes: int) -> Dialler:
        if self.tunnel:
            return OnlineDialler(self.tunnel, lanes)
        return Dialler(self.plan.address, self.plan.invite, lanes)

    def close(self) -> None:
        self.dialler.close()
        if self.tunnel:
            self.tunnel.close()


class Call:
    """Watches over a guest or a spectator until it is let in."""

    def __init__(self, caller: Caller, dialler: Dialler, contact: Contact, announce: Announce) -> None:
        self._plan = contact.plan
        self._tunnel = contact.tunnel
        self._address = None if self._tunnel else self._plan.address
        self.where = f"at {self._address}" if self._address else "with that code"
        self._caller = caller
        self._dialler = dialler
        self._announce = announce
        self._wait_s = self._plan.wait or _WAIT_S
        self._began = time.perf_counter()
        self._announced: Calling | None = None

    def check_refusal(self) -> None:
        if self._caller.refusal:
            raise MultiverseError(f"cannot join the race {self.where}: {self._caller.refusal}")

    def status(self) -> Calling:
        """Raises once there is no more hope."""
        if self._tunnel:
            self._tunnel.status()
        welcomed = self._caller.heard_at is not None and self._caller.excuse is None
        if time.perf_counter() - self._began > self._wait_s and not welcomed:
            raise MultiverseError(self._why_unanswered())
        return self._waiting(self._caller.excuse)

    def admitted(self, empty_seats: int) -> Calling:
        """We are in the room, where the wait has no limit."""
        if not empty_seats:
            return Calling(self._address, "the race begins when everyone is ready")
        return self._waiting(f"the host is waiting for {'a guest' if empty_seats == 1 else f'{empty_seats} guests'}")

    def _waiting(self, excuse: str | None) -> Calling:
        status = Calling(self._address, excuse)
        if status != self._announced and time.perf_counter() - self._began > _QUIET_S:
            self._announced = status
            self._announce(status)
        return status

    def _why_unanswered(self) -> str:
        if self._caller.excuse:
            return f"cannot join the race {self.where}: {self._caller.excuse}"
        if self._tunnel:
            return self._no_room(self._tunnel)
        menu = self._plan.from_menu
        if self._dialler.rejections:
            cause = "the race needs its invite code" if menu else "the race needs --invite CODE"
            if self._plan.invite:
                cause = "the invite code is wrong, or the race is not private"
            return f"{self._address} turned the connection down: {cause}, or another program has that port"
        unopened = "the room is not open yet" if menu else "--host is not running yet"
        cure = 'From another home, ask the host for an "Internet" code' if menu else "--wait SECONDS waits longer"
        return (
            f"no host answered at {self._address} within {self._wait_s:g} s. Likely causes: {unopened}, "
            f"the address or port is wrong, or a firewall or router blocks that TCP port. {cure}"
        )

    def _no_room(self, tunnel: Tunnel) -> str:
        status = tunnel.status()
        if not status.relay_reached:
            relay = relay_name(status.relay or "")
            return f"the relay {relay} did not answer within {self._wait_s:g} s: is this machine on the internet?"
        return (
            f"that code is well formed, but its room did not answer within {self._wait_s:g} s. "
            "The host has closed it or is offline, and a new room has a new code"
        )
