"""ZeroMQ's sockets.

ZeroMQ means TCP, where one lost segment holds up everything behind it. So a guest opens several input
lanes beside its control connection, all to one port, and each urgent packet takes two of them in turn.

A routing id is (caller, lane, generation). The caller part is random and stands for one process. A
redial raises the generation, so a dead connection can never take a live one's place.
"""

import contextlib
import errno
import hashlib
import math
import secrets
import socket
import struct
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

import zmq
from zmq.utils import z85
from zmq.utils.monitor import recv_monitor_message

from ..core.errors import TransportError
from ..protocol.codec import MAX_MESSAGE_BYTES
from ..protocol.room.peer import Packet
from .address import Address, invite_secret

LANES = 4
COPIES = 2
_CONTROL = 0
ROUTING_ID = struct.Struct("<c16sBI")  # ZeroMQ reserves ids that start with a zero byte
_MOST_READS = 256  # in one call, so that a flood cannot starve the game
_MOST_ROUTES = 256
_QUEUE_MESSAGES = 64
_LINGER_MS = 500
# On Windows a poll's timeout ends on the system's 15.6 ms clock, while Python's sleep has a finer timer of its own.
_POLL_OVERRUN_S = 0.016 if sys.platform == "win32" else 0
_NAP_S = 0.001
_HANDSHAKE_FAILURES = (
    zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_AUTH
)

Socket = zmq.Socket[bytes]


def _keys(invite: str, side: bytes) -> tuple[bytes, bytes]:
    """Public and secret CURVE keys. Both sides derive both pairs from the code."""
    secret = z85.encode(hashlib.blake2s(invite_secret(invite), person=side).digest())
    return zmq.curve_public(secret), secret


class Transport(ABC):
    def __init__(self) -> None:
        self.bytes_sent = 0
        self._route = "direct"
        self._context = zmq.Context()
        self._poller = zmq.Poller()
        self._turns: dict[bytes, int] = {}  # the lane that each peer last began with

    @property
    def routes(self) -> tuple[str, ...] | None:
        """Across the internet, "direct" or "relay" for each peer that is in touch. Otherwise None."""
        return None

    @property
    def route(self) -> str:
        """It is "relay" if any peer's is, or was when one was last in touch."""
        if routes := self.routes:
            self._route = "relay" if "relay" in routes else "direct"
        return self._route

    def _socket(self, kind: int) -> Socket:
        made: Socket = self._context.socket(kind)
        made.linger, made.ipv6, made.maxmsgsize = _LINGER_MS, socket.has_ipv6, MAX_MESSAGE_BYTES
        made.sndhwm = made.rcvhwm = _QUEUE_MESSAGES
        self._poller.register(made, zmq.POLLIN)
        return made

    def share_poller(self, poller: zmq.Poller) -> None:
        """So that one wait can serve several transports."""
        for source, flags in self._poller.sockets:
            poller.register(source, flags)

    def _wait(self, timeout_s: float) -> None:
        until = time.perf_counter() + timeout_s
        ready = self._poller.poll(max(0, math.ceil((timeout_s - _POLL_OVERRUN_S) * 1000)))
        while not ready and (left_s := until - time.perf_counter()) > 0:
            time.sleep(min(left_s, _NAP_S))
            ready = self._poller.poll(0)

    @staticmethod
    def _drain(source: Socket, parts: int) -> Iterable[list[bytes]]:
        for _ in range(_MOST_READS):
            try:
                frames = source.recv_multipart(zmq.NOBLOCK)
            except zmq.Again:
                return
            if len(frames) == parts:
                yield frames

    @abstractmethod
    def _send_on(self, to: bytes, lane: int, data: bytes) -> bool:
        """Whether the data was queued."""

    @abstractmethod
    def receive(self, timeout_s: float) -> list[tuple[bytes, bytes]]:
        """Wait for something to arrive, and return each (sender, data) that has."""

    def send(self, packets: Iterable[Packet]) -> None:
        """Never blocks. What cannot be queued is dropped, as the protocol allows."""
        for to, data, urgent in packets:
            copies = self._send_on_lanes(to, data) if urgent else 0
            if not copies and self._send_on(to, _CONTROL, data):
                copies = 1
            self.bytes_sent += len(data) * copies

    def _send_on_lanes(self, to: bytes, data: bytes) -> int:
        first = (self._turns.get(to, 0) + COPIES) % LANES
        self._turns[to] = first
        copies = 0
        for lane in range(first, first + LANES):
            if copies < COPIES and self._send_on(to, 1 + lane % LANES, data):
                copies += 1
        return copies

    def redial(self) -> None:
        """Make new connections, if this side makes them."""
        return

    def close(self) -> None:
        if not self._context.closed:
            self._context.destroy(_LINGER_MS)

    def hang_up(self) -> None:
        """Close without waiting for what is queued."""
        if not self._context.closed:
            self._context.destroy(0)
        self.close()


