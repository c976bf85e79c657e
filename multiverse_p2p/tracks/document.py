"""The track document: all that a file, a share code, a host's terms or a replay says about a track."""

import hashlib
import struct
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..system.fixed import ONE, Floats, Ints
from . import codes, curve
from .faults import TrackError
from .road import Geometry, build

THEMES = ("meadow", "desert", "alpine", "city")
PER_METRE = 10  # the document counts decimetres
DEFAULT_WIDTH_DM = 120
NARROWEST_DM = 80
WIDEST_DM = 160
MOST_POINTS = 2_000
LONGEST_NAME = 60
SHORTEST_M = 150
LONGEST_M = 30_000
FURTHEST_M = 10_000  # from the origin, east or north

_RACE_M = 4_000
_MOST_DEFAULT_LAPS = 5
_DIRECTION_OVERRIDES = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
_VERSIONS = (1,)  # a track keeps the one that it was made in, so that a new one changes no identity
_HEADER = struct.Struct("<BBBB")  # version, theme, width, bytes of the name

Point = tuple[int, int]


def is_text(letter: str) -> bool:
    """False for what could move a terminal's cursor, break a line, or turn the words around it."""
    is_control = unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp")
    return not is_control and unicodedata.bidirectional(letter) not in _DIRECTION_OVERRIDES


def _check_version(version: int) -> None:
    if version not in _VERSIONS:
        raise TrackError(f"the track is of format {version}, which this version of the game does not know")


def _length_fault(length_m: int) -> TrackError:
    return TrackError(f"a lap is {SHORTEST_M} to {LONGEST_M:,} m long, and this one is {length_m:,} m")


@dataclass(frozen=True)
class Track:
    """A closed curve through `points`, driven in their order from the first.

    Making one checks the limits. Whether it crosses itself shows when `geometry` is first asked for.
    """

    name: str
    points: tuple[Point, ...]  # decimetres east and north
    theme: str = THEMES[0]
    width_dm: int = DEFAULT_WIDTH_DM  # of the whole road
    version: int = 1  # of its document
    notes: tuple[str, ...] = field(default=(), compare=False, repr=False, kw_only=True)  # what its import chose

    def __post_init__(self) -> None:
        _check_version(self.version)
        if not 0 < len(self.name) <= LONGEST_NAME:
            raise TrackError(f"a track's name has 1 to {LONGEST_NAME} characters, and this one has {len(self.name)}")
        if not all(is_text(letter) for letter in self.name):
            raise TrackError(f"the track's name {self.name!r} has a control character in it")
        if self.theme not in THEMES:
            raise TrackError(f"there is no theme {self.theme!r}; choose from {', '.join(THEMES)}")
        if not NARROWEST_DM <= self.width_dm <= WIDEST_DM:
            limits = f"{NARROWEST_DM // PER_METRE} to {WIDEST_DM // PER_METRE} m"
            raise TrackError(f"a road is {limits} wide, and this one is {self.width_dm / PER_METRE:g} m")
        self._check_points()

    def __hash__(self) -> int:
        """Caches ask for it in every frame, so it reads few of the points."""
        return hash((self.name, self.theme, self.width_dm, self.points[:3]))

    def _check_points(self) -> None:
        if not 3 <= len(self.points) <= MOST_POINTS:
            raise TrackError(f"a track has 3 to {MOST_POINTS:,} points, and this one has {len(self.points):,}")
        for index, (x, y) in enumerate(self.points):
            place = (x / PER_METRE, y / PER_METRE)
            if max(abs(x), abs(y)) > FURTHEST_M * PER_METRE:
                raise TrackError(f"point {index + 1} is more than {FURTHEST_M:,} m from the origin", place)
            if (x, y) == self.points[index - 1]:
                raise TrackError(f"point {index + 1} lies on the point before it", place)
        length_m = curve.length(self._fixed_points()) // ONE
        if not SHORTEST_M <= length_m <= LONGEST_M:
            raise _length_fault(length_m)

    def _fixed_points(self) -> Ints:
        return np.array(self.points, np.int64) * ONE // PER_METRE

    @cached_property
    def geometry(self) -> Geometry:
        """Shared by everything that uses the track, so never write to it."""
        return build(curve.spline(self._fixed_points()), self.width_dm * ONE // (2 * PER_METRE))

    @cached_property
    def identity(self) -> str:
        """The same for two tracks that race and look alike, whatever they are called."""
        unnamed = _HEADER.pack(self.version, THEMES.index(self.theme), self.width_dm, 0) + self._packed_points()
        return hashlib.sha256(unnamed).hexdigest()[:32]

    @property
    def length_m(self) -> float:
        return len(self.geometry.x) * self.geometry.spacing / ONE

    @property
    def centre_line(self) -> Floats:
        """(n, 2) metres, about 2 m apart."""
        return np.stack([self.geometry.x, self.geometry.y], axis=1) / ONE

    @property
    def code(self) -> str:
        """One line that holds the whole track."""
        return codes.encode(self.to_bytes())

    @property
    def default_laps(self) -> int:
        return min(max(round(_RACE_M / self.length_m), 1), _MOST_DEFAULT_LAPS)

    def _packed_points(self) -> bytes:
        """Each coordinate's step from the point before, zigzagged, seven bits a byte with the low ones first."""
        packed = bytearray()
        for step in np.diff(self.points, axis=0, prepend=0).ravel().tolist():
            value = 2 * step if step >= 0 else -2 * step - 1
            while value >= 128:
                packed.append(128 | value & 127)
                value >>= 7
            packed.append(value)
        return bytes(packed)

    def to_bytes(self) -> bytes:
        name = self.name.encode()
        return (
            _HEADER.pack(self.version, THEMES.index(self.theme), self.width_dm, len(name))
            + name
            + self._packed_points()
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> "Track":
        """Checked in full, geometry included, since the bytes may come from anyone."""
        damaged = TrackError("the track's data is damaged")
        if not _HEADER.size < len(data) <= _HEADER.size + 255 + 6 * MOST_POINTS:
            raise damaged
        version, theme, width_dm, name_size = _HEADER.unpack_from(data)
        _check_version(version)
        body = data[_HEADER.size :]
        steps = _unpack_steps(body[name_size:])
        if theme >= len(THEMES) or len(steps) % 2 or any(abs(step) >> 20 for step in steps):
            raise damaged
        points = tuple((x, y) for x, y in np.reshape(steps, (-1, 2)).cumsum(axis=0).tolist())
        track = cls(body[:name_size].decode(errors="replace"), points, THEMES[theme], width_dm, version)
        if track.to_bytes() != data:
            raise damaged
        _ = track.geometry  # not `checked`: a stored replay may have a curve that is longer than the limit
        return track

    def checked(self) -> "Track":
        """This track, once its geometry has been made. TrackError says where that fails."""
        if self.length_m > LONGEST_M:  # the curve is longer than the straights between its points
            raise _length_fault(round(self.length_m))
        return self


def _unpack_steps(packed: bytes) -> list[int]:
    steps = []
    value = 0
    shift = 0
    for byte in packed:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            steps.append(~(value >> 1) if value & 1 else value >> 1)
            value = 0
            shift = 0
    return steps
