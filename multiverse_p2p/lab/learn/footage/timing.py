"""Where a video lies on its log's clock: the picture pans as the car turns.

Every lap of a track has the same corners, so only the quick part of the turning is compared, which is a driver's own.
A pause may stop one clock and not the other, so a video may match its log in several pieces.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize, signal

from ....system.fixed import Floats
from ..drives import Drive
from .motion import Motion

_STEP_S = 0.05
_QUICK_S = (0.05, 0.5)  # the two blurs whose difference is the quick part
_USUAL_LAG_S = 0.12  # of a chase camera behind its car's heading
_LONGEST_LAG_S = 0.8
_PAR = 0.6  # the correlation at which a stretch counts neither for an offset nor against it
# Evidence is counted in seconds of a perfect match.
_ENOUGH_S = 12.0
_ENOUGH_SHARE = 0.45  # or of all there is, in a short video
_DOUBT_S = 3.0  # what a piece gives up at an end where the match breaks off, and may overlook at the video's own ends
_DRIFT_WINDOW_S = 30.0
_LEAST_DRIFT_S = 0.04
_MOST_MISSES = 3


class Piece(NamedTuple):
    start_s: float  # on the video's clock
    end_s: float
    offset_s: float  # the log's time less the video's, at the piece's start
    drift: float = 0.0  # how much that grows in a second

    def on_log(self, times: Floats) -> Floats:
        return times + self.offset_s + self.drift * (times - self.start_s)


def _quick(angles: Floats) -> Floats:
    """Of each step's turn, with a spin counting for little more than a swerve. Its mean square is 1."""
    turns = np.diff(angles)
    fine, coarse = (ndimage.gaussian_filter1d(turns, blur_s / _STEP_S) for blur_s in _QUICK_S)
    quick = fine - coarse
    lively = abs(quick)[abs(quick) > 1e-3 * abs(quick).max()]
    if not len(lively):
        return quick
    limited = np.tanh(quick / (1.5 * np.percentile(lively, 75)))
    return limited / np.sqrt((limited**2).sum() / len(lively))


def _lagged(angles: Floats, lag_s: float) -> Floats:
    """An exponential ease, exact for angles that run straight between their samples."""
    if lag_s < 1e-4:
        return angles
    kept = np.exp(-_STEP_S / lag_s)
    newest = 1 - (1 - kept) * lag_s / _STEP_S
    return signal.lfilter([newest, 1 - kept - newest], [1, -kept], angles - angles[0])


class _Turning:
    """The two signals, and the fitting of one to the other."""

    def __init__(self, motion: Motion, drives: Sequence[Drive]) -> None:
        self.times = np.arange(motion.times[0], motion.times[-1] + _STEP_S / 2, _STEP_S)
        self.seen = _quick(np.interp(self.times, motion.times, motion.pans))
        self.log_times = np.arange(drives[0].times[0], drives[-1].times[-1] + _STEP_S / 2, _STEP_S)
        self._drive_times = np.concatenate([drive.times for drive in drives])
        self._yaws = np.concatenate(
            [np.diff(drive.poses[:, 3], prepend=drive.poses[0, 3]) for drive in drives]
        ).cumsum()
        self.logged = _quick(_lagged(np.interp(self.log_times, self._drive_times, self._yaws), _USUAL_LAG_S))

    def fit(self, span: slice, offset_s: float, lag_s: float) -> float:
        times = self.times[span.start : span.stop + 1] + offset_s
        logged = _quick(_lagged(np.interp(times, self._drive_times, self._yaws), lag_s))
        return float(logged @ self.seen[span] / (np.linalg.norm(logged) * np.linalg.norm(self.seen[span]) + 1e-9))

    def offset_and_lag(self, span: slice, near_s: float) -> tuple[float, float]:
        """The two nearly trade for each other; the shape of each swerve tells them apart."""
        best = optimize.minimize(
            lambda guess: -self.fit(span, near_s + guess[0], min(abs(guess[1]), _LONGEST_LAG_S)),
            [0, _USUAL_LAG_S],
            method="Nelder-Mead",
            options={"initial_simplex": [[0, _USUAL_LAG_S], [0.05, _USUAL_LAG_S], [0.05, 0.25]], "xatol": 1e-3},
        )
        return near_s + best.x[0], min(abs(best.x[1]), _LONGEST_LAG_S)

    def piece(self, span: slice, near_s: float) -> Piece:
        offset_s, lag_s = self.offset_and_lag(span, near_s)
        start_s, end_s = self.times[span.start], self.times[span.stop]
        edges = np.linspace(span.start, span.stop, int((end_s - start_s) / _DRIFT_WINDOW_S) + 1).astype(int)
        if len(edges) > 2:  # two clocks may run at slightly different rates
            trials = offset_s + np.arange(-0.3, 0.3, 0.01)
            windows = [slice(*ends) for ends in itertools.pairwise(edges)]
            offsets = [max(trials, key=lambda trial: self.fit(window, trial, lag_s)) for window in windows]
            drift, first_s = np.polyfit((self.times[edges[:-1]] + self.times[edges[1:]]) / 2 - start_s, offsets, 1)
            if abs(drift) * (end_s - start_s) > _LEAST_DRIFT_S:
                return Piece(start_s, end_s, first_s, drift)
        return Piece(start_s, end_s, offset_s)


def _best_run(evidence: Floats) -> tuple[int, int]:
    totals = np.append(0, evidence.cumsum())
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    return int(totals[: end + 1].argmin()), end


def _reach(inside: Floats, outside: Floats) -> int:
    """How far a piece goes past one end of its best run. Both arrays lead away from that end."""
    if outside.sum() > -_DOUBT_S:
        return len(outside)
    return -int(np.argmax(inside.cumsum() >= min(_DOUBT_S, inside.sum() / 4)))


def pieces_of(motion: Motion, drives: Sequence[Drive]) -> list[Piece]:
    """In the video's order. There are none if the log is not this video's."""
    if motion.times[-1] - motion.times[0] < 1:
        return []
    turning = _Turning(motion, drives)
    seen, logged = turning.seen, turning.logged
    enough_s = min(_ENOUGH_S, _ENOUGH_SHARE * _STEP_S * min(len(seen), len(logged)))
    unplaced, untried = np.ones(len(seen), bool), np.ones(len(seen) + len(logged) - 1, bool)
    pieces, misses = [], 0
    while misses < _MOST_MISSES:
        peak = int(np.where(untried, signal.correlate(logged, seen * unplaced), -np.inf).argmax())
        shift = peak - (len(seen) - 1)
        first, last = max(0, -shift), min(len(seen), len(logged) - shift)
        ours, theirs = seen[first:last], logged[first + shift : last + shift]
        evidence = (ours * theirs - _PAR * (ours**2 + theirs**2) / 2) * _STEP_S / (1 - _PAR)
        evidence[~unplaced[first:last]] = -_ENOUGH_S
        start, end = _best_run(evidence)
        run = evidence[start:end]
        if run.sum() < enough_s:
            untried[max(peak - 4, 0) : peak + 5] = False
            misses += 1
            continue
        unplaced[first + start : first + end] = False
        span = slice(first + start - _reach(run, evidence[:start]), first + end + _reach(run[::-1], evidence[end:]))
        unplaced[span] = False
        pieces.append(turning.piece(span, turning.log_times[0] - turning.times[0] + shift * _STEP_S))
    return sorted(pieces)


def is_mirrored(motion: Motion, drives: Sequence[Drive]) -> bool:
    return bool(pieces_of(Motion(motion.times, -motion.pans), drives))
