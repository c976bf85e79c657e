"""One tick of the cars' motion, in fixed point.

Every force comes from a network. Written by hand are the choice of when to ask which one, the integration,
a threshold for rest, and limits that hold whatever the networks say.
"""

import numpy as np

from ...system.fixed import HEADING, ONE, SPIN, TICK_RATE, TURN, TURN_PER_RADIAN, VX, VY, Array, Ints, X, Y
from ...system.jit import kernel
from ...tracks.geometry import Geometry, Place, locate
from .force_networks import CONTACT, TYRES, WAKE, WALL, Force, Networks, force
from .senses import ARM, Gap, at_place, body_of, car_gap, off_road, tangent_at, wall_gap, will_touch, within
from .vectors import Vector, clamp, local, minus, plus, rotated, scaled, times

SPEED_LIMIT = 80 * ONE  # along each axis
SPIN_LIMIT = 8 * ONE
BACKSTOP = ONE // 4  # a car's centre never comes nearer to a wall. The networks keep it about a metre away.

_PASSES = 2  # the second passes a blow on to the next car, or back from a wall
_CONTACT_REACH = 12 * ONE
_WAKE_NEAREST = 2 * ONE
_WAKE_FURTHEST = 45 * ONE
_WAKE_HALF_WIDTH = 9 * ONE // 2
_REST_SPEED = ONE // 8
_REST_SPIN = ONE // 16


@kernel
def _apply(pose: Ints, change: Force, facing: Vector) -> None:
    kick = rotated(Vector(change.push, change.side), facing)
    pose[VX] = clamp(pose[VX] + kick.x, SPEED_LIMIT)
    pose[VY] = clamp(pose[VY] + kick.y, SPEED_LIMIT)
    pose[SPIN] = clamp(pose[SPIN] + change.twist, SPIN_LIMIT)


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
def _blow(networks: Networks, which: int, gap: Gap, velocity: Vector, lever: int) -> Force:
    """Nothing, unless the gap is closed or will close within the tick."""
    motion = local(velocity, gap.away)
    approach = -motion.x - max(gap.size, 0) * TICK_RATE
    if approach <= 0 and gap.size >= 0:
        return Force(0, 0, 0)
    return force(networks, which, np.array([approach, max(-gap.size, 0), motion.y, lever]))


@kernel
def _collide_cars(networks: Networks, poses: Ints, before: Ints, solid: Array) -> None:
    """Every pair is judged from `before`, and the blows add up in `poses`."""
    for seat in range(len(poses)):
        for other in range(seat):
            body = body_of(before[seat])
            rival = body_of(before[other])
            if solid[seat] and solid[other] and within(body, rival, _CONTACT_REACH) and will_touch(body, rival):
                gap = car_gap(body, rival)
                lever = local(minus(body.centre, rival.centre), gap.away).y // 2
                blow = _blow(networks, CONTACT, gap, minus(body.velocity, rival.velocity), lever)
                _apply(poses[seat], blow, gap.away)
                _apply(poses[other], blow, scaled(gap.away, -ONE))


@kernel
def _collide_walls(networks: Networks, geometry: Geometry, pose: Ints, station: int) -> None:
    for arm in (ARM, -ARM):
        body = body_of(pose)
        gap = wall_gap(geometry, plus(body.centre, scaled(body.facing, arm)), station)
        lever = -times(arm, local(body.facing, gap.away).y)
        _apply(pose, _blow(networks, WALL, gap, body.velocity, lever), gap.away)


@kernel
def _per_tick(rate: int) -> int:
    return (rate + TICK_RATE // 2) // TICK_RATE


@kernel
def _move(geometry: Geometry, pose: Ints, station: int) -> Place:
    pose[X] += _per_tick(pose[VX])
    pose[Y] += _per_tick(pose[VY])
    pose[HEADING] = (pose[HEADING] + times(_per_tick(pose[SPIN]), TURN_PER_RADIAN)) & (TURN - 1)

    place = locate(geometry, pose[X], pose[Y], station)
    most_left = at_place(geometry.wall_left, place, geometry.spacing) - BACKSTOP
    most_right = BACKSTOP - at_place(geometry.wall_right, place, geometry.spacing)
    if most_right <= place.left <= most_left:
        return place
    back = rotated(Vector(0, min(max(place.left, most_right), most_left) - place.left), tangent_at(geometry, place))
    pose[X] += back.x
    pose[Y] += back.y
    pose[VX:] = 0
    return locate(geometry, pose[X], pose[Y], station)


@kernel
def advance(
    networks: Networks, geometry: Geometry, poses: Ints, stations: Ints, controls: Array, solid: Array, wet: int
) -> tuple[Ints, Ints]:
    """The next poses, and each car's station and distance past it. Only `solid` cars touch or shelter each other."""
    seats = len(poses)
    before = poses.copy()
    after = poses.copy()
    for seat in range(seats):
        grip = _tyres(networks, geometry, before[seat], stations[seat], controls[seat], wet)
        push = grip.push
        for other in range(seats):
            if other != seat and solid[seat] and solid[other]:
                push += _slipstream(networks, before[seat], before[other])
        pose = after[seat]
        _apply(pose, Force(push, grip.side, grip.twist), body_of(pose).facing)
        coasting = controls[seat, 0] == 0 and controls[seat, 1] == 0
        if coasting and max(abs(pose[VX]), abs(pose[VY])) < _REST_SPEED and abs(pose[SPIN]) < _REST_SPIN:
            pose[VX:] = 0

    for _ in range(_PASSES):
        unhit = after.copy()
        _collide_cars(networks, after, unhit, solid)
        for seat in range(seats):
            _collide_walls(networks, geometry, after[seat], stations[seat])
        if np.array_equal(after, unhit):
            break

    places = np.empty((seats, 2), np.int64)
    for seat in range(seats):
        place = _move(geometry, after[seat], stations[seat])
        places[seat, 0] = place.station
        places[seat, 1] = place.along
    return after, places
