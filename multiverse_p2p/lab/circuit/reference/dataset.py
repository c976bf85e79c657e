"""Data sets on disk: a manifest, and numbered shards of aligned controls, cars and frames."""

import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from tqdm import tqdm

from ....system.errors import MultiverseError, cause
from ....system.files import listed, read_at_most, replacing
from ....system.fixed import Array, Bytes, Floats
from ....worlds.circuit.camera import HEIGHT, WIDTH
from .drivers import drive
from .render import render

FORMAT_VERSION = 1
MANIFEST = "dataset.json"
_SHARD_EPISODES = 25
_PARTS = ("controls", "cars", "frames")


@dataclass(frozen=True)
class Episode:
    """`controls[t]` led to `cars[t]`, which `frames[t]` shows."""

    controls: Array  # (ticks, 2, 4): throttle, brake, steer, respawn
    cars: Floats  # (ticks, 2, 6)
    frames: Bytes  # (ticks, 6, height, width), memory-mapped


def _shard_path(folder: Path, shard: int, part: str) -> Path:
    return folder / f"{shard:05}.{part}.npy"


def _read_manifest(folder: Path) -> dict[str, int]:
    try:
        manifest = json.loads(read_at_most(folder / MANIFEST))
        if manifest["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format is {manifest['format_version']}, and ours is {FORMAT_VERSION}")
        return {key: int(manifest[key]) for key in ("format_version", "seed", "episodes", "ticks", "scale")}
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise MultiverseError(f"{folder} is not a data set that can be read: {cause(error)}") from error


def film(cars: Floats, controls: Array, scale: int) -> Bytes:
    """A frame for each of (..., seats, 6) cars."""
    frames = np.empty((*cars.shape[:-2], 6, HEIGHT * scale, WIDTH * scale), np.uint8)
    for at in np.ndindex(cars.shape[:-2]):
        frames[at] = render(cars[at], controls[at][:, 1], HEIGHT * scale, WIDTH * scale, max(2, 4 // scale))
    return frames


def write_dataset(folder: Path, seed: int, episodes: int, ticks: int, scale: int = 1) -> None:
    """Render the shards that are missing, so an interrupted run carries on."""
    manifest = {"format_version": FORMAT_VERSION, "seed": seed, "episodes": episodes, "ticks": ticks, "scale": scale}
    found = _read_manifest(folder) if (folder / MANIFEST).exists() else f"it has no {MANIFEST}"
    if found != manifest and listed(folder, "[0-9]" * 5 + ".*.npy"):
        raise MultiverseError(f"{folder} holds a different data set ({found}); choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(folder / MANIFEST) as file:
        file.write(json.dumps(manifest).encode())
    for shard, first in enumerate(tqdm(range(0, episodes, _SHARD_EPISODES), "dataset", unit="shard")):
        if all(_shard_path(folder, shard, part).exists() for part in _PARTS):
            continue
        log = drive((seed, shard), min(_SHARD_EPISODES, episodes - first), ticks)
        arrays: tuple[Array, ...] = log.controls, log.cars, film(log.cars, log.controls, scale)
        for part, array in zip(_PARTS, arrays, strict=True):
            with replacing(_shard_path(folder, shard, part)) as file:
                np.save(SimpleNamespace(write=file.write), array)  # given the file, NumPy drops a failure's cause


def complete_dataset(folder: Path, seed: int, episodes: int, ticks: int) -> None:
    """Finish the data set that `folder` holds, on its own terms. If it holds none, make this one."""
    terms = {"seed": seed, "episodes": episodes, "ticks": ticks, "scale": 1}
    if (folder / MANIFEST).exists():
        terms = {key: value for key, value in _read_manifest(folder).items() if key in terms}
    write_dataset(folder, **terms)


def read_dataset(folder: Path) -> list[Episode]:
    episodes: list[Episode] = []
    for shard, _ in enumerate(range(0, _read_manifest(folder)["episodes"], _SHARD_EPISODES)):
        parts = []
        for path in (_shard_path(folder, shard, part) for part in _PARTS):
            try:
                parts.append(np.asarray(np.load(path, mmap_mode="r")))
            except (OSError, ValueError, EOFError) as error:
                raise MultiverseError(f"{path} is missing or damaged; delete it and run dataset again") from error
        controls, cars, frames = parts
        if not (
            controls.ndim == 4 and controls.shape[2:] == (2, 4) and frames.ndim == 5 and frames.shape[2] == 6
        ) or not (controls.shape[:2] == cars.shape[:2] == frames.shape[:2]):
            shapes = ", ".join(f"{name} {part.shape}" for name, part in zip(_PARTS, parts, strict=True))
            raise MultiverseError(f"{_shard_path(folder, shard, '*')} have shapes that do not fit: {shapes}")
        episodes += [Episode(*arrays) for arrays in zip(*parts, strict=True)]
    return episodes
