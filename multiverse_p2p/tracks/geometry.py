"""Where on a track a point lies. Kernels get `Geometry` from here; the rest of this folder does not need numba."""

from typing import NamedTuple

from ..system.fixed import ONE
from ..system.inlining import inlined
from ..system.jit import kernel
from .road import RUN_OFF, SMALLEST_VERGE, WALL_THICKNESS, Geometry

__all__ = ["RUN_OFF", "SMALLEST_VERGE", "WALL_THICKNESS", "Geometry", "Place", "locate", "locate_inlined"]


class Place(NamedTuple):
    station: int
    along: int  # past that station, measured on the centre line: 0 <= along < spacing
    left: int  # of the centre line


@kernel
def _past(geometry: Geometry, station: int, x: int, y: int) -> int:
    """How far a point is beyond the line that crosses the track at a station."""
    return ((x - geometry.x[station]) * geometry.cos[station] + (y - geometry.y[station]) * geometry.sin[station]) >> 16


@kernel
def _after(station: int, count: int) -> int:
    return station + 1 if station + 1 < count else 0


def _locate(geometry: Geometry, x: int, y: int, hint: int) -> Place:
    """Walk from the station `hint` to the segment that holds the point, so never to a part that merely lies near.

    A segment is the ground between the crossing lines of two stations, and the answer is continuous over them.
    """
    count = len(geometry.x)
    station = hint if 0 <= hint < count else hint % count
    following = _after(station, count)
    behind = _past(geometry, station, x, y)
    beyond = _past(geometry, following, x, y)
    for _ in range(count):
        if behind < 0:
            following = station
            station = (station or count) - 1
            beyond = behind
            behind = _past(geometry, station, x, y)
        elif beyond >= 0:
            station = following
            following = _after(station, count)
            behind = beyond
            beyond = _past(geometry, following, x, y)
        else:
            break
    share = min(max(behind * ONE // max(behind - beyond, 1), 0), ONE - 1)
    east = x - geometry.x[station] - ((geometry.x[following] - geometry.x[station]) * share >> 16)
    north = y - geometry.y[station] - ((geometry.y[following] - geometry.y[station]) * share >> 16)
    cos = geometry.cos[station] + ((geometry.cos[following] - geometry.cos[station]) * share >> 16)
    sin = geometry.sin[station] + ((geometry.sin[following] - geometry.sin[station]) * share >> 16)
    left = (north * cos - east * sin) // ((cos * cos + sin * sin) >> 16)
    return Place(station, geometry.spacing * share >> 16, left)


locate = kernel(_locate)
locate_inlined = inlined(_locate)  # for a kernel that calls it thousands of times
