"""How changed rules scale a car's learned forces. No network was trained on them."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...system.fixed import ONE, VX, Array, Ints
from ...system.jit import kernel
from ..changes import LIMITS
from ..in_force import InForce, car_rules
from .force_networks import Force
from .rules import Standing
from .senses import body_of
from .vectors import clamp, local, times

_PULLING_AWAY = 12 * ONE  # from rest to this speed, a weak engine fades from normal, so that it can leave the grass
_ROLLING = 2 * ONE  # more slowly than this, the brake is the reverse gear
_FADING = 8 * ONE  # an extra push fades out over this much speed, below a world's fastest


class Tuning(NamedTuple):
    """By seat. The multiples are in 1 / ONE."""

    grip: Ints
    power: Ints
    bounce: Ints
    slipstream: Ints
    pace: Ints  # the square root of a grip above normal, and otherwise ONE
    contact: Array


@lru_cache(64)
def tuning_of(in_force: InForce, order: tuple[int, ...]) -> Tuning:
    """Its arrays are shared, so never write to them."""
    cars = car_rules(in_force, order)
    multiples = {what: np.array([round(1000 * car[what]) * ONE // 1000 for car in cars], np.int64) for what in LIMITS}
    pace = np.array([math.isqrt(max(grip, ONE) * ONE) for grip in multiples["grip"].tolist()], np.int64)
    return Tuning(**multiples, pace=pace, contact=np.array([bool(car["contact"]) for car in cars]))


def ghosted(standings: Sequence[Standing], tuning: Tuning) -> tuple[Standing, ...]:
    """A car with no contact is kept on its last tick of immunity, so it turns solid only once it is clear of others."""
    return tuple(
        standing if contact or standing.immunity else standing._replace(immunity=1)
        for standing, contact in zip(standings, tuning.contact.tolist(), strict=True)
    )


def in_the_air(standings: Sequence[Standing], tuning: Tuning) -> Array:
    """Which cars make a slipstream and feel one: the solid ones, and those that only the rules have made ghosts."""
    return np.array(
        [
            not standing.finished and standing.immunity <= (not contact)
            for standing, contact in zip(standings, tuning.contact.tolist(), strict=True)
        ]
    )


@kernel
def forward_speed(pose: Ints) -> int:
    body = body_of(pose)
    return local(body.velocity, body.facing).x


@kernel
def slowed(pose: Ints, pace: int) -> Ints:
    """A car with four times the grip corners as a normal one does at half its speed. This is that normal car."""
    slower = pose.copy()
    for rate in range(VX, len(pose)):
        slower[rate] = pose[rate] * ONE // pace
    return slower


@kernel
def boosted(push: int, multiple: int, forward: int, fastest: int) -> int:
    """What a multiple adds to a push."""
    extra = times(push, multiple - ONE)
    if extra <= 0:
        return extra
    return extra * min(max(fastest - forward, 0), _FADING) // _FADING


@kernel
def retuned(
    plain: Force, idling: int, coasting: int, cornering: Force, tuning: Tuning, seat: int, forward: int, fastest: int
) -> Force:
    """`idling` is the push with no throttle, `coasting` that with neither pedal, and `cornering` is of `slowed`.

    With less grip the car still turns as it is steered, and so it slides.
    """
    grip = tuning.grip[seat]
    power = max(tuning.power[seat], ONE - max(forward, 0) * ONE // _PULLING_AWAY)
    push = plain.push + boosted(max(plain.push - idling, 0), power, forward, fastest)
    if forward > _ROLLING:
        push += clamp(times(min(idling - coasting, 0), grip - ONE), forward - _ROLLING)
    return Force(push, times(cornering.side, grip), times(cornering.twist, max(grip, ONE)))
