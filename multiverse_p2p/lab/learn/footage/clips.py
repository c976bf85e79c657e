"""A video's frames in a work folder, on its log's clock."""

import errno
import threading
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from ....system.errors import MultiverseError, cause
from ....system.files import NPZ_ERRORS, read_npz_file, real_path, replacing
from ....system.fixed import Array, Bytes, Floats, Ints
from ....system.shell import quoted
from .hud import HudFinder
from .motion import MOST_PER_SECOND, Motion, Pace, PanMeter, fresh_frames
from .recordings import Recording
from .timing import Piece, is_mirrored, pieces_of
from .video import SIZE

FRAME_BYTES = SIZE[0] * SIZE[1] * 3
CELLS = 24, 32  # rows and columns of a coarse mask
_FORMAT = 1  # of what is stored, and of the way it is measured
_HUD_LOOKS_PER_SECOND = 4
_LEAST_MATCHED = 0.5  # of the video or of the log, whichever is shorter
_SLACK_S = 0.03
_STANDING_M = 0.02
_locks: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


@dataclass(frozen=True, eq=False)
class Clip:
    """The frames that show one of the recording's drives."""

    recording: Recording
    times: Floats  # on the log's clock
    offset_s: float  # the log's time less the video's; of the longest piece, if pauses have moved it
    hud: Array  # bool (192, 256)
    video_times: Floats
    notes: tuple[str, ...]
    path: Path
    places: Ints  # each frame's place in that file

    def __len__(self) -> int:
        return len(self.times)

    def read(self, index: int) -> Bytes:
        return _read(self.path, int(self.places[index]))

    def hidden(self, index: int) -> Array:
        """Where the HUD, or a car that has no log, is in the way."""
        if self.recording.other_cars is None:
            return self.hud
        return self.hud | pixels_of(self.recording.other_cars[self.places[index]])


@dataclass(frozen=True, eq=False)
class Decoded:
    """All of a video's frames that were kept, on its own clock."""

    times: Floats
    hud: Array
    motion: Motion
    path: Path

    def read(self, index: int) -> Bytes:
        return _read(self.path, index)


