"""Saving each race as a replay, and opening one together with its world."""

import contextlib
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from lockstep import EventKind, Replay, ReplayWriter, Timeline, plain_name, read_replay

from ...system.errors import MultiverseError, WorldError
from ...system.files import check_writable, data_folder, listed_by_suffix, numbered, set_aside
from ...worlds.bundle import find_identity
from ...worlds.changes import unpack_changes
from ...worlds.loading import model_facts, open_world
from ...worlds.own.finding import MODEL, offered_as
from ...worlds.race import rules_in
from ...worlds.state import State
from ...worlds.world import AnyWorld
from ..facts.events import Announce, EarlierFileMoved, ReplayNotWritten, ReplaySaved
from ..facts.names import SEAT_NAMES
from ..facts.report import MatchReport

SUFFIX = ".mvr"


def own_shelf() -> Path:
    return data_folder() / "replays"


class SavedReplay(NamedTuple):
    path: Path
    written_at: float


def list_replays() -> list[SavedReplay]:
    """The player's own, and the demos of a wheel or a clone, newest first."""
    found = []
    package = Path(__file__).parents[2]
    for shelf in (own_shelf(), package / "replays", package.parent / "replays"):
        for path in listed_by_suffix(shelf, SUFFIX):
            with contextlib.suppress(OSError):
                found.append(SavedReplay(path, path.stat().st_mtime))
    return sorted(found, key=lambda replay: replay.written_at, reverse=True)


def names_in(replay: Replay, seats: int) -> list[str]:
    return [plain_name(replay.about.get(f"name_{seat}", "")) for seat in range(seats)]


def _file_stem(names: Sequence[str]) -> str:
    """Only a name's plain letters and digits, which every file system takes as they are."""
    stem = time.strftime("race-%Y%m%d-%H%M%S")
    if not any(names):
        return stem
    safe = ["_".join(re.findall("[A-Za-z0-9]+", name)) or SEAT_NAMES[seat] for seat, name in enumerate(names)]
    return f"{stem}-{'-vs-'.join(safe)}"


def _create(path: Path) -> tuple[Path, BinaryIO]:
    """A new file, numbered if the name is taken."""
    for free in numbered(path):
        with contextlib.suppress(FileExistsError):
            return free, free.open("xb")
    raise AssertionError("unreachable")


