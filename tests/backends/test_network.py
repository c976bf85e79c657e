"""The integer network with inputs and an output of any shape."""

import numpy as np
import pytest

from multiverse_p2p.backends.integer_graphs import float_graph, uint8_graph
from multiverse_p2p.backends.network import Layer, Network, Port, Size
from multiverse_p2p.backends.numpy_reference import NumpyBackend
from multiverse_p2p.backends.onnx_runtime import OnnxBackend
from multiverse_p2p.backends.programs import IntegerProgram


def random_network(rng, outputs, channels_first):
    def layer(name, inputs, channels, filters, kernel, stride=1, relu=True):
        weight = 2 * rng.integers(-32, 32, (filters, channels, kernel, kernel), np.int8)
        bias = 2 * rng.integers(-99, 99, filters, np.int32) + 1
        return Layer(name, inputs, stride, relu, weight, bias, np.full(filters, 8, np.int8))

    inputs = Port("fine", Size(19, 27), 5), Port("coarse", Size(5, 7), 3, True), Port("middle", Size(10, 14), 1)
    layers = (
        layer("down", ("fine",), 5, 8, 3, stride=2),
        layer("join", ("^coarse", "down", "middle"), 12, 8, 3),
        layer("out", ("join",), 8, outputs, 1, relu=False),
    )
    return Network(inputs, layers, channels_first)


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("outputs", [3, 20])
@pytest.mark.parametrize("engine", ["uint8", "int8", "rounded", "torch"])
def test_every_engine_gives_the_references_bits(engine, outputs, channels_first):
    rng = np.random.default_rng(outputs)
    network = random_network(rng, outputs, channels_first)
    if engine == "torch":
        pytest.importorskip("torch", reason="needs the torch extra")
        backend = IntegerProgram("", network).torch()
    else:
        backend = OnnxBackend(
            uint8_graph(network) if engine == "uint8" else float_graph(network, engine), optimised=False
        )
    inputs = [rng.integers(0, 256, port.shape, np.uint8) for port in network.inputs]
    expected = NumpyBackend(network)(*inputs)
    assert expected.shape == network.output.shape == ((outputs, 10, 14) if channels_first else (10, 14, outputs))
    assert expected.std() > 3 and np.array_equal(backend(*inputs), expected)
