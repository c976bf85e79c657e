"""`evaluate --data`: a learned world against other footage of its game."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

from ...worlds.learned.world import LearnedWorld
from ...worlds.world import AnyWorld
from .footage import LogHints, find_recordings
from .handling import score_driving
from .run import filming_of
from .scores import check_same_track, find_delays, frame_scores, picture_figures

_FRAMES = 600
_LEAST_SECONDS = 5


def against_footage(world: AnyWorld, folder: Path, hints: LogHints, share: float) -> dict[str, dict[str, Any]]:
    assert isinstance(world, LearnedWorld)
    footage = find_recordings(folder, hints, _LEAST_SECONDS)
    check_same_track(world, footage.drives)
    with tempfile.TemporaryDirectory() as frames:
        filming = filming_of(footage, Path(frames), threads=1)
        find_delays(world, filming)
        scores = list(itertools.islice(frame_scores(world, filming, filming.all), int(_FRAMES * share)))
    return {
        "picture": picture_figures(scores),
        "driving": score_driving(world.driving, footage.drives),
        "offsets_s": filming.offsets_s(),
    }
