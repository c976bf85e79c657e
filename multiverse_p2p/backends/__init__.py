"""Engines that run the network, and loading a world onto one that gives its known answer."""

import logging
from collections.abc import Callable
from pathlib import Path

from ..errors import BackendError
from ..world.bundle import DEFAULT_WORLD, Bundle, find_world, load_bundle
from ..world.network import Backend, Network
from ..world.race import Race
from ..world.world import World
from .numpy_reference import NumpyBackend

log = logging.getLogger(__name__)


def _onnx_cpu(network: Network) -> Backend:
    try:
        from .onnx_cpu import OnnxCpuBackend
    except ImportError as error:
        raise BackendError(f"the cpu back end needs ONNX Runtime, which does not load: {error}") from error
    return OnnxCpuBackend(network)


_BUILDERS: dict[str, Callable[[Network], Backend]] = {"cpu": _onnx_cpu, "numpy": NumpyBackend}  # fastest first
BACKEND_NAMES = ("auto", "numpy", "cpu", "cuda", "tensorrt", "torch")


def _proven(bundle: Bundle, backend: str) -> World:
    if backend not in _BUILDERS:
        raise BackendError(f"this version has no '{backend}' back end; choose auto, {', '.join(_BUILDERS)}")
    world = World(bundle, _BUILDERS[backend](bundle.network()))
    if (answer := world.signature()) != bundle.signature:
        raise BackendError(
            f"the {backend} back end does not reproduce the world '{bundle.name}' on this machine: "
            f"its signature is {answer}, and the world's is {bundle.signature}"
        )
    return world


def load_world(world: str | Path = DEFAULT_WORLD, backend: str = "auto") -> World:
    """Load a world by name or folder. Proving the back end also warms it up."""
    bundle = load_bundle(find_world(world))
    *preferred, last = _BUILDERS if backend == "auto" else [backend]
    for name in preferred:
        try:
            return _proven(bundle, name)
        except BackendError as error:
            log.warning("%s; trying the next back end", error)
    return _proven(bundle, last)


def race_in(world: World) -> Race:
    """The NumPy reference referees when peers keep disagreeing."""
    return Race(world, lambda: World(world.bundle, NumpyBackend(world.bundle.network())))
