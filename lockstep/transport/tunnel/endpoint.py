"""What both ends of the tunnel do with iroh."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

import iroh

from ...core.errors import TransportError
from ..address import Address
from ..codes import RoomCode, parse_relay, relay_name
from .messages import DIRECT, LOOPBACK, MOST_DATAGRAM_BYTES, RELAY_WAIT_S, RELAYED, Orders, Status

ALPN = b"lockstep/tunnel/1"
LOOK_EVERY_S = 0.1
_CHUNK_BYTES = 1 << 16
_ADDRESS_DISCOVERY_PORT = 7842  # iroh-relay's default
_GOODBYE_S = 1
_SECOND_COPY_S = 0.008  # later, so that it has a packet of its own, and a short burst of loss spares it


class Reporter:
    """Keeps the game told."""

    def __init__(self) -> None:
        self.status = Status()

    def update(self, **changes: Any) -> None:
        status = replace(self.status, **changes)
        if status != self.status:
            self.status = status
            status.send()


class Tasks:
    """Holds on to tasks, which asyncio does not. A connection that breaks ends only its own."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(self._run(work))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    @staticmethod
    async def _run(work: Coroutine[Any, Any, None]) -> None:
        with contextlib.suppress(iroh.IrohError, OSError):
            await work


class Datagrams(asyncio.DatagramProtocol):
    """Urgent packets, between the game's loopback port and QUIC connections."""

    def __init__(self, from_game: Callable[[bytes], None]) -> None:
        self._from_game = from_game

    async def open(self, orders: Orders) -> int:
        """Returns our port, which hears only the game's."""
        self._game, _ = await asyncio.get_running_loop().create_datagram_endpoint(
            lambda: self, (LOOPBACK, 0), (LOOPBACK, orders.datagram_port)
        )
        return self._game.get_extra_info("sockname")[1]

    def datagram_received(self, data: bytes, addr: object) -> None:
        self._from_game(data)

    async def pass_to_game(self, connection: iroh.Connection, prefix: bytes = b"") -> None:
        """It drops a second copy, but not a third: the game may say the same thing again."""
        awaits_copy_of = None
        while True:
            data = await connection.read_datagram()
            is_copy = data == awaits_copy_of
            if not is_copy and len(data) <= MOST_DATAGRAM_BYTES:
                self._game.sendto(prefix + data)
            awaits_copy_of = None if is_copy else data


def _send_once(connection: iroh.Connection, data: bytes) -> None:
    with contextlib.suppress(iroh.IrohError):
        connection.send_datagram(data)


def send_twice(connection: iroh.Connection, data: bytes) -> None:
    _send_once(connection, data)
    asyncio.get_running_loop().call_later(_SECOND_COPY_S, _send_once, connection, data)


def public_relays() -> list[str]:
    return iroh.RelayMode.default_mode().relay_map().urls()


def relay_for(orders: Orders) -> str:
    """That of a room which is open already."""
    for url in orders.relays or public_relays():
        if not orders.tag or RoomCode(orders.tag, "").names(url):
            return url
    raise TransportError("that code names a public relay that is not known here; both of you should update the game")


def relay_config(url: str) -> iroh.RelayConfig:
    """Address discovery needs TLS. Asking a plain relay for it would only cost a timeout."""
    return iroh.RelayConfig(url=url, quic_port=_ADDRESS_DISCOVERY_PORT if url.startswith("https") else None)


def bound_ports(endpoint: iroh.Endpoint) -> list[int]:
    return [int(bound.rpartition(":")[2]) for bound in endpoint.bound_sockets()]


async def bind(orders: Orders, relays: list[str], key: bytes | None = None) -> iroh.Endpoint:
    """The minimal preset publishes nothing and looks nothing up, so these relays are all that it contacts."""
    relay_map = iroh.RelayMap.empty()
    for url in relays:
        relay_map.insert(relay_config(url))
    options = iroh.EndpointOptions(
        preset=iroh.preset_minimal(),
        secret_key=key,
        alpns=[ALPN] if key else [],
        relay_mode=iroh.RelayMode.custom(relay_map),
    )
    endpoint = await iroh.Endpoint.bind(options)
    if orders.public_ip:
        for bound, port in zip(endpoint.bound_sockets(), bound_ports(endpoint), strict=True):
            if bound.startswith("[") == (":" in orders.public_ip):
                await endpoint.add_external_addr(str(Address(orders.public_ip, port)))
    return endpoint


def no_relay(orders: Orders) -> TransportError:
    which = f"the relay {relay_name(orders.relays[0])} did not answer" if orders.relays else "no public relay answered"
    return TransportError(
        f"{which} within {RELAY_WAIT_S} s: this machine is not on the internet, or the relay is down or blocked. "
        "If the web works here, the cause may be a proxy, HTTPS inspection, a relay with a private certificate "
        "authority, a wrong clock, or a version of the game that is too old for the relay. "
        "Hosting and joining by address need no relay"
    )


async def reach_relay(endpoint: iroh.Endpoint, orders: Orders) -> str:
    """Returns the one that answered soonest."""
    try:
        async with asyncio.timeout(RELAY_WAIT_S):
            await endpoint.online()
            while (url := endpoint.addr().relay_url()) is None:
                await asyncio.sleep(LOOK_EVERY_S)
    except TimeoutError as error:
        raise no_relay(orders) from error
    return url


async def close(endpoint: iroh.Endpoint) -> None:
    with contextlib.suppress(TimeoutError, iroh.IrohError):
        await asyncio.wait_for(endpoint.close(), _GOODBYE_S)


async def survey(orders: Orders, reporter: Reporter) -> None:
    relays = orders.relays or public_relays()
    endpoint = await bind(orders, relays)
    relay = await reach_relay(endpoint, orders)
    addresses = endpoint.addr().direct_addresses()
    others = await _addresses_by_another(endpoint, relay) if len(relays) > 1 else None
    ports = bound_ports(endpoint)
    reporter.update(relay=relay, relay_reached=True, addresses=addresses, other_addresses=others, bound_ports=ports)
    await close(endpoint)


async def _addresses_by_another(endpoint: iroh.Endpoint, first: str) -> list[str] | None:
    """How the same socket looks from a second relay. iroh compares the two itself, but its bindings do not say."""
    await endpoint.remove_relay(first)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(RELAY_WAIT_S):
            while parse_relay(endpoint.addr().relay_url() or first) == parse_relay(first):
                await asyncio.sleep(LOOK_EVERY_S)
        return endpoint.addr().direct_addresses()
    return None


def selected_path(connection: iroh.Connection) -> iroh.PathSnapshot | None:
    return next((path for path in connection.paths() if path.is_selected), None)


def route_of(path: iroh.PathSnapshot) -> str:
    return RELAYED if path.is_relay else DIRECT


async def splice(
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    stream: iroh.BiStream,
    on_send: Callable[[], None] = lambda: None,
) -> None:
    """Copies both ways until either side ends. Each way waits for its sink, so nothing piles up here."""

    async def outward(sink: iroh.SendStream) -> None:
        while data := await reader.read(_CHUNK_BYTES):
            on_send()
            await sink.write_all(data)

    async def inward(source: iroh.RecvStream) -> None:
        while data := await source.read(_CHUNK_BYTES):
            writer.write(data)
            await writer.drain()

    ways = [asyncio.create_task(outward(stream.send())), asyncio.create_task(inward(stream.recv()))]
    try:
        await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for way in ways:
            way.cancel()
        await asyncio.gather(*ways, return_exceptions=True)
        writer.close()
    await stream.send().finish()
    await stream.recv().stop(0)
