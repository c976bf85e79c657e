"""Fitting the camera's weights, its floor and the clips' delays to what each frame's pixels have said.

A frame's setting is its shot followed by its delay: eight numbers.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from ....system.fixed import ONE, Floats, Ints
from ....worlds.learned.camera import BACK, FEATURES, LEAN, LEFT, RISE, SHOT, SWING, TILT, UP, ZOOM, Camera
from ....worlds.learned.terrain import HEIGHT_BITS
from ..filming import Filming, Shots, Views
from .alignment import PARTS
from .site import Site

_NUDGE = 0.02
_NUDGE_S = 0.02
# How far one frame's setting is expected to stray from the camera's rule.
_STRAYING = np.array([0.002, 0.01, 0.01, 0.015, 0.002, 0.001, 0.001, 0.001])
_PIXELS_ALIKE = 6.0  # neighbours' errors are far from independent
_LAGS = FEATURES[:4]
_BOOM = ("east", "north", "second east", "second north")
_BODY = ("pitch", "smooth pitch", "height lag", "rise", "speed", "smooth speed")
_READS = {
    SWING: (*_LAGS, "slip"),
    BACK: ("one", "second seat", *_BOOM, "speed", "smooth speed", "pitch"),
    LEFT: ("one", "second seat", *_BOOM, "roll", "slow lag"),
    UP: ("one", "second seat", *_BODY),
    TILT: ("one", "second seat", *_BODY),
    LEAN: ("roll", "smooth roll", "slow lag"),
    ZOOM: ("one", "smooth speed"),
}
_OUTPUTS, _INPUTS = np.array([(output, FEATURES.index(name)) for output, names in _READS.items() for name in names]).T
_DAMPING = 1e4  # on a change of a weight, against the information of all the frames
_DELAY_DAMPING = 1e5
_FLOOR_SPREAD_M, _FLOOR_BEND_M = 0.08, 0.05
_FLOOR_LIMIT_M = 1.0
_STRETCH_M = 24
_SLIDE_SPREAD_M = 0.3
_CRAWL_M_PER_S = 2.0
_CHUNK = 4096


def _change(before: Views, after: Views) -> Floats:
    """(n, 7), in the camera's own axes, as alignment.py takes it."""
    moves = np.einsum("nij,nj->ni", before.rotations, after.eyes - before.eyes)
    turn = before.rotations @ after.rotations.transpose(0, 2, 1)
    turns = (turn - turn.transpose(0, 2, 1))[:, (2, 0, 1), (1, 2, 0)] / 2
    return np.c_[moves, turns, np.log(after.focals / before.focals)]


