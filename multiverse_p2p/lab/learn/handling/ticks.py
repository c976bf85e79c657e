"""A log at the world's own rate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline

from ....system.fixed import TICK_RATE, Array, Floats
from ..drives import Drive

_FEWEST_TICKS = 8
_MOST_TICKS = 4 * 3600 * TICK_RATE  # it bounds the memory: of longer logs, a part of each drive is used
_ROUGHEST_M_PER_S2 = 1.0  # from tick to tick; a log whose accelerations usually change by more is noisy
_BLURS = (0.7, 1.0, 1.5, 2.0, 3.0, 4.5)  # in ticks


class Ticks(NamedTuple):
    """Drives, end to end. Places and velocities are complex numbers, in metres."""

    seats: Array
    left_to_go: Array  # how many more ticks this tick's drive has
    poses: Floats  # (n, 6), as a Drive's
    velocities: Array  # of the move that led here
    spins: Floats
    pedals: Floats  # (n, 3): the mean controls from this tick to the next
    rivals: Floats  # (n, 6): the poses of the nearest other car that was logged, or NaN

    @property
    def places(self) -> Array:
        return self.poses[:, 0] + 1j * self.poses[:, 1]

    @property
    def facings(self) -> Array:
        return np.exp(1j * self.poses[:, 3])

    @property
    def kicks(self) -> Array:
        """The change of velocity from each tick to the next."""
        return (np.roll(self.velocities, -1) - self.velocities) * (self.left_to_go > 0)

    @property
    def rival_distances(self) -> Floats:
        return np.nan_to_num(np.linalg.norm((self.rivals - self.poses)[:, :2], axis=1), nan=np.inf)


def _without_noise(poses: Floats) -> Floats:
    smooth = poses
    margin = 4 * int(_BLURS[-1] + 1)
    padded = np.pad(poses, ((margin, margin), (0, 0)), "reflect", reflect_type="odd")
    for blur in _BLURS:
        if np.median(np.linalg.norm(np.diff(smooth[:, :2], 3, 0), axis=1)) * TICK_RATE**2 < _ROUGHEST_M_PER_S2:
            break
        smooth = ndimage.gaussian_filter1d(padded, blur, 0)[margin:-margin]
    return smooth


def _mean_pedals(drive: Drive, times: Floats) -> Floats:
    totals = np.r_[np.zeros((1, 3)), (drive.controls[:-1] * np.diff(drive.times)[:, None]).cumsum(0)]
    edges = np.r_[times, times[-1] + 1 / TICK_RATE]
    means = np.diff([np.interp(edges, drive.times, column) for column in totals.T]).T * TICK_RATE
    return means.clip((0, 0, -1), 1)


def _rivals(drive: Drive, drives: Sequence[Drive], times: Floats, poses: Floats) -> Floats:
    rivals = np.full_like(poses, np.nan)
    least = np.full(len(times), np.inf)
    for other in drives:
        if other.race == drive.race and other.player != drive.player:
            theirs = other.poses_at(times)
            distances = np.linalg.norm((theirs - poses)[:, :2], axis=1)
            nearer = (other.times[0] <= times) & (times <= other.times[-1]) & (distances < least)
            rivals[nearer] = theirs[nearer]
            least[nearer] = distances[nearer]
    return rivals


def ticks_of(drives: Sequence[Drive]) -> Ticks:
    """At least one drive must last a second. Players take seats in their order, and share them if there are more."""
    players = sorted({drive.player for drive in drives})
    counts = np.array([int((drive.times[-1] - drive.times[0]) * TICK_RATE) for drive in drives])
    counts = (counts * min(_MOST_TICKS / counts.sum(), 1)).astype(int)
    parts = []
    for drive, count in zip(drives, counts, strict=True):
        if count < _FEWEST_TICKS:
            continue
        times = drive.times[0] + np.arange(count) / TICK_RATE
        poses = _without_noise(CubicSpline(drive.times, drive.poses)(times))
        rates = np.diff(poses, axis=0) * TICK_RATE
        part = Ticks(
            seats=np.full(count - 1, players.index(drive.player) % 2),
            left_to_go=np.arange(count - 1)[::-1],
            poses=poses[1:],
            velocities=rates[:, 0] + 1j * rates[:, 1],
            spins=rates[:, 3],
            pedals=_mean_pedals(drive, times[1:]),
            rivals=_rivals(drive, drives, times[1:], poses[1:]),
        )
        parts.append(part)
    return Ticks(*(np.concatenate(part) for part in zip(*parts, strict=True)))
