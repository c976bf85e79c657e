"""What Multiverse's networks take and give: its actions, its noise, and one step of its diffusion."""

import hashlib
import math
from functools import cache
from statistics import NormalDist

import numpy as np

from ...system.fixed import Array, Bytes

ACTION_SIZE, LEVELS = 66, 11
CONTEXT_SIGMA = 0.005
SIGMA = math.hypot(5, 0.1)  # one Euler step from here; the 0.1 is Multiverse's offset noise
_SIGMA_DATA = 0.5
_C_SKIP = _SIGMA_DATA**2 / (SIGMA**2 + _SIGMA_DATA**2)
_C_IN, _C_OUT = 1 / math.hypot(SIGMA, _SIGMA_DATA), SIGMA * math.sqrt(_C_SKIP)
_STRAIGHT = (0, 0, 5)


def to_actions(controls: Array) -> Array:
    """(..., seats, 4) controls as one-hot (..., 66). The first view is driven by the second half."""
    levels: Array = controls[..., ::-1, :3] + _STRAIGHT
    return np.eye(LEVELS, dtype=np.float32)[levels].reshape(*controls.shape[:-2], ACTION_SIZE)


def from_actions(actions: Array) -> Array:
    """Raises ValueError unless each group of 11 is one-hot."""
    groups = actions.reshape(*actions.shape[:-1], 2, 3, LEVELS)[..., ::-1, :, :]
    if not (((groups == 0) | (groups == 1)).all() and (groups.sum(-1) == 1).all()):
        raise ValueError("its actions are not six one-hot groups of 11")
    levels = groups.argmax(-1) - _STRAIGHT
    return np.concatenate([levels, np.zeros_like(levels[..., :1])], -1).astype(np.int8)


@cache
def _normal_table() -> Array:
    """Rounded far above libm's last bit, so that it is the same everywhere."""
    inverse = NormalDist().inv_cdf
    return np.array([round(1024 * inverse((step + 0.5) / 65536)) / 1024 for step in range(65536)], np.float32)


def normal(label: bytes, shape: tuple[int, ...]) -> Array:
    return _normal_table()[np.frombuffer(hashlib.shake_128(label).digest(2 * math.prod(shape)), "<u2")].reshape(shape)


def to_signal(pixels: Bytes) -> Array:
    return pixels / np.float32(255) * 2 - 1


def image_input(context: Array, noisy: Array) -> Array:
    return np.concatenate([context / _SIGMA_DATA, noisy * _C_IN])


def to_pixels(noisy: Array, output: Array) -> Bytes:
    """Multiverse truncates, and was trained on frames that were."""
    denoised = np.clip(np.nan_to_num(_C_SKIP * noisy + _C_OUT * output), -1, 1)
    return ((denoised + 1) / 2 * 255).astype(np.uint8)
