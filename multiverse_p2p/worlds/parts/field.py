"""What follows from the cars' poses and standings, in any world that races by `rules`."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from ...system.fixed import ONE, Array, Ints, X, Y, to_float
from ...tracks.geometry import Geometry, Place, locate
from ..in_force import InForce
from ..state import SUBTICKS, Car
from . import rules
from .rules import Standing
from .tuning import Tuning, tuning_of

LAST_TICK = 1 << 40


class BaseField(ABC):
    tick: int
    seed: int
    laps: int
    poses: Ints  # (seats, 6), as fixed.py lays out
    standings: tuple[Standing, ...]
    controls: Array  # int8 (seats, 4): the throttle, brake, steering and respawn that led here
    in_force: InForce

    @property
    @abstractmethod
    def geometry(self) -> Geometry: ...

    @property
    def seats(self) -> int:
        return len(self.standings)

    @property
    def stations(self) -> Ints:
        """Each car's, as a hint for `locate`."""
        count = len(self.geometry.x)
        return np.array([standing.gate % count for standing in self.standings], np.int64)

    def place(self, seat: int) -> Place:
        return locate(self.geometry, int(self.poses[seat, X]), int(self.poses[seat, Y]), int(self.stations[seat]))

    @cached_property
    def cars(self) -> tuple[Car, ...]:
        return tuple(
            Car(x, y, math.remainder(heading, math.tau), math.hypot(vx, vy), standing.lap)
            for (x, y, heading, vx, vy, _), standing in zip(to_float(self.poses).tolist(), self.standings, strict=True)
        )

    @property
    def metres(self) -> tuple[float, ...]:
        """How far along the race each car is. It is negative on the grid."""
        return tuple(rules.distance(self.geometry, standing) / ONE for standing in self.standings)

    @property
    def untouchable(self) -> tuple[bool, ...]:
        return tuple(standing.untouchable for standing in self.standings)

    @property
    def order(self) -> tuple[int, ...]:
        """All seats, the leader first."""
        return rules.order(self.standings)

    def tuning(self, in_force: InForce) -> Tuning:
        """Under these changes, with the cars in their present order."""
        return tuning_of(in_force, self.order if in_force else tuple(range(self.seats)))

    @property
    def winner(self) -> int | None:
        return rules.winner(self.standings)

    @property
    def grace_ticks_left(self) -> int | None:
        """For the rest to finish in. None until someone has finished."""
        closing = rules.closing_tick(self.standings)
        return None if closing is None else max(closing - self.tick, 0)

    @property
    def over(self) -> bool:
        return all(standing.finished for standing in self.standings) or self.grace_ticks_left == 0

    def check_race(self) -> None:
        """ValueError for controls or standings that no race could have led to."""
        if ((self.controls < (0, 0, -5, 0)) | (self.controls > (10, 10, 5, 1))).any():
            raise ValueError("the state's controls are out of range")
        for standing in self.standings:
            times = (standing.lap_started, standing.last_lap, standing.best_lap, standing.finished)
            if (
                not 0 <= standing.lap <= self.laps
                or bool(standing.finished) != (standing.lap == self.laps)
                or abs(standing.gate) > LAST_TICK
                or min(times) < 0
                or max(times) > self.tick * SUBTICKS
                or not 0 <= standing.immunity <= rules.IMMUNE_TICKS
            ):
                raise ValueError("the state's standings are out of range")
