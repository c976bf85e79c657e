"""One tick of the cars' motion, in fixed point.

One network gives the forces of the engine, tyres and air, and the way that the body leans. Two more give the blows of
walls and rivals. Written by hand are what the networks are told, the integration, and limits that always hold.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ....system.fixed import ONE, SPIN, TURN, TURN_PER_RADIAN, Array, Ints, X, Y
from ....system.jit import kernel
from ....tracks.geometry import locate
from ...parts.force_networks import Force, Network, Networks, both_ways, half, load_network, load_networks
from ...parts.motion import apply, collide, come_to_rest, move
from ...parts.senses import Body, body_of, tangent_at
from ...parts.tuning import Tuning, boosted, forward_speed, retuned, slowed
from ...parts.vectors import Vector, clamp, local, minus, plus, rotated, times
from ..terrain import Terrain, height_at, terrain_of
from .course import Course, load_course, surface_at

SPEED_LIMIT = 128 * ONE  # along each axis
TILT_LIMIT = TURN // 2
HEAVE_LIMIT = 2 * ONE
THROTTLE, BRAKE, STEER = range(3)  # the columns of pedals, which are on the log's scale
Z, PITCH, ROLL = range(3)  # and those of a stance

# The car's network: its arguments and results, and their signs in a mirror.
ARGUMENTS = {
    **{"forward": 1, "left": -1, "spin": -1, "slip": -1},
    **{"throttle": 1, "brake": 1, "steer": -1},
    **{"lagged_throttle": 1, "lagged_brake": 1, "lagged_steer": -1},
    **{"rise": 1, "bank": -1, "dip": 1, "off_road": 1, "off_on_left": -1, "ground_kind": 1, "wake": 1},
    "seat": 1,
}
RESULTS = {"push": 1, "side": -1, "twist": -1, "heave": 1, "pitch": 1, "roll": -1}
WIDTH = 48
BLOWS = ("wall", "contact")

LAG = ONE // 4  # the share of the way to the pedals that their lagged copy goes in a tick
SETTLING = ONE // 3  # and that the body goes to the lean that the network asks for
SLIP_CRAWL = 3 * ONE  # it is added to the speed, so that slip has a meaning at rest
HALF_TRACK = ONE * 8 // 10  # from a car's middle to its wheels

_HALF_BASE = ONE * 3 // 2
_DIP_REACH = 6 * ONE
_WAKE_NEAREST = 4 * ONE
_WAKE_LENGTH = 60 * ONE
_WAKE_HALF_WIDTH = 4 * ONE
_RESULT_SIGNS = np.array(list(RESULTS.values()))


class Model(NamedTuple):
    course: Course
    terrain: Terrain
    car: Network
    blows: Networks


class Surroundings(NamedTuple):
    """What a car's network is told of the world, in 1 / ONE."""

    rise: int  # the slope up to its nose
    bank: int  # and up to its left
    dip: int  # how far the ground ahead and behind lies above it
    off_road: int
    off_on_left: int  # how much more so its left wheels are than its right
    ground_kind: int
    wake: int  # how squarely and closely it follows its rival


def load_model(tensors: Mapping[str, Array]) -> Model:
    car = load_network(tensors, "driving.car", list(ARGUMENTS.values()), WIDTH, len(RESULTS))
    return Model(load_course(tensors), terrain_of(tensors), car, load_networks(tensors, "driving", BLOWS))


@kernel
def _height(terrain: Terrain, body: Body, ahead: int, left: int) -> int:
    point = plus(body.centre, rotated(Vector(ahead, left), body.facing))
    return height_at(terrain, point.x, point.y)


