"""Engines that run the network, and loading a world onto one that gives its known answer."""

import logging
from pathlib import Path

from ..backends import choice
from ..backends.failover import Failover
from ..backends.network import Backend
from ..backends.programs import Program, build, program_of
from ..system import compiled
from ..system.errors import BackendError
from .bundle import DEFAULT_WORLD, GUIDED, Bundle, find_world, load_bundle
from .race import ExactRace, FloatRace, Race
from .registry import WORLD_CLASSES
from .world import World

log = logging.getLogger(__name__)
BACKEND_NAMES = ("auto", "numpy", "cpu", "cuda", "tensorrt", "torch")
_ON_THE_CPU = ("cpu", "numpy")


def proven(bundle: Bundle, program: Program, name: str, kernels: bool = False) -> World:
    """The world on a back end that has given its known answer, which also warms it up."""
    if name not in BACKEND_NAMES[1:]:
        raise BackendError(f"there is no '{name}' back end; choose one of {', '.join(BACKEND_NAMES)}")
    kind, worlds = WORLD_CLASSES[bundle.kind], []

    def spare() -> Backend:
        try:
            return proven(bundle, program, "cpu").backend
        except BackendError:
            return program.numpy()

    def prove(backend: Backend) -> None:
        world = kind(bundle, backend, kernels)
        if kernels and world.fault():
            world = kind(bundle, backend)
        if (not world.compiled) and (fault := world.fault()):
            raise BackendError(f"it does not reproduce the world '{bundle.name}' on this machine: {fault}")
        if kernels and not world.compiled:
            log.warning("the compiled step is not exact on this machine, so NumPy takes its place")
        worlds.append(world)

    backend = build(program, name, prove)
    if name not in _ON_THE_CPU:
        worlds[-1].backend = Failover(backend, spare if kind.exact else None)
    return worlds[-1]


def open_world(world: str | Path, backend: str, patient: bool) -> World:
    """An impatient caller does without the compiled step until it has been compiled once."""
    bundle = load_bundle(find_world(world))
    program = program_of(bundle)
    wanted = bundle.kind == GUIDED and backend != "numpy" and (patient or compiled.is_ready(compiled.STEP))
    kernels = wanted and compiled.load(compiled.STEP)
    if backend == "auto":
        return choice.fastest(bundle.identity, lambda name: proven(bundle, program, name, kernels))
    loaded = proven(bundle, program, backend, kernels)
    loaded.why = "it was asked for"
    return loaded


def load_world(world: str | Path = DEFAULT_WORLD, backend: str = "auto") -> World:
    """Load a world by name or folder. The first call on a machine compiles the step, which takes some seconds."""
    return open_world(world, backend, patient=True)


def race_in(world: World) -> Race:
    """In an exact world, the NumPy reference referees when peers keep disagreeing."""
    if not world.exact:
        return FloatRace(world)
    return ExactRace(world, lambda: type(world)(world.bundle, program_of(world.bundle).numpy()))
