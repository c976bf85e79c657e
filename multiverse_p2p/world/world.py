"""One tick of a guided world: dynamics, rules, guide, diffusion."""

import hashlib
from collections.abc import Sequence
from numbers import Integral

import numpy as np
import xxhash

from . import rules
from .bundle import Bundle
from .camera import HEIGHT, WIDTH
from .controls import Controls
from .dynamics import Dynamics
from .fixed import SEATS, Array, Bytes, Ints, X, Y
from .guide import Geometry
from .guide.patch import LAYERS, sample, widen
from .network import Backend
from .rules import Standing
from .sampler import CONTEXT_TICKS, HISTORY, PLANE_CHANNELS, Sampler
from .state import State
from .track import Track

DEFAULT_LAPS = 3
MAX_LAPS = 999
_SIGNATURE_TICKS = 8


class World:
    """`step` is pure: it changes neither the world nor the state that it is given."""

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self.bundle, self.backend = bundle, backend
        self.track = Track.from_tensors(bundle.tensors)
        self.dynamics = Dynamics(bundle.tensors)
        self.sampler = Sampler(bundle.tensors, backend)
        self._geometry = Geometry(self.track)
        self._atlas = widen(bundle.tensors["guide.atlas"])

    def start(self, seed: int = 0, laps: int = DEFAULT_LAPS) -> State:
        """The cars stand level. The seed picks who has which side, and the diffusion noise."""
        if not isinstance(seed, Integral):
            raise ValueError(f"the seed must be a whole number, not {seed!r}")
        if not isinstance(laps, Integral) or not 1 <= laps <= MAX_LAPS:
            raise ValueError(f"laps must be from 1 to {MAX_LAPS}, not {laps!r}")
        seed = int(seed) % 2**64
        poses, frame = (self.bundle.tensors[name][seed % 2].copy() for name in ("start.poses", "start.frames"))
        standings = tuple(Standing(self.track.last_gate(0, pose[X], pose[Y])) for pose in poses.tolist())
        return State(0, seed, int(laps), standings, poses, np.zeros((HISTORY, SEATS, 4), np.int8), (frame,) * HISTORY)

    def step(self, state: State, controls: Sequence[Controls]) -> State:
        poses, standings, history = self.drive(state, controls)
        noise = self.sampler.noise(state.seed, state.tick + 1)
        frame = self.sampler.frame(self.guide(poses), self.context(state), history, noise)
        return State(state.tick + 1, state.seed, state.laps, standings, poses, history, (*state.frames[1:], frame))

    def checksum(self, state: State) -> int:
        return state.checksum()

    def drive(self, state: State, controls: Sequence[Controls]) -> tuple[Ints, tuple[Standing, ...], Array]:
        """The part of a step that has no picture in it: the next poses, standings and control history."""
        if len(controls) != SEATS:
            raise ValueError(f"a step takes controls for {SEATS} seats, not {len(controls)}")
        newest = np.array([[(c.throttle, c.brake, c.steer, c.respawn) for c in controls]], np.int8)
        poses = self.dynamics.advance(state.poses[None], newest[..., :3])[0]
        laps = 0 if state.over else state.laps  # nobody finishes once time is up
        standings = [
            rules.progress(self.track, standing, before, after, state.tick + 1, laps)
            for standing, before, after in zip(state.standings, state.poses.tolist(), poses.tolist(), strict=True)
        ]
        for seat, pressed in enumerate(controls):
            if pressed.respawn and not state.controls[-1, seat, 3]:
                standings[seat] = rules.respawn(self.track, poses, seat, standings[seat])
        return poses, tuple(standings), np.concatenate([state.controls[1:], newest])

    def guide(self, poses: Ints) -> Bytes:
        """The network's planes, with the guide filled in and the sampler's channels blank."""
        planes = np.full((HEIGHT, WIDTH, PLANE_CHANNELS), 128, np.uint8)
        slots = planes.view("<u4")[..., : SEATS * len(LAYERS)]
        layers = slots.reshape(HEIGHT, WIDTH, SEATS, len(LAYERS)).transpose(3, 2, 0, 1)
        for patch in self._geometry.patches(poses):
            layers[patch.layer][patch.region] = sample(self._atlas, patch)
        return planes

    @staticmethod
    def context(state: State) -> Bytes:
        return np.concatenate([state.frames[tick] for tick in CONTEXT_TICKS])

    def signature(self) -> str:
        """A known answer: a few ticks of driving, then inputs at both extremes, where engines overflow."""
        state = self.start(seed=1)
        for tick in range(_SIGNATURE_TICKS):
            state = self.step(state, (Controls(10, 0, tick - 4), Controls(tick, 10 - tick, 5, respawn=tick == 3)))
        digest = xxhash.xxh3_64(state.to_bytes())
        inputs = self.guide(state.poses), self.context(state)
        coins = [np.frombuffer(hashlib.shake_128().digest(x.size), np.uint8).reshape(x.shape) >> 7 for x in inputs]
        for planes, context in ([coin * np.uint8(255) for coin in coins], [np.full_like(x, 255) for x in inputs]):
            digest.update(self.backend(planes, context).tobytes())
        return digest.hexdigest()
