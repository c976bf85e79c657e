"""From a name to a world that is code: an installed package's entry point, or the user's MODULE:NAME."""

import hashlib
import importlib.metadata
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any

from ...system.errors import WorldError
from ...system.user_code import explained, module_of, resolve
from ..bundle import Bundle
from ..protocols import CarWorld, check_protocols
from ..registry import CODE
from ..world import DEFAULT_SEATS, Abilities, AnyWorld, World
from .frames import FrameModelWorld
from .hashes import code_hash, weights_hash
from .model import FrameModel
from .onnx_file import launching

ENTRY_POINTS = "multiverse_p2p.worlds"
MODEL, SOURCE, WEIGHTS = "model", "hash of the model's code", "hash of the model's weights"
_MOST_SEATS = 4
_GUARDED = ("_start", "_step", "_predict", "save", "ranking", "metres", "motion", "outline")

Code = type[FrameModel] | type[AnyWorld] | FrameModel


@dataclass(frozen=True, kw_only=True)
class CodeBundle(Bundle):
    """It has no tensors and no folder."""

    source: str | Code  # what finds it again
    code: Code
    module: str
    attribute: str
    listed_files: object

    @property
    def world_class(self) -> type[AnyWorld]:
        return self.code if isinstance(self.code, type) and issubclass(self.code, World) else FrameModelWorld

    @cached_property
    def facts(self) -> dict[str, str]:
        """What peers compare, so that each can be told which differs."""
        kind = self.code if isinstance(self.code, type) else type(self.code)
        lineage = [base.__module__ for base in kind.__mro__ if issubclass(base, FrameModel | World)]
        return {
            MODEL: self.attribute,
            SOURCE: code_hash({self.module, *lineage}),
            WEIGHTS: weights_hash(self.listed_files, kind.__module__),
        }

    @cached_property
    def identity(self) -> str:
        return hashlib.sha256(" ".join(self.facts.values()).encode()).hexdigest()[:16]


def offered() -> dict[str, importlib.metadata.EntryPoint]:
    """By name. Listing them imports nothing."""
    return {entry.name: entry for entry in importlib.metadata.entry_points(group=ENTRY_POINTS)}


def offered_as(facts: Mapping[str, str]) -> str | None:
    """The installed package's world that a host's or a replay's facts tell of, if there is one."""
    names = [name for name, entry in offered().items() if entry.attr == facts.get(MODEL, "")]
    if len(names) > 1:
        names.sort(key=lambda name: _offered_bundle(name).facts[SOURCE] != facts.get(SOURCE))
    return names[0] if names else None


def _check_world_class(name: str, kind: type[AnyWorld]) -> None:
    abilities = getattr(kind, "abilities", None)
    if not isinstance(abilities, Abilities):
        raise WorldError(f"the world {name} needs the attribute `abilities`, an Abilities")
    if not 1 <= abilities.fewest_seats <= DEFAULT_SEATS <= abilities.most_seats <= _MOST_SEATS:
        raise WorldError(f"the world {name} must be able to seat {DEFAULT_SEATS}, and at most {_MOST_SEATS}")
    try:
        check_protocols(kind)
    except TypeError as error:
        raise WorldError(f"the world {name} cannot run: {error}") from error


def _bundle(name: str, source: str | Code, code: Any, module: str, attribute: str) -> CodeBundle:
    kind = code if isinstance(code, type) else type(code)
    if issubclass(kind, World) and kind is code:
        _check_world_class(name, kind)
    elif not issubclass(kind, FrameModel):
        raise WorldError(f"{name} is not a subclass of FrameModel or of World")
    if inspect.isabstract(kind):
        raise WorldError(f"the model {name} lacks {' and '.join(sorted(kind.__abstractmethods__))}")
    files = getattr(code, "files", ())
    return CodeBundle(
        name,
        {},
        [],
        kind=CODE,
        step_version=0,
        licence="",
        source=source,
        code=code,
        module=module,
        attribute=attribute,
        listed_files=() if inspect.isdatadescriptor(files) else files,
    )


def _offered_bundle(name: str) -> CodeBundle:
    entry = offered()[name]
    with explained(f"cannot load the model {name}"):
        code = entry.load()
    return _bundle(name, name, code, entry.module, entry.attr)


def code_bundle(source: str | Code) -> CodeBundle:
    """It imports the code, and makes no model. Only the user may choose the source, since it can name any module."""
    if not isinstance(source, str):
        kind = source if isinstance(source, type) else type(source)
        return _bundle(kind.__name__, source, source, kind.__module__, kind.__name__)
    if source in offered():
        return _offered_bundle(source)
    with explained(f"cannot load the model {source}"):
        code = resolve(source)
    return _bundle(source, source, code, module_of(source), source.rpartition(":")[2])


def _guarded(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any) -> Any:
        with explained(f"the model {name} failed in {method.__name__}"):
            return method(*arguments)

    return call


def open_code(bundle: CodeBundle, backend: str) -> AnyWorld:
    """Its first ticks warm it up, and put any ONNX networks of its on this back end."""
    world: AnyWorld
    with launching(backend) as launch:
        with explained(f"the model {bundle.name} cannot start"):
            made = bundle.code() if isinstance(bundle.code, type) else bundle.code
            bundle = replace(bundle, listed_files=getattr(made, "files", ()))
        if isinstance(made, FrameModel):
            world = FrameModelWorld(made, bundle)
        else:
            world = made
            World.__init__(world, bundle)
            for method in _GUARDED if isinstance(world, CarWorld) else _GUARDED[:4]:
                setattr(world, method, _guarded(bundle.name, getattr(world, method)))
        world.bundle = replace(bundle, signature=world.signature())
    assert world.bundle.identity  # the files are hashed as they were loaded, and not after a later edit
    world.backend, world.why = launch.chosen[0] if launch.chosen else (world.backend, "the model runs itself")
    return world
