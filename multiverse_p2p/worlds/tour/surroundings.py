"""Channels of plain geometry for each cell: where its surface lies, how it faces, and what stands near it.

With them the network can place light and shade whose cause is off screen, or hidden behind a car.
"""

import math
from typing import NamedTuple

import numpy as np

from ...system.fixed import VX, VY, Array, Bytes, Ints
from ...system.inlining import inlined, u64
from ...system.jit import kernel
from ...system.lanes import (
    LANES,
    Lanes,
    gather,
    lane_numbers,
    least,
    load,
    most,
    narrow,
    passing,
    quotient,
    spread,
    store,
    where,
    wide,
    within,
)
from ...tracks.geometry import Geometry, locate_inlined
from ..parts.latents import CELL, COLUMNS, ROWS
from .camera import ABOVE_MM, FOCAL_PX, HORIZON_ROW, ONE_BITS, WIDTH, Camera
from .embedding import LEARNED_CHANNELS
from .raster import AT_ONE_MM, NUMBER_BITS, NUMBER_MASK, seen_lanes
from .scene.kinds import Kind
from .scene.mesh import NORMAL_BITS
from .white_box import SAMPLE_ROWS, Traffic, WhiteBox

(
    COLUMN,
    ROW,
    NEARNESS,
    RAISED,  # how much nearer the surface is than the ground behind it
    MIRRORED_NEARNESS,
    BY_A_POST,
    ACROSS_A_PATH,  # how far inside the wedge ahead of a car
    ALONG_A_PATH,  # and how close to that car
    ABOVE_GROUND,
    BEHIND_A_CAR,
    BY_A_CAR,
    EAST_OF_CAR,
    NORTH_OF_CAR,
    BY_A_WALL,
    EAST_OF_WALL,
    NORTH_OF_WALL,
    SQUARELY,  # how squarely the ray meets the surface
    BOUNCE_EAST,  # and which way it would bounce
    BOUNCE_NORTH,
    BOUNCE_UP,
    TRAIL_SPEED,  # how near the line is that a car is moving away along, times its speed
    TRAIL_OF_SLIDE,  # the same nearness, if that car's tyres slide
    TRAIL_OFF_ROAD,
    TRAIL_OF_BRAKING,
    GEOMETRY_END,
) = range(LEARNED_CHANNELS, LEARNED_CHANNELS + 25)
_DEPTH, _EAST, _NORTH = range(3)  # of each cell's surface, from the camera, in mm

_CELLS = ROWS * COLUMNS
_BEYOND_MM = 1 << 29  # no car is so far away, and differences still fit 32 bits
_HORIZON = HORIZON_ROW // CELL
_FARTHEST_MM = 200_000
_WALLS_WITHIN_MM = 45_000
# How far off each thing is still told of.
_POST_MM = 16_000
_PATH_MM = 46_000
_WAKE_MM = 9000
_CAR_MM = 3072
_WALL_MM = 2560
_CAR_HALF_LENGTH_MM, _CAR_HALF_WIDTH_MM = 2100, 930
_TRAIL_MM = 4096  # to either side
_TRAIL_MS = 350
_REAR_AXLE_MM = 1300
_SLIDING, _OFF_ROAD = Kind.TYRE_SLIDING - Kind.TYRE, Kind.TYRE_OFF_ROAD - Kind.TYRE
_LEAST_TRAIL_MM = 256
_RAY_BITS = 12
# Scales, as the bits that a shift takes off.
_CELL_BITS = 4  # from the sum of a cell's 16 pixels to their mean
_NEARNESS_BITS = 7  # from a key's nearness to a level
_RAISED_BITS = 5
_HEIGHT_BITS = 5  # from millimetres to a level
_WAKE_BITS = 6
_GAP_BITS = 4
_FADE_BITS = 10  # a car's channels fade out over its last 2^10 mm
_SHARE_BITS = 8  # a share of anything is in 256ths
_WALL_FADE_BITS = 6  # from millimetres to a share
_TRAIL_SPEED_BITS = 6
_RECIPROCAL_BITS = 40
_WHOLE = 1 << _SHARE_BITS
_CELL_SAMPLES = ((1, 1), (2, 2))  # rows and columns of the pixels whose faces stand for a cell's


