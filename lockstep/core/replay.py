"""Replays: the agreed part of a ledger, appended to a file as the match goes. docs/formats.md has the layout."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from .chunks import MAX_CHUNK_BYTES, pack_chunk, read_chunks
from .errors import ReplayError, plain
from .events import Event, pack_events, unpack_events, with_events
from .ledger import Ledger
from .simulation import Followable, S, Simulation, configure
from .terms import Terms

FORMAT_VERSION = 2
_MARKED_VERSION = 4  # laid out as 2 is. It is not 3, which one flipped bit would make of either of the others.
_MAGIC = b"LOCKSTEP"
_PREAMBLE = struct.Struct("<8sH")
_WORD = struct.Struct("<I")
_HEAD = b"HEAD"
_DOCUMENT = b"DOCU"
_EVENTS = b"EVNT"
_TICKS = b"TICK"
_PATCH = b"DIFF"
_FROM = b"FROM"
_MORE = b"MORE"  # the beginning of the next chunk's payload, which is too long for one
_END = b"ENDS"
_CHUNK_TICKS = 15  # a crash loses no more than this
_LONGEST_CHUNK_TICKS = 256


class ReplayWriter:
    def __init__(self, file: BinaryIO, simulation: Simulation[S], terms: Terms, about: dict[str, str]) -> None:
        simulation = configure(simulation, terms)
        self._file = file
        self._written = 0
        self._patched = isinstance(simulation, Followable)
        head = {
            "seats": simulation.seats,
            "input_size": simulation.input_size,
            "tick_rate": simulation.tick_rate,
            "seed": terms.seed,
            "options": terms.options,
            "document_size": len(terms.document),
            "about": about,
        }
        file.write(_PREAMBLE.pack(_MAGIC, FORMAT_VERSION))
        self._write(_HEAD, json.dumps(head).encode())
        if terms.document:
            self._write(_DOCUMENT, terms.document)

    def shut_out_old_readers(self) -> None:
        """For a match with events or options that the game did not know while lockstep read only versions 1 and 2.

        Such a reader then says to update, and not that the replay differs. A pipe cannot be marked.
        """
        if self._file.seekable():
            end = self._file.tell()
            self._file.seek(0)
            self._file.write(_PREAMBLE.pack(_MAGIC, _MARKED_VERSION))
            self._file.seek(end)

    def _write(self, kind: bytes, payload: bytes) -> None:
        starts = range(0, len(payload) or 1, MAX_CHUNK_BYTES)
        for start in starts:
            part = payload[start : start + MAX_CHUNK_BYTES]
            self._file.write(pack_chunk(kind if start == starts[-1] else _MORE, part))
        self._file.flush()

    def update(self, ledger: Ledger, least_ticks: int = _CHUNK_TICKS) -> None:
        """Append the newly agreed ticks. Nothing else is written, so a repair never has to take anything back."""
        if ledger.origin and not self._written:
            self._written, state = ledger.origin
            self._write(_FROM, _WORD.pack(self._written) + state)
        while ledger.agreed - self._written >= max(least_ticks, 1):
            through = min(ledger.agreed, self._written + _LONGEST_CHUNK_TICKS)
            ticks = range(self._written + 1, through + 1)
            if events := ledger.events_in(self._written, through):
                self._write(_EVENTS, pack_events(events))
            if self._patched:
                for tick in ticks:
                    self._write(_PATCH, ledger.patches[tick])
            records = (b"".join(ledger.at(tick)) + _WORD.pack(ledger.checksums[tick] & 0xFFFF_FFFF) for tick in ticks)
            self._write(_TICKS, b"".join(records))
            self._written = through

    def close(self, ledger: Ledger, outcome: dict[str, Any]) -> None:
        with self._file:
            self.update(ledger, 1)
            self._write(_END, json.dumps({"ticks": self._written, **outcome}).encode())

    def abandon(self, ledger: Ledger) -> None:
        """Keep what was agreed, with no ending: the match goes on without us."""
        with self._file:
            self.update(ledger, 1)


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
    events: Mapping[int, Sequence[Event]] = field(default_factory=dict)  # by tick
    # The simulation that was last given, and what these terms made of it.
    _configured: list[Any] = field(default_factory=list, init=False, repr=False, compare=False)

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

    def configure(self, simulation: Simulation[S]) -> Simulation[S]:
        """The simulation with this replay's seats and document."""
        if self._configured and any(simulation is known for known in self._configured):
            return self._configured[1]
        try:
            configured = configure(simulation, self.terms)
        except ValueError as error:
            raise ReplayError(f"the replay does not suit this game: {error}") from error
        if (self.seats, self.input_size) != (configured.seats, configured.input_size):
            raise ReplayError(f"the replay has {self.seats} seats with {self.input_size}-byte inputs, unlike this game")
        self._configured[:] = simulation, configured
        return configured

    def start(self, simulation: Simulation[S]) -> S:
        simulation = self.configure(simulation)
        try:
            if self.origin:
                return simulation.load(self.origin[1])
            return simulation.start(self.terms.seed, self.terms.options)
        except ValueError as error:
            raise ReplayError(f"the replay's header is damaged: {error}") from error

    def advance(self, simulation: Simulation[S], state: S, tick: int) -> S:
        """This tick's state from the one before it, checked against the recording."""
        simulation = self.configure(simulation)
        seats_inputs, recorded = self._record(tick)
        inputs = with_events(seats_inputs, self.events.get(tick, ()))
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
        state = self.start(simulation)
        yield state
        for tick in range(self.first + 1, self.ticks + 1):
            state = self.advance(simulation, state, tick)
            yield state


