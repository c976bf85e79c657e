"""A PettingZoo parallel environment over any world. It needs the extra [agents]."""

import copy
import os
import pkgutil
import warnings
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import parallel_to_aec

from ..system.fixed import TICK_RATE, Array, Bytes
from ..tracks.document import Track
from ..tracks.loading import load_track
from ..worlds.bundle import CIRCUIT_WORLD
from ..worlds.conditions import Conditions
from ..worlds.loading import WorldName, load_world, name_of
from ..worlds.protocols import with_cars
from ..worlds.state import State
from ..worlds.world import DEFAULT_LAPS, DEFAULT_SEATS
from .bots import Driver, make_bot
from .policy import ACTION_LEVELS, check_observation, controls_of, observe
from .sensors import LIMIT, Sensors

_MONITOR = "multiverse_p2p.ui.monitor:Monitor"  # by name, since only a window needs it


@dataclass(frozen=True)
class _Options:
    """What `reset` can change for one race."""

    laps: int
    track: Track | str | os.PathLike[str] | None
    conditions: Conditions | None
    bot: str


class RaceEnv(ParallelEnv):  # type: ignore[misc]
    """An observation is the seat's view, its latent, or its car's state. An action is throttle, brake and steering,
    each 0 to 10 with 5 straight on, and respawn. The reward is metres gained along the track, or 0 with no cars.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "multiverse_p2p_v0",
        "render_modes": ["human", "rgb_array"],
        "render_fps": TICK_RATE,
        "is_parallelizable": True,
    }
    _monitor: Any = None

    def __init__(
        self,
        world: WorldName = CIRCUIT_WORLD,
        backend: str = "auto",
        laps: int = DEFAULT_LAPS,
        max_cycles: int = 300 * TICK_RATE,
        render_mode: str | None = None,
        *,
        seats: int = DEFAULT_SEATS,
        track: Track | str | os.PathLike[str] | None = None,
        conditions: Conditions | None = None,
        bots: int = 0,
        bot: str = "medium",
        observation: str = "picture",
    ) -> None:
        """`bots` of the `seats` are theirs, the last ones, and are no agents."""
        if render_mode not in (None, "human", "rgb_array"):
            raise ValueError(f"render_mode must be None, 'human' or 'rgb_array', not {render_mode!r}")
        self.world = load_world(world, backend)
        self.max_cycles = max_cycles
        self.render_mode = render_mode
        check_observation(self.world, observation)
        self._backend = backend
        self._seats = seats
        self._observation = observation
        self._options = _Options(laps, track, conditions, bot)
        self.race: State = self._start(0, self._options)
        if bots not in range(seats):
            raise ValueError(f"bots must be from 0 to {seats - 1}, which leaves one seat for an agent, not {bots!r}")
        self.possible_agents = [f"seat_{seat}" for seat in range(seats - bots)]
        self.agents: list[str] = []
        self._bots = self._make_bots(0, bot)
        self._rng = np.random.default_rng()
        self._survey()
        self.observation_spaces = {agent: self._space(1) for agent in self.possible_agents}
        self.action_spaces = {agent: spaces.MultiDiscrete(list(ACTION_LEVELS)) for agent in self.possible_agents}
        rows, columns = self.world.abilities.picture_size
        views = spaces.Box(0, 255, (rows, seats * columns, 3), np.uint8)
        self.state_space = self._space(seats) if observation == "state" else views

    def _space(self, seats: int) -> spaces.Box:
        example = observe(self.world, self.race, 0, self._observation)
        if self._observation == "state":
            return spaces.Box(-LIMIT, LIMIT, (seats * example.size,), np.float32)
        return spaces.Box(0, 255, example.shape, np.uint8)

    def _survey(self) -> None:
        """Of a race that is new, or newly loaded."""
        self._sensors = Sensors(with_cars(self.world), self.race) if self._observation == "state" else None
        self._metres = self._measure(len(self.possible_agents))

    @property
    def np_random(self) -> np.random.Generator:
        return self._rng

    @np_random.setter
    def np_random(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def __getstate__(self) -> dict[str, Any]:
        """A back end cannot be pickled, so the world is loaded again."""
        saved = {"world": name_of(self.world.bundle), "race": self.world.save(self.race)}
        return vars(self) | saved | {"_sensors": None, "_monitor": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.world = load_world(state["world"], state["_backend"])
        self.race = self.world.load(state["race"])
        self._survey()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The world and its states never change, so a copy shares them."""
        twin = object.__new__(type(self))
        memo.update({id(self): twin, id(self.world): self.world, id(self.race): self.race})
        twin.__dict__.update(copy.deepcopy(vars(self) | {"_monitor": None}, memo))
        return twin

    def __copy__(self) -> Self:
        """Two races that shared their bots would disturb each other."""
        return copy.deepcopy(self)

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.MultiDiscrete:
        return self.action_spaces[agent]

    def _start(self, seed: int, options: _Options) -> State:
        track = options.track
        if not (track is None or isinstance(track, Track)):
            track = load_track(track, seed)
        return self.world.start(seed, options.laps, self._seats, track, options.conditions)

    def _make_bots(self, seed: int, strength: str) -> list[Driver]:
        return [make_bot(self.world, seat, strength, seed) for seat in range(len(self.possible_agents), self._seats)]

    def _observations(self) -> dict[str, Array]:
        if self._sensors:
            rows = self._sensors.read(self.race, self._metres)
            return {agent: rows[seat] for seat, agent in enumerate(self.possible_agents)}
        return {
            agent: observe(self.world, self.race, seat, self._observation)
            for seat, agent in enumerate(self.possible_agents)
        }

    def _infos(self) -> dict[str, dict[str, Any]]:
        cars = self.race.cars
        winner = self.race.winner
        return {
            agent: {**vars(cars[seat]), "won": winner == seat} if cars else {}
            for seat, agent in enumerate(self.possible_agents)
        }

    def _measure(self, seats: int) -> list[float]:
        world: Any = self.world
        return [world.metres(self.race, seat) for seat in range(seats)] if world.abilities.cars else [0.0] * seats

    def _with_options(self, given: dict[str, Any]) -> _Options:
        known = [field.name for field in fields(_Options)]
        unknown = [name for name in given if name not in (*known, "weather", "time")]
        if unknown:
            message = (
                f"reset has no option {', '.join(map(repr, unknown))}; it has {', '.join(known)}, weather and time"
            )
            warnings.warn(message, stacklevel=3)
        options = replace(self._options, **{name: given[name] for name in known if name in given})
        if sky := {name: given[name] for name in ("weather", "time") if name in given}:
            options = replace(options, conditions=replace(options.conditions or Conditions(), **sky))
        return options

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
        """The options hold for this race alone."""
        chosen = self._with_options(options or {})
        if seed is None:
            seed = int(self._rng.integers(1 << 63))
        else:
            self._rng = np.random.default_rng(seed)
        self.race = self._start(seed, chosen)
        self._survey()
        self._bots = self._make_bots(int(seed), chosen.bot)
        self.agents = list(self.possible_agents)
        if self.render_mode == "human":
            self.render()
        return self._observations(), self._infos()

    def step(self, actions: dict[str, Array]) -> tuple[dict[str, Any], ...]:
        if not (self.agents or actions):
            return {}, {}, {}, {}, {}
        if not self.agents:
            raise RuntimeError("there is no race under way; call reset() first")
        controls = [controls_of(actions[agent]) for agent in self.agents]
        advance = self.world.predict if self._sensors and not self.render_mode else self.world.step
        self.race = advance(self.race, controls + [bot(self.race) for bot in self._bots])
        before_m = self._metres
        self._metres = self._measure(len(self.agents))
        rewards = {agent: self._metres[seat] - before_m[seat] for seat, agent in enumerate(self.agents)}
        over = self.race.over
        late = self.race.tick >= self.max_cycles
        terminations = dict.fromkeys(self.agents, over)
        truncations = dict.fromkeys(self.agents, late and not over)
        if over or late:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return self._observations(), rewards, terminations, truncations, self._infos()

    def state(self) -> Array:
        """Every seat's view, side by side, or every car's state."""
        return self._sensors.read(self.race, self._measure(self._seats)).ravel() if self._sensors else self._views()

    def _views(self) -> Bytes:
        return np.concatenate([observe(self.world, self.race, seat, "picture") for seat in range(self._seats)], 1)

    def render(self) -> Bytes | None:
        if self.render_mode == "human":
            self._monitor = self._monitor or pkgutil.resolve_name(_MONITOR)()
            self._monitor.show(self._views())
        return self._views() if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if self._monitor:
            self._monitor.close()
            self._monitor = None


def env(*arguments: Any, **keywords: Any) -> AECEnv:
    """The same race, with the agents taking turns to choose."""
    return parallel_to_aec(RaceEnv(*arguments, **keywords))


parallel_env = RaceEnv
raw_env = env
