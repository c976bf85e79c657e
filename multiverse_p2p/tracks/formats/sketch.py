"""What a file says about a track, before it is checked and simplified."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...system.fixed import Floats
from ...system.text import Text, decode
from ..document import DEFAULT_WIDTH_DM, THEMES
from ..faults import TrackError

MOST_FILE_POINTS = 100_000
_EQUATOR_M = 6_378_137.0  # WGS 84
_ECCENTRICITY_SQUARED = 0.00669438


class Sketch(NamedTuple):
    line: Floats  # (n, 2) metres
    name: str = ""
    theme: str = THEMES[0]
    width_dm: int = DEFAULT_WIDTH_DM
    drawn: bool = False  # its points are the curve's own, as in the editor, and not samples of a road
    simplify: bool = True


def text_of(data: bytes) -> Text:
    decoded = decode(data)
    if "\0" in decoded.text:
        raise TrackError("it is not text that can be read; save it as UTF-8")
    return decoded


def sure_name(name: str, source: Text) -> str:
    """Nothing in place of one that may be garbled, so that the file's own name is taken."""
    return name if source.is_unicode or name.isascii() else ""


def check_count(points: int) -> None:
    if points > MOST_FILE_POINTS:
        raise TrackError(f"it has more than {MOST_FILE_POINTS:,} points")


def pairs(rows: Sequence[object]) -> Floats:
    """The first two numbers of each row. A third is a height, and tracks are flat."""
    check_count(len(rows))
    points: list[Sequence[float]] = []
    for row in rows:
        pair = row[:2] if isinstance(row, list | tuple) else []
        if len(pair) < 2 or not all(type(value) in (int, float) and abs(value) < 1e9 for value in pair):
            raise TrackError(f"point {len(points) + 1} should be two numbers, and is {repr(row)[:40]}")
        points.append(pair)
    return np.array(points, float).reshape(-1, 2)


def from_degrees(places: Floats) -> Floats:
    """Longitudes and latitudes as metres east and north of the first. Over 3 km the error is under a metre."""
    if len(places) == 0:
        return places
    outside = (np.abs(places) > [360, 90]).any(axis=1)
    if outside.any():
        longitude, latitude = places[outside.argmax()]
        raise TrackError(f"point {outside.argmax() + 1} is not a longitude and a latitude: {longitude:g}, {latitude:g}")
    latitude = np.radians((places[:, 1].min() + places[:, 1].max()) / 2)
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    east = _EQUATOR_M * np.cos(latitude) / flattening**0.5
    north = _EQUATOR_M * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    degrees = (places - places[0] + 180) % 360 - 180
    return (np.radians(degrees) * [east, north]).round(3)
