"""Multiverse's paged curriculum: a rollout feeds on the model's own frames for a number of pages that grows.

A batch takes one tick from each of a few rollouts, so a long horizon costs no more than a short one. A
rollout keeps its place in the batch, and all chance comes from the step and that place, so the examples
are the same however many processes share them.
"""

import numpy as np

from ...system.fixed import Array, Bytes
from ...worlds.circuit.sampler import CONTEXT_TICKS, HISTORY, action_indices
from .footage import Clip, read

PAGE_TICKS = 8


class Stream:
    def __init__(self, clips: list[Clip], ends: Array, rng: np.random.Generator) -> None:
        """`ends` is the running total of the clips' usable ticks."""
        pick = int(rng.integers(ends[-1]))
        number = int(ends.searchsorted(pick, "right"))
        self._clip, self.age = clips[number], 0
        self._tick = len(self._clip.controls) - int(ends[number] - pick)
        frames = list(read(self._clip, self._tick - HISTORY, self._tick + PAGE_TICKS))
        self._history, self._page = frames[:HISTORY], frames[HISTORY:]

    def spent(self, pages: int) -> bool:
        return self.age >= pages * PAGE_TICKS or self._tick >= len(self._clip.controls)

    def example(self) -> tuple[Bytes, Bytes, Array]:
        """The true next frame, the context and the actions."""
        self._page = self._page or list(read(self._clip, self._tick, self._tick + PAGE_TICKS))
        controls = self._clip.controls[self._tick + 1 - HISTORY : self._tick + 1]
        return self._page[0], np.concatenate([self._history[i] for i in CONTEXT_TICKS]), action_indices(controls)

    def feed(self, frame: Bytes) -> None:
        self._history, self._page = [*self._history[1:], frame], self._page[1:]
        self._tick, self.age = self._tick + 1, self.age + 1


class Streams:
    def __init__(self, clips: list[Clip], per_place: int) -> None:
        self._clips, self._per_place = clips, per_place
        self._ends = np.cumsum([len(clip.controls) - HISTORY for clip in clips])
        self._streams: dict[tuple[int, int], Stream] = {}

    def fresh(self, rng: np.random.Generator) -> Stream:
        return Stream(self._clips, self._ends, rng)

    def at(self, step: int, place: int, pages: int, rng: np.random.Generator) -> Stream:
        key = step % self._per_place, place
        # Odd places stay on one page, so the model keeps seeing clean footage however long the others run.
        if key not in self._streams or self._streams[key].spent(1 if place % 2 else pages):
            self._streams[key] = self.fresh(rng)
        return self._streams[key]
