"""How the learned dynamics and the bots drive."""

from collections.abc import Sequence

import numpy as np

from ....drivers.tour.bot import SKILLS, TourBot, line_of
from ....tracks.built_in import BUILT_IN, built_in
from ....tracks.document import Track
from ....tracks.generator import generate
from ....worlds.tour.driving import Driving
from . import laps, ramming

_RAMMING_RUNS = 1000
_RUNS_PER_TRACK = 10


def _loss(seconds: float, best: float) -> float:
    return 100 * (seconds / best - 1)


def lap_figures(driving: Driving, tracks: Sequence[Track], seed: int) -> dict[str, float | int | None]:
    """Each loss is against the `hard` bot's flying lap, and is that of the track where it is least."""
    differences, rain, never_lifting = [], [], []
    for track in tracks:
        best = laps.flying_lap(driving, track, TourBot(0, SKILLS["hard"], seed).drive)
        reference = laps.flying_lap(driving, track, TourBot(0, SKILLS["hard"], seed).drive, reference=True)
        wet = laps.flying_lap(driving, track, TourBot(0, SKILLS["hard"], seed).drive, "rain")
        lines = (line_of(track), laps.centre_line(track))
        flat_out = min(laps.flying_lap(driving, track, laps.never_lifts(line)) for line in lines)
        differences.append(abs(_loss(best, reference)))
        rain.append(_loss(wet, best))
        never_lifting.append(_loss(flat_out, best))
    figures = {
        "bot's lap against the reference physics, worst difference, %": np.max(differences),
        "least loss of a driver who never lifts, %": np.min(never_lifting),
        "least loss in rain, %": np.min(rain),
    }
    # A lap that is never finished leaves no figure.
    return {"tracks lapped": len(tracks)} | {
        name: float(value) if np.isfinite(value) else None for name, value in figures.items()
    }


def ramming_figures(driving: Driving, runs: int, seed: int) -> dict[str, float | int | None]:
    outcomes = []
    for run in range(runs):
        run_seed = seed * _RAMMING_RUNS + run
        if run % _RUNS_PER_TRACK == 0:
            track = generate(run_seed)
        outcomes.append(ramming.run(driving, track, run_seed))
    return {
        "runs of four cars ramming": runs,
        "cars that went through a wall": sum(outcome.outside for outcome in outcomes),
        "cars that stuck": sum(outcome.stuck for outcome in outcomes),
        "cars that stayed inside another": sum(outcome.inside for outcome in outcomes),
        "nearest that a car's centre came to a wall, m": min(outcome.nearest_wall_m for outcome in outcomes),
        "deepest overlap of two cars, m": max(outcome.deepest_overlap_m for outcome in outcomes),
    }


def measure(driving: Driving, seed: int = 0, share: float = 1.0) -> dict[str, float | int | None]:
    """Laps of the built-in tracks, and ramming on generated ones. `share` is the part of both to run."""
    names = list(BUILT_IN)[: max(round(len(BUILT_IN) * share), 1)]
    figures = lap_figures(driving, [built_in(name) for name in names], seed)
    return figures | ramming_figures(driving, max(round(_RAMMING_RUNS * share), 1), seed)
