"""A user's policy as a driver, and the observation and action that it shares with the environments."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ..system.errors import MultiverseError
from ..system.fixed import Array
from ..system.user_code import explained, resolve
from ..worlds.controls import Controls
from ..worlds.protocols import CarWorld, LatentWorld
from ..worlds.state import view_of
from ..worlds.world import AnyWorld

OBSERVATIONS = ("picture", "latents", "state")
ACTION_LEVELS = (11, 11, 11, 2)
_STRAIGHT_ON = 5


def check_observation(world: AnyWorld, kind: str) -> None:
    if kind not in OBSERVATIONS:
        raise ValueError(f"the observation must be one of {', '.join(OBSERVATIONS)}, not {kind!r}")
    if kind == "latents" and not isinstance(world, LatentWorld):
        raise ValueError(f"the world '{world.bundle.name}' has no latents")
    if kind == "state" and not isinstance(world, CarWorld):
        raise ValueError(f"the world '{world.bundle.name}' has no cars, and so no state to observe")


def observe(world: AnyWorld, state: Any, seat: int, kind: str) -> Array:
    """The caller's own copy."""
    if kind == "state" and isinstance(world, CarWorld):
        from .sensors import Sensors  # which needs the compiler, unlike some worlds

        return Sensors(world, state).read(state, [world.metres(state, each) for each in range(seat + 1)])[seat]
    if kind == "latents":
        return state.latents[seat].copy()
    if isinstance(world, LatentWorld):  # `frame` would decode every seat
        return np.array(world.decode(state.latents[seat]))
    return view_of(state.frame, seat).transpose(1, 2, 0).copy()


@cache
def _controls_at(*levels: float) -> Controls:
    if not all(level in range(count) for level, count in zip(levels, ACTION_LEVELS, strict=True)):
        raise ValueError(levels)
    throttle, brake, steer, respawn = map(int, levels)
    return Controls(throttle, brake, steer - _STRAIGHT_ON, bool(respawn))


def controls_of(action: Any) -> Controls:
    if isinstance(action, Controls):
        return action
    try:
        return _controls_at(*np.asarray(action, float).ravel().tolist())
    except (TypeError, ValueError):
        raise ValueError(
            f"an action is throttle, brake and steering from 0 to 10, and respawn as 0 or 1, not {action!r:.80}"
        ) from None


def load_policy(name: str) -> Callable[..., Any]:
    with explained(f"cannot load the driver {name}"):
        policy = resolve(name)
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
        with explained(f"the driver {name} cannot start"):
            self._policy = policy() if isinstance(policy, type) else policy
            self._kind = getattr(self._policy, "observation", OBSERVATIONS[0])
            check_observation(world, self._kind)
        if self._kind == "state":
            observe(world, world.start(), 0, self._kind)  # so that nothing compiles in the race

    def __call__(self, state: Any) -> Controls:
        observation = observe(self._world, state, self._seat, self._kind)
        with explained(f"the driver {self._name} failed at tick {state.tick}"):
            return controls_of(self._policy(observation))
