"""The work that is too slow for a drag: building the road, and the model's view of it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ...system.errors import MultiverseError
from ...system.fixed import Bytes
from ...tracks.document import Track
from ...tracks.faults import TrackError
from ...worlds.painter import Quality
from ...worlds.protocols import TrackWorld
from ...worlds.world import AnyWorld
from .draft import points_m

Question = TypeVar("Question")
Answer = TypeVar("Answer")


class Latest(Generic[Question, Answer]):
    """One thread that answers the newest question, and skips those that came while it was busy."""

    def __init__(self, work: Callable[[Question], Answer]) -> None:
        self._work = work
        self._pool = ThreadPoolExecutor(1, "editor")
        self._running: Future[Answer] | None = None
        self._asked: Question | None = None
        self._answer: Answer | None = None

    def ask(self, question: Question) -> Answer | None:
        """Never waits. The answer may be to an earlier question."""
        if self._running and self._running.done():
            self._answer = self._running.result()
            self._running = None
        if not self._running and question != self._asked:
            self._asked = question
            self._running = self._pool.submit(self._work, question)
        return self._answer

    def close(self) -> None:
        self._pool.shutdown(wait=False)


class Verdict(NamedTuple):
    track: Track
    fault: TrackError | None


def judge(track: Track) -> Verdict:
    try:
        return Verdict(track.checked(), None)
    except TrackError as fault:
        return Verdict(track, fault)


class Spot(NamedTuple):
    track: Track  # one that has passed its check
    point: int


class Photographer:
    """The world's own picture from a car that stands at one of the track's points."""

    def __init__(self, open_world: Callable[[], AnyWorld]) -> None:
        self._open_world = open_world
        self._world: AnyWorld | None = None

    def __call__(self, spot: Spot) -> Bytes | MultiverseError:
        try:
            self._world = self._world or self._open_world()
            gaps = np.linalg.norm(spot.track.centre_line - points_m(spot.track)[spot.point], axis=1)
            assert isinstance(self._world, TrackWorld)
            state = self._world.parked(spot.track, int(gaps.argmin()))
            return self._world.painter().paint(state, [0], Quality.PLAIN)[0]
        except MultiverseError as error:
            return error
