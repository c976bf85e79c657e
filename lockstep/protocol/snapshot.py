"""A state with the ledger that led to it, for a repair, a returning guest or a late spectator.

The receiver pulls it in chunks, so a slow one costs the host nothing.
"""

import struct
import zlib

import xxhash

from ..core.errors import WireError
from ..core.simulation import S
from ..core.timeline import Timeline
from .wire import Chunk, Want, pack_checksums, split_body

MAX_SNAPSHOT_BYTES = 32 << 20
_CHUNK_BYTES, _WINDOW = 16_384, 8
_RETRY_S = 0.5


class Snapshot:
    def __init__(self, timeline: Timeline[S], tick: int, state: S) -> None:
        ledger = timeline.ledger
        header = struct.pack(f"<{1 + len(ledger.inputs)}I", tick, *map(len, ledger.inputs))
        log = pack_checksums(ledger.checksums[: tick + 1]) + b"".join(ledger.inputs)
        self.tick, self._data = tick, zlib.compress(header + log + timeline.simulation.save(state), 1)
        self._digest = xxhash.xxh3_64_intdigest(self._data)

    def answer(self, want: Want) -> list[Chunk]:
        count = -(-len(self._data) // _CHUNK_BYTES)
        return [
            Chunk(want.match, self._digest, i, count, self._data[i * _CHUNK_BYTES : (i + 1) * _CHUNK_BYTES])
            for i in range(want.index, min(want.index + _WINDOW, count))
        ]


class Download:
    def __init__(self, match: int) -> None:
        self._match, self._digest = match, 0
        self._chunks: dict[int, bytes] = {}
        self._asked_until, self._retry_at = 0, float("-inf")

    def poll(self, now: float) -> list[Want]:
        missing = next(i for i in range(len(self._chunks) + 1) if i not in self._chunks)
        if missing < self._asked_until and now < self._retry_at:
            return []
        self._asked_until, self._retry_at = missing + _WINDOW, now + _RETRY_S
        return [Want(self._match, missing)]

    def receive(self, chunk: Chunk, now: float) -> bytes | None:
        """The whole snapshot, once this chunk completes it."""
        if not chunk.index < chunk.count <= MAX_SNAPSHOT_BYTES // _CHUNK_BYTES:
            raise WireError("a chunk outside its snapshot")
        if chunk.digest != self._digest:
            self._digest, self._chunks = chunk.digest, {}
        self._chunks[chunk.index], self._retry_at = chunk.body, now + _RETRY_S
        if any(i not in self._chunks for i in range(chunk.count)):
            return None
        data, self._chunks = b"".join(self._chunks[i] for i in range(chunk.count)), {}
        if xxhash.xxh3_64_intdigest(data) != chunk.digest:
            raise WireError("a damaged snapshot")
        return data


def restore(timeline: Timeline[S], snapshot: bytes, least_tick: int = 0) -> None:
    """Take a snapshot's tick as agreed. One from before `least_tick` is a stale one, and refused."""
    ledger, simulation = timeline.ledger, timeline.simulation
    header = struct.Struct(f"<{1 + len(ledger.inputs)}I")
    try:
        data = zlib.decompressobj().decompress(snapshot, MAX_SNAPSHOT_BYTES)
        tick, *sizes = header.unpack_from(data)
        checksums, data = split_body(data[header.size :], tick + 1)
        state = simulation.load(data[sum(sizes) :])
    except (zlib.error, struct.error, ValueError) as error:
        raise WireError("a damaged snapshot") from error
    inputs_fit = all(size % ledger.input_size == 0 and size >= tick * ledger.input_size for size in sizes)
    if tick < least_tick or not inputs_fit or sum(sizes) > len(data) or simulation.checksum(state) != checksums[-1]:
        raise WireError("a snapshot that does not fit")
    for seat, size in enumerate(sizes):
        ledger.extend(seat, 0, data[:size])
        data = data[size:]
    if tick > ledger.agreed:
        timeline.adopt(state, checksums[ledger.agreed + 1 :])
        timeline.agree(tick)
        if timeline.followable:
            ledger.origin = tick, simulation.save(state)
