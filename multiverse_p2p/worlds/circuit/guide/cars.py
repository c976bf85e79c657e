"""The player's own car and the rival.

The own car stays in one window of the view and changes only with the camera's swing. The rival is a
box: a pixel looks where its ray meets the box, in a set of faces kept for each bearing and distance,
so the shape inside the box is learned too.
"""

import numpy as np

from ....system.fixed import HEADING, ONE, SEATS, TURN, Ints, X, Y, clamp, cos_sin
from ..camera import (
    ABOVE_M,
    BEHIND_M,
    COLUMN_OFFSETS,
    FOCAL_PX,
    HEIGHT,
    HORIZON_ROW,
    MAX_SWING_RAD,
    Cameras,
)
from .patch import FAR_CAR, NEAR_CAR, AtlasPatch

OWN_ROWS, OWN_COLUMNS = slice(25, HEIGHT), slice(15, 49)
SWING_STEPS = 16

BOX = (589, 294, 350)  # half length, half width and height, shadow included; lengths here are in 1/256 m
_BEARINGS = 24  # steps in half a turn: the car's other side is the mirror image
DISTANCES = np.array([870, 1080, 1330, 1620, 1960, 2380, 2900, 3550, 4400, 5500, 7000, 9500, 14000, 22000, 40000])
CELLS = np.array([14, 16, 16, 18, 18, 18, 16, 14, 12, 10, 8, 7, 5, 4, 3])  # along a face's edge, by distance
_EYE = int(ABOVE_M * 256)
_DROPS = 2 * (np.arange(HEIGHT)[:, None] - HORIZON_ROW) + 1  # a row's slope, over 2 * FOCAL_PX


class Cars:
    def __init__(self, first_texel: int) -> None:
        shape = SEATS, OWN_ROWS.stop - OWN_ROWS.start, OWN_COLUMNS.stop - OWN_COLUMNS.start
        self.own = first_texel + np.arange(np.prod(shape)).reshape(shape) * (SWING_STEPS + 2)
        first_texel += self.own.size * (SWING_STEPS + 2)
        sizes = SEATS * (_BEARINGS + 1) * 3 * (CELLS + 2) ** 2
        *self.starts, self.end = (first_texel + np.append(0, np.cumsum(sizes))).tolist()
        self.bearings = np.array(cos_sin(np.arange(_BEARINGS + 1) * TURN // (2 * _BEARINGS))).T

    def patches(self, cars: Ints, cameras: Cameras, backdrop_depth: Ints) -> list[AtlasPatch]:
        limit = int(MAX_SWING_RAD * ONE)
        swings = ((cameras.swing + limit) * SWING_STEPS * 8 // limit).tolist()
        turns = np.array(cos_sin(cameras.heading - cars[::-1, HEADING])).T.tolist()
        poses = np.array([cameras.x, cameras.y, cameras.cos, cameras.sin]).T.tolist()
        patches = []
        for seat, (x, y, cos, sin) in enumerate(poses):
            dx, dy = (int(cars[1 - seat, X]) >> 8) - x, (int(cars[1 - seat, Y]) >> 8) - y
            forward, left = (dx * cos + dy * sin) >> 16, (dy * cos - dx * sin) >> 16
            own, other = (FAR_CAR, NEAR_CAR) if 0 < forward < BEHIND_M * 256 else (NEAR_CAR, FAR_CAR)
            region = slice(seat, seat + 1), OWN_ROWS, OWN_COLUMNS
            patches.append(
                AtlasPatch(own, region, self.own[seat : seat + 1] + (swings[seat] >> 4), 0, 0, swings[seat] & 15)
            )
            if forward > 0 and (rival := self._rival(seat, other, forward, left, turns[seat], backdrop_depth[seat])):
                patches.append(rival)
        return patches

    def _rival(
        self, seat: int, layer: int, forward: int, left: int, turn: list[int], backdrop_depth: Ints
    ) -> AtlasPatch | None:
        band = int((DISTANCES**2).searchsorted(forward**2 + left**2))
        if band == len(DISTANCES):
            return None
        margin = int(DISTANCES[band]) // (2 * FOCAL_PX)  # half a pixel, for the blurred outline
        half_x, half_y, top = (side + margin for side in BOX)
        # The eye and each column's ray in the rival's axes, mirrored so that the eye is on its left.
        cos, sin = turn
        eye_x, eye_y = (left * sin - forward * cos) >> 16, -(forward * sin + left * cos) >> 16
        mirror = -1 if eye_y < 0 else 1
        eye = np.array([[eye_x], [eye_y * mirror]])
        rays = (
            np.array([[cos], [sin * mirror]]) + np.array([[sin], [-cos * mirror]]) * COLUMN_OFFSETS // (2 * FOCAL_PX)
            | 1
        )
        halves = np.array([[half_x], [half_y]])
        middle, reach = (-eye << 16) // rays, (halves << 16) // abs(rays)
        enters = middle - reach
        enter, leave = np.maximum(enters.max(0), 1), (middle + reach).min(0)
        crossed = np.flatnonzero((enter < leave) & (enter < backdrop_depth))
        if not len(crossed):
            return None
        columns = slice(int(crossed[0]), int(crossed[-1]) + 1)
        enter, leave, rays = enter[columns], leave[columns], rays[:, None, columns]
        first_row = HORIZON_ROW + max(_EYE - top, 0) * FOCAL_PX // int(leave.max())
        rows = slice(first_row, min(HEIGHT, HORIZON_ROW + 1 + (_EYE + margin) * FOCAL_PX // int(enter.min())))
        if rows.start >= rows.stop:
            return None

        drops = _DROPS[rows]
        roof = (_EYE - top) * 2 * FOCAL_PX // drops
        depth = np.maximum(roof, enter)
        z = _EYE + margin - depth * drops // (2 * FOCAL_PX)
        cells = int(CELLS[band])
        x, y = ((rays * depth >> 16) + (eye + halves)[..., None]) * (cells * 8) // halves[..., None]
        face = np.where(roof >= enter, 0, 1 + (enters[0, columns] > enters[1, columns]))  # top, side, end
        u = clamp(np.where(face == 2, y, x), 0, cells * 16)
        v = clamp(np.where(face == 0, y, z * (cells * 12) // (top + margin)), 0, cells * 16)
        bearing = int((self.bearings @ eye[:, 0]).argmax())
        stride = cells + 2
        start = self.starts[band] + (seat * (_BEARINGS + 1) + bearing) * 3 * stride**2
        corner = (start + (face * stride + (u >> 4)) * stride + (v >> 4)) * ((depth < leave) & (z >= 0))
        return AtlasPatch(layer, (slice(seat, seat + 1), rows, columns), corner[None], stride, u & 15, v & 15)
