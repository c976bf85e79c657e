"""One tick of a guided world: dynamics, rules, guide, diffusion."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...backends.network import Backend
from ...system.fixed import HEADING, ONE, SEATS, TURN, VX, VY, Array, Floats, Ints, X, Y, to_float
from ..angles import Angle, LevelLens, Spot
from ..bundle import Bundle
from ..changes import Changes
from ..checking import Contents, TravellingWorld
from ..controls import Controls
from ..protocols import CarWorld, Feel, Motion, Outline
from ..state import SUBTICKS
from ..world import Abilities, Start
from . import compiled as kernel_cache
from . import rules
from .camera import ABOVE_M, FOCAL_PX, HEIGHT, HORIZON_ROW, Cameras
from .contents import check_circuit
from .dynamics import Dynamics
from .guide import Guide
from .history import PICTURE_SIZE, HistoryWorld
from .painter import UPSAMPLER, CircuitPainter
from .rules import Standing
from .sampler import HISTORY, Sampler
from .state import CircuitState
from .track import Track

_ROAD_M = 6  # from the centre line to the kerb
_KERBED_BEND = 1 / 200  # radians a metre


class GuidedWorld(HistoryWorld, CarWorld[CircuitState], TravellingWorld[CircuitState]):
    array_files = (UPSAMPLER,)
    abilities = Abilities(PICTURE_SIZE, cars=True, bots="multiverse_p2p.drivers.circuit:make_bot")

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

    @classmethod
    def check_contents(cls, contents: Contents) -> None:
        check_circuit(contents)

    @classmethod
    def load_kernels(cls, patient: bool) -> bool:
        return (patient or kernel_cache.is_ready(kernel_cache.STEP)) and kernel_cache.load(kernel_cache.STEP)

    def compile_in_background(self, picture: bool) -> None:
        modules = (kernel_cache.PICTURE, kernel_cache.STEP) if picture else (kernel_cache.STEP,)
        kernel_cache.compile_in_background(*modules)

    def _start(self, start: Start) -> CircuitState:
        """The cars stand level, and the seed picks who has which side."""
        seed, laps = start.seed, start.laps
        poses, frame = (self.bundle.tensors[name][seed % 2].copy() for name in ("start.poses", "start.frames"))
        standings = tuple(Standing(self.track.last_gate(0, pose[X], pose[Y])) for pose in poses.tolist())
        return CircuitState(0, seed, laps, standings, poses, np.zeros((HISTORY, SEATS, 4), np.int8), (frame,) * HISTORY)

    def _step(self, state: CircuitState, controls: Sequence[Controls], changes: Changes) -> CircuitState:
        poses, standings, history = self.drive(state, controls)
        noise = self.sampler.noise(state.seed, state.tick + 1)
        frame = self.sampler.frame(self.backend, self.guide(poses), self.context(state), history, noise)
        return CircuitState(
            state.tick + 1, state.seed, state.laps, standings, poses, history, (*state.frames[1:], frame)
        )

    def _predict(self, state: CircuitState, controls: Sequence[Controls], changes: Changes) -> CircuitState:
        poses, standings, history = self.drive(state, controls)
        return replace(state, tick=state.tick + 1, poses=poses, standings=standings, controls=history)

    def drive(self, state: CircuitState, controls: Sequence[Controls]) -> tuple[Ints, tuple[Standing, ...], Array]:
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

    def ranking(self, state: CircuitState) -> tuple[int, ...]:
        return rules.ranking(self.track, state.standings, state.poses)

    def metres(self, state: CircuitState, seat: int) -> float:
        return rules.metres(self.track, state.standings[seat], state.poses[seat])

    def half_widths_m(self, state: CircuitState) -> float:
        return _ROAD_M

    def poses(self, state: CircuitState) -> Floats:
        return to_float(state.poses)

    def ticks_to_finish(self, state: CircuitState) -> int | None:
        times = [standing.finished for standing in state.standings if standing.finished]
        return max(math.ceil(min(times) / SUBTICKS) + rules.GRACE_TICKS - state.tick, 0) if times else None

    def motion(self, state: CircuitState, seat: int) -> Motion:
        pose = state.poses[seat].tolist()
        gate = self.track.gates[state.standings[seat].gate % len(self.track.gates)]
        controls = Controls(*state.controls[-1, seat].tolist())
        return Motion(pose[VX] / ONE, pose[VY] / ONE, int(gate[HEADING]) * math.tau / TURN, controls)

    def feel(self, state: CircuitState, seat: int) -> Feel:
        gate = state.standings[seat].gate
        line = self.track.gates.take(range(gate - 1, gate + 2), axis=0, mode="wrap")
        before, here, after = (complex(x, y) / ONE for x, y, _ in line.tolist())
        car = state.cars[seat]
        left_m = ((complex(car.x, car.y) - here) / (after - here)).imag * abs(after - here)
        bend = cmath.phase((after - here) / (here - before)) / self.track.spacing_m
        return Feel.beside_road(abs(left_m) - _ROAD_M, abs(bend) > _KERBED_BEND)

    def spots(self, state: CircuitState, seat: int, angle: Angle) -> list[Spot]:
        cameras = Cameras(state.poses)
        place = complex(cameras.x[seat], cameras.y[seat]) / 256
        heading = int(cameras.heading[seat]) * math.tau / TURN
        return LevelLens(place, heading, ABOVE_M, FOCAL_PX / HEIGHT, HORIZON_ROW / HEIGHT).spots(state.cars)

    def outline(self, state: CircuitState) -> Outline:
        return Outline(self.track.centre_line, (0, 0), self.track.size_m)

    def painter(self) -> CircuitPainter:
        return CircuitPainter(self.bundle, self.track, self.guide)

    def network_inputs(self, state: CircuitState) -> Sequence[Array]:
        return self.guide(state.poses), self.context(state)
