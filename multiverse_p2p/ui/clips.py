"""The part of a replay that is to be exported. It is marked while watching, and the replay's page reads it."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from ..matches.saved.menu import recalled, remember
from ..system.fixed import TICK_RATE
from ..worlds.angles import Angle


class Clip(NamedTuple):
    from_s: int
    to_s: int
    seats: tuple[int, ...]
    angle: Angle

    @property
    def ticks(self) -> range:
        return range(self.from_s * TICK_RATE, self.to_s * TICK_RATE + 1)


def marked_clip(replay: Path) -> Clip | None:
    """Only the last that was marked is kept. Its numbers may not suit the replay."""
    try:
        path, from_s, to_s, seats, angle = json.loads(recalled("clip"))
        clip = Clip(int(from_s), int(to_s), tuple(map(int, seats)), Angle[angle])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return None
    return clip if path == str(replay.absolute()) else None


class Marker:
    def __init__(self, replay: Path) -> None:
        self._replay = replay
        self._clip = marked_clip(replay)
        self._begun_at: int | None = None

    def ticks(self, now: int) -> range:
        """Those that are marked so far."""
        if self._begun_at is not None:
            return range(min(self._begun_at, now), max(self._begun_at, now) + 1)
        return self._clip.ticks if self._clip else range(0)

    def mark(self, now: int, seats: tuple[int, ...], angle: Angle) -> str:
        """Begins a clip, or ends it. Returns what to tell the player."""
        if self._begun_at is None:
            self._begun_at = now
            return "The clip begins here. Mark its end in the same way"
        marked = self.ticks(now)
        self._begun_at = None
        self._clip = clip = Clip(marked.start // TICK_RATE, math.ceil(marked.stop / TICK_RATE), seats, angle)
        remember({"clip": json.dumps([str(self._replay.absolute()), clip.from_s, clip.to_s, seats, angle.name])})
        return f"A clip of {clip.to_s - clip.from_s} s is marked. Export it from this replay's page"
