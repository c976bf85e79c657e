"""How a bot races, whatever its car: its line, its rivals, and its way out of trouble."""

import math
import random
from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ...system.fixed import ONE, TICK_RATE, Floats, to_float
from ...worlds.controls import Controls
from ...worlds.parts.field import BaseField
from .bearings import Bearings, bearings, course_error, levels, speed_that_fits, value_at
from .line import Grip, Line
from .racecraft import Traffic, read_traffic

F = TypeVar("F", bound=BaseField)


class Plan(NamedTuple):
    line: Line
    limits: Floats  # m/s at each station


class Skill(NamedTuple):
    cornering: float  # shares of the tyres' grip
    braking: float
    throttle: float  # the most that it uses
    wander_m: float  # from its line
    courtesy_m: float  # it leaves room for a car that pulls out this far behind


class Multiples(NamedTuple):
    """What a bot counts on of its own car, under the rules in force."""

    grip: float = 1.0
    power: float = 1.0

    @property
    def trusted_grip(self) -> float:
        """A car with less slides, and one with more is twitchy, so a bot leaves a margin either way."""
        return self.grip**1.25 if self.grip < 1 else self.grip**0.5


_CRAWL = 8.0  # m/s
_SLOW = 1.5
_GATHERING = 0.3  # a slow car that gains this much in a second is on slippery ground, and not stuck
_SIDE_TICKS = 8  # it keeps to a side for this long after the need has passed
_STUCK_TICKS = TICK_RATE
_LEAST_REVERSING_TICKS = TICK_RATE
_MOST_REVERSING_TICKS = 3 * TICK_RATE
_ASTRAY = 0.8  # radians from its way
_LOST_TICKS = 12 * TICK_RATE  # with no progress for this long, it respawns
_PROGRESS_M = 5.0


class Bot(ABC, Generic[F]):
    """Call `drive` with each tick's field. It takes the racing line, and one half of the road to pass."""

    def __init__(self, seat: int, skill: Skill, seed: int) -> None:
        rng = random.Random(f"{seed} {seat}")
        self._seat = seat
        self._skill = skill._replace(
            cornering=skill.cornering * rng.uniform(0.985, 1.005), braking=skill.braking * rng.uniform(0.96, 1.02)
        )
        self._wander_phase = rng.uniform(0, math.tau)
        self._wander_ticks = rng.uniform(5, 9) * TICK_RATE
        self._last_tick = -1
        self._multiples = Multiples()
        self._forget(0.0)

    def _forget(self, metres: float) -> None:
        self._side = 0
        self._side_ticks = 0
        self._slow_ticks = 0
        self._gathered = 0.0  # the speed when it last gained any
        self._reversing_ticks = 0
        self._furthest_m = metres
        self._lost_ticks = 0

    @abstractmethod
    def _grip(self, field: F) -> Grip: ...

    @abstractmethod
    def _plan(self, field: F, side: int) -> Plan:
        """Over the whole road, or over its left (1) or right (-1) half."""

    @abstractmethod
    def _steering(self, line: Line, car: Bearings, aim_left: float) -> float:
        """From -1 (right) to 1 (left)."""

    @abstractmethod
    def _pedal(self, plan: Plan, car: Bearings, cap: float) -> float:
        """From -1 (full brake) to 1 (full throttle), to hold the plan's limits, and at most `cap` m/s."""

    def __call__(self, state: Any) -> Controls:
        """As a `Driver`, which can be pickled."""
        return self.drive(state.field)

    def drive(self, field: F) -> Controls:
        metres = field.metres[self._seat]
        if field.tick < self._last_tick or field.tick == 0:
            self._forget(metres)
        self._last_tick = field.tick
        if self._is_lost(metres):
            self._forget(metres)
            return Controls(respawn=True)

        geometry = field.geometry
        cars = to_float(field.poses)
        stations = field.stations
        car = bearings(geometry, cars[self._seat], stations[self._seat])
        solid = np.array([not standing.finished for standing in field.standings])
        tuning = field.tuning(field.in_force)
        solid &= tuning.contact & tuning.contact[self._seat]
        self._multiples = Multiples(int(tuning.grip[self._seat]) / ONE, int(tuning.power[self._seat]) / ONE)
        grip = self._grip(field)
        trusted = self._multiples.trusted_grip
        grip = grip._replace(at_rest=trusted * grip.at_rest, downforce=trusted * grip.downforce)
        line = self._plan(field, 0).line
        traffic = read_traffic(
            geometry, line, cars, stations, solid, self._seat, self._side, self._skill.courtesy_m, grip
        )
        self._choose_side(traffic)
        plan = self._plan(field, self._side)
        line = plan.line
        aim = self._choose_aim(line, car, traffic, field.tick)
        steer = self._steering(line, car, aim) / self._keenness(car)
        astray = abs(course_error(line, car, aim)) > _ASTRAY
        if self._must_reverse(car, field.standings[self._seat].held, astray):
            return Controls(*levels(-1.0, -steer))

        fits = speed_that_fits(geometry, line, cars[self._seat], car, grip)
        crawl = _CRAWL * min(trusted, 1) ** 0.5
        cap = min(traffic.cap, max(fits, crawl), crawl if astray else math.inf)
        return Controls(*levels(self._eased(self._pedal(plan, car, cap), car), steer))

    def _keenness(self, car: Bearings) -> float:
        """How much more this car turns than a normal one. At a crawl, no grip makes its circle smaller."""
        at_speed = min(max(car.forward / _CRAWL - 1, 0), 1)
        return max(self._multiples.grip, 1) ** (0.5 * at_speed)

    def _eased(self, pedal: float, car: Bearings) -> float:
        """The pedal of a normal car, for this one."""
        grip, power = self._multiples
        if pedal < 0:
            return max(pedal / grip, -1.0)
        if car.forward < _CRAWL:
            power = max(power, 1)
        return min(pedal / power, self._skill.throttle)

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

    def _must_reverse(self, car: Bearings, held: bool, astray: bool) -> bool:
        if self._reversing_ticks:
            self._reversing_ticks -= 1
            if not astray and _MOST_REVERSING_TICKS - self._reversing_ticks >= _LEAST_REVERSING_TICKS:
                self._reversing_ticks = 0
            return True
        if abs(car.forward) >= _SLOW or held or car.forward > self._gathered + _GATHERING:
            self._slow_ticks = 0
            self._gathered = car.forward
        else:
            self._slow_ticks += 1
        if self._slow_ticks > _STUCK_TICKS:
            self._slow_ticks = 0
            self._gathered = -_SLOW
            self._reversing_ticks = _MOST_REVERSING_TICKS
        return False
