"""Where a view shows the rivals that its player watches most closely."""

import numpy as np

from ...system.fixed import HEADING, ONE, Array
from ...worlds.tour.scene.kinds import Kind
from ...worlds.tour.white_box import Traffic, WhiteBox

_NEAR_M = 25


def near_rivals(traffic: Traffic, box: WhiteBox) -> Array:
    """bool (HEIGHT, WIDTH): the boxes round what shows of their paint."""
    kinds = box.kinds()
    inside = np.zeros(kinds.shape, bool)
    for rival, pose in enumerate(traffic.poses):
        distance_m = np.hypot(*(pose - traffic.poses[box.seat])[:HEADING]) / ONE
        if rival == box.seat or distance_m >= _NEAR_M:
            continue
        paint = kinds == Kind.PAINT_0.value + rival
        rows = np.flatnonzero(paint.any(1))
        columns = np.flatnonzero(paint.any(0))
        if len(rows):
            inside[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] = True
    return inside
