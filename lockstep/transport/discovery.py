"""Open rooms on the local network, by multicast DNS.

zeroconf is imported only when it is used, and a network that allows no multicast just lists nothing.
"""

import contextlib
import ipaddress
import secrets
import threading
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import plain_name
from .address import Address

if TYPE_CHECKING:
    from zeroconf import ServiceInfo, ServiceStateChange, Zeroconf

_MOST_LISTINGS = 32
_ANSWER_MS = 1500
_WITHDRAWAL_S = 1


class Listing(NamedTuple):
    """Anyone on the network can make one, so none of it is to be trusted."""

    name: str  # the host's
    free_seats: int
    playing: bool
    address: Address


class Announcement:
    """Lists a room until it is closed, and only on the interfaces that have these IPv4 addresses."""

    def __init__(self, game: str, hosts: Sequence[str], port: int) -> None:
        self._words: dict[str, str] = {}
        self._closed = False
        self._changed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(game, hosts, port), name="announcement", daemon=True)
        self._thread.start()

    def describe(self, name: str, free_seats: int, playing: bool) -> None:
        """It is listed from the first call."""
        words = {"name": name, "free": str(free_seats), "playing": str(int(playing))}
        if words != self._words:
            self._words = words
            self._changed.set()

    def _run(self, game: str, hosts: Sequence[str], port: int) -> None:
        """zeroconf's calls block for up to a second, which a room cannot."""
        import zeroconf

        room = secrets.token_hex(8)
        kind = _service(game)

        def record() -> "ServiceInfo":
            return zeroconf.ServiceInfo(
                kind,
                f"{room}.{kind}",
                port,
                properties=self._words,
                server=f"{room}.local.",
                parsed_addresses=list(hosts),
            )

        with contextlib.suppress(OSError, RuntimeError, zeroconf.Error), zeroconf.Zeroconf(list(hosts)) as responder:
            publish = partial(responder.register_service, cooperating_responders=True)  # a random name cannot clash
            while self._changed.wait():
                self._changed.clear()
                if self._closed:
                    break
                publish(record())
                publish = partial(responder.update_service)

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        self._thread.join(_WITHDRAWAL_S)


def _service(game: str) -> str:
    return f"_{game}._tcp.local."


def _nearest(theirs: Sequence[str], ours: Sequence[str]) -> str:
    """Of a host's addresses, the one that shares the longest prefix with one of ours."""

    def distance(host: str) -> int:
        return min(int(ipaddress.IPv4Address(host)) ^ int(ipaddress.IPv4Address(own)) for own in ours)

    return min(theirs, key=lambda host: (host in ours and len(set(theirs) - set(ours)) > 0, distance(host)))


class Browser:
    """Keeps `listings` current until it is closed. It asks on the interfaces that have these IPv4 addresses."""

    def __init__(self, game: str, hosts: Sequence[str]) -> None:
        self.listings: tuple[Listing, ...] = ()
        self._hosts = hosts
        self._found: dict[str, Listing] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._run, args=(game,), name="browser", daemon=True).start()

    def _run(self, game: str) -> None:
        import zeroconf

        with (
            contextlib.suppress(OSError, RuntimeError, zeroconf.Error),
            zeroconf.Zeroconf(list(self._hosts)) as asker,
            zeroconf.ServiceBrowser(asker, _service(game), [self._note]),
        ):
            self._closed.wait()

    def _note(self, zeroconf: "Zeroconf", service_type: str, name: str, state_change: "ServiceStateChange") -> None:
        from zeroconf import Error, ServiceStateChange

        info = None
        if state_change is not ServiceStateChange.Removed:
            with contextlib.suppress(Error):
                info = zeroconf.get_service_info(service_type, name, _ANSWER_MS)
        hosts = [host for host in info.parsed_addresses() if ":" not in host] if info else []
        if not (info and info.port and hosts):
            self._found.pop(name, None)
        elif name in self._found or len(self._found) < _MOST_LISTINGS:
            words = info.decoded_properties
            free = words.get("free") or ""
            self._found[name] = Listing(
                plain_name(words.get("name") or ""),
                int(free) if free in list("12345678") else 0,
                words.get("playing") == "1",
                Address(_nearest(hosts, self._hosts), info.port),
            )
        self.listings = tuple(sorted(self._found.values()))

    def close(self) -> None:
        self._closed.set()