class _Near(NamedTuple):
    lamps: Ints
    cars: Array
    poses: Ints
    geometry: Geometry


def _unit_ray(row: int, column: int) -> list[int]:
    """Through a cell's middle: right, up and ahead."""
    ray = CELL * column + CELL // 2 - WIDTH // 2, HORIZON_ROW - CELL * row - CELL // 2, FOCAL_PX
    length = math.isqrt(sum(part * part for part in ray) << (2 * _RAY_BITS))
    return [(part << (2 * _RAY_BITS)) // length for part in ray]


_RAYS = np.array([_unit_ray(row, column) for row in range(ROWS) for column in range(COLUMNS)], np.int16).T.copy()


@inlined
def _rough_length(x: Lanes, y: Lanes) -> Lanes:
    return most(abs(x), abs(y)) + ((least(abs(x), abs(y)) * 3) >> 3)


@inlined
def _dot(first: Lanes, second: Lanes, first_share: int, second_share: int) -> Lanes:
    """The shares are cosines or sines."""
    return narrow((wide(first) * wide(spread(first_share)) + wide(second) * wide(spread(second_share))) >> ONE_BITS)


@inlined
def _cell_sums(sums: Array, left: int) -> Lanes:
    """From one for each column of pixels."""
    first = CELL * (left + lane_numbers())
    return gather(sums, first) + gather(sums, first + 1) + gather(sums, first + 2) + gather(sums, first + 3)


@kernel
def _surfaces(keys: Array, mirror: Array, camera: Camera, points: Array, layers: Bytes) -> None:
    near_sums = np.empty(WIDTH, np.int32)
    mirrored_sums = np.empty(WIDTH, np.int32)
    for row in range(ROWS):
        for left in range(0, WIDTH, LANES):
            near = mirrored = spread(0)
            for pixel_row in range(CELL * row, CELL * row + CELL):
                near = near + (load(keys, (SAMPLE_ROWS * pixel_row + 1 + pixel_row % 2, left)) >> NUMBER_BITS)
                mirrored = mirrored + (load(mirror, (pixel_row, left)) >> NUMBER_BITS)
            store(near_sums, (left,), near)
            store(mirrored_sums, (left,), mirrored)
        rows_down = CELL * (row - _HORIZON) + CELL // 2
        ground = (AT_ONE_MM // (FOCAL_PX * ABOVE_MM) * max(rows_down, 0)) >> NUMBER_BITS
        for left in range(0, COLUMNS, LANES):
            cell = COLUMNS * row + left
            column = left + lane_numbers()
            near = _cell_sums(near_sums, left)
            mirrored = _cell_sums(mirrored_sums, left)
            ahead = quotient(AT_ONE_MM >> (NUMBER_BITS - _CELL_BITS), most(near, 1))
            right = quotient(wide(ahead) * (CELL * column + CELL // 2 - WIDTH // 2), FOCAL_PX)
            east = (wide(ahead) * camera.cos + right * camera.sin) >> ONE_BITS
            north = (wide(ahead) * camera.sin - right * camera.cos) >> ONE_BITS
            store(points, (_DEPTH, cell), ahead)
            store(points, (_EAST, cell), within(east, -_BEYOND_MM, _BEYOND_MM))
            store(points, (_NORTH, cell), within(north, -_BEYOND_MM, _BEYOND_MM))
            raised = ((near >> _CELL_BITS) - ground) >> _RAISED_BITS
            height = (ABOVE_MM - quotient(wide(ahead) * rows_down, FOCAL_PX)) >> _HEIGHT_BITS
            store(layers, (COLUMN, cell), 4 * column + 2)
            store(layers, (ROW, cell), spread(5 * row + 10))
            store(layers, (NEARNESS, cell), least(near >> (_CELL_BITS + _NEARNESS_BITS), 255))
            store(layers, (RAISED, cell), 64 + within(raised, 0, 191))
            store(layers, (MIRRORED_NEARNESS, cell), 64 + least(mirrored >> (_CELL_BITS + _NEARNESS_BITS), 191))
            store(layers, (ABOVE_GROUND, cell), 128 + within(height, 0, 127))


@kernel
def _posts(points: Array, camera: Camera, lamps: Ints, layers: Bytes) -> None:
    in_view = np.empty((len(lamps), 2), np.int64)
    count = 0
    for lamp in range(len(lamps)):
        east = in_view[count, 0] = lamps[lamp, 0] - camera.x
        north = in_view[count, 1] = lamps[lamp, 1] - camera.y
        ahead = (east * camera.cos + north * camera.sin) >> ONE_BITS
        right = (east * camera.sin - north * camera.cos) >> ONE_BITS
        if ahead < _FARTHEST_MM + _POST_MM and (abs(right) - _POST_MM * 5 // 4) * FOCAL_PX < ahead * (WIDTH // 2):
            count += 1
    for cell in range(0, _CELLS, LANES):
        square = spread(_POST_MM**2)
        for lamp in range(count):
            eastward = least(abs(load(points, (_EAST, cell)) - in_view[lamp, 0]), _POST_MM)
            northward = least(abs(load(points, (_NORTH, cell)) - in_view[lamp, 1]), _POST_MM)
            square = least(square, eastward * eastward + northward * northward)
        square = where(load(points, (_DEPTH, cell)) < _FARTHEST_MM, square, _POST_MM**2)
        store(layers, (BY_A_POST, cell), 255 - quotient(wide(square) * 191, _POST_MM**2))


@inlined
def _path(along: Lanes, left: Lanes) -> tuple[Lanes, Lanes]:
    """How far inside the wedge ahead of a car, and how close to that car."""
    ahead = within(along, 0, _PATH_MM)
    half_width = 1000 + quotient(ahead * 2, 5)
    inside = most(half_width - abs(left), 0)
    across = least(quotient(inside * 191, half_width), most(ahead - 1500, 0) >> 4)
    close = least(quotient((_PATH_MM - ahead) * 191, _PATH_MM), 3 * across)
    return least(across, 3 * close), close


@kernel
def _cars(points: Array, camera: Camera, cars: Array, layers: Bytes) -> None:
    for cell in range(0, _CELLS, LANES):
        across_path = along_path = wake = gap_east = gap_north = spread(0)
        gap = spread(_CAR_MM)
        in_reach = load(points, (_DEPTH, cell)) < _FARTHEST_MM
        for seat in range(len(cars) if passing(in_reach) else 0):
            car = cars[seat]
            east = where(in_reach, load(points, (_EAST, cell)) + (camera.x - car.x), 2 * _PATH_MM)
            north = load(points, (_NORTH, cell)) + (camera.y - car.y)
            east = within(east, -2 * _PATH_MM, 2 * _PATH_MM)  # from there on, nothing is told
            north = within(north, -2 * _PATH_MM, 2 * _PATH_MM)
            along = _dot(east, north, car.cos, car.sin)
            left = _dot(north, east, car.cos, -car.sin)
            across, close = _path(along, left)
            across_path = most(across_path, across)
            along_path = most(along_path, close)
            wake = most(wake, least(_WAKE_MM + along - 3 * abs(left), -3 * along))
            past_end = along - within(along, -_CAR_HALF_LENGTH_MM, _CAR_HALF_LENGTH_MM)
            past_side = left - within(left, -_CAR_HALF_WIDTH_MM, _CAR_HALF_WIDTH_MM)
            distance = _rough_length(past_end, past_side)
            nearer = distance < gap
            gap = least(distance, gap)
            gap_east = where(nearer, (past_end * car.cos - past_side * car.sin) >> ONE_BITS, gap_east)
            gap_north = where(nearer, (past_end * car.sin + past_side * car.cos) >> ONE_BITS, gap_north)
        fade = least(_CAR_MM - gap, 1 << _FADE_BITS)
        store(layers, (ACROSS_A_PATH, cell), 64 + across_path)
        store(layers, (ALONG_A_PATH, cell), 64 + along_path)
        store(layers, (BEHIND_A_CAR, cell), 128 + least(wake >> _WAKE_BITS, 127))
        store(layers, (BY_A_CAR, cell), 128 + quotient((_CAR_MM - gap) * 127, _CAR_MM))
        store(layers, (EAST_OF_CAR, cell), 128 + within((gap_east * fade) >> (_FADE_BITS + _GAP_BITS), -127, 127))
        store(layers, (NORTH_OF_CAR, cell), 128 + within((gap_north * fade) >> (_FADE_BITS + _GAP_BITS), -127, 127))


@kernel
def _walls(points: Array, camera: Camera, geometry: Geometry, own_station: int, layers: Bytes) -> None:
    """Only the walls of the stretch that the car is on."""
    for row in range(ROWS):
        station = own_station
        for cell in range(COLUMNS * row, COLUMNS * (row + 1)):
            close = east = north = 0
            nearness = min((_WALLS_WITHIN_MM - points[_DEPTH, cell]) >> _WALL_FADE_BITS, _WHOLE)
            if nearness > 0 and row >= _HORIZON:
                x = ((camera.x + points[_EAST, cell]) << ONE_BITS) // 1000
                y = ((camera.y + points[_NORTH, cell]) << ONE_BITS) // 1000
                place = locate_inlined(geometry, x, y, station)
                station = place.station
                # How far left of the nearer wall's middle the point lies.
                if place.left > 0:
                    left = (((place.left - geometry.wall_left[station]) * 1000) >> ONE_BITS) - 250
                else:
                    left = (((place.left + geometry.wall_right[station]) * 1000) >> ONE_BITS) + 250
                close = (max(_WALL_MM - abs(left), 0) * 127 // _WALL_MM * nearness) >> _SHARE_BITS
                side = max(-_WHOLE, min(left, _WHOLE)) * close
                east = (-side * geometry.sin[station]) >> (ONE_BITS + _SHARE_BITS)
                north = (side * geometry.cos[station]) >> (ONE_BITS + _SHARE_BITS)
            layers[BY_A_WALL, cell] = 128 + close
            layers[EAST_OF_WALL, cell] = 128 + east
            layers[NORTH_OF_WALL, cell] = 128 + north


@kernel
def _bounces(keys: Array, faces: Ints, camera: Camera, rays: Array, layers: Bytes) -> None:
    to_byte = _RAY_BITS - 6 + 1  # a unit is 64 levels, and two samples are summed
    for cell in range(0, _CELLS, LANES):
        right = load(rays, (0, cell))
        up = load(rays, (1, cell))
        ahead = load(rays, (2, cell))
        east = (ahead * camera.cos + right * camera.sin) >> ONE_BITS
        north = (ahead * camera.sin - right * camera.cos) >> ONE_BITS
        squarely = bounce_east = bounce_north = bounce_up = spread(0)
        for down, across in _CELL_SAMPLES:
            sample_row = SAMPLE_ROWS * (CELL * (cell // COLUMNS) + down) + 1
            key = gather(keys, WIDTH * sample_row + CELL * (cell % COLUMNS + lane_numbers()) + across)
            _, x, y, z = seen_lanes(faces, key & NUMBER_MASK)
            facing = most(-(east * x + north * y + up * z) >> NORMAL_BITS, 0)
            squarely = squarely + facing
            bounce_east = bounce_east + east + ((facing * x) >> (NORMAL_BITS - 1))
            bounce_north = bounce_north + north + ((facing * y) >> (NORMAL_BITS - 1))
            bounce_up = bounce_up + up + ((facing * z) >> (NORMAL_BITS - 1))
        store(layers, (SQUARELY, cell), 96 + (squarely >> (to_byte - 1)))
        store(layers, (BOUNCE_EAST, cell), 128 + (bounce_east >> to_byte))
        store(layers, (BOUNCE_NORTH, cell), 128 + (bounce_north >> to_byte))
        store(layers, (BOUNCE_UP, cell), 128 + (bounce_up >> to_byte))


@inlined
def _raise_to(layers: Bytes, channel: int, cell: int, levels: Lanes) -> None:
    store(layers, (channel, cell), most(load(layers, (channel, cell)), levels))


@kernel
def _trails(points: Array, camera: Camera, cars: Array, poses: Ints, layers: Bytes) -> None:
    """A trail is a straight line back from the rear axle, by this tick's velocity. It knows nothing of the past."""
    for channel in range(TRAIL_SPEED, TRAIL_OF_BRAKING + 1):
        for cell in range(0, _CELLS, LANES):
            store(layers, (channel, cell), spread(128))
    for seat in range(len(poses)):
        car = cars[seat]
        axle_x = car.x - ((_REAR_AXLE_MM * car.cos) >> ONE_BITS) - camera.x
        axle_y = car.y - ((_REAR_AXLE_MM * car.sin) >> ONE_BITS) - camera.y
        back_east = (-poses[seat, VX] * _TRAIL_MS) >> ONE_BITS
        back_north = (-poses[seat, VY] * _TRAIL_MS) >> ONE_BITS
        per_square = (1 << _RECIPROCAL_BITS) // (back_east * back_east + back_north * back_north + _LEAST_TRAIL_MM**2)
        length = _rough_length(spread(back_east), spread(back_north))[0]
        speed = min(length >> _TRAIL_SPEED_BITS, _WHOLE)
        for cell in range(0, _CELLS, LANES):
            east = load(points, (_EAST, cell)) - axle_x
            north = load(points, (_NORTH, cell)) - axle_y
            in_reach = most(abs(east), abs(north)) <= length + _TRAIL_MM
            if not passing(in_reach):
                continue
            along = (wide(east) * back_east + wide(north) * back_north) * per_square
            share = narrow(within(along >> (_RECIPROCAL_BITS - _SHARE_BITS), 0, _WHOLE))
            nearest_east = (back_east * share) >> _SHARE_BITS
            nearest_north = (back_north * share) >> _SHARE_BITS
            aside = where(in_reach, _rough_length(east - nearest_east, north - nearest_north), _TRAIL_MM)
            close = quotient(most(_TRAIL_MM - 1 - aside, 0) * (384 - share), 384 * _TRAIL_MM // 128)
            _raise_to(layers, TRAIL_SPEED, cell, 128 + ((close * speed) >> _SHARE_BITS))
            if car.tyres == _SLIDING:
                _raise_to(layers, TRAIL_OF_SLIDE, cell, 128 + close)
            if car.tyres == _OFF_ROAD:
                _raise_to(layers, TRAIL_OFF_ROAD, cell, 128 + close)
            if car.brake:
                _raise_to(layers, TRAIL_OF_BRAKING, cell, 128 + close)


@kernel
def _interleave(layers: Bytes, words: Array) -> None:
    """`words` is (cells, channels / 4): the planes, four bytes at a time."""
    for cell in range(0, _CELLS, LANES):
        for first in range(LEARNED_CHANNELS, GEOMETRY_END, 4):
            four = spread(0)
            for byte in range(4):
                four |= load(layers, (first + byte, cell)) << (8 * byte)
            for lane in range(LANES):
                words[cell + lane, u64(first // 4)] = four[lane]


@kernel
def _surround(
    keys: Array, mirror: Array, faces: Ints, camera: Camera, near: _Near, station: int, rays: Array, words: Array
) -> None:
    points = np.empty((3, _CELLS), np.int32)
    layers = np.empty((GEOMETRY_END, _CELLS), np.uint8)  # by channel; the first ones go unused
    _surfaces(keys, mirror, camera, points, layers)
    _posts(points, camera, near.lamps, layers)
    _cars(points, camera, near.cars, layers)
    _walls(points, camera, near.geometry, station, layers)
    _bounces(keys, faces, camera, rays, layers)
    _trails(points, camera, near.cars, near.poses, layers)
    _interleave(layers, words)


def surroundings(traffic: Traffic, box: WhiteBox, planes: Bytes) -> None:
    """Fills the channels from LEARNED_CHANNELS to GEOMETRY_END of one view's planes."""
    near = _Near(traffic.scene.lamps, traffic.cars, traffic.poses, traffic.geometry)
    words = planes.view(np.uint32).reshape(_CELLS, -1)
    _surround(box.keys, box.mirror, box.face_numbers, box.camera, near, int(traffic.stations[box.seat]), _RAYS, words)
