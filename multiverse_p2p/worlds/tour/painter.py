"""The tour's picture on screen."""

from collections.abc import Callable, Sequence

import numpy as np

from ...system.fixed import Bytes
from ..angles import Angle, Angles
from ..exhibits import Exhibit
from ..painter import GhostCar
from ..parts.decoder import Decoder
from ..parts.latent_painter import LatentPainter
from ..parts.rules import MOST_SEATS
from .angles import camera_at
from .sampler import Moment, moment_of
from .scene.kinds import KINDS
from .state import TourState
from .white_box import white_box

DrawPair = Callable[[Moment, Sequence[int], Sequence[Bytes]], Bytes]
_GREYS = (90 + np.arange(KINDS) * 67 % 160).astype(np.uint8)  # neighbouring kinds get unlike greys


class TourPainter(LatentPainter[TourState]):
    def __init__(self, draw_pair: DrawPair, decoder: Decoder) -> None:
        super().__init__(decoder)
        self._draw_pair = draw_pair

    def aim(self, angles: Angles) -> None:
        self._angles = {seat: angle for seat, angle in angles.items() if angle is not Angle.CHASE}

    def _moment(self, state: TourState) -> Moment:
        moment = moment_of(state.field)
        cameras = {seat: camera_at(state.field, seat, angle) for seat, angle in self._angles.items()}
        return moment._replace(traffic=moment.traffic._replace(cameras=cameras))

    def _draw(
        self, state: TourState, seats: Sequence[int], memories: Sequence[Bytes], ghost: GhostCar[TourState] | None
    ) -> Bytes:
        moment = self._moment(state)
        if ghost is not None:
            car = moment_of(ghost.state.field).traffic.cars[[ghost.seat]]
            car["tint"] = (seats[0] + 1) % MOST_SEATS
            traffic = moment.traffic._replace(cars=np.concatenate([moment.traffic.cars, car]))
            moment = moment._replace(traffic=traffic)
        return self._draw_pair(moment, seats, memories)

    def _given(self, state: TourState, seat: int) -> Exhibit:
        """With a grey for each kind."""
        kinds = white_box(self._moment(state).traffic, seat).kinds()
        return Exhibit("In: the white box", _GREYS[kinds][..., None].repeat(3, 2))
