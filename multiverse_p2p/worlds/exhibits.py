"""What a network is given and what it makes, as pictures for the F2 panel."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..system.fixed import Array, Bytes
from .state import view_of

_MOST_CHANNELS = 16
_MOST_FRAMES = 4
_DEVIATIONS = 2.5  # from a channel's mean to either end of the colours
_COLD_TO_WARM = np.stack(
    [np.interp(np.arange(256), (0, 128, 255), part) for part in ((70, 18, 255), (170, 22, 200), (255, 40, 70))], 1
).astype(np.uint8)


class Exhibit(NamedTuple):
    label: str
    picture: Bytes  # (rows, columns, RGB)


def _tiled(tiles: Sequence[Bytes]) -> Bytes:
    """In a square, row by row."""
    across = math.ceil(math.sqrt(len(tiles)))
    padded = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % across)]
    return np.vstack([np.hstack(padded[start : start + across]) for start in range(0, len(padded), across)])


def channels(label: str, array: Array) -> Exhibit:
    """Of any array, whose last two axes are taken for rows and columns. Each channel gets all the colours."""
    planes = np.atleast_2d(array)
    planes = planes.reshape(-1, *planes.shape[-2:])
    shown = np.nan_to_num(planes[:_MOST_CHANNELS].astype(np.float32))
    shown -= shown.mean((1, 2), keepdims=True)
    levels = 128 + 128 / _DEVIATIONS * shown / (shown.std((1, 2), keepdims=True) + 1e-6)
    count = f", {len(shown)} of {len(planes)} channels" if len(shown) < len(planes) else ""
    return Exhibit(label + count, _tiled(list(_COLD_TO_WARM[levels.clip(0, 255).astype(np.uint8)])))


def one_view(label: str, frame: Bytes, seat: int) -> Exhibit:
    return Exhibit(label, view_of(frame, seat).transpose(1, 2, 0))


def past_frames(frames: Sequence[Bytes], seat: int) -> Exhibit:
    return Exhibit("In: past frames", _tiled([one_view("", frame, seat).picture for frame in frames[-_MOST_FRAMES:]]))
