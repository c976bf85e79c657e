"""A log of controls alone, set on the clock of drives that were found from its video."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....system.errors import MultiverseError
from ....system.fixed import Floats
from ....system.shell import quoted
from ..drives import Drive
from .columns import Log
from .controls import ranges_of
from .motion import Motion
from .recordings import Recording
from .samples import samples_of
from .stretches import Stretch, controls_of
from .timing import Piece, pieces_of

_FEWEST_FRAMES = 30


def _pieces(recording: Recording, drives: Sequence[Drive], log_times: Floats, steering: Floats) -> list[Piece]:
    """The car turns as the wheel does, one way or the other."""
    times = np.concatenate([drive.times for drive in drives])
    if recording.given_offset_s is not None:
        return [Piece(times[0], times[-1], recording.given_offset_s)]
    yaws = np.concatenate([np.diff(drive.poses[:, 3], prepend=drive.poses[0, 3]) for drive in drives]).cumsum()
    poses = np.zeros((len(log_times), 6))
    poses[1:, 3] = np.cumsum((steering - np.median(steering))[:-1] * np.diff(log_times))
    steered = [replace(drives[0], times=log_times, poses=poses)]
    ways = [pieces_of(Motion(times, sign * yaws), steered) for sign in (1, -1)]
    return max(ways, key=lambda pieces: sum(piece.end_s - piece.start_s for piece in pieces))


def with_controls(recording: Recording, log: Log, drives: Sequence[Drive], notes: list[str]) -> list[Drive]:
    """The drives, cut where the log begins and ends. Those parts that it does not cover stay as they were."""
    log_times, values = controls_of(log)
    pieces = _pieces(recording, drives, log_times, values["steer"])
    parts: list[tuple[Drive, Stretch | None]] = []
    for drive in drives:
        on_log = np.full(len(drive.times), np.nan)
        for piece in pieces:
            inside = (drive.times >= piece.start_s) & (drive.times <= piece.end_s)
            on_log[inside] = piece.on_log(drive.times[inside])
        covered = (on_log >= log_times[0]) & (on_log <= log_times[-1])
        for run in np.split(np.arange(len(covered)), np.flatnonzero(np.diff(covered)) + 1):
            if len(run) >= _FEWEST_FRAMES:
                part = drive.part(run)
                held = {role: np.interp(on_log[run], log_times, column) for role, column in values.items()}
                stretch = Stretch(part.times, part.poses[:, :3], held | {"yaw": part.poses[:, 3]})
                parts.append((part, stretch if covered[run[0]] else None))
    stretches = [stretch for _, stretch in parts if stretch]
    if not stretches:
        raise MultiverseError(
            f"the car in {recording.video.name} does not turn with the steering in {log.name}. Is it another race's? "
            f"If it is right, give the log's time at the first frame: --offset {quoted(f'{recording.name}=SECONDS')}"
        )
    samples = samples_of(stretches)
    ranges = ranges_of(log, stretches, samples, samples.values["yaw"], notes)
    notes.append(f"{recording.video.name} starts at {pieces[0].offset_s:.2f} s on its log's clock")
    return [
        replace(part, controls=ranges.controls(stretch.values), has_controls=True) if stretch else part
        for part, stretch in parts
    ]
