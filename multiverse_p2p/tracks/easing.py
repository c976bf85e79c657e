"""From a drawn line to one that cars can drive: tight corners are opened, and parts that nearly touch are parted.

Replays depend on every bit that this module gives.
"""

from typing import NamedTuple

import numpy as np

from ..system.fixed import ONE, Ints
from . import curve
from .curve import BLOCK, ahead, cross, divide, dot
from .faults import TrackError

TIGHTEST_RADIUS = 9 * ONE
SMALLEST_GAP = 45 * ONE // 4  # between centre lines: two roads of 8 m, their verges and their walls
FAR = 64 * ONE  # the room that a station has where nothing is near
_SAME_CORNER = 10  # stations; nearer ones along the lap are kept apart by the tightest radius alone
_MOST_NEIGHBOURS = 64  # blocks near one block; parts that keep the smallest gap cannot come to so many
_TOUCHING = 3 * ONE
_LONGEST_KNOT = 30  # stations
_ROUNDS = 80


class Pairs(NamedTuple):
    """Indices of stations that are near one another, in both orders."""

    here: Ints
    there: Ints


def fault_at(line: Ints, station: int, what: str) -> TrackError:
    x, y = (line[station] / ONE).tolist()
    lap_m = curve.length(line) * station // len(line) // ONE
    return TrackError(f"{what} at x = {round(x)} m, y = {round(y)} m, {lap_m} m into the lap", (x, y))


def near_pairs(line: Ints, reach: int) -> Pairs:
    """Every two stations within `reach`, found block by block so that a long track stays cheap."""
    x, y = (line[BLOCK // 2 :: BLOCK] >> 16).T.astype(np.int32)
    reach_m = (reach >> 16) + 2 * BLOCK + 4
    close = np.square(x[:, None] - x) + np.square(y[:, None] - y) <= reach_m * reach_m
    crowd = close.sum(axis=1)
    if crowd.max() > _MOST_NEIGHBOURS:
        raise fault_at(line, int(crowd.argmax()) * BLOCK, "too many parts of the track meet")
    first, second = np.nonzero(close)
    x, y = line.T.reshape(2, -1, BLOCK)
    squares = np.square(x[first, :, None] - x[second, None]) + np.square(y[first, :, None] - y[second, None])
    pair, row, column = np.nonzero(squares <= reach * reach)
    return Pairs(first[pair] * BLOCK + row, second[pair] * BLOCK + column)


def room(line: Ints, pairs: Pairs) -> tuple[Ints, Ints]:
    """How far each station's ground reaches, to the left and to the right, before it is nearer to another station.

    That is the radius of the largest empty circle that touches the line there. Inside a corner it is the corner's
    radius, and between two parts it is half the gap, so corridors that stay within it neither fold nor overlap.
    """
    offsets = line[pairs.there] - line[pairs.here]
    lateral = dot(offsets, curve.normals(line)[pairs.here]) >> 16
    radii = dot(offsets, offsets) // np.maximum(2 * np.abs(lateral), 1)
    left = np.full(len(line), FAR)
    right = np.full(len(line), FAR)
    np.minimum.at(left, pairs.here[lateral > 0], radii[lateral > 0])
    np.minimum.at(right, pairs.here[lateral < 0], radii[lateral < 0])
    return left, right


def _apart(line: Ints, pairs: Pairs, stations: int) -> Pairs:
    """The pairs that are at least so many stations apart along the lap."""
    gap = np.abs(pairs.here - pairs.there)
    kept = np.minimum(gap, len(line) - gap) >= stations
    return Pairs(pairs.here[kept], pairs.there[kept])


def _refuse_crossing(line: Ints, pairs: Pairs) -> None:
    here, there = _apart(line, pairs, _SAME_CORNER)
    steps = ahead(line) - line
    offsets = line[there] - line[here]
    ours = np.sign(cross(steps[here], offsets)) != np.sign(cross(steps[here], offsets + steps[there]))
    theirs = np.sign(cross(steps[there], -offsets)) != np.sign(cross(steps[there], steps[here] - offsets))
    if (ours & theirs).any():
        raise fault_at(line, int(here[ours & theirs].min()), "the track crosses itself")


def _without_knots(line: Ints) -> Ints:
    """Cut off each tiny loop, and the tip of each needle: they are corners drawn too tight to have an inside."""
    here, there = near_pairs(line, _TOUCHING)
    gaps = (there - here) % len(line)
    knots = (gaps >= 3) & (gaps <= min(_LONGEST_KNOT, len(line) // 4))
    kept = np.ones(len(line), bool)
    for start, gap in zip(here[knots].tolist(), gaps[knots].tolist(), strict=True):
        kept[(start + np.arange(1, gap)) % len(line)] = False
    if kept.sum() < len(line) // 2:
        raise fault_at(line, int(kept.argmin()), "there is no room for the road")
    return line if kept.all() else curve.stations(line[kept])


def _excess_turn(line: Ints, stride: int, radius: int) -> Ints:
    """By how much the line turns more sharply than a circle, over `stride` stations each way. A length; left is +."""
    chords = ahead(line, stride) - line
    leaving = curve.unit(chords)
    arriving = ahead(leaving, -stride)
    span = (curve.norm(chords) + curve.norm(ahead(chords, -stride))) // 2
    excess = np.maximum(curve.norm(leaving - arriving) - span * ONE // radius, 0) * span >> 16
    return np.where(cross(arriving, leaving) < 0, -excess, excess)


def _pushed(line: Ints, left: Ints, passes: int) -> Ints:
    """The moves are smoothed as vectors: inside a sharp corner the normals meet, and would tie a knot."""
    moves = divide(curve.normals(line) * np.clip(left, -ONE, ONE)[:, None], ONE)
    for _ in range(passes):
        moves = curve.smooth(moves)
    return line + moves


def _open_corners(line: Ints) -> Ints:
    """Hand the excess turn to the stations before and after, as a bent spring would. Long strides act fastest."""
    for stride in (4, 2, 1, 3, 2, 1):
        excess = _excess_turn(line, stride, TIGHTEST_RADIUS + ONE // 2)
        if excess.any():
            line = _pushed(line, divide(2 * excess - ahead(excess, stride) - ahead(excess, -stride), 6), stride)
    return line


def _part(line: Ints, left: Ints, right: Ints) -> Ints:
    """Move away from whatever is too near, gently enough to leave no kink."""
    wanted = SMALLEST_GAP // 2 + ONE // 8
    push = curve.under(np.minimum(left - wanted, 0), 5) - curve.under(np.minimum(right - wanted, 0), 5)
    return curve.stations(_pushed(line, divide(push, 2), 8))


def ease(line: Ints) -> Ints:
    """The stations of a drivable line near this one. What is drivable already moves by centimetres."""
    line = _without_knots(curve.stations(line))
    _refuse_crossing(line, near_pairs(line, SMALLEST_GAP))
    line = curve.stations(curve.smooth(curve.smooth(line)))
    for _ in range(_ROUNDS):
        pairs = _apart(line, near_pairs(line, SMALLEST_GAP + ONE), _SAME_CORNER)
        left, right = room(line, pairs)
        cramped = np.minimum(left, right) < SMALLEST_GAP // 2
        faulty = cramped | (_excess_turn(line, 1, TIGHTEST_RADIUS) != 0)
        if not faulty.any():
            _refuse_crossing(line, pairs)
            return line
        if cramped.any():
            line = _part(line, left, right)
        for _ in range(3):
            line = curve.stations(_open_corners(line))
    raise fault_at(line, int(faulty.argmax()), "there is no room for the road")
