"""How a room's members reach one another: by address, or by code. Either way is that of the room's front door."""

import ipaddress
import secrets
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable

from ..core.errors import TransportError
from .address import Address, parse_address
from .codes import KEYS_BYTES, Keys, RoomCode
from .tunnel.transports import OnlineDialler, OnlineListener, Tunnel
from .zeromq import LANES, Dialler, Listener

Knows = Callable[[bytes], bool]


class Ways(ABC):
    """Each method returns at once, and raises TransportError if it cannot be done."""

    front_door_moves = False  # it leads to the new host, so that a spectator needs no door of its own
    has_relay = False  # so no router or firewall keeps one player from another

    @abstractmethod
    def dial(self, contact: str) -> Dialler:
        """An empty contact is the front door's. Any other has come from a peer."""

    @abstractmethod
    def open_door(self, knows: Knows, host: Dialler) -> Listener:
        """Our own, beside our line to the host."""

    @abstractmethod
    def contact_of(self, door: Listener) -> str:
        """Empty until it can be reached."""

    @abstractmethod
    def open_front_door(self, knows: Knows, door: Listener | None) -> Listener:
        """For newcomers, once we are the host."""


class ByAddress(Ways):
    def __init__(self, front: Address, invite: str | None, lanes: int, is_ours: bool) -> None:
        self._front = front
        self._invite = invite
        self._lanes = lanes
        self._is_ours = is_ours

    def dial(self, contact: str) -> Dialler:
        if not contact and self._is_ours:
            raise TransportError("the front door was our own")
        return Dialler(self._checked(contact) if contact else self._front, self._invite, self._lanes)

    def _checked(self, contact: str) -> Address:
        """A peer cannot have us look a name up, or call a port of our own machine unless the room is on it."""
        address = parse_address(contact, self._front.port)
        try:
            ip = ipaddress.ip_address(address.host)
        except ValueError as error:
            raise TransportError("a door must have a numeric address") from error
        ip = getattr(ip, "ipv4_mapped", None) or ip
        is_here = self._is_ours or ipaddress.ip_address(self._front.host).is_loopback
        if ip.is_multicast or ip.is_unspecified or (ip.is_loopback and not is_here):
            raise TransportError(f"{address} cannot be another player's door")
        return address

    def open_door(self, knows: Knows, host: Dialler) -> Listener:
        return Listener(Address(_interface_towards(host.reached), 0), knows, self._invite)

    def contact_of(self, door: Listener) -> str:
        return str(door.address)

    def open_front_door(self, knows: Knows, door: Listener | None) -> Listener:
        """The room's port, on this machine."""
        if self._is_ours or door is None:
            return Listener(self._front, knows, self._invite)
        return Listener(door.address._replace(port=self._front.port), knows, self._invite)


def _interface_towards(host: Address) -> str:
    """Connecting a UDP socket sends nothing. It only asks which of our addresses the route has."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in host.host else socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.connect(host)
            return probe.getsockname()[0]
    except OSError as error:
        raise TransportError(f"there is no route to {host}: {error}") from error


class ByCode(Ways):
    """A door's contact is its keys. Its relay is the code's, so a peer cannot have us contact any other."""

    front_door_moves = True
    has_relay = True

    def __init__(self, code: RoomCode, public_ip: str | None, lanes: int) -> None:
        self._code = code
        self._public_ip = public_ip
        self._lanes = lanes
        self._own_keys = secrets.token_bytes(KEYS_BYTES)

    def dial(self, contact: str) -> Dialler:
        try:
            keys = Keys.from_bytes(bytes.fromhex(contact)) if contact else None
        except ValueError as error:
            raise TransportError("a door's keys are damaged") from error
        return OnlineDialler(Tunnel(self._code, self._public_ip, keys=keys, patient=True), self._lanes)

    def open_door(self, knows: Knows, host: Dialler) -> Listener:
        return OnlineListener(knows, public_ip=self._public_ip, code=self._code, keys=Keys.from_bytes(self._own_keys))

    def contact_of(self, door: Listener) -> str:
        return self._own_keys.hex() if door.is_reachable else ""

    def open_front_door(self, knows: Knows, door: Listener | None) -> Listener:
        """Everyone who has the code can derive its keys."""
        return OnlineListener(knows, public_ip=self._public_ip, code=self._code)


def ways_of(first: Listener | Dialler) -> Ways:
    if isinstance(first, OnlineListener):
        return ByCode(first.code, first.public_ip, LANES)
    if isinstance(first, OnlineDialler):
        return ByCode(first.tunnel.code, first.tunnel.public_ip, LANES if first.sends_datagrams else 0)
    if isinstance(first, Listener):
        return ByAddress(first.address, first.invite, LANES, is_ours=True)
    return ByAddress(first.reached, first.invite, first.lanes, is_ours=False)
