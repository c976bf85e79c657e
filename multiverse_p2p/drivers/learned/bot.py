"""A bot for any learned world. It knows nothing of the game but what the world has learned."""

from ...system.fixed import ONE, Floats
from ...system.jit import kernel
from ...worlds.learned.driving import Driving, Field
from ...worlds.learned.driving.course import LEFT, RIGHT
from ..parts.bearings import Bearings, course_error, needed_push, value_at
from ..parts.bot import Bot, Plan, Skill
from ..parts.line import Grip, Line, racing_line, safe_speeds
from .handling import STEP_M_PER_S, Handling, measure

# Cornering and braking are shares of the world's `daring`.
SKILLS = {
    "easy": Skill(cornering=0.5, braking=0.45, throttle=0.6, wander_m=1.0, courtesy_m=14.0),
    "medium": Skill(cornering=0.75, braking=0.7, throttle=0.85, wander_m=0.5, courtesy_m=10.0),
    "hard": Skill(cornering=1.0, braking=0.9, throttle=1.0, wander_m=0.1, courtesy_m=6.0),
}

_CARE_ASIDE = 0.92  # on one half of the road
_PREVIEW_S = 0.2  # a car's course answers its steering about this much later
_PREVIEW_M = 2.0
_COURSE_GAIN = 2.5
_SPIN_GAIN = 0.6


@kernel
def _row_at(table: Floats, speed: float) -> Floats:
    row = min(max(speed / STEP_M_PER_S, 0.0), len(table) - 1.001)
    below = int(row)
    return table[below] + (table[below + 1] - table[below]) * (row - below)


@kernel
def _level(rising: Floats, wanted: float) -> float:
    """The place among rising values, from 0 to the last index."""
    for index in range(1, len(rising)):
        if wanted < rising[index]:
            return index - min((rising[index] - wanted) / (rising[index] - rising[index - 1]), 1.0)
    return len(rising) - 1.0


@kernel
def steering(handling: Handling, line: Line, car: Bearings, aim_left: float) -> float:
    """From -1 (right) to 1 (left)."""
    speed = max(car.forward, 3.0)
    ahead = car.station + (_PREVIEW_M + speed * _PREVIEW_S) / value_at(line.step, car.station)
    spin = speed * value_at(line.curvature, ahead) + _COURSE_GAIN * course_error(line, car, aim_left)
    spin += _SPIN_GAIN * (spin - car.spin)
    turns = _row_at(handling.turns, speed)
    share = _level(turns, abs(spin)) / (len(turns) - 1)
    return share if spin > 0 else -share


@kernel
def pedal(handling: Handling, line: Line, limits: Floats, car: Bearings, pace: float, cap: float) -> float:
    """From -1 (full brake) to 1 (full throttle), to hold `pace` times the limits, and at most `cap` m/s."""
    return _level(_row_at(handling.pushes, car.forward), needed_push(line, limits, car, pace, cap)) - 1


def room(driving: Driving) -> tuple[Floats, Floats]:
    road = driving.course.road / ONE
    return road[:, LEFT].copy(), -road[:, RIGHT]


class LearnedBot(Bot[Field]):
    def __init__(self, driving: Driving, seat: int, skill: Skill = SKILLS["hard"], seed: int = 0) -> None:
        super().__init__(seat, skill, seed)
        self._handling = measure(driving, seat)
        self._daring = int(driving.daring[seat]) / ONE
        self._lines = {side: racing_line(driving.course.geometry, room(driving), side) for side in (-1, 0, 1)}
        self._plans: dict[int, Plan] = {}
        self._plan_for(1.0)

    def _plan_for(self, grip: float) -> None:
        self._planned_grip = grip
        for side, line in self._lines.items():
            daring = self._daring * (_CARE_ASIDE if side else 1.0)
            cornering = grip * daring * self._skill.cornering
            braking = grip * min(daring, 1.0) * self._skill.braking * self._handling.braking
            self._plans[side] = Plan(line, safe_speeds(line, self._handling.grip, cornering, braking))

    def _grip(self, field: Field) -> Grip:
        return self._handling.grip

    def _plan(self, field: Field, side: int) -> Plan:
        if self._planned_grip != self._multiples.trusted_grip:
            self._plan_for(self._multiples.trusted_grip)
        return self._plans[side]

    def _steering(self, line: Line, car: Bearings, aim_left: float) -> float:
        return steering(self._handling, line, car, aim_left)

    def _pedal(self, plan: Plan, car: Bearings, cap: float) -> float:
        return pedal(self._handling, plan.line, plan.limits, car, 1.0, cap)
