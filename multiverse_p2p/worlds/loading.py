"""Loading a world onto a back end that gives its known answer."""

import logging
import os
from pathlib import Path

from ..backends import choice
from ..backends.failover import Failover
from ..backends.network import Backend
from ..backends.programs import BACKEND_NAMES, ON_THE_CPU, Program, build
from ..system.errors import BackendError, WorldError
from ..system.files import typed_path
from ..system.user_code import names_code
from .bundle import CIRCUIT_WORLD, Bundle, find_world, installed, load_bundle
from .controls import Controls
from .own.finding import Code, CodeBundle, code_bundle, offered, open_code
from .packs import is_pack, open_pack
from .painter import Quality
from .protocols import FollowedWorld, check_protocols
from .race import ExactRace, FloatRace, PredictedRace, Race
from .registry import world_class
from .world import DEFAULT_SEATS, AnyWorld

log = logging.getLogger(__name__)
WorldName = str | Path | Code


def world_names() -> list[str]:
    """Of those that are installed, as folders or by packages."""
    return list(dict.fromkeys([*(folder.name for folder in installed()), *sorted(offered())]))


def find_bundle(name: WorldName) -> Bundle:
    """A folder wins. Text may name any module, so what a peer, a replay or a pasted line says must not come here."""
    if not isinstance(name, str | os.PathLike):
        return code_bundle(name)
    try:
        folder = find_world(name)
    except WorldError as error:
        if isinstance(name, str) and (name in offered() or names_code(name)):
            return code_bundle(name)
        if offered():
            raise WorldError(f"{error}; packages offer {', '.join(sorted(offered()))}") from None
        raise
    return load_bundle(folder)


def name_of(bundle: Bundle) -> WorldName:
    """What finds it again."""
    return bundle.source if isinstance(bundle, CodeBundle) else bundle.folder


def model_facts(bundle: Bundle) -> dict[str, str]:
    """For a world that is code: what its identity is made of, so that a difference can be named."""
    return bundle.facts if isinstance(bundle, CodeBundle) else {}


def class_of(bundle: Bundle) -> type[AnyWorld]:
    if isinstance(bundle, CodeBundle):
        return bundle.world_class
    world = world_class(bundle.kind, bundle.step_version, f"the world '{bundle.name}'")
    check_protocols(world)
    return world


def program_of(bundle: Bundle) -> Program:
    return class_of(bundle).program(bundle)


def network_s(world: AnyWorld) -> float:
    """The median time of a network call."""
    return choice.call_s(world.backend, world.network_inputs(world.start()))


def frame_s(world: AnyWorld) -> float:
    """The median time of all in a frame that the back end changes: with a prediction to paint, that is a lot more."""
    if not world.abilities.predicts:
        return network_s(world)
    state = world.start()
    controls = [Controls()] * state.seats
    painter = world.painter()
    painter.load_sharp()

    def frame() -> None:
        painter.paint(world.predict(world.step(state, controls), controls), [0], Quality.SHARP)

    frame()
    return choice.median_s(frame)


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

    def spare() -> Backend:
        try:
            return proven(bundle, program, "cpu").backend
        except BackendError:
            return program.numpy()

    worlds: list[AnyWorld] = []
    backend = build(program, name, lambda candidate: worlds.append(_with_known_answer(bundle, candidate, compiled)))
    world = worlds[-1]
    if name not in ON_THE_CPU:
        world.backend = Failover(backend, spare if world.abilities.exact else None)
    return world


def open_world(name: WorldName, backend: str, patient: bool) -> AnyWorld:
    """An impatient caller does without a step's compiled twin until it has been compiled once."""
    if backend not in BACKEND_NAMES:
        raise BackendError(f"there is no '{backend}' back end; choose one of {', '.join(BACKEND_NAMES)}")
    bundle = find_bundle(name)
    if isinstance(bundle, CodeBundle):
        return open_code(bundle, backend)
    program = program_of(bundle)
    compiled = backend != "numpy" and class_of(bundle).load_kernels(patient)
    if backend == "auto":
        world, why = choice.fastest(bundle.identity, lambda name: proven(bundle, program, name, compiled), frame_s)
    else:
        world, why = proven(bundle, program, backend, compiled), "it was asked for"
    world.why = why
    return world


def load_world(world: WorldName = CIRCUIT_WORLD, backend: str = "auto") -> AnyWorld:
    """By name, folder, pack, MODULE:NAME or class. The first call on a machine compiles the step, in some seconds."""
    if isinstance(world, str | os.PathLike) and is_pack(world):
        world = open_pack(typed_path(world)).folder
    return open_world(world, backend, patient=True)


def race_in(world: AnyWorld, seats: int = DEFAULT_SEATS) -> Race:
    """In an exact world, the NumPy reference referees when peers keep disagreeing."""
    if isinstance(world, FollowedWorld):
        return FloatRace(world, seats)
    kind = PredictedRace if world.abilities.predicts else ExactRace
    if isinstance(world.bundle, CodeBundle):
        return kind(world, seats, lambda: world)
    return kind(world, seats, lambda: type(world)(world.bundle, program_of(world.bundle).numpy()))
