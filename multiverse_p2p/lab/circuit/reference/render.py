"""Ray casts both chase views at any resolution."""

import numpy as np

from ....system.fixed import HEADING, SPIN, Array, Bytes, Floats, X, Y
from ....system.jit import cached_njit
from ....worlds.circuit.camera import ABOVE_M, BEHIND_M, FOCAL_PX, HEIGHT, HORIZON_ROW, MAX_SWING_RAD, SWING_S, WIDTH
from . import bodywork, ground
from .bodywork import HALF_LENGTH_M, HALF_WIDTH_M, ROOF_M
from .circuit import circuit, panels
from .scenery import HAZE, PX_PER_M, SKY_PX_PER_RADIAN, panel_pictures, sky_picture

HAZE_M = 520.0
_MOST_HITS = 12
_SHADOW_M = 0.15


@cached_njit(fastmath=True)
def _camera(car: Floats) -> tuple[float, float, float, float]:
    heading = car[HEADING] - min(max(car[SPIN] * SWING_S, -MAX_SWING_RAD), MAX_SWING_RAD)
    cos, sin = np.cos(heading), np.sin(heading)
    return car[X] - BEHIND_M * cos, car[Y] - BEHIND_M * sin, cos, sin


@cached_njit(fastmath=True)
def _panel_hits(walls: Floats, dx: float, dy: float, hits: Floats) -> int:
    """Fill `hits` with (depth, u, layer), nearest first. `walls` are relative to the camera."""
    count = 0
    for i in range(len(walls)):
        first, second = dx * walls[i, 1] - dy * walls[i, 0], dx * walls[i, 3] - dy * walls[i, 2]
        if not first >= 0 > second:
            continue
        depth = (walls[i, 1] * walls[i, 2] - walls[i, 0] * walls[i, 3]) / (first - second)
        if depth > 0.3 and count < _MOST_HITS:
            at = count
            while at and hits[at - 1, 0] > depth:
                hits[at] = hits[at - 1]
                at -= 1
            hits[at, 0], hits[at, 2] = depth, walls[i, 6]
            hits[at, 1] = walls[i, 4] + (walls[i, 5] - walls[i, 4]) * first / (first - second)
            count += 1
    return count


@cached_njit(fastmath=True)
def _car_crossing(car: Floats, x: float, y: float, dx: float, dy: float, out: Floats) -> None:
    """A column's ray in the car's axes (origin, direction), and the depths between which it is over the car."""
    cos, sin = np.cos(car[HEADING]), np.sin(car[HEADING])
    out[0], out[1] = (x - car[X]) * cos + (y - car[Y]) * sin, (y - car[Y]) * cos - (x - car[X]) * sin
    out[2], out[3] = dx * cos + dy * sin + 1e-9, dy * cos - dx * sin + 1e-9
    out[4], out[5] = 0.0, 1e9
    for axis, half in enumerate((HALF_LENGTH_M + _SHADOW_M, HALF_WIDTH_M + _SHADOW_M)):
        a, b = (-half - out[axis]) / out[axis + 2], (half - out[axis]) / out[axis + 2]
        out[4], out[5] = max(out[4], min(a, b)), min(out[5], max(a, b))


