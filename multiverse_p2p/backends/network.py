"""An integer network, as data that every back end runs its own way.

Activations are int8, held as uint8 plus 128. A layer joins its inputs by channel, then computes
    clamp((conv(input, weight) + bias + 2^(shift - 1)) >> shift, 0 if relu else -128, 127).
`check` holds the rules that make engines agree on that to the bit; docs/exactness.md gives the reasons.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..system.errors import WorldError
from ..system.fixed import Array

UPSAMPLED = "^"  # before an input's name: repeat its pixels 2x2
WEIGHT_RANGE = (-64, 62)
MIN_SHIFT = 2


@dataclass(frozen=True)
class Layer:
    name: str
    inputs: tuple[str, ...]
    stride: int
    relu: bool
    weight: Array  # int8 (out, in, k, k); odd kernels are padded with zeros
    bias: Array  # int32 (out,)
    shift: Array  # int8 (out,)

    @property
    def padding(self) -> int:
        return int(self.weight.shape[-1] - 1) // 2

    def check(self) -> None:
        weight = self.weight.astype(np.int64)
        rules = {
            "weights are even and lie in -64..62": (weight & 1 == 0) & (weight >= -64) & (weight <= 62),
            "biases are odd": self.bias & 1 == 1,
            "shifts lie in 2..24": (self.shift >= MIN_SHIFT) & (self.shift <= 24),
            "sums fit a float's 24 bits": 128 * abs(weight).sum((1, 2, 3)) + abs(self.bias) < 1 << 24,
        }
        for rule, holds in rules.items():
            if not holds.all():
                raise WorldError(f"layer {self.name} breaks the exactness rule that {rule}")


class Backend(Protocol):
    name: str

    def __call__(self, *inputs: Array) -> Array:
        """The network's output, from its inputs in order."""


class Size(NamedTuple):
    rows: int
    columns: int


class Port(NamedTuple):
    """A uint8 image that goes into a network, or comes out."""

    name: str
    size: Size
    channels: int
    channels_first: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        if self.channels_first:
            return self.channels, *self.size
        return *self.size, self.channels


@dataclass(frozen=True)
class Network:
    """Layers name the inputs and the earlier layers that they read. The last layer is the output."""

    inputs: tuple[Port, ...]
    layers: tuple[Layer, ...]
    output_channels_first: bool = False

    @cached_property
    def sizes(self) -> dict[str, Size]:
        """Of each input and of each layer's output."""
        sizes = {port.name: port.size for port in self.inputs}
        for layer in self.layers:
            source = layer.inputs[0]
            factor = 2 if source.startswith(UPSAMPLED) else 1
            margin = 2 * layer.padding - layer.weight.shape[-1]
            sides = sizes[source.removeprefix(UPSAMPLED)]
            sizes[layer.name] = Size(*((factor * side + margin) // layer.stride + 1 for side in sides))
        return sizes

    @property
    def output(self) -> Port:
        last = self.layers[-1]
        return Port(last.name, self.sizes[last.name], len(last.bias), self.output_channels_first)

    @property
    def multiply_adds(self) -> int:
        return sum(math.prod(self.sizes[layer.name]) * layer.weight.size for layer in self.layers)
