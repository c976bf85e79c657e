"""Tyre smoke, dust and spray: puffs that the rear wheels leave behind, which drift, swell and fade."""

from collections.abc import Sequence

import numpy as np

from ....system.fixed import ONE, TICK_RATE, VX, VY, Array, Floats
from ....system.jit import loose_kernel
from ....worlds.tour.camera import ABOVE_MM, FOCAL_PX, HORIZON_ROW, WIDTH, Camera
from ....worlds.tour.scene.kinds import Kind
from ....worlds.tour.white_box import Traffic
from .shading import to_camera

LIFE_TICKS = 36
_DRAG_S = 0.55  # a puff is pulled along in its car's wake, and loses that speed in about this time
_DRY = {Kind.TYRE_SLIDING: 0.36, Kind.TYRE_OFF_ROAD: 0.2}
_SPRAY = 0.17


@loose_kernel
def _splat(puffs: Floats, depths: Array) -> Array:
    rows, columns = depths.shape
    scale = columns / WIDTH
    thickness = np.zeros((rows, columns, 1), np.float32)
    for right, ahead, height, radius, density in puffs:
        if ahead < 1.5 or density <= 0:
            continue
        pixels_per_m = FOCAL_PX * scale / ahead
        x = columns / 2 + right * pixels_per_m
        y = HORIZON_ROW * scale + (ABOVE_MM / 1000 - height) * pixels_per_m
        reach = radius * pixels_per_m
        weight = density * min((ahead - 1.5) / 3, 1)
        for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, rows)):
            for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, columns)):
                inside = max(1 - ((row + 0.5 - y) ** 2 + (column + 0.5 - x) ** 2) / reach**2, 0)
                in_front = min(max(0.5 + (depths[row, column] - ahead) / (2 * radius), 0), 1)
                thickness[row, column, 0] += weight * inside**2 * in_front
    return thickness


def smoke(history: Sequence[Traffic], camera: Camera, wet: float, depths: Array) -> Array:
    """How much of each pixel is hidden, from 0 to 1. `history` ends with the present tick."""
    recent = history[-LIFE_TICKS:][::-1]
    cars = np.stack([traffic.cars for traffic in recent])
    velocity = np.stack([traffic.poses[:, VX] + 1j * traffic.poses[:, VY] for traffic in recent]) / ONE
    age_s = (np.arange(len(recent))[:, None] + 0.5) / TICK_RATE
    left = 1 - age_s * TICK_RATE / LIFE_TICKS
    density = wet * _SPRAY * np.clip((abs(velocity) - 6) / 26, 0, 1)
    for tyres, amount in _DRY.items():
        density += np.where(cars["tyres"] == tyres - Kind.TYRE, amount * (1 - 0.6 * wet), 0)
    facing = (cars["cos"] + 1j * cars["sin"]) / ONE
    centre = (cars["x"] - camera.x + 1j * (cars["y"] - camera.y)) / 1000
    centre = centre + 0.8 * velocity * _DRAG_S * (1 - np.exp(-age_s / _DRAG_S))
    puffs = []
    for side in (-1, 1):
        place = centre + facing * (-1.7 + 1j * side * (0.9 + 0.5 * age_s))
        columns = *to_camera(camera, place.real, place.imag), 0.25 + 0.9 * age_s, 0.55 + 1.7 * age_s, density * left**2
        puffs.append(np.stack(np.broadcast_arrays(*columns), -1).reshape(-1, 5))
    return 0.85 * (1 - np.exp(-_splat(np.concatenate(puffs), depths)))
