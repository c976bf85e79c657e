"""The room that the tour's roads give a line, and what its bots expect of the tyres."""

import numpy as np

from ...system.fixed import ONE, Floats
from ...system.jit import kernel
from ...tracks.geometry import Geometry
from ..parts.line import Grip, Line, Room, line_within, safe_speeds

TOP_SPEED = 70.0  # m/s; more than a slipstream gives
_ROAD_MARGIN_M = 0.1  # from a car's centre, so its outer wheels use the kerb
_WALL_MARGIN_M = 2.0


def room(geometry: Geometry) -> Room:
    road = geometry.road / ONE - _ROAD_MARGIN_M
    most_left = np.minimum(road, geometry.wall_left / ONE - _WALL_MARGIN_M)
    most_right = -np.minimum(road, geometry.wall_right / ONE - _WALL_MARGIN_M)
    return most_left, most_right


def line_through(geometry: Geometry, left: Floats) -> Line:
    return line_within(geometry, room(geometry), left)


@kernel
def tyres(wet: float) -> Grip:
    share = 1 - 0.22 * wet
    return Grip(19.5 * share, 0.002 * share, 0.002, TOP_SPEED)


@kernel
def speed_limits(line: Line, wet: float, cornering: float, braking: float) -> Floats:
    return safe_speeds(line, tyres(wet), cornering, braking)
