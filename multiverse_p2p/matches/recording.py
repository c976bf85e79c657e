"""Saving each race as a replay, and opening one together with its world."""

import contextlib
import itertools
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from lockstep import Replay, ReplayWriter, Timeline, plain_name, read_replay

from ..system.errors import MultiverseError, WorldError
from ..system.files import check_writable, data_folder
from ..worlds.bundle import find_identity
from ..worlds.loading import open_world
from ..worlds.state import State
from ..worlds.world import AnyWorld
from .match import Report
from .view import SEAT_NAMES

SUFFIX = ".mvr"


def _shelf() -> Path:
    return data_folder() / "replays"


def list_replays() -> list[tuple[Path, float]]:
    """The player's own and the clone's, newest first, each with when it was written."""
    found = []
    for path in (*_shelf().glob(f"*{SUFFIX}"), *(Path(__file__).parents[2] / "replays").glob(f"*{SUFFIX}")):
        with contextlib.suppress(OSError):
            found.append((path, path.stat().st_mtime))
    return sorted(found, key=lambda entry: -entry[1])


def names_in(replay: Replay) -> list[str]:
    return [plain_name(replay.about.get(f"name_{seat}", "")) for seat in range(len(SEAT_NAMES))]


def _file_stem(names: Sequence[str]) -> str:
    """Only a name's plain letters and digits, which every file system takes as they are."""
    safe = [
        "_".join(re.findall("[A-Za-z0-9]+", name)) or colour for name, colour in zip(names, SEAT_NAMES, strict=True)
    ]
    return time.strftime("race-%Y%m%d-%H%M%S") + (f"-{'-vs-'.join(safe)}" if any(names) else "")


def _create(path: Path, tag: str = "") -> tuple[Path, BinaryIO]:
    """A new file, numbered if the name is taken."""
    for number in itertools.count(1):
        free = path.with_stem(path.stem + tag + (f"-{number}" if number > 1 else ""))
        with contextlib.suppress(FileExistsError):
            return free, free.open("xb")
    raise AssertionError("unreachable")


class Recorder:
    def __init__(self, world: AnyWorld, wanted: Path | None) -> None:
        self._about = {"world": world.bundle.identity, "world_name": world.bundle.name}
        self._wanted, self._races = wanted, 0
        self._path = wanted or _shelf() / f"race{SUFFIX}"
        self._writer: ReplayWriter | None = None
        check_writable(self._path, "the replay")

    def _open(self, names: Sequence[str]) -> tuple[Path, BinaryIO]:
        """No replay is overwritten: the wanted name gets the first race, and a file that had it steps aside."""
        if self._wanted is None:
            return _create(self._path.with_stem(_file_stem(names)))
        if self._races > 1:
            return _create(self._wanted)
        if self._wanted.is_file() and self._wanted.stat().st_size:
            earlier, placeholder = _create(self._wanted, "-earlier")
            placeholder.close()
            self._wanted.replace(earlier)
            print(f"The file that was at {self._wanted} is now {earlier}", flush=True)
        return self._wanted, self._wanted.open("wb")

    def begin(self, timeline: Timeline[State], names: Sequence[str]) -> None:
        self._races, names = self._races + 1, [plain_name(name) for name in names]
        about = self._about | {f"name_{seat}": name for seat, name in enumerate(names) if name}
        try:
            self._path, file = self._open(names)
            self._writer = ReplayWriter(file, timeline.simulation, timeline.terms, about)
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        """A full disk costs the replay, not the race."""
        self._writer = None
        print(f"The replay stops here: cannot write {self._path}: {error.strerror}", file=sys.stderr, flush=True)

    def update(self, timeline: Timeline[State]) -> None:
        try:
            if self._writer:
                self._writer.update(timeline.ledger)
        except OSError as error:
            self._give_up(error)

    def finish(self, timeline: Timeline[State], report: Report) -> None:
        try:
            if self._writer:
                self._writer.close(timeline.ledger, {"end_reason": report.end_reason, "winner": report.winner})
                self._writer, report.replay = None, str(self._path.absolute())
                print(f"Replay saved to {self._path}", flush=True)
        except OSError as error:
            self._give_up(error)

    @property
    def diagnosis_path(self) -> Path:
        return self._path.with_suffix(".desync.json")


def _world_of(replay: Replay) -> str:
    return f"'{replay.about.get('world_name', '?')}' ({replay.about.get('world', '?')})"


def check_world(path: Path, replay: Replay, world: AnyWorld) -> None:
    if world.bundle.identity != replay.about.get("world"):
        raise MultiverseError(
            f"{path} was raced in the world {_world_of(replay)}, not in '{world.bundle.name}' ({world.bundle.identity})"
        )


def open_replay(path: Path, world_name: str | None, backend: str, patient: bool = False) -> tuple[Replay, AnyWorld]:
    replay = read_replay(path)
    folder = world_name or find_identity(replay.about.get("world", "?"))
    if folder is None:
        raise WorldError(
            f"{path} needs the world {_world_of(replay)}, which is not installed; give its folder with --world"
        )
    world = open_world(folder, backend, patient)
    check_world(path, replay, world)
    return replay, world
