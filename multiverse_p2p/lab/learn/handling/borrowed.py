"""With no log of the controls: the tour's own tyre network, rescaled to the speeds and the grip that were seen."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ....system.fixed import ONE, TICK_RATE, Array
from ....worlds.learned.driving.dynamics import ARGUMENTS, RESULTS, WIDTH
from ....worlds.learned.driving.levels import MOST_SEATS, PEDAL_LEVELS, SPEEDS, STEER_LEVELS
from ....worlds.parts import force_networks as tour
from ..drives import Drive
from .ticks import ticks_of

_BLUR_TICKS = 8
# What a brisk driver does in the tour, by the same quantiles.
_TOUR_M_PER_S = 48.0
_TOUR_M_PER_S2 = 17.0
_SPEEDS = (0.2, 1.5)  # the least and most, times the tour's
_QUICKNESS = (0.6, 1.8)  # any quicker, and one tick cannot follow the tyres


class Scaling(NamedTuple):
    """Times the tour's. Forces go by their product."""

    speed: float
    quickness: float  # of time

    @property
    def top_speed(self) -> float:
        return self.speed * _TOUR_M_PER_S


def scaling_of(drives: Sequence[Drive]) -> Scaling:
    ticks = ticks_of(drives)
    speed = float(np.clip(np.quantile(abs(ticks.velocities), 0.99) / _TOUR_M_PER_S, *_SPEEDS))
    cornering = ndimage.gaussian_filter1d((ticks.kicks / ticks.facings).imag, _BLUR_TICKS) * TICK_RATE
    return Scaling(speed, float(np.clip(np.quantile(abs(cornering), 0.95) / _TOUR_M_PER_S2 / speed, *_QUICKNESS)))


def _car(tensors: Mapping[str, Array], scaling: Scaling) -> dict[str, Array]:
    """The same layers in the car's wider network, with the scales in its first and last. The body does not lean."""
    speed, quickness = scaling
    factors = {"forward": 1 / speed, "left": 1 / speed, "spin": 1 / quickness, "steer": -1, "wet": 0}
    scales = np.zeros((len(ARGUMENTS), tour.SCALES))
    inputs: list[int] = []
    for name, row in zip(tour.ARGUMENTS["tyres"], tensors["dynamics.tyres.scales"], strict=True):
        place = list(ARGUMENTS).index("wake" if name == "wet" else name)  # it is always dry
        scales[place] = row * factors.get(name, 1)
        inputs += range(place * tour.SCALES, (place + 1) * tour.SCALES)
    car: dict[str, Array] = {"scales": scales}
    for layer in range(tour.GATED_LAYERS + 1):
        is_last = layer == tour.GATED_LAYERS
        outputs = np.arange(3) if is_last else np.r_[: tour.WIDTH, WIDTH : WIDTH + tour.WIDTH]
        gains = quickness * np.array([speed, speed, quickness]) if is_last else np.ones(len(outputs))
        weight = np.zeros((len(RESULTS) if is_last else 2 * WIDTH, WIDTH if layer else scales.size))
        bias = np.zeros(len(weight))
        used = np.ix_(outputs, np.arange(tour.WIDTH) if layer else np.array(inputs))
        weight[used] = tensors[f"dynamics.tyres.{layer}.weight"] * gains[:, None]
        bias[outputs] = tensors[f"dynamics.tyres.{layer}.bias"] * gains
        car |= {f"{layer}.weight": weight, f"{layer}.bias": bias}
    return car


def borrowed_tensors(tour_tensors: Mapping[str, Array], scaling: Scaling) -> dict[str, Array]:
    """The car, its top speed, and its controls' levels, which are even and unaided, as the tour's are."""
    pedal, steer = (np.linspace(0, ONE, count) for count in (PEDAL_LEVELS, STEER_LEVELS))
    levels = {"throttle": pedal, "brake": pedal, "steer": steer, "aids": np.zeros(3)}
    values = {f"car.{name}": tensor for name, tensor in _car(tour_tensors, scaling).items()}
    values |= {f"levels.{name}": np.tile(row, (MOST_SEATS, SPEEDS, 1)) for name, row in levels.items()}
    values["top_speed"] = np.array([scaling.top_speed * ONE])
    return {f"driving.{name}": np.rint(tensor).astype(np.int32) for name, tensor in values.items()}
