"""One map from all the shots of a track: bent until the revisits meet, and then adjusted across the passes."""

from concurrent.futures import Executor

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from ....system.fixed import Array, Floats, Ints
from .adjusting import adjust_between_knots, adjust_together
from .cameras import PLACE, YAW, turned, wrapped
from .revisits import APART_M, Revisits
from .survey import GAPS, OTHER_PASSES, Survey

_ACROSS = range(len(GAPS), len(GAPS) + OTHER_PASSES)  # the slots of other passes
_YAW_DRIFT = 1e-3  # from frame to frame
_PLACE_DRIFT_M = 0.1
_YAW_MISS = 0.01  # of a revisit
_PLACE_MISS_M = 0.7
_LOOSENESS = np.r_[np.geomspace(100, 1, 8), 1, 1]  # in each round of reweighting
_FEWEST_TIES = 0.03
_SAME_VIEW_M = 14.0
_RADIAN_M = 35.0  # a view is changed as much by a turn of a radian as by a move of this
_ROUNDS = ((2, (8, 4)), (2, (4, 3)), (1, (3, 2)))  # the coarsest level to look at, and the tolerances to adjust with
_LAST_TOLERANCE = 2
_LEAST_AGREEMENT = 0.12
_FEWEST_LANDMARKS = 20
_VERDICT_HOSTS = 7
_LONGEST_BRIDGE = 30  # hosts
_HOLE_M = 8.0
_TORN_M = 25.0


def _fitted(survey: Survey, pairs: Ints, steps: Floats, leads: Floats, drifts: Floats, miss: float) -> Floats:
    """Values for the frames that change by `steps` along each shot, and by most of `leads` between the pairs."""
    frames = sparse.eye_array(len(steps), format="csr")
    following = np.flatnonzero(~survey.reel.starts)
    along = frames[following] - frames[following - 1]
    across = frames[pairs[:, 1]] - frames[pairs[:, 0]]
    steady = along.T / drifts[following] ** 2
    weights = np.ones(len(pairs))
    for looseness in _LOOSENESS:
        meeting = across.T * (weights / miss**2)
        normal = steady @ along + meeting @ across + 1e-9 * frames
        values = spsolve(normal.tocsc(), steady @ steps[following] + meeting @ leads).reshape(steps.shape)
        weights = 1 / (1 + np.square(across @ values - leads).sum(axis=1) / (looseness * miss) ** 2)
    return values


def _strides_m(moves: Floats) -> Floats:
    return ndimage.median_filter(np.linalg.norm(moves, axis=1), 7) + _PLACE_DRIFT_M


def bend(survey: Survey, revisits: Revisits, shot_yaws: Floats) -> None:
    """The headings first, and then the places, so that each is a linear fit."""
    cameras, reel = survey.cameras, survey.reel
    first, second = revisits.frames.T
    yaws = cameras[:, YAW] + shot_yaws[reel.shot]
    misses = wrapped(yaws[first] + revisits.turns - yaws[second])[:, None]
    doubts = 1 / survey.ties().clip(_FEWEST_TIES, 1)
    still = np.zeros((len(reel), 1))
    yaws += _fitted(survey, revisits.frames, still, misses, _YAW_DRIFT * doubts, _YAW_MISS)[:, 0]
    moves = turned(survey.moves(), yaws - cameras[:, YAW])
    lengths = _strides_m(moves)
    offsets = turned(revisits.offsets, yaws[first])
    cameras[:, PLACE] = _fitted(
        survey, revisits.frames, moves, offsets, _PLACE_DRIFT_M * lengths * doubts, _PLACE_MISS_M
    )
    cameras[:, YAW] = yaws
    stretched = _strides_m(survey.moves()) / lengths
    survey.nearness /= stretched[survey.hosts, None]


