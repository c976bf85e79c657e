"""A Roommate's transport: the doors that it listens at, and its calls to other doors, as they come and go."""

import contextlib
import time
from collections.abc import Iterable
from typing import Any

import zmq

from ..core.errors import TransportError
from ..protocol.room.peer import Packet
from ..protocol.succession.calls import contact_of
from ..protocol.succession.roommate import Roommate
from .address import Address
from .ways import ways_of
from .zeromq import Dialler, Listener, Transport

_RETRY_S = 1  # of a door that cannot be opened; the old host may still have the room's port
_MOST_CALLERS = 1024


class Switchboard(Transport):
    def __init__(self, peer: Roommate[Any], first: Listener | Dialler) -> None:
        """It takes over `first`: the room's listener, or the dialler that leads to it, with its tunnel."""
        super().__init__()
        self._peer = peer
        self._first = first
        self._ways = ways_of(first)
        peer.doors_are_sure = self._ways.has_relay
        self._front_door = first if isinstance(first, Listener) else None
        self._door: Listener | None = None
        self._diallers: dict[bytes, Dialler] = {b"": first} if isinstance(first, Dialler) else {}
        self._dials: dict[bytes, int] = {}  # by route, even one that could not be dialled
        self._doors_by_caller: dict[bytes, Listener] = {}
        self._retry_at = 0.0

    @property
    def address(self) -> Address | None:
        """Where a newcomer finds this machine, in a room that is reached by address."""
        door = self._front_door or self._door
        return door.address if door and not self._ways.front_door_moves else None

    @property
    def routes(self) -> tuple[str, ...] | None:
        if not self._ways.front_door_moves:
            return None
        route = self._peer.route
        in_use = [self._diallers[route]] if route in self._diallers else self._doors
        found: list[str] = []
        for transport in in_use:
            try:
                found += transport.routes or ()
            except TransportError:
                if transport is self._first:
                    raise
        return tuple(sorted(found))

    @property
    def _doors(self) -> list[Listener]:
        return [door for door in (self._front_door, self._door) if door]

    def receive(self, timeout_s: float) -> list[tuple[bytes, bytes]]:
        self._tend_doors()
        self._poller = zmq.Poller()
        for transport in (*self._doors, *self._diallers.values()):
            transport.share_poller(self._poller)
        self._wait(timeout_s)
        received = [(route, data) for route, dialler in self._diallers.items() for _, data in dialler.receive(0)]
        if len(self._doors_by_caller) > _MOST_CALLERS:
            self._doors_by_caller.clear()
        for door in self._doors:
            for caller, data in door.receive(0):
                self._doors_by_caller[caller] = door
                received.append((caller, data))
        return received

    def send(self, packets: Iterable[Packet]) -> None:
        self._tend_calls()
        for packet in packets:
            transport = self._diallers.get(packet.to) or self._doors_by_caller.get(packet.to)
            if transport:
                before = transport.bytes_sent
                transport.send([packet])
                self.bytes_sent += transport.bytes_sent - before

    def _send_on(self, to: bytes, lane: int, data: bytes) -> bool:
        """It has no socket of its own."""
        return False

    def _tend_calls(self) -> None:
        calls = self._peer.calls
        if calls == self._dials:
            return
        for route in self._diallers.keys() - calls.keys():
            self._diallers.pop(route).hang_up()
        for route, dials in calls.items():
            with contextlib.suppress(TransportError):  # to the protocol, it is a door that does not answer
                if route not in self._diallers and self._dials.get(route) != dials:
                    self._diallers[route] = self._ways.dial(contact_of(route) or "")
                elif self._dials.get(route, dials) != dials:
                    self._diallers[route].redial()
        self._dials = calls

    def _tend_doors(self) -> None:
        peer = self._peer
        if self._front_door and not peer.keeps_front_door:
            self._shut(self._front_door)
            self._front_door = None
        peer.set_contact(self._ways.contact_of(self._door) if self._door else "")
        if time.perf_counter() < self._retry_at:
            return
        try:
            if peer.keeps_front_door and self._front_door is None:
                self._front_door = self._ways.open_front_door(peer.knows, self._door)
            if self._door is None and self._needs_door() and peer.route in self._diallers:
                self._door = self._ways.open_door(peer.knows, self._diallers[peer.route])
        except TransportError:
            self._retry_at = time.perf_counter() + _RETRY_S

    def _needs_door(self) -> bool:
        peer = self._peer
        own = peer.room.member(peer.member) if peer.room else None
        return peer.wants_door and own is not None and (own.wants_seat or not self._ways.front_door_moves)

    def _shut(self, door: Listener) -> None:
        self._doors_by_caller = {caller: at for caller, at in self._doors_by_caller.items() if at is not door}
        door.hang_up()

    def close(self) -> None:
        """Only the lines that carry a goodbye are given time to deliver it."""
        for route, dialler in self._diallers.items():
            if route == self._peer.route:
                dialler.close()
            dialler.hang_up()
        for door in self._doors:
            door.close()
        super().close()
