"""A toy game with depth: a car weaves round a ring on level ground, inside a round wall, with a chase camera behind."""

from functools import cache

import cv2
import numpy as np

RATE = 10
FOCAL = 230.0
BACK_M, UP_M, PITCH = 6.0, 2.0, -0.16
RING_M, WALL_M = 25.0, 55.0
LAP_S = 12.5
CAR = np.s_[110:174, 76:180]  # 1.9 m wide where it meets the road
RIVAL = np.s_[84:116, 16:64]
_TEXELS_A_METRE = 12


@cache
def _texture(seed, rows, columns, contrast):
    rng = np.random.default_rng(seed)
    layers = [rng.uniform(-1, 1, (rows // size, columns // size, 3)).astype("f4") for size in (6, 16, 48)]
    sums = sum(cv2.resize(layer, (columns, rows), interpolation=cv2.INTER_CUBIC) for layer in layers)
    return (120 + contrast * sums).clip(0, 255).astype(np.uint8)


def car_at(times):
    """Places, as complex numbers, and headings."""

    def place(times):
        angles = 2 * np.pi * times / LAP_S + 0.04 * np.sin(0.9 * times)
        return (RING_M + 1.2 * np.sin(0.8 * times)) * np.exp(1j * angles)

    return place(times), np.unwrap(np.angle(place(times + 0.01) - place(times - 0.01)))


@cache
def _rays():
    right, down = np.meshgrid((np.arange(256) - 127.5) / FOCAL, (np.arange(192) - 95.5) / FOCAL)
    level = np.cos(PITCH) + down * np.sin(PITCH) - 1j * right
    return (level / abs(level)).astype("c8"), ((np.sin(PITCH) - down * np.cos(PITCH)) / abs(level)).astype("f4")


def _view(place, heading, track):
    eye = np.complex64(place - BACK_M * np.exp(1j * heading))
    ways, rises = _rays()
    ways = ways * np.complex64(np.exp(1j * heading))
    along = (eye.conjugate() * ways).real
    to_wall = np.sqrt(along**2 + WALL_M**2 - abs(eye) ** 2) - along
    heights = UP_M + to_wall * rises
    spots = eye + ways * np.where(heights < 0, UP_M / np.maximum(-rises, 1e-3), to_wall)
    on_ground = _TEXELS_A_METRE * (spots + WALL_M * (1 + 1j))
    ground = cv2.remap(_texture(track, 1344, 1344, 14), on_ground.real.copy(), on_ground.imag.copy(), cv2.INTER_LINEAR)
    wall = cv2.remap(
        _texture(track + 9, 192, 1536, 45), (np.angle(spots) + np.pi) * 244, heights * 4.5, cv2.INTER_LINEAR
    )
    picture = np.where(heights[..., None] < 0, ground, wall)
    picture[CAR] = _texture(20, 64, 104, 60) // (1, 3, 3)
    return picture


@cache
def pictures(seconds, track=0):
    return np.array([_view(*car, track) for car in zip(*car_at(np.arange(seconds * RATE) / RATE), strict=True)])


def with_a_rival(picture, where=RIVAL):
    picture = picture.copy()
    picture[where] = _texture(21, 64, 96, 70)[::2, ::2] // (1, 1, 4)
    return picture


def with_the_car_further_off(picture):
    """As when a camera falls back at speed."""
    smaller = cv2.resize(picture[CAR], None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA)
    picture = picture.copy()
    picture[CAR] = 120
    picture[110 : 110 + smaller.shape[0], 92 : 92 + smaller.shape[1]] = smaller
    return picture
