"""Tracks from a seed, in integers, so that a seed means the same track on every machine.

A plain loop gets features, one edge at a time, until it is long enough. A feature that comes too near another
part is dropped. The edge from the last corner to the first is left alone: it is the main straight.
Lengths are in decimetres, and M is a metre.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

from ..system.fixed import DIRECTION, ONE
from .document import DEFAULT_WIDTH_DM, NARROWEST_DM, THEMES, WIDEST_DM, Track
from .document import PER_METRE as M
from .faults import TrackError
from .outline import UNIT, Corner, beside, direction, distance, trace

T = TypeVar("T")
_MASK = (1 << 64) - 1
_CLEARANCE = 13 * M
_FIRST_WORDS = ("Amber", "Cinder", "Copper", "Falcon", "Heron", "Juniper", "Lantern", "Marten", "Raven", "Thistle")
_LAST_WORDS = {
    "meadow": ("Park", "Downs", "Green", "Vale"),
    "desert": ("Flats", "Dunes", "Mesa", "Wells"),
    "alpine": ("Pass", "Ridge", "Peak", "Falls"),
    "city": ("Quay", "Square", "Docks", "Cross"),
}


class Stream:
    """SplitMix64. A library's generator may change its numbers between versions."""

    def __init__(self, seed: int) -> None:
        self._state = seed & _MASK

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        self._state = (self._state + 0x9E3779B97F4A7C15) & _MASK
        value = self._state
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        value = (value ^ value >> 27) * 0x94D049BB133111EB & _MASK
        return low + (value ^ value >> 31) % (high - low + 1)

    def metres(self, low: int, high: int) -> int:
        return self.between(low * M, high * M)

    def choice(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]


def _radius(stream: Stream) -> int:
    """Of a slow, a medium or a fast corner."""
    return stream.metres(*stream.choice([(11, 18), (18, 35), (25, 50), (40, 80), (70, 160)]))


def _loop(stream: Stream, length: int) -> list[Corner]:
    """A few corners round an ellipse, with the longest edge last."""
    count = stream.between(4, 6)
    entries = DIRECTION.shape[1]
    squash = stream.between(45, 90)
    major = length * 100 // (3 * (100 + squash))
    corners = []
    for index in range(count):
        entry = (index * 100 + stream.between(0, 60)) * entries // (count * 100)
        reach = major * stream.between(80, 115) // 100
        x = reach * int(DIRECTION[0, entry]) // ONE
        y = reach * int(DIRECTION[1, entry]) * squash // (100 * ONE)
        corners.append(Corner(x, y, _radius(stream)))
    first = max(range(count), key=lambda index: distance(corners[index - 1], corners[index]))
    return corners[first:] + corners[:first]


