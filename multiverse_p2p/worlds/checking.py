"""Checking a stranger's world, before any kernel is given its numbers.

Kernels check no index, and a sender can make every hash and the known answer match. So a kind of world travels only
if it subclasses `TravellingWorld`, and says there what each of its arrays must be.
"""

import math
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from ..backends.network import (
    SPREAD,
    STACKED,
    UNSTACKED,
    UPSAMPLED,
    Layer,
    Network,
    Port,
    Shape,
    rearranged,
    split_input,
)
from ..system.errors import WorldError
from ..system.fixed import Array
from .world import S, World

MOST_MULTIPLY_ADDS = 2_000_000_000  # of one call of a network, which is about a tick's work for one core
_MOST_LAYERS = 64
_MOST_JOINED = 8
_MOST_NUMBERS = 1 << 25  # in all of a network's activations, and in the windows that one layer reads
_CHANNELS = range(1, 1025)
_KERNEL_SIDES = range(1, 8)
_STRIDES = range(1, 5)
_LAYER_NAME = re.compile(r"[\w.-]{1,40}", re.ASCII)
_LAYER_FIELDS = {"name": str, "inputs": list, "stride": int, "relu": bool}


def up_to(most: int, least: int = 1) -> range:
    """For a side of a shape that may vary."""
    return range(least, most + 1)


def require(holds: object, fault: str) -> None:
    """`holds` may be an array, all of which must."""
    if not np.all(np.asarray(holds)):
        raise WorldError(fault)


def require_within(name: str, values: Array, least: float, most: float) -> None:
    """For a part of an array, such as a column of indices. NaN is within nothing."""
    if values.size:
        require(least <= values.min().item() and values.max().item() <= most, f"{name} is not within {least}..{most}")


class Arrays:
    """One file's arrays. Each must be taken, and so checked, or the world is refused."""

    def __init__(self, file: str, arrays: Mapping[str, Array]) -> None:
        self._file = file
        self._untaken = dict(arrays)

    def __contains__(self, name: str) -> bool:
        """Whether it is still to be taken."""
        return name in self._untaken

    def take(
        self, name: str, dtype: DTypeLike, shape: Sequence[int | range], within: tuple[float, float] | None = None
    ) -> Array:
        """`within` is the least and the most value. Without it, floats must be finite and integers may be any."""
        require(name in self._untaken, f"{self._file} has no {name}")
        array = self._untaken.pop(name)
        require(array.dtype == np.dtype(dtype), f"{name} holds {array.dtype.str}, not {np.dtype(dtype)}")
        sides = [side if isinstance(side, range) else up_to(side, side) for side in shape]
        fits = array.ndim == len(sides) and all(side in span for side, span in zip(array.shape, sides, strict=True))
        wanted = ", ".join(f"{span[0]}..{span[-1]}" if len(span) > 1 else str(span[0]) for span in sides)
        require(fits, f"{name} has the shape {array.shape}, not ({wanted})")
        if within:
            require_within(name, array, *within)
        elif array.dtype.kind == "f":
            require(np.isfinite(array), f"{name} is not finite")
        return array

    def hand_over(self, prefix: str) -> dict[str, Array]:
        """All whose names begin so, for a loader that checks their shapes and ranges itself. They are integers."""
        arrays = {name: self._untaken.pop(name) for name in list(self._untaken) if name.startswith(prefix)}
        for name, array in arrays.items():
            require(array.dtype.kind in "iu", f"{name[:40]} holds {array.dtype.str}, not integers")
        return arrays

    def require_all_taken(self) -> None:
        for name in self._untaken:
            raise WorldError(f"{self._file} has {name[:40]!r}, which is no part of this kind of world")


