"""The tour's picture on screen."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from ...system.fixed import HEADING, ONE, Bytes
from ..painter import GhostCar, Painter, Quality
from ..parts.rules import MOST_SEATS
from .decoder import Decoder
from .field import Field
from .sampler import LATENT_SHAPE, MEMORY_TICKS, Moment, moment_of, pairs, remember
from .scene.kinds import KINDS
from .state import TourState
from .white_box import white_box

DrawPair = Callable[[Moment, Sequence[int], Sequence[Bytes]], Bytes]
_GRAIN = 3  # levels; while a car stands, a cell whose latent moves no further than this keeps the one that it had
_GHOST_RANGE_M = 150
_GREYS = (90 + np.arange(KINDS) * 67 % 160).astype(np.uint8)  # neighbouring kinds get unlike greys


class TourPainter(Painter[TourState]):
    """A predicted state has no latents of its own, so they are drawn here, from those shown last. No peer sees them."""

    def __init__(self, draw_pair: DrawPair, decoder: Decoder) -> None:
        self._draw_pair = draw_pair
        self._decoder = decoder
        self._memories: deque[Bytes] = deque(maxlen=MEMORY_TICKS)
        self._last: Field | None = None
        self._shown: dict[int, Bytes] = {}

    def load_sharp(self) -> None:
        self._decoder(np.full(LATENT_SHAPE, 128, np.uint8), sharp=True)
        self.sharp_ready = True

    def _continues(self, field: Field) -> bool:
        last = self._last
        return last is not None and last.seats == field.seats and 0 <= field.tick - last.tick <= MEMORY_TICKS

    def _latents(self, state: TourState, seats: Sequence[int]) -> Bytes:
        if not state.predicted or not self._continues(state.field):
            self._memories.extend(state.memories)
        if not state.predicted:
            return state.cells
        moment = moment_of(state.field)
        cells = state.cells.copy()
        for pair in pairs(state.seats):
            if shown := [seat for seat in pair if seat in seats]:  # a view that nobody looks at is left blank
                cells[shown] = self._draw_pair(moment, shown, self._memories)
        self._memories.append(remember(cells))
        return cells

    def _with_ghost(self, field: Field, seat: int, latent: Bytes, ghost: GhostCar[TourState]) -> Bytes:
        """The network draws the view again with one more car in it, and the two latents are mixed."""
        other = ghost.state.field
        distance_m = np.hypot(*(other.poses[ghost.seat] - field.poses[seat])[:HEADING]) / ONE
        if distance_m > _GHOST_RANGE_M:
            return latent
        moment = moment_of(field)
        car = moment_of(other).traffic.cars[[ghost.seat]]
        car["tint"] = (seat + 1) % MOST_SEATS
        traffic = moment.traffic._replace(cars=np.concatenate([moment.traffic.cars, car]))
        haunted = self._draw_pair(moment._replace(traffic=traffic), [seat], self._memories)[0]
        opacity = min(0.15 + distance_m / 12, 0.55)  # it fades as it closes on our own car, which it would hide
        return np.rint(latent + np.float32(opacity) * (haunted.astype(np.float32) - latent)).astype(np.uint8)

    def _steadied(self, field: Field, seat: int, latent: Bytes) -> Bytes:
        """Each tick's noise leaves a faint grain, which shows only when nothing moves."""
        last = self._last
        if (
            last is None
            or seat not in self._shown
            or seat >= last.seats
            or (last.poses[seat] != field.poses[seat]).any()
        ):
            return latent
        shown = self._shown[seat]
        moved = (np.maximum(latent, shown) - np.minimum(latent, shown)).max(2, keepdims=True) > _GRAIN
        return np.where(moved, latent, shown)

    def paint(
        self, state: TourState, seats: Sequence[int], quality: Quality, ghost: GhostCar[TourState] | None = None
    ) -> list[Bytes]:
        cells = self._latents(state, seats)
        shown = {}
        for seat in seats:
            latent = cells[seat] if ghost is None else self._with_ghost(state.field, seat, cells[seat], ghost)
            shown[seat] = self._steadied(state.field, seat, latent)
        self._shown = shown
        self._last = state.field
        return [self._decoder(shown[seat], quality is Quality.SHARP) for seat in seats]

    def inner_pictures(self, state: TourState, seats: Sequence[int]) -> list[tuple[int, Bytes]]:
        """The white boxes, with a grey for each kind."""
        traffic = moment_of(state.field).traffic
        return [(seat, _GREYS[white_box(traffic, seat).kinds()][..., None].repeat(3, 2)) for seat in seats]