def _aim_across(survey: Survey) -> None:
    """Each host's last targets become the nearest hosts of other passes."""
    hosts = survey.hosts
    yaws, shots, travelled = survey.cameras[hosts, YAW], survey.reel.shot[hosts], survey.travelled()[hosts]
    views = np.c_[survey.cameras[hosts, :2], _RADIAN_M * np.cos(yaws), _RADIAN_M * np.sin(yaws)]
    survey.targets[:, _ACROSS] = hosts[:, None]
    for number, found in enumerate(KDTree(views).query_ball_point(views, _SAME_VIEW_M)):
        near = np.array(found)[np.linalg.norm(views[found] - views[number], axis=1).argsort()]
        taken = number
        for slot in _ACROSS:
            near = near[(shots[near] != shots[taken]) | (abs(travelled[near] - travelled[taken]) > APART_M)]
            if not len(near):
                break
            taken = near[0]
            survey.targets[number, slot] = hosts[taken]


def join_passes(survey: Survey, pool: Executor) -> None:
    for coarsest, tolerances in _ROUNDS:
        _aim_across(survey)
        survey.look(_ACROSS, coarsest, pool)
        for tolerance in tolerances:
            adjust_together(survey, tolerance, pool)
        adjust_between_knots(survey, tolerances[-1], pool)
    survey.look(range(survey.targets.shape[1]), 0, pool)
    adjust_between_knots(survey, _LAST_TOLERANCE, pool)
    adjust_together(survey, _LAST_TOLERANCE, pool)


def agreements(survey: Survey) -> Floats:
    """For each host, the best share of landmarks that it and another pass agree on. NaN if no other came by."""
    landmarks = survey.landmarks()
    counts = np.maximum(landmarks.sum(axis=1, keepdims=True), _FEWEST_LANDMARKS)
    shares = (survey.fits[:, _ACROSS] & landmarks[:, None]).sum(axis=2) / counts
    shares[survey.targets[:, _ACROSS] == survey.hosts[:, None]] = np.nan
    best = np.fmax.reduce(shares, axis=1)
    np.fmax.at(best, survey.hosts.searchsorted(survey.targets[:, _ACROSS]), shares)
    return best


def _loose_ends(survey: Survey, agreed: Array) -> Array:
    """The hosts of each shot before the first that is agreed on, and after the last. Nothing holds those in place."""
    shots = np.split(agreed, np.flatnonzero(np.diff(survey.reel.shot[survey.hosts])) + 1)
    return np.concatenate([(shot.cumsum() == 0) | (shot[::-1].cumsum()[::-1] == 0) for shot in shots])


def trusted(survey: Survey, revisited: Ints) -> Array:
    """For each frame. A wrong camera looks like any other, until it is held against another pass.

    `revisited` has pairs of frames that show one place. Where the map keeps them far apart, it is torn.
    """
    shares = agreements(survey)
    ones, others = survey.cameras[revisited.T, PLACE]
    tears = survey.hosts.searchsorted(revisited[np.linalg.norm(ones - others, axis=1) > _TORN_M])
    tears = np.r_[tears, tears[:, ::-1]]
    torn = np.isin(np.arange(len(shares)), tears)
    shares[np.isnan(shares) & ndimage.maximum_filter1d(torn, _LONGEST_BRIDGE)] = 0
    wrong = ndimage.median_filter(shares < _LEAST_AGREEMENT, _VERDICT_HOSTS)
    # Where the scenery is bare, no two laps can be seen to agree. The best of them stands, or the road would end there.
    places = survey.cameras[survey.hosts, PLACE]
    runs = [run for (run,) in ndimage.find_objects(ndimage.label(wrong)[0]) if run.stop - run.start < _LONGEST_BRIDGE]
    for run in sorted(runs, key=lambda run: -np.nan_to_num(shares[run]).mean()):
        torn_from = tears[(tears[:, 0] >= run.start) & (tears[:, 0] < run.stop), 1]
        if wrong[torn_from].all() and KDTree(places[~wrong]).query(places[run])[0].max() > _HOLE_M:
            wrong[run] = False
    wrong |= _loose_ends(survey, ndimage.median_filter(shares >= _LEAST_AGREEMENT, _VERDICT_HOSTS))
    return np.interp(np.arange(len(survey.reel)), survey.hosts, wrong) == 0
