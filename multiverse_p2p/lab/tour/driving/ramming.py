"""Four cars ram each other and the walls, and must then all drive away."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....drivers.tour.bot import TourBot, line_of
from ....drivers.tour.line import speed_limits
from ....system.fixed import ONE, TICK_RATE, Array, Ints, X, Y, to_fixed, to_float
from ....system.jit import kernel
from ....tracks.document import Track
from ....tracks.geometry import Geometry, locate
from ....worlds.changes import Changes
from ....worlds.conditions import Conditions
from ....worlds.controls import Controls
from ....worlds.parts.motion import BACKSTOP
from ....worlds.parts.rules import MOST_SEATS, Standing
from ....worlds.parts.senses import at_place, body_of, car_gap, within
from ....worlds.tour.driving import Driving
from ....worlds.tour.field import Field
from ....worlds.tour.sky import FULL
from . import episodes, moods

_RAMMING_TICKS = 20 * TICK_RATE
_ESCAPE_TICKS = 20 * TICK_RATE
_ESCAPE_M = 20.0
_RESPAWNS_PER_TICK = 1 / 600
AT_BACKSTOP = BACKSTOP + ONE // 64
_INSIDE = ONE // 2  # two cars are inside each other if they overlap by this much, for this long
_INSIDE_TICKS = TICK_RATE // 3


class Damage(NamedTuple):
    """The first three count cars."""

    outside: int  # the networks let it through a wall, as far as the backstop
    inside: int
    stuck: int  # a bot could not drive it away without a respawn
    nearest_wall_m: float  # from a car's centre
    deepest_overlap_m: float


@kernel
def wall_distances(geometry: Geometry, poses: Ints, stations: Ints) -> Ints:
    distances = np.empty(len(poses), np.int64)
    for seat in range(len(poses)):
        place = locate(geometry, poses[seat, X], poses[seat, Y], stations[seat])
        to_left = at_place(geometry.wall_left, place, geometry.spacing) - place.left
        to_right = at_place(geometry.wall_right, place, geometry.spacing) + place.left
        distances[seat] = min(to_left, to_right)
    return distances


@kernel
def overlap_depths(poses: Ints, untouchable: Array) -> Ints:
    """Each car's deepest, with any other."""
    depths = np.zeros(len(poses), np.int64)
    for seat in range(len(poses)):
        for other in range(len(poses)):
            body = body_of(poses[seat])
            rival = body_of(poses[other])
            if other != seat and not (untouchable[seat] or untouchable[other]) and within(body, rival, 5 * ONE):
                depths[seat] = max(depths[seat], -car_gap(body, rival).size)
    return depths


def placed(field: Field, poses: Ints, stations: Ints) -> Field:
    """The field with its cars put elsewhere on their first lap."""
    places = [locate(field.track.geometry, pose[X], pose[Y], hint) for pose, hint in zip(poses, stations, strict=True)]
    return replace(field, poses=poses, standings=tuple(Standing(place.station, along=place.along) for place in places))


def _stuck(driving: Driving, field: Field, seed: int) -> int:
    bots = [TourBot(seat, seed=seed) for seat in range(field.seats)]
    goals = np.add(field.metres, _ESCAPE_M)
    free = np.zeros(field.seats, bool)
    for _ in range(_ESCAPE_TICKS):
        field = driving.advance(field, [replace(bot.drive(field), respawn=False) for bot in bots])
        free |= field.metres >= goals
        if free.all():
            break
    return int((~free).sum())


def run(driving: Driving, track: Track, seed: int, rules: Changes = ()) -> Damage:
    rng = np.random.default_rng(seed)
    geometry = track.geometry
    field = driving.start(seed, 999, MOST_SEATS, track, Conditions("rain" if rng.random() < 0.3 else "clear"))
    line = line_of(track)
    limits = speed_limits(line, field.sky.rain / FULL, 0.9, 0.9)
    cars, stations = episodes.scatter(rng, geometry, limits, MOST_SEATS)
    field = placed(field, to_fixed(cars), stations)
    orders = moods.script(rng, MOST_SEATS, _RAMMING_TICKS, moods.RAMMING)
    controls = np.zeros((_RAMMING_TICKS, MOST_SEATS, 4), np.int8)
    controls[..., 3] = rng.random((_RAMMING_TICKS, MOST_SEATS)) < _RESPAWNS_PER_TICK

    walls = np.empty((_RAMMING_TICKS, MOST_SEATS), np.int64)
    overlaps = np.empty((_RAMMING_TICKS, MOST_SEATS), np.int64)
    for tick in range(_RAMMING_TICKS):
        moods.choose(geometry, line, limits, to_float(field.poses), field.stations, orders[tick], controls[tick])
        field = driving.advance(field, [Controls(*row) for row in controls[tick].tolist()], () if tick else rules)
        walls[tick] = wall_distances(geometry, field.poses, field.stations)
        overlaps[tick] = overlap_depths(field.poses, np.array(field.untouchable))

    lasting = np.lib.stride_tricks.sliding_window_view(overlaps, _INSIDE_TICKS, axis=0).min(-1)
    return Damage(
        outside=int((walls.min(0) <= AT_BACKSTOP).sum()),
        inside=int((lasting.max(0) > _INSIDE).sum()),
        stuck=_stuck(driving, field, seed),
        nearest_wall_m=float(walls.min() / ONE),
        deepest_overlap_m=float(overlaps.max() / ONE),
    )
