"""Footage with its drives filled in, from the videos or from what an earlier run kept of that work."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from ....system.errors import MultiverseError
from ....system.fixed import Array, Ints
from ..drives import Drive
from ..footage import Footage, Recording, decode, with_controls
from ..workspace import Budget, Workspace
from .run import Located, locate

_STAGE = "located"


def _arrays(located: Located) -> dict[str, Array]:
    drives = {f"drive {n}": np.c_[one.times, one.poses, one.controls] for n, one in enumerate(located.drives)}
    others = {f"others {number}": cells for number, cells in enumerate(located.other_cars)}
    names = np.array([drive.name for drive in located.drives])
    return {"names": names, "weights": located.camera_weights, "notes": np.array(located.notes), **drives, **others}


def _located(arrays: dict[str, Array], recordings: Sequence[Recording]) -> Located:
    by_name = {recording.name: recording for recording in recordings}
    drives = []
    for number, name in enumerate(arrays["names"].tolist()):
        one, rows = by_name[name], arrays[f"drive {number}"]
        drives.append(Drive(name, one.race, one.player, rows[:, 0], rows[:, 1:7], rows[:, 7:], has_controls=False))
    others = [arrays[f"others {number}"] for number in range(len(recordings))]
    return Located(drives, arrays["weights"], others, arrays["notes"].tolist())


def _locate(footage: Footage, lap_m: float | None, frames: Path, threads: int) -> Located:
    with ThreadPoolExecutor(threads) as pool:
        videos = list(pool.map(lambda one: decode(one, frames, footage.per_second), footage.recordings))
        return locate(footage.recordings, videos, lap_m, pool)


def located_footage(
    footage: Footage, lap_m: float | None, workspace: Workspace, budget: Budget, threads: int
) -> tuple[Footage, Ints]:
    """With the weights of its camera. Its notes are only the new ones."""
    if saved := workspace.load(_STAGE):
        located = _located(saved, footage.recordings)
    else:
        try:
            located = _locate(footage, lap_m, workspace.frames, threads)
        except MultiverseError:
            workspace.remove()  # it has only the frames, which may be gigabytes
            raise
        budget.save(_STAGE, _arrays(located))
    notes = list(located.notes)
    recordings = []
    for recording, other_cars in zip(footage.recordings, located.other_cars, strict=True):
        drives = [drive for drive in located.drives if drive.name == recording.name]
        if drives and recording.controls:
            drives = with_controls(recording, recording.controls, drives, notes)
        if drives:
            recordings.append(replace(recording, drives=tuple(drives), given_offset_s=0.0, other_cars=other_cars))
    everything = tuple(drive for recording in recordings for drive in recording.drives)
    if not any(drive.has_controls for drive in everything):
        notes.append("with no log of the controls, the cars handle as the tour's do, at the speeds and grip seen here")
    found = replace(footage, recordings=tuple(recordings), drives=everything, notes=tuple(notes))
    return found, located.camera_weights
