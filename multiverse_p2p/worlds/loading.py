"""Loading a world onto a back end that gives its known answer."""

import logging
from pathlib import Path

from ..backends import choice
from ..backends.failover import Failover
from ..backends.network import Backend
from ..backends.programs import Program, build
from ..system.errors import BackendError
from ..system.files import typed_path
from .bundle import CIRCUIT_WORLD, Bundle, find_world, load_bundle
from .packs import is_pack, open_pack
from .protocols import FollowedWorld, check_protocols
from .race import ExactRace, FloatRace, PredictedRace, Race
from .registry import world_class
from .world import DEFAULT_SEATS, AnyWorld

log = logging.getLogger(__name__)
BACKEND_NAMES = ("auto", "numpy", "cpu", "cuda", "tensorrt", "torch")
_ON_THE_CPU = ("cpu", "numpy")


def class_of(bundle: Bundle) -> type[AnyWorld]:
    world = world_class(bundle.kind, bundle.step_version, f"the world '{bundle.name}'")
    check_protocols(world)
    return world


def program_of(bundle: Bundle) -> Program:
    return class_of(bundle).program(bundle)


def network_s(world: AnyWorld) -> float:
    """The median time of a network call."""
    return choice.call_s(world.backend, world.network_inputs(world.start()))


def _with_known_answer(bundle: Bundle, backend: Backend, compiled: bool) -> AnyWorld:
    world = class_of(bundle)(bundle, backend, compiled)
    fault = world.fault()
    if fault is None:
        return world
    if not compiled:
        raise BackendError(f"it does not reproduce the world '{bundle.name}' on this machine: {fault}")
    world = _with_known_answer(bundle, backend, compiled=False)
    log.warning("the compiled step is not exact on this machine, so NumPy takes its place")
    return world


def proven(bundle: Bundle, program: Program, name: str, compiled: bool = False) -> AnyWorld:
    """The world on a back end that has given its known answer, which also warms it up."""
    if name not in BACKEND_NAMES[1:]:
        raise BackendError(f"there is no '{name}' back end; choose one of {', '.join(BACKEND_NAMES)}")

    def spare() -> Backend:
        try:
            return proven(bundle, program, "cpu").backend
        except BackendError:
            return program.numpy()

    worlds: list[AnyWorld] = []
    backend = build(program, name, lambda candidate: worlds.append(_with_known_answer(bundle, candidate, compiled)))
    world = worlds[-1]
    if name not in _ON_THE_CPU:
        world.backend = Failover(backend, spare if world.abilities.exact else None)
    return world


def open_world(name_or_folder: str | Path, backend: str, patient: bool) -> AnyWorld:
    """An impatient caller does without a step's compiled twin until it has been compiled once."""
    bundle = load_bundle(find_world(name_or_folder))
    program = program_of(bundle)
    compiled = backend != "numpy" and class_of(bundle).load_kernels(patient)
    if backend == "auto":
        world, why = choice.fastest(bundle.identity, lambda name: proven(bundle, program, name, compiled), network_s)
    else:
        world, why = proven(bundle, program, backend, compiled), "it was asked for"
    world.why = why
    return world


def load_world(world: str | Path = CIRCUIT_WORLD, backend: str = "auto") -> AnyWorld:
    """Load a world by name, folder or pack. The first call on a machine compiles the step, which takes some seconds."""
    return open_world(open_pack(typed_path(world)).folder if is_pack(world) else world, backend, patient=True)


def race_in(world: AnyWorld, seats: int = DEFAULT_SEATS) -> Race:
    """In an exact world, the NumPy reference referees when peers keep disagreeing."""
    if isinstance(world, FollowedWorld):
        return FloatRace(world, seats)
    kind = PredictedRace if world.abilities.predicts else ExactRace
    return kind(world, seats, lambda: type(world)(world.bundle, program_of(world.bundle).numpy()))
