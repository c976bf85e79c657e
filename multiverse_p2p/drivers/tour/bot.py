"""A bot for any track. It only chooses controls, so it may use floats."""

import math
import random
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...system.fixed import TICK_RATE, Floats, to_float
from ...tracks.document import Track
from ...worlds.controls import Controls
from ...worlds.tour.field import Field
from ...worlds.tour.sky import FULL
from .line import Line, racing_line, speed_limits
from .pilot import Bearings, bearings, course_error, levels, pedal, speed_that_fits, steering, value_at
from .racecraft import Traffic, read_traffic


class Skill(NamedTuple):
    cornering: float  # shares of the tyres' grip
    braking: float
    throttle: float  # the most that it uses
    wander_m: float  # from its line
    courtesy_m: float  # it leaves room for a car that pulls out this far behind


SKILLS = {
    "easy": Skill(cornering=0.42, braking=0.38, throttle=0.55, wander_m=1.2, courtesy_m=14.0),
    "medium": Skill(cornering=0.7, braking=0.65, throttle=0.9, wander_m=0.6, courtesy_m=10.0),
    "hard": Skill(cornering=0.925, braking=0.92, throttle=1.0, wander_m=0.1, courtesy_m=6.0),
}

_CRAWL = 8.0  # m/s
_RAIN_STEP = 16  # the speeds are planned again when the rain has changed by this much
_SIDE_TICKS = 8  # it keeps to a side for this long after the need has passed
_STUCK_TICKS = TICK_RATE
_REVERSING_TICKS = TICK_RATE
_LOST_TICKS = 12 * TICK_RATE  # with no progress for this long, it respawns
_PROGRESS_M = 5.0


@lru_cache(12)
def line_of(track: Track, side: int = 0) -> Line:
    """The racing line over the whole road, or over its left (1) or right (-1) half."""
    return racing_line(track.geometry, side)


class TourBot:
    """Call `drive` with each tick's field. It takes the racing line, and one half of the road to pass."""

    def __init__(self, seat: int, skill: Skill = SKILLS["hard"], seed: int = 0) -> None:
        rng = random.Random(f"{seed} {seat}")
        self._seat = seat
        self._skill = skill._replace(
            cornering=skill.cornering * rng.uniform(0.985, 1.005), braking=skill.braking * rng.uniform(0.96, 1.02)
        )
        self._wander_phase = rng.uniform(0, math.tau)
        self._wander_ticks = rng.uniform(5, 9) * TICK_RATE
        self._planned_for: tuple[Track, int] | None = None
        self._plans: dict[int, tuple[Line, Floats]] = {}
        self._last_tick = -1
        self._forget(0.0)

    def _forget(self, metres: float) -> None:
        self._side = 0
        self._side_ticks = 0
        self._slow_ticks = 0
        self._reversing_ticks = 0
        self._furthest_m = metres
        self._lost_ticks = 0

    def _plan(self, field: Field) -> None:
        rain = -(-field.sky.rain // _RAIN_STEP) * _RAIN_STEP
        if self._planned_for == (field.track, rain):
            return
        self._planned_for = (field.track, rain)
        for side in (-1, 0, 1):
            line = line_of(field.track, side)
            care = 0.95 if side else 1.0
            limits = speed_limits(line, rain / FULL, care * self._skill.cornering, care * self._skill.braking)
            self._plans[side] = (line, limits)

    def drive(self, field: Field) -> Controls:
        metres = field.metres[self._seat]
        if field.tick < self._last_tick or field.tick == 0:
            self._forget(metres)
        self._last_tick = field.tick
        if self._is_lost(metres):
            self._forget(metres)
            return Controls(respawn=True)

        self._plan(field)
        geometry = field.track.geometry
        cars = to_float(field.poses)
        stations = field.stations
        car = bearings(geometry, cars[self._seat], stations[self._seat])
        solid = np.array([not standing.finished for standing in field.standings])
        wet = field.sky.rain / FULL
        line, _ = self._plans[0]
        traffic = read_traffic(
            geometry, line, cars, stations, solid, self._seat, self._side, self._skill.courtesy_m, wet
        )
        self._choose_side(traffic)
        line, limits = self._plans[self._side]
        aim = self._choose_aim(line, car, traffic, field.tick)
        steer = steering(line, car, aim)
        if self._must_reverse(car, field.standings[self._seat].held):
            return Controls(*levels(-1.0, -steer))

        astray = abs(course_error(line, car, aim))
        fits = speed_that_fits(geometry, line, cars[self._seat], car, wet)
        cap = min(traffic.cap, max(fits, _CRAWL), _CRAWL if astray > 0.8 else math.inf)
        return Controls(*levels(min(pedal(line, limits, car, 1.0, cap), self._skill.throttle), steer))

    def _is_lost(self, metres: float) -> bool:
        self._lost_ticks += 1
        if metres > self._furthest_m + _PROGRESS_M:
            self._furthest_m = metres
            self._lost_ticks = 0
        return self._lost_ticks > _LOST_TICKS

    def _choose_side(self, traffic: Traffic) -> None:
        self._side_ticks = _SIDE_TICKS if traffic.side else max(self._side_ticks - 1, 0)
        if traffic.side or not self._side_ticks:
            self._side = traffic.side

    def _choose_aim(self, line: Line, car: Bearings, traffic: Traffic, tick: int) -> float:
        """Metres left of the centre line."""
        on_line = value_at(line.left, car.station)
        wanted = on_line + self._skill.wander_m * math.sin(self._wander_phase + math.tau * tick / self._wander_ticks)
        if traffic.most_right > traffic.most_left:  # between two cars
            wanted = (traffic.most_left + traffic.most_right) / 2
        else:
            wanted = min(max(wanted, traffic.most_right), traffic.most_left)
        return min(max(wanted, value_at(line.most_right, car.station)), value_at(line.most_left, car.station))

    def _must_reverse(self, car: Bearings, held: bool) -> bool:
        if self._reversing_ticks:
            self._reversing_ticks -= 1
            return True
        self._slow_ticks = self._slow_ticks + 1 if abs(car.forward) < 1.5 and not held else 0
        if self._slow_ticks > _STUCK_TICKS:
            self._slow_ticks = 0
            self._reversing_ticks = _REVERSING_TICKS
        return False
