"""The guide package in one pass, with nothing made on the way but the planes."""

import numpy as np

from ....system.fixed import HEADING, ONE, SEATS, SPIN, TURN, TURN_PER_RADIAN, Array, Bytes, Ints, X, Y
from ..camera import ABOVE_M, BEHIND_M, FOCAL_PX, HEIGHT, HORIZON_ROW, MAX_SWING_RAD, SWING_S, WIDTH
from ..guide import Guide, cars, panels, terrain
from ..guide.patch import FAR_CAR, GROUND, LAYERS, NEAR_CAR
from ..sampler import PLANE_CHANNELS
from ..track import Track
from .fixed import POSES, clamp, cos_sin, kernel, part, to_local

_LANES, _ROUNDING, _BLANK = np.uint64(0x00FF_00FF_00FF_00FF), np.uint64(0x0080_0080_0080_0080), 0x8080_8080
_8, _24 = np.uint64(8), np.uint64(24)
_SLOTS = PLANE_CHANNELS // 4  # a pixel's words; each holds one layer's features for one seat
_SEAT_SLOTS = len(LAYERS)
_EYE, _TWO_F, _SWING_LIMIT = int(ABOVE_M * 256), 2 * FOCAL_PX, int(MAX_SWING_RAD * ONE)
_OWN_TOP, _OWN_LEFT, _OWN_RIGHT = cars.OWN_ROWS.start, cars.OWN_COLUMNS.start, cars.OWN_COLUMNS.stop

Camera = tuple[int, int, int, int]  # x, y, cos, sin


@part
def _lanes(atlas: Array, texel: int) -> np.uint64:
    word = np.uint64(atlas[np.uint64(texel)])
    return (word | word << _24) & _LANES


@part
def _sample(atlas: Array, corner: int, stride: int, across: int, along: int) -> np.uint32:
    rest, some = np.uint64(16 - along), np.uint64(along)
    near = _lanes(atlas, corner) * rest + _lanes(atlas, corner + 1) * some
    far = _lanes(atlas, corner + stride) * rest + _lanes(atlas, corner + stride + 1) * some
    blend = (near * np.uint64(16 - across) + far * np.uint64(across) + _ROUNDING) >> _8 & _LANES
    return np.uint32(blend | blend >> _24)


@part
def _slot(row: int, column: int, seat: int, layer: int) -> np.uint64:
    return np.uint64((row * WIDTH + column) * _SLOTS + seat * _SEAT_SLOTS + layer)


@part
def _offset(column: int) -> int:
    return 2 * column + 1 - WIDTH


@part
def _octave(size: int) -> int:
    level = 0
    while level < panels.LEVELS - 1 and size >= 2 << level:
        level += 1
    return level


@part
def _ground(out: Array, atlas: Array, seat: int, camera: Camera, rows: Ints, work: Ints) -> None:
    """`rows` has each row's depth, first texel, stride, shift, and the map's two limits."""
    x, y, cos, sin = camera
    for column in range(WIDTH):
        work[0, column], work[1, column] = cos + sin * _offset(column) // _TWO_F, sin + -cos * _offset(column) // _TWO_F
    for row in range(len(rows)):
        depth, start, stride, shift = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] & 63
        for column in range(WIDTH):
            u = clamp((work[0, column] * depth >> 16) + x, 0, rows[row, 4]) >> shift
            v = clamp((work[1, column] * depth >> 16) + y, 0, rows[row, 5]) >> shift
            corner = (v >> 4) * stride + (u >> 4) + start
            out[_slot(HORIZON_ROW + row, column, seat, GROUND)] = _sample(atlas, corner, stride, v & 15, u & 15)


@part
def _sky(out: Array, atlas: Array, seat: int, heading: int, sky: Array) -> None:
    """`sky` has each pixel's bearing, row of the panorama, and fraction."""
    for row in range(HORIZON_ROW):
        for column in range(WIDTH):
            bearing = ((heading + sky[row, column, 0]) & (TURN - 1)) * terrain.SKY_BEARINGS >> 20
            corner = (bearing >> 4) * terrain.SKY_ROWS + sky[row, column, 1]
            features = _sample(atlas, corner, terrain.SKY_ROWS, bearing & 15, sky[row, column, 2])
            out[_slot(row, column, seat, GROUND)] = features


