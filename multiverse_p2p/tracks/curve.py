"""Closed curves in integers. A curve is an (n, 2) array of x and y in 1 / ONE m, and its last point joins its first.

Replays depend on every bit that this module gives.
"""

import numpy as np

from ..system.fixed import ONE, Ints

SPACING = 2 * ONE
BLOCK = 8  # the number of stations is a multiple of this


def isqrt(squares: Ints) -> Ints:
    """The exact floor of the root. The float is a guess within one of it, so its last bit cannot matter."""
    root = np.sqrt(squares).astype(np.int64)
    root[root * root > squares] -= 1
    root[(root + 1) * (root + 1) <= squares] += 1
    return root


def dot(a: Ints, b: Ints) -> Ints:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def cross(a: Ints, b: Ints) -> Ints:
    """Positive where b points to the left of a."""
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def norm(vectors: Ints) -> Ints:
    return isqrt(dot(vectors, vectors))


def divide(top: Ints, bottom: Ints | int) -> Ints:
    """To the nearest, so that repeated steps do not drift south-west."""
    return (top + bottom // 2) // bottom


def unit(vectors: Ints) -> Ints:
    """Of length ONE, or zero for a zero vector."""
    return divide(vectors * ONE, np.maximum(norm(vectors), 1)[:, None])


def ahead(values: Ints, steps: int = 1) -> Ints:
    """Each station's view of the one that lies `steps` further round."""
    steps %= len(values)
    return np.concatenate([values[steps:], values[:steps]])


def tangents(curve: Ints) -> Ints:
    return unit(ahead(curve) - ahead(curve, -1))


def normals(curve: Ints) -> Ints:
    """Unit vectors to the left."""
    return tangents(curve)[:, ::-1] * np.array([-1, 1])


def length(curve: Ints) -> int:
    return int(norm(ahead(curve) - curve).sum())


def smooth(values: Ints) -> Ints:
    return divide(ahead(values, -1) + 2 * values + ahead(values), 4)


def under(limits: Ints, reach: int) -> Ints:
    """Values that never pass their limits, and that spread each change over 4 * reach stations."""
    values = limits
    for _ in range(2 * reach):
        values = np.minimum(values, np.minimum(ahead(values), ahead(values, -1)))
    for _ in range(2):
        values = np.sum([ahead(values, step) for step in range(-reach, reach + 1)], axis=0) // (2 * reach + 1)
    return values


def samples(points: Ints) -> Ints:
    """How many samples `spline` gives each span."""
    return norm(ahead(points) - points) // ONE + 2


def spline(points: Ints) -> Ints:
    """A smooth curve through the points, sampled about once a metre. No two neighbours may be equal.

    Each span is a cubic Bezier curve. It leaves a point parallel to the line between that point's neighbours, which
    favours the longer span, and a short neighbour shortens its handle. So a straight of 700 m stays straight up to
    its corner, while evenly spaced points on a circle give that circle.
    """
    chords = ahead(points) - points
    spans = norm(chords)
    directions = unit(chords)
    headings = tangents(points)

    def handles(heading: Ints, neighbour: Ints) -> Ints:
        alignment = np.maximum(dot(heading, directions) >> 16, 0)
        reach = np.minimum(spans, 2 * neighbour) * 2 * ONE // (3 * (ONE + alignment))
        return divide(heading * reach[:, None], ONE)

    leaving = points + handles(headings, ahead(spans, -1))
    arriving = ahead(points) - handles(ahead(headings), ahead(spans))
    counts = samples(points)
    span = np.repeat(np.arange(len(points)), counts)
    sample = np.arange(len(span)) - (np.cumsum(counts) - counts)[span]
    share = (sample * ONE // counts[span])[:, None]
    controls = np.stack([points, leaving, arriving, ahead(points)])[:, span]
    while len(controls) > 1:  # de Casteljau
        controls = controls[:-1] + divide((controls[1:] - controls[:-1]) * share, ONE)
    return controls[0]


def stations(curve: Ints) -> Ints:
    """Evenly spaced points of a closely sampled curve, from its first point, about SPACING apart."""
    steps = norm(ahead(curve) - curve)
    ends = np.cumsum(steps)
    count = max(1, int(divide(ends[-1], BLOCK * SPACING))) * BLOCK
    wanted = np.arange(count) * ends[-1] // count
    index = np.searchsorted(ends, wanted, side="right")
    share = ((wanted - ends[index] + steps[index]) * ONE // steps[index])[:, None]
    # Hermite's cubic, since a straight line between samples would cut every corner a little at each call.
    chord = (ahead(curve) - curve)[index]
    headings = tangents(curve)
    leaving = divide(headings[index] * steps[index, None], ONE) - chord
    arriving = divide(ahead(headings)[index] * steps[index, None], ONE) - chord
    bulge = divide(leaving * (ONE - share) - arriving * share, ONE)
    return curve[index] + divide((chord + divide(bulge * (ONE - share), ONE)) * share, ONE)
