"""Finds the nearest face along every ray of a view, in integers.

The rays are followed a face at a time and a row at a time, which is far quicker than one by one. Each sample holds
a key: its nearness (2^17 over its depth in metres) above the face's number in the view's list. The greater key wins,
so of two faces in one plane the later shows, and the order of drawing is otherwise of no account.
"""

from typing import Any, NamedTuple

import numpy as np

from ...system.fixed import Array
from ...system.inlining import inlined, u64
from ...system.jit import kernel
from ...system.lanes import (
    LANES,
    Lanes,
    gather,
    lane_numbers,
    least,
    load,
    lowest_bit,
    most,
    narrow,
    passing,
    quotient,
    spread,
    store,
    where,
)
from .camera import ABOVE_MM, FOCAL_PX, HEIGHT, HORIZON_ROW, ONE_BITS, WIDTH, Camera
from .scene.layout import FULL_SIZE
from .scene.mesh import NORMAL_BITS, Varies, record_type

NUMBER_BITS = 13
MOST_FACES = 1 << NUMBER_BITS
NUMBER_MASK = MOST_FACES - 1
SKY_FACE, GROUND_FACE = 0, 1
SEEN = record_type("kind", "normal_x", "normal_y", "normal_z")  # in the world's axes
AT_ONE_MM = 1000 << 30  # the key of a surface 1 mm away, were it drawn
FARTHEST = 16 << NUMBER_BITS  # smaller keys are the backdrop's
_NEAREST = (1 << 31) - 1
_NEAR_PLANE_MM = 800
_FINE = 8  # bits of a sample's width, in screen positions
_SLOPE_BITS = 16
_ZOOM_BITS = FULL_SIZE.bit_length() - 1
_FINE_HALF = 1 << (_FINE - 1)
# Four rows in turn are sampled 3, 7, 1 and 5 eighths of the way across, so a slanting edge has four steps either way.
_STAGGER = np.tile(np.array([159, 31, 223, 95], np.int32), LANES // 4 + 1)
_SLOPE_FRACTION = (1 << _SLOPE_BITS) - 1
_MOST_CORNERS = 8
EDGE = record_type("side", "first_row", "end_row", "x", "slope")  # x is where it would cross row 0

Scale = tuple[int, int]  # samples to a pixel, down and across

SCENERY, BACKDROP, MIRRORED = range(3)  # ways to draw; MIRRORED turns everything upside down about the ground
_BY_TINT, _BY_BRAKE, _BY_TYRES = int(Varies.BY_TINT), int(Varies.BY_BRAKE), int(Varies.BY_TYRES)


@inlined
def seen_lanes(faces: Array, numbers: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The fields of SEEN for these faces, from a view's list as plain integers."""
    first = 4 * numbers
    kind = narrow(gather(faces, first))
    return kind, narrow(gather(faces, first + 1)), narrow(gather(faces, first + 2)), narrow(gather(faces, first + 3))


@kernel
def clear(keys: Array, with_ground: bool) -> None:
    scale = keys.shape[0] // HEIGHT
    for row in range(keys.shape[0]):
        half_rows_down = 2 * (row - HORIZON_ROW * scale) + 1
        key = SKY_FACE
        if with_ground and half_rows_down > 0:
            key = ((AT_ONE_MM // (2 * FOCAL_PX * scale * ABOVE_MM) * half_rows_down) & ~NUMBER_MASK) | GROUND_FACE
        for column in range(0, keys.shape[1], LANES):
            store(keys, (row, column), spread(key))


@inlined
def scratch() -> tuple[Array, Array, Array]:
    """Room for one face's `points`, `screen` and `edges`."""
    return np.empty((4, 3), np.int64), np.empty((_MOST_CORNERS, 2), np.int64), np.empty(_MOST_CORNERS, EDGE)


@inlined
def project(points: Array, screen: Array, scale: Scale) -> int:
    """From four (right, up, ahead) corners to a polygon on the screen, cut at the near plane. Returns its size."""
    down, across = scale
    focal_x = (FOCAL_PX * across) << _FINE
    focal_y = (FOCAL_PX * down) << _FINE
    middle = (WIDTH // 2 * across) << _FINE
    horizon = (HORIZON_ROW * down) << _FINE
    count = 0
    for corner in range(4):
        right = points[corner, 0]
        up = points[corner, 1]
        ahead = points[corner, 2]
        if ahead >= _NEAR_PLANE_MM:
            screen[u64(count), 0] = middle + quotient(right * focal_x, ahead)
            screen[u64(count), 1] = horizon + quotient(-up * focal_y, ahead)
            count += 1
        after = (corner + 1) & 3
        if (ahead >= _NEAR_PLANE_MM) != (points[u64(after), 2] >= _NEAR_PLANE_MM):
            # Always from the nearer end, so that two faces cut the edge that they share at one point.
            near = corner if ahead < _NEAR_PLANE_MM else after
            far = corner + after - near
            part = _NEAR_PLANE_MM - points[u64(near), 2]
            whole = points[u64(far), 2] - points[u64(near), 2]
            right = points[u64(near), 0] + quotient((points[u64(far), 0] - points[u64(near), 0]) * part, whole)
            up = points[u64(near), 1] + quotient((points[u64(far), 1] - points[u64(near), 1]) * part, whole)
            screen[u64(count), 0] = middle + quotient(right * focal_x, _NEAR_PLANE_MM)
            screen[u64(count), 1] = horizon + quotient(-up * focal_y, _NEAR_PLANE_MM)
            count += 1
    return count


@inlined
def _row_below(y: int) -> int:
    return (y + _FINE_HALF - 1) >> _FINE


@inlined
def trace_edges(screen: Array, count: int, edges: Array, shape: tuple[int, int]) -> tuple[int, int]:
    """Returns a polygon's first row and the row after its last."""
    height, width = shape
    left = right = screen[0, 0]
    top = bottom = screen[0, 1]
    for corner in range(1, count):
        left = min(left, screen[corner, 0])
        right = max(right, screen[corner, 0])
        top = min(top, screen[corner, 1])
        bottom = max(bottom, screen[corner, 1])
    first_row = max(_row_below(top), 0)
    end_row = min(_row_below(bottom), height)
    if first_row >= end_row or right < 0 or left > (width << _FINE):
        return 0, 0
    for corner in range(count):
        after = corner + 1 if corner + 1 < count else 0
        side = int(screen[corner, 1] >= screen[u64(after), 1])
        upper = corner + side * (after - corner)
        lower = corner + after - upper
        drop = max(screen[u64(lower), 1] - screen[u64(upper), 1], 1)
        slope = quotient((screen[u64(lower), 0] - screen[u64(upper), 0]) << _SLOPE_BITS, drop)
        edge = edges[corner]
        edge.side = side
        edge.first_row = _row_below(screen[u64(upper), 1])
        edge.end_row = _row_below(screen[u64(lower), 1])
        edge.x = (screen[u64(upper), 0] << _SLOPE_BITS) + slope * (_FINE_HALF - screen[u64(upper), 1])
        edge.slope = slope << _FINE
    return first_row, end_row


@inlined
def _stepped(first: int, slope: int) -> Lanes:
    """An edge's x in each row, without wide lanes. Between its corners that fits, for anything within 9 km."""
    whole = (first >> _SLOPE_BITS) + lane_numbers() * (slope >> _SLOPE_BITS)
    fraction = (first & _SLOPE_FRACTION) + lane_numbers() * (slope & _SLOPE_FRACTION)
    return whole + (fraction >> _SLOPE_BITS)


@inlined
def _spans(edges: Array, count: int, top: int, width: int) -> tuple[Lanes, Lanes]:
    """For the rows from `top` on: the first column between the polygon's two sides, and the one after the last."""
    rows = top + lane_numbers()
    one = other = spread(0)
    for corner in range(count):
        edge = edges[corner]
        crosses = (rows >= edge.first_row) & (rows < edge.end_row)
        x = _stepped(edge.x + top * edge.slope, edge.slope)
        one = where(crosses & (edge.side - 1), x, one)
        other = where(crosses & -edge.side, x, other)
    rounding = load(_STAGGER, (top & 3,))
    return most((least(one, other) + rounding) >> _FINE, 0), least((most(one, other) + rounding) >> _FINE, width)


@inlined
def _keep_nearer(keys: Array, row: int, column: int, inside: Lanes, nearness: Lanes, number: int) -> None:
    key = where(inside, (nearness & ~NUMBER_MASK) | number, 0)
    store(keys, (row, column), most(load(keys, (row, column)), key))


@inlined
def fill(
    keys: Array, edges: Array, count: int, rows: tuple[int, int], plane: tuple[int, int, int], number: int
) -> None:
    """`plane` is the key at the first sample, and its change with each column and each row."""
    origin, per_column, per_row = plane
    width = keys.shape[1]
    lowest = FARTHEST if origin else 0
    slant = lane_numbers() * per_column
    for top in range(rows[0], rows[1], LANES):
        starts, ends = _spans(edges, count, top, width)
        waiting = passing((starts < ends) & (top + lane_numbers() < rows[1]))
        while waiting:
            lane = lowest_bit(waiting)
            waiting &= waiting - 1
            row = top + lane
            start = starts[lane]
            end = ends[lane]
            first = origin + per_row * row + per_column * start
            last = first + per_column * (end - 1 - start)
            edge_on = min(first, last) < lowest or max(first, last) > _NEAREST
            if end - start <= LANES and start <= width - LANES and not edge_on:  # as most are
                _keep_nearer(keys, row, start, lane_numbers() < end - start, first + slant, number)
                continue
            column = start
            while column < end:
                column = min(column, width - LANES)
                if edge_on:
                    key = spread(max(lowest, min(min(first, last), _NEAREST)))
                else:
                    key = first + per_column * (column - start) + slant
                inside = (lane_numbers() >= start - column) & (lane_numbers() < end - column)
                _keep_nearer(keys, row, column, inside, key, number)
                column += LANES


@inlined
def _plane(normal: tuple[int, int, int], offset: int, scale: Scale) -> tuple[int, int, int]:
    """Of the points p, about the camera and in its axes, at which normal . p is the offset."""
    right, up, ahead = normal
    down, across = scale
    per_column = AT_ONE_MM * right // (offset * FOCAL_PX * across)
    per_row = -AT_ONE_MM * up // (offset * FOCAL_PX * down)
    origin = AT_ONE_MM * ahead // offset
    origin += (per_column * (1 - WIDTH * across) + per_row * (1 - 2 * HORIZON_ROW * down)) // 2
    return origin | 1, per_column, per_row


class Placed(NamedTuple):
    """An instance about the camera. Lengths are in millimetres."""

    shown: bool
    distance: int  # roughly
    sunk: int  # it rises out of the ground as it comes within reach
    right: int
    ahead: int
    x_right: int  # the model's x axis, in the camera's axes
    x_ahead: int
    eye_x: int  # the camera, in the model's axes
    eye_y: int
    eye_z: int
    flip: int  # -1 in the mirror


@inlined
def _place(instance: Any, camera: Camera, way: int) -> Placed:
    """One that is out of sight, or out of reach, is not shown."""
    hidden = Placed(False, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
    east = 0 if way == BACKDROP else instance.x - camera.x
    north = 0 if way == BACKDROP else instance.y - camera.y
    ahead = (east * camera.cos + north * camera.sin) >> ONE_BITS
    right = (east * camera.sin - north * camera.cos) >> ONE_BITS
    if ahead < -instance.radius or (abs(right) - instance.radius * 5 // 4) * FOCAL_PX > ahead * (WIDTH // 2):
        return hidden
    distance = max(abs(ahead), abs(right)) + min(abs(ahead), abs(right)) * 3 // 8
    if way == MIRRORED:
        distance *= 2  # a wet road blurs what is small or far
    sunk = max(4 * distance - 3 * instance.reach, 0) * instance.height // instance.reach
    if distance >= instance.reach or (sunk and way == MIRRORED):
        return hidden
    flip = -1 if way == MIRRORED else 1
    x_right = (instance.cos * camera.sin - instance.sin * camera.cos) >> ONE_BITS
    x_ahead = (instance.cos * camera.cos + instance.sin * camera.sin) >> ONE_BITS
    eye_x = (-(east * instance.cos + north * instance.sin)) >> ONE_BITS
    eye_y = (-(north * instance.cos - east * instance.sin)) >> ONE_BITS
    return Placed(True, distance, sunk, right, ahead, x_right, x_ahead, eye_x, eye_y, flip * ABOVE_MM + sunk, flip)


@inlined
def _transform(corners: Array, number: int, zoom: int, placed: Placed, points: Array) -> None:
    """A face's four corners, from the model's axes to the camera's right, up and ahead."""
    for corner in range(4):
        x = np.int64(corners[np.uint64(number), corner, 0]) * zoom
        y = np.int64(corners[np.uint64(number), corner, 1]) * zoom
        z = np.int64(corners[np.uint64(number), corner, 2]) * zoom
        points[corner, 0] = placed.right + ((x * placed.x_right - y * placed.x_ahead) >> (ONE_BITS + _ZOOM_BITS))
        points[corner, 1] = placed.flip * ((z >> _ZOOM_BITS) - placed.eye_z)
        points[corner, 2] = placed.ahead + ((x * placed.x_ahead + y * placed.x_right) >> (ONE_BITS + _ZOOM_BITS))


@inlined
def _record(entry: Any, face: Any, instance: Any) -> None:
    """A face's entry in the view's list."""
    entry.kind = face.kind
    if face.varies == _BY_TINT:
        entry.kind += instance.tint
    elif face.varies == _BY_BRAKE:
        entry.kind += instance.brake
    elif face.varies == _BY_TYRES:
        entry.kind += instance.tyres
    entry.normal_x = (face.normal_x * instance.cos - face.normal_y * instance.sin) >> ONE_BITS
    entry.normal_y = (face.normal_x * instance.sin + face.normal_y * instance.cos) >> ONE_BITS
    entry.normal_z = face.normal_z


@kernel
def draw(
    keys: Array, seen: Array, count: int, corners: Array, faces: Array, instances: Array, camera: Camera, way: int
) -> int:
    """Adds the instances' faces to the keys and to the view's list, `seen`. Returns the list's new length."""
    scale = keys.shape[0] // HEIGHT, keys.shape[1] // WIDTH
    points, screen, edges = scratch()
    ground_plane = _plane((0, 1 << NORMAL_BITS, 0), -ABOVE_MM << NORMAL_BITS, scale)
    for index in range(len(instances)):
        instance = instances[index]
        placed = _place(instance, camera, way)
        if not placed.shown:
            continue
        for number in range(instance.first_face, instance.end_face):
            face = faces[np.uint64(number)]
            if face.reach < placed.distance or count == MOST_FACES:
                continue
            offset = face.offset * instance.zoom // FULL_SIZE
            offset -= face.normal_x * placed.eye_x + face.normal_y * placed.eye_y + face.normal_z * placed.eye_z
            if offset > -(1 << NORMAL_BITS):
                continue  # it faces away
            _transform(corners, number, instance.zoom, placed, points)
            sides = project(points, screen, scale)
            if sides == 0:
                continue
            rows = trace_edges(screen, sides, edges, keys.shape)
            if rows[0] == rows[1]:
                continue

            if way == BACKDROP:
                plane = 0, 0, 0
            elif face.offset == 0 and face.normal_z == (1 << NORMAL_BITS) and placed.sunk == 0:
                plane = ground_plane[0] + (1 << NUMBER_BITS), 0, ground_plane[2]
            else:
                normal_right = (face.normal_x * placed.x_right - face.normal_y * placed.x_ahead) >> ONE_BITS
                normal_ahead = (face.normal_x * placed.x_ahead + face.normal_y * placed.x_right) >> ONE_BITS
                plane = _plane((normal_right, placed.flip * face.normal_z, normal_ahead), offset, scale)
            fill(keys, edges, sides, rows, plane, count)
            _record(seen[np.uint64(count)], face, instance)
            count += 1
    return count