@part
def _hits(table: Array, camera: Camera, hits: Ints) -> None:
    """Depth, u and footprint of each (layer, column)."""
    x, y, cos, sin = camera
    for layer, column in np.ndindex(len(panels.LAYERS), WIDTH):
        hits[layer, column, 0] = panels.NOTHING
    for i in range(len(table)):
        ahead0, left0 = to_local(table[i, 0] - x, table[i, 1] - y, cos, sin)
        if left0 * _TWO_F + ahead0 * (WIDTH - 1) < 0:
            continue
        ahead1, left1 = to_local(table[i, 2] - x, table[i, 3] - y, cos, sin)
        cross, length, layer = left0 * ahead1 - ahead0 * left1, table[i, 5] - table[i, 4], table[i, 6]
        if cross <= 0 or left1 * _TWO_F >= ahead1 * (WIDTH - 1):
            continue
        # Floats only narrow the search; the integers below decide.
        low = int(max((WIDTH - 1 - _TWO_F * left0 / ahead0) / 2, 0.0)) if ahead0 > 0 else 0
        high = int(min((WIDTH - 1 - _TWO_F * left1 / ahead1) / 2 + 2, WIDTH)) if ahead1 > 0 else WIDTH
        for column in range(low, high):
            first, second = left0 * _TWO_F + ahead0 * _offset(column), left1 * _TWO_F + ahead1 * _offset(column)
            if first < 0 or second >= 0:
                continue
            depth = cross * _TWO_F // (first - second)
            if depth >= panels.NEAREST and depth < hits[layer, column, 0]:
                hits[layer, column, 0], hits[layer, column, 1] = depth, table[i, 4] + length * first // (first - second)
                hits[layer, column, 2] = depth * depth * length // (FOCAL_PX * cross)
    for column in range(WIDTH):
        if hits[1, column, 0] > hits[2, column, 0]:
            hits[1, column, 0] = panels.NOTHING


