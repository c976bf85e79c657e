"""Replay files: typed chunks, appended as the match goes. docs/formats.md has the layout."""

import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from .errors import ReplayError, plain
from .ledger import Ledger
from .simulation import Followable, S, Simulation, Terms

FORMAT_VERSION = 1
MAX_CHUNK_BYTES = 1 << 20
_MAGIC = b"LOCKSTEP"
_PREAMBLE, _CHUNK, _WORD = struct.Struct("<8sH"), struct.Struct("<4sI"), struct.Struct("<I")
_HEAD, _TICKS, _END = b"HEAD", b"TICK", b"ENDS"
_PATCH, _FROM = b"DIFF", b"FROM"
_CHUNK_TICKS = 15  # a crash loses no more than this
_LONGEST_CHUNK_TICKS = 1024


class ReplayWriter:
    def __init__(self, file: BinaryIO, simulation: Simulation[S], terms: Terms, about: dict[str, str]) -> None:
        self._file, self._written, self._patched = file, 0, isinstance(simulation, Followable)
        file.write(_PREAMBLE.pack(_MAGIC, FORMAT_VERSION))
        shape = {"seats": simulation.seats, "input_size": simulation.input_size, "tick_rate": simulation.tick_rate}
        self._chunk(_HEAD, json.dumps({**shape, "seed": terms.seed, "options": terms.options, "about": about}).encode())

    def _chunk(self, kind: bytes, payload: bytes) -> None:
        data = _CHUNK.pack(kind, len(payload)) + payload
        self._file.write(data + _WORD.pack(zlib.crc32(data)))
        self._file.flush()

    def update(self, ledger: Ledger, least_ticks: int = _CHUNK_TICKS) -> None:
        """Append the newly agreed ticks. Nothing else is written, so a repair never has to take anything back."""
        if ledger.origin and not self._written:
            self._written, state = ledger.origin
            self._chunk(_FROM, _WORD.pack(self._written) + state)
        while ledger.agreed - self._written >= least_ticks:
            ticks = range(self._written + 1, min(ledger.agreed, self._written + _LONGEST_CHUNK_TICKS) + 1)
            for tick in ticks if self._patched else ():
                self._chunk(_PATCH, ledger.patches[tick])
            self._chunk(
                _TICKS, b"".join(b"".join(ledger.at(t)) + _WORD.pack(ledger.checksums[t] & 0xFFFF_FFFF) for t in ticks)
            )
            self._written = ticks[-1]

    def close(self, ledger: Ledger, outcome: dict[str, Any]) -> None:
        with self._file:
            self.update(ledger, 1)
            self._chunk(_END, json.dumps({"ticks": self._written, **outcome}).encode())


