"""One tick of a guided world: dynamics, rules, guide, diffusion."""

from collections.abc import Sequence

import numpy as np

from ...backends.network import Backend
from ...system.fixed import SEATS, Array, Ints, X, Y
from ..bundle import Bundle
from ..controls import Controls
from ..world import World
from . import rules
from .dynamics import Dynamics
from .guide import Guide
from .rules import Standing
from .sampler import HISTORY, Sampler
from .state import State
from .track import Track


class GuidedWorld(World):
    track: Track

    def __init__(self, bundle: Bundle, backend: Backend, compiled: bool = False) -> None:
        super().__init__(bundle, backend, compiled)
        parts: tuple[type[Dynamics], type[Guide], type[Sampler]] = Dynamics, Guide, Sampler
        if compiled:
            from .kernels import CompiledDynamics, CompiledGuide, CompiledSampler

            parts = CompiledDynamics, CompiledGuide, CompiledSampler
        self.track = Track.from_tensors(bundle.tensors)
        self.dynamics = parts[0](bundle.tensors)
        self.guide = parts[1](self.track, bundle.tensors["guide.atlas"])
        self.sampler = parts[2](bundle.tensors)

    def _start(self, seed: int, laps: int) -> State:
        """The cars stand level, and the seed picks who has which side."""
        poses, frame = (self.bundle.tensors[name][seed % 2].copy() for name in ("start.poses", "start.frames"))
        standings = tuple(Standing(self.track.last_gate(0, pose[X], pose[Y])) for pose in poses.tolist())
        return State(0, seed, laps, standings, poses, np.zeros((HISTORY, SEATS, 4), np.int8), (frame,) * HISTORY)

    def step(self, state: State, controls: Sequence[Controls]) -> State:
        poses, standings, history = self.drive(state, controls)
        noise = self.sampler.noise(state.seed, state.tick + 1)
        frame = self.sampler.frame(self.backend, self.guide(poses), self.context(state), history, noise)
        return State(state.tick + 1, state.seed, state.laps, standings, poses, history, (*state.frames[1:], frame))

    def drive(self, state: State, controls: Sequence[Controls]) -> tuple[Ints, tuple[Standing, ...], Array]:
        """The part of a step that has no picture in it: the next poses, standings and control history."""
        history = self.history(state, controls)
        poses = self.dynamics.tick(state.poses, history[-1])
        laps = 0 if state.over else state.laps  # nobody finishes once time is up
        standings = [
            rules.progress(self.track, standing, before, after, state.tick + 1, laps)
            for standing, before, after in zip(state.standings, state.poses.tolist(), poses.tolist(), strict=True)
        ]
        for seat, pressed in enumerate(controls):
            if pressed.respawn and not state.controls[-1, seat, 3]:
                standings[seat] = rules.respawn(self.track, poses, seat, standings[seat])
        return poses, tuple(standings), history

    def network_inputs(self, state: State) -> Sequence[Array]:
        return self.guide(state.poses), self.context(state)
