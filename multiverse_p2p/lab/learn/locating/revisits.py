"""Places that were passed more than once: runs of thumbnails propose them, and corners' positions prove them."""

from concurrent.futures import Executor
from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from ....system.fixed import Array, Floats, Ints
from .cameras import YAW, axes_of, turned, wrapped
from .reel import CENTRE, in_batches
from .survey import Survey

APART_M = 100.0  # along a shot; nearer than this, a place has not been left
_SPACING_M = 4.0
_MOST_PLACES = 6000
_THUMBNAIL = 16, 10
_UPPER_ROWS = 88
_RUN = 17  # thumbnails
_LEAST_LIKENESS = 0.3
_TRIED_EVERY = 3
_PASSES_TRIED = 2
_PATCH = 2.0 * (np.mgrid[:9, :9].reshape(2, -1) - 4)
_FEWEST_AGREEING = 12  # corners
_FURTHEST_M = 20.0
_MOST_TILT = 0.03
_LAP_TURN = 1.2  # radians by which the heading may have drifted between two passes
_LAP_SHARE = 0.04  # the share by which a lap's length may drift
_COMPANY = 3  # a revisit is believed with this many others near it, which say the same
_COMPANY_M = np.array([70, 15])  # along its pass, and in how far that is ahead of the other


class Revisits(NamedTuple):
    frames: Ints  # (n, 2)
    turns: Floats  # from the first's yaw to the second's
    offsets: Floats  # (n, 3): the second's place, ahead of the first, to its left and above it

    def some(self, chosen: Array) -> "Revisits":
        return Revisits(self.frames[chosen], self.turns[chosen], self.offsets[chosen])


def _unit_rows(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6)


