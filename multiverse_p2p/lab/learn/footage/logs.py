"""Logs with the same columns, as drives. They are judged together, since one alone may never brake or climb."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ....system.errors import MultiverseError
from ....system.fixed import Floats
from ..drives import Drive
from .attitude import LEAST_AGREEMENT, agreement, attitude_of, is_upside_down
from .axes import metres_per_unit, upright, vertical_axis
from .columns import POSITION, Log
from .controls import ranges_of
from .hints import LogHints
from .recordings import Take
from .samples import ahead_and_left, samples_of
from .stretches import Stretch, stretches_of

_LEAST_SAMPLES = 10
_FASTEST_TURN = 15  # radians a second; a car that turns faster has been put back on the road
_LEAST_RESET = 0.6  # radians
_SMOOTHING_S = 0.1


class Reading(NamedTuple):
    drives: dict[Take, tuple[Drive, ...]]
    notes: list[str]
    steers_left: bool  # as it would seem to in mirrored axes
    is_plain: bool  # nothing suggests that the axes are mirrored


def _slopes(times: Floats, places: Floats, yaws: Floats) -> Floats:
    """Where the car stands, it keeps the slope that it had."""
    width = max(_SMOOTHING_S / np.median(np.diff(times)), 0.1)
    velocities = gaussian_filter1d(np.gradient(places, times, axis=0), width, axis=0)
    ahead = ahead_and_left(velocities, yaws)[0]
    moving = abs(ahead) > 2
    return (
        np.interp(times, times[moving], np.arctan(velocities[moving, 2] / ahead[moving])) if moving.any() else 0 * yaws
    )


def _drives(take: Take, parts: Sequence[tuple[Floats, Floats, Floats]]) -> tuple[Drive, ...]:
    drives = []
    for times, poses, controls in parts:
        turns = abs(np.diff(poses[:, 3]))
        resets = np.flatnonzero((turns > _LEAST_RESET) & (turns > _FASTEST_TURN * np.diff(times))) + 1
        for rows in np.split(np.arange(len(times)), resets):
            if len(rows) > 2:
                drives.append(Drive(take.name, take.race, take.player, times[rows], poses[rows], controls[rows]))
    return tuple(drives)


def _read(log: Log, stretches: Mapping[Take, Sequence[Stretch]], hints: LogHints) -> Reading:
    notes: list[str] = []
    pooled = [stretch for some in stretches.values() for stretch in some]
    samples = samples_of(pooled)
    if len(samples.places) < _LEAST_SAMPLES:
        raise MultiverseError(f"in {log.name}, the car hardly moves")
    scale = np.diag(metres_per_unit(log, samples, notes))
    up = hints.up or vertical_axis(log, samples.through(scale))
    turn = upright(up, hints.handed or "right")
    samples = samples.through(turn @ scale)
    attitude = attitude_of(log, samples, turn, notes)
    angles = attitude.angles(samples.values)
    if not hints.up and is_upside_down(samples, angles):
        return _read(log, stretches, replace(hints, up=f"-{up}"))
    ranges = ranges_of(log, pooled, samples, angles[:, 0], notes)
    if not log.columns.keys() >= set(POSITION):
        notes.append("there is no height, so the track is taken to be flat")
    elif up != "z":
        notes.append(f"{up[-1]} points {'down' if up.startswith('-') else 'up'}")
    if hints.handed == "left":
        notes.append("the axes are left-handed")

    def converted(stretch: Stretch) -> tuple[Floats, Floats, Floats]:
        poses = np.hstack([stretch.places @ (turn @ scale).T, attitude.angles(stretch.values)])
        poses[:, 3] = np.unwrap(poses[:, 3])
        if not {"pitch", "qw"} & log.columns.keys():
            poses[:, 4] = _slopes(stretch.times, poses[:, :3], poses[:, 3])
        return stretch.times, poses, ranges.controls(stretch.values)

    for take, some in stretches.items():
        own = samples_of(some).through(turn @ scale)
        # Any one log may have much reversing in it, which doubling the angles forgives.
        yaws = attitude.angles(own.values)[:, 0] if len(own.places) >= _LEAST_SAMPLES else None
        if (
            yaws is not None
            and take.log
            and max(agreement(own, yaws), np.cos(2 * (own.courses - yaws)).mean()) < LEAST_AGREEMENT
        ):
            raise MultiverseError(
                f"in {take.log.name}, the yaw does not follow the direction in which the car moves; logs with the same "
                "headings must have the same units and axes"
            )
    drives = {take: _drives(take, [converted(stretch) for stretch in some]) for take, some in stretches.items()}
    return Reading(drives, notes, ranges.steers_left, up == "z" and attitude.is_plain and not ranges.steers_left)


def read_drives(logs: Mapping[Take, Log], hints: LogHints) -> Reading:
    stretches = {take: stretches_of(log) for take, log in logs.items()}
    for take, some in stretches.items():
        if not some:
            raise MultiverseError(f"in {logs[take].name}, the car never drives for a whole second")
    return _read(next(iter(logs.values())), stretches, hints)
