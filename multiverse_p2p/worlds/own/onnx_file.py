"""`load_onnx`: a network of the user's on our back ends."""

import contextlib
import copy
import os
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...backends import choice
from ...backends.network import Backend
from ...backends.programs import BACKEND_NAMES, build, usable_cores
from ...system.errors import BackendError, WorldError, cause
from ...system.files import typed_path
from ...system.fixed import Array
from .hashes import weights_hash

_TOLERANCE = 0.02  # of the largest value in the CPU's answer, which leaves room for half precision


@dataclass
class Launch:
    """The back end that a world was asked to run on, and those that its networks then got."""

    asked: str
    chosen: list[tuple[Backend, str]] = field(default_factory=list)  # each with the reason


_launch: ContextVar[Launch | None] = ContextVar("launch", default=None)


@contextlib.contextmanager
def launching(backend: str) -> Iterator[Launch]:
    launch = Launch(backend)
    token = _launch.set(launch)
    try:
        yield launch
    finally:
        _launch.reset(token)


class _Reference:
    name = "numpy"

    def __init__(self, path: Path) -> None:
        from onnx import load
        from onnx.reference import ReferenceEvaluator

        self._evaluator = ReferenceEvaluator(load(path))

    def __call__(self, *inputs: Array) -> Array:
        outputs: Any = self._evaluator.run(None, dict(zip(self._evaluator.input_names, inputs, strict=False)))
        return outputs[0]


class _FileProgram:
    """The file's network, for inputs of these shapes. TensorRT's engines take no others."""

    def __init__(self, path: Path, model: Any, shapes: Sequence[tuple[int, ...]]) -> None:
        self.folder: Path | None = path.parent
        self.threads = usable_cores()
        places = [entry for tensor in model.graph.initializer for entry in tensor.external_data]
        names = {path.name, *(entry.value for entry in places if entry.key == "location")}
        self.key = weights_hash([path.parent / name for name in names], __name__)
        self._path = path
        self._model = model
        self._shapes = shapes

    def onnx(self, backend: str) -> bytes:
        from onnx.shape_inference import infer_shapes

        model = copy.deepcopy(self._model)
        for port, shape in zip(_ports(model), self._shapes, strict=True):
            for side, size in zip(port.type.tensor_type.shape.dim, shape, strict=False):
                side.dim_value = side.dim_value or size
        return (infer_shapes(model) if backend == "tensorrt" else model).SerializeToString()

    def numpy(self) -> Backend:
        return _Reference(self._path)

    def torch(self) -> Backend:
        raise BackendError("it does not read ONNX files")


def _ports(model: Any) -> list[Any]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [port for port in model.graph.input if port.name not in weights]


class OnnxNetwork:
    """Call it with the network's inputs in order, for its one output.

    The first call with inputs of some shape picks the back end, which must give nearly the CPU's answer to them.
    """

    def __init__(self, path: str | os.PathLike[str], backend: str | None = None) -> None:
        """With no back end, it takes the one that its world is loaded on."""
        from onnx import helper, load

        if backend not in (None, *BACKEND_NAMES):
            raise BackendError(f"there is no '{backend}' back end; choose one of {', '.join(BACKEND_NAMES)}")
        self._path = typed_path(path).absolute()
        try:
            self._model = load(self._path, "protobuf", load_external_data=False)
        except Exception as error:  # protobuf has errors of its own
            raise WorldError(f"cannot read the network {self._path}: {cause(error)}") from error
        if (outputs := len(self._model.graph.output)) != 1:
            raise WorldError(f"the network {self._path} must have one output, not {outputs}")
        self._types = [helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type) for port in _ports(self._model)]
        self._asked = backend
        self._launch = _launch.get()
        self._backends: dict[tuple[tuple[int, ...], ...], Backend] = {}

    def __call__(self, *inputs: ArrayLike) -> Array:
        if len(inputs) != len(self._types):
            raise TypeError(f"the network {self._path.name} takes {len(self._types)} inputs, not {len(inputs)}")
        arrays = [np.asarray(given, dtype, order="C") for given, dtype in zip(inputs, self._types, strict=True)]
        shapes = tuple(array.shape for array in arrays)
        if shapes not in self._backends:
            self._backends[shapes] = self._choose(_FileProgram(self._path, self._model, shapes), arrays)
        return self._backends[shapes](*arrays)

    def _choose(self, program: _FileProgram, inputs: list[Array]) -> Backend:
        launch = self._launch or _launch.get() or Launch("auto")
        asked = self._asked or launch.asked

        def proven(name: str) -> Backend:
            return build(program, name, lambda backend: _prove(backend, program, inputs))

        if asked == "auto":
            backend, why = choice.fastest(program.key, proven, lambda backend: choice.call_s(backend, inputs))
        else:
            backend, why = proven(asked), "it was asked for"
        launch.chosen.append((backend, why))
        return backend


def _prove(backend: Backend, program: _FileProgram, inputs: list[Array]) -> None:
    answer = backend(*inputs)
    if backend.name == "cpu":
        return
    known = build(program, "cpu", id)(*inputs).astype(np.float64)
    if answer.shape != known.shape or not abs(answer - known).max() <= _TOLERANCE * abs(known).max():
        raise BackendError("its answer is not the CPU's")


load_onnx = OnnxNetwork
