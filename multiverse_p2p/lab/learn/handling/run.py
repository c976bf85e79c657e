"""The whole fit, from a course and its drives to the tensors that `Driving` takes."""

import math
import time
from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ....drivers.learned.bot import LearnedBot
from ....system.errors import MultiverseError
from ....system.fixed import ONE, TICK_RATE, Array, Floats
from ....worlds.bundle import find_world, load_bundle
from ....worlds.learned.driving import Driving
from ....worlds.learned.driving.course import LANES, SURFACES, load_course
from ....worlds.learned.driving.dynamics import BLOWS, SPEED_LIMIT, load_model
from ....worlds.learned.driving.levels import MOST_SEATS
from ....worlds.learned.terrain import terrain_of
from ..drives import Drive
from .borrowed import borrowed_tensors, scaling_of
from .course import Course
from .fitting import Clock, fit_car
from .lap import blurred, in_fixed_point
from .samples import COLUMN, samples_of
from .scoring import flying_lap
from .spread import spread_levels
from .surface import Surface
from .ticks import ticks_of

_TUNING_SHARE = 0.06  # of the time
_LEAST_TO_TUNE_S = 30
_WHEELS_M = 1.3  # a racing car's centre keeps this far from the learned edge of the road
_DARINGS = (0.92, 0.84, 0.76, 0.68, 0.6, 0.5, 0.4)
_UNTRIED_DARING = 0.6
_WIDER_M = 1.0
_MARGIN = 0.95  # of the most daring that kept to the road, for traffic and for the game itself


def _fixed(values: Floats | Sequence[float]) -> Array:
    return np.rint(np.multiply(values, ONE)).astype(np.int32)


def _course_tensors(course: Course) -> dict[str, Array]:
    return {
        "driving.line": in_fixed_point(course.line),
        "driving.walls": _fixed(course.walls),
        "driving.road": _fixed(course.road),
        "driving.seen": course.seen.astype(np.int8),
        "driving.surface": np.zeros((len(course.line), LANES, SURFACES), np.int8),
    }


def _tour_tensors() -> Mapping[str, Array]:
    return load_bundle(find_world("tour")).tensors


def _blow_tensors() -> dict[str, Array]:
    """The tour's, since logs have too few crashes to learn from."""
    prefixes = tuple(f"dynamics.{name}." for name in BLOWS)
    tour = _tour_tensors()
    return {name.replace("dynamics", "driving"): tensor for name, tensor in tour.items() if name.startswith(prefixes)}


def _tuned_daring(tensors: Mapping[str, Array], seat: int) -> float:
    """The most with which the hard bot runs little wider than a timid one does, in the learned world."""
    widths = {}
    for daring in _DARINGS:
        driving = Driving({**tensors, "driving.daring": _fixed([daring] * MOST_SEATS)})
        lap = flying_lap(driving, LearnedBot(driving, seat).drive, seat, laps=1)
        widths[daring] = max(lap.widest_m, 0) if lap.seconds else math.inf
    return _MARGIN * max(daring for daring, width in widths.items() if width <= min(widths.values()) + _WIDER_M)


def _daring_tensors(whole: Mapping[str, Array], seconds: float) -> dict[str, Array]:
    tuned = seconds >= _LEAST_TO_TUNE_S
    darings = [_tuned_daring(whole, seat) if tuned else _UNTRIED_DARING for seat in range(MOST_SEATS)]
    return {"driving.daring": _fixed(darings)}


def fit_driving(
    course: Course,
    drives: Sequence[Drive],
    terrain_tensors: Mapping[str, Array],
    seconds: float,
    seed: int = 0,
    clock: Clock = time.monotonic,
) -> dict[str, Array]:
    """The tensors named "driving.*", in about `seconds` on one core. The drives may include some with no video."""
    deadline = clock() + seconds
    tensors = _course_tensors(course) | _blow_tensors()
    steered = [drive for drive in drives if drive.has_controls]
    if not steered:
        tensors |= borrowed_tensors(_tour_tensors(), scaling_of(drives)) | {"driving.surface": Surface(course).table()}
        return tensors | _daring_tensors({**terrain_tensors, **tensors}, seconds)
    samples = samples_of(course, load_course(tensors), terrain_of(terrain_tensors), ticks_of(steered))
    speeds = samples.arguments[samples.free_ticks > 0, COLUMN["forward"]].numpy()
    if len(speeds) < 10 * TICK_RATE:
        raise MultiverseError("the cars in the logs hardly ever run clear of the walls and of each other")
    top_speed = float(np.clip(np.quantile(speeds, 0.9995), 2, SPEED_LIMIT / ONE / 1.5))

    surface = Surface(course)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network, bicycle = fit_car(samples, surface, top_speed, (1 - _TUNING_SHARE) * (deadline - clock()), clock)
    tensors |= {f"driving.car.{name}": tensor for name, tensor in network.tensors().items()}
    tensors["driving.surface"] = surface.table()
    tensors["driving.road"] = _fixed(np.minimum(course.road, blurred(surface.edges() - _WHEELS_M, 20.0)))
    tensors["driving.top_speed"] = _fixed([top_speed])
    car = load_model({**terrain_tensors, **tensors}).car
    tensors |= spread_levels(samples, car, bicycle.numbers()["lock"].item(), top_speed)
    return tensors | _daring_tensors({**terrain_tensors, **tensors}, seconds)
