"""Where the picture model's examples come from: a pool of rollouts that feed on the model's own frames.

Each batch moves a few rollouts on by one tick. That keeps a batch's examples unrelated to each other,
and a long horizon costs no more than a short one.
"""

from dataclasses import dataclass

import numpy as np

from ....system.fixed import HEADING, SPIN, Array, Bytes, Floats
from ....worlds.circuit.camera import BEHIND_M
from ....worlds.circuit.sampler import CONTEXT_TICKS, HISTORY, action_indices
from ..reference import physics
from ..reference.circuit import BARRIER_M, circuit
from ..reference.dataset import Episode


@dataclass
class Rollout:
    episode: Episode
    tick: int  # of the frame to be predicted
    history: list[Bytes]
    age: int = 0

    @property
    def context(self) -> Bytes:
        return np.concatenate([self.history[i] for i in CONTEXT_TICKS])

    @property
    def actions(self) -> Array:
        return action_indices(self.episode.controls[np.maximum(np.arange(1 - HISTORY, 1) + self.tick, 0)])

    def feed(self, frame: Bytes) -> None:
        self.history = [*self.history[1:], frame]
        self.tick, self.age = self.tick + 1, self.age + 1


class Pool:
    def __init__(self, episodes: list[Episode], size: int, rng: np.random.Generator) -> None:
        self._episodes, self._rng = episodes, rng
        self._rollouts = [self._fresh() for _ in range(size)]

    def _fresh(self) -> Rollout:
        episode = self._episodes[self._rng.integers(len(self._episodes))]
        tick = max(1, int(self._rng.integers(-10, len(episode.frames))))  # rollouts run on, so favour the start
        return Rollout(episode, tick, [episode.frames[max(i, 0)] for i in range(tick - HISTORY, tick)])

    def draw(self, count: int, horizon: int) -> list[Rollout]:
        chosen = self._rng.choice(len(self._rollouts), count, replace=False)
        for i in chosen:
            rollout = self._rollouts[i]
            if rollout.age >= horizon or rollout.tick >= len(rollout.episode.frames):
                self._rollouts[i] = self._fresh()
        return [self._rollouts[i] for i in chosen]


def odd_pose(rng: np.random.Generator, askew_rad: float = np.pi) -> Floats:
    """A car up to this far off the road's direction, with its rival in view: sights that driving seldom gives."""
    plan = circuit()
    while True:
        cars = physics.placed(np.full(2, rng.integers(len(plan.points))), rng.uniform(-10, 10))
        cars[:, HEADING] += rng.uniform(-askew_rad, askew_rad, 2)
        cars[:, SPIN] = rng.normal(0, 0.7, 2)
        gap = (np.exp(rng.uniform(0.7, 3.4) + 1j * rng.uniform(-0.9, 0.9)) - BEHIND_M) * np.exp(1j * cars[0, HEADING])
        cars[1, :2] += gap.real, gap.imag
        if abs(gap) > 2.2 and abs(plan.locate(*cars[1, :2])[1]) < BARRIER_M - 1:
            return rng.permutation(cars)
