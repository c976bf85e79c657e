"""Before a race: where the host can be reached, and why a call may go unanswered."""

import ipaddress
import socket
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from lockstep import Address, Caller, Dialler, Enquirer, Link

from ..system.errors import MultiverseError, WorldError
from ..worlds.bundle import find_identity
from .events import Announce
from .view import Calling

DEFAULT_PORT = 27150
_WAIT_S = 7
_MOST_ADDRESSES = 4
_QUIET_S = 0.5  # a call that is answered sooner is not announced


def _own_hosts() -> list[str]:
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family in (socket.AF_INET, socket.AF_INET6)
    ]
    usable = sorted((ip for ip in found if not (ip.is_loopback or ip.is_link_local)), key=lambda ip: ip.version)
    return [str(ip) for ip in usable[:_MOST_ADDRESSES]] or ["127.0.0.1"]


def reachable_at(listening: Address) -> tuple[Address, ...]:
    if listening.host not in ("*", "0.0.0.0", "::"):
        return (listening,)
    return tuple(Address(host, listening.port) for host in _own_hosts())


class Call:
    """Watches over a guest's or a spectator's first contact."""

    def __init__(
        self,
        caller: Caller,
        dialler: Dialler,
        address: Address,
        announce: Announce,
        *,
        private: bool,
        wait_s: float | None,
    ) -> None:
        self.address = address
        self._caller = caller
        self._dialler = dialler
        self._announce = announce
        self._private = private
        self._wait_s = wait_s or _WAIT_S
        self._began = time.perf_counter()
        self._announced: Calling | None = None

    def check_refusal(self) -> None:
        if self._caller.refusal:
            raise MultiverseError(f"cannot join the race at {self.address}: {self._caller.refusal}")

    def status(self) -> Calling:
        """Raises once there is no more hope."""
        welcomed = self._caller.heard_at is not None and self._caller.excuse is None
        if time.perf_counter() - self._began > self._wait_s and not welcomed:
            raise self._unanswered()
        return self._waiting(self._caller.excuse)

    def admitted(self, empty_seats: int) -> Calling:
        """We are in the room, where the wait has no limit."""
        if not empty_seats:
            return Calling(self.address, "the race begins when everyone is ready")
        return self._waiting(f"the host is waiting for {'a guest' if empty_seats == 1 else f'{empty_seats} guests'}")

    def _waiting(self, excuse: str | None) -> Calling:
        status = Calling(self.address, excuse)
        if status != self._announced and time.perf_counter() - self._began > _QUIET_S:
            self._announced = status
            self._announce(status)
        return status

    def _unanswered(self) -> MultiverseError:
        if self._caller.excuse:
            return MultiverseError(f"cannot join the race at {self.address}: {self._caller.excuse}")
        if self._dialler.rejections:
            if self._private:
                cause = "the invite code is wrong, or the race is not private"
            else:
                cause = "the race needs --invite CODE"
            return MultiverseError(
                f"{self.address} turned the connection down: {cause}, or another program has that port"
            )
        return MultiverseError(
            f"no host answered at {self.address} within {self._wait_s:g} s. Likely causes: --host is not running yet, "
            "the address or port is wrong, or a firewall or router blocks that TCP port. --wait SECONDS waits longer"
        )


class Cancelled(Exception):
    """The player stopped waiting for the host."""


def hosts_world(
    address: Address, invite: str | None, wait_s: float | None, announce: Announce, cancelled: Callable[[], bool]
) -> Path:
    """Asks the host which world it races in, and finds that one here."""
    enquirer = Enquirer()
    dialler = Dialler(address, invite, lanes=0)
    call = Call(enquirer, dialler, address, announce, private=bool(invite), wait_s=wait_s)
    with Link(enquirer, dialler) as link:
        while enquirer.host_facts is None:
            if cancelled():
                raise Cancelled
            call.status()
            link.pump(bytes)
    call.check_refusal()
    identity = enquirer.host_facts.get("world", "?")
    folder = find_identity(identity)
    if folder is None:
        raise WorldError(f"the host's world ({identity}) is not installed here; give its folder with --world")
    return folder
