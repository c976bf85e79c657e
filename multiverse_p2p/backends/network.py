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

# A mark before an input's name rearranges it.
UPSAMPLED = "^"  # repeat each pixel 2 x 2
SPREAD = "*"  # deal each pixel's channels out over 2 x 2 pixels, a quarter to each, row by row
STACKED = ">"  # join the two views into one, by channel
UNSTACKED = "<"  # and part them again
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
        """The network's output, from its inputs in order. The match and the window may both call at once."""


class Size(NamedTuple):
    rows: int
    columns: int


class Shape(NamedTuple):
    views: int
    rows: int
    columns: int
    channels: int


class Shuffle(NamedTuple):
    """A rearrangement of a channels-last image: reshape it, put its axes in this order, and reshape it again."""

    split: tuple[int, ...]
    order: tuple[int, ...]
    result: Shape


def split_input(name: str) -> tuple[str, str]:
    """Its mark, which may be empty, and its source."""
    source = name.lstrip(UPSAMPLED + SPREAD + STACKED + UNSTACKED)
    return name.removesuffix(source), source


def shuffle(mark: str, shape: Shape) -> Shuffle:
    """For the marks that only move numbers about."""
    views, rows, columns, channels = shape
    pixels = rows * columns
    return {
        SPREAD: Shuffle(
            (views * rows, columns, 2, channels // 2), (0, 2, 1, 3), Shape(views, 2 * rows, 2 * columns, channels // 4)
        ),
        STACKED: Shuffle((2, pixels, channels), (1, 0, 2), Shape(1, rows, columns, 2 * channels)),
        UNSTACKED: Shuffle((pixels, 2, channels // 2), (1, 0, 2), Shape(2, rows, columns, channels // 2)),
    }[mark]


def rearranged(mark: str, shape: Shape) -> Shape:
    if mark == UPSAMPLED:
        return shape._replace(rows=2 * shape.rows, columns=2 * shape.columns)
    return shuffle(mark, shape).result if mark else shape


class Port(NamedTuple):
    """A uint8 image that goes into a network, or comes out. Two views go through the same weights side by side."""

    name: str
    size: Size
    channels: int
    channels_first: bool = False
    views: int = 1

    @property
    def batch_shape(self) -> tuple[int, int, int, int]:
        if self.channels_first:
            return self.views, self.channels, *self.size
        return self.views, *self.size, self.channels

    @property
    def shape(self) -> tuple[int, ...]:
        """A single view has no axis for views."""
        return self.batch_shape[1:] if self.views == 1 else self.batch_shape


@dataclass(frozen=True)
class Network:
    """Layers name the inputs and the earlier layers that they read. The last layer is the output."""

    inputs: tuple[Port, ...]
    layers: tuple[Layer, ...]
    output_channels_first: bool = False

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        """Of each input and of each layer's output."""
        shapes = {port.name: Shape(port.views, *port.size, port.channels) for port in self.inputs}
        for layer in self.layers:
            mark, source = split_input(layer.inputs[0])
            views, *sides, _ = rearranged(mark, shapes[source])
            margin = 2 * layer.padding - layer.weight.shape[-1]
            rows, columns = ((side + margin) // layer.stride + 1 for side in sides)
            shapes[layer.name] = Shape(views, rows, columns, len(layer.bias))
        return shapes

    @property
    def output(self) -> Port:
        name = self.layers[-1].name
        views, rows, columns, channels = self.shapes[name]
        return Port(name, Size(rows, columns), channels, self.output_channels_first, views)

    @property
    def multiply_adds(self) -> int:
        return sum(math.prod(self.shapes[layer.name][:3]) * layer.weight.size for layer in self.layers)
