"""The four small networks that give every force on a car, in fixed point.

A network's arguments and results are metres, seconds and radians, in 1 / ONE. It sees each argument at three scales,
clamped to -1..1, so that it can be precise about small values and is never asked beyond what it was trained on.
It also judges the mirror image, which makes left and right exactly alike.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...system.errors import WorldError
from ...system.fixed import ONE, Array
from ...system.jit import kernel
from .vectors import clamp, times

# Each network's arguments, and their signs in a mirror.
ARGUMENTS = {
    "tyres": {"forward": 1, "left": -1, "spin": -1, "throttle": 1, "brake": 1, "steer": -1, "off_road": 1, "wet": 1},
    "wake": {"ahead": 1, "aside": -1, "forward": 1, "rival_forward": 1},
    "wall": {"approach": 1, "depth": 1, "slide": -1, "lever": -1},
    "contact": {"approach": 1, "depth": 1, "slide": -1, "lever": -1},
}
TYRES, WAKE, WALL, CONTACT = range(len(ARGUMENTS))
SCALES = 3
WIDTH = 32
GATED_LAYERS = 3
LIMIT = 128  # on every weight and activation, which keeps the sums far inside 64 bits
_MOST_ARGUMENTS = max(len(arguments) for arguments in ARGUMENTS.values())


class Force(NamedTuple):
    """One tick's change of velocity and of spin."""

    push: int  # forward, or away from what was hit
    side: int  # to the left of that
    twist: int


class Networks(NamedTuple):
    """All four, padded with zeros to one size."""

    mirror: Array  # (network, argument)
    scales: Array  # (network, argument, SCALES)
    weights: Array  # (network, layer, WIDTH, 2 * WIDTH); a gated layer has its gates first, and then its values
    biases: Array  # (network, layer, 2 * WIDTH)


def _tensor(tensors: Mapping[str, Array], name: str, shape: tuple[int, ...]) -> Array:
    if name not in tensors:
        raise WorldError(f"the world has no tensor {name}")
    tensor = tensors[name]
    if tensor.shape != shape or tensor.dtype.kind != "i":
        raise WorldError(f"{name} must hold {shape} integers, not {tensor.shape} of {tensor.dtype}")
    if tensor.min() < -LIMIT * ONE or tensor.max() > LIMIT * ONE:
        raise WorldError(f"{name} has values beyond {LIMIT * ONE}")
    return tensor


def load_networks(tensors: Mapping[str, Array]) -> Networks:
    count = len(ARGUMENTS)
    networks = Networks(
        mirror=np.zeros((count, _MOST_ARGUMENTS), np.int32),
        scales=np.zeros((count, _MOST_ARGUMENTS, SCALES), np.int32),
        weights=np.zeros((count, GATED_LAYERS + 1, WIDTH, 2 * WIDTH), np.int32),
        biases=np.zeros((count, GATED_LAYERS + 1, 2 * WIDTH), np.int32),
    )
    for index, (name, arguments) in enumerate(ARGUMENTS.items()):
        given = len(arguments)
        networks.mirror[index, :given] = list(arguments.values())
        networks.scales[index, :given] = _tensor(tensors, f"dynamics.{name}.scales", (given, SCALES))
        for layer in range(GATED_LAYERS + 1):
            inputs = WIDTH if layer else given * SCALES
            outputs = 2 * WIDTH if layer < GATED_LAYERS else len(Force._fields)
            prefix = f"dynamics.{name}.{layer}"
            weight = _tensor(tensors, f"{prefix}.weight", (outputs, inputs))
            networks.weights[index, layer, :inputs, :outputs] = weight.T
            networks.biases[index, layer, :outputs] = _tensor(tensors, f"{prefix}.bias", (outputs,))
    return networks


@kernel
def _run(weights: Array, biases: Array, hidden: Array) -> Force:
    """It overwrites `hidden`, which holds the inputs."""
    sums = np.empty(2 * WIDTH, np.int64)
    for layer in range(GATED_LAYERS + 1):
        for output in range(len(sums)):
            sums[output] = ONE // 2
        for index in range(WIDTH):
            activation = np.int64(hidden[index])
            if activation:
                for output in range(len(sums)):
                    sums[output] += np.int64(weights[layer, index, output]) * activation
        for output in range(len(sums)):
            sums[output] = clamp((sums[output] >> 16) + biases[layer, output], LIMIT * ONE)
        for index in range(WIDTH):
            hidden[index] = clamp(times(max(sums[index], 0), sums[WIDTH + index]), LIMIT * ONE)
    return Force(sums[0], sums[1], sums[2])


@kernel
def _half(value: int) -> int:
    """Rounded towards zero, which has no side."""
    return value // 2 if value >= 0 else -(-value // 2)


@kernel
def force(networks: Networks, which: int, arguments: Array) -> Force:
    inputs = np.zeros(WIDTH, np.int32)
    mirrored = np.zeros(WIDTH, np.int32)
    for index in range(len(arguments)):
        argument = arguments[index]
        reflection = argument * networks.mirror[which, index]
        for scale in range(SCALES):
            inputs[index * SCALES + scale] = clamp(times(argument, networks.scales[which, index, scale]), ONE)
            mirrored[index * SCALES + scale] = clamp(times(reflection, networks.scales[which, index, scale]), ONE)
    plain = _run(networks.weights[which], networks.biases[which], inputs)
    image = _run(networks.weights[which], networks.biases[which], mirrored)
    return Force(_half(plain.push + image.push), _half(plain.side - image.side), _half(plain.twist - image.twist))
