"""What only some worlds have. A world subclasses those that apply to it, and its `abilities` say the same."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..system.fixed import Bytes, Floats
from ..tracks.document import Track
from .angles import Angle, Spot
from .controls import Controls
from .world import AnyWorld, S, World

_MAP_MARGIN_M = 20
_HALF_WIDTH_M = 6.0


class Outline(NamedTuple):
    """A track as a map shows it, in metres."""

    centre_line: Floats  # (n, 2), closed, from the start line on
    south_west: tuple[float, float]  # the map's corner
    size_m: tuple[float, float]

    @classmethod
    def around(cls, centre_line: Floats) -> "Outline":
        west, south = (centre_line.min(0) - _MAP_MARGIN_M).tolist()
        east, north = (centre_line.max(0) + _MAP_MARGIN_M).tolist()
        return cls(centre_line, (west, south), (east - west, north - south))


class Motion(NamedTuple):
    """What the HUD and the speakers need of a car, beyond its `Car`."""

    east_m_per_s: float
    north_m_per_s: float
    road_heading: float  # the way that the track runs here, in radians
    controls: Controls  # those of the tick that led to this state


class Feel(NamedTuple):
    """What can be heard and felt of a car's surroundings. The numbers go from 0 to 1."""

    kerb: float = 0.0
    off_road: float = 0.0
    rain: float = 0.0

    @classmethod
    def beside_road(cls, beyond_m: float, kerbed: bool, rain: float = 0.0) -> "Feel":
        """Of a car whose middle is this far beyond the asphalt. A kerb is a metre wide, and a car nearly two."""
        on_kerb = kerbed and -0.8 < beyond_m < 1.7
        return cls(float(on_kerb), min(max((beyond_m - 0.3) / 1.4, 0), 1), rain)


class CarWorld(World[S]):
    """It has laps, so it gets standings, records, ghosts and a map, and a time trial if it seats one."""

    @abstractmethod
    def ranking(self, state: S) -> tuple[int, ...]:
        """Every seat, the leader first."""

    @abstractmethod
    def metres(self, state: S, seat: int) -> float:
        """How far along the whole race a car is, from the start line."""

    @abstractmethod
    def motion(self, state: S, seat: int) -> Motion: ...

    @abstractmethod
    def outline(self, state: S) -> Outline:
        """It is asked for on every frame."""

    def lap_m(self, state: S) -> float:
        """What a lap adds to `metres`."""
        line = self.outline(state).centre_line
        return float(np.linalg.norm(line - np.roll(line, 1, 0), axis=1).sum())

    def half_widths_m(self, state: S) -> Floats | float:
        """Of the road: one for each point of the outline, or one for all."""
        return _HALF_WIDTH_M

    def poses(self, state: S) -> Floats:
        """(seats, 6), as fixed.py lays out, in metres, radians and seconds. By default no car has any spin."""
        motions = [self.motion(state, seat) for seat in range(state.seats)]
        rows = [
            (car.x, car.y, car.heading, motion.east_m_per_s, motion.north_m_per_s, 0)
            for car, motion in zip(state.cars, motions, strict=True)
        ]
        return np.array(rows, float)

    def ticks_to_finish(self, state: S) -> int | None:
        """How long the other cars have left. None until someone has finished."""
        return None

    def feel(self, state: S, seat: int) -> Feel:
        return Feel()

    def untouchable(self, state: S, seat: int) -> bool:
        """Whether other cars would pass through it."""
        return False

    def spots(self, state: S, seat: int, angle: Angle) -> list[Spot]:
        """The cars that are in front of this seat's camera, so that they can be named."""
        return []

    def viewpoint(self, state: S, seat: int, angle: Angle) -> tuple[complex, float]:
        """Where this seat's sound is heard from, in metres east and north, and the heading."""
        car = state.cars[seat]
        return complex(car.x, car.y), car.heading

    def hint(self, state: S, seat: int) -> str:
        """A short line of advice for the HUD to show this seat, if it needs any. The state may be a prediction."""
        return ""


class TrackWorld(CarWorld[S]):
    """It races on any track that it is given."""

    @abstractmethod
    def track_of(self, state: S) -> Track: ...

    @abstractmethod
    def parked(self, track: Track, station: int) -> S:
        """One car at rest at a station of the track, ready to be painted."""


class LatentWorld(World[S]):
    """Its states have `latents`, uint8 (seats, channels, rows, columns), from which their frames are made."""

    @abstractmethod
    def decode(self, latent: Bytes, sharp: bool = False) -> Bytes:
        """One of `state.latents` as a uint8 (rows, columns, 3) picture."""


class FollowedWorld(World[S]):
    """It is not exact, so a guest whose arithmetic differs follows the host."""

    @abstractmethod
    def patch(self, before: S, after: S) -> bytes:
        """What a guest needs to follow the host through this tick."""

    @abstractmethod
    def patched(self, before: S, controls: Sequence[Controls], patch: bytes) -> S:
        """The step, given the host's `patch`. Raises ValueError for a damaged one."""


def check_protocols(world: type[AnyWorld]) -> None:
    abilities = world.abilities
    claims = (CarWorld, abilities.cars), (TrackWorld, abilities.tracks), (FollowedWorld, not abilities.exact)
    for protocol, claimed in claims:
        if issubclass(world, protocol) != claimed:
            raise TypeError(f"{world.__name__} and its abilities disagree on whether it is a {protocol.__name__}")


def with_cars(world: AnyWorld) -> CarWorld[Any]:
    """For a caller that only runs in a world with cars."""
    assert isinstance(world, CarWorld)
    return world
