"""One tick of the cars' motion, in fixed point.

Every force comes from a network. Written by hand are the choice of when to ask which one, the integration,
a threshold for rest, and limits that hold whatever the networks say.
"""

import numpy as np

from ...system.fixed import ONE, SPIN, Array, Ints, X, Y
from ...system.jit import kernel
from ...tracks.geometry import Geometry, locate
from ..parts.force_networks import TYRES, WAKE, Force, Networks, force
from ..parts.motion import apply, collide, come_to_rest, move
from ..parts.senses import body_of, off_road
from ..parts.tuning import Tuning, boosted, forward_speed, retuned, slowed
from ..parts.vectors import local, minus

SPEED_LIMIT = 80 * ONE  # along each axis
FASTEST = 72 * ONE  # that changed rules drive a car to
_WAKE_NEAREST = 2 * ONE
_WAKE_FURTHEST = 45 * ONE
_WAKE_HALF_WIDTH = 9 * ONE // 2


@kernel
def _tyres(networks: Networks, geometry: Geometry, pose: Ints, station: int, controls: Array, wet: int) -> Force:
    body = body_of(pose)
    motion = local(body.velocity, body.facing)
    throttle = int(controls[0]) * ONE // 10
    brake = int(controls[1]) * ONE // 10
    steer = -int(controls[2]) * (ONE // 5)
    surface = off_road(geometry, locate(geometry, pose[X], pose[Y], station))
    return force(networks, TYRES, np.array([motion.x, motion.y, pose[SPIN], throttle, brake, steer, surface, wet]))


@kernel
def _tuned_tyres(
    networks: Networks,
    geometry: Geometry,
    pose: Ints,
    station: int,
    controls: Array,
    wet: int,
    tuning: Tuning,
    seat: int,
) -> Force:
    plain = _tyres(networks, geometry, pose, station, controls, wet)
    if tuning.grip[seat] == ONE and tuning.power[seat] == ONE:
        return plain
    cornering = _tyres(networks, geometry, slowed(pose, tuning.pace[seat]), station, controls, wet)
    lifted = controls.copy()
    lifted[0] = 0
    idling = _tyres(networks, geometry, pose, station, lifted, wet).push
    lifted[1] = 0
    coasting = _tyres(networks, geometry, pose, station, lifted, wet).push
    return retuned(plain, idling, coasting, cornering, tuning, seat, forward_speed(pose), FASTEST)


@kernel
def _slipstream(networks: Networks, pose: Ints, rival_pose: Ints) -> int:
    body = body_of(pose)
    rival = body_of(rival_pose)
    offset = local(minus(rival.centre, body.centre), body.facing)
    if not _WAKE_NEAREST < offset.x < _WAKE_FURTHEST or abs(offset.y) > _WAKE_HALF_WIDTH:
        return 0
    forward = local(body.velocity, body.facing).x
    rival_forward = local(rival.velocity, body.facing).x
    if min(forward, rival_forward) <= 0:
        return 0
    return force(networks, WAKE, np.array([offset.x, offset.y, forward, rival_forward])).push


@kernel
def advance(
    networks: Networks,
    geometry: Geometry,
    poses: Ints,
    stations: Ints,
    controls: Array,
    solid: Array,
    in_air: Array,
    wet: int,
    tuning: Tuning,
) -> tuple[Ints, Ints]:
    """The next poses, and each car's station and distance past it. `solid` cars touch, and those `in_air` shelter."""
    seats = len(poses)
    before = poses.copy()
    after = poses.copy()
    for seat in range(seats):
        grip = _tuned_tyres(networks, geometry, before[seat], stations[seat], controls[seat], wet, tuning, seat)
        tow = 0
        for other in range(seats):
            if other != seat and in_air[seat] and in_air[other]:
                tow += _slipstream(networks, before[seat], before[other])
        push = grip.push + tow + boosted(tow, tuning.slipstream[seat], forward_speed(before[seat]), FASTEST)
        pose = after[seat]
        apply(pose, Force(push, grip.side, grip.twist), body_of(pose).facing, SPEED_LIMIT)
        if controls[seat, 0] == 0 and controls[seat, 1] == 0:
            come_to_rest(pose)

    collide(networks, geometry, after, stations, solid, tuning.bounce, SPEED_LIMIT)
    places = np.empty((seats, 2), np.int64)
    for seat in range(seats):
        place = move(geometry, after[seat], stations[seat])
        places[seat, 0] = place.station
        places[seat, 1] = place.along
    return after, places