def pixels_of(cells: Array) -> Array:
    return cells.repeat(SIZE[0] // CELLS[0], axis=0).repeat(SIZE[1] // CELLS[1], axis=1)


def _read(path: Path, place: int) -> Bytes:
    """uint8 (192, 256, 3). Any thread may call it."""
    frame = np.empty((*SIZE, 3), np.uint8)
    with path.open("rb", buffering=0) as file:
        file.seek(place * FRAME_BYTES)
        if file.readinto(frame.data) != FRAME_BYTES:
            raise MultiverseError(f"{path} was cut short while it was in use; run the command again")
    return frame


def _decode(video: Path, path: Path, per_second: float) -> dict[str, Any]:
    meter, finder = PanMeter(), HudFinder()
    storing, looking = Pace(per_second), Pace(_HUD_LOOKS_PER_SECOND)
    times = []
    with path.open("wb") as file:
        for time_s, picture in fresh_frames(video):
            meter.add(time_s, picture)
            if looking.takes(time_s):
                finder.add(picture)
            if per_second >= MOST_PER_SECOND or storing.takes(time_s):
                file.write(picture.data)
                times.append(time_s)
    motion = meter.motion()
    return {"times": np.array(times), "hud": finder.mask(), "pan_times": motion.times, "pans": motion.pans}


def _stored(video: Path, path: Path, per_second: float) -> dict[str, Any]:
    """The index is written last, so frames that have none are never believed."""
    index = path.with_suffix(".npz")
    facts = video.stat()
    stamp = f"{_FORMAT} {facts.st_size} {facts.st_mtime_ns} {float(per_second)}"
    try:
        found = read_npz_file(index)
        if found["stamp"] == stamp and path.stat().st_size == len(found["times"]) * FRAME_BYTES:
            return found
    except (*NPZ_ERRORS, KeyError):
        pass
    path.parent.mkdir(parents=True, exist_ok=True)
    index.unlink(missing_ok=True)
    try:
        found = _decode(video, path, per_second)
        with replacing(index) as file:
            np.savez(file, stamp=stamp, **found)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return found


def _pieces(recording: Recording, motion: Motion) -> list[Piece]:
    if recording.given_offset_s is not None:
        return [Piece(motion.times[0], motion.times[-1], recording.given_offset_s)]
    pieces = pieces_of(motion, recording.drives)
    video_s = np.minimum(np.diff(motion.times), 1).sum()  # without its freezes
    log_s = sum(np.ptp(drive.times) for drive in recording.drives)
    matched_s = sum(piece.end_s - piece.start_s for piece in pieces)
    if pieces and matched_s >= _LEAST_MATCHED * min(video_s, log_s):
        return pieces
    name = recording.video.name
    if is_mirrored(motion, recording.drives):
        raise MultiverseError(
            f"{name} turns left where its log turns right, so the log's axes are mirrored; "
            "pass --handed left, or --handed right if they were taken as left-handed"
        )
    how = f"for only {matched_s:.0f} s" if pieces else "at no offset in time"
    offset = quoted(f"{recording.name}=SECONDS")
    raise MultiverseError(
        f"the log of {name} is not that video's: the picture turns with the logged car {how}. Is it another race's, or "
        f"the other player's? If it is right, give the log's time at the first frame: --offset {offset}"
    )


def _driving(recording: Recording, times: Floats) -> Array:
    """Before a car first moves, the screen may show a countdown or a flight over the grid."""
    driving = np.zeros(len(times), bool)
    for drive in recording.drives:
        moved = np.linalg.norm(drive.poses[:, :2] - drive.poses[0, :2], axis=1) > _STANDING_M
        start_s = drive.times[max(moved.argmax() - 1, 0)]
        driving |= (times >= start_s - _SLACK_S) & (times <= drive.times[-1] + _SLACK_S)
    return driving


def decode(recording: Recording, folder: Path, per_second: float = MOST_PER_SECOND) -> Decoded:
    """Decodes the video once, or not at all if `folder` has it. Each frame takes FRAME_BYTES there."""
    video = recording.video
    path = real_path(folder) / f"{xxhash.xxh64_hexdigest(bytes(real_path(video)))}.frames"
    try:
        with _locks[path]:
            found = _stored(video, path, per_second)
    except OSError as error:
        need = f"; they take up to {recording.seconds * per_second * FRAME_BYTES / 1e6:,.0f} MB"
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise MultiverseError(
            f"cannot keep the frames of {video.name} in {folder}: {cause(error)}{need * full}"
        ) from error
    return Decoded(found["times"], found["hud"], Motion(found["pan_times"], found["pans"]), path)


def store(recording: Recording, folder: Path, per_second: float = MOST_PER_SECOND) -> Clip:
    """Decodes the video, and sets it on its log's clock."""
    video = recording.video
    decoded = decode(recording, folder, per_second)
    pieces = _pieces(recording, decoded.motion)
    video_times = decoded.times
    times = np.full(len(video_times), np.nan)
    for piece in pieces:
        inside = (video_times >= piece.start_s - _SLACK_S) & (video_times <= piece.end_s + _SLACK_S)
        times[inside] = piece.on_log(video_times[inside])
    places = np.flatnonzero(_driving(recording, times))
    if not len(places):
        raise MultiverseError(f"with that --offset, no frame of {video.name} falls within its log")
    places = places[times[places].argsort(kind="stable")]
    offset_s = float(max(pieces, key=lambda piece: piece.end_s - piece.start_s).offset_s)
    notes = [f"{video.name} starts at {offset_s:.2f} s on its log's clock"]
    if len(pieces) > 1:
        notes = [f"{video.name} matches its log in {len(pieces)} pieces"]
    if len(places) < 0.95 * len(times):
        notes.append(
            f"{1 - len(places) / len(times):.0%} of {video.name} shows no driving that its log has, and is left out"
        )
    if recording.other_cars is not None:  # it was located, and has had its own account
        notes = []
    if decoded.hud.any():
        notes.append(f"a HUD covers {decoded.hud.mean():.1%} of {video.name}")
    return Clip(
        recording, times[places], offset_s, decoded.hud, video_times[places], tuple(notes), decoded.path, places
    )
