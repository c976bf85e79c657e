"""Keeps a standing car's view still.

Each tick's frame is sampled from new noise, which leaves a faint grain. Motion hides it. At rest it would
shimmer, so a pixel keeps its colour for as long as the guide round it, and the brake lights, stay the same.
"""

import numpy as np

from ....system.fixed import SEATS, Bytes
from ..guide import Guide
from ..sampler import GUIDE_CHANNELS
from ..state import CircuitState

_SETTLING_TICKS = 4  # that the brake lights may take


class Steadier:
    def __init__(self, guide: Guide) -> None:
        self._guide = guide
        self._last: tuple[CircuitState, Bytes] | None = None

    def __call__(self, state: CircuitState) -> Bytes:
        """The frame to show for this state, which follows the one last shown."""
        frame, brakes = state.frame, state.controls[-_SETTLING_TICKS:, :, 1]
        if self._last:
            before, shown = self._last
            resting = (state.poses == before.poses).all(1)
            if resting.any() and (brakes == before.controls[-1, :, 1]).all():
                changed = (self._guide(state.poses) != self._guide(before.poses))[..., :GUIDE_CHANNELS]
                moved = changed.reshape(*changed.shape[:2], SEATS, -1).any(3).transpose(2, 0, 1)
                for axis in (1, 2):
                    moved = moved | np.roll(moved, 1, axis) | np.roll(moved, -1, axis)
                frame = np.where((moved | ~resting[:, None, None]).repeat(3, 0), frame, shown)
        self._last = state, frame
        return frame
