"""The integer network as an ONNX graph of uint8 operators, the form that ONNX Runtime's CPU kernels fuse."""

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from ..world.camera import FRAME_SHAPE, HEIGHT, WIDTH
from ..world.fixed import Array
from ..world.network import CONTEXT, PLANES, UPSAMPLED, Network
from ..world.sampler import CONTEXT_TICKS, PLANE_CHANNELS


def uint8_graph(network: Network) -> bytes:
    """Every activation has scale 1 and zero point 128; a layer's shifts are its weights' scales."""
    constants: dict[str, Array] = {
        "one": np.array(1, np.float32),
        "zero": np.array(128, np.uint8),
        "double": np.array([1, 1, 2, 2], np.float32),
    }
    nodes: list[NodeProto] = []

    def node(operator: str, inputs: list[str], **attributes: object) -> str:
        output = f"{operator}{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], None, None, None, None, **attributes))
        return output

    values = {PLANES: node("Transpose", [PLANES], perm=(0, 3, 1, 2)), CONTEXT: CONTEXT}
    for layer in network:
        inputs = [
            node(
                "Resize",
                [values[name[1:]], "", "double"],
                coordinate_transformation_mode="asymmetric",
                nearest_mode="floor",
            )
            if name.startswith(UPSAMPLED)
            else values[name]
            for name in layer.inputs
        ]
        joined = node("Concat", inputs, axis=1) if len(inputs) > 1 else inputs[0]
        scale = np.ldexp(np.float32(1), -layer.shift.astype(np.int32))
        parts = {"weight": layer.weight, "scale": scale, "zero": np.zeros_like(layer.shift), "bias": layer.bias}
        constants |= {f"{layer.name}.{part}": array for part, array in parts.items()}
        weight, scales, zeros, bias = (f"{layer.name}.{part}" for part in parts)
        operands = [joined, "one", "zero", weight, scales, zeros, "one", "zero", bias]
        output = node("QLinearConv", operands, strides=[layer.stride] * 2, pads=[layer.padding] * 4)
        output = values[layer.name] = node("Clip", [output, "zero"]) if layer.relu else output

    shapes = {
        PLANES: (1, HEIGHT, WIDTH, PLANE_CHANNELS),
        CONTEXT: (1, len(CONTEXT_TICKS) * FRAME_SHAPE[0], HEIGHT, WIDTH),
        output: (1, *FRAME_SHAPE),
    }
    ports = [helper.make_tensor_value_info(name, TensorProto.UINT8, shape) for name, shape in shapes.items()]
    initialisers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "denoiser", ports[:2], ports[2:], initialisers)
    model: bytes = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9
    ).SerializeToString()
    return model
