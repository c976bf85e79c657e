"""Seeded drivers. Each keeps a mood for a second or a few, then takes another.

Between them the moods cover what players do: close racing, drafting, slides, crashes, reversing and standing still.
"""

import math
from enum import IntEnum

import numpy as np

from ....drivers.parts.bearings import bearings, course_error, levels, value_at, wrapped
from ....drivers.parts.line import Line
from ....drivers.parts.racecraft import metres_ahead
from ....drivers.tour.line import TOP_SPEED
from ....drivers.tour.pilot import pedal, steering
from ....system.fixed import HEADING, Array, Floats, Ints, X, Y
from ....system.jit import kernel
from ....tracks.geometry import Geometry
from .forces import clip


class Mood(IntEnum):
    RACE = 0
    DRAFT = 1  # sit behind the nearest rival
    SLIDE = 2  # too much lock, and brake and throttle by turns
    HUNT = 3  # aim at the nearest rival
    RAM_WALL = 4
    FLAIL = 5  # random controls
    SPIN = 6  # full lock and full throttle
    REVERSE = 7
    STAND = 8


# The odds of each mood.
CLEAN = (0.65, 0.32, 0.03, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
ROUGH = (0.50, 0.22, 0.14, 0.05, 0.025, 0.025, 0.02, 0.01, 0.01)
WILD = (0.15, 0.05, 0.15, 0.12, 0.10, 0.10, 0.11, 0.10, 0.12)
RAMMING = (0.22, 0.05, 0.03, 0.40, 0.14, 0.06, 0.02, 0.04, 0.04)

ORDER = np.dtype(
    [
        ("mood", "i8"),
        ("lane", "f8"),  # -1 (the right edge) to 1
        ("pace", "f8"),  # a share of racing speed
        ("keyboard", "?"),  # all or nothing
        ("push", "f8"),  # random controls, which change every few ticks
        ("steer", "f8"),
    ]
)


def _spells(rng: np.random.Generator, ticks: int, shortest: int, longest: int) -> Ints:
    """For each tick, the number of the spell that it falls in, which is below `ticks`."""
    ends = np.cumsum(rng.integers(shortest, longest, ticks // shortest + 1))
    return np.searchsorted(ends, np.arange(ticks), "right")


def script(rng: np.random.Generator, seats: int, ticks: int, odds: tuple[float, ...]) -> Array:
    """Every driver's orders, as (ticks, seats) of ORDER."""
    orders = np.zeros((ticks, seats), ORDER)
    for seat in range(seats):
        own = orders[:, seat]
        spell = _spells(rng, ticks, 20, 110)
        twitch = _spells(rng, ticks, 3, 20)
        own["mood"] = rng.choice(len(Mood), ticks, p=odds)[spell]
        own["lane"] = rng.uniform(-1, 1, ticks)[spell]
        own["pace"] = rng.uniform(0.85, 1.0, ticks)[spell]
        own["keyboard"] = rng.random() < 0.4
        own["push"] = rng.uniform(-1, 2, ticks).clip(-1, 1)[twitch]
        own["steer"] = rng.uniform(-1.5, 1.5, ticks).clip(-1, 1)[twitch]
    return orders


@kernel
def _nearest_rival(cars: Floats, seat: int) -> int:
    """The seat itself when it is alone."""
    nearest = seat
    least = math.inf
    for rival in range(len(cars)):
        distance = math.hypot(cars[rival, X] - cars[seat, X], cars[rival, Y] - cars[seat, Y])
        if rival != seat and distance < least:
            nearest = rival
            least = distance
    return nearest


@kernel
def _push_and_steer(
    geometry: Geometry, line: Line, limits: Floats, cars: Floats, stations: Ints, seat: int, orders: Array
) -> tuple[float, float]:
    order = orders[seat]
    mood = order["mood"]
    car = bearings(geometry, cars[seat], stations[seat])
    nearest = _nearest_rival(cars, seat)
    rival = bearings(geometry, cars[nearest], stations[nearest])
    gap = metres_ahead(geometry, rival.station, car.station)

    if mood == Mood.FLAIL:
        return order["push"], order["steer"]
    if mood == Mood.SPIN:
        return 1.0, math.copysign(1.0, order["lane"])
    if mood == Mood.REVERSE:
        return -1.0, order["steer"]
    if mood == Mood.RAM_WALL:
        return 1.0, clip(3 * course_error(line, car, 40 * order["lane"]), 1.0)
    if mood == Mood.HUNT and nearest != seat and abs(gap) < 40 and (gap > -3 or car.forward < 15):
        sight = math.atan2(cars[nearest, Y] - cars[seat, Y], cars[nearest, X] - cars[seat, X])
        return 1.0, clip(3 * wrapped(sight - cars[seat, HEADING]), 1.0)

    aim = 0.6 * value_at(line.left, car.station) + 0.6 * order["lane"] * value_at(line.most_left, car.station)
    cap = TOP_SPEED
    if mood == Mood.DRAFT and 6 < gap < 45:
        aim = rival.left
        cap = max(rival.forward + 0.8 * (gap - 7), 8.0)
    elif nearest != seat and -6 < gap < 8 + max(car.forward - rival.forward, 0.0) and abs(aim - rival.left) < 2.8:
        aim = rival.left + math.copysign(2.8, car.left - rival.left)
    aim = min(max(aim, value_at(line.most_right, car.station)), value_at(line.most_left, car.station))

    lead = 0.0  # over the last car, for which the others wait
    for other in range(len(cars)):
        lead = max(lead, metres_ahead(geometry, car.station, stations[other]))
    pace = order["pace"]
    if lead > 30:
        pace *= max(1 - 0.01 * (lead - 30), 0.6)
        cap = min(cap, max(55 - 0.6 * (lead - 30), 12.0))
    if abs(course_error(line, car, aim)) > 0.7:
        cap = min(cap, 9.0)
    steer = steering(line, car, aim)
    if mood == Mood.STAND:
        return (-1.0 if car.forward > 1.5 else 0.0), steer
    if mood == Mood.SLIDE:
        push = pedal(line, limits, car, pace + 0.1, cap)
        return math.copysign(1.0, push), clip(3 * steer + 0.8 * order["steer"], 1.0)
    return pedal(line, limits, car, pace, cap), steer


@kernel
def choose(
    geometry: Geometry, line: Line, limits: Floats, cars: Floats, stations: Ints, orders: Array, controls: Array
) -> None:
    """Fill in (seats, 4) controls from one tick's orders."""
    for seat in range(len(cars)):
        push, steer = _push_and_steer(geometry, line, limits, cars, stations, seat, orders)
        if orders[seat]["keyboard"]:
            push = float(round(push))
            steer = float(round(clip(1.3 * steer, 1.0)))
        controls[seat, 0], controls[seat, 1], controls[seat, 2] = levels(push, steer)