@part
def _panels(out: Array, atlas: Array, seat: int, hits: Ints, starts: Ints, rises: Ints) -> None:
    """`starts` is (layer, level) of the first texel along, the first row up, and the stride."""
    for layer, column in np.ndindex(len(panels.LAYERS), WIDTH):
        depth, along_bits, up_bits = hits[layer, column, 0], panels.ALONG_BITS[layer], panels.UP_BITS[layer]
        if depth == panels.NOTHING:
            continue
        along_level, up_level = _octave(hits[layer, column, 2] >> along_bits), _octave(depth // FOCAL_PX >> up_bits)
        u, shift, stride = (
            hits[layer, column, 1] >> along_bits + along_level - 4,
            up_bits + up_level,
            starts[layer, 0, 2],
        )
        start = starts[layer, along_level, 0] + starts[layer, up_level, 1] + (u >> 4) * stride
        rows = (panels.HEIGHTS[layer] >> shift) + 2 * panels.MARGIN
        for row in range(*panels.ROWS[layer]):
            v = (rises[row] * depth >> 16) + _EYE + (panels.MARGIN << shift) >> shift - 4
            if v < 0:
                break
            if v >> 4 < rows:
                out[_slot(row, column, seat, panels.LAYERS[layer])] = _sample(
                    atlas, start + (v >> 4), stride, u & 15, v & 15
                )


@part
def _rival(
    out: Array, atlas: Array, seat: int, layer: int, place: Camera, hits: Ints, starts: Ints, bearings: Ints
) -> None:
    """`place` is how far ahead and left the rival is, and the cosine and sine of the camera's turn from it."""
    forward, left, cos, sin = place
    band = 0
    while band < len(cars.DISTANCES) and cars.DISTANCES[band] ** 2 < forward**2 + left**2:
        band += 1
    if band == len(cars.DISTANCES):
        return
    margin, cells = cars.DISTANCES[band] // _TWO_F, cars.CELLS[band]
    half_x, half_y, top = cars.BOX[0] + margin, cars.BOX[1] + margin, cars.BOX[2] + margin
    eye_x, eye_y = (left * sin - forward * cos) >> 16, -(forward * sin + left * cos) >> 16
    mirror, eye_y, bearing = -1 if eye_y < 0 else 1, abs(eye_y), 0
    for i in range(len(bearings)):
        if (bearings[i, 0] - bearings[bearing, 0]) * eye_x + (bearings[i, 1] - bearings[bearing, 1]) * eye_y > 0:
            bearing = i
    stride = cells + 2
    start = starts[band] + (seat * len(bearings) + bearing) * 3 * stride**2
    # The first pass finds the rectangle that the second fills.
    low, high, nearest, furthest = WIDTH, 0, 1 << 62, -(1 << 62)
    for filling in range(2):
        for column in range(low if filling else 0, high if filling else WIDTH):
            ray_x = cos + sin * _offset(column) // _TWO_F | 1
            ray_y = sin * mirror + -cos * mirror * _offset(column) // _TWO_F | 1
            middle_x, reach_x = (-eye_x << 16) // ray_x, (half_x << 16) // abs(ray_x)
            middle_y, reach_y = (-eye_y << 16) // ray_y, (half_y << 16) // abs(ray_y)
            enter = max(middle_x - reach_x, middle_y - reach_y, 1)
            leave = min(middle_x + reach_x, middle_y + reach_y)
            hits[0, column, 1], hits[0, column, 2] = enter, leave
            if not filling:
                if enter < leave and enter < hits[2, column, 0]:
                    low, high = min(low, column), column + 1
                continue
            first_row = HORIZON_ROW + max(_EYE - top, 0) * FOCAL_PX // furthest
            for row in range(first_row, min(HEIGHT, HORIZON_ROW + 1 + (_EYE + margin) * FOCAL_PX // nearest)):
                drop = 2 * (row - HORIZON_ROW) + 1
                roof = (_EYE - top) * _TWO_F // drop
                depth = max(roof, enter)
                z = _EYE + margin - depth * drop // _TWO_F
                if depth >= leave or z < 0:
                    continue
                x = ((ray_x * depth >> 16) + eye_x + half_x) * (cells * 8) // half_x
                y = ((ray_y * depth >> 16) + eye_y + half_y) * (cells * 8) // half_y
                face = 0 if roof >= enter else 1 + (middle_x - reach_x > middle_y - reach_y)
                u = clamp(y if face == 2 else x, 0, cells * 16)
                v = clamp(y if face == 0 else z * (cells * 12) // (top + margin), 0, cells * 16)
                corner = start + (face * stride + (u >> 4)) * stride + (v >> 4)
                out[_slot(row, column, seat, layer)] = _sample(atlas, corner, stride, u & 15, v & 15)
        for column in range(low, high):
            nearest, furthest = min(nearest, hits[0, column, 1]), max(furthest, hits[0, column, 2])


@kernel(
    f"u1[:, :, ::1]({POSES}, u4[::1], i8[:, ::1], i4[:, :, ::1], i4[:, ::1], i8[:, :, ::1], i8[::1],"
    "i8, i8[::1], i8[:, ::1])"
)
def _guide(
    poses: Ints, atlas: Array, ground: Ints, sky: Array, table: Array, starts: Ints, rises: Ints,
    own: int, rival_starts: Ints, bearings: Ints,
) -> Bytes:  # fmt: skip
    out = np.full(HEIGHT * WIDTH * _SLOTS, _BLANK, np.uint32)
    hits, work = np.empty((len(panels.LAYERS), WIDTH, 3), np.int64), np.empty((2, WIDTH), np.int64)
    for seat in range(SEATS):
        swing = clamp(poses[seat, SPIN] * int(SWING_S * 16) >> 4, -_SWING_LIMIT, _SWING_LIMIT)
        heading = poses[seat, HEADING] - (swing * TURN_PER_RADIAN >> 16)
        cos, sin = cos_sin(heading)
        x, y = (
            (poses[seat, X] - (cos * int(BEHIND_M * 2) >> 1)) >> 8,
            (poses[seat, Y] - (sin * int(BEHIND_M * 2) >> 1)) >> 8,
        )
        _ground(out, atlas, seat, (x, y, cos, sin), ground, work)
        _sky(out, atlas, seat, heading, sky)
        _hits(table, (x, y, cos, sin), hits)
        _panels(out, atlas, seat, hits, starts, rises)

        forward, left = to_local((poses[1 - seat, X] >> 8) - x, (poses[1 - seat, Y] >> 8) - y, cos, sin)
        ours, theirs = (FAR_CAR, NEAR_CAR) if forward > 0 and forward < BEHIND_M * 256 else (NEAR_CAR, FAR_CAR)
        step = (swing + _SWING_LIMIT) * cars.SWING_STEPS * 8 // _SWING_LIMIT
        corner = own + seat * (HEIGHT - _OWN_TOP) * (_OWN_RIGHT - _OWN_LEFT) * (cars.SWING_STEPS + 2) + (step >> 4)
        for row in range(_OWN_TOP, HEIGHT):
            for column in range(_OWN_LEFT, _OWN_RIGHT):
                out[_slot(row, column, seat, ours)] = _sample(atlas, corner, 0, 0, step & 15)
                corner += cars.SWING_STEPS + 2
        if forward > 0:
            turn_cos, turn_sin = cos_sin(heading - poses[1 - seat, HEADING])
            _rival(out, atlas, seat, theirs, (forward, left, turn_cos, turn_sin), hits, rival_starts, bearings)
    return out.view(np.uint8).reshape(HEIGHT, WIDTH, PLANE_CHANNELS)


class CompiledGuide(Guide):
    def __init__(self, track: Track, atlas: Array) -> None:
        super().__init__(track, atlas)
        ground, sky, upright, boxes = self.geometry.ground, self.geometry.sky, self.geometry.panels, self.geometry.cars
        self._tables = (
            atlas.view("<u4")[:, 0] ^ np.uint32(_BLANK),
            np.concatenate(
                np.broadcast_arrays(ground.depth, ground.start, ground.stride, ground.shift, *ground.limits[:, 0]), 1
            ),
            np.stack(np.broadcast_arrays(sky.bearing, sky.row, sky.along), -1).astype(np.int32),
            track.panels.astype(np.int32, "C"),
            np.stack([upright.along_starts, upright.up_starts, np.repeat(upright.strides, panels.LEVELS)], -1).reshape(
                -1, panels.LEVELS, 3
            ),
            panels.RISES[:, 0].copy(),
            int(boxes.own.min()),
            np.array(boxes.starts),
            boxes.bearings.copy("C"),
        )

    def __call__(self, poses: Ints) -> Bytes:
        return _guide(poses, *self._tables)
