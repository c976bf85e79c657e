"""The host's end: it takes calls, and joins each stream that knows the password to the room."""

import asyncio
import itertools
import secrets
import time
from dataclasses import dataclass, field

import iroh

from ..codes import parse_relay
from .endpoint import (
    LOOK_EVERY_S,
    Datagrams,
    Reporter,
    Tasks,
    bind,
    close,
    public_relays,
    reach_relay,
    relay_for,
    route_of,
    selected_path,
    send_twice,
    splice,
)
from .messages import CONNECTION_NUMBER_BYTES, LOOPBACK, Orders

_MOST_CONNECTIONS = 64
_MOST_STREAMS = 16  # of each; a guest has one, and for a while one more after each redial
_WINDOW_BYTES = 1 << 20
_PASSWORD_WAIT_S = 10
# Each try for a lost relay, in turn. The long one is for a far relay where UDP is blocked: 3 s and four round trips.
_RELAY_TRIES_S = (4, 4, 12)
_GONE_S = 6  # even an idle connection has a packet every 5 s
_QUIET_S = 1  # a guest speaks five times a second, so a connection that is quiet for this long is nobody's route


@dataclass
class _Guest:
    number: bytes
    connection: iroh.Connection
    admitted: bool = False
    packets: int = 0
    heard_at: float = field(default_factory=time.monotonic)

    def route(self) -> str | None:
        path = selected_path(self.connection)
        if path is None or not self.admitted:
            return None
        if path.stats.udp_rx_datagrams != self.packets:
            self.packets = path.stats.udp_rx_datagrams
            self.heard_at = time.monotonic()
        return route_of(path) if time.monotonic() - self.heard_at < _QUIET_S else None


class HostEnd:
    def __init__(self, orders: Orders, reporter: Reporter) -> None:
        self._orders = orders
        self._reporter = reporter
        self._password = bytes.fromhex(orders.password)
        self._guests: dict[bytes, _Guest] = {}
        self._numbers = itertools.count()
        self._datagrams = Datagrams(self._pass_to_guest)
        self._calls = Tasks()
        self._tasks = Tasks()

    async def run(self) -> None:
        key = bytes.fromhex(self._orders.key)
        patient = self._orders.patient
        relays = [relay_for(self._orders)] if patient else self._orders.relays or public_relays()
        endpoint = await bind(self._orders, relays, key)
        try:
            home = relays[0] if patient else await reach_relay(endpoint, self._orders)
            for url in relays:
                if parse_relay(url) != parse_relay(home):  # the code names one, so iroh must not move to another
                    await endpoint.remove_relay(url)
            datagram_port = await self._datagrams.open(self._orders)
            self._reporter.update(relay=home, relay_reached=not patient, datagram_port=datagram_port)
            self._tasks.start(self._watch_routes())
            for try_s in itertools.cycle(_RELAY_TRIES_S):
                self._tasks.start(self._take_calls(endpoint))
                await self._until_cut_off(endpoint, try_s)
                await close(endpoint)
                endpoint = await bind(self._orders, [home], key)
        finally:
            await close(endpoint)

    async def _until_cut_off(self, endpoint: iroh.Endpoint, try_s: float) -> None:
        """iroh backs off from a dead relay for longer than a race waits. A new endpoint asks again at once."""
        while True:
            try:
                await asyncio.wait_for(endpoint.online(), try_s)
                self._reporter.update(relay_reached=True)
                try_s = _RELAY_TRIES_S[0]
            except TimeoutError:
                if all(time.monotonic() - guest.heard_at > _GONE_S for guest in self._guests.values()):
                    return
            await asyncio.sleep(1)

    def _pass_to_guest(self, datagram: bytes) -> None:
        if guest := self._guests.get(datagram[:CONNECTION_NUMBER_BYTES]):
            send_twice(guest.connection, datagram[CONNECTION_NUMBER_BYTES:])

    async def _watch_routes(self) -> None:
        while True:
            self._reporter.update(routes=sorted(filter(None, (guest.route() for guest in self._guests.values()))))
            await asyncio.sleep(2 * LOOK_EVERY_S)

    async def _take_calls(self, endpoint: iroh.Endpoint) -> None:
        while incoming := await endpoint.accept_next():
            if len(self._calls) < _MOST_CONNECTIONS:
                self._calls.start(self._serve(incoming))
            else:
                await incoming.ignore()

    async def _serve(self, incoming: iroh.Incoming) -> None:
        connection = await (await incoming.accept()).connect()
        connection.set_max_concurrent_bi_streams(_MOST_STREAMS)
        connection.set_max_concurrent_uni_streams(0)
        connection.set_receive_window(_WINDOW_BYTES)
        guest = _Guest(next(self._numbers).to_bytes(CONNECTION_NUMBER_BYTES), connection)
        self._guests[guest.number] = guest
        deadline = asyncio.get_running_loop().call_later(_PASSWORD_WAIT_S, self._hang_up_on_stranger, guest)
        try:
            while True:
                self._tasks.start(self._carry(guest, await connection.accept_bi()))
        finally:
            deadline.cancel()
            del self._guests[guest.number]

    @staticmethod
    def _hang_up_on_stranger(guest: _Guest) -> None:
        if not guest.admitted:
            guest.connection.close(0, b"")

    async def _carry(self, guest: _Guest, stream: iroh.BiStream) -> None:
        """The relay knows our public key, so being able to call proves nothing."""
        if not secrets.compare_digest(await stream.recv().read_exact(len(self._password)), self._password):
            guest.connection.close(0, b"")
            return
        if not guest.admitted:
            guest.admitted = True
            self._tasks.start(self._datagrams.pass_to_game(guest.connection, guest.number))
        await splice(*await asyncio.open_connection(LOOPBACK, self._orders.port), stream)