class Listener(Transport):
    def __init__(self, address: Address, knows: Callable[[bytes], bool], invite: str | None = None) -> None:
        """A host of "*" listens on every interface, and port 0 on any free port. `knows` picks out admitted callers."""
        super().__init__()
        self.invite = invite
        self._knows = knows
        self._routes: dict[tuple[bytes, int], int] = {}
        self._router = self._socket(zmq.ROUTER)
        self._router.router_mandatory = True
        self._router.router_handover = True  # through a tunnel, a guest may connect again before its loss is known here
        self._zap: Socket | None = None
        if invite:
            # CURVE alone would admit anyone who knows the server's public key; ZAP checks the caller's.
            self._zap = self._socket(zmq.REP)
            self._zap.bind("inproc://zeromq.zap.01")
            self._guest_key = z85.decode(_keys(invite, b"guest")[0])
            self._router.curve_secretkey, self._router.curve_server = _keys(invite, b"host")[1], True
        try:
            host = address.host if address.host == "*" else _resolve(address)[0].host
            self._router.ipv6 = host == "*" or ":" in host
            self._router.bind(f"tcp://{Address(host, address.port)}")
        except (zmq.ZMQError, TransportError) as error:
            self.close()
            if getattr(error, "errno", None) in (errno.EADDRINUSE, zmq.EADDRINUSE):
                raise TransportError(f"port {address.port} is already in use; choose another port") from error
            raise TransportError(f"cannot listen on {address}: {error}") from error
        self.port = int(self._router.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        self.address = Address(host, self.port)  # a name is resolved

    @property
    def is_reachable(self) -> bool:
        return True

    def _authenticate(self, zap: Socket) -> None:
        for version, request, *_, key in self._drain(zap, 7):
            status = b"200" if secrets.compare_digest(key, self._guest_key) else b"400"
            zap.send_multipart([version, request, status, b"", b"", b""])

    def _arrivals(self) -> Iterable[list[bytes]]:
        """Each one's routing id and data."""
        return self._drain(self._router, 2)

    def receive(self, timeout_s: float) -> list[tuple[bytes, bytes]]:
        self._wait(timeout_s)
        if self._zap:
            self._authenticate(self._zap)
        if len(self._routes) > _MOST_ROUTES:
            self._routes = {route: generation for route, generation in self._routes.items() if self._knows(route[0])}
            self._turns.clear()
        received = []
        for routing_id, data in self._arrivals():
            if len(routing_id) == ROUTING_ID.size:
                _, caller, lane, generation = ROUTING_ID.unpack(routing_id)
                if lane <= LANES:
                    self._routes[caller, lane] = max(generation, self._routes.get((caller, lane), 0))
                    received.append((caller, data))
        return received

    def _send_on(self, to: bytes, lane: int, data: bytes) -> bool:
        generations = [self._routes.get((to, other), -1) for other in range(1 + LANES)]
        if generations[lane] < 0 or (lane != _CONTROL and generations[lane] < max(generations)):
            return False
        try:
            # After a redial the control connection may not have spoken yet, but its id is known.
            self._router.send_multipart([ROUTING_ID.pack(b"L", to, lane, max(generations)), data], zmq.NOBLOCK)
        except zmq.ZMQError:
            return False
        return True


def _resolve(address: Address) -> list[Address]:
    """A name's first IPv4 and first IPv6 address. ZeroMQ would retry a bad name for ever in silence."""
    try:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError) as error:
        raise TransportError(f"cannot find a machine called '{address.host}': {error}") from error
    if ":" in address.host:
        return [address]
    hosts: dict[int, str] = {}
    for family, *_, where in sorted(found, key=lambda entry: entry[0] != socket.AF_INET):
        scope = f"%{where[3]}" if len(where) == 4 and where[3] else ""
        hosts.setdefault(family, f"{where[0]}{scope}")
    return [Address(host, address.port) for host in hosts.values()]