class Steadying:
    def __init__(self, filming: Filming, site: Site, camera: Camera) -> None:
        self._filming = filming
        self._site = site
        self._information = np.zeros((len(filming), PARTS, PARTS), np.float32)
        self._wishes = np.zeros((len(filming), PARTS))  # the information times the setting that the pixels asked for
        self._take(camera)
        views = self.shots.views()
        self._changes = np.zeros((len(filming), PARTS, PARTS), np.float32)  # from a setting's to a camera's
        self._changes[:, -1, -1] = 1
        for output in range(SHOT):
            nudged = self.shots._replace(shots=self.shots.shots + round(_NUDGE * ONE) * (np.arange(SHOT) == output))
            self._changes[:, :-1, output] = _change(views, nudged.views()) / _NUDGE
        earlier, later = (filming.shots(camera, filming.all, sign * _NUDGE_S).views() for sign in (-1, 1))
        self.slips = _change(earlier, later) / (2 * _NUDGE_S)
        stretches = np.c_[views.eyes[:, :2] // _STRETCH_M, np.round(views.rotations[:, 2, :2])]
        self._stretches = np.unique(stretches, axis=0, return_inverse=True)[1].ravel()

    def _take(self, camera: Camera) -> None:
        filming = self._filming
        self.shots: Shots = filming.shots(camera, filming.all)
        self.rivals = filming.bodies(filming.all, rival=True)
        self._settings = np.c_[self.shots.shots / ONE, filming.delays_s[filming.clip]]

    def heard(self, frame: int, matrix: Floats, gradient: Floats) -> Floats:
        """Keeps what `alignment.measure` gave. Returns the change of camera that this frame most likely has."""
        changes = self._changes[frame]
        information = changes.T @ matrix @ changes / _PIXELS_ALIKE
        slope = changes.T @ gradient / _PIXELS_ALIKE
        self._information[frame] = information
        self._wishes[frame] = self._information[frame] @ self._settings[frame] - slope
        return changes @ np.linalg.solve(information + np.diag(_STRAYING**-2), -slope)

    def _evidence(self, frames: Ints) -> tuple[Floats, Floats]:
        """Each frame's information and pull on its setting, less for one that strays far."""
        information = self._information[frames].astype(np.float64)
        pulls = self._wishes[frames] - np.einsum("nij,nj->ni", information, self._settings[frames])
        shrink = np.linalg.inv(np.eye(PARTS) + information * (0.25 * _STRAYING**2))
        information = shrink @ information
        pulls = np.einsum("nij,nj->ni", shrink, pulls)
        strays = np.einsum("nij,nj->ni", np.linalg.inv(information + np.diag(0.01 * _STRAYING**-2)), pulls)
        weights = 1 / np.sqrt(1 + np.einsum("ni,ni->n", strays, pulls) / (2 * PARTS))
        return information * weights[:, None, None], pulls * weights[:, None]

    def _fit_weights(self, frames: Ints) -> Camera:
        """The memory has taken on whatever error along the track was common to all who passed a place. So each
        stretch gets a slide of its own, and the delays are told by passing it at different speeds.
        """
        filming = self._filming
        count = len(_OUTPUTS)
        normal = np.diag(np.r_[np.full(count, _DAMPING), np.full(len(filming.clips), _DELAY_DAMPING)])
        pull = np.zeros(len(normal))
        slide_normal = np.full(self._stretches.max() + 1, _SLIDE_SPREAD_M**-2)
        slide_pull = np.zeros(len(slide_normal))
        shared = np.zeros((len(slide_normal), len(normal)))
        for chunk in np.split(frames, range(_CHUNK, len(frames), _CHUNK)):
            information, pulls = self._evidence(chunk)
            slopes = np.zeros((len(chunk), PARTS, len(normal)))
            slopes[:, _OUTPUTS, np.arange(count)] = self.shots.features[chunk][:, _INPUTS]
            slopes[np.arange(len(chunk)), -1, count + filming.clip[chunk]] = 1
            informed = information @ slopes
            normal += slopes.reshape(-1, len(normal)).T @ informed.reshape(-1, len(normal))
            pull += pulls.ravel() @ slopes.reshape(-1, len(normal))
            forward = self.slips[chunk, 2]
            s_per_m = forward / (forward**2 + _CRAWL_M_PER_S**2)
            np.add.at(slide_normal, self._stretches[chunk], information[:, -1, -1] * s_per_m**2)
            np.add.at(slide_pull, self._stretches[chunk], pulls[:, -1] * s_per_m)
            np.add.at(shared, self._stretches[chunk], informed[:, -1] * s_per_m[:, None])
        normal -= shared.T / slide_normal @ shared
        pull -= shared.T / slide_normal @ slide_pull
        step = np.linalg.solve(normal, pull)
        weights = self.shots.camera.weights.copy()
        weights[_OUTPUTS, _INPUTS] += np.rint(step[:count] * ONE).astype(np.int64)
        filming.delays_s = filming.delays_s + step[count:]
        return self.shots.camera._replace(weights=weights)

    def _fit_floor(self, frames: Ints) -> Camera:
        camera, grid, terrain = self.shots.camera, self._site.grid, self._site.terrain
        information, pulls = self._evidence(frames)
        response = np.r_[camera.weights[:, RISE] / ONE, 0]
        firmness = information @ response @ response
        used = np.pad(self._site.drawn, (0, 1))
        kept = np.flatnonzero(used)
        sampler = grid.sampler(self.shots.views().eyes[frames])[:, kept]
        bends = grid.differences(used, (1.0, -2.0, 1.0))[:, kept] / _FLOOR_BEND_M
        prior = bends.T @ bends + sparse.eye_array(len(kept)) / _FLOOR_SPREAD_M**2
        lifts = (camera.floor.heights - terrain.heights).ravel() / ONE
        wanted = pulls @ response + firmness * (sampler @ lifts[kept])
        lifts[kept] = spsolve(((sampler.T * firmness) @ sampler + prior).tocsc(), sampler.T @ wanted)
        stored = np.rint(lifts.clip(-_FLOOR_LIMIT_M, _FLOOR_LIMIT_M) * (ONE >> HEIGHT_BITS)).astype(np.int32)
        return camera._replace(
            floor=terrain._replace(heights=terrain.heights + (stored << HEIGHT_BITS).reshape(used.shape))
        )

    def refit(self, floor_too: bool) -> None:
        """The weights follow only what was heard since they were last fitted, and the floor all that ever was."""
        frames = np.flatnonzero(self._information[:, 0, 0])
        self._take(self._fit_weights(frames))
        if floor_too:
            self._take(self._fit_floor(frames))
        else:
            self._information[:] = 0