def _read_version(file: BinaryIO) -> int:
    preamble = file.read(_PREAMBLE.size)
    if len(preamble) < _PREAMBLE.size or not preamble.startswith(_MAGIC):
        raise ReplayError("is not a replay" if preamble else "is empty")
    version = _PREAMBLE.unpack(preamble)[1]
    if version not in (1, FORMAT_VERSION, _MARKED_VERSION):
        raise ReplayError(f"has format version {version}, and this program reads 1, 2 and 4; update it")
    return version


def _whole_chunks(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    parts = []
    for kind, payload in read_chunks(file, (_DOCUMENT, _EVENTS, _TICKS, _PATCH, _FROM, _MORE, _END)):
        parts.append(payload)
        if kind != _MORE:
            yield kind, b"".join(parts)
            parts = []


def _parse(file: BinaryIO) -> Replay:
    version = _read_version(file)
    chunks = _whole_chunks(file)
    kind, payload = next(chunks, (b"", b""))
    if kind != _HEAD:
        raise ReplayError("is damaged: it has no header")
    head = json.loads(payload)
    seats = head["seats"]
    size = head["input_size"]
    if not all(type(number) is int and 0 < number < 256 for number in (seats, size)):
        raise ReplayError("is damaged: its header has an impossible number")
    document = b""
    records = bytearray()
    patches: list[bytes] = []
    events: dict[int, list[Event]] = {}
    origin = None
    outcome = None
    for kind, payload in chunks:
        if kind == _TICKS and len(payload) % (seats * size + _WORD.size) == 0:
            records += payload
        elif kind == _EVENTS:
            for event in unpack_events(payload, seats):
                events.setdefault(event.tick, []).append(event)
        elif kind == _DOCUMENT:
            document = payload
        elif kind == _PATCH:
            patches.append(payload)
        elif kind == _FROM and len(payload) > _WORD.size and not records:
            origin = _WORD.unpack_from(payload)[0], payload[_WORD.size :]
        elif kind == _END:
            outcome = dict(json.loads(payload))
            break
        elif not kind[:1].islower():  # as in PNG, a lower-case chunk is safe to skip
            raise ReplayError(f"has a chunk that this program cannot read ({plain(kind.decode('latin-1'))})")
    if version > 1 and len(document) != head["document_size"]:
        raise ReplayError("is damaged: it was cut short inside its header")
    terms = Terms(head["seed"], dict(head["options"]), seats=seats, document=document)
    about = {key: plain(value) for key, value in dict(head["about"]).items()}
    replay = Replay(seats, size, terms, about, bytes(records), outcome, patches, origin, events)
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
        raise ReplayError(f"{path} is damaged: its header, events or ending cannot be read") from error
    except ReplayError as error:
        raise ReplayError(f"{path} {error}") from None
