"""Saving each race as a replay, and opening one together with its world."""

import contextlib
import itertools
import sys
import time
from pathlib import Path
from typing import BinaryIO

from lockstep import Replay, ReplayWriter, read_replay
from lockstep.timeline import Timeline

from ..backends import load_world
from ..errors import MultiverseError, WorldError
from ..files import check_writable, data_folder
from ..world.bundle import find_identity
from ..world.state import State
from ..world.world import World
from .match import Report

SUFFIX = ".mvr"


def _create(path: Path, tag: str = "") -> tuple[Path, BinaryIO]:
    """A new file, numbered if the name is taken."""
    for number in itertools.count(1):
        free = path.with_stem(path.stem + tag + (f"-{number}" if number > 1 else ""))
        with contextlib.suppress(FileExistsError):
            return free, free.open("xb")
    raise AssertionError("unreachable")


class Recorder:
    def __init__(self, world: World, wanted: Path | None) -> None:
        self._about = {"world": world.bundle.identity, "world_name": world.bundle.name}
        self._wanted, self._races = wanted, 0
        self._path = wanted or data_folder() / "replays" / f"race{SUFFIX}"
        self._writer: ReplayWriter | None = None
        check_writable(self._path, "the replay")

    def _open(self) -> tuple[Path, BinaryIO]:
        """No replay is overwritten: the wanted name gets the first race, and a file that had it steps aside."""
        if self._wanted is None:
            return _create(self._path.with_stem(time.strftime("race-%Y%m%d-%H%M%S")))
        if self._races > 1:
            return _create(self._wanted)
        if self._wanted.is_file() and self._wanted.stat().st_size:
            earlier, placeholder = _create(self._wanted, "-earlier")
            placeholder.close()
            self._wanted.replace(earlier)
            print(f"The file that was at {self._wanted} is now {earlier}", flush=True)
        return self._wanted, self._wanted.open("wb")

    def begin(self, timeline: Timeline[State]) -> None:
        self._races += 1
        try:
            self._path, file = self._open()
            self._writer = ReplayWriter(file, timeline.simulation, timeline.terms, self._about)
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
                self._writer, report.replay = None, str(self._path)
                print(f"Replay saved to {self._path}", flush=True)
        except OSError as error:
            self._give_up(error)

    @property
    def diagnosis_path(self) -> Path:
        return self._path.with_suffix(".desync.json")


def open_replay(path: Path, world_name: str | None, backend: str) -> tuple[Replay, World]:
    replay = read_replay(path)
    identity, name = replay.about.get("world", "?"), replay.about.get("world_name", "?")
    folder = world_name or find_identity(identity)
    if folder is None:
        raise WorldError(
            f"{path} needs the world '{name}' ({identity}), which is not installed; give its folder with --world"
        )
    world = load_world(folder, backend)
    if world.bundle.identity != identity:
        raise MultiverseError(
            f"{path} was raced in the world '{name}' ({identity}), "
            f"not in '{world.bundle.name}' ({world.bundle.identity})"
        )
    return replay, world
