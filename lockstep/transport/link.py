"""Joins a peer to a transport and a clock."""

import time
from collections.abc import Callable
from typing import Generic

from ..core.simulation import S
from ..protocol.guest import Caller
from ..protocol.peer import Peer
from .zeromq import REDIAL_S, Dialler, Transport

_GOODBYE_S = (0.25, 1.5)  # at least, at most
_LONGEST_WAIT_S = 0.05  # Ctrl-C cannot break a blocking receive on Windows


class Link(Generic[S]):
    def __init__(self, peer: Peer[S], transport: Transport, clock: Callable[[], float] = time.perf_counter) -> None:
        self.peer, self.transport, self._clock = peer, transport, clock
        self._dialled_at = clock()

    def pump(self, read_input: Callable[[], bytes]) -> bool:
        """Wait for the next packet or frame and deal with it. Returns whether there is a new frame to show."""
        peer, transport, now = self.peer, self.transport, self._clock()
        received = transport.receive(min(peer.due(now) - now, _LONGEST_WAIT_S))
        now = self._clock()
        for sender, data in received:
            peer.receive(sender, data, now)
        if isinstance(peer, Caller) and isinstance(transport, Dialler):
            # A first call gets longer: a slow link may need it for the handshake, and ZeroMQ retries by itself.
            patience = 2 * REDIAL_S if peer.heard_at is None else REDIAL_S
            if now - max(self._dialled_at, peer.heard_at or self._dialled_at) > patience:
                transport.redial()
                self._dialled_at = now
        transport.send(peer.poll(now, read_input))
        return peer.simulate(now)

    def close(self) -> None:
        """Say goodbye. Before the end of a match, this forfeits it."""
        began = self._clock()
        self.peer.leave(began)
        # ZeroMQ drops what a peer has not read when its connection closes, so the last words need time.
        while self.peer.session and (now := self._clock()) - began < _GOODBYE_S[1]:
            if now - began > _GOODBYE_S[0] and self.peer.settled(now):
                break
            self.pump(bytes)
        self.transport.close()