@dataclass(frozen=True)
class Contents:
    """What a world's files hold, none of it trusted yet."""

    tensors: Arrays
    wiring: Any  # the manifest's
    files: Mapping[str, Arrays]  # those of `array_files` that the world has

    def file(self, name: str) -> Arrays:
        require(name in self.files, f"it has no {name}")
        return self.files[name]

    def take_network(
        self, inputs: Sequence[Port], output: Port, most_multiply_adds: int = MOST_MULTIPLY_ADDS
    ) -> Network:
        """Checks the wiring, each layer's tensors and the cost. The name of `output` does not count."""
        wiring = self.wiring
        require(isinstance(wiring, list) and 1 <= len(wiring) <= _MOST_LAYERS, f"it needs 1 to {_MOST_LAYERS} layers")
        network = Network(tuple(inputs), (), output.channels_first)
        for entry in wiring:
            layer = _take_layer(self.tensors, entry, network.shapes)
            network = Network(network.inputs, (*network.layers, layer), output.channels_first)
            made = network.shapes[layer.name]
            require(min(made) >= 1, f"the layer {layer.name} makes an empty picture")
            windows = math.prod(made[:3]) * layer.weight[0].size
            numbers = sum(map(math.prod, network.shapes.values()))
            require(max(windows, numbers) <= _MOST_NUMBERS, f"the layer {layer.name} takes too much memory")
        given = network.output
        require(given._replace(name=output.name) == output, f"its network gives {given.shape}, not {output.shape}")
        cost = network.multiply_adds
        require(cost <= most_multiply_adds, f"its network takes {cost:,} multiply-adds, over {most_multiply_adds:,}")
        return network


def _shape_of_input(layer: str, name: object, shapes: Mapping[str, Shape]) -> Shape:
    mark, source = split_input(name if isinstance(name, str) else "")
    require(source in shapes, f"the layer {layer} reads what does not come before it")
    shape = shapes[source]
    possible = {
        "": True,
        UPSAMPLED: True,
        SPREAD: shape.channels % 4 == 0,
        STACKED: shape.views == 2,
        UNSTACKED: shape.views == 1 and shape.channels % 2 == 0,
    }
    require(possible.get(mark), f"the layer {layer} cannot rearrange {source} in that way")
    return rearranged(mark, shape)


def _take_layer(tensors: Arrays, entry: Any, shapes: Mapping[str, Shape]) -> Layer:
    types = {field: type(value) for field, value in entry.items()} if isinstance(entry, dict) else {}
    require(types == _LAYER_FIELDS, f"a layer needs a {', '.join(_LAYER_FIELDS)}, and nothing else")
    name = entry["name"]
    require(bool(_LAYER_NAME.fullmatch(name)) and name not in shapes, f"a layer cannot be called {name[:40]!r}")
    require(entry["stride"] in _STRIDES, f"the layer {name} has a stride outside {_STRIDES[0]}..{_STRIDES[-1]}")
    require(1 <= len(entry["inputs"]) <= _MOST_JOINED, f"the layer {name} needs 1 to {_MOST_JOINED} inputs")
    joined = [_shape_of_input(name, source, shapes) for source in entry["inputs"]]
    require(len({shape[:3] for shape in joined}) == 1, f"the layer {name} joins pictures of different sizes")
    require(sum(map(math.prod, joined)) <= _MOST_NUMBERS, f"the layer {name} takes too much memory")

    channels = sum(shape.channels for shape in joined)
    weight = tensors.take(f"network.{name}.weight", np.int8, (_CHANNELS, channels, _KERNEL_SIDES, _KERNEL_SIDES))
    require(weight.shape[2] == weight.shape[3], f"the layer {name} has a kernel that is not square")
    require(weight.size <= _MOST_NUMBERS // 8, f"the layer {name} takes too much memory")
    bias = tensors.take(f"network.{name}.bias", np.int32, weight.shape[:1])
    shift = tensors.take(f"network.{name}.shift", np.int8, weight.shape[:1])
    layer = Layer(name, tuple(entry["inputs"]), entry["stride"], entry["relu"], weight, bias, shift)
    layer.check()
    return layer


def take_convolution(arrays: Arrays, name: str, outputs: int | range, inputs: int, side: int | range) -> int:
    """A float layer of a picture's own network, as NAME.weight and NAME.bias. Returns its number of outputs."""
    weight = arrays.take(f"{name}.weight", np.float32, (outputs, inputs, side, side))
    require(weight.shape[2] == weight.shape[3], f"{name} has a kernel that is not square")
    arrays.take(f"{name}.bias", np.float32, weight.shape[:1])
    return len(weight)


class TravellingWorld(World[S]):
    """It is data alone, so it can be packed into a file, and sent to someone who does not trust the sender."""

    array_files: ClassVar[tuple[str, ...]] = ()  # the .npz files that it may have beside its tensors

    @classmethod
    @abstractmethod
    def check_contents(cls, contents: Contents) -> None:
        """Takes every array. Raises WorldError unless any race in the world, picture and all, is safe and affordable.

        Whatever becomes an index, a divisor, a size or a loop's length needs a range. It must run no kernel.
        """
