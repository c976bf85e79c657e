"""The chase camera: a learned linear function of a car's recent poses, and of the ground under the eye.

A body is a car's x, y and z in 1 / ONE m, and its yaw, pitch and roll in 1 / TURN. All else here is metres, seconds
and radians, in 1 / ONE.
"""

from typing import NamedTuple

import numpy as np

from ...system.fixed import ONE, TICK_RATE, TURN, TURN_PER_RADIAN, Array, Ints
from ...system.jit import kernel
from ..parts.vectors import Vector, clamp, direction, length, local, rotated, times, unit
from .memory.placing import FIRST_CAR, OPAQUE, PLACING, SCENERY, SKY
from .terrain import Terrain, between_corners

X, Y, Z, YAW, PITCH, ROLL = range(6)

# What the camera reads. The first TRAIL of them are kept from tick to tick.
FEATURES = (
    *("quickest lag", "quick lag", "slow lag", "slowest lag"),  # how far four smoothed headings trail the car's
    *("height lag", "smooth pitch", "smooth roll", "smooth speed", "speed", "slip"),
    *("pitch", "roll", "one", "second seat"),
    *("east", "north", "second east", "second north"),  # of the boom, for a log whose point is not the one followed
    "rise",  # of the ground under the eye, above the car
)
HEIGHT_LAG, SMOOTH_PITCH, SMOOTH_ROLL, SMOOTH_SPEED, SPEED, SLIP, TRAIL = range(4, 11)
CONSTANT, SECOND_SEAT, EAST, RISE = map(FEATURES.index, ("one", "second seat", "east", "rise"))
TRAIL_LIMIT = 8 * ONE
_LAG_KEPT = (ONE * 2 // 5, ONE * 13 // 20, ONE * 4 // 5, ONE * 23 // 25)  # over one tick
_SMOOTH_KEPT = ONE * 17 // 20
_SPEED_UNIT = 32  # m/s

# What it gives, which is called a shot. The boom runs level from the car to the eye, and the view is along it.
# The tilt is a slope, and a zoom of one is a focal length of 256 pixels.
SWING, BACK, LEFT, UP, TILT, LEAN, ZOOM = range(7)
SHOT = 7
_LEAST = (-8 * ONE, -40 * ONE, -40 * ONE, -40 * ONE, -4 * ONE, -2 * ONE, ONE // 4)
_MOST = (8 * ONE, 40 * ONE, 40 * ONE, 40 * ONE, 4 * ONE, 2 * ONE, 6 * ONE)
_CAR_RANGE = 600 * ONE


class Camera(NamedTuple):
    weights: Ints  # (SHOT, FEATURES)
    floor: Terrain  # what the eye rides over, which may differ from what the cars do
    sky_zoom: int  # times the zoom of all else, since a game may draw its sky through another lens


@kernel
def _radians(turns: int) -> int:
    """The shorter way round."""
    return (((turns + TURN // 2) & (TURN - 1)) - TURN // 2) * ONE // TURN_PER_RADIAN


@kernel
def _turns(radians: int) -> int:
    return (radians * TURN_PER_RADIAN) >> 16


@kernel
def followed(trail: Ints, before: Ints, body: Ints, cut: bool) -> Ints:
    """The trail one tick later. After a cut it is that of a car which has long stood there."""
    after = np.zeros(TRAIL, np.int64)
    after[SMOOTH_PITCH] = _radians(body[PITCH])
    after[SMOOTH_ROLL] = _radians(body[ROLL])
    if cut:
        return after
    turned = _radians(body[YAW] - before[YAW])
    for lag in range(len(_LAG_KEPT)):
        after[lag] = times(trail[lag] - turned, _LAG_KEPT[lag])
    after[HEIGHT_LAG] = times(trail[HEIGHT_LAG] - clamp(body[Z] - before[Z], TRAIL_LIMIT), _SMOOTH_KEPT)
    moved = Vector(clamp(body[X] - before[X], TRAIL_LIMIT), clamp(body[Y] - before[Y], TRAIL_LIMIT))
    after[SPEED] = length(moved) * TICK_RATE // _SPEED_UNIT
    after[SLIP] = local(moved, direction(body[YAW])).y * ONE // (length(moved) + ONE // 4)
    after[SMOOTH_SPEED] = after[SPEED]
    for smooth in range(SMOOTH_PITCH, SPEED):
        after[smooth] += times(trail[smooth] - after[smooth], _SMOOTH_KEPT)
    for feature in range(TRAIL):
        after[feature] = clamp(after[feature], TRAIL_LIMIT)
    return after


@kernel
def _output(camera: Camera, features: Ints, output: int) -> int:
    total = 0
    for feature in range(len(FEATURES)):
        total += camera.weights[output, feature] * features[feature]
    return min(max(total >> 16, _LEAST[output]), _MOST[output])


@kernel
def boom_of(body: Ints, shot: Ints) -> Vector:
    return direction(body[YAW] + _turns(shot[SWING]))


@kernel
def eye_of(terrain: Terrain, body: Ints, shot: Ints) -> tuple[int, int, int]:
    """From the terrain's corner."""
    aside = rotated(Vector(-shot[BACK], shot[LEFT]), boom_of(body, shot))
    return body[X] - terrain.west + aside.x, body[Y] - terrain.south + aside.y, body[Z] - terrain.base + shot[UP]


@kernel
def shoot(camera: Camera, trail: Ints, body: Ints, seat: int) -> tuple[Ints, Ints]:
    """The shot, and the features that it came from. A feature that needs an output counts only for later ones."""
    features = np.zeros(len(FEATURES), np.int64)
    shot = np.zeros(SHOT, np.int64)
    for feature in range(TRAIL):
        features[feature] = trail[feature]
    features[TRAIL] = _radians(body[PITCH])
    features[TRAIL + 1] = _radians(body[ROLL])
    features[CONSTANT] = ONE
    features[SECOND_SEAT] = seat * ONE
    shot[SWING] = _output(camera, features, SWING)
    boom = boom_of(body, shot)
    features[EAST] = boom.x
    features[EAST + 1] = boom.y
    features[EAST + 2] = seat * boom.x
    features[EAST + 3] = seat * boom.y
    for output in range(BACK, UP):
        shot[output] = _output(camera, features, output)
    east, north, car_height = eye_of(camera.floor, body, shot)
    features[RISE] = clamp(between_corners(camera.floor.heights, east, north) - car_height, TRAIL_LIMIT)
    for output in range(UP, SHOT):
        shot[output] = _output(camera, features, output)
    return shot, features


@kernel
def _axes(heading: Vector, pitch: Vector, roll: Vector) -> Ints:
    """Rows for forward, left and up."""
    axes = np.empty((3, 3), np.int64)
    level_left = -heading.y, heading.x, 0
    level_up = -times(heading.x, pitch.y), -times(heading.y, pitch.y), pitch.x
    forward = times(heading.x, pitch.x), times(heading.y, pitch.x), pitch.y
    for axis in range(3):
        axes[0, axis] = forward[axis]
        axes[1, axis] = times(level_left[axis], roll.x) + times(level_up[axis], roll.y)
        axes[2, axis] = times(level_up[axis], roll.x) - times(level_left[axis], roll.y)
    return axes


@kernel
def _along(axis: Ints, vector: Ints) -> int:
    return (axis[0] * vector[0] + axis[1] * vector[1] + axis[2] * vector[2] + ONE // 2) >> 16


@kernel
def placings_of(camera: Camera, body: Ints, shot: Ints, cars: Ints, models: Ints) -> Array:
    """The scenery, the sky, and then each of `cars`, which are bodies. `models` says whose blobs each is drawn with."""
    placings = np.zeros(FIRST_CAR + len(cars), PLACING)
    view = _axes(boom_of(body, shot), unit(Vector(ONE, shot[TILT])), direction(_turns(shot[LEAN])))
    eye = eye_of(camera.floor, body, shot)
    corner = camera.floor.west, camera.floor.south, camera.floor.base
    for number in range(len(placings)):
        placing = placings[number]
        placing["group"] = number
        placing["focal"] = times(shot[ZOOM], camera.sky_zoom) if number == SKY else shot[ZOOM]
        placing["opacity"] = OPAQUE
        for axis in range(3):
            placing["rotation"][0, axis] = -view[1, axis]
            placing["rotation"][1, axis] = -view[2, axis]
            placing["rotation"][2, axis] = view[0, axis]
            placing["eye"][axis] = 0 if number == SKY else eye[axis]
    scenery = placings[SCENERY]
    offset = np.empty(3, np.int64)
    for car in range(len(cars)):
        placing = placings[FIRST_CAR + car]
        placing["group"] = FIRST_CAR + models[car]
        axes = _axes(direction(cars[car, YAW]), direction(cars[car, PITCH]), direction(cars[car, ROLL]))
        for axis in range(3):
            offset[axis] = clamp(eye[axis] + corner[axis] - cars[car, axis], _CAR_RANGE)
            if abs(offset[axis]) == _CAR_RANGE:
                placing["opacity"] = 0
        for axis in range(3):
            placing["eye"][axis] = _along(axes[axis], offset)
            for side in range(3):
                placing["rotation"][side, axis] = _along(scenery["rotation"][side], axes[axis])
    return placings
