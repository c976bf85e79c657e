"""dynamics.py for one race."""

from collections.abc import Mapping

import numpy as np

from ....system.fixed import (
    HEADING,
    ONE,
    SEATS,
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
)
from ..dynamics import (
    BITS,
    CONTACT_RANGE,
    EXPERT_INPUTS,
    LEVEL_UNITS,
    LIMIT,
    MAP_FEATURES,
    MIRROR_INPUTS,
    MIRROR_OUTPUTS,
    MOTION_INPUTS,
    OUTPUT_BITS,
    PROBE_ARMS,
    PROBE_TICKS,
    REST,
    Dynamics,
)
from .fixed import POSES, clamp, cos_sin, kernel, part, to_local

_MOST = LIMIT << BITS
_ROWS = 2 * SEATS  # each car, then each one's mirror image
_CONTACT = list(EXPERT_INPUTS).index("contact")


@part
def _observe(cars: Ints, controls: Array, seat: int, ground: Array, seen: Ints) -> None:
    car, rival = cars[seat], cars[1 - seat]
    cos, sin = cos_sin(car[HEADING])
    forward, left = to_local(car[VX], car[VY], cos, sin)
    seen[0], seen[1], seen[2], seen[3] = forward >> 8, left >> 6, car[SPIN] >> 4, clamp(forward >> 5, -4096, 4096)
    for i in range(3):
        seen[4 + i] = controls[seat, i] * LEVEL_UNITS[i]
    gap = to_local(rival[X] - car[X], rival[Y] - car[Y], cos, sin)
    closing = to_local(rival[VX] - car[VX], rival[VY] - car[VY], cos, sin)
    rival_cos, rival_sin = cos_sin(rival[HEADING])
    facing = to_local(rival_cos, rival_sin, cos, sin)
    for i in range(2):
        seen[7 + i], seen[9 + i], seen[11 + i] = gap[i] >> 5, closing[i] >> 7, facing[i] >> 4
        seen[13 + i] = gap[i] + closing[i] // 15 >> 5
    for probe in range(len(PROBE_ARMS)):
        x = car[X] + car[VX] * PROBE_TICKS[probe] // TICK_RATE + (cos * PROBE_ARMS[probe] >> 8)
        y = car[Y] + car[VY] * PROBE_TICKS[probe] // TICK_RATE + (sin * PROBE_ARMS[probe] >> 8)
        x, y = clamp(x >> 8, 0, (ground.shape[1] - 2) * 256), clamp(y >> 8, 0, (ground.shape[0] - 2) * 256)
        first = MOTION_INPUTS + MAP_FEATURES * probe
        for feature in range(MAP_FEATURES):
            total = 0
            for corner in range(4):
                up, east = corner >> 1, corner & 1
                weight = (x & 255 if east else 256 - (x & 255)) * (y & 255 if up else 256 - (y & 255))
                total += weight * ground[(y >> 8) + up, (x >> 8) + east, feature]
            seen[first + feature] = total >> 16
        seen[first + 2], seen[first + 3] = to_local(seen[first + 2], seen[first + 3], cos, sin)


@part
def _affine(inputs: Floats, count: int, weights: Array, sums: Floats, width: int) -> None:
    """`weights` is the bias and then a row for each input. The sums are exact, so their order is free."""
    one, two, three, four = sums[0], sums[1], sums[2], sums[3]
    for j in range(width):
        one[j] = two[j] = three[j] = four[j] = weights[j]
    for i in range(count):
        a, b, c, d, row = inputs[0, i], inputs[1, i], inputs[2, i], inputs[3, i], weights[(i + 1) * width :]
        if a or b or c or d:
            for j in range(width):
                weight = np.float64(row[j])
                one[j], two[j] = one[j] + a * weight, two[j] + b * weight
                three[j], four[j] = three[j] + c * weight, four[j] + d * weight


@kernel(f"i8[:, ::1]({POSES}, Array(i1, 2, 'C', readonly=True), i4[:, :, ::1], i8[:, ::1], i8[:, ::1], f4[::1])")
def _tick(cars: Ints, controls: Array, ground: Array, layers: Ints, columns: Ints, weights: Array) -> Ints:
    """`layers` has rows of (expert, first weight, inputs, outputs, the output's scale or 0 for a hidden layer)."""
    seen, change = np.empty((SEATS, len(MIRROR_INPUTS)), np.int64), np.zeros((_ROWS, 3), np.int64)
    hidden, sums = np.empty((_ROWS, layers[:, 2].max())), np.empty((_ROWS, layers[:, 3].max()))
    for seat in range(SEATS):
        _observe(cars, controls, seat, ground, seen[seat])
    near = (cars[0, X] - cars[1, X]) ** 2 + (cars[0, Y] - cars[1, Y]) ** 2 < CONTACT_RANGE**2
    for layer in range(len(layers)):
        expert, first, count, width, scale = layers[layer]
        if expert == _CONTACT and not near:
            continue
        if layer == 0 or layers[layer - 1, 0] != expert:
            for seat in range(SEATS):
                for i in range(count):
                    hidden[seat, i] = clamp(seen[seat, columns[expert, i]], -_MOST, _MOST)
                    hidden[SEATS + seat, i] = hidden[seat, i] * MIRROR_INPUTS[columns[expert, i]]
        _affine(hidden, count, weights[first:], sums, width)
        for row in range(_ROWS):
            if scale:
                for j in range(width):
                    change[row, j] += int(np.rint(sums[row, j] * scale))
                continue
            gates, values, gated = sums[row], sums[row, width // 2 :], hidden[row]
            for j in range(width // 2):
                gated[j] = min(max(np.rint(max(np.rint(gates[j]), 0.0) * np.rint(values[j]) / 2**BITS), -_MOST), _MOST)

    after = cars.copy()
    for seat in range(SEATS):
        car, own, resting = after[seat], change[seat], controls[seat, 0] + controls[seat, 1] == 0
        for j in range(3):
            own[j] = (own[j] + change[SEATS + seat, j] * MIRROR_OUTPUTS[j]) >> 1
        cos, sin = cos_sin(car[HEADING])
        own[0], own[1] = to_local(own[0], own[1], cos, -sin)
        for j in range(3):
            car[VX + j] += own[j]
            resting &= abs(car[VX + j]) < REST[j]
        for j in range(3):
            car[VX + j] *= not resting
            moved = (car[VX + j] + TICK_RATE // 2) // TICK_RATE
            car[j] += moved * TURN_PER_RADIAN + ONE // 2 >> 16 if j == HEADING else moved
        car[HEADING] &= TURN - 1
    return after


class CompiledDynamics(Dynamics):
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        super().__init__(tensors)
        layers, blocks, columns = [], list[Array](), np.zeros((len(EXPERT_INPUTS), len(MIRROR_INPUTS)), np.int64)
        for number, (name, expert) in enumerate(zip(EXPERT_INPUTS, self.experts, strict=True)):
            columns[number, : len(EXPERT_INPUTS[name])] = EXPERT_INPUTS[name]
            for depth, (weight, bias) in enumerate(expert.layers, 1):
                scale = 2 ** OUTPUT_BITS[name] * (depth == len(expert.layers))
                layers.append((number, sum(map(len, blocks)), *weight.shape, scale))
                blocks.append(np.concatenate([bias, weight.ravel()]))
        # LIMIT keeps a weight within a float32's 24 bits.
        self._tables = tensors["dynamics.map"], np.array(layers), columns, np.concatenate(blocks).astype(np.float32)

    def tick(self, cars: Ints, controls: Array) -> Ints:
        return _tick(cars, controls, *self._tables)
