"""The player's own tracks: drawn, imported, or kept from a race."""

import contextlib
import hashlib
from pathlib import Path

from ..system.files import data_folder, listed_by_suffix, replacing
from .document import Track
from .faults import TrackError
from .formats import toml
from .importing import read_file


def tracks_folder() -> Path:
    return data_folder() / "tracks"


def save(track: Track, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(toml.write(track))
    except OSError as error:
        raise TrackError(f"cannot write the track to {path}: {error.strerror}") from error


def kept_path(track: Track) -> Path:
    """By a hash of the document: a stranger chose the name, and no track may replace another."""
    return tracks_folder() / f"{hashlib.sha256(track.to_bytes()).hexdigest()[:16]}.toml"


def keep(track: Track) -> Path:
    """From now on it is in the game's list, and `--track` knows its name."""
    path = kept_path(track)
    save(track, path)
    return path


def kept_tracks() -> list[Track]:
    """The newest first, with their geometry unchecked. A file that cannot be read is passed over."""
    dated = []
    for path in listed_by_suffix(tracks_folder(), ".toml"):
        with contextlib.suppress(TrackError, OSError):
            dated.append((path.stat().st_mtime_ns, read_file(path, check=False)))
    return [track for _, track in sorted(dated, key=lambda entry: -entry[0])]
