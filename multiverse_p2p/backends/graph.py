"""Writing an ONNX graph, one node at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ..system.fixed import Array

ORT_DOMAIN = "com.microsoft"


def type_code(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._inputs: list[ValueInfoProto] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, type_code(dtype), shape))
        return name

    def constant(self, value: Array | np.generic | TensorProto) -> str:
        tensor = value if isinstance(value, TensorProto) else numpy_helper.from_array(np.asarray(value))
        tensor.name = f"constant{len(self._constants)}"
        self._constants.append(tensor)
        return tensor.name

    def __call__(self, operator: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        """Adds a node and returns its output's name. An array among the inputs becomes a constant."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, np.array(shape, np.int64))

    def cast(self, value: str, dtype: DTypeLike) -> str:
        return self("Cast", value, to=type_code(dtype))

    def double(self, image: str) -> str:
        """Repeats each pixel of an NCHW image 2 x 2."""
        scales = np.array([1, 1, 2, 2], np.float32)
        return self("Resize", image, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")

    def finish(self, output: str, dtype: DTypeLike, shape: Sequence[int]) -> bytes:
        port = helper.make_tensor_value_info(output, type_code(dtype), shape)
        graph = helper.make_graph(self._nodes, "network", self._inputs, [port], self._constants)
        opsets = [helper.make_opsetid("", 19)]
        if any(node.domain == ORT_DOMAIN for node in self._nodes):
            opsets.append(helper.make_opsetid(ORT_DOMAIN, 1))
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
