"""Looks up the detail map for one view, front to back, a column of pixels at a time.

Training passes a tape, which gets a row for every sample: pixel, corner, the two strides, the two
fractions, the light that reached it, and its depth.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from ....system.fixed import Array, Floats
from ....system.jit import cached_njit
from ..camera import ABOVE_M, FOCAL_PX, HORIZON_ROW
from .layout import (
    CLEAR,
    FIELD,
    LEVELS,
    OPAQUE,
    PANEL_TEXELS_PER_M,
    ROAD,
    ROAD_ACROSS_PER_M,
    ROAD_ALONG_PER_M,
    ROAD_HALF_M,
    ROAD_MIDDLE,
    SCALE,
    SHARP_HEIGHT,
    SHARP_WIDTH,
    SKY,
    SKY_TEXELS_PER_RADIAN,
    VERGE_ACROSS_PER_M,
    VERGE_HALF_M,
    VOLUME,
    VOLUME_TEXELS,
    VOXELS_PER_M,
)
from .texels import blend

_FOCAL, _HORIZON = FOCAL_PX * SCALE, HORIZON_ROW * SCALE
_MOST_HITS = 8
_CAR = 8  # a hit's kind is a picture's number, or this plus a seat
_SHRINK = 0.5 ** np.arange(LEVELS)
_LEVEL_OF = np.log2(np.arange(1, 1 + (1 << LEVELS - 1))).astype(np.int64)
_F32 = np.float32
_SMOOTHED_FROM_M = 11.0
_DARK = 0.01  # less light than this is not followed
_HALF_LENGTH, _HALF_WIDTH, _TOP = (VOLUME[0] - 1) / 2, VOLUME[1] - 1.0, VOLUME[2] - 1.0

# Without reference counts, which would cost more than the arithmetic. Nothing here allocates.
_part = numba.njit(fastmath=True, error_model="numpy", _nrt=False, forceinline=True)


class Canvas(NamedTuple):
    texels: Array  # float32 (n, 4), or uint32 (n,)
    pictures: Array
    clearance: Array  # for each voxel, how many slices a ray may pass over unseen
    haze: Array  # float32: its colour, and the depth at which it is half of a sample
    image: Array  # float32 (columns * rows, 4): the colour so far, and the light that is left
    tape: Array  # float32 (n, 8); empty when playing
    taped: Array  # its length so far


@_part
def _add(canvas: Canvas, pixel: int, corner: int, down: int, right: int, s: float, t: float, depth: float) -> None:
    image, tape, at = canvas.image, canvas.tape, np.uint64(pixel)  # unsigned, so it cannot count from the end
    light = image[at, 3]
    if len(tape):
        row = min(canvas.taped[0], len(tape) - 1)
        tape[row, 0], tape[row, 1], tape[row, 2], tape[row, 3] = pixel, corner, down, right
        tape[row, 4], tape[row, 5], tape[row, 6], tape[row, 7] = s, t, light, depth
        canvas.taped[0] = row + 1
    red, green, blue, opacity = blend(canvas.texels, corner, down, right, s, t)
    share = light * min(max((opacity - _F32(CLEAR)) * _F32(1 / (OPAQUE - CLEAR)), _F32(0)), _F32(1))
    hazy = share * (_F32(depth) / (_F32(depth) + canvas.haze[3]))
    image[at, 0] += (share - hazy) * red + hazy * canvas.haze[0]
    image[at, 1] += (share - hazy) * green + hazy * canvas.haze[1]
    image[at, 2] += (share - hazy) * blue + hazy * canvas.haze[2]
    image[at, 3] = light - share


@_part
def _level(canvas: Canvas, footprint: float) -> int:
    """Training's truth is one ray a pixel, so it needs the finest level alone."""
    return 0 if len(canvas.tape) else _LEVEL_OF[int(min(max(footprint * (4 / 3) - 1, 0.0), len(_LEVEL_OF) - 1.0))]


@_part
def _flat(canvas: Canvas, pixel: int, picture: int, levels: tuple[int, int], u: float, v: float, depth: float) -> None:
    i, j = levels
    length, breadth = canvas.pictures[picture, i, j, 1], canvas.pictures[picture, i, j, 2]
    u = min(max((u + 0.5) * _SHRINK[i] - 0.5, 0.0), length - 1.001)
    v = min(max((v + 0.5) * _SHRINK[j] - 0.5, 0.0), breadth - 1.001)
    corner = canvas.pictures[picture, i, j, 0] + int(u) * breadth + int(v)
    _add(canvas, pixel, corner, breadth, 1, u - int(u), v - int(v), depth)


