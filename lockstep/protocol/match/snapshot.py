"""The agreed state with the log that led to it, for a repair, a returning guest or a late spectator.

The receiver pulls it in small chunks, and only as fast as they come without queueing. So the match's own
messages are not held up, and a slow receiver costs the host nothing.
"""

import math
import struct
import zlib

import xxhash

from ...core.errors import WireError
from ...core.events import pack_events, unpack_events
from ...core.simulation import S
from ...core.timeline import Timeline
from ..wire import Chunk, Want

MAX_SNAPSHOT_BYTES = 32 << 20
MOST_WANTED = 40  # chunks on their way at once
_CHUNK_BYTES = 2048
_HEADER = struct.Struct("<II")  # the tick, and the size of the events
_QUEUEING_S = 0.08


class Snapshot:
    def __init__(self, timeline: Timeline[S]) -> None:
        ledger = timeline.ledger
        self.tick = tick = ledger.agreed
        events = pack_events(ledger.events_in(0, tick))
        parts = [
            _HEADER.pack(tick, len(events)),
            struct.pack(f"<{tick + 1}Q", *ledger.checksums[: tick + 1]),
            *(ledger.span(seat, 0, tick) for seat in range(len(ledger.inputs))),
            events,
            timeline.simulation.save(timeline.referee(tick)[0]),
        ]
        self._data = zlib.compress(b"".join(parts), 1)
        self._digest = xxhash.xxh3_64_intdigest(self._data)

    def answer(self, want: Want) -> list[Chunk]:
        total = math.ceil(len(self._data) / _CHUNK_BYTES)
        places = struct.unpack_from(f"<{min(len(want.body) // 2, MOST_WANTED)}H", want.body)
        return [
            Chunk(want.match, want.epoch, self._digest, place, total, self._chunk(place))
            for place in places
            if place < total
        ]

    def _chunk(self, place: int) -> bytes:
        return self._data[place * _CHUNK_BYTES : (place + 1) * _CHUNK_BYTES]


def restore(timeline: Timeline[S], snapshot: bytes) -> None:
    """Take a snapshot's tick as agreed."""
    ledger = timeline.ledger
    simulation = timeline.simulation
    seats = len(ledger.inputs)
    try:
        data = zlib.decompressobj().decompress(snapshot, MAX_SNAPSHOT_BYTES)
        tick, events_size = _HEADER.unpack_from(data)
        checksums = struct.unpack_from(f"<{tick + 1}Q", data, _HEADER.size)
        column_size = tick * ledger.input_size
        inputs_at = _HEADER.size + 8 * len(checksums)
        events_at = inputs_at + seats * column_size
        state_at = events_at + events_size
        events = unpack_events(data[events_at:state_at], seats)
        state = simulation.load(data[state_at:])
    except (zlib.error, struct.error, ValueError) as error:
        raise WireError("a damaged snapshot") from error
    if state_at > len(data) or simulation.checksum(state) != checksums[-1]:
        raise WireError("a snapshot that does not fit")
    for seat in range(seats):
        ledger.extend(seat, 0, data[inputs_at + seat * column_size : inputs_at + (seat + 1) * column_size])
    ledger.seal(tick, events)
    if tick > ledger.agreed:
        timeline.adopt(state, checksums[ledger.agreed + 1 :])
        if timeline.followable:
            ledger.origin = tick, data[state_at:]


class Download:
    def __init__(self) -> None:
        self._digest = 0
        self._total = 1  # until the first chunk says
        self._chunks: dict[int, bytes] = {}
        self._asked_at: dict[int, float] = {}
        self._window = 1.0
        self._quickest_s = math.inf
        self._latest_s = 0.0

    @property
    def share(self) -> float:
        return len(self._chunks) / self._total

    def poll(self, match: int, epoch: int, round_trip_s: float, now: float) -> Want | None:
        patience_s = 0.3 + 2 * max(round_trip_s, min(self._latest_s, 2))
        waiting = {place: at for place, at in self._asked_at.items() if now - at < patience_s}
        if len(waiting) < len(self._asked_at):
            self._window = max(1, self._window * 0.75)
        self._asked_at = waiting
        room = int(self._window) - len(waiting)
        if room <= 0:
            return None
        wanted = [place for place in range(self._total) if place not in self._chunks and place not in waiting][:room]
        self._asked_at |= dict.fromkeys(wanted, now)
        return Want(match, epoch, struct.pack(f"<{len(wanted)}H", *wanted)) if wanted else None

    def receive(self, chunk: Chunk, now: float) -> bytes | None:
        """The whole snapshot, once this chunk completes it."""
        if not chunk.place < chunk.total <= MAX_SNAPSHOT_BYTES // _CHUNK_BYTES or len(chunk.body) > _CHUNK_BYTES:
            raise WireError("a chunk outside its snapshot")
        if (chunk.digest, chunk.total) != (self._digest, self._total):
            self._digest = chunk.digest
            self._total = chunk.total
            self._chunks = {}
        if chunk.place in self._asked_at:
            self._adjust_window(now - self._asked_at.pop(chunk.place))
        self._chunks[chunk.place] = chunk.body
        if len(self._chunks) < self._total:
            return None
        data = b"".join(self._chunks[place] for place in range(self._total))
        self._chunks = {}
        if xxhash.xxh3_64_intdigest(data) != chunk.digest:
            raise WireError("a damaged snapshot")
        return data

    def _adjust_window(self, took_s: float) -> None:
        self._latest_s = took_s
        self._quickest_s = min(self._quickest_s, took_s)
        if took_s - self._quickest_s < _QUEUEING_S:
            self._window = min(self._window + 0.5, MOST_WANTED)
        else:
            self._window = max(self._window - 0.5, 1)
