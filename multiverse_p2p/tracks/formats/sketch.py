"""What a file says about a track, before it is checked and simplified."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...system.fixed import Floats
from ...system.tables import MOST_LINES
from ...system.text import Text, decode
from ..document import DEFAULT_WIDTH_DM, THEMES
from ..faults import TrackError
from ..strays import far_away

MOST_FILE_POINTS = MOST_LINES
_EQUATOR_M = 6_378_137.0  # WGS 84
_ECCENTRICITY_SQUARED = 0.00669438


class Sketch(NamedTuple):
    line: Floats  # (n, 2) metres
    name: str = ""
    theme: str = THEMES[0]
    width_dm: int = DEFAULT_WIDTH_DM
    drawn: bool = False  # its points are the curve's own, as in the editor, and not samples of a road
    simplify: bool = True
    notes: tuple[str, ...] = ()  # what was chosen and what was left out, each as a clause

    def after(self, *notes: str) -> "Sketch":
        """With the notes of the choices that led to it."""
        return self._replace(notes=(*notes, *self.notes))


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def text_of(data: bytes) -> Text:
    decoded = decode(data)
    if "\0" in decoded.text:
        raise TrackError("it is not text that can be read; save it as UTF-8")
    return decoded


def sure_name(name: str, source: Text) -> str:
    """Nothing in place of one that may be garbled, so that the file's own name is taken."""
    return name if source.is_unicode or name.isascii() else ""


def check_count(points: int, most: int = MOST_FILE_POINTS) -> None:
    if points > most:
        raise TrackError(f"it has more than {most:,} points")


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


def written_pairs(rows: Sequence[Sequence[str]]) -> Floats:
    """The same, from numbers that are still text."""

    def number(text: str) -> float | str:
        try:
            return float(text)
        except ValueError:
            return text

    return pairs([[number(text) for text in row[:2]] for row in rows])


def check_degrees(places: Floats) -> None:
    outside = (np.abs(places) > [360, 90]).any(axis=1)
    if outside.any():
        longitude, latitude = places[outside.argmax()]
        raise TrackError(f"point {outside.argmax() + 1} is not a longitude and a latitude: {longitude:g}, {latitude:g}")


def from_degrees(places: Floats) -> Floats:
    """Longitudes and latitudes as metres east and north of the first. Over 3 km the error is under a metre."""
    if len(places) == 0:
        return places
    check_degrees(places)
    latitude = np.radians((places[:, 1].min() + places[:, 1].max()) / 2)
    flattening = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    east = _EQUATOR_M * np.cos(latitude) / flattening**0.5
    north = _EQUATOR_M * (1 - _ECCENTRICITY_SQUARED) / flattening**1.5
    degrees = (places - places[0] + 180) % 360 - 180
    return (np.radians(degrees) * [east, north]).round(3)


def in_space(places: Floats) -> Floats:
    """(n, 3) metres from the centre of a round Earth, for rough distances between places anywhere."""
    longitude, latitude = np.radians(places).T
    ring = np.cos(latitude)
    return _EQUATOR_M * np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)


def from_positions(positions: Floats, name: str = "", *, in_degrees: bool = True) -> Sketch:
    """Until it has a lock, a receiver gives 0, 0, or where it was last used, or a number that is no place at all."""
    far = far_away(in_space(positions) if in_degrees else positions)
    line = from_degrees(positions[~far]) if in_degrees else positions[~far]
    notes = (f"left out {counted(int(far.sum()), 'position')} far from the rest",) if far.any() else ()
    return Sketch(line, name, notes=notes)