@cached_njit(fastmath=True)
def _view(
    image: Array, samples: int, seat: int, cars: Floats, braking: Floats,
    walls: Floats, pictures: Bytes, sky: Bytes, nearest: Array, line: Floats, length: float,
) -> None:  # fmt: skip
    x, y, cos, sin = _camera(cars[seat])
    walls = walls - np.array([x, y, x, y, 0, 0, 0, 0])
    walls = walls[walls[:, 1] * walls[:, 2] > walls[:, 0] * walls[:, 3]]
    hits, crossings = np.empty((_MOST_HITS, 3)), np.empty((2, 6))
    rows, columns = image.shape[1] * samples, image.shape[2] * samples
    for column in range(columns):
        right = ((column + 0.5) * WIDTH / columns - WIDTH / 2) / FOCAL_PX
        dx, dy = cos + right * sin, sin - right * cos
        count = _panel_hits(walls, dx, dy, hits)
        bearing, stretch = int(np.arctan2(dy, dx) % (2 * np.pi) * SKY_PX_PER_RADIAN), np.hypot(dx, dy)
        for car in range(2):
            _car_crossing(cars[car], x, y, dx, dy, crossings[car])
        for row in range(rows):
            rise = (HORIZON_ROW - (row + 0.5) * HEIGHT / rows) / FOCAL_PX
            floor = -ABOVE_M / rise if rise < 0 else 1e8
            depth, light, red, green, blue = floor, 1.0, 0.0, 0.0, 0.0
            for car in range(2):
                ox, oy, rx, ry, near, far = crossings[car]
                if near < far and near < floor and ABOVE_M + rise * far < ROOF_M:
                    light = 0.5 if floor < far else light
                    t, r, g, b = bodywork.trace((ox, oy, ABOVE_M), (rx, ry, rise), car, braking[car])
                    if t < depth:
                        depth, red, green, blue = t, r, g, b
            for hit in range(count):
                if hits[hit, 0] >= depth:
                    break
                layer, u = int(hits[hit, 2]), int(hits[hit, 1] * PX_PER_M)
                v = int((ABOVE_M + rise * hits[hit, 0]) * PX_PER_M)
                if v < pictures.shape[2] and pictures[layer, u, v, 3]:
                    depth, red = hits[hit, 0], float(pictures[layer, u, v, 0])
                    green, blue = float(pictures[layer, u, v, 1]), float(pictures[layer, u, v, 2])
            if depth == floor and rise < 0:
                red, green, blue = ground.colour(x + dx * depth, y + dy * depth, nearest, line, length)
                red, green, blue = red * light, green * light, blue * light
            elif depth == floor:
                v, depth = int(rise / stretch * SKY_PX_PER_RADIAN), 0.0
                red, green, blue = float(sky[bearing, v, 0]), float(sky[bearing, v, 1]), float(sky[bearing, v, 2])
            haze = depth / (depth + HAZE_M)
            image[0, row // samples, column // samples] += red + (HAZE[0] - red) * haze
            image[1, row // samples, column // samples] += green + (HAZE[1] - green) * haze
            image[2, row // samples, column // samples] += blue + (HAZE[2] - blue) * haze


def render(cars: Floats, brakes: Array, height: int = HEIGHT, width: int = WIDTH, samples: int = 4) -> Bytes:
    """Both views as (6, height, width), each pixel the mean of `samples` squared rays."""
    plan = circuit()
    scene = panels(), panel_pictures(), sky_picture(), plan.nearest, ground.survey(), plan.length
    image = np.zeros((2, 3, height, width), np.float32)
    for seat in range(2):
        _view(image[seat], samples, seat, cars, np.minimum(brakes / 4, 1), *scene)
    return np.rint(image / samples**2).astype(np.uint8).reshape(6, height, width)


def rival_box(cars: Floats, seat: int) -> tuple[slice, slice] | None:
    """The rows and columns that the other car's bounding box touches in a seat's view, if any."""
    x, y, cos, sin = _camera(cars[seat])
    rival = cars[1 - seat]
    along, across = np.meshgrid(np.linspace(-1, 1, 9) * HALF_LENGTH_M, (-HALF_WIDTH_M, HALF_WIDTH_M))
    outline = rival[X] - x + 1j * (rival[Y] - y) + (along + 1j * across) * np.exp(1j * rival[HEADING])
    seen = outline / (cos + 1j * sin)
    seen = seen[seen.real > 1]
    if not len(seen):
        return None
    columns = np.clip(WIDTH / 2 - FOCAL_PX * seen.imag / seen.real, 0, WIDTH)
    rows = np.minimum(HORIZON_ROW + FOCAL_PX * np.array([[ABOVE_M - ROOF_M], [ABOVE_M]]) / seen.real, HEIGHT)
    if np.ptp(columns) < 1 or np.ptp(rows) < 1:
        return None
    return slice(int(rows.min()), int(np.ceil(rows.max()))), slice(int(columns.min()), int(np.ceil(columns.max())))
