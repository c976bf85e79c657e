"""A track's road and walls, station by station, and where on them a point lies.

Everything here is integer, and replays depend on every bit of it.
"""

from typing import NamedTuple

import numpy as np

from ..system.fixed import ONE, Ints
from ..system.jit import kernel
from . import curve, easing

RUN_OFF = 5 * ONE  # from the road's edge to the wall, where there is room
SMALLEST_VERGE = ONE
WALL_THICKNESS = ONE // 2
_SLACK = ONE // 16  # the room is measured at stations, and the walls run straight between them
_INNER_WALL_RADIUS = 2 * ONE  # so that the inside of a hairpin is round, and `locate` is well behaved there
_TAPER = 6  # a width changes over four times so many stations


class Geometry(NamedTuple):
    """Stations evenly spaced round the centre line, from the start line on. Their number is a multiple of 8.

    The arrays are int64, with one entry a station. Lengths are in 1 / ONE m, with x east and y north.
    """

    x: Ints
    y: Ints
    cos: Ints  # of the unit tangent, in 1 / ONE
    sin: Ints
    curvature: Ints  # 1 / ONE per metre; left turns are positive
    road: Ints  # half the width of the asphalt
    wall_left: Ints  # from the centre line to the wall's face
    wall_right: Ints
    spacing: int  # about 2 m


class Place(NamedTuple):
    station: int
    along: int  # past that station, measured on the centre line: 0 <= along < spacing
    left: int  # of the centre line


def build(line: Ints, half_width: int) -> Geometry:
    """The geometry of a closely sampled curve. TrackError gives the place where it crosses itself."""
    line = easing.ease(line)
    spacing = curve.length(line) // len(line)
    directions = curve.unit(curve.ahead(line) - line)
    curvature = curve.smooth(curve.divide(curve.cross(curve.ahead(directions, -1), directions), spacing))
    radius = ONE * ONE // np.maximum(np.abs(curvature), 1)

    wanted = half_width + RUN_OFF
    rooms = easing.room(line, easing.near_pairs(line, 2 * (wanted + ONE)))
    limits = []
    for room, inside in zip(rooms, (curvature > 0, curvature < 0), strict=True):
        limit = np.minimum(room - WALL_THICKNESS - _SLACK, wanted)
        limits.append(np.where(inside, np.minimum(limit, radius - _INNER_WALL_RADIUS), limit))
    left, right = limits
    road = np.minimum(np.minimum(left, right) - SMALLEST_VERGE, half_width)

    x, y = line.T.copy()
    cos, sin = curve.tangents(line).T.copy()
    return Geometry(
        x=x,
        y=y,
        cos=cos,
        sin=sin,
        curvature=curvature,
        road=curve.under(road, _TAPER),
        wall_left=curve.under(left, _TAPER),
        wall_right=curve.under(right, _TAPER),
        spacing=spacing,
    )


@kernel
def _past(geometry: Geometry, station: int, x: int, y: int) -> int:
    """How far a point is beyond the line that crosses the track at a station."""
    return ((x - geometry.x[station]) * geometry.cos[station] + (y - geometry.y[station]) * geometry.sin[station]) >> 16


@kernel
def locate(geometry: Geometry, x: int, y: int, hint: int) -> Place:
    """Walk from the station `hint` to the segment that holds the point, so never to a part that merely lies near.

    A segment is the ground between the crossing lines of two stations, and the answer is continuous over them.
    """
    count = len(geometry.x)
    station = hint % count
    behind = _past(geometry, station, x, y)
    beyond = _past(geometry, (station + 1) % count, x, y)
    for _ in range(count):
        if behind < 0:
            station = (station + count - 1) % count
            beyond = behind
            behind = _past(geometry, station, x, y)
        elif beyond >= 0:
            station = (station + 1) % count
            behind = beyond
            beyond = _past(geometry, (station + 1) % count, x, y)
        else:
            break
    following = (station + 1) % count
    share = min(max(behind * ONE // max(behind - beyond, 1), 0), ONE - 1)
    east = x - geometry.x[station] - ((geometry.x[following] - geometry.x[station]) * share >> 16)
    north = y - geometry.y[station] - ((geometry.y[following] - geometry.y[station]) * share >> 16)
    cos = geometry.cos[station] + ((geometry.cos[following] - geometry.cos[station]) * share >> 16)
    sin = geometry.sin[station] + ((geometry.sin[following] - geometry.sin[station]) * share >> 16)
    left = (north * cos - east * sin) // ((cos * cos + sin * sin) >> 16)
    return Place(station, geometry.spacing * share >> 16, left)
