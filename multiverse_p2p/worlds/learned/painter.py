"""A learned world's picture on screen."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...system.fixed import Bytes
from ..exhibits import Exhibit
from ..painter import GhostCar
from ..parts.decoder import Decoder
from ..parts.gliding import LatentGlide, part_way
from ..parts.latent_painter import LatentPainter
from .sampler import Moment, Sampler
from .state import LearnedState, moment_of

DrawPair = Callable[[Moment, Sequence[int], Sequence[Bytes]], Bytes]


class _Glide(LatentGlide[LearnedState]):
    def _completed(self, state: LearnedState, before: LearnedState, share: float) -> LearnedState:
        field = replace(state.field, stances=part_way(before.field.stances, state.field.stances, share))
        return replace(state, field=field, trails=part_way(before.trails, state.trails, share))


class LearnedPainter(LatentPainter[LearnedState]):
    def __init__(self, sampler: Sampler, draw_pair: DrawPair, decoder: Decoder) -> None:
        super().__init__(decoder)
        self._sampler = sampler
        self._draw_pair = draw_pair

    def glide(self) -> _Glide:
        return _Glide()

    def _draw(
        self, state: LearnedState, seats: Sequence[int], memories: Sequence[Bytes], ghost: GhostCar[LearnedState] | None
    ) -> Bytes:
        moment = moment_of(state.field, state.trails)
        if ghost is not None:
            other = ghost.state.field
            moment = moment._replace(
                bodies=np.vstack([moment.bodies, other.bodies[ghost.seat]]),
                models=np.append(moment.models, 1 - seats[0]),
                pedals=np.vstack([moment.pedals, other.pedals[ghost.seat]]),
            )
        return self._draw_pair(moment, seats, memories)

    def _given(self, state: LearnedState, seat: int) -> Exhibit:
        return Exhibit("In: the memory's picture", self._sampler.guide(moment_of(state.field, state.trails), seat))