def _proposed(survey: Survey) -> Ints:
    """(n, 2), of hosts' numbers."""
    travelled = survey.travelled()[survey.hosts]
    spacing_m = max(_SPACING_M, travelled[-1] / _MOST_PLACES)
    numbers = travelled.searchsorted(np.arange(0, travelled[-1], spacing_m))
    uppers = (survey.reel.picture(host)[:_UPPER_ROWS] for host in survey.hosts[numbers])
    looks = np.array([cv2.resize(upper, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel() for upper in uppers], "f4")
    looks = _unit_rows(looks - looks.mean(axis=0))
    count = len(looks)
    alike = np.pad(looks @ looks.T, _RUN // 2)
    runs = np.zeros((len(looks[::_TRIED_EVERY]), count), np.float32)
    for step in range(_RUN):
        runs += alike[step : step + count : _TRIED_EVERY, step : step + count] / _RUN
    shots, travelled = survey.reel.shot[survey.hosts[numbers]], travelled[numbers]
    tried = passing = np.arange(0, count, _TRIED_EVERY)
    pairs = []
    for _ in range(_PASSES_TRIED):
        runs[(shots[passing, None] == shots) & (abs(travelled[passing, None] - travelled) < APART_M)] = 0
        passing = runs.argmax(axis=1)
        pairs.append(numbers[np.c_[tried, passing]][runs.max(axis=1) > _LEAST_LIKENESS])
    return np.concatenate(pairs)


def _described(survey: Survey, landmarks: Array, number: int) -> tuple[Ints, Array]:
    """A host's landmarks, and how each looks."""
    corners = np.flatnonzero(landmarks[number])
    blurred = cv2.GaussianBlur(survey.reel.picture(survey.hosts[number]), (5, 5), 1.2)
    columns, rows = np.moveaxis((survey.pixels[number, corners] + CENTRE)[..., None] + _PATCH, 1, 0).astype(int)
    patches = blurred[rows.clip(0, len(blurred) - 1), columns.clip(0, blurred.shape[1] - 1)].astype(np.float32)
    return corners, _unit_rows((patches - patches.mean(axis=(1, 2), keepdims=True)).reshape(len(corners), -1))


def _proven(survey: Survey, landmarks: Array, views: Floats, pairs: Ints) -> list[list[float]]:
    """For those pairs whose corners agree on it: the two frames, the turn, and the offset in the world's axes."""
    described = lru_cache(8)(partial(_described, survey, landmarks))
    lens = np.diag([survey.focal, survey.focal, 1])
    found = []
    for first, second in pairs[landmarks.sum(axis=1)[pairs].min(axis=1) >= _FEWEST_AGREEING]:
        (ours, our_looks), (theirs, their_looks) = described(first), described(second)
        alike = our_looks @ their_looks.T
        best = alike.argmax(axis=1)
        mutual = alike.argmax(axis=0)[best] == np.arange(len(ours))
        if mutual.sum() < _FEWEST_AGREEING:
            continue
        host, other = survey.hosts[[first, second]]
        rays = np.c_[survey.pixels[first, ours[mutual]] / survey.focal, np.ones(mutual.sum())] @ views[host].T
        places = rays / np.maximum(survey.nearness[first, ours[mutual], None], 1e-3)
        seen = survey.pixels[second, theirs[best[mutual]]]
        solved, turn, shift, agreeing = cv2.solvePnPRansac(
            places, seen, lens, np.zeros(4), iterationsCount=100, reprojectionError=2.5, flags=cv2.SOLVEPNP_AP3P
        )
        if not solved or len(agreeing) < _FEWEST_AGREEING:
            continue
        turn, shift = cv2.solvePnPRefineLM(places[agreeing[:, 0]], seen[agreeing[:, 0]], lens, np.zeros(4), turn, shift)
        view = cv2.Rodrigues(turn)[0].T
        offset = -view @ shift[:, 0]
        if np.linalg.norm(offset) < _FURTHEST_M and abs(view[2] - views[other, 2]).max() < _MOST_TILT:
            found.append([host, other, np.arctan2(view[1, 2], view[0, 2]) - survey.cameras[host, YAW], *offset])
    return found


def find_revisits(survey: Survey, pool: Executor) -> Revisits:
    prove = partial(_proven, survey, survey.landmarks(), axes_of(survey.cameras).view)
    rows = np.reshape([row for some in in_batches(pool, prove, _proposed(survey)) for row in some], (-1, 6))
    frames = rows[:, :2].astype(int)
    revisits = Revisits(frames, wrapped(rows[:, 2]), turned(rows[:, 3:], -survey.cameras[frames[:, 0], YAW]))
    first, second = survey.travelled()[frames].T
    claims = np.c_[first, first + revisits.offsets[:, 0] - second] / _COMPANY_M
    return revisits.some(KDTree(claims).query_ball_point(claims, 1, p=np.inf, return_length=True) > _COMPANY)


class Tracks(NamedTuple):
    """Shots that revisits tie together are of one track."""

    of_shot: Ints
    lapped: Ints  # those on which the car came right round to where it had been
    yaws: Floats  # by shot: what to add to its yaws, to agree with its track
    sound: Array  # bool, by revisit: it is whole laps apart. Others are of scenery that repeats.


def find_tracks(survey: Survey, revisits: Revisits) -> Tracks:
    """Along a tree of ties, each shot gets a heading and a distance round its track. Other ties then close laps."""
    count = survey.reel.shot[-1] + 1
    shots = survey.reel.shot[revisits.frames]
    strengths = sparse.csr_array((np.ones(len(shots)), shots.T), (count, count))
    tree = csgraph.minimum_spanning_tree(-(strengths + strengths.T))
    _, tracks = csgraph.connected_components(tree, directed=False)
    progress = np.c_[survey.cameras[:, YAW], survey.travelled()][revisits.frames]
    leads = progress[:, 0] + np.c_[revisits.turns, revisits.offsets[:, 0]] - progress[:, 1]
    added = np.zeros((count, 2))
    for root in np.unique(tracks, return_index=True)[1]:
        order, parents = csgraph.breadth_first_order(tree, root, directed=False)
        for shot in order[1:]:
            onward, back = ((shots == pair).all(axis=1) for pair in ((parents[shot], shot), (shot, parents[shot])))
            said = np.r_[leads[onward], -leads[back]]
            added[shot] = (
                added[parents[shot]] + said[(abs(said[:, 1, None] - said[:, 1]) < APART_M).sum(axis=1).argmax()]
            )
    turns, metres = abs(leads + added[shots[:, 0]] - added[shots[:, 1]]).T
    closing = (turns > np.pi) & (metres > APART_M)
    lapped = np.flatnonzero(np.bincount(tracks[shots[:, 0]], closing, count) > _COMPANY)
    lap_m = np.median(metres[closing] / np.round(turns[closing] / (2 * np.pi))) if closing.any() else APART_M
    laps = np.round(metres / lap_m)
    sound = (abs(wrapped(turns)) < _LAP_TURN) & (abs(metres / lap_m - laps) < _LAP_SHARE * (2 + laps))
    return Tracks(tracks, lapped, added[:, 0], sound)
