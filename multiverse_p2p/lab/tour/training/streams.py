"""Training examples. Each stream plays through clips a frame at a time, and remembers the model's own latents."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....system.fixed import Bytes
from ....worlds.parts.latents import CONTEXT, MEMORY_SHAPE, PAIR, PAST_TICKS, no_memories, remember
from ....worlds.tour.sampler import PLANES, conditions_of
from ....worlds.tour.sky import Sky
from ....worlds.tour.surroundings import surroundings
from ....worlds.tour.white_box import Traffic, WhiteBox, white_box
from ..dataset import Clip, read_clip

_FALSE_MEMORIES = 0.15  # of clips begin with another's, as after a respawn, so that the model learns to let go of them


class Example(NamedTuple):
    """One pair. With one box, the second view is blank."""

    traffic: Traffic
    boxes: list[WhiteBox]
    sky: Sky
    planes: Bytes  # only the channels of plain geometry are filled in
    context: Bytes
    frames: Bytes  # (boxes, rows, columns, 3)


def example_of(clip: Clip, frame: int, traffic: Traffic, memories: Sequence[Bytes]) -> Example:
    """`memories` are the pair's, from one frame before and from two."""
    planes = np.full(PLANES.shape, 128, np.uint8)
    context = np.full(CONTEXT.shape, 128, np.uint8)
    sky = clip.sky(frame)
    boxes = [white_box(traffic, seat) for seat in clip.views]
    for view, (seat, box) in enumerate(zip(clip.views, boxes, strict=True)):
        surroundings(traffic, box, planes[view])
        conditions = conditions_of(traffic, clip.controls[frame], sky, seat, box.camera)
        everywhere = np.broadcast_to(conditions, (*MEMORY_SHAPE[:2], len(conditions)))
        context[view] = np.concatenate([memories[0][view], memories[1][view], everywhere], 2)
    return Example(traffic, boxes, sky, planes, context, clip.frames[frame])


def blank_memories() -> list[Bytes]:
    return list(no_memories(PAIR)[: len(PAST_TICKS)])


@dataclass
class _Stream:
    path: Path
    clip: Clip
    frame: int
    memories: list[Bytes]


class Streams:
    def __init__(self, paths: Sequence[Path], count: int, rng: np.random.Generator) -> None:
        self._paths = paths
        self._rng = rng
        self._waiting: list[int] = []
        self._traffic: dict[Path, list[Traffic]] = {}  # laying out a scene costs as much as training on it
        self._streams = [self._begin(blank_memories()) for _ in range(count)]
        for stream in self._streams:
            stream.frame = int(rng.integers(len(stream.clip.frames)))

    def _begin(self, memories: list[Bytes]) -> _Stream:
        self._waiting = self._waiting or self._rng.permutation(len(self._paths)).tolist()
        path = self._paths[self._waiting.pop()]
        clip = read_clip(path)
        if path not in self._traffic:
            self._traffic[path] = [clip.traffic(frame) for frame in range(len(clip.frames))]
        return _Stream(path, clip, 0, memories)

    def take(self, count: int) -> list[Example]:
        """The next frames of the streams that have waited longest. `advance` must follow."""
        return [
            example_of(stream.clip, stream.frame, self._traffic[stream.path][stream.frame], stream.memories)
            for stream in self._streams[:count]
        ]

    def advance(self, latents: Bytes) -> None:
        """`latents` is (pairs, 2, rows, columns, channels), as the model made them of the examples just taken."""
        for pair in latents:
            stream = self._streams.pop(0)
            stream.memories = [remember(pair), stream.memories[0]]
            stream.frame += 1
            if stream.frame == len(stream.clip.frames):
                stream = self._begin(stream.memories if self._rng.random() < _FALSE_MEMORIES else blank_memories())
            self._streams.append(stream)
