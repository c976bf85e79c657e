"""Multiverse's data sets: `NAME_N.hdf5` files with `frame_I_x` and `frame_I_y`. Frames are read as they are needed."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from ...system.errors import MultiverseError
from ...system.files import replacing
from ...system.fixed import Array, Bytes
from ...worlds.imported.signals import ACTION_SIZE, from_actions, to_actions

SUFFIXES = (".hdf5", ".h5")
_KEY = re.compile(r"frame_(\d{1,9})_[xy]")


class Hdf5Clip:
    def __init__(self, path: Path) -> None:
        """Checks the whole file but its pixels, so that training does not fail hours in."""
        self._path = path
        with self._open() as file:
            count = 1 + max((int(match[1]) for key in file if (match := _KEY.fullmatch(key))), default=-1)
            if not count:
                raise ValueError("it has no frame_0_x, so it is not in Multiverse's layout")
            first = self._part(file, "frame_0_x").shape
            actions = [self._checked(file, index, first) for index in range(count)]
        # There, action t follows frame t. Here, controls t led to frame t.
        self.controls: Array = np.stack([actions[0], *actions[:-1]])

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        try:
            with h5py.File(self._path, "r", locking=False) as file:
                yield file
        except ValueError as error:
            raise MultiverseError(f"{self._path} cannot be used: {error}") from error
        except (OSError, KeyError, RuntimeError, TypeError) as error:
            raise MultiverseError(f"{self._path} is cut short, damaged, or not HDF5 ({error})") from error

    @staticmethod
    def _part(file: h5py.File, key: str) -> h5py.Dataset:
        if not isinstance(part := file.get(key), h5py.Dataset):
            raise ValueError(f"{key} is missing")
        return part

    def _checked(self, file: h5py.File, index: int, first: tuple[int, ...]) -> Array:
        frame, action = (self._part(file, f"frame_{index}_{letter}") for letter in "xy")
        if frame.ndim != 3 or frame.shape[2] != 6 or 0 in frame.shape or frame.dtype != np.uint8:
            raise ValueError(f"frame_{index}_x is {frame.dtype} {frame.shape}, and must be uint8 (height, width, 6)")
        if frame.shape != first:
            raise ValueError(f"frame_{index}_x has the shape {frame.shape}, and frame_0_x has {first}")
        if action.shape != (ACTION_SIZE,):
            raise ValueError(f"frame_{index}_y has the shape {action.shape}, and must be ({ACTION_SIZE},)")
        try:
            return from_actions(action[()])
        except ValueError:
            raise ValueError(f"frame_{index}_y is not six one-hot groups of 11") from None

    def frames(self, start: int, stop: int) -> Bytes:
        """(frames, 6, height, width). The file has all six channels in the opposite order."""
        with self._open() as file:
            return np.stack([file[f"frame_{index}_x"][()] for index in range(start, stop)])[..., ::-1].transpose(
                0, 3, 1, 2
            )


def write_clip(path: Path, frames: Bytes, controls: Array) -> None:
    """By way of memory, since HDF5 does not recover from a write that fails."""
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        for index, frame in enumerate(frames):
            file[f"frame_{index}_x"] = frame[::-1].transpose(1, 2, 0)
            file[f"frame_{index}_y"] = to_actions(controls[min(index + 1, len(frames) - 1)]).astype(np.uint8)
    with replacing(path) as raw:
        raw.write(content.getbuffer())
