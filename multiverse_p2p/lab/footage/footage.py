"""A folder of footage, in Multiverse's layout or ours, as clips that are read a page at a time."""

from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image
from tqdm import tqdm

from ...system.errors import MultiverseError
from ...system.fixed import Array, Bytes
from ...worlds.circuit.camera import FRAME_SHAPE, HEIGHT, WIDTH
from ...worlds.circuit.sampler import HISTORY
from ..circuit.reference.dataset import MANIFEST, Episode, read_dataset

_HELD_OUT_EVERY = 20


class Clip(Protocol):
    controls: Array  # (ticks, 2, 4); controls[t] led to frame t

    def frames(self, start: int, stop: int) -> Bytes: ...


class _OwnClip:
    def __init__(self, episode: Episode) -> None:
        self.controls, self._frames = episode.controls, episode.frames

    def frames(self, start: int, stop: int) -> Bytes:
        return self._frames[start:stop]


def read(clip: Clip, start: int, stop: int) -> Bytes:
    """Frames at the model's size, whatever the footage's."""
    frames = clip.frames(start, min(stop, len(clip.controls)))
    if frames.shape[1:] == FRAME_SHAPE:
        return np.array(frames, order="C")
    planes = frames.reshape(-1, *frames.shape[2:])
    resized = [Image.fromarray(plane).resize((WIDTH, HEIGHT), Image.Resampling.BOX) for plane in planes]
    return np.array(resized).reshape(-1, *FRAME_SHAPE)


def open_footage(folder: Path, quiet: bool = False) -> tuple[list[Clip], list[Clip]]:
    """The clips to train on, and every twentieth, which is held out. A lone clip is both."""
    clips: list[Clip]
    if (folder / MANIFEST).exists():
        clips = [_OwnClip(episode) for episode in read_dataset(folder)]
    elif not folder.is_dir():
        raise MultiverseError(f"there is no folder {folder}")
    else:
        from ..importer.hdf5 import SUFFIXES, Hdf5Clip

        paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.name[0] != ".")
        if not paths:
            raise MultiverseError(f"{folder} holds no footage: neither .hdf5 files nor a {MANIFEST}")
        clips = [Hdf5Clip(path) for path in tqdm(paths, "checking", unit="file", delay=2, disable=quiet)]
    clips = [clip for clip in clips if len(clip.controls) > HISTORY]
    if not clips:
        raise MultiverseError(f"every clip in {folder} is too short: training needs more than {HISTORY} frames in one")
    return [clip for number, clip in enumerate(clips) if number % _HELD_OUT_EVERY] or clips, clips[::_HELD_OUT_EVERY]
