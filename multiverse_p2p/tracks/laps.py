"""The loop that a session drives most, and the one line that all its laps agree on. Lines are (n, 2) metres."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..system.fixed import Floats, Ints
from .document import LONGEST_M, SHORTEST_M
from .survey import at, smoothed, steps, travelled

_STEP_M = 4.0
_LONGEST_SESSION_M = 600_000.0  # the rest is not looked at
_GATES = 96  # places at which passes are counted
_GATE_M = 14.0  # a pass comes this near
_GATE_SAMPLES = 12  # and is still near, so far before and after it, which a crossing is not
_SAME_LENGTH = 0.08  # laps of one loop differ by less than this share
_MOST_LAPS = 30  # that are averaged
_MOST_SAMPLES = 2_500  # of a lap
_SLIP = 0.06  # the share of a lap by which two laps may be out of step
_ROUNDS = 3
_ROAD_M = 6.0  # from the middle of the laps, beyond which one has left the road
_TRUST_M = 4.0  # from a fix, at which a point between fixes counts half
_LONGEST_FIX_STEP_M = 90.0  # a second at full speed

Span = tuple[int, int]  # the samples at which a lap starts and ends


class Loop(NamedTuple):
    line: Floats
    laps: int
    rest_m: float  # of the session, which is in none of those laps
    scatter_m: float  # of the laps about the line


def _curved(line: Floats, distances: Floats) -> Floats:
    """Points on a cubic through the fixes. At one fix a second, straight steps would cut every corner."""
    lengths = steps(line)
    ends = travelled(line)
    slopes = np.gradient(line, ends, axis=0)
    slopes /= np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 0.5)
    index = np.clip(np.searchsorted(ends, distances, side="right") - 1, 0, len(lengths) - 1)
    length = lengths[index, None]
    share = (distances - ends[index])[:, None] / length
    chord = line[index + 1] - line[index]
    bulge = (slopes[index] * length - chord) * (1 - share) - (slopes[index + 1] * length - chord) * share
    return line[index] + share * (chord + (1 - share) * bulge * (length < _LONGEST_FIX_STEP_M))


def _passes(even: Floats, gate: int) -> Ints:
    """The samples at which the line goes by this one, the same way."""
    reach = _GATE_SAMPLES
    gaps = np.hypot(*(even - even[gate]).T)
    near = np.flatnonzero(gaps[reach:-reach] < _GATE_M) + reach
    for side in (-reach, reach):
        near = near[np.hypot(*(even[near + side] - even[gate + side]).T) < 1.5 * _GATE_M]
    visits = np.split(near, np.flatnonzero(np.diff(near) > SHORTEST_M / _STEP_M / 2) + 1)
    return np.array([visit[gaps[visit].argmin()] for visit in visits])


def _alike(spans: list[Span]) -> list[Span]:
    """The largest set of laps of about one length."""
    lengths = np.diff(spans).ravel()
    alike = np.abs(np.log(lengths[:, None] / lengths)) < _SAME_LENGTH
    return [span for span, kept in zip(spans, alike[alike.sum(axis=1).argmax()], strict=True) if kept]


def _most_driven(even: Floats) -> list[Span]:
    # The golden ratio spreads the gates round the lap, whatever its length.
    shares = np.sort(np.arange(_GATES) * (math.sqrt(5) - 1) / 2 % 1)
    gates = np.unique((shares * (len(even) - 2 * _GATE_SAMPLES)).astype(np.int64)) + _GATE_SAMPLES
    passes = [_passes(even, gate) for gate in gates.tolist()]
    loops = []
    for own in passes:
        # From the pits back to the pits is a loop too, but it passes most gates more than once.
        counts = np.diff([np.searchsorted(other, own) for other in passes], axis=1)
        is_single = (counts > 1).sum(axis=0) < 0.3 * (counts > 0).sum(axis=0)
        spans = [
            (start, end)
            for (start, end), single in zip(pairwise(own.tolist()), is_single, strict=True)
            if single
            and SHORTEST_M <= (end - start) * _STEP_M <= LONGEST_M
            and np.ptp(even[start:end], axis=0).max() > 3 * _GATE_M
        ]
        if spans:
            loops.append(_alike(spans))
    furthest = max((np.diff(spans).sum() for spans in loops), default=0)
    loops = [spans for spans in loops if np.diff(spans).sum() > furthest / 2]
    most = max(map(len, loops), default=0)
    best = [spans for spans in loops if len(spans) == most]
    return best[len(best) // 2] if best else []  # the first and the last of these gates are on the pit lane


def _matched(laps: Floats, guide: Floats) -> Ints:
    """Each lap's sample for each of the guide's, by dynamic time warping, so never one on a road that merely lies near.

    `laps` are (laps, samples, 2), and the result (laps, samples).
    """
    count = len(guide)
    slip = min(math.ceil(_SLIP * count) + 3, 60)
    padded = np.pad(laps @ np.array([1, 1j]), ((0, 0), (slip, slip)), mode="wrap")
    costs = np.full((count + 1, len(laps), 2 * slip + 3), np.inf, np.float32)  # by sample, lap and slip, with a border
    costs[0, :, 1:-1] = 0
    for index, point in enumerate((guide @ np.array([1, 1j])).tolist()):
        before = costs[index]
        cheapest = np.minimum(np.minimum(before[:, :-2], before[:, 2:]), before[:, 1:-1])
        costs[index + 1, :, 1:-1] = cheapest + np.abs(padded[:, index : index + 2 * slip + 1] - point)
    each = np.arange(len(laps))[:, None]
    chosen = costs[-1].argmin(axis=1)[:, None]
    path = np.empty((len(laps), count), np.int64)
    choices = np.array([-1, 0, 1])
    for index in reversed(range(count)):
        path[:, index] = chosen[:, 0]
        chosen = chosen + costs[index][each, chosen + choices].argmin(axis=1)[:, None] - 1
    return (np.arange(count) + path - 1 - slip) % count


def _evenly(lap: Floats, count: int) -> Floats:
    return at(lap, np.linspace(0, steps(lap).sum(), count, endpoint=False))


def _agreed(laps: Floats, trust: Floats, jitter_m: float) -> tuple[Floats, float]:
    """Their mean, without those that are elsewhere, as in the pits; and their scatter. The quickest lap is first."""
    guide = laps[0] if len(laps) < 3 else np.median(laps, axis=0)
    scatter_m = 0.0
    for _ in range(_ROUNDS):
        matched = np.arange(len(laps))[:, None], _matched(laps, guide)
        points = laps[matched]
        middle = points[0] if len(laps) < 3 else np.median(points, axis=0)
        offsets = np.linalg.norm(points - middle, axis=2)
        scatter_m = float(np.median(offsets[1:]))
        weights = trust[matched] * (offsets <= np.maximum(2 * scatter_m + _ROAD_M, offsets.min(axis=0)))
        mean = (points * weights[..., None]).sum(axis=0) / weights.sum(axis=0)[:, None]
        line = smoothed(mean, 20 + 10 * max(jitter_m, scatter_m) / math.sqrt(len(laps)))
        guide = _evenly(np.concatenate([line, line[:1]]), len(guide))
    return line, scatter_m


def most_driven_loop(line: Floats, jitter_m: float) -> Loop | None:
    """None if no road is driven twice. The loop starts at its nearest to the session's start, so by the pits."""
    ends = travelled(line)
    if ends[-1] < SHORTEST_M or len(line) < 3:
        return None
    even = _curved(line, np.arange(0, min(ends[-1], _LONGEST_SESSION_M), _STEP_M))
    if not (spans := _most_driven(even)):
        return None
    spans = sorted(spans, key=lambda span: np.diff(np.searchsorted(ends, np.array(span) * _STEP_M))[0])[:_MOST_LAPS]
    count = min(spans[0][1] - spans[0][0], _MOST_SAMPLES)
    along = np.array([np.linspace(start, end, count, endpoint=False) for start, end in spans]) * _STEP_M
    laps = _curved(line, along.ravel()).reshape(len(spans), count, 2)
    if len(spans) > 1:
        following = np.searchsorted(ends, along, side="right")
        from_fix_m = np.minimum(ends[following] - along, along - ends[following - 1])
        lap, scatter_m = _agreed(laps, 1 / (1 + (from_fix_m / _TRUST_M) ** 2), jitter_m)
    else:
        seam = (even[spans[0][0]] - even[spans[0][1]]) * np.linspace(0, 1, count)[:, None] ** 8
        lap, scatter_m = smoothed(laps[0] + seam, 20 + 8 * jitter_m), 0.0
    first = int(np.linalg.norm(lap - line[0], axis=1).argmin())
    return Loop(np.roll(lap, -first, axis=0), len(spans), ends[-1] - np.diff(spans).sum() * _STEP_M, scatter_m)
