"""A room's two transports, with the internet between them."""

from collections.abc import Callable, Iterator

import zmq

from ..address import Address
from ..codes import Keys, RoomCode, keys_of, new_secret
from ..zeromq import COPIES, LANES, ROUTING_ID, Dialler, Listener
from .child import Child
from .datagrams import DatagramPort
from .messages import CONNECTION_NUMBER_BYTES, LOOPBACK, Orders, Status

_DATAGRAM_LANE = 1
_MOST_CALLERS = 256


class OnlineListener(Listener):
    """A room that only its `code` reaches. It contacts a public relay, unless it is given one."""

    def __init__(
        self,
        knows: Callable[[bytes], bool],
        relay: str | None = None,
        public_ip: str | None = None,
        *,
        code: RoomCode | None = None,
        keys: Keys | None = None,
    ) -> None:
        """Waits for the relay, and raises within seconds if there is none.

        With the `code` of a room that is under way it does neither, and uses that code's relay, and its keys or `keys`.
        """
        secret = code.secret if code else new_secret()
        keys = keys or keys_of(secret)
        relay = code.relay if code else relay
        self.public_ip = public_ip
        self._child: Child | None = None
        self._datagrams = DatagramPort()
        self._connections: dict[bytes, bytes] = {}  # by caller: the number of the one that its datagrams last came by
        super().__init__(Address(LOOPBACK, 0), knows, keys.invite)
        orders = Orders(
            "host",
            [relay] if relay else [],
            key=keys.host.hex(),
            password=keys.password.hex(),
            port=self.port,
            datagram_port=self._datagrams.port,
            tag=code.tag if code else "",
            public_ip=public_ip,
            patient=code is not None,
        )
        try:
            self._child = Child(orders)
            if code is None:
                status = self._child.wait_until(lambda status: status.relay_reached)
                code = RoomCode.for_relay(secret, status.relay or "", own=bool(relay))
        except BaseException:
            self.close()
            raise
        self.code: RoomCode = code
        self._poller.register(self._datagrams.socket, zmq.POLLIN)

    @property
    def is_reachable(self) -> bool:
        return self._child is not None and self._child.latest.relay_reached

    @property
    def routes(self) -> tuple[str, ...]:
        return tuple(self._child.status().routes) if self._child else ()

    def _arrivals(self) -> Iterator[list[bytes]]:
        yield from super()._arrivals()
        port = self._child.latest.datagram_port if self._child else 0
        if len(self._connections) > _MOST_CALLERS or port != self._datagrams.tunnel_port:
            self._datagrams.tunnel_port = port
            self._connections.clear()
        for datagram in self._datagrams.drain():
            number, sent = datagram[:CONNECTION_NUMBER_BYTES], datagram[CONNECTION_NUMBER_BYTES:]
            if len(sent) > ROUTING_ID.size:
                _, caller, _, _ = ROUTING_ID.unpack_from(sent)
                self._connections[caller] = number
                yield [sent[: ROUTING_ID.size], sent[ROUTING_ID.size :]]

    def _send_on_lanes(self, to: bytes, data: bytes) -> int:
        return COPIES if to in self._connections and self._datagrams.send(self._connections[to] + data) else 0

    def close(self) -> None:
        super().close()
        self._datagrams.close()
        if self._child:
            self._child.close()


class Tunnel:
    """A guest's way to the room of a code. It keeps trying until it is closed, and outlives its diallers."""

    def __init__(
        self, code: RoomCode, public_ip: str | None = None, *, keys: Keys | None = None, patient: bool = False
    ) -> None:
        """`keys` are those of another door than the code's. A `patient` one returns before it has an address."""
        self.code = code
        self.public_ip = public_ip
        self.keys = keys or keys_of(code.secret)
        self.datagrams = DatagramPort()
        orders = Orders(
            "guest",
            [code.relay] if code.relay else [],
            key=self.keys.host.hex(),
            password=self.keys.password.hex(),
            datagram_port=self.datagrams.port,
            tag=code.tag,
            public_ip=public_ip,
            patient=patient,
        )
        try:
            self._child = Child(orders)
            if not patient:
                self._child.wait_until(lambda status: status.port)
        except BaseException:
            self.datagrams.close()
            raise

    @property
    def address(self) -> Address:
        """Its port changes if the process is started again, and is 0 meanwhile."""
        status = self._child.latest
        self.datagrams.tunnel_port = status.datagram_port
        return Address(LOOPBACK, status.port)

    def status(self) -> Status:
        """Raises if the relay could not be reached."""
        return self._child.status()

    def close(self) -> None:
        self._child.close()
        self.datagrams.close()


class OnlineDialler(Dialler):
    """With any lanes at all it uses the tunnel's datagrams, which only one dialler at a time may do."""

    def __init__(self, tunnel: Tunnel, lanes: int = LANES) -> None:
        super().__init__(tunnel.address, tunnel.keys.invite, lanes=0)
        self.tunnel = tunnel
        self.sends_datagrams = bool(lanes)
        self._datagrams = tunnel.datagrams if lanes else None
        if self._datagrams:
            self._poller.register(self._datagrams.socket, zmq.POLLIN)

    @property
    def routes(self) -> tuple[str, ...]:
        return tuple(self.tunnel.status().routes)

    def receive(self, timeout_s: float) -> list[tuple[bytes, bytes]]:
        if self._addresses != [address := self.tunnel.address]:
            self._addresses = [address]
            self.redial()
        received = super().receive(timeout_s)
        if self._datagrams:
            received += [(b"", data) for data in self._datagrams.drain()]
        return received

    def _send_on_lanes(self, to: bytes, data: bytes) -> int:
        return COPIES if self._datagrams and self._datagrams.send(self._routing_id(_DATAGRAM_LANE) + data) else 0

    def hang_up(self) -> None:
        """This closes the tunnel too."""
        super().hang_up()
        self.tunnel.close()


def survey(relay: str | None = None, public_ip: str | None = None) -> Status:
    """Asks a relay how this machine looks from the internet."""
    child = Child(Orders("survey", [relay] if relay else [], public_ip=public_ip))
    status = child.wait_until(lambda status: status.relay_reached)
    child.close()
    return status
