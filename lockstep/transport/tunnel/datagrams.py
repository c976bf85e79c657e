"""The game's side of the way that urgent packets take: UDP on loopback, to and from its tunnel's process."""

import contextlib
import socket
from collections.abc import Iterator

from .messages import LOOPBACK, MOST_DATAGRAM_BYTES

_MOST_READS = 256  # in one call, so that a flood cannot starve the game


class DatagramPort:
    def __init__(self) -> None:
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind((LOOPBACK, 0))
        self.socket.setblocking(False)
        self.port: int = self.socket.getsockname()[1]
        self.tunnel_port = 0  # what comes from any other is dropped

    def send(self, data: bytes) -> bool:
        """Whether it fitted, and was queued."""
        if self.tunnel_port and len(data) <= MOST_DATAGRAM_BYTES:
            with contextlib.suppress(OSError):
                return bool(self.socket.sendto(data, (LOOPBACK, self.tunnel_port)))
        return False

    def drain(self) -> Iterator[bytes]:
        with contextlib.suppress(OSError):
            for _ in range(_MOST_READS):
                data, source = self.socket.recvfrom(2 * MOST_DATAGRAM_BYTES)
                if source == (LOOPBACK, self.tunnel_port):
                    yield data

    def close(self) -> None:
        self.socket.close()