class _Attempt(NamedTuple):
    """The connections to one address."""

    dealers: list[Socket]  # by lane
    monitor: Socket
    address: Address


class Dialler(Transport):
    """It dials all of a name's addresses at once, and keeps the first that completes a handshake."""

    def __init__(self, address: Address, invite: str | None = None, lanes: int = LANES) -> None:
        self.invite = invite
        self.lanes = lanes
        self._addresses = _resolve(address)
        self._curve = (_keys(invite, b"host")[0], *_keys(invite, b"guest")) if invite else None
        super().__init__()
        self.rejections = 0  # handshakes that failed: something listens there, but not for us
        self._caller = secrets.token_bytes(16)
        self._generation = 0
        self._attempts: list[_Attempt] = []
        self._first_words: bytes | None = None  # sent before there was a connection to take them
        self._ever_connected = False
        self.redial()

    @property
    def reached(self) -> Address:
        """The address that answered; until one has, the first."""
        return self._attempts[0].address if len(self._attempts) == 1 else self._addresses[0]

    def redial(self) -> None:
        """New connections. After an outage, TCP's own retries would take seconds longer."""
        self._count_rejections()
        while self._attempts:
            self._hang_up(self._attempts.pop())
        self._attempts = [self._dial(address) for address in self._addresses if address.port]

    def _routing_id(self, lane: int) -> bytes:
        return ROUTING_ID.pack(b"L", self._caller, lane, self._generation)

    def _dial(self, address: Address) -> _Attempt:
        self._generation += 1
        dealers = [self._socket(zmq.DEALER) for _ in range(1 + self.lanes)]
        monitor = dealers[_CONTROL].get_monitor_socket(_HANDSHAKE_FAILURES, f"inproc://monitor-{self._generation}")
        for lane, dealer in enumerate(dealers):
            dealer.routing_id = self._routing_id(lane)
            dealer.immediate = True
            dealer.ipv6 = ":" in address.host
            if self._curve:
                dealer.curve_serverkey, dealer.curve_publickey, dealer.curve_secretkey = self._curve
            try:
                dealer.connect(f"tcp://{address}")
            except zmq.ZMQError as error:
                self.close()
                raise TransportError(f"cannot dial {address}: {error}") from error
        return _Attempt(dealers, monitor, address)

    def _hang_up(self, attempt: _Attempt) -> None:
        attempt.dealers[_CONTROL].disable_monitor()
        attempt.monitor.close(0)
        for dealer in attempt.dealers:
            self._poller.unregister(dealer)
            dealer.close(0)

    def _count_rejections(self) -> None:
        for attempt in self._attempts:
            with contextlib.suppress(zmq.Again):
                while True:
                    recv_monitor_message(attempt.monitor, zmq.NOBLOCK)
                    self.rejections += 1

    def _chosen(self) -> _Attempt | None:
        if len(self._attempts) > 1:
            winner = next((one for one in self._attempts if one.dealers[_CONTROL].poll(0, zmq.POLLOUT)), None)
            if winner is None:
                return None
            for attempt in self._attempts:
                if attempt is not winner:
                    self._hang_up(attempt)
            self._attempts = [winner]
        return self._attempts[0] if self._attempts else None

    def receive(self, timeout_s: float) -> list[tuple[bytes, bytes]]:
        if self._first_words:  # the protocol would repeat its hello only after a quarter of a second
            self._send_on(b"", _CONTROL, self._first_words)
        self._wait(timeout_s)
        self._count_rejections()
        dealers = [dealer for attempt in self._attempts for dealer in attempt.dealers]
        return [(b"", data) for dealer in dealers for (data,) in self._drain(dealer, 1)]

    def _send_on(self, to: bytes, lane: int, data: bytes) -> bool:
        attempt = self._chosen()
        if attempt and lane < len(attempt.dealers):
            with contextlib.suppress(zmq.Again):
                attempt.dealers[lane].send(data, zmq.NOBLOCK)
                self._ever_connected = True
                self._first_words = None
                return True
        if not self._ever_connected:
            self._first_words = data
        return False
