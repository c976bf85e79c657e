"""A guided world's upsampler: the model's frame, the detail map's fine part, and a small network that joins them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ....backends.graph import Graph
from ....backends.onnx_runtime import OnnxBackend
from ....system.fixed import Array, Bytes, Ints
from ..camera import HEIGHT, WIDTH
from ..state import CircuitState
from ..track import Track
from .layout import SHARP_HEIGHT, SHARP_WIDTH
from .planes import BLOCK_CHANNELS, fill_levels, fold, unfold
from .scene import CHART_STEPS_PER_M, Scene


def _graph(tensors: Mapping[str, Array]) -> bytes:
    """Convolutions with a ReLU between them; those in the middle add to their input."""
    graph, count = Graph(), sum(name.endswith(".weight") for name in tensors)
    shape = HEIGHT, WIDTH
    hidden = graph.reshape(graph.input("inputs", np.float32, (3 + BLOCK_CHANNELS, *shape)), 1, -1, *shape)
    for layer in range(count):
        weight, bias = tensors[f"network.{layer}.weight"], tensors[f"network.{layer}.bias"]
        sums = graph("Conv", hidden, weight, bias, pads=[weight.shape[-1] // 2] * 4)
        if layer < count - 1:
            hidden = graph("Relu", graph("Add", sums, hidden) if layer else sums)
    return graph.finish(graph.reshape(sums, -1, *shape), np.float32, (BLOCK_CHANNELS, *shape))


class DetailMap:
    def __init__(self, track: Track, tensors: Mapping[str, Array]) -> None:
        """The map and the chart are stored as differences between neighbours, which compress well."""
        chart = tensors["chart"].cumsum(1) / CHART_STEPS_PER_M
        self._scene = Scene(track, chart, float(tensors["lap_m"]), tensors["haze"])
        self._texels = np.empty((self._scene.layout.texels, 4), np.uint8)
        tensors["detail"].T.cumsum(0, np.uint8, out=self._texels[: self._scene.layout.stored])
        self._scene.skip_empty_space(self._texels)
        fill_levels(self._texels, self._scene.layout.pictures)

    def look(self, poses: Ints, seat: int, ghost: Ints | None = None) -> Array:
        return self._scene.look(self._texels.view("<u4").ravel(), poses, seat, ghost=ghost).image


class DetailUpsampler:
    def __init__(self, track: Track, tensors: Mapping[str, Array]) -> None:
        self.detail, self._network = DetailMap(track, tensors), OnnxBackend(_graph(tensors))

    def join(self, detail: Array, frame: Bytes) -> Bytes:
        inputs, base = fold(detail, frame.copy())
        return unfold(base, self._network(inputs))

    def __call__(self, state: CircuitState, frame: Bytes, seats: Sequence[int]) -> list[Bytes]:
        return [self.join(self.detail.look(state.poses, seat), frame[3 * seat : 3 * seat + 3]) for seat in seats]

    def ghost(self, state: CircuitState, seat: int, pose: Ints) -> Array:
        """A lone car as (rows, columns) of colour times opacity, and the light that passes it."""
        return self.detail.look(state.poses, seat, pose).reshape(SHARP_WIDTH, SHARP_HEIGHT, 4).transpose(1, 0, 2)