class Recorder:
    def __init__(self, world: AnyWorld, wanted: Path | None, announce: Announce, keeps: bool = True) -> None:
        self.keeps = keeps
        self._about = {"world": world.bundle.identity, "world_name": world.bundle.name} | model_facts(world.bundle)
        self._wanted = wanted
        self._announce = announce
        self._races = 0
        self._read_through = 0  # the tick up to which the log has been searched for a Change
        self._path = wanted or own_shelf() / f"race{SUFFIX}"
        self._writer: ReplayWriter | None = None
        if keeps and wanted:  # our own shelf may fail later, which costs only the replay
            check_writable(wanted, "the replay")

    def _open(self, names: Sequence[str]) -> tuple[Path, BinaryIO]:
        """No replay is overwritten: the wanted name gets the first race, and a file that had it steps aside."""
        if self._wanted is None:
            own_shelf().mkdir(parents=True, exist_ok=True)
            return _create(self._path.with_stem(_file_stem(names)))
        if self._races > 1 and not self._wanted.is_char_device():  # /dev/null takes them all
            return _create(self._wanted)
        if earlier := set_aside(self._wanted):
            self._announce(EarlierFileMoved(was=self._wanted, now=earlier))
        return self._wanted, self._wanted.open("wb")

    def begin(self, timeline: Timeline[State], names: Sequence[str], host: str = "") -> None:
        """`host` chose the rules, if it was not the first seat."""
        if not self.keeps:
            return
        self._races += 1
        names = [plain_name(name) for name in names]
        about = self._about | {f"name_{seat}": name for seat, name in enumerate(names) if name}
        rules = rules_in(timeline.terms.options)
        if rules and host:
            about["host"] = host
        self._read_through = 0
        try:
            self._path, file = self._open(names)
        except OSError as error:
            self._give_up(error)
            return
        try:
            self._writer = ReplayWriter(file, timeline.simulation, timeline.terms, about)
            if rules:
                self._writer.shut_out_old_readers()
        except OSError as error:
            self._give_up(error)
            with contextlib.suppress(OSError):
                file.close()
            with contextlib.suppress(OSError):
                if not self._wanted:  # with no header, it would only clutter the list
                    self._path.unlink()

    def _give_up(self, error: OSError) -> None:
        """A full disk costs the replay, not the race."""
        self._writer = None
        self._announce(ReplayNotWritten(self._path, error))

    def _mark_changes(self, writer: ReplayWriter, timeline: Timeline[State]) -> None:
        """Version 0.2 knows only a Conditions, and would take a replay with a Change or SLOW for a damaged one."""
        ledger = timeline.ledger
        events = ledger.events_in(self._read_through, ledger.agreed)
        if any(event.kind is EventKind.SLOW or unpack_changes(event.data) for event in events):
            writer.shut_out_old_readers()
        self._read_through = ledger.agreed

    def update(self, timeline: Timeline[State]) -> None:
        try:
            if self._writer:
                self._mark_changes(self._writer, timeline)
                self._writer.update(timeline.ledger)
        except OSError as error:
            self._give_up(error)

    def finish(self, timeline: Timeline[State], report: MatchReport) -> None:
        try:
            if self._writer:
                outcome = {"end_reason": report.end_reason, "winner": report.winner, "best_laps": report.best_laps}
                self._mark_changes(self._writer, timeline)
                self._writer.close(timeline.ledger, outcome)
                self._writer = None
                report.replay = str(self._path.absolute())
                self._announce(ReplaySaved(self._path))
        except OSError as error:
            self._give_up(error)

    def discard(self, timeline: Timeline[State], report: MatchReport) -> None:
        """For a start that was given up at once. A replay that was asked for by name is kept all the same."""
        if self._wanted or self._writer is None:
            self.finish(timeline, report)
            return
        with contextlib.suppress(OSError):
            self._writer.abandon(timeline.ledger)
            self._path.unlink()
        self._writer = None

    def abandon(self, timeline: Timeline[State], report: MatchReport) -> None:
        """The race goes on without us, so the replay gets no ending."""
        try:
            if self._writer:
                self._mark_changes(self._writer, timeline)
                self._writer.abandon(timeline.ledger)
                self._writer = None
                report.replay = str(self._path.absolute())
        except OSError as error:
            self._give_up(error)

    @property
    def diagnosis_path(self) -> Path:
        return self._path.with_suffix(".desync.json")


def _world_of(replay: Replay) -> str:
    return f"'{replay.about.get('world_name', '?')}' ({replay.about.get('world', '?')})"


def check_world(path: Path, replay: Replay, world: AnyWorld) -> None:
    if world.bundle.identity != replay.about.get("world"):
        ours = model_facts(world.bundle)
        causes = "".join(f"; the {fact} differs" for fact in ours if replay.about.get(fact, ours[fact]) != ours[fact])
        raise MultiverseError(
            f"{path} was raced in the world {_world_of(replay)}, "
            f"not in '{world.bundle.name}' ({world.bundle.identity}){causes}"
        )


def folder_of_world(path: Path, replay: Replay) -> Path | str:
    """Or the name under which an installed package offers it."""
    is_code = MODEL in replay.about
    folder = offered_as(replay.about) if is_code else find_identity(replay.about.get("world", "?"))
    if folder is None:
        cure = "give your copy as --world MODULE:NAME" if is_code else "give its folder with --world"
        raise WorldError(f"{path} needs the world {_world_of(replay)}, which is not installed; {cure}")
    return folder


def open_replay(path: Path, world_name: str | None, backend: str, patient: bool = False) -> tuple[Replay, AnyWorld]:
    replay = read_replay(path)
    world = open_world(world_name or folder_of_world(path, replay), backend, patient)
    check_world(path, replay, world)
    return replay, world
