"""Eight channels of plain geometry for each cell. With them the network can place light whose source is off screen."""

import numpy as np

from ...system.fixed import Array, Bytes, Ints
from ...system.jit import kernel
from .camera import ABOVE_MM, FOCAL_PX, HORIZON_ROW, WIDTH, Camera
from .embedding import CELL, COLUMNS, LEARNED_CHANNELS, ROWS
from .raster import AT_ONE_MM, NUMBER_BITS
from .white_box import Traffic, WhiteBox

(
    COLUMN,
    ROW,
    NEARNESS,
    RAISED,  # how much nearer the cell's surfaces are than the ground behind them
    MIRRORED_NEARNESS,
    NEAR_A_POST,  # the last three are of the ground under the cell, whether or not something hides it
    ACROSS_A_PATH,  # how far inside the wedge ahead of a car
    ALONG_A_PATH,  # and how close to that car
    GEOMETRY_END,
) = range(LEARNED_CHANNELS, LEARNED_CHANNELS + 9)

_POST_MM = 16_000
_PATH_MM = 46_000
_HORIZON = HORIZON_ROW // CELL


@kernel
def _depths(keys: Array, mirror: Array, planes: Bytes) -> None:
    for row in range(ROWS):
        half_rows_down = max(2 * CELL * (row - _HORIZON) + CELL, 0)
        ground = AT_ONE_MM // (2 * FOCAL_PX * ABOVE_MM) * half_rows_down >> NUMBER_BITS
        for column in range(COLUMNS):
            near = 0
            mirrored = 0
            for down in range(CELL):
                for across in range(CELL):
                    y = np.uint64(CELL * row + down)
                    x = np.uint64(CELL * column + across)
                    near += keys[y + y + np.uint64(across & 1), x + x] >> NUMBER_BITS
                    mirrored += mirror[y, x] >> NUMBER_BITS
            planes[row, column, COLUMN] = 4 * column + 2
            planes[row, column, ROW] = 5 * row + 10
            planes[row, column, NEARNESS] = min(near >> 11, 255)
            planes[row, column, RAISED] = 64 + max(0, min((near >> 4) - ground >> 5, 191))
            planes[row, column, MIRRORED_NEARNESS] = 64 + min(mirrored >> 11, 191)


@kernel
def _surroundings(camera: Camera, cars: Array, lamps: Ints, planes: Bytes) -> None:
    planes[:, :, NEAR_A_POST:GEOMETRY_END] = 64
    for row in range(_HORIZON, ROWS):
        ahead = ABOVE_MM * FOCAL_PX // (CELL * (row - _HORIZON) + CELL // 2)
        pitch = ahead * CELL // FOCAL_PX
        leftmost = ahead * (CELL // 2 - WIDTH // 2) // FOCAL_PX
        line = planes[row]
        for lamp in range(len(lamps)):
            east = lamps[lamp, 0] - camera.x
            north = lamps[lamp, 1] - camera.y
            beyond = ((east * camera.cos + north * camera.sin) >> 16) - ahead
            if abs(beyond) < _POST_MM:
                right = ((east * camera.sin - north * camera.cos) >> 16) - leftmost
                for column in range(COLUMNS):
                    square = beyond**2 + (right - pitch * column) ** 2
                    line[column, NEAR_A_POST] = max(line[column, NEAR_A_POST], 255 - square * 191 // _POST_MM**2)
        for seat in range(len(cars)):
            car = cars[seat]
            for column in range(COLUMNS):
                right = leftmost + pitch * column
                east = camera.x - car.x + ((ahead * camera.cos + right * camera.sin) >> 16)
                north = camera.y - car.y + ((ahead * camera.sin - right * camera.cos) >> 16)
                along = (east * car.cos + north * car.sin) >> 16
                if 1500 < along < _PATH_MM:
                    half_width = 1000 + along * 2 // 5
                    inside = half_width - abs((north * car.cos - east * car.sin) >> 16)
                    if inside > 0:
                        across = min(inside * 191 // half_width, (along - 1500) // 16)
                        close = min((_PATH_MM - along) * 191 // _PATH_MM, 3 * across)
                        line[column, ACROSS_A_PATH] = max(line[column, ACROSS_A_PATH], 64 + min(across, 3 * close))
                        line[column, ALONG_A_PATH] = max(line[column, ALONG_A_PATH], 64 + close)


def ground_planes(traffic: Traffic, box: WhiteBox, planes: Bytes) -> None:
    """Fills the channels from LEARNED_CHANNELS to GEOMETRY_END of one view's planes."""
    _depths(box.keys, box.mirror, planes)
    _surroundings(box.camera, traffic.cars, traffic.scene.lamps, planes)
