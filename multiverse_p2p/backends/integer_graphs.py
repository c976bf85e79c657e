"""The integer network as ONNX, in the form that each engine runs exactly. All take and give the same bytes."""

import numpy as np

from .graph import ORT_DOMAIN, Graph
from .network import SPREAD, UPSAMPLED, Layer, Network, Port, Shape, rearranged, shuffle, split_input

_ONE, _MIDDLE, _ZERO = np.float32(1), np.uint8(128), np.int8(0)
_LEAST_FILTERS = 16  # ONNX Runtime makes 16 channels faster than it makes 6
_TO_CHANNELS_LAST, _TO_CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


def _batched(graph: Graph, value: str, port: Port, channels_first: bool) -> str:
    """An input as a batch, in the layout that the graph works in."""
    image = graph.reshape(value, *port.batch_shape)
    if port.channels_first == channels_first:
        return image
    return graph("Transpose", image, perm=_TO_CHANNELS_FIRST if channels_first else _TO_CHANNELS_LAST)


def _scales(layer: Layer) -> np.ndarray:
    return np.ldexp(_ONE, -layer.shift.astype(np.int32))


def _rearrange_channels_last(graph: Graph, image: str, mark: str, shape: Shape) -> str:
    if mark == UPSAMPLED:  # copying whole pixels by index keeps the channels last
        sources = np.arange(shape.views * shape.rows * shape.columns).reshape(shape[:3]).repeat(2, 1).repeat(2, 2)
        return graph("Gather", graph.reshape(image, -1, shape.channels), sources)
    if not mark:
        return image
    split, order, result = shuffle(mark, shape)
    return graph.reshape(graph("Transpose", graph.reshape(image, *split), perm=order), *result)


def _rearrange_channels_first(graph: Graph, image: str, mark: str, shape: Shape) -> str:
    if mark == UPSAMPLED:
        return graph.double(image)
    if mark == SPREAD:
        return graph("DepthToSpace", image, blocksize=2, mode="DCR")
    if not mark:
        return image
    views, rows, columns, channels = rearranged(mark, shape)
    return graph.reshape(image, views, channels, rows, columns)


def uint8_graph(network: Network) -> bytes:
    """For ONNX Runtime's CPU kernels: channels last, and every activation with scale 1 and zero point 128."""
    graph = Graph()
    values = {
        port.name: _batched(graph, graph.input(port.name, np.uint8, port.shape), port, channels_first=False)
        for port in network.inputs
    }

    for layer in network.layers:
        sources = map(split_input, layer.inputs)
        inputs = [_rearrange_channels_last(graph, values[name], mark, network.shapes[name]) for mark, name in sources]
        joined = graph("Concat", *inputs, axis=3) if len(inputs) > 1 else inputs[0]
        filters = np.arange(max(len(layer.bias), _LEAST_FILTERS * (layer is network.layers[-1]))) % len(layer.bias)
        weight = layer.weight[filters], _scales(layer)[filters], np.zeros(len(filters), np.int8)
        output = graph(
            "QLinearConv", joined, _ONE, _MIDDLE, *weight, _ONE, _MIDDLE, layer.bias[filters],
            domain=ORT_DOMAIN, channels_last=1, strides=[layer.stride] * 2, pads=[layer.padding] * 4,
        )  # fmt: skip
        output = values[layer.name] = graph("Clip", output, _MIDDLE) if layer.relu else output
    port = network.output
    if port.channels_first:
        output = graph("Transpose", output, perm=_TO_CHANNELS_FIRST)
    if port.channels < _LEAST_FILTERS:
        output = graph("Gather", output, np.arange(port.channels), axis=1 if port.channels_first else 3)
    return graph.finish(graph.reshape(output, *port.shape), np.uint8, port.shape)


def float_graph(network: Network, form: str) -> bytes:
    """Channels first, with integers held in floats.

    "int8" is for TensorRT, which takes Quantize and Dequantize pairs as leave to convolve in 8 bits. TensorRT-RTX
    then scales, clips and rounds each layer's sums in a kernel of their own.
    "rounded" is for CUDA, which has no such kernel in ONNX Runtime. Rounding each sum first absorbs the
    small errors of a convolution that cuDNN does by Winograd's method or by FFT.
    "plain" has no rounding, and is only the yardstick for `bench`.
    """
    graph = Graph()

    def snap(value: str) -> str:
        if form != "int8":
            return value
        return graph("DequantizeLinear", graph("QuantizeLinear", value, _ONE, _ZERO), _ONE, _ZERO)

    values = {}
    for port in network.inputs:
        signed = graph("Sub", graph.cast(graph.input(port.name, np.uint8, port.shape), np.float32), np.float32(128))
        values[port.name] = snap(_batched(graph, signed, port, channels_first=True))
    for layer in network.layers:
        sources = map(split_input, layer.inputs)
        inputs = [_rearrange_channels_first(graph, values[name], mark, network.shapes[name]) for mark, name in sources]
        joined = snap(graph("Concat", *inputs, axis=1)) if len(inputs) > 1 else inputs[0]
        scales, shape = _scales(layer), {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4}
        weight, bias = layer.weight.astype(np.float32), layer.bias.astype(np.float32)
        if form == "rounded":
            sums = graph("Round", graph("Conv", joined, weight, bias, **shape))
            rounded = graph("Round", graph("Mul", sums, scales[:, None, None]))
            output = graph("Clip", rounded, np.float32(0 if layer.relu else -128), np.float32(127))
        else:
            scaled = graph.constant(weight * scales[:, None, None, None])
            if form == "int8":
                grid = scales, np.zeros_like(layer.shift)
                scaled = graph("DequantizeLinear", graph("QuantizeLinear", scaled, *grid, axis=0), *grid, axis=0)
            output = graph("Conv", joined, scaled, bias * scales, **shape)
            output = snap(graph("Relu", output) if layer.relu else output)
        values[layer.name] = output
    port = network.output
    output = graph("Add", output, np.float32(128))
    if not port.channels_first:
        output = graph("Transpose", output, perm=_TO_CHANNELS_LAST)
    return graph.finish(graph.cast(graph.reshape(output, *port.shape), np.uint8), np.uint8, port.shape)
