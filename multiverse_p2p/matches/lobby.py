"""Before a race: what the host tells its friend to type, and why a call may go unanswered."""

import ipaddress
import shlex
import socket
import sys
import time
from pathlib import Path

import psutil

from lockstep import Address, Caller, Dialler, Spectator

from ..system.errors import MultiverseError
from ..worlds.bundle import DEFAULT_WORLD
from ..worlds.state import State

DEFAULT_PORT = 27150


def _own_addresses() -> list[str]:
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family in (socket.AF_INET, socket.AF_INET6)
    ]
    usable = sorted((ip for ip in found if not (ip.is_loopback or ip.is_link_local)), key=lambda ip: ip.version)
    return [str(ip) for ip in usable[:4]] or ["127.0.0.1"]


def join_lines(listening: Address, invite: str | None, world: str | None) -> list[str]:
    program = "python launcher.py" if Path(sys.argv[0]).name == "launcher.py" else "multiverse-p2p"
    hosts = _own_addresses() if listening.host in ("*", "0.0.0.0", "::") else [listening.host]
    return [
        f"{program} --join {host if listening.port == DEFAULT_PORT else Address(host, listening.port)}"
        + (f" --invite {invite}" if invite else "")
        + (f" --world {shlex.quote(world)}" if world and world != DEFAULT_WORLD else "")
        for host in hosts
    ]


class Call:
    """Watches over a guest's or a spectator's first contact."""

    def __init__(self, caller: Caller[State], dialler: Dialler, address: Address, private: bool, wait_s: float) -> None:
        self._caller, self._dialler, self.address, self._private = caller, dialler, address, private
        self._wait_s, self._began, self._told = wait_s, time.perf_counter(), ""

    def check_refusal(self) -> None:
        if self._caller.refusal:
            raise MultiverseError(f"cannot join the race at {self.address}: {self._caller.refusal}")

    def status(self) -> str:
        """What to show while waiting. Raises once there is no more hope."""
        caller, now = self._caller, time.perf_counter()
        since = (isinstance(caller, Spectator) and caller.heard_at) or self._began  # a race may be long in starting
        if now - since > self._wait_s:
            raise MultiverseError(self._silence())
        status = f"Waiting: {caller.excuse}" if caller.excuse else f"Waiting for the host at {self.address}"
        if status != self._told and now - self._began > 0.5:
            self._told = status
            print(status, flush=True)
        return status

    def _silence(self) -> str:
        if self._caller.excuse and not isinstance(self._caller, Spectator):
            return f"cannot join the race at {self.address}: {self._caller.excuse}"
        if self._dialler.rejections:
            cause = (
                "the invite code is wrong, or the race is not private"
                if self._private
                else "the race needs --invite CODE"
            )
            return f"{self.address} turned the connection down: {cause}, or another program has that port"
        return (
            f"no host answered at {self.address} within {self._wait_s:g} s. Likely causes: --host is not running yet, "
            "the address or port is wrong, or a firewall or router blocks that TCP port. --wait SECONDS waits longer"
        )
