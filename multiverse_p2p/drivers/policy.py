"""A user's policy as a driver, and the observation and action that it shares with the PettingZoo environment."""

import contextlib
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..system.errors import MultiverseError, first_line
from ..system.fixed import Bytes
from ..worlds.controls import Controls
from ..worlds.protocols import LatentWorld
from ..worlds.state import view_of
from ..worlds.world import AnyWorld

OBSERVATIONS = ("picture", "latents")
ACTION_LEVELS = (11, 11, 11, 2)
_STRAIGHT_ON = 5


def check_observation(world: AnyWorld, kind: str) -> None:
    if kind not in OBSERVATIONS:
        raise ValueError(f"the observation must be {' or '.join(OBSERVATIONS)}, not {kind!r}")
    if kind == "latents" and not isinstance(world, LatentWorld):
        raise ValueError(f"the world '{world.bundle.name}' has no latents")


def observe(world: AnyWorld, state: Any, seat: int, kind: str) -> Bytes:
    """The caller's own copy."""
    if kind == "latents":
        return state.latents[seat].copy()
    if isinstance(world, LatentWorld):  # `frame` would decode every seat
        return np.array(world.decode(state.latents[seat]))
    return view_of(state.frame, seat).transpose(1, 2, 0).copy()


def controls_of(action: Any) -> Controls:
    if isinstance(action, Controls):
        return action
    try:
        levels = np.asarray(action, float).reshape(len(ACTION_LEVELS))
        fits = (levels % 1 == 0).all() and (levels >= 0).all() and (levels < ACTION_LEVELS).all()
    except (TypeError, ValueError):
        fits = False
    if not fits:
        raise ValueError(
            f"an action is throttle, brake and steering from 0 to 10, and respawn as 0 or 1, not {action!r:.80}"
        )
    throttle, brake, steer, respawn = map(int, levels)
    return Controls(throttle, brake, steer - _STRAIGHT_ON, bool(respawn))


@contextlib.contextmanager
def _explained(what: str) -> Iterator[None]:
    """A failure in the user's code, as one line that says where."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        theirs = frame.filename not in (__file__, pkgutil.__file__) and not frame.filename.startswith("<")
        place = f" ({frame.filename}, line {frame.lineno})" if theirs else ""
        raise MultiverseError(f"{what}: {type(error).__name__}: {first_line(error)}{place}") from error


def load_policy(name: str) -> Callable[..., Any]:
    """`name` is MODULE:NAME, and the module may be in the current folder."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    module, _, attribute = name.rpartition(":")
    with _explained(f"cannot load the driver {name}"):
        policy = pkgutil.resolve_name(f"{module.removesuffix('.py')}:{attribute}")
    if not callable(policy):
        raise MultiverseError(f"the driver {name} must be a function or a class, not {type(policy).__name__}")
    return policy


class PolicyDriver:
    """A class is made anew for each race and seat, so that it may remember."""

    def __init__(self, name: str, world: AnyWorld, seat: int) -> None:
        policy = load_policy(name)
        self._name = name
        self._world = world
        self._seat = seat
        with _explained(f"the driver {name} cannot start"):
            self._policy = policy() if isinstance(policy, type) else policy
            self._kind = getattr(self._policy, "observation", OBSERVATIONS[0])
            check_observation(world, self._kind)

    def __call__(self, state: Any) -> Controls:
        observation = observe(self._world, state, self._seat, self._kind)
        with _explained(f"the driver {self._name} failed at tick {state.tick}"):
            return controls_of(self._policy(observation))
