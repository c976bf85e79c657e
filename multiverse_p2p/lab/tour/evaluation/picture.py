"""The picture's sections of `evaluate`. Scores are PSNR in dB against the reference renderer."""

from collections import defaultdict
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import numpy as np

from ....system.fixed import TICK_RATE, Array
from ....worlds.bicubic import enlarged
from ....worlds.conditions import Conditions
from ....worlds.controls import Controls
from ....worlds.painter import Quality
from ....worlds.tour.sampler import moment_of
from ....worlds.tour.world import TourWorld
from .runs import ALL_CONDITIONS, Score, Shot, latents_of, racing, shots, survey, unseen_tracks

_MINUTE = 60 * TICK_RATE
_EVERYTHING = "bots, all conditions"


@lru_cache(1)
def _races(world: TourWorld, seed: int, share: float) -> list[tuple[Conditions, Shot]]:
    return list(survey(world, seed, share))


def _long_race(world: TourWorld, seed: int, share: float) -> dict[str, Score]:
    """Every minute goes through all nine conditions.

    The tenth has other corners and rivals than the first. So it is also drawn as a first minute, from no past.
    """
    minute = int(_MINUTE * share)
    schedule = [ALL_CONDITIONS[tick % minute * len(ALL_CONDITIONS) // minute] for tick in range(10 * minute + 1)]
    moments = list(map(moment_of, racing(world, next(unseen_tracks(seed + 1)), seed, schedule)))
    scores = {"first minute of ten": Score(), "tenth minute": Score(), "tenth minute, drawn as a first": Score()}
    first, last, afresh = scores.values()
    fresh_latents = (latents for _, latents in islice(latents_of(world, moments[9 * minute :]), 0, None, 9))
    for shot in shots(latents_of(world, moments), [*range(0, minute, 9), *range(9 * minute, 10 * minute, 9)]):
        if shot.moment.tick <= minute:
            first.add(shot, world.decoder(shot.latent))
        else:
            last.add(shot, world.decoder(shot.latent))
            afresh.add(shot, world.decoder(next(fresh_latents)[shot.seat]))
    return scores


def quality(world: TourWorld, seed: int, share: float) -> dict[str, Any]:
    scores: dict[str, Score] = defaultdict(Score)
    for conditions, shot in _races(world, seed, share):
        picture = world.decoder(shot.latent)
        for name in (_EVERYTHING, conditions.time, conditions.weather):
            scores[name].add(shot, picture)
    for _, shot in survey(world, seed, share, wild=True):
        scores["crowding, slides and crashes"].add(shot, world.decoder(shot.latent))
    return {name: score.decibels() for name, score in (scores | _long_race(world, seed, share)).items()}


def sharp(world: TourWorld, seed: int, share: float) -> dict[str, Any]:
    scores = {"bicubic": Score(), "the sharp decoder": Score()}
    for _, shot in _races(world, seed, share):
        scores["bicubic"].add(shot, enlarged(world.decoder(shot.latent).transpose(2, 0, 1), 2))
        scores["the sharp decoder"].add(shot, world.decoder(shot.latent, sharp=True))
    return {name: score.decibels() for name, score in scores.items()}


def ablations(world: TourWorld, seed: int, share: float) -> dict[str, Any]:
    """Nothing is trained again here, which flatters the part left out. tests/labs/baselines.py does train."""
    runs = {"as played": _races(world, seed, share), "past latents blanked": survey(world, seed, share, forgetful=True)}
    rows = {}
    for name, run in runs.items():
        score = Score()
        for _, shot in run:
            score.add(shot, world.decoder(shot.latent))
        rows[name] = score.decibels()
    return rows


def idle(world: TourWorld, seed: int, share: float) -> dict[str, Any]:
    """Half a minute on the grid, on a rainy night, when the picture leans most on its past."""
    fields = [world.driving.start(seed, 1, 2, next(unseen_tracks(seed)), Conditions("rain", "night"))]
    for _ in range(int(_MINUTE / 2 * share)):
        fields.append(world.driving.advance(fields[-1], [Controls()] * 2))
    scores = {"at the start": Score(), "at the end": Score()}
    ticks = (0, 1, len(fields) - 2, len(fields) - 1)
    for number, shot in enumerate(shots(latents_of(world, map(moment_of, fields)), ticks)):
        list(scores.values())[number // 2].add(shot, world.decoder(shot.latent))
    moved_m = max(np.hypot(a.x - b.x, a.y - b.y) for a, b in zip(fields[0].cars, fields[-1].cars, strict=True))
    return {
        "metres moved": float(moved_m),
        **{f"dB {name}": score.decibels()["frame"] for name, score in scores.items()},
    }


def _mean_change(pictures: list[Array]) -> float:
    return float(np.mean([abs(after.astype(int) - before).mean() for before, after in pairwise(pictures)]))


def shimmer(world: TourWorld, seed: int, share: float) -> dict[str, Any]:
    changes = defaultdict(list)
    runs = max(round(len(ALL_CONDITIONS) * share), 1)
    for conditions, track in zip(islice(ALL_CONDITIONS, runs), unseen_tracks(seed), strict=False):
        state = world.start(seed, track=track, conditions=conditions)
        painter = world.painter()
        decoded = []
        shown = []
        for _ in range(2 * TICK_RATE):
            state = world.step(state, [Controls()] * 2)
            decoded.append(world.decoder(state.cells[0]))
            shown += painter.paint(state, [0], Quality.PLAIN)
        changes["decoded"].append(_mean_change(decoded[TICK_RATE:]))
        changes["on screen"].append(_mean_change(shown[TICK_RATE:]))
    return {name: float(np.mean(values)) for name, values in changes.items()}
