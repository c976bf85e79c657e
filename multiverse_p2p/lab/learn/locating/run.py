"""From videos with no poses in their logs to drives, as if a log had given them."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....system.errors import MultiverseError
from ....system.fixed import Array, Ints
from ..drives import Drive
from ..footage import Decoded, Recording
from ..handling import find_course
from ..handling.lap import NoLapError
from .chase import CAR_WIDTH_M, Chase, drives_of, find_chase
from .closing import bend, join_passes, trusted
from .odometry import follow, in_driven_shots
from .other_cars import find_other_cars
from .reel import Reel, reel_of
from .revisits import Tracks, find_revisits, find_tracks
from .survey import Survey

_MOST_FRAMES = 24_000  # it bounds the memory
_LEAST_DRIVING_S = 10
_LEAST_TRUSTED = 0.5
_MOST_RESCALING = 3.0


class Located(NamedTuple):
    drives: list[Drive]  # each named as its recording, and on its video's clock
    camera_weights: Ints
    other_cars: list[Array]  # for each recording
    notes: list[str]


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes}:{seconds:02}"


def _where(reel: Reel, frame: int, recordings: Sequence[Recording]) -> str:
    return f"{_clock(reel.times[frame])} in {recordings[reel.video[frame]].video.name}"


def _check_driving(reel: Reel, fault: str) -> None:
    if len(reel) < 2 or reel.steps_s.sum() < _LEAST_DRIVING_S:
        raise MultiverseError(f"the video does not seem to show a race: {fault}. Film from a chase camera")


def _the_track(survey: Survey, tracks: Tracks, recordings: Sequence[Recording]) -> Array:
    """Which frames are of it."""
    of_frame = tracks.of_shot[survey.reel.shot]
    if not len(tracks.lapped):
        raise MultiverseError(
            f"the car never closes a lap: in {survey.reel.steps_s.sum():.0f} s of driving it does not come round to "
            "where it has been. Film three whole laps of one circuit, without a break. If you did, its road and "
            "scenery are too bare to follow; try a busier track, or less compression"
        )
    if len(tracks.lapped) > 1:
        one, other = (_where(survey.reel, (of_frame == track).argmax(), recordings) for track in tracks.lapped[:2])
        raise MultiverseError(
            f"the video shows two different tracks, one from {one} and another from {other}, and a world has one. "
            "Keep one of them, driven one way round and in one light"
        )
    return of_frame == tracks.lapped[0]


def _misfit(fault: str) -> MultiverseError:
    return MultiverseError(
        f"the laps cannot be laid on each other: {fault}. "
        "Film with one chase camera, with no shake, zoom or motion blur, and compress the video less"
    )


def _account(recording: Recording, video: Decoded, stages: Sequence[int]) -> str:
    """`stages` has how many of its frames were left after each."""
    causes = "menus or other cameras", "no steady driving", "another place", "doubtful poses"
    shares = -np.diff([len(video.times), *stages]) / len(video.times)
    lost = [f"{share:.0%} for {cause}" for cause, share in zip(causes, shares, strict=True) if share >= 0.005]
    used = f"{stages[-1]:,} of the {len(video.times):,} frames of {recording.video.name} are located"
    return f"{used}; left out are {', '.join(lost)}" if lost else used


def _when_at(place: complex, drives: Sequence[Drive]) -> str:
    drive = min(drives, key=lambda one: abs(one.poses[:, :2] @ (1, 1j) - place).min())
    return f"{_clock(drive.times[abs(drive.poses[:, :2] @ (1, 1j) - place).argmin()])} in {drive.name}"


def _to_scale(drives: list[Drive], chase: Chase, lap_m: float | None) -> tuple[list[Drive], Chase, str]:
    try:
        seen_m = find_course(drives).length_m
    except NoLapError as error:
        raise _misfit(f"what is left breaks off at {_when_at(error.place, drives)}") from error
    if lap_m is None:
        note = f"the car is taken to be {CAR_WIDTH_M} m wide, so a lap is {seen_m:,.0f} m; --lap-length corrects that"
        return drives, chase, note
    scale = lap_m / seen_m
    note = f"with a lap of {lap_m:,.0f} m, the car is {scale * CAR_WIDTH_M:.2g} m wide"
    if not 1 / _MOST_RESCALING < scale < _MOST_RESCALING:
        raise MultiverseError(f"{note}; give --lap-length in metres, or leave it out for {seen_m:,.0f} m")
    sizes = np.array([scale] * 3 + [1] * 3)
    return [replace(drive, poses=drive.poses * sizes) for drive in drives], chase.scaled(scale), note


def _other_cars(survey: Survey, videos: Sequence[Decoded], pool: Executor) -> list[Array]:
    found = find_other_cars(survey, pool)
    by_video = [np.zeros((len(video.times), *found.shape[1:]), bool) for video in videos]
    for number, cells in enumerate(by_video):
        own = survey.reel.video == number
        cells[survey.reel.index[own]] = found[own]
    return by_video


def locate(recordings: Sequence[Recording], videos: Sequence[Decoded], lap_m: float | None, pool: Executor) -> Located:
    """MultiverseError names the cause if the videos show no race, no whole lap, or more than one track."""
    reel = reel_of(videos, pool)
    _check_driving(reel, "no car stays in the middle of the picture")
    stages = [reel.video]
    notes = []
    if len(reel) > _MOST_FRAMES:
        notes.append(f"only {_MOST_FRAMES:,} frames can be located, up to {_where(reel, _MOST_FRAMES, recordings)}")
        reel = reel.some(np.arange(len(reel)) < _MOST_FRAMES)
    survey = in_driven_shots(follow(reel, pool))
    _check_driving(survey.reel, "no road goes by")
    stages.append(survey.reel.video)

    revisits = find_revisits(survey, pool)
    tracks = find_tracks(survey, revisits)
    on_track = _the_track(survey, tracks, recordings)
    revisits = revisits.some(tracks.sound)
    bend(survey, revisits, tracks.yaws)
    survey = survey.some(on_track)
    join_passes(survey, pool)
    kept = trusted(survey, np.flatnonzero(on_track).searchsorted(revisits.frames[on_track[revisits.frames[:, 0]]]))
    if kept.mean() < _LEAST_TRUSTED:
        raise _misfit(f"only {kept.mean():.0%} of the frames agree with another lap")
    stages += [survey.reel.video, survey.reel.video[kept]]
    counts = np.transpose([np.bincount(stage, minlength=len(videos)) for stage in stages]).tolist()
    notes += map(_account, recordings, videos, counts)

    chase, cars = find_chase(survey, kept)
    drives, chase, note = _to_scale(drives_of(survey, kept, chase, cars, recordings), chase, lap_m)
    return Located(drives, chase.weights(), _other_cars(survey, videos, pool), [*notes, note])
