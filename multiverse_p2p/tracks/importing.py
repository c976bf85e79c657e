"""From a file to a checked document."""

import contextlib
import dataclasses
import errno
import itertools
import math
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..system.files import MB
from ..system.fixed import Floats
from ..system.tables import TableError
from .codes import CHAT_LIMIT
from .document import FURTHEST_M, LONGEST_NAME, MOST_POINTS, PER_METRE, Point, Track, is_text
from .faults import TrackError
from .formats import geojson, gpx, kml, osm, table, toml
from .formats.sketch import Sketch
from .recording import Lap, clean_laps
from .survey import simplify, steps


class Reader(NamedTuple):
    read: Callable[[bytes], Sketch]
    largest_mb: int


READERS = {
    ".toml": Reader(toml.read, 16),
    ".csv": Reader(table.read, 512),
    ".tsv": Reader(table.read, 512),
    ".vbo": Reader(table.read_vbo, 512),
    ".gpx": Reader(gpx.read, 128),
    ".kml": Reader(kml.read, kml.LARGEST_MB),
    ".kmz": Reader(kml.read_zipped, kml.LARGEST_MB),
    ".geojson": Reader(geojson.read, 32),
    ".json": Reader(geojson.read, 32),
    ".osm": Reader(osm.read, 32),
}
FORMATS = ".toml, .csv, .vbo, .gpx, .kml, .kmz, .geojson or .osm"
_LEAST_ACROSS_M = 15
_LEAST_KEPT = 0.97  # of its length, once a track has been eased
_TOLERANCES_M = (0.5, 0.8, 1.3, 2.0, 3.0)  # each is tried until the share code fits in a chat


def tidy_name(text: str) -> str:
    """Another program's title, or a file's name, as a track's."""
    words = "".join(letter if is_text(letter) else " " for letter in text).split()
    return " ".join(words)[:LONGEST_NAME].strip()


def _drawn_points(line: Floats) -> tuple[Point, ...]:
    points = np.rint(line * PER_METRE).astype(np.int64)
    differs = (points != np.roll(points, -1, axis=0)).any(axis=1)
    return tuple((x, y) for x, y in points[differs].tolist())


def _simplified(sketch: Sketch, lap: Lap) -> Track:
    for tolerance_m in _TOLERANCES_M:
        points = simplify(lap.line, tolerance_m + lap.jitter_m / 2)
        if len(points) <= MOST_POINTS or tolerance_m == _TOLERANCES_M[-1]:
            track = Track(sketch.name, points, sketch.theme, sketch.width_dm, notes=sketch.notes + lap.notes)
            if len(track.code) < CHAT_LIMIT:
                break
    return track


def _documents(sketch: Sketch) -> Iterator[Track]:
    """The best reading first. The others are for when it cannot be built, as when a drawn spike's sides cross."""
    if sketch.drawn:
        points = _drawn_points(sketch.line)
        if len(points) <= MOST_POINTS or not sketch.simplify:
            track = Track(sketch.name, points, sketch.theme, sketch.width_dm)
            if len(track.code) < CHAT_LIMIT or not sketch.simplify:
                yield track
        if not sketch.simplify:
            return
    for lap in clean_laps(sketch.line):
        yield _simplified(sketch, lap)


def _built(track: Track) -> Track:
    """Its geometry has been made. A model car's track, say, does not keep its shape."""
    drawn_m = float(steps(np.array([*track.points, track.points[0]])).sum()) / PER_METRE
    if track.checked().length_m > _LEAST_KEPT * drawn_m:
        return track
    note = f"shortened it from {drawn_m:,.0f} m to open its corners; a larger scale would keep its shape"
    return dataclasses.replace(track, notes=(*track.notes, note)).checked()


def _checked(sketch: Sketch) -> Track:
    documents = _documents(sketch)
    first = next(documents)
    try:
        return _built(first)
    except TrackError as fault:
        if fault.place is not None:
            with contextlib.suppress(TrackError):
                for other in documents:
                    with contextlib.suppress(TrackError):
                        return _built(other)
        if first.notes:
            raise TrackError(f"{fault} (the import {'; '.join(first.notes)})", fault.place) from fault
        raise


def from_sketch(sketch: Sketch, scale: float = 1.0, *, check: bool = True) -> Track:
    """A line far from the origin, as on a national grid, is moved there."""
    if not (math.isfinite(scale) and 1e-6 <= scale <= 1e6):
        raise TrackError(f"the scale should be a positive number, such as 0.5 or 2, and is {scale:g}")
    line = sketch.line * scale
    if len(line) < 3:
        raise TrackError(f"a track needs at least 3 points, and this one has {len(line)}")
    across_m = np.ptp(line, axis=0).max()
    if across_m < _LEAST_ACROSS_M and not sketch.drawn:
        raise TrackError(f"its positions are all within {math.ceil(across_m)} m of each other, so there is no lap")
    if np.abs(line).max() > FURTHEST_M:
        if across_m > FURTHEST_M:
            raise TrackError(f"a track is at most {FURTHEST_M:,} m across, and this one is {across_m:,.0f} m")
        line = line - line[0]
    sketch = sketch._replace(line=line)
    return _checked(sketch) if check else next(_documents(sketch))


def _content(path: Path, largest_mb: int) -> bytes:
    """A pipe has no size to ask for, so the reading has a limit too."""
    if path.stat().st_size <= largest_mb * MB:
        with path.open("rb") as file:
            data = b"".join(itertools.islice(iter(lambda: file.read(MB), b""), largest_mb + 1))
        if len(data) <= largest_mb * MB:
            return data
    raise TrackError(f"it is larger than {largest_mb} MB")


def read_file(path: Path, scale: float = 1.0, *, check: bool = True) -> Track:
    """Without `check`, a track that crosses itself is returned, for the editor to mend."""
    try:
        if (reader := READERS.get(path.suffix.lower())) is None:
            raise TrackError(f"the game does not read its format; export it as {FORMATS}")
        if "\0" in str(path):
            raise FileNotFoundError(errno.ENOENT, "No such file")
        sketch = reader.read(_content(path, reader.largest_mb))
        name = unicodedata.normalize("NFC", sketch.name if sketch.drawn else tidy_name(sketch.name))
        return from_sketch(sketch._replace(name=name or tidy_name(path.stem) or "Track"), scale, check=check)
    except OSError as error:
        raise TrackError(f"cannot read the track {path}: {error.strerror}") from error
    except TableError as error:
        raise TrackError(f"cannot use the track {path}: {error}") from error
    except TrackError as error:
        raise TrackError(f"cannot use the track {path}: {error}", error.place) from error
