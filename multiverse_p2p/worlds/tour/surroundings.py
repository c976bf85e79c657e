"""Channels of plain geometry for each cell: where its surface lies, how it faces, and what stands near it.

With them the network can place light and shade whose cause is off screen, or hidden behind a car.
"""

import math

import numpy as np

from ...system.fixed import VX, VY, Array, Bytes, Ints
from ...system.jit import kernel
from ...tracks.geometry import Geometry, locate
from ..parts.latents import CELL, COLUMNS, ROWS
from .camera import ABOVE_MM, FOCAL_PX, HORIZON_ROW, ONE_BITS, WIDTH, Camera
from .embedding import LEARNED_CHANNELS
from .raster import AT_ONE_MM, NUMBER_BITS, NUMBER_MASK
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


def _unit_ray(row: int, column: int) -> list[int]:
    """Through a cell's middle: right, up and ahead."""
    ray = CELL * column + CELL // 2 - WIDTH // 2, HORIZON_ROW - CELL * row - CELL // 2, FOCAL_PX
    length = math.isqrt(sum(part * part for part in ray) << (2 * _RAY_BITS))
    return [(part << (2 * _RAY_BITS)) // length for part in ray]


_RAYS = np.array([[_unit_ray(row, column) for column in range(COLUMNS)] for row in range(ROWS)], np.int16)


@kernel
def _rough_length(x: int, y: int) -> int:
    return max(abs(x), abs(y)) + min(abs(x), abs(y)) * 3 // 8


@kernel
def _surfaces(keys: Array, mirror: Array, camera: Camera, planes: Bytes) -> Ints:
    """Returns each cell's depth, and its surface's place on the map."""
    points = np.empty((ROWS, COLUMNS, 3), np.int64)
    sums = np.empty((2, WIDTH), np.int32)
    for row in range(ROWS):
        sums[:] = 0
        for pixel_row in range(CELL * row, CELL * row + CELL):
            samples = keys[SAMPLE_ROWS * pixel_row + 1 + pixel_row % 2]
            mirrored_samples = mirror[pixel_row]
            for x in range(WIDTH):
                sums[0, x] += samples[x] >> NUMBER_BITS
                sums[1, x] += mirrored_samples[x] >> NUMBER_BITS
        rows_down = CELL * (row - _HORIZON) + CELL // 2
        ground = (AT_ONE_MM // (FOCAL_PX * ABOVE_MM) * max(rows_down, 0)) >> NUMBER_BITS
        for column in range(COLUMNS):
            near = mirrored = 0
            for x in range(CELL * column, CELL * column + CELL):
                near += int(sums[0, x])
                mirrored += sums[1, x]
            ahead = (AT_ONE_MM >> (NUMBER_BITS - _CELL_BITS)) // max(near, 1)
            right = ahead * (CELL * column + CELL // 2 - WIDTH // 2) // FOCAL_PX
            points[row, column, 0] = ahead
            points[row, column, 1] = camera.x + ((ahead * camera.cos + right * camera.sin) >> ONE_BITS)
            points[row, column, 2] = camera.y + ((ahead * camera.sin - right * camera.cos) >> ONE_BITS)
            raised = ((near >> _CELL_BITS) - ground) >> _RAISED_BITS
            height = (ABOVE_MM - ahead * rows_down // FOCAL_PX) >> _HEIGHT_BITS
            planes[row, column, COLUMN] = 4 * column + 2
            planes[row, column, ROW] = 5 * row + 10
            planes[row, column, NEARNESS] = min(near >> (_CELL_BITS + _NEARNESS_BITS), 255)
            planes[row, column, RAISED] = 64 + max(0, min(raised, 191))
            planes[row, column, MIRRORED_NEARNESS] = 64 + min(mirrored >> (_CELL_BITS + _NEARNESS_BITS), 191)
            planes[row, column, ABOVE_GROUND] = 128 + max(0, min(height, 127))
    return points


@kernel
def _posts(points: Ints, camera: Camera, lamps: Ints, planes: Bytes) -> None:
    in_view = np.empty_like(lamps)
    count = 0
    for lamp in range(len(lamps)):
        east = lamps[lamp, 0] - camera.x
        north = lamps[lamp, 1] - camera.y
        ahead = (east * camera.cos + north * camera.sin) >> ONE_BITS
        right = (east * camera.sin - north * camera.cos) >> ONE_BITS
        if ahead < _FARTHEST_MM + _POST_MM and (abs(right) - _POST_MM * 5 // 4) * FOCAL_PX < ahead * (WIDTH // 2):
            in_view[count] = lamps[lamp]
            count += 1
    for row in range(ROWS):
        for column in range(COLUMNS):
            square = _POST_MM**2
            if points[row, column, 0] < _FARTHEST_MM:
                for lamp in range(count):
                    east = points[row, column, 1] - in_view[lamp, 0]
                    north = points[row, column, 2] - in_view[lamp, 1]
                    square = min(square, east * east + north * north)
            planes[row, column, BY_A_POST] = 255 - square * 191 // _POST_MM**2


@kernel
def _cars(points: Ints, cars: Array, planes: Bytes) -> None:
    for row in range(ROWS):
        for column in range(COLUMNS):
            across_path = along_path = wake = gap_east = gap_north = 0
            gap = _CAR_MM
            for seat in range(len(cars) if points[row, column, 0] < _FARTHEST_MM else 0):
                car = cars[seat]
                east = points[row, column, 1] - car.x
                north = points[row, column, 2] - car.y
                along = (east * car.cos + north * car.sin) >> ONE_BITS
                left = (north * car.cos - east * car.sin) >> ONE_BITS
                half_width = 1000 + along * 2 // 5
                if 1500 < along < _PATH_MM and abs(left) < half_width:
                    across = min((half_width - abs(left)) * 191 // half_width, (along - 1500) // 16)
                    close = min((_PATH_MM - along) * 191 // _PATH_MM, 3 * across)
                    across_path = max(across_path, min(across, 3 * close))
                    along_path = max(along_path, close)
                if along < 0:
                    wake = max(wake, min(_WAKE_MM + along - 3 * abs(left), -3 * along))
                past_end = along - max(-_CAR_HALF_LENGTH_MM, min(along, _CAR_HALF_LENGTH_MM))
                past_side = left - max(-_CAR_HALF_WIDTH_MM, min(left, _CAR_HALF_WIDTH_MM))
                distance = _rough_length(past_end, past_side)
                if distance < gap:
                    gap = distance
                    gap_east = (past_end * car.cos - past_side * car.sin) >> ONE_BITS
                    gap_north = (past_end * car.sin + past_side * car.cos) >> ONE_BITS
            fade = min(_CAR_MM - gap, 1 << _FADE_BITS)
            planes[row, column, ACROSS_A_PATH] = 64 + across_path
            planes[row, column, ALONG_A_PATH] = 64 + along_path
            planes[row, column, BEHIND_A_CAR] = 128 + min(wake >> _WAKE_BITS, 127)
            planes[row, column, BY_A_CAR] = 128 + (_CAR_MM - gap) * 127 // _CAR_MM
            faded_east = (gap_east * fade) >> (_FADE_BITS + _GAP_BITS)
            faded_north = (gap_north * fade) >> (_FADE_BITS + _GAP_BITS)
            planes[row, column, EAST_OF_CAR] = 128 + max(-127, min(faded_east, 127))
            planes[row, column, NORTH_OF_CAR] = 128 + max(-127, min(faded_north, 127))


@kernel
def _walls(points: Ints, geometry: Geometry, own_station: int, planes: Bytes) -> None:
    """Only the walls of the stretch that the car is on."""
    for row in range(ROWS):
        station = own_station
        for column in range(COLUMNS):
            close = east = north = 0
            nearness = min((_WALLS_WITHIN_MM - points[row, column, 0]) >> _WALL_FADE_BITS, _WHOLE)
            if nearness > 0 and row >= _HORIZON:
                x = (points[row, column, 1] << ONE_BITS) // 1000
                y = (points[row, column, 2] << ONE_BITS) // 1000
                place = locate(geometry, x, y, station)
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
            planes[row, column, BY_A_WALL] = 128 + close
            planes[row, column, EAST_OF_WALL] = 128 + east
            planes[row, column, NORTH_OF_WALL] = 128 + north


@kernel
def _bounces(keys: Array, faces: Array, camera: Camera, rays: Array, planes: Bytes) -> None:
    to_byte = _RAY_BITS - 6 + 1  # a unit is 64 levels, and two samples are summed
    for row in range(ROWS):
        for column in range(COLUMNS):
            right = np.int64(rays[row, column, 0])
            up = np.int64(rays[row, column, 1])
            ahead = np.int64(rays[row, column, 2])
            east = (ahead * camera.cos + right * camera.sin) >> ONE_BITS
            north = (ahead * camera.sin - right * camera.cos) >> ONE_BITS
            squarely = bounce_east = bounce_north = bounce_up = 0
            for down, across in _CELL_SAMPLES:
                key = keys[SAMPLE_ROWS * (CELL * row + down) + 1, CELL * column + across]
                face = faces[np.uint64(key & NUMBER_MASK)]
                facing = max(-(east * face.normal_x + north * face.normal_y + up * face.normal_z) >> NORMAL_BITS, 0)
                squarely += facing
                bounce_east += east + ((facing * face.normal_x) >> (NORMAL_BITS - 1))
                bounce_north += north + ((facing * face.normal_y) >> (NORMAL_BITS - 1))
                bounce_up += up + ((facing * face.normal_z) >> (NORMAL_BITS - 1))
            planes[row, column, SQUARELY] = 96 + (squarely >> (to_byte - 1))
            planes[row, column, BOUNCE_EAST] = 128 + (bounce_east >> to_byte)
            planes[row, column, BOUNCE_NORTH] = 128 + (bounce_north >> to_byte)
            planes[row, column, BOUNCE_UP] = 128 + (bounce_up >> to_byte)


@kernel
def _trails(points: Ints, cars: Array, poses: Ints, planes: Bytes) -> None:
    """A trail is a straight line back from the rear axle, by this tick's velocity. It knows nothing of the past."""
    for row in range(ROWS):
        for column in range(COLUMNS):
            for channel in range(TRAIL_SPEED, TRAIL_OF_BRAKING + 1):
                planes[row, column, channel] = 128
    for seat in range(len(poses)):
        car = cars[seat]
        axle_x = car.x - ((_REAR_AXLE_MM * car.cos) >> ONE_BITS)
        axle_y = car.y - ((_REAR_AXLE_MM * car.sin) >> ONE_BITS)
        back_east = (-poses[seat, VX] * _TRAIL_MS) >> ONE_BITS
        back_north = (-poses[seat, VY] * _TRAIL_MS) >> ONE_BITS
        per_square = (1 << _RECIPROCAL_BITS) // (back_east * back_east + back_north * back_north + _LEAST_TRAIL_MM**2)
        length = _rough_length(back_east, back_north)
        speed = min(length >> _TRAIL_SPEED_BITS, _WHOLE)
        for row in range(ROWS):
            for column in range(COLUMNS):
                east = points[row, column, 1] - axle_x
                north = points[row, column, 2] - axle_y
                if max(abs(east), abs(north)) > length + _TRAIL_MM:
                    continue
                along = (east * back_east + north * back_north) * per_square
                share = max(0, min(along >> (_RECIPROCAL_BITS - _SHARE_BITS), _WHOLE))
                nearest_east = (back_east * share) >> _SHARE_BITS
                nearest_north = (back_north * share) >> _SHARE_BITS
                aside = _rough_length(east - nearest_east, north - nearest_north)
                close = max(_TRAIL_MM - 1 - aside, 0) * (384 - share) // (384 * _TRAIL_MM // 128)
                cell = planes[row, column]
                cell[TRAIL_SPEED] = max(cell[TRAIL_SPEED], 128 + ((close * speed) >> _SHARE_BITS))
                if car.tyres == _SLIDING:
                    cell[TRAIL_OF_SLIDE] = max(cell[TRAIL_OF_SLIDE], 128 + close)
                if car.tyres == _OFF_ROAD:
                    cell[TRAIL_OFF_ROAD] = max(cell[TRAIL_OFF_ROAD], 128 + close)
                if car.brake:
                    cell[TRAIL_OF_BRAKING] = max(cell[TRAIL_OF_BRAKING], 128 + close)


def surroundings(traffic: Traffic, box: WhiteBox, planes: Bytes) -> None:
    """Fills the channels from LEARNED_CHANNELS to GEOMETRY_END of one view's planes."""
    points = _surfaces(box.keys, box.mirror, box.camera, planes)
    _posts(points, box.camera, traffic.scene.lamps, planes)
    _cars(points, traffic.cars, planes)
    _walls(points, traffic.geometry, int(traffic.stations[box.seat]), planes)
    _bounces(box.keys, box.faces, box.camera, _RAYS, planes)
    _trails(points, traffic.cars, traffic.poses, planes)