@kernel
def wake_of(pose: Ints, rival_pose: Ints) -> int:
    body = body_of(pose)
    offset = local(minus(body_of(rival_pose).centre, body.centre), body.facing)
    along = min(offset.x - _WAKE_NEAREST, (_WAKE_LENGTH - offset.x) * ONE // _WAKE_LENGTH)
    across = (_WAKE_HALF_WIDTH - abs(offset.y)) * ONE // _WAKE_HALF_WIDTH
    return times(max(along, 0), max(across, 0))


@kernel
def surroundings(course: Course, terrain: Terrain, pose: Ints, station: int, wake: int) -> Surroundings:
    body = body_of(pose)
    front_left = _height(terrain, body, _HALF_BASE, HALF_TRACK)
    front_right = _height(terrain, body, _HALF_BASE, -HALF_TRACK)
    rear_left = _height(terrain, body, -_HALF_BASE, HALF_TRACK)
    rear_right = _height(terrain, body, -_HALF_BASE, -HALF_TRACK)
    rise = (front_left + front_right - rear_left - rear_right) * ONE // (4 * _HALF_BASE)
    bank = (front_left + rear_left - front_right - rear_right) * ONE // (4 * HALF_TRACK)
    around = _height(terrain, body, _DIP_REACH, 0) + _height(terrain, body, -_DIP_REACH, 0)
    dip = half(around - 2 * _height(terrain, body, 0, 0))

    place = locate(course.geometry, pose[X], pose[Y], station)
    to_wheels = times(HALF_TRACK, local(body.facing, tangent_at(course.geometry, place)).x)
    left = surface_at(course, place, to_wheels, 0)
    right = surface_at(course, place, -to_wheels, 0)
    kind = surface_at(course, place, 0, 1)
    return Surroundings(
        clamp(rise, ONE), clamp(bank, ONE), clamp(dip, ONE), half(left + right), left - right, kind, wake
    )


@kernel
def slip_of(motion: Vector) -> int:
    """About the angle from a car's nose to its course, from its velocity forward and to the left."""
    size = abs(motion.y) * ONE // (abs(motion.x) + abs(motion.y) + SLIP_CRAWL)
    return size if motion.y > 0 else -size


@kernel
def response(car: Network, seat: int, pose: Ints, pedals: Ints, lagged: Ints, around: Surroundings) -> Ints:
    """The network's RESULTS."""
    body = body_of(pose)
    motion = local(body.velocity, body.facing)
    moving = motion.x, motion.y, pose[SPIN], slip_of(motion)
    pressing = pedals[THROTTLE], pedals[BRAKE], pedals[STEER], lagged[THROTTLE], lagged[BRAKE], lagged[STEER]
    plain, image = both_ways(car, np.array((*moving, *pressing, *around[:], seat * ONE)))
    results = np.empty(len(_RESULT_SIGNS), np.int64)
    for index in range(len(results)):
        results[index] = half(plain[index] + _RESULT_SIGNS[index] * image[index])
    return results


@kernel
def _force(results: Ints) -> Force:
    return Force(results[0], results[1], results[2])


@kernel
def _retuned(
    car: Network, seat: int, pose: Ints, pedals: Ints, lagged: Ints, around: Surroundings, tuning: Tuning, fastest: int
) -> Force:
    """The force under changed rules."""
    plain = response(car, seat, pose, pedals, lagged, around)
    cornering = response(car, seat, slowed(pose, tuning.pace[seat]), pedals, lagged, around)
    rise, bank, dip, off_road, off_on_left, ground_kind, _ = around
    alone = response(
        car, seat, pose, pedals, lagged, Surroundings(rise, bank, dip, off_road, off_on_left, ground_kind, 0)
    )
    pedals = pedals.copy()
    lagged = lagged.copy()
    pedals[THROTTLE] = lagged[THROTTLE] = 0
    idling = response(car, seat, pose, pedals, lagged, around)[0]
    pedals[BRAKE] = lagged[BRAKE] = 0
    coasting = response(car, seat, pose, pedals, lagged, around)[0]
    forward = forward_speed(pose)
    tuned = retuned(_force(plain), idling, coasting, _force(cornering), tuning, seat, forward, fastest)
    tow = max(plain[0] - alone[0], 0)
    return Force(tuned.push + boosted(tow, tuning.slipstream[seat], forward, fastest), tuned.side, tuned.twist)


@kernel
def lag(lagged: Ints, pedals: Ints) -> None:
    for index in range(len(pedals)):
        lagged[index] += times(pedals[index] - lagged[index], LAG)


@kernel
def _settle(stance: Ints, around: Surroundings, lean: Ints, share: int) -> None:
    """Moves a stance, whose Z is counted from the ground, a share of the way to the ground's slope and the lean."""
    pitch = clamp(times(around.rise + lean[PITCH], TURN_PER_RADIAN), TILT_LIMIT)
    roll = clamp(times(around.bank + lean[ROLL], TURN_PER_RADIAN), TILT_LIMIT)
    stance[Z] = clamp(stance[Z] + times(lean[Z] - stance[Z], share), HEAVE_LIMIT)
    stance[PITCH] += times(pitch - stance[PITCH], share)
    stance[ROLL] += times(roll - stance[ROLL], share)


@kernel
def stance_at_rest(model: Model, seat: int, pose: Ints, station: int) -> Ints:
    idle = np.zeros(3, np.int64)
    around = surroundings(model.course, model.terrain, pose, station, 0)
    stance = np.zeros(3, np.int64)
    _settle(stance, around, response(model.car, seat, pose, idle, idle, around)[3:], ONE)
    stance[Z] += height_at(model.terrain, pose[X], pose[Y])
    return stance


@kernel
def advance(
    model: Model,
    poses: Ints,
    stances: Ints,
    lagged: Ints,
    stations: Ints,
    pedals: Ints,
    solid: Array,
    in_air: Array,
    tuning: Tuning,
    fastest: int,
) -> Ints:
    """Moves the first three on by a tick. Gives each car's station and distance past it."""
    seats = len(poses)
    for seat in range(seats):
        pose = poses[seat]
        wake = wake_of(pose, poses[1 - seat]) if seats == 2 and in_air[0] and in_air[1] else 0
        around = surroundings(model.course, model.terrain, pose, stations[seat], wake)
        results = response(model.car, seat, pose, pedals[seat], lagged[seat], around)
        force = _force(results)
        if tuning.grip[seat] != ONE or tuning.power[seat] != ONE or tuning.slipstream[seat] != ONE:
            force = _retuned(model.car, seat, pose, pedals[seat], lagged[seat], around, tuning, fastest)
        apply(pose, force, body_of(pose).facing, SPEED_LIMIT)
        if pedals[seat, THROTTLE] == 0 and pedals[seat, BRAKE] == 0:
            come_to_rest(pose)
        lag(lagged[seat], pedals[seat])
        stances[seat, Z] -= height_at(model.terrain, pose[X], pose[Y])
        _settle(stances[seat], around, results[3:], SETTLING)

    collide(model.blows, model.course.geometry, poses, stations, solid, tuning.bounce, SPEED_LIMIT)
    places = np.empty((seats, 2), np.int64)
    for seat in range(seats):
        place = move(model.course.geometry, poses[seat], stations[seat])
        places[seat, 0] = place.station
        places[seat, 1] = place.along
        stances[seat, Z] += height_at(model.terrain, poses[seat, X], poses[seat, Y])
    return places
