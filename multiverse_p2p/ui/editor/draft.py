"""The track being edited, and its history. It is always a document, though it may cross itself."""

import contextlib
import dataclasses
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from ...system.errors import MultiverseError
from ...system.files import data_folder, set_aside
from ...system.fixed import ONE, Floats, Ints
from ...tracks import curve, library
from ...tracks.built_in import BUILT_IN
from ...tracks.document import LONGEST_NAME, PER_METRE, Point, Track
from ...tracks.importing import read_file
from ...tracks.loading import name_key
from .straights import straightened

Metres = tuple[float, float]  # east and north
_MOST_UNDOS = 500
_OVAL_DM = ((0, 0), (1000, 0), (1600, 600), (1000, 1200), (0, 1200), (-1000, 1200), (-1600, 600), (-1000, 0))


def _draft_path() -> Path:
    return data_folder() / "draft.toml"


def _point(place: Metres) -> Point:
    return round(place[0] * PER_METRE), round(place[1] * PER_METRE)


def unused_name(wanted: str, own: Track | None = None) -> str:
    """With a number after it if `--track` would otherwise find another track than `own`."""
    kept = [track.name for track in library.kept_tracks() if track != own]
    taken = {name_key(name) for name in [*BUILT_IN, "random", "daily", *kept]}
    name = wanted
    number = 1
    while name_key(name) in taken:
        number += 1
        name = f"{wanted[: LONGEST_NAME - 5]} {number}"
    return name


def blank() -> Track:
    return Track(unused_name("My track"), _OVAL_DM)


def points_m(track: Track) -> Floats:
    return np.array(track.points) / PER_METRE


def drawn_line(track: Track) -> tuple[Floats, Ints]:
    """The curve through the points before any easing, in metres, and which point each sample follows."""
    points = np.array(track.points, np.int64) * ONE // PER_METRE
    return curve.spline(points) / ONE, np.repeat(np.arange(len(points)), curve.samples(points))


def _with_point(track: Track, place: Metres) -> tuple[Track, int]:
    """And the new point's index."""
    line, spans = drawn_line(track)
    index = int(spans[np.linalg.norm(line - place, axis=1).argmin()]) + 1
    return dataclasses.replace(track, points=(*track.points[:index], _point(place), *track.points[index:])), index


class Draft:
    """An edit that would pass a limit raises TrackError, and changes nothing."""

    def __init__(self) -> None:
        """It opens where the last draft was left."""
        try:
            self.track = read_file(_draft_path(), check=False)
        except MultiverseError:
            self.track = blank()
            with contextlib.suppress(OSError):
                set_aside(_draft_path())  # its owner may yet mend it
        self.chosen = 0  # index of a point
        self._undos: deque[Track] = deque(maxlen=_MOST_UNDOS)
        self._redos: list[Track] = []
        self._gesture: str | None = None
        self._kept = self.track  # the version that saving replaces, if it is in the library

    def _show(self, track: Track) -> None:
        self.track = track
        self.chosen = min(self.chosen, len(track.points) - 1)

    def _become(self, track: Track, gesture: str | None = None) -> None:
        """The edits of one gesture, such as a drag, are undone together."""
        if track == self.track:
            return
        if gesture is None or gesture != self._gesture:
            self._undos.append(dataclasses.replace(self.track))  # a copy does not hold the geometry
        self._gesture = gesture
        self._redos.clear()
        self._show(track)

    def change(self, gesture: str | None = None, **fields: Any) -> None:
        self._become(dataclasses.replace(self.track, **fields), gesture)

    def end_gesture(self) -> None:
        self._gesture = None

    def open(self, track: Track) -> None:
        self._become(track)
        self._kept = track
        self.chosen = 0

    def undo(self) -> None:
        self.end_gesture()
        if self._undos:
            self._redos.append(self.track)
            self._show(self._undos.pop())

    def redo(self) -> None:
        if self._redos:
            self._undos.append(self.track)
            self._show(self._redos.pop())

    def add(self, place: Metres) -> None:
        """Into the nearest span. A drag that follows is part of the same edit."""
        track, index = _with_point(self.track, place)
        self._become(track, "drag")
        self.chosen = index

    def move(self, place: Metres) -> None:
        points = self.track.points
        self.change("drag", points=(*points[: self.chosen], _point(place), *points[self.chosen + 1 :]))

    def straighten(self, start: int, end: int | Metres) -> None:
        """A straight from one point to another, or to a new one at that place. The straight's end is then chosen."""
        track = self.track
        if not isinstance(end, int):
            track, end = _with_point(track, end)
            start += start >= end
        line, spans = drawn_line(track)
        firsts = np.searchsorted(spans, range(len(track.points))).tolist()
        points, chosen = straightened(points_m(track), line, firsts, start, end)
        self.change(points=tuple(_point((x, y)) for x, y in points.tolist()))
        self.chosen = chosen

    def delete(self) -> None:
        points = self.track.points
        self.change(points=points[: self.chosen] + points[self.chosen + 1 :])

    def reverse(self) -> None:
        points = self.track.points
        self.change(points=(points[0], *points[:0:-1]))
        self.chosen = -self.chosen % len(points)

    def start_here(self) -> None:
        points = self.track.points
        self.change(points=points[self.chosen :] + points[: self.chosen])
        self.chosen = 0

    def save(self) -> Path:
        """Into the library. It replaces its own earlier version of the same name, and never any other track."""
        self.track.checked()
        earlier = self._kept if self._kept.name == self.track.name else None
        self.change(name=unused_name(self.track.name, earlier))
        path = library.keep(self.track)
        if earlier and earlier.name == self.track.name and earlier != self.track:
            library.kept_path(earlier).unlink(missing_ok=True)
        self._kept = self.track
        return path

    def remember(self) -> None:
        """For the next visit. A folder that cannot be written is reported when the player saves."""
        with contextlib.suppress(MultiverseError):
            library.save(self.track, _draft_path())
