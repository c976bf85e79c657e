"""The design's operators as nodes of an ONNX graph, whose weights stay in their file."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from ....backends.graph import ORT_DOMAIN, Graph
from ....system.fixed import Array
from .design import EPSILON, UNet
from .weights import WeightFile


class Value(NamedTuple):
    name: str
    shape: tuple[int, ...]


class _Writer:
    def __init__(self, weights: WeightFile, tensorrt: bool) -> None:
        self.graph, self._weights, self._tensorrt = Graph(), weights, tensorrt

    def weight(self, name: str) -> Value:
        array = self._weights[name]
        tensor = TensorProto(data_type=TensorProto.FLOAT, dims=array.shape, data_location=TensorProto.EXTERNAL)
        place = {"location": self._weights.path.name, "offset": self._weights.offsets[name], "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        return Value(self.graph.constant(tensor), array.shape)

    def constant(self, array: Array) -> Value:
        return Value(self.graph.constant(array), array.shape)

    def shape(self, value: Value) -> tuple[int, ...]:
        return value.shape

    def reshape(self, value: Value, *shape: int) -> Value:
        return Value(self.graph.reshape(value.name, *shape), shape)

    def add(self, a: Value, b: Value) -> Value:
        return Value(self.graph("Add", a.name, b.name), a.shape)

    def silu(self, value: Value) -> Value:
        return Value(self.graph("Mul", value.name, self.graph("Sigmoid", value.name)), value.shape)

    def matmul(self, a: Value, b: Value) -> Value:
        return Value(self._heavy("MatMul", a.name, b.name), (a.shape[0], b.shape[1]))

    def _heavy(self, operator: str, *inputs: str, **attributes: object) -> str:
        """TensorRT multiplies in fp16; for the RTX 20 series it has no fp32 matrix product at all.

        Norms and the sums along the U-Net stay in fp32, where they cannot overflow.
        """
        graph = self.graph
        if not self._tensorrt:
            return graph(operator, *inputs, **attributes)
        return graph.cast(graph(operator, *(graph.cast(x, np.float16) for x in inputs), **attributes), np.float32)

    def linear(self, vector: Value, weight: Value, bias: Value) -> Value:
        return Value(self._heavy("Gemm", vector.name, weight.name, bias.name, transB=1), (1, weight.shape[0]))

    def conv(self, image: Value, weight: Value, bias: Value, stride: int) -> Value:
        output = self._heavy(
            "Conv", image.name, weight.name, bias.name, strides=[stride] * 2, pads=[weight.shape[-1] // 2] * 4
        )
        return Value(output, (1, weight.shape[0], *(-(-side // stride) for side in image.shape[2:])))

    def norm(self, image: Value, groups: int, scale: Value, shift: Value) -> Value:
        """Means by pooling, and one multiply and one add over the image: ONNX Runtime keeps its blocked layout."""
        graph, channels = self.graph, image.shape[1]

        def by_group(name: str) -> str:
            means = graph("ReduceMean", graph.reshape(graph("GlobalAveragePool", name), groups, -1), np.array([1]))
            return graph.reshape(graph("Expand", means, np.array([groups, channels // groups])), 1, channels, 1, 1)

        centred = graph("Sub", image.name, by_group(image.name))
        deviation = graph("Sqrt", graph("Add", by_group(graph("Mul", centred, centred)), np.float32(EPSILON)))
        return Value(graph("Add", graph("Mul", centred, graph("Div", scale.name, deviation)), shift.name), image.shape)

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> Value:
        graph, channels, pixels = self.graph, query.shape[1], math.prod(query.shape[2:])
        if self._tensorrt:
            q, k, v = (graph.reshape(x.name, 1, heads, channels // heads, pixels) for x in (query, key, value))
            q, v = (graph("Transpose", x, perm=(0, 1, 3, 2)) for x in (q, v))
            q, k, v = (
                graph.cast(x, np.float16) for x in (graph("Mul", q, np.float32((channels // heads) ** -0.5)), k, v)
            )
            mixed = graph.cast(graph("MatMul", graph("Softmax", graph("MatMul", q, k)), v), np.float32)
            mixed = graph("Transpose", mixed, perm=(0, 1, 3, 2))
        else:  # ONNX Runtime's own operator never holds all the scores, which in the upsampler come to a gigabyte
            rows = (
                graph("Transpose", graph.reshape(x.name, 1, channels, pixels), perm=(0, 2, 1))
                for x in (query, key, value)
            )
            mixed = graph(
                "Transpose", graph("MultiHeadAttention", *rows, domain=ORT_DOMAIN, num_heads=heads), perm=(0, 2, 1)
            )
        return self.reshape(Value(mixed, ()), *query.shape)

    def split(self, image: Value, parts: int) -> list[Value]:
        size = image.shape[1] // parts
        spans = (np.array([[size * i], [size * (i + 1)], [1]]) for i in range(parts))
        return [Value(self.graph("Slice", image.name, *span), (1, size, *image.shape[2:])) for span in spans]

    def concat(self, a: Value, b: Value) -> Value:
        return Value(self.graph("Concat", a.name, b.name, axis=1), (1, a.shape[1] + b.shape[1], *a.shape[2:]))

    def double(self, image: Value) -> Value:
        return Value(self.graph.double(image.name), (*image.shape[:2], *(2 * side for side in image.shape[2:])))

    def resize(self, image: Value, rows: int, columns: int) -> Value:
        shape = (*image.shape[:2], rows, columns)
        if shape == image.shape:
            return image
        if shape < image.shape:
            return Value(self.graph("Slice", image.name, np.zeros(4, np.int64), np.array(shape)), shape)
        return Value(self.graph("Pad", image.name, np.append([0] * 4, np.subtract(shape, image.shape))), shape)


def multiverse_graph(weights: WeightFile, shapes: Sequence[tuple[int, ...]], tensorrt: bool) -> bytes:
    writer = _Writer(weights, tensorrt)
    inputs = [Value(writer.graph.input(f"input{i}", np.float32, shape), shape) for i, shape in enumerate(shapes)]
    output = UNet(writer, weights)(*inputs)
    return writer.graph.finish(output.name, np.float32, output.shape)
