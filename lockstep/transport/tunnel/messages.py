"""What the game and its tunnel's process tell each other, as one JSON object a line."""

import contextlib
import json
from dataclasses import asdict, dataclass, field

LOOPBACK = "127.0.0.1"
MOST_DATAGRAM_BYTES = 1000  # QUIC's smallest packet has room for this
CONNECTION_NUMBER_BYTES = 4  # before each datagram between a host and its tunnel
DIRECT = "direct"
RELAYED = "relay"
RELAY_WAIT_S = 6  # where UDP is blocked, iroh spends 3 s of it on learning that


@dataclass(frozen=True)
class Orders:
    """Sent once. The process ends when its standard input does."""

    role: str  # host, guest or survey
    relays: list[str]  # empty for the public ones
    key: str = ""  # these two in hexadecimal
    password: str = ""
    port: int = 0  # the room's, for a host
    datagram_port: int = 0  # the game's
    tag: str = ""  # of the code, if there is one already
    public_ip: str | None = None  # for a relay that cannot tell it
    patient: bool = False  # its room is under way, so it keeps to that room's relay and never gives it up


@dataclass(frozen=True)
class Status:
    """Sent whenever it changes."""

    relay: str | None = None  # once it is chosen
    relay_reached: bool = False  # ever
    port: int = 0  # where a guest dials
    datagram_port: int = 0  # the tunnel's
    routes: list[str] = field(default_factory=list)  # one for each connection
    addresses: list[str] = field(default_factory=list)  # a survey's: where others may reach this machine
    other_addresses: list[str] | None = None  # the same, as a second relay saw it; None if none did
    bound_ports: list[int] = field(default_factory=list)
    failure: str | None = None

    def send(self) -> None:
        with contextlib.suppress(OSError):  # the game has gone, and so will we
            print(json.dumps(asdict(self)), flush=True)
