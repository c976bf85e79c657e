"""How near a learned world's cars keep to logged ones, and how its bots lap."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....drivers.learned.bot import SKILLS, LearnedBot
from ....system.fixed import ONE, TICK_RATE, TURN, Floats, X, Y
from ....tracks.geometry import locate
from ....worlds.controls import Controls
from ....worlds.learned.driving import Driving, Field
from ....worlds.learned.driving.course import LEFT, RIGHT
from ....worlds.state import SUBTICKS
from ..drives import Drive

HORIZONS_S = (1, 2, 3)
_RUN_UP_TICKS = 10  # of poses, before the log's controls take over
_MOST_RUNS = 150
_SLOWEST_SHARE = 0.1  # of the top speed; a lap any slower is given up


class Lap(NamedTuple):
    seconds: float | None  # None if it was given up, or the car respawned
    widest_m: float  # beyond the road


def flying_lap(driving: Driving, driver: Callable[[Field], Controls], seat: int = 0, laps: int = 2) -> Lap:
    """The last of `laps`, alone. For the second seat, the first car is respawned out of the way on every tick."""
    field = driving.start(0, laps, seat + 1, range(seat, -1, -1))
    geometry = field.geometry
    widest = -np.inf
    for tick in range(int(laps * len(geometry.x) * geometry.spacing / driving.top_speed / _SLOWEST_SHARE * TICK_RATE)):
        field = driving.advance(field, [Controls(respawn=tick % 2 == 1)] * seat + [driver(field)])
        place = locate(geometry, field.poses[seat, X], field.poses[seat, Y], field.standings[seat].gate)
        road = driving.course.road[place.station]
        widest = max(widest, (place.left - road[LEFT]) / ONE, (-place.left - road[RIGHT]) / ONE)
        if field.placed[seat]:
            break
        if field.standings[seat].finished:
            return Lap(field.standings[seat].last_lap / SUBTICKS / TICK_RATE, float(widest))
    return Lap(None, float(widest))


def _runs(drives: Sequence[Drive]) -> Iterator[tuple[list[Drive], Floats]]:
    """Evenly through the logs: the cars that were logged throughout a run, and the times of its ticks."""
    offsets = np.arange(-_RUN_UP_TICKS, HORIZONS_S[-1] * TICK_RATE + 1) / TICK_RATE
    every_s = max(sum(drive.times[-1] - drive.times[0] for drive in drives) / (2 * _MOST_RUNS), 1.0)
    for drive in drives:
        for start in np.arange(drive.times[0] - offsets[0], drive.times[-1] - offsets[-1], every_s):
            times = start + offsets
            rivals = [
                other
                for other in drives
                if other.race == drive.race and other.player != drive.player
                if other.times[0] <= times[0] and times[-1] <= other.times[-1]
            ]
            if all(drive.player < other.player for other in rivals):
                yield [drive, *rivals[:1]], times


def _errors(driving: Driving, cars: list[Drive], times: Floats) -> Floats:
    """(horizon, car, 3): metres off, and degrees of pitch and roll."""
    poses = np.stack([car.poses_at(times) for car in cars], 1)
    logged = np.stack([car.controls_at(times) for car in cars], 1)
    field = driving.start(0, 999, len(cars))
    for tick in range(_RUN_UP_TICKS + 1):
        field = driving.posed(field, poses[tick], logged[tick])
    errors = []
    for tick in range(_RUN_UP_TICKS + 1, len(times)):
        field = driving.driven(field, logged[tick])
        if (tick - _RUN_UP_TICKS) / TICK_RATE in HORIZONS_S:
            off = np.linalg.norm(field.bodies[:, :2] / ONE - poses[tick, :, :2], axis=1)
            tilts = abs(field.bodies[:, 4:] * 360 / TURN - np.degrees(poses[tick, :, 4:]))
            errors.append(np.column_stack([off, tilts]))
    return np.array(errors)


def score_driving(driving: Driving, drives: Sequence[Drive], bots: bool = True) -> dict[str, Any]:
    """Medians on the logged controls, with crashes and contact left in. A figure that cannot be had is None."""
    runs = [_errors(driving, cars, times) for cars, times in _runs(drives)]
    medians = np.median(np.concatenate(runs, 1), 1).round(3).tolist() if runs else [[None] * 3] * len(HORIZONS_S)
    scores: dict[str, Any] = {}
    for after, (metres, _, _) in zip(HORIZONS_S, medians, strict=True):
        scores[f"metres_off_after_{after}_s"] = metres
    scores["pitch_degrees_off"], scores["roll_degrees_off"] = medians[0][1:]
    for strength, skill in SKILLS.items() if bots else ():
        seconds = flying_lap(driving, LearnedBot(driving, 0, skill).drive).seconds
        scores[f"{strength}_lap_s"] = seconds and round(seconds, 2)
    return scores
