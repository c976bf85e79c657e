"""What belongs to no seat. The host stamps each event with a tick, and every peer sees it at that tick."""

import struct
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from .errors import UsageError, plain_name

MAX_EVENT_BYTES = 64
MOST_UNLOGGED_EVENTS = 32  # of one sender
_HEADER = struct.Struct("<IBbBB")  # tick, kind, seat or -1, then the sizes of the name and of the data


class EventKind(IntEnum):
    INPUT = 0  # `data` is the game's own, such as a change of weather
    AWAY = 1  # the host speaks for this seat from this tick on
    BACK = 2  # its player has it again
    LEFT = 3  # its player has gone for good
    SLOW = 4  # as AWAY, for a machine that is far too slow. Only a host with `adapts_rate` says it.


class Event(NamedTuple):
    tick: int
    kind: EventKind
    seat: int | None = None  # of an INPUT, its sender's, if the sender has one
    name: str = ""  # of whoever sent it, left or came back
    data: bytes = b""


class Inputs(tuple[bytes, ...]):
    """Each seat's input for one tick, and that tick's events."""

    events: tuple[Event, ...] = ()


def with_events(inputs: Iterable[bytes], events: Sequence[Event]) -> Inputs:
    row = Inputs(inputs)
    if events:
        row.events = tuple(events)
    return row


def check_event_data(data: object) -> None:
    if not isinstance(data, bytes) or len(data) > MAX_EVENT_BYTES:
        raise UsageError(f"an event must be bytes, and at most {MAX_EVENT_BYTES} of them, not {data!r}")


def pack_events(events: Iterable[Event]) -> bytes:
    packed = b""
    for event in events:
        name = event.name.encode()
        seat = -1 if event.seat is None else event.seat
        packed += _HEADER.pack(event.tick, event.kind, seat, len(name), len(event.data)) + name + event.data
    return packed


def unpack_events(packed: bytes, seats: int) -> list[Event]:
    """Raises ValueError for bytes that are no events."""
    events = []
    position = 0
    while position < len(packed):
        if len(packed) - position < _HEADER.size:
            raise ValueError("an event is cut short")
        tick, kind, seat, name_size, data_size = _HEADER.unpack_from(packed, position)
        name_at = position + _HEADER.size
        data_at = name_at + name_size
        position = data_at + data_size
        least_seat = -1 if kind == EventKind.INPUT else 0
        if position > len(packed) or data_size > MAX_EVENT_BYTES or not least_seat <= seat < seats:
            raise ValueError("an event has an impossible number")
        name = plain_name(packed[name_at:data_at].decode())
        events.append(Event(tick, EventKind(kind), None if seat < 0 else seat, name, packed[data_at:position]))
    return events
