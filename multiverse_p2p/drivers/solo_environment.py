"""A Gymnasium environment: one seat against bots. Importing this registers it. It needs the extra [agents]."""

from typing import Any

import gymnasium

from ..system.fixed import Array
from ..worlds.world import DEFAULT_SEATS
from .environment import RaceEnv

_AGENT = "seat_0"


class SoloEnv(gymnasium.Env[Array, Array]):
    """It takes the arguments of `RaceEnv`, and is its first seat. Bots drive all the others."""

    metadata = RaceEnv.metadata

    def __init__(self, *arguments: Any, seats: int | None = None, bots: int | None = None, **keywords: Any) -> None:
        if seats is None:
            seats = DEFAULT_SEATS if bots is None else bots + 1
        if bots not in (None, seats - 1):
            raise ValueError(f"one of the {seats} seats is the agent's, so bots must be {seats - 1}, not {bots!r}")
        self.parallel = RaceEnv(*arguments, seats=seats, bots=seats - 1, **keywords)
        self.metadata = dict(self.metadata)  # a vector environment writes in it
        self.render_mode = self.parallel.render_mode
        self.observation_space = self.parallel.observation_space(_AGENT)
        self.action_space = self.parallel.action_space(_AGENT)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=None if seed is None else int(seed))
        if seed is None:
            seed = int(self.np_random.integers(1 << 63))
        observations, infos = self.parallel.reset(seed, options)
        return observations[_AGENT], infos[_AGENT]

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminations, truncations, infos = self.parallel.step({_AGENT: action})
        return observations[_AGENT], rewards[_AGENT], terminations[_AGENT], truncations[_AGENT], infos[_AGENT]

    def render(self) -> Any:
        return self.parallel.render()

    def close(self) -> None:
        self.parallel.close()


gymnasium.register("Race-v0", f"{__name__}:{SoloEnv.__name__}")
