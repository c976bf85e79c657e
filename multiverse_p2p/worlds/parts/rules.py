"""The grid, laps, times, respawning and the order of the cars, on any track."""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ...system.fixed import ONE, TICK_RATE, Ints
from ...system.jit import kernel
from ...tracks.geometry import Geometry
from ..state import SUBTICKS
from .senses import body_of, car_gap, within
from .vectors import Vector, heading_of, rotated

MOST_SEATS = 4
MOST_LAPS = 999

# A respawned car is held still and then drives off, untouchable throughout. The wait makes a respawn slower
# than any braking, so it is never a way round a hairpin or through a rival.
HELD_TICKS = TICK_RATE
IMMUNE_TICKS = 3 * TICK_RATE

_GRID_STATIONS = 3  # from the line to pole position, and from each slot to the next
_GRID_ASIDE = 2 * ONE
_CLEARANCE = ONE // 4  # from every other car, before immunity can end
_SHORTEST_GRACE_TICKS = 20 * TICK_RATE
_GRACE_SHARE = 4  # and the winner's time divided by this


class Standing(NamedTuple):
    """One car's race. A time of 0 means "not yet"."""

    gate: int  # the last station passed, counted on from lap to lap; reversing counts it down again
    lap: int = 0  # laps completed
    lap_started: int = 0
    last_lap: int = 0
    best_lap: int = 0
    finished: int = 0
    along: int = 0  # past that station, in 1 / ONE m
    immunity: int = 0  # ticks left of it after a respawn

    @property
    def held(self) -> bool:
        """Whether it has only just respawned, and ignores its controls."""
        return self.immunity > IMMUNE_TICKS - HELD_TICKS

    @property
    def untouchable(self) -> bool:
        """A car that has finished is too, so that it cannot block those that have not."""
        return bool(self.immunity or self.finished)


def _whole(name: str, value: int, most: int) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise ValueError(f"{name} must be from 1 to {most}, not {value!r}")
    return int(value)


def checked_start(
    seed: int, laps: int, seats: int, most_seats: int, grid: Sequence[int] | None
) -> tuple[int, int, list[int]]:
    """The seed, laps and grid, or ValueError. `grid` has every seat once, pole position first."""
    if not isinstance(seed, Integral):
        raise ValueError(f"the seed must be a whole number, not {seed!r}")
    laps = _whole("laps", laps, MOST_LAPS)
    seats = _whole("seats", seats, most_seats)
    grid = list(range(seats) if grid is None else grid)
    if len(grid) != seats or set(grid) != set(range(seats)):
        raise ValueError(f"the grid must have each seat from 0 to {seats - 1} once, not {grid}")
    return int(seed) % 2**64, laps, grid


def distance(geometry: Geometry, standing: Standing) -> int:
    """Along the centre line since the start line, in 1 / ONE m. It is negative on the grid."""
    return standing.gate * geometry.spacing + standing.along


def pose_at(geometry: Geometry, gate: int, left: int = 0) -> Ints:
    """At rest beside a station, facing along the track."""
    station = gate % len(geometry.x)
    tangent = Vector(int(geometry.cos[station]), int(geometry.sin[station]))
    aside = rotated(Vector(0, left), tangent)
    x = geometry.x[station] + aside.x
    y = geometry.y[station] + aside.y
    return np.array([x, y, heading_of(tangent), 0, 0, 0], np.int64)


def grid_slot(slot: int) -> tuple[int, int]:
    """Its gate, and how far left of the centre line it is. Slot 0 is pole position."""
    return -_GRID_STATIONS * (slot + 1), -_GRID_ASIDE if slot % 2 else _GRID_ASIDE


def moved(geometry: Geometry, standing: Standing, station: int, along: int) -> Standing:
    """The standing of a car that is now at this place, which is less than half a lap from its last."""
    count = len(geometry.x)
    gate = standing.gate + (station - standing.gate + count // 2) % count - count // 2
    return standing._replace(gate=gate, along=along)


def timed(geometry: Geometry, before: Standing, after: Standing, tick: int, laps: int) -> Standing:
    """`after`, with the lap that it has completed on arriving at `tick`, if it has."""
    lap = after.lap + 1
    line = lap * len(geometry.x)
    if after.gate < line or after.finished:
        return after
    beyond = distance(geometry, after) - line * geometry.spacing
    covered = distance(geometry, after) - distance(geometry, before)
    crossed = tick * SUBTICKS - beyond * SUBTICKS // max(covered, beyond + 1)
    time = crossed - after.lap_started
    return after._replace(
        lap=lap,
        lap_started=crossed,
        last_lap=time,
        best_lap=min(after.best_lap or time, time),
        finished=crossed if lap == laps else 0,
    )


@kernel
def overlaps_a_car(poses: Ints, seat: int) -> bool:
    body = body_of(poses[seat])
    for other in range(len(poses)):
        rival = body_of(poses[other])
        if other != seat and within(body, rival, 8 * ONE) and car_gap(body, rival).size < _CLEARANCE:
            return True
    return False


def less_immune(standing: Standing, poses: Ints, seat: int) -> Standing:
    """One tick later. The last tick of immunity lasts for as long as the car overlaps another."""
    if standing.immunity == 0 or (standing.immunity == 1 and overlaps_a_car(poses, seat)):
        return standing
    return standing._replace(immunity=standing.immunity - 1)


def winner(standings: Sequence[Standing]) -> int | None:
    """None until someone finishes, and for a dead heat."""
    times = [standing.finished for standing in standings]
    best = min(filter(None, times), default=None)
    return times.index(best) if best is not None and times.count(best) == 1 else None


def order(standings: Sequence[Standing]) -> tuple[int, ...]:
    """All seats, the leader first: those that have finished by their times, and then the rest by distance."""

    def rank(seat: int) -> tuple[int, int, int]:
        standing = standings[seat]
        if standing.finished:
            return 0, standing.finished, 0
        return 1, -standing.gate, -standing.along

    return tuple(sorted(range(len(standings)), key=rank))


def closing_tick(standings: Sequence[Standing]) -> int | None:
    """When the race ends for those that have not finished. None until someone has."""
    times = [standing.finished for standing in standings if standing.finished]
    if not times:
        return None
    winning_ticks = -(-min(times) // SUBTICKS)
    return winning_ticks + _SHORTEST_GRACE_TICKS + winning_ticks // _GRACE_SHARE
