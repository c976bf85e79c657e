"""A guest's end: it listens on loopback, and keeps a connection to the host alive behind that port.

iroh takes 15 s to give up a dead path, and backs off for as long from a dead relay. So when the host stops answering,
this end calls it again from a new endpoint, and keeps whichever of the two connections is first to work.
"""

import asyncio
import contextlib
import time
from dataclasses import dataclass

import iroh

from .endpoint import (
    ALPN,
    LOOK_EVERY_S,
    Datagrams,
    Reporter,
    Tasks,
    bind,
    close,
    no_relay,
    relay_for,
    route_of,
    selected_path,
    send_twice,
    splice,
)
from .messages import LOOPBACK, RELAY_WAIT_S, Orders

_UNANSWERED_S = 1.0  # beyond three round trips
_CALL_EVERY_S = 1.5  # while none has been answered
_CALL_S = 8  # the life of each call, so that one on a slow link is not cut short


@dataclass
class _Line:
    endpoint: iroh.Endpoint
    connection: iroh.Connection
    asked_at: float | None = None  # when we first sent something that nothing has come after
    packets: int = 0
    round_trip_s: float = 0
    route: str | None = None

    def note_send(self) -> None:
        self.asked_at = self.asked_at or time.monotonic()

    def look(self) -> bool:
        """Returns whether it works."""
        if self.connection.close_reason():
            return False
        if path := selected_path(self.connection):
            self.route = route_of(path)
            self.round_trip_s = path.rtt_ms / 1000
            if path.stats.udp_rx_datagrams != self.packets:
                self.packets = path.stats.udp_rx_datagrams
                self.asked_at = None
        return self.asked_at is None or time.monotonic() - self.asked_at < _UNANSWERED_S + 3 * self.round_trip_s


class GuestEnd:
    def __init__(self, orders: Orders, reporter: Reporter) -> None:
        self._orders = orders
        self._reporter = reporter
        self._relay = relay_for(orders)
        self._host = iroh.SecretKey.from_bytes(bytes.fromhex(orders.key)).public()
        self._line: _Line | None = None
        self._connected = asyncio.Event()
        self._calls: set[asyncio.Task[None]] = set()
        self._tasks = Tasks()
        self._datagrams = Datagrams(self._pass_to_host)

    async def run(self) -> None:
        server = await asyncio.start_server(lambda *ends: self._tasks.start(self._carry(*ends)), LOOPBACK, 0)
        datagram_port = await self._datagrams.open(self._orders)
        self._reporter.update(relay=self._relay, port=server.sockets[0].getsockname()[1], datagram_port=datagram_port)
        try:
            await self._keep_line()
        finally:
            if self._line:
                await close(self._line.endpoint)

    def _pass_to_host(self, datagram: bytes) -> None:
        if self._line:
            self._line.note_send()
            send_twice(self._line.connection, datagram)

    async def _keep_line(self) -> None:
        began = time.monotonic()
        call_at = began
        while True:
            now = time.monotonic()
            if self._line and self._line.look():
                self._hang_up_calls()
                self._reporter.update(routes=list(filter(None, [self._line.route])))
            elif now >= call_at:
                call_at = now + _CALL_EVERY_S
                call = asyncio.create_task(self._call())
                self._calls.add(call)
                call.add_done_callback(self._calls.discard)
            if not (self._reporter.status.relay_reached or self._orders.patient) and now - began > RELAY_WAIT_S:
                raise no_relay(self._orders)
            await asyncio.sleep(LOOK_EVERY_S)

    def _hang_up_calls(self) -> None:
        for call in self._calls - {asyncio.current_task()}:
            call.cancel()

    async def _note_relay(self, endpoint: iroh.Endpoint) -> None:
        await endpoint.online()
        self._reporter.update(relay_reached=True)

    async def _call(self) -> None:
        endpoint = await bind(self._orders, [self._relay])
        noting = asyncio.create_task(self._note_relay(endpoint))
        try:
            with contextlib.suppress(iroh.IrohError, TimeoutError):
                host = iroh.EndpointAddr(self._host, self._relay, [])
                self._use(_Line(endpoint, await asyncio.wait_for(endpoint.connect(host, ALPN), _CALL_S)))
        finally:
            noting.cancel()
            if self._line is None or self._line.endpoint is not endpoint:
                self._tasks.start(close(endpoint))

    def _use(self, line: _Line) -> None:
        """Closing the old line ends its streams, and ZeroMQ then connects again by itself."""
        self._hang_up_calls()
        if self._line:
            self._line.connection.close(0, b"")
            self._tasks.start(close(self._line.endpoint))
        self._line = line
        self._tasks.start(self._datagrams.pass_to_game(line.connection))
        self._connected.set()
        self._reporter.update(relay_reached=True)

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            await asyncio.wait_for(self._connected.wait(), _CALL_S)
            line = self._line
            assert line
            line.note_send()
            stream = await line.connection.open_bi()
            await stream.send().write_all(bytes.fromhex(self._orders.password))
            await splice(reader, writer, stream, line.note_send)
