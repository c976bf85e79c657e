"""The small networks that give every force on a car, in fixed point.

A network's arguments and results are metres, seconds and radians, in 1 / ONE. It sees each argument at three scales,
clamped to -1..1, so that it can be precise about small values and is never asked beyond what it was trained on.
It also judges the mirror image, which makes left and right exactly alike.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...system.errors import WorldError
from ...system.fixed import ONE, Array, Ints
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


class Network(NamedTuple):
    """Its layers are padded with zeros to one size."""

    mirror: Array  # (argument,)
    scales: Array  # (argument, SCALES)
    weights: Array  # (layer, input, 2 * width); a gated layer has its gates first, and then its values
    biases: Array  # (layer, 2 * width)


class Networks(NamedTuple):
    """The four of ARGUMENTS, stacked."""

    mirror: Array
    scales: Array
    weights: Array
    biases: Array


def checked(tensors: Mapping[str, Array], name: str, shape: tuple[int, ...], low: int, high: int) -> Ints:
    """A tensor of whole numbers from `low` to `high`, or WorldError."""
    if name not in tensors:
        raise WorldError(f"the world has no tensor {name}")
    tensor = tensors[name]
    if tensor.shape != shape or tensor.dtype.kind != "i":
        raise WorldError(f"{name} must hold {shape} integers, not {tensor.shape} of {tensor.dtype}")
    if int(tensor.min()) < low or int(tensor.max()) > high:
        raise WorldError(f"{name} has values beyond {low} to {high}")
    return tensor.astype(np.int64, "C")


def load_network(tensors: Mapping[str, Array], prefix: str, mirror: Sequence[int], width: int, results: int) -> Network:
    """`mirror` has each argument's sign."""
    bounds = -LIMIT * ONE, LIMIT * ONE
    weights = np.zeros((GATED_LAYERS + 1, max(width, len(mirror) * SCALES), 2 * width), np.int32)
    biases = np.zeros((GATED_LAYERS + 1, 2 * width), np.int32)
    scales = checked(tensors, f"{prefix}.scales", (len(mirror), SCALES), *bounds).astype(np.int32)
    for layer in range(GATED_LAYERS + 1):
        inputs = width if layer else scales.size
        outputs = 2 * width if layer < GATED_LAYERS else results
        weights[layer, :inputs, :outputs] = checked(tensors, f"{prefix}.{layer}.weight", (outputs, inputs), *bounds).T
        biases[layer, :outputs] = checked(tensors, f"{prefix}.{layer}.bias", (outputs,), *bounds)
    return Network(np.array(mirror, np.int32), scales, weights, biases)


def load_networks(
    tensors: Mapping[str, Array], prefix: str = "dynamics", names: Collection[str] = tuple(ARGUMENTS)
) -> Networks:
    """Those that are not named give no force."""
    count = len(ARGUMENTS)
    networks = Networks(
        mirror=np.zeros((count, _MOST_ARGUMENTS), np.int32),
        scales=np.zeros((count, _MOST_ARGUMENTS, SCALES), np.int32),
        weights=np.zeros((count, GATED_LAYERS + 1, WIDTH, 2 * WIDTH), np.int32),
        biases=np.zeros((count, GATED_LAYERS + 1, 2 * WIDTH), np.int32),
    )
    for index, (name, arguments) in enumerate(ARGUMENTS.items()):
        if name in names:
            network = load_network(tensors, f"{prefix}.{name}", list(arguments.values()), WIDTH, len(Force._fields))
            for stack, part in zip(networks, network, strict=True):
                stack[index, : len(part)] = part
    return networks


@kernel
def _run(weights: Array, biases: Array, hidden: Array) -> Ints:
    """It overwrites `hidden`, which holds the inputs."""
    sums = np.empty(biases.shape[1], np.int64)
    width = len(sums) // 2
    for layer in range(GATED_LAYERS + 1):
        for output in range(len(sums)):
            sums[output] = ONE // 2
        for index in range(width if layer else len(hidden)):
            activation = np.int64(hidden[index])
            if activation:
                for output in range(len(sums)):
                    sums[output] += np.int64(weights[layer, index, output]) * activation
        for output in range(len(sums)):
            sums[output] = clamp((sums[output] >> 16) + biases[layer, output], LIMIT * ONE)
        for index in range(width):
            hidden[index] = clamp(times(max(sums[index], 0), sums[width + index]), LIMIT * ONE)
    return sums


@kernel
def half(value: int) -> int:
    """Rounded towards zero, which has no side."""
    return value // 2 if value >= 0 else -(-value // 2)


@kernel
def both_ways(network: Network, arguments: Array) -> tuple[Ints, Ints]:
    """The results for the arguments, and for their mirror image."""
    inputs = np.zeros(network.weights.shape[1], np.int32)
    mirrored = np.zeros(network.weights.shape[1], np.int32)
    for index in range(len(arguments)):
        argument = arguments[index]
        reflection = argument * network.mirror[index]
        for scale in range(SCALES):
            inputs[index * SCALES + scale] = clamp(times(argument, network.scales[index, scale]), ONE)
            mirrored[index * SCALES + scale] = clamp(times(reflection, network.scales[index, scale]), ONE)
    return _run(network.weights, network.biases, inputs), _run(network.weights, network.biases, mirrored)


@kernel
def force(networks: Networks, which: int, arguments: Array) -> Force:
    network = Network(networks.mirror[which], networks.scales[which], networks.weights[which], networks.biases[which])
    plain, image = both_ways(network, arguments)
    return Force(half(plain[0] + image[0]), half(plain[1] - image[1]), half(plain[2] - image[2]))
