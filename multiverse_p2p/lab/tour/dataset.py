"""The tour's data set: short clips of one pair of views, each in a file of its own.

Training reads nothing but these, so any game that can write them could take the reference renderer's place.
"""

import json
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ...system.errors import MultiverseError, cause
from ...system.files import NPZ_ERRORS, read_at_most, read_npz_file, replacing
from ...system.fixed import Array, Bytes, Ints, X, Y
from ...tracks.document import Track
from ...tracks.generator import generate
from ...worlds.parts.latents import PAST_TICKS
from ...worlds.tour.sky import FULL, Sky
from ...worlds.tour.white_box import Traffic, traffic_of
from .driving.episodes import drive
from .renderer.render import render
from .renderer.smoke import LIFE_TICKS

FORMAT_VERSION = 1
MANIFEST = "tour-dataset.json"
_UNFINISHED = "unfinished"
FRAME_TICKS = PAST_TICKS[0]  # between a clip's frames
FIRST_TRACK_SEED = 1_000_000  # lower seeds are left for scoring
_CLIP_FRAMES = 6
_CLIPS_A_TRACK = 3


@dataclass(frozen=True)
class Clip:
    track: Bytes  # the document
    poses: Ints  # (frames, seats, 6), in fixed point
    controls: Array  # int8 (frames, seats, 4)
    skies: Ints  # (frames, 3): hour, rain and fog
    views: Ints  # the seats shown: a pair, or an odd one alone
    frames: Bytes  # (frames, views, 192, 256, 3)
    sharp: Bytes  # (views, 384, 512, 3): the last frame again

    def traffic(self, frame: int) -> Traffic:
        return traffic_at(_track(self.track.tobytes()), self.poses[frame], self.controls[frame])

    def sky(self, frame: int) -> Sky:
        return Sky(*self.skies[frame].tolist())


_track = lru_cache(64)(Track.from_bytes)


def traffic_at(track: Track, poses: Ints, controls: Array) -> Traffic:
    """Each car is taken to be on the part of the track that is nearest."""
    squares = (track.geometry.x - poses[:, X, None]) ** 2 + (track.geometry.y - poses[:, Y, None]) ** 2
    return traffic_of(track, poses, squares.argmin(1), controls)


def _any_sky(rng: np.random.Generator) -> Sky:
    """Mostly one that a player can choose, and sometimes one that a change passes through."""
    hour = FULL * rng.choice(3, p=(0.4, 0.25, 0.35)) if rng.random() < 0.85 else rng.integers(2 * FULL)
    weather = np.eye(3)[rng.choice(3, p=(0.47, 0.35, 0.18))] if rng.random() < 0.8 else rng.dirichlet((0.7,) * 3)
    return Sky(int(hour), int(FULL * weather[1]), int(FULL * weather[2]))


def make_clip(track: Track, rng: np.random.Generator) -> Clip:
    seats = int(rng.choice((1, 2, 3, 4), p=(0.06, 0.16, 0.1, 0.68)))
    views = np.arange(seats)[2 * rng.integers((seats + 1) // 2) :][:2]
    sky = _any_sky(rng)
    shown = (1 if rng.random() < 0.1 else rng.integers(LIFE_TICKS, 200)) + FRAME_TICKS * np.arange(_CLIP_FRAMES)
    poses, controls = drive(track, seats, shown[-1] + 1, int(rng.integers(2**31)), sky.rain)
    first = max(shown[0] - LIFE_TICKS, 0)
    history = [traffic_at(track, poses[tick], controls[tick]) for tick in range(first, len(poses))]
    rendered = [[render(history[: tick - first + 1], seat, sky) for seat in views] for tick in shown]
    frames = np.array([[view.picture for view in pair] for pair in rendered])
    sharp = np.array([view.sharp for view in rendered[-1]])
    document = np.frombuffer(track.to_bytes(), np.uint8)
    return Clip(document, poses[shown], controls[shown], np.array([sky] * len(shown)), views, frames, sharp)


def is_recorded(folder: Path) -> bool:
    """False if there is no data set there, or its recording was interrupted."""
    return (folder / MANIFEST).exists() and not (folder / _UNFINISHED).exists()


def record(folder: Path, clips: int, seed: int) -> None:
    """Clips that are there already are kept, so it resumes, and a data set can be made larger."""
    manifest = {"format_version": FORMAT_VERSION, "seed": seed}
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / MANIFEST).exists() and _manifest(folder) != manifest:
        raise MultiverseError(f"{folder} holds a data set made with another seed; choose another folder")
    if not (folder / MANIFEST).exists() and any(folder.iterdir()):
        raise MultiverseError(f"{folder} holds other files; choose an empty folder for the tour's data set")
    with replacing(folder / MANIFEST) as file:
        file.write(json.dumps(manifest).encode())
    (folder / _UNFINISHED).touch()
    tracks = lru_cache(1)(generate)
    for number in tqdm(range(clips), "data set", mininterval=1, unit="clip"):
        path = folder / f"clip-{number:06}.npz"
        if not path.exists():
            track = tracks(FIRST_TRACK_SEED * (seed + 1) + number // _CLIPS_A_TRACK)
            with replacing(path) as file:
                np.savez(file, allow_pickle=False, **vars(make_clip(track, np.random.default_rng([seed, number]))))
    (folder / _UNFINISHED).unlink()


def _manifest(folder: Path) -> object:
    try:
        return json.loads(read_at_most(folder / MANIFEST))
    except (OSError, ValueError, RecursionError) as error:
        raise MultiverseError(f"cannot read {folder / MANIFEST}: {cause(error)}") from error


def clip_paths(folder: Path) -> list[Path]:
    manifest = _manifest(folder)
    if not isinstance(manifest, dict) or manifest.get("format_version") != FORMAT_VERSION:
        raise MultiverseError(f"the data set in {folder} is not of format {FORMAT_VERSION}; update this program")
    paths = sorted(folder.glob("clip-*.npz"))
    if not paths:
        raise MultiverseError(f"the data set in {folder} has no clips")
    return paths


def read_clip(path: Path) -> Clip:
    try:
        arrays = read_npz_file(path)
        return Clip(*(arrays[field.name] for field in fields(Clip)))
    except (*NPZ_ERRORS, KeyError) as error:
        raise MultiverseError(f"cannot read the clip {path}: {cause(error)}") from error
