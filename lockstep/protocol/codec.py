"""Messages to bytes and back. Whatever `decode` returns has the types that its class declares."""

import base64
import dataclasses
import json
import struct
import typing
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from types import UnionType
from typing import Any

from ..core.errors import WireError
from ..core.events import pack_events, unpack_events
from ..core.ledger import Ledger
from . import wire
from .wire import Message

MAX_MESSAGE_BYTES = 60 << 10
_MOST_LOG_EVENTS = 64  # in one message
_MAGIC = b"LS"
_ENVELOPE = struct.Struct("<2sBB")  # the magic, the protocol and the kind
_REIGN = struct.Struct("<H")
_REIGNLESS = frozenset(typing.get_args(wire.Reignless))


def _layout(kind: Any) -> struct.Struct:
    *fields, _body = typing.get_type_hints(kind, include_extras=True).values()
    return struct.Struct("<" + "".join(typing.get_args(field)[1] for field in fields))


_KINDS: tuple[Any, ...] = (
    *(wire.Hello, wire.Refusal, wire.Welcome, wire.Dismissal, wire.Bulletin, wire.Wishes, wire.Fixture, wire.Verdict),
    *(wire.Beat, wire.Pulse, wire.Reply, wire.Want, wire.Chunk, wire.Patch),
    *(wire.Knock, wire.Ballot, wire.Canvass, wire.Proclamation),
    *(wire.Request, wire.Offer, wire.Fetch, wire.Piece),
    wire.Receipt,
)
_LAYOUTS: dict[Any, struct.Struct] = {kind: _layout(kind) for kind in _KINDS if issubclass(kind, tuple)}
_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}


def _jsonable(value: object) -> object:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else vars(value)


def encode(message: Message, reign: int = 0) -> bytes:
    kind = type(message)
    envelope = _ENVELOPE.pack(_MAGIC, wire.PROTOCOL_VERSION, _NUMBERS[kind])
    if kind not in _REIGNLESS:
        envelope += _REIGN.pack(reign)
    if isinstance(message, tuple):
        return envelope + _LAYOUTS[kind].pack(*message[:-1]) + message.body
    return envelope + json.dumps(message, default=_jsonable, separators=(",", ":")).encode()


def _exactly(kind: Any, value: Any) -> Any:
    if type(value) is not kind or (kind is int and not 0 <= value < 1 << 64):
        raise TypeError(f"not {kind.__name__}")
    return value


@cache
def _reader(kind: Any) -> Callable[[Any], Any]:
    """Makes a value of this type from what JSON gave, or raises."""
    if isinstance(kind, UnionType):
        present = _reader(typing.get_args(kind)[0])
        return lambda value: None if value is None else present(value)
    if typing.get_origin(kind) is tuple:
        element = _reader(typing.get_args(kind)[0])
        return lambda value: tuple(map(element, _exactly(list, value)))
    if typing.get_origin(kind) is dict:
        entry = _reader(typing.get_args(kind)[1])
        return lambda value: {key: entry(item) for key, item in _exactly(dict, value).items()}
    if kind is bytes:
        return lambda value: base64.b64decode(_exactly(str, value), validate=True)
    if issubclass(kind, IntEnum):
        return lambda value: kind(_exactly(int, value))
    if not dataclasses.is_dataclass(kind):
        return lambda value: _exactly(kind, value)
    make: Any = kind
    readers = {name: _reader(hint) for name, hint in typing.get_type_hints(kind).items()}
    return lambda value: make(
        **{key: readers[key](item) for key, item in _exactly(dict, value).items() if key in readers}
    )


def decode(data: bytes) -> Message:
    return decode_with_reign(data)[0]


def decode_with_reign(data: bytes) -> tuple[Message, int | None]:
    if not _ENVELOPE.size <= len(data) <= MAX_MESSAGE_BYTES:
        raise WireError(f"{len(data)} bytes cannot be a message")
    magic, version, number = _ENVELOPE.unpack_from(data)
    if magic != _MAGIC or number >= len(_KINDS):
        raise WireError("not a lockstep message")
    kind = _KINDS[number]
    if version != wire.PROTOCOL_VERSION and kind not in (wire.Hello, wire.Refusal):
        raise WireError(f"protocol {version} is not {wire.PROTOCOL_VERSION}")
    try:
        reign = None if kind in _REIGNLESS else _REIGN.unpack_from(data, _ENVELOPE.size)[0]
        start = _ENVELOPE.size + (0 if reign is None else _REIGN.size)
        if layout := _LAYOUTS.get(kind):
            return kind(*layout.unpack_from(data, start), data[start + layout.size :]), reign
        return _reader(kind)(json.loads(data[start:])), reign
    except (struct.error, ValueError, TypeError, RecursionError) as error:
        raise WireError(f"a damaged {kind.__name__}") from error


def pack_log(ledger: Ledger, after: int, through: int) -> bytes:
    """What is known of at most 255 ticks: a count of sealed ticks and of each seat's, the inputs, the events."""
    size = ledger.input_size
    events = ledger.events_in(after, through)
    if len(events) > _MOST_LOG_EVENTS:
        through = events[_MOST_LOG_EVENTS].tick - 1
    sealed = max(after, min(ledger.sealed, through))
    columns = [known[after * size : through * size] for known in ledger.inputs]
    counts = bytes([sealed - after, *[len(column) // size for column in columns]])
    return b"".join([counts, *columns, pack_events(ledger.events_in(after, sealed))])


def merge_log(ledger: Ledger, after: int, packed: bytes) -> bytes:
    """Add what `pack_log` made to a ledger that is complete up to `after`. Returns its counts."""
    seats = len(ledger.inputs)
    size = ledger.input_size
    counts = packed[: 1 + seats]
    events_at = 1 + seats + sum(counts[1:]) * size
    if events_at > len(packed):
        raise WireError("a log that is cut short")
    try:
        events = unpack_events(packed[events_at:], seats)
    except ValueError as error:
        raise WireError("a log with a broken event") from error
    position = 1 + seats
    for seat in range(seats):
        end = position + counts[1 + seat] * size
        ledger.extend(seat, after, packed[position:end])
        position = end
    ledger.seal(after + counts[0], events)
    return counts
