"""What the force networks learn from: random situations, each labelled by the reference's law.

Most are like racing, where a small error adds up over a lap. The rest fill the whole range that a network can be asked.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ....system.fixed import Floats
from . import forces


class Lesson(NamedTuple):
    draw: Callable[[Generator, int], list[Floats]]  # one array an argument
    law: Callable[..., tuple[float, float, float]]
    spans: tuple[tuple[float, float, float], ...]  # for each argument, the values that the network sees as 1
    units: tuple[float, float, float]  # a typical size of each result
    effort: float  # its share of the fitting


def _either(rng: Generator, odds: float, first: Floats | float, second: Floats) -> Floats:
    return np.where(rng.random(len(second)) < odds, first, second)


def _share(rng: Generator, count: int, none: float, full: float) -> Floats:
    """From 0 to 1, with these odds of being at each end."""
    between = 1 - none - full
    return np.clip((rng.random(count) - none) / between, 0, 1)


def _sign(rng: Generator, count: int) -> Floats:
    return rng.choice((-1.0, 1.0), count)


def _driving(rng: Generator, count: int) -> list[Floats]:
    slow = rng.laplace(0, 3, count) * rng.random(count)
    forward = _either(rng, 0.7, rng.uniform(5, 62, count), _either(rng, 0.6, slow, rng.uniform(-60, 80, count)))
    left = rng.laplace(0, 0.1, count) * (abs(forward) + 1)
    spin = rng.normal(0, 0.35, count) * np.minimum(abs(forward) / 2 + 0.1, 1) - 3 * left / (abs(forward) + 10)
    wild = rng.random(count) < 0.2
    left = np.where(wild, rng.laplace(0, 12, count), left)
    spin = np.where(wild, rng.laplace(0, 1.8, count), spin)
    throttle = np.rint(10 * _share(rng, count, 0.25, 0.45)) / 10
    brake = np.rint(10 * _share(rng, count, 0.3, 0.35)) / 10
    brake = np.where((throttle > 0) & (rng.random(count) < 0.8), 0, brake)
    steer = np.rint(5 * _share(rng, count, 0.1, 0.2)) / 5 * _sign(rng, count)
    return [forward, left, spin, throttle, brake, steer, _share(rng, count, 0.75, 0.12), _share(rng, count, 0.45, 0.3)]


def _following(rng: Generator, count: int) -> list[Floats]:
    forward = rng.uniform(0, 80, count)
    rival_forward = _either(rng, 0.6, abs(forward + rng.normal(0, 5, count)), rng.uniform(0, 80, count))
    return [2 + 43 * rng.random(count) ** 1.4, rng.uniform(-4.5, 4.5, count), forward, rival_forward]


def _hitting(rng: Generator, count: int) -> list[Floats]:
    approach = np.exp(rng.uniform(np.log(0.02), np.log(128), count))
    depth = _either(rng, 0.5, 0.0, np.exp(rng.uniform(np.log(0.001), np.log(2), count)))
    parting = (depth > 0) & (rng.random(count) < 0.5)
    approach = np.where(parting, -_either(rng, 0.7, rng.uniform(0, 12, count) * depth, approach), approach)
    slide = _either(rng, 0.5, rng.laplace(0, 4, count), rng.uniform(-80, 80, count))
    lever = _either(rng, 0.7, rng.uniform(-1.25, 1.25, count), rng.uniform(-2.4, 2.4, count))
    return [approach, depth, slide, lever]


def _wake(ahead: float, aside: float, forward: float, rival_forward: float) -> tuple[float, float, float]:
    return forces.wake(ahead, aside, forward, rival_forward), 0.0, 0.0


_SHARE = (1.0, 1.0, 1.0)
_HITTING_SPANS = ((128.0, 12.0, 1.0), (2.0, 1.0, 0.125), (80.0, 16.0, 4.0), (2.4, 1.2, 0.6))
LESSONS = {
    "tyres": Lesson(
        draw=_driving,
        law=forces.tyres,
        spans=((80.0, 24.0, 2.0), (64.0, 10.0, 2.5), (8.0, 2.0, 0.5), *[_SHARE] * 5),
        units=(0.4, 0.6, 0.2),
        effort=0.64,
    ),
    "wake": Lesson(
        draw=_following,
        law=_wake,
        spans=((45.0, 16.0, 4.5), (4.5, 2.5, 1.0), (80.0, 50.0, 25.0), (80.0, 25.0, 8.0)),
        units=(0.1, 0.1, 0.1),
        effort=0.06,
    ),
    "wall": Lesson(_hitting, forces.wall, _HITTING_SPANS, units=(8.0, 8.0, 1.0), effort=0.18),
    "contact": Lesson(_hitting, forces.contact, _HITTING_SPANS, units=(4.0, 2.0, 1.0), effort=0.12),
}


def examples(lesson: Lesson, rng: Generator, count: int) -> tuple[Floats, Floats]:
    """(count, arguments) situations, and the (count, 3) forces that the reference gives in them."""
    limits = np.array(lesson.spans)[:, 0]
    arguments = np.stack(lesson.draw(rng, count), 1).clip(-limits, limits)
    return arguments, np.array([lesson.law(*row) for row in arguments.tolist()])
