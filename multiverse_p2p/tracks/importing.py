"""From a file to a checked document."""

import contextlib
import errno
import math
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..system.fixed import Floats
from .codes import CHAT_LIMIT
from .document import FURTHEST_M, LONGEST_NAME, MOST_POINTS, PER_METRE, Point, Track, is_text
from .faults import TrackError
from .formats import geojson, gpx, table, toml
from .formats.sketch import Sketch
from .recording import clean_lap
from .survey import simplify

LARGEST_FILE_MB = 16
READERS: dict[str, Callable[[bytes], Sketch]] = {
    ".toml": toml.read,
    ".csv": table.read,
    ".tsv": table.read,
    ".geojson": geojson.read,
    ".json": geojson.read,
    ".gpx": gpx.read,
}
_TOLERANCES_M = (0.5, 0.8, 1.3, 2.0, 3.0)  # each is tried until the share code fits in a chat


def tidy_name(text: str) -> str:
    """Another program's title, or a file's name, as a track's."""
    words = "".join(letter if is_text(letter) else " " for letter in text).split()
    return " ".join(words)[:LONGEST_NAME].strip()


def _drawn_points(line: Floats) -> tuple[Point, ...]:
    points = np.rint(line * PER_METRE).astype(np.int64)
    differs = (points != np.roll(points, -1, axis=0)).any(axis=1)
    return tuple((x, y) for x, y in points[differs].tolist())


def _document(sketch: Sketch) -> Track:
    if sketch.drawn:
        points = _drawn_points(sketch.line)
        if len(points) <= MOST_POINTS or not sketch.simplify:
            track = Track(sketch.name, points, sketch.theme, sketch.width_dm)
            if len(track.code) < CHAT_LIMIT or not sketch.simplify:
                return track
    lap = clean_lap(sketch.line)
    for tolerance_m in _TOLERANCES_M:
        points = simplify(lap.line, tolerance_m + lap.jitter_m / 2)
        if len(points) <= MOST_POINTS or tolerance_m == _TOLERANCES_M[-1]:
            track = Track(sketch.name, points, sketch.theme, sketch.width_dm)
            if len(track.code) < CHAT_LIMIT:
                break
    return track


def _checked(sketch: Sketch) -> Track:
    track = _document(sketch)
    try:
        return track.checked()
    except TrackError:
        if sketch.drawn and sketch.simplify:  # the two sides of a sharp spike may bulge across each other
            with contextlib.suppress(TrackError):
                return _document(sketch._replace(drawn=False)).checked()
        raise


def from_sketch(sketch: Sketch, scale: float = 1.0, *, check: bool = True) -> Track:
    """A line far from the origin, as on a national grid, is moved there."""
    if not (math.isfinite(scale) and 1e-6 <= scale <= 1e6):
        raise TrackError(f"the scale should be a positive number, such as 0.5 or 2, and is {scale:g}")
    line = sketch.line * scale
    if len(line) < 3:
        raise TrackError(f"a track needs at least 3 points, and this one has {len(line)}")
    if np.abs(line).max() > FURTHEST_M:
        across_m = np.ptp(line, axis=0).max()
        if across_m > FURTHEST_M:
            raise TrackError(f"a track is at most {FURTHEST_M:,} m across, and this one is {across_m:,.0f} m")
        line = line - line[0]
    sketch = sketch._replace(line=line)
    return _checked(sketch) if check else _document(sketch)


def read_file(path: Path, scale: float = 1.0, *, check: bool = True) -> Track:
    """Without `check`, a track that crosses itself is returned, for the editor to mend."""
    try:
        if (read := READERS.get(path.suffix.lower())) is None:
            raise TrackError("a track's file ends in .toml, .csv, .geojson or .gpx")
        if "\0" in str(path):
            raise FileNotFoundError(errno.ENOENT, "No such file")
        with path.open("rb") as file:
            data = file.read((LARGEST_FILE_MB << 20) + 1)
        if len(data) > LARGEST_FILE_MB << 20:
            raise TrackError(f"it is larger than {LARGEST_FILE_MB} MB")
        sketch = read(data)
        name = unicodedata.normalize("NFC", sketch.name if sketch.drawn else tidy_name(sketch.name))
        return from_sketch(sketch._replace(name=name or tidy_name(path.stem) or "Track"), scale, check=check)
    except OSError as error:
        raise TrackError(f"cannot read the track {path}: {error.strerror}") from error
    except TrackError as error:
        raise TrackError(f"cannot use the track {path}: {error}", error.place) from error
