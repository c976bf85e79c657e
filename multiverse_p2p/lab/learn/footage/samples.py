"""Moments at which a car was on the move, for judging what a log's columns mean."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....system.fixed import Floats
from .stretches import Stretch

_STEP_S = 0.2


class Samples(NamedTuple):
    places: Floats  # (n, 3)
    velocities: Floats
    accelerations: Floats
    values: dict[str, Floats]

    def through(self, axes: Floats) -> "Samples":
        return Samples(self.places @ axes.T, self.velocities @ axes.T, self.accelerations @ axes.T, self.values)

    @property
    def speeds(self) -> Floats:
        return np.linalg.norm(self.velocities, axis=1)

    # The rest need z to be up.

    @property
    def courses(self) -> Floats:
        return np.arctan2(self.velocities[:, 1], self.velocities[:, 0])

    def slopes(self, yaws: Floats) -> Floats:
        """Of the ground, towards the car's nose."""
        return self.velocities[:, 2] / self.speeds * np.cos(self.courses - yaws)


def ahead_and_left(vectors: Floats, yaws: Floats) -> tuple[Floats, Floats]:
    turned = (vectors[:, 0] + 1j * vectors[:, 1]) * np.exp(-1j * yaws)
    return turned.real, turned.imag


def correlation(one: Floats, other: Floats) -> float:
    """0 if either never changes."""
    one, other = one - one.mean(), other - other.mean()
    spread = np.linalg.norm(one) * np.linalg.norm(other)
    return float(one @ other / spread) if spread > 1e-9 else 0.0


def rank_correlation(one: Floats, other: Floats) -> float:
    """A few crashes do not sway it."""
    return correlation(*(np.searchsorted(np.sort(values), values).astype(float) for values in (one, other)))


def samples_of(stretches: Sequence[Stretch]) -> Samples:
    places, velocities, accelerations = [], [], []
    values: dict[str, list[Floats]] = {role: [] for role in stretches[0].values}
    for stretch in stretches:
        rows = np.unique(np.searchsorted(stretch.times, np.arange(stretch.times[0], stretch.times[-1], _STEP_S) - 1e-3))
        places.append(stretch.places[rows])
        velocities.append(np.gradient(places[-1], stretch.times[rows], axis=0))
        accelerations.append(np.gradient(velocities[-1], stretch.times[rows], axis=0))
        for role, parts in values.items():
            parts.append(stretch.values[role][rows])
    speeds = np.linalg.norm(np.concatenate(velocities), axis=1)
    moving = speeds > 0.2 * np.percentile(speeds[speeds > 0], 95) if speeds.any() else speeds > 0
    return Samples(
        np.concatenate(places)[moving],
        np.concatenate(velocities)[moving],
        np.concatenate(accelerations)[moving],
        {role: np.concatenate(parts)[moving] for role, parts in values.items()},
    )
