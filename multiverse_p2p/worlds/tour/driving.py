"""The part of a step that moves the cars. It never reads the picture, so it can run ahead of it."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...system.fixed import ONE, Array, X, Y
from ...tracks.document import Track
from ...tracks.geometry import locate
from ..changes import AnyChange, Changes, conditions_after, listed
from ..conditions import Conditions
from ..controls import Controls
from ..in_force import in_force_at
from ..parts import rules
from ..parts.force_networks import load_networks
from ..parts.rules import Standing
from ..parts.tuning import ghosted, in_the_air
from . import dynamics
from .field import Field, aim_of
from .sky import FULL, aimed_sky

_RESPAWN = 3  # the column of Field.controls


class Driving:
    """`start` and `advance` are pure, and give the same bits on every machine."""

    def __init__(self, tensors: Mapping[str, Array]) -> None:
        """WorldError names a tensor that is missing or unfit."""
        self.networks = load_networks(tensors)

    def start(
        self, seed: int, laps: int, seats: int, track: Track, conditions: Conditions, grid: Sequence[int] | None = None
    ) -> Field:
        """`grid` has every seat once, pole position first. By default they line up in order."""
        if not isinstance(track, Track):
            raise ValueError(f"the track must be one that load_track gave, not {track!r}")
        if not isinstance(conditions, Conditions):
            raise ValueError(f"the conditions must be a Conditions, not {conditions!r}")
        seed, laps, grid = rules.checked_start(seed, laps, seats, rules.MOST_SEATS, grid)

        geometry = track.geometry
        poses = np.empty((seats, 6), np.int64)
        standings = []
        for seat in range(seats):
            gate, left = rules.grid_slot(grid.index(seat))
            poses[seat] = rules.pose_at(geometry, gate, left)
            place = locate(geometry, poses[seat, X], poses[seat, Y], gate)
            standings.append(rules.moved(geometry, Standing(gate), int(place.station), int(place.along)))
        controls = np.zeros((seats, 4), np.int8)
        return Field(
            0, seed, laps, track, poses, tuple(standings), controls, aimed_sky(conditions, seed, 0), conditions
        )

    def advance(self, field: Field, controls: Sequence[Controls], changes: Changes | AnyChange | None = None) -> Field:
        """One tick, in which the changes begin."""
        if len(controls) != field.seats:
            raise ValueError(f"a step takes controls for {field.seats} seats, not {len(controls)}")
        tick = field.tick + 1
        changes = listed(changes)
        conditions = conditions_after(field.conditions, changes)
        in_force = in_force_at(tick, field.in_force, changes)
        tuning = field.tuning(in_force)
        befores = ghosted(field.standings, tuning)
        geometry = field.track.geometry
        sky = field.sky.towards(aimed_sky(aim_of(conditions, in_force), field.seed, tick))

        given = np.array([(one.throttle, one.brake, one.steer, one.respawn) for one in controls], np.int8)
        obeyed = given.copy()
        for seat, standing in enumerate(field.standings):
            if standing.held:
                obeyed[seat] = 0
        solid = np.array([not standing.untouchable for standing in befores])
        in_air = in_the_air(befores, tuning)
        wet = sky.rain * ONE // FULL
        poses, places = dynamics.advance(
            self.networks, geometry, field.poses, field.stations, obeyed, solid, in_air, wet, tuning
        )

        timing = not field.over  # nobody finishes once time is up
        standings = []
        for seat, (before, place) in enumerate(zip(befores, places.tolist(), strict=True)):
            if obeyed[seat, _RESPAWN] and not field.controls[seat, _RESPAWN]:
                poses[seat] = rules.pose_at(geometry, before.gate)
                standings.append(before._replace(along=0, immunity=rules.IMMUNE_TICKS))
            else:
                after = rules.moved(geometry, before, *place)
                if timing:
                    after = rules.timed(geometry, before, after, tick, field.laps)
                standings.append(rules.less_immune(after, poses, seat))
        return Field(
            tick,
            field.seed,
            field.laps,
            field.track,
            poses,
            ghosted(standings, tuning),
            given,
            sky,
            conditions,
            in_force,
        )