@_part
def _row_at(height: float, depth: float) -> int:
    return int(min(max(_HORIZON + (ABOVE_M - height) * _FOCAL / depth + 0.5, 0.0), SHARP_HEIGHT))


@_part
def _lit(canvas: Canvas, pixel: int) -> bool:
    """Training also looks behind what is opaque, to learn whether it should be."""
    return canvas.image[pixel, 3] > _DARK or len(canvas.tape) > 0


@_part
def _panel(canvas: Canvas, first: int, layer: int, depth: float, u: float, footprint: float) -> None:
    along, up = PANEL_TEXELS_PER_M[layer]
    levels = _level(canvas, footprint * along), _level(canvas, depth / _FOCAL * up)
    for row in range(_row_at((canvas.pictures[layer, 0, 0, 2] - 1) / up, depth), _row_at(0.0, depth)):
        if _lit(canvas, first + row):
            height = ABOVE_M + (_HORIZON - row - 0.5) / _FOCAL * depth
            _flat(canvas, first + row, layer, levels, u * along, height * up, depth)


@_part
def _voxel_ray(car: Floats, camera: Floats, right: float) -> tuple[float, float, float, float, float, float]:
    """A column's eye and ray in a car's voxels, and the depths between which it crosses them."""
    x, y, cos, sin = camera[0] - car[0], camera[1] - car[1], math.cos(car[2]), math.sin(car[2])
    dx, dy = camera[2] + right * camera[3], camera[3] - right * camera[2]
    eye_x, eye_y = (x * cos + y * sin) * VOXELS_PER_M, (y * cos - x * sin) * VOXELS_PER_M
    ray_x, ray_y = (dx * cos + dy * sin) * VOXELS_PER_M + 1e-7, (dy * cos - dx * sin) * VOXELS_PER_M + 1e-7
    reach_x, reach_y = _HALF_LENGTH / abs(ray_x), _HALF_WIDTH / abs(ray_y)
    enter = max(-eye_x / ray_x - reach_x, -eye_y / ray_y - reach_y, 0.5)
    return eye_x + _HALF_LENGTH, eye_y, ray_x, ray_y, enter, min(-eye_x / ray_x + reach_x, -eye_y / ray_y + reach_y)


@_part
def _march(canvas: Canvas, pixel: int, seat: int, ray: tuple[float, ...], row: float) -> None:
    """Through the slices that the ray meets most squarely, and then the floor, which holds the shadow."""
    eye_x, eye_y, ray_x, ray_y, enter, leave = ray
    eye_z, ray_z = ABOVE_M * VOXELS_PER_M, (_HORIZON - row) / _FOCAL * VOXELS_PER_M
    floor, first, sheet, post = -eye_z / ray_z, seat * VOLUME_TEXELS, VOLUME[1] * VOLUME[2], VOLUME[2]
    start, end = max(enter, (_TOP - eye_z) / ray_z), min(leave, floor)
    lengthwise = abs(ray_x) > abs(ray_y)
    eye, pace = (eye_x, ray_x) if lengthwise else (eye_y, ray_y)
    way = 1 if pace > 0 else -1
    plane = way * math.ceil(way * (eye + pace * start))
    depth, step, spare = (plane - eye) / pace, 1 / abs(pace), 3 if len(canvas.tape) else 1
    while depth < end and spare:
        z = min(max(eye_z + ray_z * depth, 0.0), _TOP - 0.001)
        if lengthwise:
            across = min(abs(eye_y + ray_y * depth), _HALF_WIDTH - 0.001)
            corner, down = min(max(plane, 0), VOLUME[0] - 1) * sheet + int(across) * post, post
        else:
            across = min(max(eye_x + ray_x * depth, 0.0), 2 * _HALF_LENGTH - 0.001)
            corner, down = int(across) * sheet + min(abs(plane), VOLUME[1] - 1) * post, sheet
        voxel = first + corner + int(z)
        slices = canvas.clearance[np.uint64(voxel)] + 0
        if not slices:
            _add(canvas, pixel, voxel, down, 1, across - int(across), z - int(z), depth)
            slices, spare = 1, spare - (canvas.image[pixel, 3] <= _DARK)
        plane, depth = plane + way * slices, depth + step * slices
    if enter < floor < leave and spare:
        x = min(max(eye_x + ray_x * floor, 0.0), 2 * _HALF_LENGTH - 0.001)
        y = min(abs(eye_y + ray_y * floor), _HALF_WIDTH - 0.001)
        _add(canvas, pixel, first + int(x) * sheet + int(y) * post, sheet, post, x - int(x), y - int(y), floor)