def _bend(stream: Stream, a: Corner, b: Corner, _: list[Corner]) -> list[Corner]:
    span = distance(a, b)
    depth = stream.choice([-1, 1, 1]) * span * stream.between(20, 65) // 100
    return [beside(a, b, span * stream.between(25, 75) // 100, depth, _radius(stream))]


def _sweeper(stream: Stream, a: Corner, b: Corner, _: list[Corner]) -> list[Corner]:
    span = distance(a, b)
    depth = stream.choice([-1, 1]) * span * stream.between(25, 60) // 100
    return [beside(a, b, span * share // 100, depth, stream.metres(50, 130)) for share in (25, 75)]


def _hairpin(stream: Stream, a: Corner, b: Corner, _: list[Corner]) -> list[Corner]:
    """Out and back, on legs that may lean and spread."""
    span = distance(a, b)
    width = stream.metres(*stream.choice([(17, 24), (22, 34), (30, 60)]))
    depth = stream.choice([-1, 1, 1]) * stream.metres(60, 190)
    middle = span * stream.between(30, 70) // 100
    tip = middle + depth * stream.between(-40, 40) // 100
    spread = width // 2 + stream.choice([0, stream.metres(0, 50)])
    if not spread + 15 * M < middle < span - spread - 15 * M:
        return []
    foot = beside(a, b, middle, 0, 0)
    head = beside(a, b, tip, depth, 0)
    side = width // 2 if depth > 0 else -width // 2
    return [
        beside(a, b, middle - spread, 0, _radius(stream)),
        beside(head, foot, 0, -side, width),
        beside(head, foot, 0, side, width),
        beside(a, b, middle + spread, 0, _radius(stream)),
    ]


def _chicane(stream: Stream, a: Corner, b: Corner, _: list[Corner]) -> list[Corner]:
    span = distance(a, b)
    if span < 150 * M:
        return []
    entry = span * stream.between(40, 60) // 100
    step = stream.choice([-1, 1]) * stream.metres(14, 26)
    radius = stream.metres(11, 22)
    return [beside(a, b, entry, 0, radius), beside(a, b, entry + stream.metres(8, 24), step, radius)]


def _esses(stream: Stream, a: Corner, b: Corner, _: list[Corner]) -> list[Corner]:
    pitch = stream.metres(45, 80)
    count = min(distance(a, b) // pitch - 1, 4)
    if count < 2:
        return []
    swing = stream.choice([-1, 1]) * pitch * stream.between(18, 32) // 100
    return [beside(a, b, (index + 1) * pitch, swing * (-1) ** index, pitch) for index in range(count)]


def _alongside(stream: Stream, a: Corner, b: Corner, corners: list[Corner]) -> list[Corner]:
    """Cross the infield, and run against another edge with only a wall between."""
    index = stream.between(0, len(corners) - 1)
    start = corners[index - 1]
    end = corners[index]
    span = distance(start, end)
    if span < 140 * M or {start, end} & {a, b}:
        return []
    gap = stream.between(_CLEARANCE + 2, 21 * M)
    shares = (stream.between(65, 80), stream.between(20, 35))
    return [beside(start, end, span * share // 100, gap, stream.metres(14, 45)) for share in shares]


Feature = Callable[[Stream, Corner, Corner, list[Corner]], list[Corner]]
_LARGE: tuple[Feature, ...] = (_bend, _bend, _sweeper, _sweeper, _hairpin, _hairpin, _alongside)
_SMALL: tuple[Feature, ...] = (_chicane, _esses)


def _side(a: Corner, b: Corner, point: Corner) -> int:
    return (b.x - a.x) * (point.y - a.y) - (b.y - a.y) * (point.x - a.x)


def _is_near(a: Corner, b: Corner, point: Corner) -> bool:
    square = (b.x - a.x) ** 2 + (b.y - a.y) ** 2
    along = (b.x - a.x) * (point.x - a.x) + (b.y - a.y) * (point.y - a.y)
    if 0 < along < square:
        return _side(a, b, point) ** 2 < _CLEARANCE**2 * square
    return distance(a if along <= 0 else b, point) < _CLEARANCE


def _clash(a: Corner, b: Corner, c: Corner, d: Corner) -> bool:
    if _side(a, b, c) * _side(a, b, d) < 0 and _side(c, d, a) * _side(c, d, b) < 0:
        return True
    return _is_near(a, b, c) or _is_near(a, b, d) or _is_near(c, d, a) or _is_near(c, d, b)


def _fits(corners: list[Corner], first: int, last: int) -> bool:
    """Whether the edges between two corners keep clear of all others, and make no spike."""
    edges = list(pairwise([*corners, corners[0]]))
    for index in range(first, last + 1):
        cos_before, sin_before = direction(*edges[index - 1])
        cos, sin = direction(*edges[index])
        if cos_before * cos + sin_before * sin < -UNIT * UNIT * 4 // 5:
            return False
    return not any(_clash(a, b, c, d) for a, b in edges[first:last] for c, d in edges if not {a, b} & {c, d})


def _perimeter(corners: list[Corner]) -> int:
    return sum(distance(a, b) for a, b in pairwise([*corners, corners[0]]))


def _with_feature(stream: Stream, corners: list[Corner], feature: Feature, longest: int) -> list[Corner]:
    """The outline with that feature on one of its longer edges, or as it was if a few tries find no room."""
    for _ in range(6):
        tries = [stream.between(0, len(corners) - 2) for _ in range(3)]
        edge = max(tries, key=lambda index: distance(corners[index], corners[index + 1]))
        if distance(corners[edge], corners[edge + 1]) < 90 * M:
            continue
        added = feature(stream, corners[edge], corners[edge + 1], corners)
        changed = corners[: edge + 1] + added + corners[edge + 1 :]
        if added and _perimeter(changed) <= longest and _fits(changed, edge, edge + len(added) + 1):
            return changed
    return corners


def _outline(stream: Stream, length: int) -> list[Corner]:
    corners = _loop(stream, length * stream.between(55, 75) // 100)
    for _ in range(14):
        if _perimeter(corners) < length:
            corners = _with_feature(stream, corners, stream.choice(_LARGE), length * 11 // 10)
    for _ in range(stream.between(1, 1 + length // (900 * M))):
        corners = _with_feature(stream, corners, stream.choice(_SMALL), length * 12 // 10)
    if stream.between(0, 1):
        corners.reverse()
    corners[0] = corners[0]._replace(radius=stream.metres(12, 30))  # somewhere to out-brake a rival
    mirror = stream.choice([-1, 1])
    heading = Corner(stream.between(-999, 999), stream.between(1, 999) * stream.choice([-1, 1]), 0)
    return [beside(Corner(0, 0, 0), heading, x, y * mirror, radius) for x, y, radius in corners]


def _is_good(track: Track) -> bool:
    """Of a fair length, with 50 m of straight on both sides of the start line."""
    curvature = track.geometry.curvature
    bend = max(abs(curvature[:25]).max(), abs(curvature[-25:]).max())
    return bend < ONE // 1000 and 700 * ONE <= len(curvature) * track.geometry.spacing <= 3000 * ONE


def generate(seed: int) -> Track:
    stream = Stream(seed)
    theme = stream.choice(THEMES)
    name = f"{stream.choice(_FIRST_WORDS)} {stream.choice(_LAST_WORDS[theme])}"
    width_dm = stream.choice([DEFAULT_WIDTH_DM, stream.between(NARROWEST_DM // M, WIDEST_DM // M) * M, 100, 140])
    while True:
        length = min(stream.metres(800, 3200), stream.metres(1000, 4000))
        try:
            track = Track(name, trace(_outline(stream, length)), theme, width_dm)
            if _is_good(track):
                return track
        except TrackError:  # a rounded corner met another part
            continue
