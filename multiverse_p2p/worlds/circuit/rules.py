"""Laps, times, the winner and respawning. All of it is in the checksummed state."""

from collections.abc import Sequence
from typing import NamedTuple

from ...system.fixed import HEADING, ONE, TICK_RATE, Ints, X, Y
from ..state import SUBTICKS
from .track import Track

GRACE_TICKS = 30 * TICK_RATE  # for the loser to finish
_RESPAWN_CLEARANCE = 6 * ONE


class Standing(NamedTuple):
    """One car's race. A time of 0 means "not yet"."""

    gate: int  # the last one passed, counted from the start line; reversing counts it down again
    lap: int = 0  # laps completed
    lap_started: int = 0
    last_lap: int = 0
    best_lap: int = 0
    finished: int = 0


def progress(track: Track, standing: Standing, before: list[int], after: list[int], tick: int, laps: int) -> Standing:
    """The standing once the car has moved from `before` to `after`, arriving at `tick`."""
    gate = track.last_gate(standing.gate, after[X], after[Y])
    line = (standing.lap + 1) * len(track.gates)
    if gate < line or standing.finished:
        return standing if gate == standing.gate else Standing(gate, *standing[1:])
    beyond, short = track.past(line, after[X], after[Y]), -track.past(line, before[X], before[Y])
    crossed = tick * SUBTICKS - beyond * SUBTICKS // max(beyond + short, beyond + 1)
    time, lap = crossed - standing.lap_started, standing.lap + 1
    return Standing(gate, lap, crossed, time, min(standing.best_lap or time, time), crossed if lap == laps else 0)


def respawn(track: Track, cars: Ints, seat: int, standing: Standing) -> Standing:
    """Put a car at rest on the centre line, never further on than it was and never on its rival."""
    for gate in range(standing.gate, standing.gate - 5, -1):
        pose = track.gates[gate % len(track.gates)]
        if ((pose[:HEADING] - cars[1 - seat, :HEADING]) ** 2).sum() >= _RESPAWN_CLEARANCE**2:
            break
    cars[seat] = *pose, 0, 0, 0
    return standing._replace(gate=gate)


def winner(standings: Sequence[Standing]) -> int | None:
    """None until someone finishes, and for a dead heat."""
    times = sorted((standing.finished, seat) for seat, standing in enumerate(standings) if standing.finished)
    return times[0][1] if times and (len(times) == 1 or times[0][0] < times[1][0]) else None


def is_over(standings: Sequence[Standing], tick: int) -> bool:
    times = [standing.finished for standing in standings if standing.finished]
    return bool(times) and (len(times) == len(standings) or (tick - GRACE_TICKS) * SUBTICKS >= min(times))


def ranking(track: Track, standings: Sequence[Standing], cars: Ints) -> tuple[int, ...]:
    def rank(seat: int) -> tuple[float, int, int]:
        standing = standings[seat]
        return (
            standing.finished or float("inf"),
            -standing.gate,
            -track.past(standing.gate, *cars[seat, :HEADING].tolist()),
        )

    return tuple(sorted(range(len(standings)), key=rank))


def metres(track: Track, standing: Standing, pose: Ints) -> float:
    """How far along the race a car is. It decides nothing, so it may be a float."""
    return standing.gate * track.spacing_m + track.past(standing.gate, *pose[:HEADING].tolist()) / ONE
