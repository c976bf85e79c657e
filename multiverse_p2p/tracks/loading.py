"""`load_track`: whatever a player may call a track."""

import dataclasses
import datetime
import os
import secrets
import unicodedata
from pathlib import Path

import numpy as np

from ..system.files import is_file, typed_path
from . import codes
from .built_in import BUILT_IN, built_in
from .document import PER_METRE, Track
from .faults import TrackError
from .formats.sketch import Sketch
from .generator import generate
from .importing import FORMATS, READERS, from_sketch, read_file
from .library import kept_tracks

_DAILY_SEEDS = 0xDA11 << 48  # far from the seeds that people type


def daily(date: datetime.date | None = None) -> Track:
    """The same for everyone on a date, by default today's in UTC."""
    date = date or datetime.datetime.now(datetime.UTC).date()
    return dataclasses.replace(generate(_DAILY_SEEDS + date.toordinal()), name=f"Daily {date.isoformat()}")


def name_key(name: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKC", name).casefold() if letter not in " -_")


def _named(text: str, seed: int | None) -> Track:
    key = name_key(text)
    if key == "random":
        return generate(secrets.randbits(63) if seed is None else seed)
    if key == "daily":
        return daily()
    for name in BUILT_IN:
        if name_key(name) == key:
            return built_in(name)
    for track in kept_tracks():
        if name_key(track.name) == key:
            return track
    if is_file(path := typed_path(text.strip())):
        return read_file(path)  # which says that its format is another
    if codes.looks_like_code(text):
        return Track.from_bytes(codes.decode(text))
    names = ", ".join([*BUILT_IN, "random", "daily"])
    raise TrackError(f"there is no track {text[:60]!r}; give a {FORMATS} file, a share code, or one of {names}")


def load_track(track: str | os.PathLike[str] | None = None, seed: int | None = None, scale: float = 1.0) -> Track:
    """A built-in or kept track's name, a file, a share code, "random" or "daily"; by default the first built-in one.

    `seed` picks the random track, and None picks a new one. MultiverseError names any fault.
    """
    if track is None:
        track = BUILT_IN[0]
    if not isinstance(track, str) or Path(track.strip()).suffix.lower() in READERS:
        return read_file(typed_path(os.fspath(track).strip()), scale)
    found = _named(track, seed)
    if scale != 1:
        line = np.array(found.points) / PER_METRE
        found = from_sketch(Sketch(line, found.name, found.theme, found.width_dm, drawn=True, simplify=False), scale)
    return found.checked()
