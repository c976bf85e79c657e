"""The picture on screen, in a world whose states have latents."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence

import numpy as np

from ...system.fixed import HEADING, ONE, Bytes
from ..angles import Angles
from ..exhibits import Exhibit, channels
from ..painter import GhostCar, Painter, Quality
from .decoder import Decoder
from .field import BaseField
from .gliding import LatentGlide
from .latent_state import L
from .latents import LATENT_SHAPE, MEMORY_TICKS, pairs, remember

_GRAIN = 3  # levels; while a car stands, a cell whose latent moves no further than this keeps the one that it had
_GHOST_RANGE_M = 150


class LatentPainter(Painter[L], ABC):
    """A predicted state has no latents of its own, so they are drawn here, from those shown last. No peer sees them.

    The same goes for a view from another angle than the chase camera's.
    """

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._memories: deque[Bytes] = deque(maxlen=MEMORY_TICKS + 1)
        self._last: BaseField | None = None
        self._shown: dict[int, Bytes] = {}
        self._angles: Angles = {}

    @abstractmethod
    def _draw(self, state: L, seats: Sequence[int], memories: Sequence[Bytes], ghost: GhostCar[L] | None) -> Bytes:
        """The latents of one or two seats, channels last. A ghost is drawn as one more car."""

    @abstractmethod
    def _given(self, state: L, seat: int) -> Exhibit:
        """What the network is given."""

    def exhibits(self, state: L, seat: int) -> list[Exhibit]:
        return [self._given(state, seat), channels("Latent", self._shown[seat].transpose(2, 0, 1))]

    def glide(self) -> LatentGlide[L]:
        return LatentGlide()

    def load_sharp(self) -> None:
        self._decoder(np.full(LATENT_SHAPE, 128, np.uint8), sharp=True)
        self.sharp_ready = True

    def _continues(self, field: BaseField) -> bool:
        last = self._last
        return last is not None and last.seats == field.seats and 0 <= field.tick - last.tick <= MEMORY_TICKS

    def _latents(self, state: L, seats: Sequence[int]) -> Bytes:
        undrawn = [seat for seat in seats if state.predicted or seat in self._angles]
        if not undrawn or not self._continues(state.field):
            self._memories.extend(state.memories)
        elif self._last and self._last.tick == state.tick and len(self._memories) > MEMORY_TICKS:
            self._memories.pop()  # there is one for each tick, however many frames that has
        if not undrawn:
            return state.cells
        cells = state.cells.copy()
        for pair in pairs(state.seats):
            if shown := [seat for seat in pair if seat in undrawn]:  # a view that nobody looks at is left blank
                cells[shown] = self._draw(state, shown, self._memories, None)
        self._memories.append(remember(cells))
        return cells

    def _with_ghost(self, state: L, seat: int, latent: Bytes, ghost: GhostCar[L]) -> Bytes:
        """The network draws the view again with one more car in it, and the two latents are mixed."""
        distance_m = np.hypot(*(ghost.state.field.poses[ghost.seat] - state.field.poses[seat])[:HEADING]) / ONE
        if distance_m > _GHOST_RANGE_M:
            return latent
        haunted = self._draw(state, [seat], self._memories, ghost)[0]
        opacity = min(0.15 + distance_m / 12, 0.55)  # it fades as it closes on our own car, which it would hide
        return np.rint(latent + np.float32(opacity) * (haunted.astype(np.float32) - latent)).astype(np.uint8)

    def _steadied(self, field: BaseField, seat: int, latent: Bytes) -> Bytes:
        """Each tick's noise leaves a faint grain, which shows only when nothing moves."""
        last = self._last
        if (
            last is None
            or seat not in self._shown
            or seat >= last.seats
            or last.poses[seat].tolist() != field.poses[seat].tolist()
        ):
            return latent
        shown = self._shown[seat]
        moved = (np.maximum(latent, shown) - np.minimum(latent, shown)).max(2, keepdims=True) > _GRAIN
        return np.where(moved, latent, shown)

    def paint(self, state: L, seats: Sequence[int], quality: Quality, ghost: GhostCar[L] | None = None) -> list[Bytes]:
        cells = self._latents(state, seats)
        shown = {}
        for seat in seats:
            latent = cells[seat] if ghost is None else self._with_ghost(state, seat, cells[seat], ghost)
            shown[seat] = self._steadied(state.field, seat, latent)
        self._shown = shown
        self._last = state.field
        return [self._decoder(shown[seat], quality is Quality.SHARP) for seat in seats]
