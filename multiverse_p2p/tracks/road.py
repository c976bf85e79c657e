"""A track's road and walls, station by station.

Everything here is integer, and replays depend on every bit of it.
"""

from typing import NamedTuple

import numpy as np

from ..system.fixed import ONE, Ints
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