@_part
def _car(canvas: Canvas, column: int, seat: int, car: Floats, camera: Floats) -> None:
    """A car that is far enough off for its voxels to be smaller than pixels gets two rays for each, on the diagonal."""
    image, right = canvas.image, (column + 0.5 - SHARP_WIDTH / 2) / _FOCAL
    spread = 0.25 * (math.hypot(car[0] - camera[0], car[1] - camera[1]) > _SMOOTHED_FROM_M and not len(canvas.tape))
    one, other = _voxel_ray(car, camera, right - spread / _FOCAL), _voxel_ray(car, camera, right + spread / _FOCAL)
    top = max(_row_at(_TOP / VOXELS_PER_M, max(one[5], other[5], 0.5)) - 1, _HORIZON)
    for row in range(top, min(_row_at(0.0, min(one[4], other[4])) + 1, SHARP_HEIGHT)):
        pixel = column * SHARP_HEIGHT + row
        light = image[pixel, 3]
        if light <= _DARK:
            continue
        if not spread:
            _march(canvas, pixel, seat, one, row + 0.5)
            continue
        image[pixel, 3] = light / 2
        _march(canvas, pixel, seat, one, row + 0.5 - spread)
        left, image[pixel, 3] = image[pixel, 3], light / 2
        _march(canvas, pixel, seat, other, row + 0.5 + spread)
        image[pixel, 3] += left


@_part
def _on_road(chart: Array, lap_m: float, x: float, y: float) -> tuple[float, float]:
    """Metres along the centre line and to its left, blended from a chart with a cell a metre."""
    if not (0 <= x < chart.shape[1] - 1 and 0 <= y < chart.shape[0] - 1):
        return 0.0, 1e3
    row, column = int(y), int(x)
    base, along, left = chart[row, column, 0], 0.0, 0.0
    if abs(chart[row, column, 1]) > VERGE_HALF_M + 1.5:
        return 0.0, 1e3
    for corner in range(4):
        i, j = corner >> 1, corner & 1
        weight = (y - row if i else 1 + row - y) * (x - column if j else 1 + column - x)
        onward = chart[row + i, column + j, 0] - base
        along += weight * (onward - lap_m if onward > lap_m / 2 else onward + lap_m if onward < -lap_m / 2 else onward)
        left += weight * chart[row + i, column + j, 1]
    along += base
    return along + lap_m if along < 0 else along - lap_m if along > lap_m else along, left


@_part
def _terrain(canvas: Canvas, first: int, chart: Array, lap_m: float, camera: Floats, right: float) -> None:
    dx, dy = camera[2] + right * camera[3], camera[3] - right * camera[2]
    bearing, stretch = math.atan2(dy, dx) % math.tau * SKY_TEXELS_PER_RADIAN, math.hypot(dx, dy)
    for row in range(_HORIZON):
        if _lit(canvas, first + row):
            rise = (_HORIZON - row - 0.5) / _FOCAL / stretch
            _flat(canvas, first + row, SKY, (0, 0), bearing, rise * SKY_TEXELS_PER_RADIAN, 0.0)
    before = 0.0, 1e3
    for row in range(SHARP_HEIGHT - 1, _HORIZON - 1, -1):
        depth = ABOVE_M * _FOCAL / (row + 0.5 - _HORIZON)
        x, y = camera[0] + dx * depth, camera[1] + dy * depth
        along, left = _on_road(chart, lap_m, x, y)
        if _lit(canvas, first + row):
            wide, deep = depth / _FOCAL, depth * depth / (ABOVE_M * _FOCAL)
            side = abs(left)
            if side < VERGE_HALF_M:
                fine = ROAD_ACROSS_PER_M if side < ROAD_HALF_M else VERGE_ACROSS_PER_M
                across = min(side, ROAD_HALF_M) * ROAD_ACROSS_PER_M + max(side - ROAD_HALF_M, 0.0) * VERGE_ACROSS_PER_M
                levels = (
                    _level(canvas, max(min(abs(along - before[0]), deep), wide) * ROAD_ALONG_PER_M),
                    _level(canvas, max(min(abs(left - before[1]), deep), wide) * fine),
                )
                across = ROAD_MIDDLE + math.copysign(across, left)
                _flat(canvas, first + row, ROAD, levels, along * ROAD_ALONG_PER_M, across, depth)
            else:
                level = _level(canvas, deep / 2)
                _flat(canvas, first + row, FIELD, (level, level), x, y, depth)
        before = along, left


