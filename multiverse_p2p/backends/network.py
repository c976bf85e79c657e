"""The integer U-Net, as data that every back end runs its own way.

Activations are int8, held as uint8 plus 128. A layer joins its inputs by channel, then computes
    clamp((conv(input, weight) + bias + 2^(shift - 1)) >> shift, 0 if relu else -128, 127).
`check` holds the rules that make engines agree on that to the bit; docs/exactness.md gives the reasons.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..system.errors import WorldError
from ..system.fixed import Array
from ..worlds.circuit.camera import HEIGHT, WIDTH

PLANES, CONTEXT = "planes", "context"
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
        """For this network: (height, width, channels) planes and (channels, height, width) context, to a frame."""


Network = Sequence[Layer]


def input_shapes(network: Network) -> dict[str, tuple[int, int, int]]:
    """Each input has a layer that reads it alone."""
    channels = {layer.inputs: layer.weight.shape[1] for layer in network}
    return {PLANES: (HEIGHT, WIDTH, channels[PLANES,]), CONTEXT: (channels[CONTEXT,], HEIGHT, WIDTH)}
