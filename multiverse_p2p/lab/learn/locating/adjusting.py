"""Steps of Gauss and Newton's method on all the cameras and the lens.

Along one shot the equations form a narrow band. Ties between passes would make it too wide to solve, so with them
only every few frames is a knot that moves freely, and the frames between follow.
"""

from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ....system.fixed import Floats, Ints
from .cameras import HEIGHT_M, NUMBERS, PITCH, PLACE, RISE, YAW, Axes, axes_of, road_planes, turned
from .equations import MOTION, SHARED, accumulate, scatter
from .priors import Equations, priors
from .survey import GAPS, Survey

_KNOT_EVERY = 6
_BATCH = 32
_MOST_ZOOM = 0.15  # in one step
_FOCALS = np.array([70, 900])  # the least and the most, in pixels
_FOCAL_DAMPING = 100.0
_FREE = np.array([1e-7] * 3 + [1e-3] * 5)  # dampings, for each of a camera's numbers
_LOOSE = np.array([1e-4] * 3 + [1.0] * 5)
_HELD = np.array([1e3] * 3 + [1e6] * 3 + [1.0] * 2)
_PINNED = 100.0


class _Knots(NamedTuple):
    places: Ints  # (frames, 2): in the band, of the knots before and after
    shares: Floats  # (frames, 2)
    width: int  # the furthest apart that two which share an equation are


def _crossing(vectors: Floats) -> Floats:
    """The matrices that take the cross product with each."""
    return np.cross(np.eye(3), vectors[..., None, :])


def _sighted(survey: Survey, axes: Axes, roads: Floats, slots: int, tolerance: float, numbers: Ints) -> Equations:
    """Of some hosts."""
    hosts, targets = survey.hosts[numbers], survey.targets[numbers, :slots]
    motions = survey.motions(axes, hosts, targets)
    size = MOTION * slots + SHARED
    own = np.zeros((len(hosts), size, size))
    couplings = np.zeros((len(hosts), survey.pixels.shape[1], size))
    survey.fits[numbers, :slots] = False
    for row, number in enumerate(numbers):
        corners = survey.pixels[number], survey.nearness[number], survey.sightings[number]
        view = motions[row], roads[hosts[row]], survey.focal
        accumulate(*corners, *view, tolerance, own[row], couplings[row], survey.fits[number])
    own += np.triu(own, 1).swapaxes(1, 2) - couplings.swapaxes(1, 2) @ couplings

    # From the cameras' numbers to the host's own unknowns: the host's, then each target's, and the last two.
    chain = np.zeros((len(hosts), size, NUMBERS + MOTION * slots + 2))
    chain[:, -2:, -2:] = np.eye(2)
    for slot in range(slots):
        into = axes.view[targets[:, slot]].swapaxes(1, 2)
        move, turn = MOTION * slot + np.array([0, 3])
        hinges = into @ axes.hinges[hosts]
        chain[:, move:turn, PLACE] = into
        chain[:, move:turn, YAW:RISE] = _crossing(motions[:, slot, :, 3]) @ hinges
        chain[:, turn : turn + 3, YAW:RISE] = hinges
        chain[:, move:turn, NUMBERS + move : NUMBERS + turn] = -into
        chain[:, turn : turn + 3, NUMBERS + turn : NUMBERS + turn + 3] = -into @ axes.hinges[targets[:, slot]]
    into = axes.view[hosts].swapaxes(1, 2)
    chain[:, -SHARED:-2, PITCH:RISE] = _crossing(roads[hosts]) @ into @ axes.hinges[hosts, :, 1:]
    chain[:, -SHARED:-2, RISE:NUMBERS] = into @ axes.level[hosts, :, :2] / HEIGHT_M
    theirs = (NUMBERS * targets[..., None] + np.arange(MOTION)).reshape(len(hosts), -1)
    return Equations(np.c_[NUMBERS * hosts[:, None] + np.arange(NUMBERS), theirs], chain.swapaxes(1, 2) @ own @ chain)


def _every_frame(survey: Survey) -> _Knots:
    frames = np.arange(len(survey.cameras))
    return _Knots(np.c_[frames, frames], np.tile([1.0, 0.0], (len(frames), 1)), 2 * GAPS.max())


