"""One view of a pair whose other view is blank, for about half the work and with the same bits."""

from dataclasses import replace

import numpy as np

from ..system.fixed import Array, Bytes
from .network import STACKED, UNSTACKED, Layer, Network, Port, Size, split_input
from .numpy_reference import NumpyBackend
from .programs import IntegerProgram

_BLANK = "blank view"


def _readers(network: Network, mark: str) -> list[tuple[Layer, str]]:
    return [(layer, name) for layer in network.layers for by, name in map(split_input, layer.inputs) if by == mark]


def has_one_trunk(network: Network) -> bool:
    """Whether the views are stacked once, and parted once from a layer that nothing else reads."""
    stacked, parted = _readers(network, STACKED), _readers(network, UNSTACKED)
    if len(stacked) != 1 or len(parted) != 1:
        return False
    sources = [name for layer in network.layers for _, name in map(split_input, layer.inputs)]
    return sources.count(parted[0][1]) == 1 and stacked[0][1] in (layer.name for layer in network.layers)


class LoneBackend:
    """Up to the trunk, the blank view's layers are a constant. After it, nobody wants them."""

    name = "cpu"

    def __init__(self, network: Network) -> None:
        [(_, stacked)], [(_, parted)] = _readers(network, STACKED), _readers(network, UNSTACKED)
        inputs = tuple(port._replace(views=1) for port in network.inputs)
        before_trunk = network.layers[: [layer.name for layer in network.layers].index(stacked) + 1]
        blanks = [np.full(port.shape, 128, np.uint8) for port in inputs]
        self._blank = NumpyBackend(Network(inputs, before_trunk))(*blanks)

        renamed = {STACKED + stacked: (stacked, _BLANK), UNSTACKED + parted: (parted,)}
        layers = []
        for layer in network.layers:
            kept = slice(len(layer.bias) // 2 if layer.name == parted else None)
            names = tuple(new for name in layer.inputs for new in renamed.get(name, (name,)))
            layers.append(
                replace(layer, inputs=names, weight=layer.weight[kept], bias=layer.bias[kept], shift=layer.shift[kept])
            )
        rows, columns, channels = self._blank.shape
        ports = (*inputs, Port(_BLANK, Size(rows, columns), channels))
        self._engine = IntegerProgram("lone", Network(ports, tuple(layers), network.output_channels_first)).on_cpu()

    def __call__(self, *inputs: Array) -> Bytes:
        """From a pair's inputs to the first view's output, as a batch of one."""
        return self._engine(*(pair[0] for pair in inputs), self._blank)[None]
