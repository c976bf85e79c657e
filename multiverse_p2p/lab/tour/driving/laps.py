"""Timed laps alone on a track, and the drivers that the bots are measured against."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ....drivers.parts.bearings import Bearings, bearings, levels, value_at
from ....drivers.parts.line import Line
from ....drivers.parts.newcomer import Newcomer
from ....drivers.tour.line import line_through, speed_limits
from ....drivers.tour.pilot import pedal, steering
from ....system.fixed import TICK_RATE, X, Y, to_fixed, to_float
from ....tracks.document import Track
from ....tracks.geometry import locate
from ....worlds.conditions import Conditions
from ....worlds.controls import Controls
from ....worlds.parts import rules
from ....worlds.state import SUBTICKS
from ....worlds.tour.driving import Driving
from ....worlds.tour.field import Field
from ....worlds.tour.sky import FULL
from . import physics

Driver = Callable[[Field], Controls]
_SLOWEST_M_PER_S = 5.0  # a lap any slower than this is given up


def _reference_advance(field: Field, controls: list[Controls]) -> Field:
    """`Driving.advance` for one car in the reference physics, with no respawn."""
    (one,) = controls
    geometry = field.track.geometry
    cars = to_float(field.poses)
    given = np.array([(one.throttle, one.brake, one.steer, 0)], np.int8)
    physics.advance(geometry, cars, field.stations, given, field.sky.rain / FULL)
    poses = to_fixed(cars)
    before = field.standings[0]
    place = locate(geometry, poses[0, X], poses[0, Y], before.gate)
    after = rules.moved(geometry, before, place.station, place.along)
    after = rules.timed(geometry, before, after, field.tick + 1, field.laps)
    return replace(field, tick=field.tick + 1, poses=poses, standings=(after,))


def flying_lap(
    driving: Driving, track: Track, driver: Driver, weather: str = "clear", reference: bool = False
) -> float:
    """The second lap's seconds, or infinity. With `reference`, the reference physics moves the car."""
    field = driving.start(0, 2, 1, track, Conditions(weather))
    advance = _reference_advance if reference else driving.advance
    for _ in range(round(2 * track.length_m / _SLOWEST_M_PER_S * TICK_RATE)):
        field = advance(field, [driver(field)])
        if field.over:
            return field.standings[0].last_lap / SUBTICKS / TICK_RATE
    return math.inf


def _bearings(field: Field) -> Bearings:
    return bearings(field.track.geometry, to_float(field.poses)[0], field.stations[0])


def centre_line(track: Track) -> Line:
    return line_through(track.geometry, np.zeros(len(track.geometry.x)))


def never_lifts(line: Line) -> Driver:
    def drive(field: Field) -> Controls:
        car = _bearings(field)
        return Controls(*levels(1.0, steering(line, car, value_at(line.left, car.station))))

    return drive


def holds_up(field: Field) -> Controls:
    return Controls(throttle=10)


def newcomer(track: Track, seed: int = 0) -> Driver:
    line = centre_line(track)
    return Newcomer(line, speed_limits(line, 0.0, 0.8, 0.6), steering, pedal, seed)
