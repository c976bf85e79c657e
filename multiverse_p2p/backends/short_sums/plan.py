"""Where each layer reads, and when it must widen its sums.

All layers share one memory, which is read in words of four channels. Padding, strides, joins and rearrangements move
no bytes: they only change the addresses. A ReLU's output is held as it is, and all else with 128 added.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...system.fixed import Array, Bytes, Ints
from ..network import Layer, Network, rearranged, split_input
from ..numpy_reference import rearrange

WORD = 4  # channels
BLOCK = 16  # outputs are made so many channels at a time,
TILE = 6  # for so many pixels
_MIDDLE = 128
_MOST_SUM = (1 << 15) - 1
# Words `start` to `end` of a pixel's window, which lie in a row. After a run that is `full`, the sums are widened.
RUN = np.dtype([(name, np.int64) for name in ("piece", "start", "end", "full")])


class Plan(NamedTuple):
    """A layer's. Its weights are even, so they are halved, and its shifts are one less."""

    origins: Array  # int32 (pixels, pieces): word n of a pixel's window is at its piece's origin + n
    runs: Array  # RUN
    first_runs: Ints  # of each block, and then their count
    weights: Array  # int32 (blocks, words, BLOCK), each of four int8
    bias: Array  # int32, with the rounding and the 128s in it
    shift: Array  # int32
    output: int  # its first byte
    highest: int  # of its levels


def suits(network: Network) -> bool:
    """Whether it comes in whole words, blocks and tiles, with its channels last."""
    shapes = network.shapes
    read = [split_input(name) for layer in network.layers for name in layer.inputs]
    made = [shapes[layer.name] for layer in network.layers]
    return (
        not any(port.channels_first for port in (*network.inputs, network.output))
        and not network.layers[-1].relu
        and all(port.channels % WORD == 0 for port in network.inputs)
        and all(rearranged(mark, shapes[name]).channels % WORD == 0 for mark, name in read)
        and all(shape.channels % BLOCK == 0 and math.prod(shape[:3]) % TILE == 0 for shape in made)
    )


class Layout:
    """The memory starts with the padding: a pixel of 0s, and one of 128s. Then come the inputs and the layers."""

    def __init__(self, network: Network) -> None:
        self._shapes = network.shapes
        self._widest = max(layer.weight.shape[1] for layer in network.layers)
        self._rectified = {layer.name for layer in network.layers if layer.relu}
        *firsts, self._size = itertools.accumulate(map(math.prod, self._shapes.values()), initial=2 * self._widest)
        self.first_bytes = dict(zip(self._shapes, firsts, strict=True))

    def new_memory(self) -> Bytes:
        memory = np.zeros(self._size, np.uint8)
        memory[self._widest : 2 * self._widest] = _MIDDLE
        return memory

    def zero_of(self, name: str) -> int:
        """The level that stands for 0."""
        return 0 if name in self._rectified else _MIDDLE

    def addresses(self, mark: str, name: str, padding: int) -> Array:
        """(views, rows, columns, words), of a layer's input."""
        shape = self._shapes[name]
        stored = self.first_bytes[name] // WORD + np.arange(math.prod(shape) // WORD, dtype=np.int32)
        inside = rearrange(mark, stored.reshape(*shape[:3], -1))
        views, rows, columns, words = inside.shape
        padded = np.empty((views, rows + 2 * padding, columns + 2 * padding, words), np.int32)
        padded[:] = (self._widest // WORD if self.zero_of(name) else 0) + np.arange(words)
        padded[:, padding : padding + rows, padding : padding + columns] = inside
        return padded


def _windows(layer: Layer, layout: Layout) -> tuple[Array, Ints]:
    """The addresses that each pixel reads, as (pixels, words), and each of those words' level for 0."""
    side = layer.weight.shape[-1]
    images = []
    zeros = []
    for mark, name in map(split_input, layer.inputs):
        images.append(layout.addresses(mark, name, layer.padding))
        zeros += [layout.zero_of(name)] * images[-1].shape[-1]
    windows = sliding_window_view(np.concatenate(images, -1), (side, side), (1, 2))[:, :: layer.stride, :: layer.stride]
    return np.moveaxis(windows, 3, -1).reshape(-1, side * side * len(zeros)), np.tile(zeros, side * side)


def _runs(weights: Ints, highest: Ints, pieces: Ints) -> list[tuple[int, int, int, bool]]:
    """Of one block, from its weights as (words, BLOCK, WORD) and each word's highest level. Zeros are left out."""
    products = (weights * highest[:, None, None]).reshape(len(weights), -1, 2)  # by word, sum and pair
    reaches = np.concatenate([products.clip(min=0).sum(2), -products.clip(max=0).sum(2)], 1)
    used = np.flatnonzero(reaches.any(1)).tolist()
    if not used:
        return []
    runs = []
    start = used[0]
    reach = reaches[start]
    for word, following in itertools.pairwise(used):
        reach = reach + reaches[following]
        full = reach.max() > _MOST_SUM
        if full or following > word + 1 or pieces[following] != pieces[word]:
            runs.append((pieces[word], start, word + 1, full))
            start = following
        if full:
            reach = reaches[following]
    return [*runs, (pieces[start], start, used[-1] + 1, True)]


def plan_of(layer: Layer, layout: Layout) -> Plan:
    windows, zeros = _windows(layer, layout)
    origins = windows - np.arange(len(zeros), dtype=np.int32)
    starts_piece = np.append(True, (origins[:, 1:] != origins[:, :-1]).any(0))
    pieces = np.cumsum(starts_piece) - 1

    halved = np.moveaxis(layer.weight.astype(np.int64) // 2, 1, -1)
    weights = halved.reshape(-1, BLOCK, len(zeros), WORD).swapaxes(1, 2)
    runs = [_runs(block, zeros + _MIDDLE - 1, pieces) for block in weights]

    shift = layer.shift.astype(np.int64) - 1
    own_zero = layout.zero_of(layer.name)
    from_zeros = (weights * zeros[:, None, None]).sum((1, 3)).reshape(-1)
    bias = ((layer.bias + (1 << shift)) >> 1) - from_zeros + (own_zero << shift)
    return Plan(
        origins=np.ascontiguousarray(origins[:, starts_piece]),
        runs=np.array(list(itertools.chain(*runs)), RUN),
        first_runs=np.cumsum([0, *map(len, runs)], dtype=np.int64),
        weights=np.ascontiguousarray(weights, np.int8).view(np.int32).reshape(weights.shape[:3]),
        bias=bias.astype(np.int32),
        shift=shift.astype(np.int32),
        output=layout.first_bytes[layer.name],
        highest=own_zero + _MIDDLE - 1,
    )
