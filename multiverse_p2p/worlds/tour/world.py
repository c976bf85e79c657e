"""One tick of the tour: dynamics and rules, a white box for each seat, and diffusion for each pair."""

import math
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...backends.network import Backend, Network, Size
from ...system.fixed import ONE, SPIN, VX, VY, Array, Bytes
from ...tracks.built_in import BUILT_IN, built_in
from ...tracks.document import THEMES, Track
from ..angles import Angle, Spot
from ..bundle import Bundle
from ..changes import WHATS, Changes, conditions_after
from ..checking import Contents
from ..conditions import Conditions
from ..controls import Controls
from ..in_force import in_force_at
from ..parts.diffusion_world import DiffusionWorld
from ..parts.latents import CONTEXT, MEMORY_TICKS, PAIR, no_memories, pairs, remember
from ..parts.rules import MOST_SEATS, Standing, pose_at
from ..protocols import Feel, Motion, Outline, TrackWorld
from ..world import Abilities, Start
from .angles import camera_at, lens_of
from .camera import HEIGHT, WIDTH
from .contents import check_tour
from .driving import Driving
from .field import Field, themed
from .painter import TourPainter
from .sampler import PLANES, Moment, Sampler, moment_of
from .scene.layout import scene_of
from .scene.roadway import kerbed
from .sky import FULL
from .state import TourState
from .white_box import white_box

_TEST_TRACK = Track("Known answer", ((0, 0), (900, 0), (1300, 500), (700, 700), (600, 1300), (-400, 800), (-700, 100)))


@lru_cache(4)
def _outline(track: Track) -> Outline:
    return Outline.around(track.centre_line)


@lru_cache(4)
def _kerbs(track: Track) -> Array:
    return kerbed(track.geometry)


def _lay_out_every_scenery(track: Track) -> None:
    for theme in THEMES:
        scene_of(themed(track, theme))


class TourWorld(TrackWorld[TourState], DiffusionWorld[TourState]):
    abilities = Abilities(
        Size(HEIGHT, WIDTH),
        cars=True,
        tracks=True,
        changes=(Conditions.what, *WHATS),
        fewest_seats=1,
        most_seats=MOST_SEATS,
        grid=True,
        cameras=True,
        predicts=True,
        memory_ticks=MEMORY_TICKS,
        bots="multiverse_p2p.drivers.tour.entry:make_bot",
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
        check_tour(contents)

    def _start(self, start: Start) -> TourState:
        track = built_in(BUILT_IN[0]) if start.track is None else start.track
        conditions = conditions_after(start.conditions or Conditions(), start.changes)
        field = self.driving.start(start.seed, start.laps, start.seats, track, conditions, start.grid)
        return self.state_at(replace(field, in_force=in_force_at(1, (), start.changes)))

    def expect_changes(self, state: TourState) -> None:
        threading.Thread(target=_lay_out_every_scenery, args=[state.track], name="scenery").start()

    def state_at(self, field: Field) -> TourState:
        """A state for cars that stand anywhere, with no past."""
        return self._drawn(field, no_memories(field.seats))

    def parked(self, track: Track, station: int) -> TourState:
        field = self.driving.start(0, 1, 1, track, Conditions())
        poses = pose_at(track.geometry, station)[None]
        return self.state_at(replace(field, poses=poses, standings=(Standing(station),)))

    def _step(self, state: TourState, controls: Sequence[Controls], changes: Changes) -> TourState:
        return self._drawn(self.driving.advance(state.field, controls, changes), state.memories)

    def _predict(self, state: TourState, controls: Sequence[Controls], changes: Changes) -> TourState:
        field = self.driving.advance(state.field, controls, changes)
        return TourState(field, state.cells, state.memories, self.decoder, predicted=True)

    def track_of(self, state: TourState) -> Track:
        return state.track

    def conditions_of(self, state: TourState) -> Conditions:
        return state.conditions

    def draw_pair(self, moment: Moment, seats: Sequence[int], memories: Sequence[Bytes]) -> Bytes:
        """The latents of one or two seats, channels last."""
        views = 1 if self.runs_alone(len(seats)) else PAIR
        return self.denoised(self.sampler.inputs(moment, seats, memories, views), len(seats))

    def _drawn(self, field: Field, memories: tuple[Bytes, ...]) -> TourState:
        moment = moment_of(field)
        cells = np.concatenate([self.draw_pair(moment, seats, memories) for seats in pairs(field.seats)])
        return TourState(field, cells, (*memories[1:], remember(cells)), self.decoder)

    def white_box(self, state: TourState, seat: int) -> Array:
        """(192, 256): the kind of surface at each of a seat's pixels. scene/kinds.py names them."""
        if seat not in range(state.seats):
            raise ValueError(f"the seat must be from 0 to {state.seats - 1}, not {seat!r}")
        return white_box(moment_of(state.field).traffic, seat).kinds()

    def save(self, state: TourState) -> bytes:
        return state.to_bytes()

    def load(self, data: bytes) -> TourState:
        return TourState.from_bytes(data, self.decoder)

    def checksum(self, state: TourState) -> int:
        return state.checksum()

    def describe(self, state: TourState) -> dict[str, str]:
        field = state.field
        return super().describe(state) | {"track and sky": f"{field.track.identity} {field.sky} {field.conditions}"}

    def corrupt(self, state: TourState) -> TourState:
        poses = state.field.poses.copy()
        poses[0, SPIN] ^= 1
        return replace(state, field=replace(state.field, poses=poses))

    def motion(self, state: TourState, seat: int) -> Motion:
        field = state.field
        geometry = field.track.geometry
        station = field.stations[seat]
        east = field.poses.item(seat, VX) / ONE
        north = field.poses.item(seat, VY) / ONE
        road_heading = math.atan2(geometry.sin[station], geometry.cos[station])
        return Motion(east, north, road_heading, Controls(*field.controls[seat].tolist()))

    def feel(self, state: TourState, seat: int) -> Feel:
        field = state.field
        place = field.place(seat)
        beyond_m = (abs(place.left) - int(field.geometry.road[place.station])) / ONE
        return Feel.beside_road(beyond_m, bool(_kerbs(field.track)[place.station]), field.sky.rain / FULL)

    def spots(self, state: TourState, seat: int, angle: Angle) -> list[Spot]:
        return lens_of(camera_at(state.field, seat, angle)).spots(state.cars)

    def viewpoint(self, state: TourState, seat: int, angle: Angle) -> tuple[complex, float]:
        if angle is Angle.CHASE:
            return super().viewpoint(state, seat, angle)
        lens = lens_of(camera_at(state.field, seat, angle))
        return lens.place, lens.heading

    def outline(self, state: TourState) -> Outline:
        return _outline(state.track)

    def lap_m(self, state: TourState) -> float:
        return state.track.length_m

    def painter(self) -> TourPainter:
        return TourPainter(self.draw_pair, self.screen_decoder)

    def network_inputs(self, state: TourState) -> Sequence[Array]:
        return self.sampler.inputs(moment_of(state.field), pairs(state.seats)[0], state.memories)

    def _test_drive(self) -> TourState:
        """Three seats make a pair and a lone view. The sky is between four of its nine."""
        state = self.start(1, seats=3, track=_TEST_TRACK, conditions=Conditions("rain", "dusk"))
        for tick in range(40 + MEMORY_TICKS + 1):
            controls = Controls(10, 0, -5), Controls(10, 0, 5), Controls(10 - tick % 11, tick % 3, respawn=tick == 42)
            advance = self.predict if tick < 40 else self.step
            state = advance(state, controls, Conditions("fog", "night"))
        return state
