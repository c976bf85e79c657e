"""What a folder of videos and logs holds."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ....system.errors import MultiverseError
from ..drives import Drive
from .columns import Log, NoPosesError, read_log
from .hints import LogHints
from .logs import Reading, read_drives
from .motion import MOST_PER_SECOND, PanMeter, fresh_frames
from .recordings import Recording, Take, takes_in
from .timing import is_mirrored
from .video import length_s

LEAST_SECONDS = 60.0
_MOST_FRAMES = 50_000  # on disk, at 147 kB each
_SHORTEST_S = 15  # of a video; a shorter one may match any lap
_LOOK_S = 45  # of video, to tell whether the logs' axes are mirrored
_MOST_LOOKS = 3
_LATEST_START_S = 1e6  # a later one is a date


@dataclass(frozen=True, eq=False)
class Footage:
    recordings: tuple[Recording, ...]
    drives: tuple[Drive, ...]  # also those of logs that have no video; none if the videos are yet to be located
    notes: tuple[str, ...]  # what was chosen, guessed and left out
    per_second: float  # of the frames that are kept


def _seems_mirrored(reading: Reading) -> bool:
    """A mirrored world obeys the same physics, so only a video can tell. Failing that, steering rises to the right."""
    if reading.is_plain:
        return False
    filmed = [(take.video, drives) for take, drives in reading.drives.items() if take.video]
    for video, drives in filmed[:_MOST_LOOKS]:
        meter = PanMeter()
        for time_s, picture in itertools.islice(fresh_frames(video), _LOOK_S * MOST_PER_SECOND):
            meter.add(time_s, picture)
        mirrored = is_mirrored(meter.motion(), drives)
        if mirrored is not None:
            return mirrored
    return reading.steers_left


def _drives(logs: Mapping[Take, Log], hints: LogHints, notes: list[str]) -> dict[Take, tuple[Drive, ...]]:
    alike: defaultdict[frozenset[object], dict[Take, Log]] = defaultdict(dict)
    for take, log in logs.items():
        alike[frozenset(log.columns.items())][take] = log
    drives: dict[Take, tuple[Drive, ...]] = {}
    for group in alike.values():
        reading = read_drives(group, hints)
        if not hints.handed and _seems_mirrored(reading):
            reading = read_drives(group, replace(hints, handed="left"))
        first = next(iter(group.values()))
        label = "the logs" if len(alike) == 1 else first.name + " and its like" * (len(group) > 1)
        renamed = [f"{role} is '{one.heading}'" for role, one in first.columns.items() if one.heading.lower() != role]
        notes += [f"in {label}, {note}" for note in [", ".join(renamed), *reading.notes] if note]
        drives |= reading.drives
    for take, some in drives.items():
        if len(some) > 1:
            notes.append(f"{logs[take].name} is cut into {len(some)} drives, at its pauses and resets")
    return drives


def _filmed_logs(takes: list[Take], hints: LogHints, notes: list[str]) -> dict[Take, Log]:
    """Those that have a video, and say where the car was."""
    logs = {}
    for take in takes:
        if take.video and take.log:
            try:
                logs[take] = read_log(take.log, hints)
            except NoPosesError as error:
                notes.append(str(error))
    return logs


def _unfilmed_logs(takes: list[Take], hints: LogHints, notes: list[str]) -> dict[Take, Log]:
    logs = {}
    for take in takes:
        if take.log and not take.video:
            try:
                logs[take] = read_log(take.log, hints)
                notes.append(f"{take.log.name} has no video, so it teaches only the handling")
            except MultiverseError as error:
                notes.append(f"{take.log.name} has no video, and is left out: {error}")
    return logs


def _given_offsets(takes: list[Take], hints: LogHints) -> dict[Take, float]:
    filmed = {name.casefold(): take for take in takes if take.video for name in (take.name, take.video.name)}
    for name in hints.offsets_s:
        if name.casefold() not in filmed:
            raise MultiverseError(f"--offset names '{name}', and the folder has no such video")
    return {filmed[name.casefold()]: offset_s for name, offset_s in hints.offsets_s.items()}


def _origins_s(drives: Mapping[Take, tuple[Drive, ...]]) -> dict[str, float]:
    """For each race. A date is counted from the race's start, so that float32 can hold it."""
    starts: defaultdict[str, list[float]] = defaultdict(list)
    for take, some in drives.items():
        starts[take.race].append(some[0].times[0])
    return {race: min(times) if abs(min(times)) > _LATEST_START_S else 0.0 for race, times in starts.items()}


