"""A PettingZoo parallel environment over any world. It needs the extra [agents]."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from ..system.fixed import SEATS, TICK_RATE, Array, Bytes
from ..worlds.bundle import DEFAULT_WORLD
from ..worlds.controls import Controls
from ..worlds.loading import load_world
from ..worlds.state import State
from ..worlds.world import DEFAULT_LAPS

__all__ = ["RaceEnv", "parallel_env"]


class RaceEnv(ParallelEnv):  # type: ignore[misc]
    """An observation is the seat's view. An action is throttle, brake and steering, each 0 to 10 with 5 straight
    on, and respawn. The reward is metres gained along the track, or 0 in a world with no cars.
    """

    metadata: ClassVar = {"name": "multiverse_p2p_v0", "render_modes": ["rgb_array"], "render_fps": TICK_RATE}

    def __init__(
        self,
        world: str | Path = DEFAULT_WORLD,
        backend: str = "auto",
        laps: int = DEFAULT_LAPS,
        max_cycles: int = 300 * TICK_RATE,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode must be None or 'rgb_array', not {render_mode!r}")
        self.world, self.max_cycles, self.render_mode = load_world(world, backend), max_cycles, render_mode
        self.possible_agents = [f"seat_{seat}" for seat in range(SEATS)]
        self.agents: list[str] = []
        rows, columns = self.world.abilities.picture_size
        self.observation_spaces = {
            agent: spaces.Box(0, 255, (rows, columns, 3), np.uint8) for agent in self.possible_agents
        }
        self.action_spaces = {agent: spaces.MultiDiscrete([11, 11, 11, 2]) for agent in self.possible_agents}
        self.state_space = spaces.Box(0, 255, (rows, SEATS * columns, 3), np.uint8)
        self.race: State = self.world.start(0, laps)
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.MultiDiscrete:
        return self.action_spaces[agent]

    def _observations(self) -> dict[str, Bytes]:
        views = self.race.frame.reshape(SEATS, 3, *self.world.abilities.picture_size).transpose(0, 2, 3, 1)
        return {agent: view.copy() for agent, view in zip(self.possible_agents, views, strict=True)}

    def _infos(self) -> dict[str, dict[str, Any]]:
        cars, winner = self.race.cars, self.race.winner
        return {
            agent: {**vars(cars[seat]), "won": winner == seat} if cars else {}
            for seat, agent in enumerate(self.possible_agents)
        }

    def _metres(self, seat: int) -> float:
        return self.world.metres(self.race, seat) if self.world.abilities.cars else 0.0

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Bytes], dict[str, dict[str, Any]]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.race = self.world.start(int(self._rng.integers(1 << 63)) if seed is None else seed, self.race.laps)
        self.agents = list(self.possible_agents)
        return self._observations(), self._infos()

    def step(self, actions: dict[str, Array]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise RuntimeError("there is no race under way; call reset() first")
        before, controls = [self._metres(seat) for seat in range(SEATS)], []
        for agent in self.agents:
            throttle, brake, steer, respawn = np.asarray(actions[agent]).tolist()
            controls.append(Controls(throttle, brake, steer - 5, respawn))
        self.race = self.world.step(self.race, controls)
        rewards = {agent: self._metres(seat) - before[seat] for seat, agent in enumerate(self.agents)}
        over, late = self.race.over, self.race.tick >= self.max_cycles
        ended = dict.fromkeys(self.agents, over), dict.fromkeys(self.agents, late and not over)
        self.agents = [] if over or late else self.agents
        return self._observations(), rewards, *ended, self._infos()

    def state(self) -> Bytes:
        """Both views, side by side."""
        return np.concatenate(list(self._observations().values()), 1)

    def render(self) -> Bytes | None:
        return self.state() if self.render_mode else None


parallel_env = RaceEnv
