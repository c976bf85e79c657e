"""ONNX Runtime's fused 8-bit CPU kernels: the default back end."""

import onnxruntime

from ..world.fixed import Bytes
from ..world.network import CONTEXT, PLANES, Network
from .onnx_graph import uint8_graph


class OnnxCpuBackend:
    name = "cpu"

    def __init__(self, network: Network, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
        options.log_severity_level = 3
        # Spinning workers would take the core that the window needs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(uint8_graph(network), options, ["CPUExecutionProvider"])

    def __call__(self, planes: Bytes, context: Bytes) -> Bytes:
        output: Bytes = self._session.run(None, {PLANES: planes[None], CONTEXT: context[None]})[0][0]
        return output