def _check_clocks(drives: Mapping[Take, tuple[Drive, ...]]) -> None:
    for (one, ours), (other, theirs) in itertools.combinations(drives.items(), 2):
        if one.race == other.race and max(ours[0].times[0], theirs[0].times[0]) > min(
            ours[-1].times[-1], theirs[-1].times[-1]
        ):
            raise MultiverseError(
                f"{one.name} and {other.name} are named as two players of one race, and their logs share no time; "
                "log both by the race's clock, or name them as races of their own"
            )


def _footage(recordings: list[Recording], drives: tuple[Drive, ...], notes: list[str]) -> Footage:
    per_second = min(_MOST_FRAMES / sum(recording.seconds for recording in recordings), MOST_PER_SECOND)
    return Footage(tuple(recordings), drives, tuple(notes), per_second)


def _check_length(folder: Path, seconds: float, least_seconds: float, what: str) -> None:
    if round(seconds) < least_seconds:
        raise MultiverseError(
            f"{folder} has {seconds:.0f} s of {what}, and a world needs {least_seconds:.0f} s at the least; "
            "film several whole laps"
        )


def _unlocated(takes: list[Take], hints: LogHints, notes: list[str]) -> list[Recording]:
    """Each is a race of its own, since nothing ties two videos' clocks."""
    offsets_s = _given_offsets(takes, hints)
    recordings = []
    for take in takes:
        if take.video:
            controls = read_log(take.log, hints, poses=False) if take.log else None
            video = take.video, length_s(take.video)
            recordings.append(Recording(take.name, take.name, take.player, *video, (), offsets_s.get(take), controls))
        elif take.log:
            notes.append(f"{take.log.name} has no video, and is left out")
    return recordings


def find_recordings(folder: Path, hints: LogHints | None = None, least_seconds: float = LEAST_SECONDS) -> Footage:
    """Decodes one frame of each video, and the start of up to three where the logs' axes may be mirrored."""
    hints = hints or LogHints()
    notes: list[str] = []
    takes = takes_in(folder, notes)
    logs = _filmed_logs(takes, hints, notes)
    if not logs:
        unlocated = _unlocated(takes, hints, notes)
        _check_length(folder, sum(recording.seconds for recording in unlocated), least_seconds, "video")
        return _footage(unlocated, (), notes)
    offsets_s = _given_offsets(takes, hints)
    for take in takes:
        if take.video and take not in logs:
            notes.append(f"{take.video.name} is left out, since it has no log of poses called {take.video.stem}.csv")
    lengths_s = {take: length_s(take.video) for take in logs if take.video}
    for take, seconds in lengths_s.items():
        if seconds < min(_SHORTEST_S, least_seconds) < max(lengths_s.values()) and take not in offsets_s:
            notes.append(f"{take.name}'s video is left out, since {seconds:.0f} s is too short to match with a log")
            takes[takes.index(take)] = take._replace(video=None)
            del logs[take]
    drives = _drives(logs | _unfilmed_logs(takes, hints, notes), hints, notes)
    _check_clocks(drives)
    origins_s = _origins_s(drives)
    recordings = []
    for take in takes:
        if take in drives:
            origin_s = origins_s[take.race]
            drives[take] = tuple(replace(drive, times=drive.times - origin_s) for drive in drives[take])
            given_s = offsets_s[take] - origin_s if take in offsets_s else None
            if take.video:
                recordings.append(
                    Recording(take.name, take.race, take.player, take.video, lengths_s[take], drives[take], given_s)
                )
    seconds = sum(min(one.seconds, sum(np.ptp(drive.times) for drive in one.drives)) for one in recordings)
    _check_length(folder, seconds, least_seconds, "video with a log")
    return _footage(recordings, tuple(drive for take in takes for drive in drives.get(take, ())), notes)


def holding_out(footage: Footage, names: Sequence[str]) -> Footage:
    """The other player's screen of a race goes with the one that is named."""
    races = {name.casefold(): one.race for one in footage.recordings for name in (one.name, one.video.name)}
    for name in names:
        if name.casefold() not in races:
            raise MultiverseError(f"--hold-out names '{name}', and the folder has no such video to use")
    held = {races[name.casefold()] for name in names}
    if held == set(races.values()):
        raise MultiverseError("--hold-out leaves no race to learn from")
    return replace(footage, recordings=tuple(replace(one, is_held_out=one.race in held) for one in footage.recordings))
