"""Learned car dynamics in fixed point.

Three small gated networks each give a change of forward speed, leftward speed and spin, and the
changes add up. They see the car's own motion, its controls, features of a learned map under it, and
the rival. Each also judges the mirror image, so left and right are exactly alike. Written by hand are
only the integration and a threshold for rest; nothing but the networks keeps a car inside the barriers.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...system.fixed import (
    HEADING,
    ONE,
    SPIN,
    TICK_RATE,
    TURN,
    TURN_PER_RADIAN,
    VX,
    VY,
    Array,
    Floats,
    Ints,
    X,
    Y,
    clamp,
    cos_sin,
    to_local,
)

BITS = 12  # inputs, weights and activations are multiples of 2^-BITS
LIMIT = 64  # on their size, which keeps every sum inside a float64's 53 bits
MAP_FEATURES = 4  # two numbers and a vector, which the car sees in its own axes
MOTION_INPUTS = 15

# Columns of the inputs: motion 0-3, controls 4-6, rival 7-14, then the map under the centre, nose and tail.
EXPERT_INPUTS = {
    "tyres": np.array([0, 1, 2, 3, 4, 5, 6, 15, 16]),
    "barriers": np.array([0, 1, 19, 20, 21, 22, 23, 24, 25, 26]),
    "contact": np.arange(7, 15),
}
OUTPUT_BITS = {"tyres": 3, "barriers": 6, "contact": 6}  # left shift of an output, to 1 / ONE
MIRROR_INPUTS = np.array([1, -1, -1, 1, 1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1] + [1, 1, 1, -1] * 3)
MIRROR_OUTPUTS = np.array([1, -1, -1])

PROBE_ARMS = np.array([0, 294, -294])  # 1/256 m along the car
PROBE_TICKS = np.array([0, 2, 2])  # the ends are probed where they are about to be
CONTACT_RANGE = 8 * ONE
REST = np.array([ONE // 8, ONE // 8, ONE // 16])
LEVEL_UNITS = np.array([410, 410, -819])


@dataclass(frozen=True)
class Observation:
    """Arrays start with (races, seats)."""

    motion: Ints
    near: Array  # whether the cars are close enough to touch
    cells: Ints  # (..., 3 probes, 4 corners) of the map, which has a cell a metre
    weights: Ints  # of those corners, summing to ONE
    cos: Ints
    sin: Ints


def observe(cars: Ints, levels: Array, size_m: tuple[int, int]) -> Observation:
    cos, sin = cos_sin(cars[..., HEADING])
    gap = cars[:, ::-1] - cars
    xs = np.array([cars[..., VX], gap[..., X], gap[..., VX], cos[:, ::-1]])
    ys = np.array([cars[..., VY], gap[..., Y], gap[..., VY], sin[:, ::-1]])
    forward, left = to_local(xs, ys, cos, sin)
    motion = np.empty((*cos.shape, MOTION_INPUTS), np.int64)
    motion[..., 0], motion[..., 1], motion[..., 2] = forward[0] >> 8, left[0] >> 6, cars[..., SPIN] >> 4
    motion[..., 3] = clamp(forward[0] >> 5, -4096, 4096)
    motion[..., 4:7] = levels * LEVEL_UNITS
    motion[..., 7], motion[..., 8] = forward[1] >> 5, left[1] >> 5
    motion[..., 9], motion[..., 10] = forward[2] >> 7, left[2] >> 7
    motion[..., 11], motion[..., 12] = forward[3] >> 4, left[3] >> 4
    motion[..., 13], motion[..., 14] = forward[1] + forward[2] // 15 >> 5, left[1] + left[2] // 15 >> 5
    near = xs[1] ** 2 + ys[1] ** 2 < CONTACT_RANGE**2

    x = cars[..., X, None] + cars[..., VX, None] * PROBE_TICKS // TICK_RATE + (cos[..., None] * PROBE_ARMS >> 8)
    y = cars[..., Y, None] + cars[..., VY, None] * PROBE_TICKS // TICK_RATE + (sin[..., None] * PROBE_ARMS >> 8)
    width, height = size_m
    x, y = clamp(x >> 8, 0, (width - 2) * 256)[..., None], clamp(y >> 8, 0, (height - 2) * 256)[..., None]
    cells = (y >> 8) * width + (x >> 8) + np.array([0, 1, width, width + 1])
    weights = abs((x & 255) - np.array([256, 0, 256, 0])) * abs((y & 255) - np.array([256, 256, 0, 0]))
    return Observation(motion, near, cells, weights, cos, sin)


class _Expert:
    """Products and sums of these integers are exact in float64 in any order, so BLAS may do them."""

    def __init__(self, name: str, tensors: Mapping[str, Array]) -> None:
        self._inputs, self._output_bits = EXPERT_INPUTS[name], OUTPUT_BITS[name]
        self.layers: list[tuple[Floats, Floats]] = []
        while (prefix := f"dynamics.{name}.{len(self.layers)}") + ".weight" in tensors:
            weight, bias = tensors[prefix + ".weight"], tensors[prefix + ".bias"]
            self.layers.append((weight.T / 2.0**BITS, bias.astype(np.float64)))

    def __call__(self, inputs: Floats) -> Ints:
        hidden = inputs[:, self._inputs]
        for weight, bias in self.layers[:-1]:
            both = np.rint(hidden @ weight + bias)
            half = both.shape[1] // 2
            gated = np.rint(np.maximum(both[:, :half], 0) * both[:, half:] / 2**BITS)
            hidden = clamp(gated, -LIMIT << BITS, LIMIT << BITS)
        weight, bias = self.layers[-1]
        outputs: Ints = np.rint((hidden @ weight + bias) * 2**self._output_bits).astype(np.int64)
        return outputs


class Dynamics:
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        height, width, _ = tensors["dynamics.map"].shape
        self._size_m = width, height
        self._map = tensors["dynamics.map"].reshape(-1, MAP_FEATURES)
        self.experts = [_Expert(name, tensors) for name in EXPERT_INPUTS]
        self._tyres, self._barriers, self._contact = self.experts

    def tick(self, cars: Ints, controls: Array) -> Ints:
        """One race's (seats, 6) cars under its (seats, 4) controls."""
        return self.advance(cars[None], controls[None, :, :3])[0]

    def advance(self, cars: Ints, levels: Array) -> Ints:
        """One tick for (races, seats, 6) cars under (races, seats, 3) throttle, brake and steering."""
        seen = observe(cars, levels, self._size_m)
        ground = (seen.weights[..., None, :] @ self._map[seen.cells])[..., 0, :] >> 16
        ground[..., 2], ground[..., 3] = to_local(
            ground[..., 2], ground[..., 3], seen.cos[..., None], seen.sin[..., None]
        )
        inputs = np.concatenate([seen.motion, ground.reshape(*seen.near.shape, -1)], -1).reshape(-1, len(MIRROR_INPUTS))
        inputs = clamp(np.concatenate([inputs, inputs * MIRROR_INPUTS]), -LIMIT << BITS, LIMIT << BITS).astype(
            np.float64
        )
        both = (self._tyres(inputs) + self._barriers(inputs)).reshape(2, *seen.near.shape, 3)
        if seen.near.any():
            both += self._contact(inputs).reshape(both.shape) * seen.near[..., None]
        change = (both[0] + both[1] * MIRROR_OUTPUTS) >> 1

        after = cars.copy()
        change[..., 0], change[..., 1] = to_local(change[..., 0], change[..., 1], seen.cos, -seen.sin)
        after[..., VX:] += change
        resting = (abs(after[..., VX:]) < REST).all(-1) & (levels[..., 0] + levels[..., 1] == 0)
        after[resting, VX:] = 0
        moved = (after[..., VX:] + TICK_RATE // 2) // TICK_RATE
        after[..., :HEADING] += moved[..., :2]
        after[..., HEADING] = (after[..., HEADING] + (moved[..., 2] * TURN_PER_RADIAN + ONE // 2 >> 16)) & (TURN - 1)
        return after
