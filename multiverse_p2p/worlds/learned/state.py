"""Everything that one tick of a learned world hands to the next."""

from dataclasses import dataclass

import numpy as np

from ...system.fixed import Ints
from ..parts.latent_state import LatentState
from .camera import TRAIL, followed
from .driving import Field
from .sampler import Moment


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnedState(LatentState[Field]):
    trails: Ints  # (seats, TRAIL): what each camera keeps of its car's recent poses

    def trails_after(self, field: Field) -> Ints:
        """For the next tick's field."""
        trails = np.empty((field.seats, TRAIL), np.int64)
        for seat, cut in enumerate(field.placed):
            trails[seat] = followed(self.trails[seat], self.field.bodies[seat].copy(), field.bodies[seat].copy(), cut)
        return trails


def first_trails(field: Field) -> Ints:
    bodies = field.bodies.copy()
    return np.stack([followed(np.zeros(TRAIL, np.int64), body, body, True) for body in bodies])


def moment_of(field: Field, trails: Ints) -> Moment:
    return Moment(field.bodies.copy(), np.arange(field.seats), field.pedals, trails, field.seed, field.tick)