def _every_few(survey: Survey) -> _Knots:
    reel = survey.reel
    frames = np.arange(len(reel))
    is_knot = (reel.summed(np.ones(len(reel), int)) % _KNOT_EVERY == 0) | np.roll(reel.starts, -1)
    knots = np.c_[is_knot.cumsum() - 1, is_knot.cumsum() - is_knot]
    past = np.interp(frames, frames[is_knot], np.arange(is_knot.sum())) - knots[:, 0]
    together = knots[np.c_[survey.hosts, survey.targets]].reshape(len(survey.hosts), -1)
    rows = np.arange(together.size) // together.shape[1]
    members = sparse.csr_array((np.ones(together.size), (rows, together.ravel())), (len(together), is_knot.sum()))
    reach = np.arange(-1 - 2 * GAPS.max() // _KNOT_EVERY, 2 + 2 * GAPS.max() // _KNOT_EVERY)
    graph = members.T @ members
    graph = (graph + sparse.diags_array(np.ones(len(reach)), offsets=reach, shape=graph.shape)).tocsr()
    places = reverse_cuthill_mckee(graph, symmetric_mode=True).argsort()
    return _Knots(places[knots], np.c_[1 - past, past], int(np.ptp(places[np.array(graph.nonzero())], axis=0).max()))


def _step(survey: Survey, knots: _Knots, slots: int, tolerance: float, damping: Floats, pool: Executor) -> Floats:
    """It changes the focal length, and gives the cameras' change. `damping` is for each of their numbers."""
    unknowns = (NUMBERS * knots.places[:, None] + np.arange(NUMBERS)[:, None]).reshape(-1, 2)
    shares = knots.shares.repeat(NUMBERS, axis=0)
    band = np.zeros((unknowns.max() + 1, NUMBERS * (knots.width + 1)))
    band[:, 0] = np.bincount(unknowns.ravel(), (shares * damping.reshape(-1, 1)).ravel())
    border = np.zeros((len(band), 2))
    corner = np.array([_FOCAL_DAMPING, 0])
    axes = axes_of(survey.cameras)
    sighted = partial(_sighted, survey, axes, road_planes(survey.cameras, axes), slots, tolerance)
    batches = np.split(np.arange(len(survey.hosts)), range(_BATCH, len(survey.hosts), _BATCH))
    for source in (pool.map(sighted, batches), priors(survey)):
        for equations in source:
            scatter(equations.matrices, unknowns[equations.unknowns], shares[equations.unknowns], band, border)
            corner += equations.matrices[:, -2, -2:].sum(axis=0)
    solved = linalg.solveh_banded(band.T, border, overwrite_ab=True, lower=True, check_finite=False)
    firmness, pull = corner - border[:, 0] @ solved
    zoom = np.clip(-pull / firmness, *np.log(_FOCALS / survey.focal).clip(-_MOST_ZOOM, _MOST_ZOOM))
    survey.focal *= float(np.exp(zoom))
    return ((solved @ (-zoom, -1))[unknowns] * shares).sum(axis=1).reshape(-1, NUMBERS)


def adjust_shots(survey: Survey, slots: int, tolerance: float, pool: Executor) -> None:
    """Each alone, by the first `slots` of each host's targets. A miss of `tolerance` deviations counts half."""
    reel = survey.reel
    damping = np.tile(_FREE, (len(reel), 1))
    damping[reel.starts, :PITCH] = _PINNED
    change = _step(survey, _every_frame(survey), slots, tolerance, damping, pool)
    # A turn swings all the path after it, too far for a straight step. So each move is changed, and then turned.
    moves, turns = survey.moves(), change[:, YAW]
    moves += np.diff(change[:, PLACE], axis=0, prepend=0) - np.cross((0, 0, 1), moves) * turns[:, None]
    survey.cameras += change
    survey.cameras[:, PLACE] = reel.summed(turned(moves, turns))


def adjust_together(survey: Survey, tolerance: float, pool: Executor) -> None:
    damping = np.tile(_LOOSE, (len(survey.cameras), 1))
    survey.cameras += _step(survey, _every_few(survey), survey.targets.shape[1], tolerance, damping, pool)


def adjust_between_knots(survey: Survey, tolerance: float, pool: Executor) -> None:
    """Each frame, with the path as a whole held where it is."""
    damping = np.tile(_HELD, (len(survey.cameras), 1))
    survey.cameras += _step(survey, _every_frame(survey), len(GAPS), tolerance, damping, pool)