@dataclass(frozen=True)
class Replay:
    seats: int
    input_size: int
    terms: Terms
    about: dict[str, str]
    records: bytes
    outcome: dict[str, Any] | None  # None if the file was cut short
    patches: Sequence[bytes] = ()  # one a tick, of a Followable
    origin: tuple[int, bytes] | None = None

    @property
    def _record_size(self) -> int:
        return self.seats * self.input_size + _WORD.size

    @property
    def first(self) -> int:
        """The tick that it starts from: 0, unless it is of a Followable that was joined late."""
        return self.origin[0] if self.origin else 0

    @property
    def ticks(self) -> int:
        """The last tick."""
        return self.first + len(self.records) // self._record_size

    def _record(self, tick: int) -> tuple[list[bytes], int]:
        layout = "<" + f"{self.input_size}s" * self.seats + "I"
        *inputs, checksum = struct.unpack_from(layout, self.records, (tick - 1 - self.first) * self._record_size)
        return inputs, checksum

    def inputs(self, tick: int) -> list[bytes]:
        """Those that led to this tick."""
        return self._record(tick)[0]

    def start(self, simulation: Simulation[S]) -> S:
        if (self.seats, self.input_size) != (simulation.seats, simulation.input_size):
            raise ReplayError(f"the replay has {self.seats} seats with {self.input_size}-byte inputs, unlike this game")
        try:
            return (
                simulation.load(self.origin[1])
                if self.origin
                else simulation.start(self.terms.seed, self.terms.options)
            )
        except ValueError as error:
            raise ReplayError(f"the replay's header is damaged: {error}") from error

    def advance(self, simulation: Simulation[S], state: S, tick: int) -> S:
        """This tick's state from the one before it, checked against the recording."""
        inputs, recorded = self._record(tick)
        if self.patches and isinstance(simulation, Followable):
            try:
                state = simulation.patched(state, inputs, self.patches[tick - 1 - self.first])
            except ValueError as error:
                raise ReplayError(f"the replay is damaged at tick {tick}: it has {error}") from error
        else:
            state = simulation.step(state, inputs)
        if (found := simulation.checksum(state) & 0xFFFF_FFFF) != recorded:
            raise ReplayError(
                f"the replay differs at tick {tick}: it has checksum {recorded:08x}, this run {found:08x}"
            )
        return state

    def states(self, simulation: Simulation[S]) -> Iterator[S]:
        """The first state and then each tick's."""
        yield (state := self.start(simulation))
        for tick in range(self.first + 1, self.ticks + 1):
            yield (state := self.advance(simulation, state, tick))


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Stops quietly at a chunk that was only partly written."""
    while len(start := file.read(_CHUNK.size)) == _CHUNK.size:
        kind, size = _CHUNK.unpack(start)
        if size > MAX_CHUNK_BYTES:
            raise ReplayError(f"is damaged: a chunk claims {size} bytes, and the most is {MAX_CHUNK_BYTES}")
        payload, check = file.read(size), file.read(_WORD.size)
        if len(check) < _WORD.size:
            return
        if _WORD.pack(zlib.crc32(start + payload)) != check:
            raise ReplayError(f"is damaged: the chunk that ends at byte {file.tell()} fails its CRC")
        yield kind, payload


def _parse(file: BinaryIO) -> Replay:
    preamble = file.read(_PREAMBLE.size)
    if len(preamble) < _PREAMBLE.size or not preamble.startswith(_MAGIC):
        raise ReplayError("is not a replay" if preamble else "is empty")
    if (version := _PREAMBLE.unpack(preamble)[1]) != FORMAT_VERSION:
        raise ReplayError(f"has format version {version}, and this program reads {FORMAT_VERSION}; update it")
    chunks = _chunks(file)
    kind, payload = next(chunks, (b"", b""))
    if kind != _HEAD:
        raise ReplayError("is damaged: it has no header")
    head = json.loads(payload)
    seats, size, seed, options = head["seats"], head["input_size"], head["seed"], dict(head["options"])
    if any(type(number) is not int for number in (seats, size, seed, *options.values())) or not (
        0 < seats < 256 and 0 < size < 256
    ):
        raise ReplayError("is damaged: its header has an impossible number")
    records, patches, origin, outcome = bytearray(), list[bytes](), None, None
    for kind, payload in chunks:
        if kind == _TICKS and len(payload) % (seats * size + _WORD.size) == 0:
            records += payload
        elif kind == _PATCH:
            patches.append(payload)
        elif kind == _FROM and len(payload) > _WORD.size and not records:
            origin = _WORD.unpack_from(payload)[0], payload[_WORD.size :]
        elif kind == _END:
            outcome = dict(json.loads(payload))
            break
        elif not kind[:1].islower():  # as in PNG, a lower-case chunk is safe to skip
            raise ReplayError(f"has a chunk that this program cannot read ({plain(kind.decode('latin-1'))})")
    about = {key: plain(value) for key, value in dict(head["about"]).items()}
    replay = Replay(seats, size, Terms(seed, options), about, bytes(records), outcome, patches, origin)
    if 0 < len(patches) < replay.ticks - replay.first:
        raise ReplayError("is damaged: some of its ticks have no picture")
    if outcome is not None and outcome["ticks"] != replay.ticks:
        raise ReplayError(f"is damaged: it claims {plain(outcome['ticks'])} ticks and holds {replay.ticks}")
    return replay


def read_replay(path: Path) -> Replay:
    try:
        with path.open("rb") as file:
            return _parse(file)
    except OSError as error:
        raise ReplayError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ReplayError(f"{path} is damaged: its header or ending cannot be read") from error
    except ReplayError as error:
        raise ReplayError(f"{path} {error}") from None
