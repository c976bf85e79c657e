"""A table of best laps for each course. Every entry is a file of its own, beside its own copy of the replay."""

import contextlib
import glob
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from lockstep import LockstepError, Replay, Terms, plain_name, read_replay

from ...system.files import data_folder, is_file, is_folder, listed, read_at_most, replacing
from ...system.locks import sole_writer
from ...worlds.conditions import Conditions
from ...worlds.race import Race, conditions_in, track_in
from ...worlds.state import SUBTICKS, State
from ..facts.events import Announce, RecordNotWritten, unheard
from ..facts.names import SEAT_NAMES, is_a_bots, shown_names
from .laps import best_fair_lap
from .recording import SUFFIX, names_in


class Course(NamedTuple):
    """What laps must share to be compared. A world with one track and one sky has only its identity."""

    world: str
    track: str | None = None
    conditions: Conditions | None = None

    @property
    def folder(self) -> Path:
        sky = f"-{self.conditions.weather}-{self.conditions.time}" if self.conditions else ""
        return _shelf() / self.world / f"{self.track or 'track'}{sky}"


@dataclass(frozen=True)
class Record:
    name: str
    lap: int  # in subticks
    seat: int
    replay: Path | None
    own: bool = True  # it was driven on this machine


def _shelf() -> Path:
    return data_folder() / "records"


def course_of(world: str, terms: Terms) -> Course:
    track = track_in(terms)
    return Course(world, track.identity if track else None, conditions_in(terms.options))


def _fields(path: Path) -> dict[str, Any] | None:
    """A file that cannot be read counts as no record; the replays still hold every lap."""
    try:
        fields = dict(json.loads(read_at_most(path)))
        timed = type(fields["lap"]) is int and 0 < fields["lap"] < 2**63
        placed = type(fields["seat"]) is int and fields["seat"] in range(len(SEAT_NAMES))
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return None
    return fields if timed and placed else None


def _entry(path: Path) -> Record | None:
    fields = _fields(path)
    if fields is None:
        return None
    replay = _copy_path(path, fields["lap"])
    name = plain_name(fields.get("name", ""))
    return Record(name, fields["lap"], fields["seat"], replay if is_file(replay) else None, bool(fields.get("own")))


def _copy_path(entry: Path, lap: int) -> Path:
    """The lap is in its name, so that a crash between the two files cannot pair an entry with another race."""
    return entry.with_name(f"{entry.stem}-{lap}{SUFFIX}")


def _entries(course: Course) -> list[Record]:
    return sorted(filter(None, map(_entry, listed(course.folder, "*.json"))), key=lambda one: (one.lap, not one.own))


def table(course: Course) -> list[Record]:
    """Each name once, the fastest first."""
    best: dict[str, Record] = {}
    for record in _entries(course):
        best.setdefault(record.name, record)
    return list(best.values())


def own_best(course: Course) -> Record | None:
    return next((record for record in _entries(course) if record.own), None)


def latest_own(world: str) -> Record | None:
    """On any course of this world."""
    dated = []
    for path in listed(_shelf() / world, "*/*.json"):
        with contextlib.suppress(OSError):
            if (record := _entry(path)) and record.own and record.replay:
                dated.append((path.stat().st_mtime_ns, record))
    return max(dated, key=lambda pair: pair[0])[1] if dated else None


def has_own(world: str) -> bool:
    return latest_own(world) is not None or _fields(_shelf() / f"{world}.json") is not None


def _has_replay(record: Record) -> bool:
    with contextlib.suppress(LockstepError):
        return record.replay is not None and read_replay(record.replay).ticks * SUBTICKS >= record.lap
    return False


def own_ghost(course: Course) -> Record | None:
    """The fastest lap that was driven here and can still be shown."""
    return next((record for record in _entries(course) if record.own and _has_replay(record)), None)


def _write(path: Path, record: Record) -> None:
    before = _entry(path)
    copy = _copy_path(path, record.lap)
    if record.replay and is_file(record.replay):
        with replacing(copy) as file:
            file.write(record.replay.read_bytes())
    with replacing(path) as file:
        fields = {"name": record.name, "lap": record.lap, "seat": record.seat, "own": record.own}
        file.write(json.dumps(fields).encode())
    if before and before.replay and before.replay != copy:
        before.replay.unlink(missing_ok=True)


def _beats(record: Record, entry: Path) -> bool:
    before = _entry(entry)
    return before is None or record.lap < before.lap


def _makes_a_better_ghost(course: Course, record: Record) -> bool:
    if not (record.own and record.replay):
        return False
    ghost = own_ghost(course)
    return ghost is None or record.lap < ghost.lap


def submit(course: Course, record: Record, announce: Announce = unheard) -> bool:
    """Keeps it if it is that name's best so far, and says whether it was.

    If the best lap's replay is lost, its time stands, and the fastest lap since is kept beside it as the ghost.
    """
    if not record.lap:
        return False
    key = hashlib.sha256(f"{record.own} {record.name}".encode()).hexdigest()[:16]
    path = course.folder / f"{key}.json"
    is_best = _beats(record, path)
    try:
        with sole_writer(course.folder):
            is_best = _beats(record, path)  # another copy of the game may have been quicker
            if is_best:
                _write(path, record)
            elif _makes_a_better_ghost(course, record):
                _write(path.with_stem(f"{key}-ghost"), record)
    except OSError as error:
        if is_best:
            announce(RecordNotWritten(path, error))
    return is_best


def enter_replay(
    race: Race, path: Path, replay: Replay, last: State, announce: Announce = unheard, unnamed_too: bool = False
) -> list[Record]:
    """The people of a replay that has verified join its course's table. Returns those who improved on their entry."""
    if not race.world.abilities.cars:
        return []
    course = course_of(race.world.bundle.identity, replay.terms)
    known = {record.name: record.lap for record in table(course)}
    given = names_in(replay, replay.seats)
    entered = []
    for seat, name in enumerate(given):
        if is_a_bots(name) or not (name or unnamed_too):
            continue
        record = Record(name or SEAT_NAMES[seat], best_fair_lap(race, replay, seat, last), seat, path, own=False)
        if record.lap < known.get(record.name, record.lap + 1) and submit(course, record, announce):
            entered.append(record)
    return entered


def _once_at(path: Path) -> Iterator[Path]:
    """The file, and those that stepped aside when --record was given its name again."""
    yield path
    if not is_folder(path.parent):
        return
    yield from listed(path.parent, f"{glob.escape(path.stem)}-earlier*{glob.escape(path.suffix)}")


def adopt_first_release_record(race: Race, announce: Announce = unheard) -> None:
    """Version 0.1 kept one lap for each world, and the path that its replay then had. That file is left as it is."""
    course = Course(race.world.bundle.identity)
    fields = _fields(_shelf() / f"{course.world}.json")
    best = own_best(course)
    if fields is None or (best and best.lap <= fields["lap"]):
        return
    seat = fields["seat"]
    record = Record(SEAT_NAMES[seat], fields["lap"], seat, None)
    for path in filter(is_file, _once_at(Path(str(fields.get("replay", ""))))):
        with contextlib.suppress(LockstepError, ValueError):
            replay = read_replay(path)
            suits = replay.about.get("world") == course.world and seat < replay.seats
            if suits and best_fair_lap(race, replay, seat) == record.lap:
                record = replace(record, name=shown_names(names_in(replay, replay.seats))[seat], replay=path)
                break
    submit(course, record, announce)
