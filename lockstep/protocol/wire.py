"""Messages and their bytes. docs/formats.md has the layout.

Every message may be lost, repeated or reordered. Each one states a fact or asks for something and
is sent again until it is answered, so a new connection needs no catching up.
"""

import json
import struct
from collections.abc import Sequence
from dataclasses import MISSING, asdict, astuple, dataclass, fields
from typing import Any, ClassVar

from ..core.errors import WireError
from ..core.simulation import MAX_PATCH_BYTES

PROTOCOL_VERSION = 1
MAX_MESSAGE_BYTES = MAX_PATCH_BYTES + 100
_MAGIC = b"LS"
_ENVELOPE = struct.Struct("<2sBB")


@dataclass(frozen=True)
class Hello:
    """Hello and Refusal keep their layout in every version, so that a mismatch can be explained."""

    facts: dict[str, str]  # what must be equal on both sides; "protocol" is one
    role: str
    token: str
    step_us: int
    name: str = ""
    signature: str = ""  # of this machine's arithmetic


@dataclass(frozen=True)
class Refusal:
    reason: str
    facts: dict[str, str]
    final: bool  # if not, asking again may work


@dataclass(frozen=True)
class Welcome:
    match: int
    seats: int
    seed: int
    options: dict[str, int]
    tick_limit: int
    countdown_ticks: int
    start_checksum: int
    step_us: int  # of the slower player
    token: str
    under_way: bool  # so a snapshot is needed
    tick_rate: int = 0
    follow: bool = False
    host_name: str = ""
    guest_name: str = ""


@dataclass(frozen=True)
class Pulse:
    """All that a player has to say, once a frame."""

    LAYOUT: ClassVar = struct.Struct("<HIIibBBHIIIIIB")
    match: int
    sent_ms: int
    echo_ms: int  # the newest sent_ms heard, plus how long ago that was; 0 for none
    clock: int
    advantage: int  # in quarter ticks
    flags: int
    delay: int
    epoch: int  # repairs so far; checksums count only within one
    suspect: int  # the first differing tick of that repair
    inputs_held: int
    agreed: int
    inputs_after: int
    checksums_after: int
    checksum_count: int
    body: bytes  # the checksums, then the inputs


@dataclass(frozen=True)
class Want:
    """Asks for the chunks of a snapshot, from `index` on."""

    LAYOUT: ClassVar = struct.Struct("<HH")
    match: int
    index: int
    body: bytes = b""


@dataclass(frozen=True)
class Chunk:
    LAYOUT: ClassVar = struct.Struct("<HQHH")
    match: int
    digest: int  # of the whole snapshot
    index: int
    count: int
    body: bytes


@dataclass(frozen=True)
class Follow:
    """A spectator asks for the agreed ticks after one."""

    LAYOUT: ClassVar = struct.Struct("<HI")
    match: int
    after: int
    body: bytes = b""  # for a Followable, 32 bits: the tick after which it wants patches


@dataclass(frozen=True)
class Feed:
    LAYOUT: ClassVar = struct.Struct("<HIHBb")
    match: int
    after: int
    count: int
    ending: int  # set once the feed has reached the match's last tick
    leaver: int
    body: bytes  # the checksums, then each seat's inputs


@dataclass(frozen=True)
class Patch:
    """One of the host's confirmed ticks, for a guest in follow mode or a spectator."""

    LAYOUT: ClassVar = struct.Struct("<HHI")
    match: int
    epoch: int
    tick: int
    body: bytes


Message = Hello | Refusal | Welcome | Pulse | Want | Chunk | Follow | Feed | Patch
_KINDS: tuple[Any, ...] = (Hello, Refusal, Welcome, Pulse, Want, Chunk, Follow, Feed, Patch)


def encode(message: Message) -> bytes:
    envelope = _ENVELOPE.pack(_MAGIC, PROTOCOL_VERSION, _KINDS.index(type(message)))
    if isinstance(message, Hello | Refusal | Welcome):
        return envelope + json.dumps(asdict(message)).encode()
    return envelope + message.LAYOUT.pack(*astuple(message)[:-1]) + message.body


def _fits(value: object, kind: Any) -> bool:
    if kind in (bool, int, str):
        return type(value) is kind and (not isinstance(value, int) or 0 <= value < 1 << 64)
    return isinstance(value, dict) and all(_fits(item, kind.__args__[1]) for item in value.values())


def decode(data: bytes) -> Message:
    if not _ENVELOPE.size <= len(data) <= MAX_MESSAGE_BYTES:
        raise WireError(f"{len(data)} bytes cannot be a message")
    magic, version, number = _ENVELOPE.unpack_from(data)
    if magic != _MAGIC or number >= len(_KINDS):
        raise WireError("not a lockstep message")
    kind, rest = _KINDS[number], data[_ENVELOPE.size :]
    if version != PROTOCOL_VERSION and kind not in (Hello, Refusal):
        raise WireError(f"protocol {version} is not {PROTOCOL_VERSION}")
    try:
        if hasattr(kind, "LAYOUT"):
            return kind(*kind.LAYOUT.unpack_from(rest), rest[kind.LAYOUT.size :])
        values = json.loads(rest)
        given = [field for field in fields(kind) if field.default is MISSING or field.name in values]
        if all(_fits(values[field.name], field.type) for field in given):
            return kind(**{field.name: values[field.name] for field in given})
    except (struct.error, ValueError, KeyError, TypeError, RecursionError) as error:
        raise WireError(f"a damaged {kind.__name__}") from error
    raise WireError(f"a {kind.__name__} with a field of the wrong type")


def wrapped(number: int) -> int:
    """Match numbers and epochs travel as 16 bits."""
    return number % 65536


def pack_checksums(checksums: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(checksums)}Q", *checksums)


def split_body(body: bytes, count: int) -> tuple[list[int], bytes]:
    """`count` checksums, and the bytes after them."""
    if len(body) < 8 * count:
        raise WireError("fewer checksums than announced")
    return list(struct.unpack_from(f"<{count}Q", body)), body[8 * count :]
