"""One tick of a learned world: dynamics and rules, the camera, the memory's picture for each seat, and diffusion."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...backends.network import Backend, Network
from ...system.fixed import ONE, SPIN, Array, Bytes, Ints
from ..angles import Angle, Spot
from ..bundle import Bundle
from ..changes import CAR_RULES, Changes
from ..checking import Contents
from ..controls import Controls
from ..in_force import in_force_at
from ..parts.decoder import DECODER, check_decoder
from ..parts.diffusion_world import DiffusionWorld
from ..parts.latent_state import split_saved
from ..parts.latents import CONTEXT, LATENTS, MEMORY_TICKS, PAIR, PICTURE, no_memories, remember
from ..protocols import Feel, Motion, Outline
from ..world import Abilities, Start
from .camera import TRAIL, TRAIL_LIMIT
from .driving import Driving, Field
from .driving.course import surface_at
from .painter import LearnedPainter
from .sampler import PLANES, Moment, Sampler, take_parts
from .spots import spots_of
from .state import LearnedState, first_trails, moment_of

_SAVED_TRAIL = np.dtype(("<i4", TRAIL))
_TEST_TICKS = 150


class LearnedWorld(DiffusionWorld[LearnedState]):
    abilities = Abilities(
        PICTURE,
        cars=True,
        changes=CAR_RULES,
        fewest_seats=1,
        most_seats=PAIR,
        grid=True,
        predicts=True,
        memory_ticks=MEMORY_TICKS,
        bots="multiverse_p2p.drivers.learned.entry:make_bot",
    )

    def __init__(self, bundle: Bundle, backend: Backend, compiled: bool = False) -> None:
        super().__init__(bundle, backend, compiled)
        self.driving = Driving(bundle.tensors)
        self.sampler = Sampler(bundle.tensors)

    @classmethod
    def network(cls, bundle: Bundle) -> Network:
        return Network((PLANES, CONTEXT), bundle.layers())

    @classmethod
    def check_contents(cls, contents: Contents) -> None:
        terrain = contents.tensors.hand_over("terrain.")
        Driving(terrain | contents.tensors.hand_over("driving."))
        take_parts(contents.tensors, terrain)
        contents.tensors.take("sampler.noise", np.uint8, (256,))
        contents.take_network((PLANES, CONTEXT), LATENTS)
        check_decoder(contents.file(DECODER))

    def _start(self, start: Start) -> LearnedState:
        field = self.driving.start(start.seed, start.laps, start.seats, start.grid)
        field = replace(field, in_force=in_force_at(1, (), start.changes))
        return self._drawn(field, first_trails(field), no_memories(field.seats))

    def _step(self, state: LearnedState, controls: Sequence[Controls], changes: Changes) -> LearnedState:
        field = self.driving.advance(state.field, controls, changes)
        return self._drawn(field, state.trails_after(field), state.memories)

    def _predict(self, state: LearnedState, controls: Sequence[Controls], changes: Changes) -> LearnedState:
        return self.undrawn(state, self.driving.advance(state.field, controls, changes))

    def posed(self, state: LearnedState, poses: ArrayLike, logged: ArrayLike | None = None) -> LearnedState:
        """The next tick, with each car put at an (x, y, z, yaw, pitch, roll) of the log's, and not driven.

        `logged` has each car's (throttle, brake, steer), which light its brakes.
        """
        field = self.driving.posed(state.field, poses, logged)
        return self._drawn(field, state.trails_after(field), state.memories)

    def driven(self, state: LearnedState, logged: ArrayLike) -> LearnedState:
        """As `predict`, on a log's (throttle, brake, steer) for each car."""
        return self.undrawn(state, self.driving.driven(state.field, logged))

    def undrawn(self, state: LearnedState, field: Field) -> LearnedState:
        """The prediction that has this field, which is the next tick's."""
        return replace(state, field=field, trails=state.trails_after(field), predicted=True)

    def draw_pair(self, moment: Moment, seats: Sequence[int], memories: Sequence[Bytes]) -> Bytes:
        """The latents of one or two seats, channels last."""
        return self.denoised(self.sampler.inputs(moment, seats, memories), len(seats))

    def _drawn(self, field: Field, trails: Ints, memories: tuple[Bytes, ...]) -> LearnedState:
        cells = self.draw_pair(moment_of(field, trails), range(field.seats), memories)
        return LearnedState(field, cells, (*memories[1:], remember(cells)), self.decoder, trails=trails)

    def guide(self, state: LearnedState, seat: int) -> Bytes:
        """uint8 (192, 256, 3): what the memory of the place draws for a seat, before the network."""
        if seat not in range(state.seats):
            raise ValueError(f"the seat must be from 0 to {state.seats - 1}, not {seat!r}")
        return self.sampler.guide(moment_of(state.field, state.trails), seat)

    def save(self, state: LearnedState) -> bytes:
        return state.saved_pictures() + state.trails.astype(_SAVED_TRAIL.base).tobytes() + state.field.to_bytes()

    def load(self, data: bytes) -> LearnedState:
        saved = split_saved(data)
        seats = len(saved.cells)
        field = self.driving.load(saved.rest[seats * _SAVED_TRAIL.itemsize :])
        trails = np.frombuffer(saved.rest, _SAVED_TRAIL, seats).astype(np.int64)
        if abs(trails).max() > TRAIL_LIMIT:
            raise ValueError("the state's cameras are out of range")
        return LearnedState(field, saved.cells, saved.memories, self.decoder, trails=trails)

    def describe(self, state: LearnedState) -> dict[str, str]:
        parts = {"heights and tilts": str(state.field.stances.tolist()), "cameras": str(state.trails.tolist())}
        return super().describe(state) | parts

    def corrupt(self, state: LearnedState) -> LearnedState:
        poses = state.field.poses.copy()
        poses[0, SPIN] ^= 1
        return replace(state, field=replace(state.field, poses=poses))

    def motion(self, state: LearnedState, seat: int) -> Motion:
        return state.field.motion(seat)

    def feel(self, state: LearnedState, seat: int) -> Feel:
        """The road ends where the filmed cars began to slow and slide. Nothing tells of kerbs."""
        off_road = surface_at(state.field.course, state.field.place(seat), 0, 0) / ONE
        return Feel(off_road=min(max(2 * float(off_road) - 0.6, 0), 1))  # the learned edge is soft

    def spots(self, state: LearnedState, seat: int, angle: Angle) -> list[Spot]:
        return spots_of(self.sampler.camera, moment_of(state.field, state.trails), seat)

    def outline(self, state: LearnedState) -> Outline:
        return self.driving.outline

    def hint(self, state: LearnedState, seat: int) -> str:
        return "Nobody filmed this way: turn round, or respawn" if state.field.facing_unseen[seat] else ""

    def painter(self) -> LearnedPainter:
        return LearnedPainter(self.sampler, self.draw_pair, self.screen_decoder)

    def network_inputs(self, state: LearnedState) -> Sequence[Array]:
        return self.sampler.inputs(moment_of(state.field, state.trails), range(state.seats), state.memories)

    def _test_drive(self) -> LearnedState:
        """The cars steer into each other and the walls, and the last ticks are drawn."""
        state = self.start(1)
        for tick in range(_TEST_TICKS):
            controls = Controls(10, 0, 3), Controls(10 - tick % 3, tick % 7 // 6, -2, respawn=tick == _TEST_TICKS - 3)
            advance = self.predict if tick < _TEST_TICKS - MEMORY_TICKS - 1 else self.step
            state = advance(state, controls)
        return state
