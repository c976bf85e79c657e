"""How forces move cars, and when cars and walls exchange blows, in fixed point.

`limit` is a world's greatest speed along each axis.
"""

import numpy as np

from ...system.fixed import HEADING, ONE, SPIN, TICK_RATE, TURN, TURN_PER_RADIAN, VX, VY, Array, Ints, X, Y
from ...system.jit import kernel
from ...tracks.geometry import Geometry, Place, locate
from .force_networks import CONTACT, WALL, Force, Networks, force
from .senses import ARM, Gap, at_place, body_of, car_gap, tangent_at, wall_gap, will_touch, within
from .vectors import Vector, clamp, local, minus, plus, rotated, scaled, times

SPIN_LIMIT = 8 * ONE
BACKSTOP = ONE // 4  # a car's centre never comes nearer to a wall. The networks keep it about a metre away.

_PASSES = 2  # the second passes a blow on to the next car, or back from a wall
_CONTACT_REACH = 12 * ONE
_MOST_REBOUND = ONE * 3 // 10  # of an approach, so that the most bounce adds no energy
_REST_SPEED = ONE // 8
_REST_SPIN = ONE // 16


@kernel
def apply(pose: Ints, change: Force, facing: Vector, limit: int) -> None:
    kick = rotated(Vector(change.push, change.side), facing)
    pose[VX] = clamp(pose[VX] + kick.x, limit)
    pose[VY] = clamp(pose[VY] + kick.y, limit)
    pose[SPIN] = clamp(pose[SPIN] + change.twist, SPIN_LIMIT)


@kernel
def come_to_rest(pose: Ints) -> None:
    """If it has all but stopped."""
    if max(abs(pose[VX]), abs(pose[VY])) < _REST_SPEED and abs(pose[SPIN]) < _REST_SPIN:
        pose[VX] = pose[VY] = pose[SPIN] = 0


@kernel
def _blow(networks: Networks, which: int, gap: Gap, velocity: Vector, lever: int, bounce: int) -> Force:
    """Nothing, unless the gap is closed or will close within the tick.

    `bounce` scales the part of the push beyond that which would just stop the approach.
    """
    motion = local(velocity, gap.away)
    approach = -motion.x - max(gap.size, 0) * TICK_RATE
    if approach <= 0 and gap.size >= 0:
        return Force(0, 0, 0)
    blow = force(networks, which, np.array([approach, max(-gap.size, 0), motion.y, lever]))
    if bounce == ONE or approach <= 0:
        return blow
    # A hit is shared between the tick that closes the gap and the next. A livelier one takes it all in the first.
    whole = approach + times(-motion.x - approach, min(max(bounce - ONE, 0), ONE))
    sharers = 2 if which == CONTACT else 1
    rebound = force(networks, which, np.array([whole, 0, motion.y, lever])).push - whole // sharers
    rebound = min(max(rebound, 0), times(whole // sharers, _MOST_REBOUND))
    return Force(blow.push + (whole - approach) // sharers + times(rebound, bounce - ONE), blow.side, blow.twist)


@kernel
def _collide_cars(networks: Networks, poses: Ints, before: Ints, solid: Array, bounce: Ints, limit: int) -> None:
    """Every pair is judged from `before`, and the blows add up in `poses`."""
    for seat in range(len(poses)):
        for other in range(seat):
            body = body_of(before[seat])
            rival = body_of(before[other])
            if solid[seat] and solid[other] and within(body, rival, _CONTACT_REACH) and will_touch(body, rival):
                gap = car_gap(body, rival)
                lever = local(minus(body.centre, rival.centre), gap.away).y // 2
                closing = minus(body.velocity, rival.velocity)
                blow = _blow(networks, CONTACT, gap, closing, lever, bounce[seat])
                apply(poses[seat], blow, gap.away, limit)
                if bounce[other] != bounce[seat]:
                    blow = _blow(networks, CONTACT, gap, closing, lever, bounce[other])
                apply(poses[other], blow, scaled(gap.away, -ONE), limit)


@kernel
def _collide_walls(networks: Networks, geometry: Geometry, pose: Ints, station: int, bounce: int, limit: int) -> None:
    for arm in (ARM, -ARM):
        body = body_of(pose)
        gap = wall_gap(geometry, plus(body.centre, scaled(body.facing, arm)), station)
        lever = -times(arm, local(body.facing, gap.away).y)
        apply(pose, _blow(networks, WALL, gap, body.velocity, lever, bounce), gap.away, limit)


@kernel
def _move_alike(poses: Ints, others: Ints) -> bool:
    for seat in range(len(poses)):
        for rate in range(VX, SPIN + 1):
            if poses[seat, rate] != others[seat, rate]:
                return False
    return True


@kernel
def collide(
    networks: Networks, geometry: Geometry, poses: Ints, stations: Ints, solid: Array, bounce: Ints, limit: int
) -> None:
    """Changes the velocities and spins in `poses`. Only `solid` cars touch each other."""
    for _ in range(_PASSES):
        unhit = poses.copy()
        _collide_cars(networks, poses, unhit, solid, bounce, limit)
        for seat in range(len(poses)):
            _collide_walls(networks, geometry, poses[seat], stations[seat], bounce[seat], limit)
        if _move_alike(poses, unhit):
            break


@kernel
def _per_tick(rate: int) -> int:
    return (rate + TICK_RATE // 2) // TICK_RATE


@kernel
def move(geometry: Geometry, pose: Ints, station: int) -> Place:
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
    pose[VX] = pose[VY] = pose[SPIN] = 0
    return locate(geometry, pose[X], pose[Y], station)
