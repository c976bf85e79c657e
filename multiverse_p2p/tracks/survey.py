"""From a surveyed or recorded line to the few points of a document.

This runs once, at import, and may use floats: it is the document that travels. Lines are (n, 2) metres.
"""

import math
from itertools import pairwise

import numpy as np

from ..system.fixed import ONE, Floats, Ints
from . import curve
from .document import MOST_POINTS, PER_METRE, Point
from .faults import TrackError

_STRAY_M = 2.0  # from the straight line between two of the file's points; a real road bulges there too
_CLOSEST_M = 3.0  # between two of a document's points
_SMOOTH_STEP_M = 2.0
_SAMPLES = 32  # at which a span of the curve is compared with the line


def steps(line: Floats) -> Floats:
    """The distance from each point to the next."""
    return np.linalg.norm(np.diff(line, axis=0), axis=1)


def travelled(line: Floats) -> Floats:
    """The distance along the line to each point."""
    return np.concatenate([[0], np.cumsum(steps(line))])


def at(line: Floats, distances: Floats) -> Floats:
    """The points that lie so far along the line."""
    ends = travelled(line)
    return np.stack([np.interp(distances, ends, column) for column in line.T], axis=1)


def smoothed(lap: Floats, wavelength_m: float) -> Floats:
    """Without its wiggles shorter than the wavelength. The cut is steep, so that corners keep their size."""
    closed = np.concatenate([lap, lap[:1]])
    length = float(steps(closed).sum())
    even = at(closed, np.linspace(0, length, max(int(length / _SMOOTH_STEP_M), 3), endpoint=False))
    spectrum = np.fft.rfft(even, axis=0)
    gain = 1 / (1 + (np.arange(len(spectrum)) * wavelength_m / length) ** 6)
    return np.fft.irfft(spectrum * gain[:, None], len(even), axis=0).round(3)


def subdivided(line: Floats, longest_m: float) -> tuple[Floats, Ints]:
    """The line with points added on its longer steps, and the new indices of the old points."""
    counts = np.maximum(np.ceil(steps(line) / longest_m), 1).astype(np.int64)
    old = np.concatenate([[0], np.cumsum(counts)])
    new = np.arange(old[-1] + 1)
    return np.stack([np.interp(new, old, column) for column in line.T], axis=1), old


def distances(points: Floats, line: Floats) -> Floats:
    """From each point to an open line, to the millimetre, so that a float's last bit decides nothing."""
    edges = np.diff(line, axis=0)
    offsets = points[:, None] - line[:-1]
    shares = np.clip((offsets * edges).sum(axis=2) / np.maximum((edges * edges).sum(axis=1), 1e-9), 0, 1)
    return np.linalg.norm(offsets - shares[..., None] * edges, axis=2).min(axis=1).round(3)


def _corners(line: Floats, tolerance_m: float) -> list[int]:
    """Douglas and Peucker's choice of indices, from the first to the last."""
    kept = {0, len(line) // 3, 2 * len(line) // 3, len(line) - 1}
    spans = list(pairwise(sorted(kept)))
    while spans:
        start, end = spans.pop()
        errors = distances(line[start : end + 1], line[[start, end]])
        if errors.max() > tolerance_m:
            worst = start + int(errors.argmax())
            kept.add(worst)
            spans += [(start, worst), (worst, end)]
    return sorted(kept)


def _decimetres(points: Floats) -> Ints:
    return np.rint(points * PER_METRE).astype(np.int64)


def _thinned(line: Floats) -> Floats:
    """A closed line, its first point repeated last, with no two neighbours closer than a document wants."""
    kept = [line[0].tolist()]
    for point in line[1:].tolist():
        if math.dist(point, kept[-1]) >= _CLOSEST_M:
            kept.append(point)
    while len(kept) > 1 and math.dist(kept[0], kept[-1]) < _CLOSEST_M:
        kept.pop()
    return np.array([*kept, kept[0]])


def _extra_point(line: Floats, surveyed: Ints, drawn: Floats, tolerance_m: float) -> int | None:
    """Which inner point of a piece of the line a span also needs, if the curve `drawn` for it is not near enough."""
    if len(line) <= 2:
        return None
    inner = surveyed[(surveyed > 0) & (surveyed < len(line) - 1)]
    if len(inner) and distances(line[inner], drawn).max() > tolerance_m:
        return int(inner[np.abs(2 * inner - len(line) + 1).argmin()])  # even spans give the evenest curvature
    if distances(drawn, line[surveyed]).max() > max(_STRAY_M, tolerance_m):
        return len(line) // 2
    return None


def simplify(lap: Floats, tolerance_m: float) -> tuple[Point, ...]:
    """Few points whose curve passes within `tolerance_m` of each of the lap's, and keeps near its straight steps."""
    lap = _thinned(lap)
    if len(lap) < 4:
        raise TrackError("the line encloses nothing: a track needs three points that are metres apart")
    line, surveyed = subdivided(lap, 2 * _CLOSEST_M)
    chosen = surveyed[_corners(lap, 2 * tolerance_m)].tolist()
    while len(chosen) <= MOST_POINTS:
        points = _decimetres(line[chosen[:-1]]) * ONE // PER_METRE
        drawn = curve.spline(points) / ONE
        drawn = np.concatenate([drawn, drawn[:1]])
        firsts = [0, *np.cumsum(curve.samples(points)).tolist()]
        added = []
        for (start, end), (first, last) in zip(pairwise(chosen), pairwise(firsts), strict=True):
            own = np.union1d(surveyed[(surveyed > start) & (surveyed < end)], [start, end]) - start
            span = drawn[np.linspace(first, last, min(last - first + 1, _SAMPLES)).astype(np.int64)]
            if (extra := _extra_point(line[start : end + 1], own, span, tolerance_m)) is not None:
                added.append(start + extra)
        if not added:
            break
        chosen = sorted(chosen + added)
    return tuple((x, y) for x, y in _decimetres(line[chosen[:-1]]).tolist())
