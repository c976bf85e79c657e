"""Before a race: where the host can be reached, and why a call may go unanswered."""

import ipaddress
import socket
import time

import psutil

from lockstep import Address, Caller, Dialler, Spectator

from ..system.errors import MultiverseError
from .events import Announce
from .view import Calling

DEFAULT_PORT = 27150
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
        wait_s: float,
    ) -> None:
        self.address = address
        self._caller = caller
        self._dialler = dialler
        self._announce = announce
        self._private = private
        self._wait_s = wait_s
        self._began = time.perf_counter()
        self._announced: Calling | None = None

    def check_refusal(self) -> None:
        if self._caller.refusal:
            raise MultiverseError(f"cannot join the race at {self.address}: {self._caller.refusal}")

    def status(self) -> Calling:
        """Raises once there is no more hope."""
        caller = self._caller
        now = time.perf_counter()
        silent_since = self._began
        if isinstance(caller, Spectator) and caller.heard_at:  # a race may be long in starting
            silent_since = caller.heard_at
        if now - silent_since > self._wait_s:
            raise self._unanswered()
        status = Calling(self.address, caller.excuse)
        if status != self._announced and now - self._began > _QUIET_S:
            self._announced = status
            self._announce(status)
        return status

    def _unanswered(self) -> MultiverseError:
        if self._caller.excuse and not isinstance(self._caller, Spectator):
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
