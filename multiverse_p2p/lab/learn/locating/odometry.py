"""Each shot's own path, and the lens: from a guess, by sighting corners ever further apart and adjusting to them."""

import itertools
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from ....system.fixed import Array
from .adjusting import adjust_shots
from .backdrop import false_backdrop, forget_backdrop
from .cameras import PITCH
from .other_cars import find_other_cars
from .pace import guess_cameras
from .reel import Reel
from .survey import GAPS, Survey, survey_of
from .turning import Lens, guess_lens, measure_flow, turns_of


class _Round(NamedTuple):
    slots: int  # of each host's targets
    coarsest: int
    tolerances: tuple[float, ...]  # one for each adjustment


_ROUNDS = (
    _Round(2, 2, (20, 10, 5)),
    _Round(4, 2, (10, 5, 3)),
    _Round(6, 1, (6, 3, 3)),
    _Round(len(GAPS), 1, (4, 2, 2)),
)
_ROUGH_ROUNDS = 2
_FEW_TIES, _NO_TIES = 0.25, 0.02
_THUMBNAIL = 16, 12
_JUMP = 1.25
_SHORTEST_S = 2.0  # of a shot
_SHORTEST_M = 20.0


def _jumps(reel: Reel) -> Array:
    """Whether each frame has changed more than any of its neighbours, or follows some that were left out."""
    looks = [cv2.resize(reel.picture(frame), _THUMBNAIL, interpolation=cv2.INTER_AREA) for frame in range(len(reel))]
    changes = np.array([0] + [cv2.norm(*pair, cv2.NORM_L1) for pair in itertools.pairwise(looks)])
    neighbours = ndimage.maximum_filter(changes, footprint=np.arange(-4, 5) != 0, mode="constant")
    return (changes > _JUMP * neighbours) | (np.diff(reel.index, prepend=0) > 1)


def _cuts(survey: Survey) -> Array:
    """Whether each frame begins a shot. A bare wall has few corners to follow too, but the picture does not jump."""
    return survey.ties() <= np.where(_jumps(survey.reel), _FEW_TIES, _NO_TIES)


def in_driven_shots(survey: Survey) -> Survey:
    """It is cut where the picture was, and what is too short, or goes nowhere, is left out."""
    shot = _cuts(survey).cumsum() - 1
    parted = shot[survey.targets] != shot[survey.hosts, None]
    survey.sightings[parted] = 0
    survey.fits[parted] = False
    targets = np.where(parted, survey.hosts[:, None], survey.targets)
    survey = replace(survey, reel=replace(survey.reel, shot=shot), targets=targets)
    metres = np.bincount(shot, np.diff(survey.travelled(), prepend=0))
    return survey.some(((metres > _SHORTEST_M) & (np.bincount(shot, survey.reel.steps_s) > _SHORTEST_S))[shot])


def _guessed(reel: Reel, lens: Lens | None, pool: Executor) -> Survey:
    flow = measure_flow(reel, pool)
    lens = lens or guess_lens(flow)
    return survey_of(reel, lens.focal, guess_cameras(reel, lens, turns_of(flow, lens), pool), pool)


def _refine(survey: Survey, rounds: Sequence[_Round], pool: Executor) -> None:
    for slots, coarsest, tolerances in rounds:
        survey.look(range(slots), coarsest, pool)
        for tolerance in tolerances:
            adjust_shots(survey, slots, tolerance, pool)


def follow(reel: Reel, pool: Executor) -> Survey:
    """Rivals and the sky can have more corners than the scenery. A rough path finds them, for a second to ignore."""
    rough = _guessed(reel, None, pool)
    _refine(rough, _ROUNDS[:_ROUGH_ROUNDS], pool)
    lens = Lens(rough.focal, float(np.median(rough.cameras[:, PITCH])))
    survey = _guessed(replace(reel, other_cars=find_other_cars(rough, pool)), lens, pool)
    forget_backdrop(survey, false_backdrop(rough))
    _refine(survey, _ROUNDS, pool)
    return survey
