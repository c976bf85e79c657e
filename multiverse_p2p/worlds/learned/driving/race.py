"""From one tick's field to the next: by our controls, by a log's, or by a log's poses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ....system.fixed import HEADING, ONE, SPIN, TICK_RATE, TURN, TURN_PER_RADIAN, VX, Array, Floats, Ints, X, Y
from ....tracks.geometry import locate
from ...changes import Changes
from ...controls import Controls
from ...in_force import InForce, in_force_at
from ...parts import rules
from ...parts.force_networks import checked
from ...parts.motion import SPIN_LIMIT
from ...parts.rules import Standing
from ...parts.tuning import ghosted, in_the_air, slowed
from ...protocols import Outline
from . import dynamics
from .course import EXTENT, nearest_station, on_road, was_filmed
from .field import HINT_TICKS, UNSEEN_TICKS, Field, map_middle
from .levels import MOST_SEATS, load_levels, pedals_of

_RESPAWN = 3  # the column of Field.controls
_TOP_LEVELS = np.array([10, 10, 5])
_LONGEST_MOVE = 2 * dynamics.SPEED_LIMIT // TICK_RATE


def _rows(name: str, values: ArrayLike, seats: int, columns: int) -> Floats:
    try:
        rows = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        rows = np.empty(0)
    if rows.shape != (seats, columns) or not np.isfinite(rows).all():
        raise ValueError(f"{name} must be {columns} finite numbers for each of {seats} seats, not {values!r}")
    return rows


def _logged_pedals(logged: ArrayLike, seats: int) -> tuple[Ints, Array]:
    """In fixed point, and as controls that a HUD can show. What is past a pedal's travel counts as its end."""
    pedals = np.rint(_rows("logged", logged, seats, 3).clip((0, 0, -1), 1) * ONE).astype(np.int64)
    controls = np.zeros((seats, 4), np.int8)
    controls[:, :_RESPAWN] = (pedals * _TOP_LEVELS + ONE // 2) >> 16
    return pedals, controls


def _signed(angles: Ints) -> Ints:
    return (angles + TURN // 2) % TURN - TURN // 2


class Driving:
    """Every method is pure, and gives the same bits on every machine."""

    def __init__(self, tensors: Mapping[str, Array]) -> None:
        """WorldError names a tensor that is missing or unfit."""
        self.model = dynamics.load_model(tensors)
        self.course = self.model.course
        self.levels = load_levels(tensors)
        # The fastest that a car was logged at, and the share of its grip that the best bot uses in each seat.
        self.top_speed = int(checked(tensors, "driving.top_speed", (1,), ONE, dynamics.SPEED_LIMIT)[0])
        self.daring = checked(tensors, "driving.daring", (MOST_SEATS,), ONE // 16, 2 * ONE)
        self.fastest = self.top_speed * 5 // 4  # that changed rules drive a car to
        self.outline = Outline.around(np.stack([self.course.geometry.x, self.course.geometry.y], 1) / ONE)

    def load(self, data: bytes) -> Field:
        """The bytes may come from anyone. Raises ValueError unless they make a field that is safe to step."""
        return Field.from_bytes(data, self.model)

    def start(self, seed: int, laps: int, seats: int, grid: Sequence[int] | None = None) -> Field:
        """`grid` has every seat once, pole position first. By default they line up in order."""
        seed, laps, grid = rules.checked_start(seed, laps, seats, MOST_SEATS, grid)
        geometry = self.course.geometry
        poses = np.empty((seats, 6), np.int64)
        stances = np.empty((seats, 3), np.int64)
        standings = []
        for seat in range(seats):
            gate, aside = rules.grid_slot(grid.index(seat))
            poses[seat], stances[seat] = self._parked(seat, gate, aside)
            place = locate(geometry, poses[seat, X], poses[seat, Y], gate)
            standings.append(rules.moved(geometry, Standing(gate), int(place.station), int(place.along)))
        idle = np.zeros((seats, 3), np.int64)
        controls = np.zeros((seats, 4), np.int8)
        return Field(
            course=self.course,
            tick=0,
            seed=seed,
            laps=laps,
            poses=poses,
            stances=stances,
            standings=tuple(standings),
            controls=controls,
            pedals=idle,
            lagged=idle,
            unseen_ticks=(0,) * seats,
            placed=(True,) * seats,
        )

    def advance(self, field: Field, controls: Sequence[Controls], changes: Changes = ()) -> Field:
        """One tick, in which the changes begin."""
        given = self._given(field, controls)
        in_force = in_force_at(field.tick + 1, field.in_force, changes)
        pedals = pedals_of(self.levels, field.poses, given)
        if in_force:
            poses = np.stack(list(map(slowed, field.poses.copy(), field.tuning(in_force).pace)))
            poses.flags.writeable = False  # as a field's are, so that nothing is compiled anew
            pedals[:, dynamics.STEER] = pedals_of(self.levels, poses, given)[:, dynamics.STEER]
        return self._moved(field, pedals, given, in_force)

    def driven(self, field: Field, logged: ArrayLike) -> Field:
        """One tick on a log's throttle, brake and steering for each seat."""
        return self._moved(field, *_logged_pedals(logged, field.seats), in_force_at(field.tick + 1, field.in_force, ()))

    def logged(self, field: Field, controls: Sequence[Controls]) -> Floats:
        """The throttle, brake and steering that these controls now stand for in the game itself."""
        return pedals_of(self.levels, field.poses, self._given(field, controls)) / ONE

    def posed(self, field: Field, poses: ArrayLike, logged: ArrayLike | None = None) -> Field:
        """The next tick, with each car put at an x, y, z, yaw, pitch and roll, in metres and radians.

        Its speed is that of the move. After a move that no car could make, or the first of a race, it is at rest.
        """
        bodies = self._fixed_bodies(_rows("poses", poses, field.seats, 6))
        pedals, controls = _logged_pedals(np.zeros((field.seats, 3)) if logged is None else logged, field.seats)
        after = np.empty((field.seats, 6), np.int64)
        after[:, :HEADING] = bodies[:, :2]
        after[:, HEADING] = bodies[:, 3] % TURN
        after[:, VX:SPIN] = (after - field.poses)[:, :HEADING] * TICK_RATE
        after[:, SPIN] = _signed(after[:, HEADING] - field.poses[:, HEADING]) * TICK_RATE * ONE // TURN_PER_RADIAN
        fastest = min(self.top_speed * 3 // 2, dynamics.SPEED_LIMIT)
        geometry = self.course.geometry
        lagged = field.lagged.copy()
        standings, unseen_ticks, placed = [], [], []
        for seat, before in enumerate(field.standings):
            x, y, heading, east, north, spin = after[seat].tolist()
            jumped = field.tick == 0 or east**2 + north**2 > fastest**2 or abs(spin) > SPIN_LIMIT
            place = locate(geometry, x, y, nearest_station(geometry, x, y) if jumped else before.gate)
            standing = rules.moved(geometry, before, int(place.station), int(place.along))._replace(immunity=0)
            if jumped:
                after[seat, VX:] = 0
                lagged[seat] = pedals[seat]
            elif not field.over:
                standing = rules.timed(geometry, before, standing, field.tick + 1, field.laps)
            dynamics.lag(lagged[seat], pedals[seat])
            standings.append(standing)
            unseen = not was_filmed(self.course, place.station, heading)
            unseen_ticks.append(min(field.unseen_ticks[seat] + 1, HINT_TICKS) if unseen else 0)
            placed.append(jumped)
        stances = np.column_stack([bodies[:, 2], _signed(bodies[:, 4:])])
        return replace(
            field,
            tick=field.tick + 1,
            poses=after,
            stances=stances,
            standings=tuple(standings),
            controls=controls,
            pedals=pedals,
            lagged=lagged,
            unseen_ticks=tuple(unseen_ticks),
            placed=tuple(placed),
        )

    def _fixed_bodies(self, poses: Floats) -> Ints:
        if (abs(poses[:, :3] - map_middle(self.model) / ONE) > EXTENT // ONE - 1).any():
            raise ValueError(f"a pose must be within {EXTENT // ONE - 1} m of the start line, with the log's origin")
        turns = np.fmod(poses[:, 3:], math.tau) / math.tau
        return np.rint(np.column_stack([poses[:, :3] * ONE, turns * TURN])).astype(np.int64)

    @staticmethod
    def _given(field: Field, controls: Sequence[Controls]) -> Array:
        if len(controls) != field.seats or not all(isinstance(one, Controls) for one in controls):
            raise ValueError(f"a step takes Controls for {field.seats} seats, not {controls!r}")
        return np.array([(one.throttle, one.brake, one.steer, one.respawn) for one in controls], np.int8)

    def _parked(self, seat: int, gate: int, aside: int = 0) -> tuple[Ints, Ints]:
        """A pose and a stance, `aside` to the left of the road's middle."""
        pose = rules.pose_at(self.course.geometry, gate, on_road(self.course, gate, aside))
        return pose, dynamics.stance_at_rest(self.model, seat, pose, gate)

    def _moved(self, field: Field, pedals: Ints, controls: Array, in_force: InForce) -> Field:
        tick = field.tick + 1
        geometry = self.course.geometry
        for seat, standing in enumerate(field.standings):
            if standing.held:
                pedals[seat] = 0
        tuning = field.tuning(in_force)
        befores = ghosted(field.standings, tuning)
        solid = np.array([not standing.untouchable for standing in befores])
        in_air = in_the_air(befores, tuning)
        poses = field.poses.copy()
        stances = field.stances.copy()
        lagged = field.lagged.copy()
        places = dynamics.advance(
            self.model, poses, stances, lagged, field.stations, pedals, solid, in_air, tuning, self.fastest
        ).tolist()
        moves = abs(poses - field.poses)[:, :HEADING].max(1).tolist()

        timing = not field.over  # nobody finishes once time is up
        standings, unseen_ticks, placed = [], [], []
        for seat, (before, (station, along)) in enumerate(zip(befores, places, strict=True)):
            unseen = 0 if was_filmed(self.course, station, poses[seat, HEADING]) else field.unseen_ticks[seat] + 1
            asked = controls[seat, _RESPAWN] and not field.controls[seat, _RESPAWN] and not before.held
            respawns = bool(asked) or unseen > UNSEEN_TICKS
            if respawns:
                poses[seat], stances[seat] = self._parked(seat, before.gate)
                lagged[seat] = 0
                standings.append(before._replace(along=0, immunity=rules.IMMUNE_TICKS))
            else:
                after = rules.moved(geometry, before, station, along)
                if timing:
                    after = rules.timed(geometry, before, after, tick, field.laps)
                standings.append(rules.less_immune(after, poses, seat))
            unseen_ticks.append(0 if respawns else unseen)
            placed.append(respawns or moves[seat] > _LONGEST_MOVE)  # the latter was posed beyond a wall
        return replace(
            field,
            tick=tick,
            poses=poses,
            stances=stances,
            standings=ghosted(standings, tuning),
            in_force=in_force,
            controls=controls,
            pedals=pedals,
            lagged=lagged,
            unseen_ticks=tuple(unseen_ticks),
            placed=tuple(placed),
        )
