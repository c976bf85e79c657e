"""A frame's camera as eight numbers: its place, its angles, and the slopes of the road that it sees."""

from typing import NamedTuple

import numpy as np

from ....system.fixed import Floats

PLACE = slice(0, 3)
YAW, PITCH, ROLL, RISE, BANK = range(3, 8)  # the angles are a Drive's. The road rises ahead, and banks up to the left.
NUMBERS = 8
HEIGHT_M = 2.0  # of the eye above the road. It holds the scale until the true one is known.


class Axes(NamedTuple):
    """Each is (n, 3, 3), with three of the world's vectors as its columns."""

    view: Floats  # right, down and forward
    hinges: Floats  # about which the yaw, pitch and roll turn
    level: Floats  # ahead, left and up


def axes_of(cameras: Floats) -> Axes:
    cos_yaw, cos_pitch, cos_roll = np.cos(cameras[:, YAW:RISE]).T[..., None]
    sin_yaw, sin_pitch, sin_roll = np.sin(cameras[:, YAW:RISE]).T[..., None]
    east, north, up = np.eye(3)[:, None] * np.ones_like(cos_yaw)
    ahead = east * cos_yaw + north * sin_yaw
    left = north * cos_yaw - east * sin_yaw
    forward = ahead * cos_pitch + up * sin_pitch
    down = ahead * sin_pitch - up * cos_pitch
    view = [down * sin_roll - left * cos_roll, down * cos_roll + left * sin_roll, forward]
    return Axes(*(np.stack(columns, axis=-1) for columns in (view, [up, -left, forward], [ahead, left, up])))


def road_planes(cameras: Floats, axes: Axes) -> Floats:
    """(n, 3), in each camera's own axes. Times a ray of depth 1, it gives the nearness of the road there."""
    slopes = np.c_[cameras[:, RISE:], -np.ones(len(cameras))]
    return np.einsum("nij,nik,nk->nj", axes.view, axes.level, slopes, optimize=True) / HEIGHT_M


def turned(vectors: Floats, angles: Floats) -> Floats:
    """Anticlockwise about the vertical."""
    flat = (vectors[:, 0] + 1j * vectors[:, 1]) * np.exp(1j * angles)
    return np.c_[flat.real, flat.imag, vectors[:, 2]]


def wrapped(angles: Floats) -> Floats:
    return np.angle(np.exp(1j * angles))
