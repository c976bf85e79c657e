"""A network as a user would export it: its shape is left open, and its weights are in a file beside it."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save


def write_doubler(path):
    port, result = (helper.make_tensor_value_info(name, TensorProto.UINT8, ["n", None]) for name in ("bytes", "twice"))
    nodes = [
        helper.make_node("Cast", ["bytes"], ["x"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["x", "two"], ["y"]),
        helper.make_node("Cast", ["y"], ["twice"], to=TensorProto.UINT8),
    ]
    graph = helper.make_graph(nodes, "g", [port], [result], [numpy_helper.from_array(np.float32([2]), "two")])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])
    save(model, path, save_as_external_data=True, size_threshold=0)
