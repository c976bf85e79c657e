"""A bot for any of the tour's tracks."""

from functools import lru_cache

from ...tracks.document import Track
from ...worlds.tour.field import Field
from ...worlds.tour.sky import FULL
from ..parts.bearings import Bearings
from ..parts.bot import Bot, Plan, Skill
from ..parts.line import Grip, Line, racing_line
from .line import room, speed_limits, tyres
from .pilot import pedal, steering

SKILLS = {
    "easy": Skill(cornering=0.42, braking=0.38, throttle=0.55, wander_m=1.2, courtesy_m=14.0),
    "medium": Skill(cornering=0.7, braking=0.65, throttle=0.9, wander_m=0.6, courtesy_m=10.0),
    "hard": Skill(cornering=0.925, braking=0.92, throttle=1.0, wander_m=0.1, courtesy_m=6.0),
}

_RAIN_STEP = 16  # the speeds are planned again when the rain has changed by this much


@lru_cache(12)
def line_of(track: Track, side: int = 0) -> Line:
    """The racing line over the whole road, or over its left (1) or right (-1) half."""
    return racing_line(track.geometry, room(track.geometry), side)


class TourBot(Bot[Field]):
    def __init__(self, seat: int, skill: Skill = SKILLS["hard"], seed: int = 0) -> None:
        super().__init__(seat, skill, seed)
        self._planned_for: tuple[Track, int, float] | None = None
        self._plans: dict[int, Plan] = {}

    def _grip(self, field: Field) -> Grip:
        return tyres(field.sky.rain / FULL)

    def _plan(self, field: Field, side: int) -> Plan:
        rain = -(-field.sky.rain // _RAIN_STEP) * _RAIN_STEP
        grip = self._multiples.trusted_grip
        if self._planned_for != (field.track, rain, grip):
            self._planned_for = (field.track, rain, grip)
            for half in (-1, 0, 1):
                line = line_of(field.track, half)
                care = grip * (0.95 if half else 1.0)
                limits = speed_limits(line, rain / FULL, care * self._skill.cornering, care * self._skill.braking)
                self._plans[half] = Plan(line, limits)
        return self._plans[side]

    def _steering(self, line: Line, car: Bearings, aim_left: float) -> float:
        return steering(line, car, aim_left)

    def _pedal(self, plan: Plan, car: Bearings, cap: float) -> float:
        return pedal(plan.line, plan.limits, car, 1.0, cap)
