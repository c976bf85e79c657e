"""Where a video lies on its log's clock: the picture pans as the car turns.

Every lap of a track has the same corners, so only the quick part of the turning is compared, which is a driver's own.
A pause may stop one clock and not the other, so a video may match its log in several pieces.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage, optimize, signal

from ....system.fixed import Array, Floats
from ..drives import Drive
from .motion import Motion
from .samples import correlation

_STEP_S = 0.05
_QUICK_S = (0.05, 0.5)  # the two blurs whose difference is the quick part
_USUAL_LAG_S = 0.12  # of a chase camera behind its car's heading
_LONGEST_LAG_S = 0.8
_RUN_UP = 80  # steps in which that camera settles
_PAR = 0.6  # the correlation at which a stretch counts neither for an offset nor against it
# Evidence is counted in seconds of a perfect match.
_ENOUGH_S = 12.0
_ENOUGH_SHARE = 0.5  # or of all there is, in a short video
_DOUBT_S = 3.0  # what a piece gives up at an end where the match breaks off, and may overlook at the video's own ends
_DRIFT_WINDOW_S = 25.0
_LEAST_DRIFT_S = 0.06
_PEAKS_TRIED = 8
_SLACK_S = 0.4  # for a menu that fades in and out


class Piece(NamedTuple):
    start_s: float  # on the video's clock
    end_s: float
    offset_s: float  # the log's time less the video's, at the piece's start
    drift: float = 0.0  # how much that grows in a second

    def on_log(self, times: Floats | float) -> Any:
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
        self._pans = np.interp(self.times, motion.times, motion.pans)
        self.seen = _quick(self._pans)
        self.log_times = np.arange(drives[0].times[0], drives[-1].times[-1] + _STEP_S / 2, _STEP_S)
        self._drive_times = np.concatenate([drive.times for drive in drives])
        self._yaws = np.concatenate(
            [np.diff(drive.poses[:, 3], prepend=drive.poses[0, 3]) for drive in drives]
        ).cumsum()
        self.logged = _quick(_lagged(np.interp(self.log_times, self._drive_times, self._yaws), _USUAL_LAG_S))

    def fit(self, span: slice, offset_s: float, lag_s: float) -> float:
        times = self.times[span.start] + offset_s + _STEP_S * np.arange(-_RUN_UP, span.stop - span.start + 1)
        logged = _quick(_lagged(np.interp(times, self._drive_times, self._yaws), lag_s)[_RUN_UP:])
        return correlation(logged, _quick(self._pans[span.start : span.stop + 1]))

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
        if len(edges) > 3:  # two clocks may run at slightly different rates
            trials = offset_s + np.arange(-0.3, 0.3, 0.01)
            windows = [slice(*ends) for ends in itertools.pairwise(edges)]
            offsets = [max(trials, key=lambda trial: self.fit(window, trial, lag_s)) for window in windows]
            middles = (self.times[edges[:-1]] + self.times[edges[1:]]) / 2 - start_s
            drift, first_s = np.polyfit(middles, offsets, 1)
            scatter_s = np.std(offsets - drift * middles)
            if abs(drift) * (end_s - start_s) > max(_LEAST_DRIFT_S, 8 * scatter_s):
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


class _Match(NamedTuple):
    """The stretch of the video that agrees best with the log at one shift. Steps are counted from `first`."""

    shift: int  # the log's step less the video's
    first: int
    evidence: Floats
    start: int
    end: int

    @property
    def run(self) -> Floats:
        return self.evidence[self.start : self.end]

    @property
    def span(self) -> slice:
        before = _reach(self.run, self.evidence[: self.start])
        after = _reach(self.run[::-1], self.evidence[self.end :])
        return slice(self.first + self.start - before, self.first + self.end + after)


def _match(turning: _Turning, shift: int, unplaced: Array) -> _Match:
    first, last = max(0, -shift), min(len(turning.seen), len(turning.logged) - shift)
    seen, logged = turning.seen[first:last], turning.logged[first + shift : last + shift]
    evidence = (seen * logged - _PAR * (seen**2 + logged**2) / 2) * _STEP_S / (1 - _PAR)
    evidence[~unplaced[first:last]] = -_ENOUGH_S
    return _Match(shift, first, evidence, *_best_run(evidence))


def _closed_up(pieces: list[Piece], times: Floats) -> list[Piece]:
    """Where the picture froze for just as long as the log's clock lost, the pieces reach to that freeze."""
    for index in range(len(pieces) - 1):
        before, after = pieces[index : index + 2]
        between = times[(times >= before.end_s - _SLACK_S) & (times <= after.start_s + _SLACK_S)]
        if len(between) > 1:
            freeze = np.diff(between).argmax()
            froze_s, thawed_s = between[freeze : freeze + 2]
            if abs(after.on_log(thawed_s) - before.on_log(froze_s)) < _SLACK_S:
                start_s = thawed_s + _SLACK_S
                pieces[index] = before._replace(end_s=froze_s - _SLACK_S)
                pieces[index + 1] = after._replace(start_s=start_s, offset_s=after.on_log(start_s) - start_s)
    return pieces


def pieces_of(motion: Motion, drives: Sequence[Drive]) -> list[Piece]:
    """In the video's order. There are none if the log is not this video's."""
    if np.ptp(motion.times) < 1:
        return []
    turning = _Turning(motion, drives)
    steps = len(turning.seen)
    enough_s = min(_ENOUGH_S, _ENOUGH_SHARE * _STEP_S * min(steps, len(turning.logged)))
    unplaced = np.ones(steps, bool)
    pieces = []
    while unplaced.any():
        products = signal.correlate(turning.logged, turning.seen * unplaced)
        peaks, _ = signal.find_peaks(products)
        shifts = peaks[products[peaks].argsort()[-_PEAKS_TRIED:]] - (steps - 1)
        matches = [_match(turning, int(shift), unplaced) for shift in shifts]
        best = max(matches, key=lambda match: match.run.sum(), default=None)
        if best is None or best.run.sum() < enough_s:
            break
        unplaced[best.first + best.start : best.first + best.end] = False
        unplaced[best.span] = False
        pieces.append(turning.piece(best.span, turning.log_times[0] - turning.times[0] + best.shift * _STEP_S))
    return _closed_up(sorted(pieces), motion.times)


def is_mirrored(motion: Motion, drives: Sequence[Drive]) -> bool | None:
    """Whether the picture turns left as the log turns right. None if it is unclear."""
    straight_s, mirrored_s = (
        sum(piece.end_s - piece.start_s for piece in pieces_of(Motion(motion.times, sign * motion.pans), drives))
        for sign in (1, -1)
    )
    return None if abs(straight_s - mirrored_s) <= max(straight_s, mirrored_s) / 2 else bool(mirrored_s > straight_s)
