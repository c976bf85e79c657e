"""Joins a peer to a transport and a clock."""

import time
from collections.abc import Callable
from types import TracebackType
from typing import Generic, Self, TypeVar

from ..protocol.match.base import ReadInput
from ..protocol.room.peer import Peer
from .zeromq import Transport

P = TypeVar("P", bound=Peer)
_LAST_WORDS_S = 0.1  # ZeroMQ drops what a peer has not read when its connection closes
_LONGEST_GOODBYE_S = 4
_LONGEST_WAIT_S = 0.05  # Ctrl-C cannot break a blocking receive on Windows


class Link(Generic[P]):
    """As a context manager it says goodbye at the end, unless an error ends it."""

    def __init__(self, peer: P, transport: Transport, clock: Callable[[], float] = time.perf_counter) -> None:
        self.peer = peer
        self.transport = transport
        self._clock = clock
        self._closed = False

    def pump(self, read_input: ReadInput) -> bool:
        """Wait for the next packet or frame and deal with it. Returns whether there is a new frame to show."""
        peer = self.peer
        now = self._clock()
        received = self.transport.receive(min(peer.due(now) - now, _LONGEST_WAIT_S))
        now = self._clock()
        for sender, data in received:
            peer.receive(sender, data, now)
        if peer.wants_redial(now):
            self.transport.redial()
        self.transport.send(peer.poll(now, read_input))
        new_frame = peer.simulate(now)
        if new_frame and (match := getattr(peer, "match", None)):
            match.simulated(self._clock())
        return new_frame

    def close(self) -> None:
        """Say goodbye. Before the end of a match, this gives it up."""
        if self._closed:
            return
        began = self._clock()
        self.peer.leave(began)
        try:
            while (now := self._clock()) - began < _LONGEST_GOODBYE_S:
                if now - began > _LAST_WORDS_S and self.peer.settled(now):
                    break
                self.pump(bytes)
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Close with no goodbye, as a crash would. The host keeps a guest's seat, and its token stays good."""
        if not self._closed:
            self._closed = True
            self.transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, Exception):
            self.abandon()
        else:
            self.close()