@_part
def _file(hits: Floats, column: int, depth: float, kind: int, u: float, footprint: float) -> None:
    """Into a column's list, which stays nearest first."""
    at = _MOST_HITS
    while at and hits[column, at - 1, 0] > depth:
        for field in range(4):
            hits[column, at, field] = hits[column, at - 1, field]
        at -= 1
    hits[column, at, 0], hits[column, at, 1], hits[column, at, 2], hits[column, at, 3] = depth, kind, u, footprint


@_part
def _file_panels(hits: Floats, panels: Floats, camera: Floats) -> None:
    for i in range(len(panels)):
        x0, y0, x1, y1 = (
            panels[i, 0] - camera[0],
            panels[i, 1] - camera[1],
            panels[i, 2] - camera[0],
            panels[i, 3] - camera[1],
        )
        ahead0, left0 = x0 * camera[2] + y0 * camera[3], y0 * camera[2] - x0 * camera[3]
        ahead1, left1 = x1 * camera[2] + y1 * camera[3], y1 * camera[2] - x1 * camera[3]
        cross, length = left0 * ahead1 - ahead0 * left1, panels[i, 5] - panels[i, 4]
        if cross <= 0 or max(ahead0, ahead1) < 0.3:
            continue
        low = SHARP_WIDTH / 2 - _FOCAL * left0 / ahead0 if ahead0 > 0 else 0.0
        high = SHARP_WIDTH / 2 - _FOCAL * left1 / ahead1 + 1 if ahead1 > 0 else SHARP_WIDTH
        for column in range(int(min(max(low, 0.0), SHARP_WIDTH)), int(min(max(high, 0.0), SHARP_WIDTH))):
            right = (column + 0.5 - SHARP_WIDTH / 2) / _FOCAL
            first, second = left0 + ahead0 * right, left1 + ahead1 * right
            depth = cross / (first - second)
            if first >= 0 and second < 0 and depth > 0.3:
                u = panels[i, 4] + length * first / (first - second)
                _file(hits, column, depth, int(panels[i, 6]), u, depth * depth * length / (_FOCAL * cross))


@cached_njit(fastmath=True, error_model="numpy", nogil=True)
def trace(
    canvas: Canvas, panels: Floats, chart: Array, lap_m: float, camera: Floats, cars: Floats, world: bool
) -> None:
    """`camera` is (x, y, cos, sin) and each car (x, y, heading, seat). Without `world`, the cars are drawn alone."""
    hits = np.full((SHARP_WIDTH, _MOST_HITS + 1, 4), 1e9)
    if world:
        _file_panels(hits, panels, camera)
    for column in range(SHARP_WIDTH):
        first, right = column * SHARP_HEIGHT, (column + 0.5 - SHARP_WIDTH / 2) / _FOCAL
        for pixel in range(first, first + SHARP_HEIGHT):
            canvas.image[pixel, 0] = canvas.image[pixel, 1] = canvas.image[pixel, 2] = 0
            canvas.image[pixel, 3] = 1
        for car in range(len(cars)):
            enter, leave = _voxel_ray(cars[car], camera, right)[4:]
            if enter < leave:
                _file(hits, column, min((enter + leave) / 2, enter + 1), _CAR + car, 0.0, 0.0)
        for hit in range(_MOST_HITS):
            depth, kind = hits[column, hit, 0], int(hits[column, hit, 1])
            if depth > 1e8:
                break
            if kind < _CAR:
                _panel(canvas, first, kind, depth, hits[column, hit, 2], hits[column, hit, 3])
            else:
                _car(canvas, column, int(cars[kind - _CAR, 3]), cars[kind - _CAR], camera)
        if world:
            _terrain(canvas, first, chart, lap_m, camera, right)
