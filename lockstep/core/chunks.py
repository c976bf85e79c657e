"""The framing of a replay: a type, a length, the payload, and a CRC-32 of those three."""

import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from .errors import ReplayError

MAX_CHUNK_BYTES = 1 << 20
_START = struct.Struct("<4sI")
_CRC = struct.Struct("<I")
_MOST_BOUNDARIES = 64


def pack_chunk(kind: bytes, payload: bytes) -> bytes:
    data = _START.pack(kind, len(payload)) + payload
    return data + _CRC.pack(zlib.crc32(data))


def _starts_whole(kind: bytes, size: int, rest: bytes) -> bool:
    return 0 <= size <= len(rest) - _CRC.size and rest.startswith(pack_chunk(kind, rest[:size])[_START.size :])


def _is_whole_chunk(data: bytes) -> bool:
    if len(data) < _START.size:
        return False
    kind, size = _START.unpack_from(data)
    return _starts_whole(kind, size, data[_START.size :])


def _has_wrong_length(kind: bytes, size: int, rest: bytes, kinds: Sequence[bytes]) -> bool:
    """A length that runs past the end of the file looks like a cut.

    It is damage if a whole chunk follows, or if another length fits the CRC: one that is a bit away, or that ends
    where the file does or where another chunk begins.
    """
    boundaries = [found.start() for found in re.finditer(b"|".join(kinds), rest)][:_MOST_BOUNDARIES]
    if any(_is_whole_chunk(rest[boundary:]) for boundary in boundaries):
        return True
    sizes = [size ^ (1 << bit) for bit in range(32)]
    sizes += [boundary - _CRC.size for boundary in (*boundaries, len(rest))]
    return any(_starts_whole(kind, other, rest) for other in sizes)


def read_chunks(file: BinaryIO, kinds: Sequence[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Stops quietly at a chunk that was only partly written. `kinds` are those that a writer uses."""
    while len(start := file.read(_START.size)) == _START.size:
        kind, size = _START.unpack(start)
        if size > MAX_CHUNK_BYTES:
            raise ReplayError(f"is damaged: a chunk claims {size} bytes, and the most is {MAX_CHUNK_BYTES}")
        rest = file.read(size + _CRC.size)
        if len(rest) < size + _CRC.size:
            if not kind.isalpha():
                raise ReplayError(f"is damaged: there is no chunk at byte {file.tell() - len(rest + start)}")
            if _has_wrong_length(kind, size, rest, kinds):
                raise ReplayError(f"is damaged: the chunk at byte {file.tell() - len(rest + start)} has a wrong length")
            return
        if not _starts_whole(kind, size, rest):
            raise ReplayError(f"is damaged: the chunk that ends at byte {file.tell()} fails its CRC")
        yield kind, rest[:size]
