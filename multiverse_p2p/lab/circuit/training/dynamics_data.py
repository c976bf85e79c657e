"""Situations for the dynamics to learn from, each labelled with what the reference physics does next."""

import numpy as np

from ....system.fixed import HEADING, SPIN, VX, VY, Array, Floats, to_fixed
from ....worlds.circuit.dynamics import observe
from ..reference import physics
from ..reference.circuit import BARRIER_M, SIZE_M, circuit
from ..reference.drivers import Advance, drive, random_levels

_TICKS = 240


def _accidents(rng: np.random.Generator, count: int) -> Floats:
    """Cars at any angle and speed: half of them at or inside a barrier, and half on top of each other."""
    shape = (count, 2)
    at_wall = rng.choice((-1, 1), shape) * (BARRIER_M - 2 + rng.laplace(0, 1, shape).clip(-4, 5))
    left = np.where(rng.random((count, 1)) < 0.6, at_wall, rng.uniform(-9, 9, shape))
    cars = physics.placed(rng.integers(0, len(circuit().points), shape), left)
    cars[..., HEADING] += np.where(rng.random(shape) < 0.5, rng.normal(0, 0.5, shape), rng.uniform(-4, 4, shape))
    close = rng.random(count) < 0.45
    gap = rng.uniform(1.2, 6, count) * np.exp(1j * rng.uniform(0, 7, count))
    cars[close, 1, :2] = (cars[:, 0, :2] + np.stack([gap.real, gap.imag], 1))[close]
    aligned = close & (rng.random(count) < 0.5)
    cars[aligned, 1, HEADING] = (cars[:, 0, HEADING] + rng.normal(0, 0.3, count))[aligned]
    forward = rng.uniform(-12, 44, (count, 1)) * rng.random((count, 1)) + rng.normal(0, 3, shape)
    velocity = (forward + 1j * rng.laplace(0, 2, shape)) * np.exp(1j * cars[..., HEADING])
    cars[..., VX], cars[..., VY], cars[..., SPIN] = velocity.real, velocity.imag, rng.laplace(0, 0.6, shape)
    cars[rng.random(count) < 0.1, :, VX:] *= 0.02
    return cars


def situations(rng: np.random.Generator, races: int, advance: Advance) -> dict[str, Array]:
    """One row a car. The drivers race in `advance`, so a model is corrected where it takes itself."""
    log = drive(int(rng.integers(1 << 31)), races, _TICKS, advance)
    driven = log.cars[:, :-1:2].reshape(-1, 2, 6)
    levels = log.controls[:, 1::2, :, :3].reshape(-1, 2, 3)
    levels = np.where(rng.random((len(levels), 2, 1)) < 0.25, random_levels(rng, levels.shape[:2]), levels)
    cars = np.concatenate([driven, _accidents(rng, len(driven))])
    levels = np.concatenate([levels, random_levels(rng, levels.shape[:2])])
    seen = observe(to_fixed(cars), levels, SIZE_M)
    columns = {**vars(seen), "change": physics.accelerations(cars, levels)}
    return {
        name: column.reshape(-1, *column.shape[2:]).astype(np.int32 if name == "cells" else np.float32)
        for name, column in columns.items()
    }
