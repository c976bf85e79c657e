"""Corners of the sky and of the far hills. A game may draw those through another lens, and then they turn too slowly.

In a bend they pass for scenery, and bend the path. On a straight they plainly never come nearer, so their shades
are learned there.
"""

import numpy as np

from ....system.fixed import Array, Ints
from .cameras import YAW, axes_of, road_planes
from .reel import CENTRE
from .shades import SHADES, shades_of
from .survey import NO_CORNER, Survey

_PATCH = 1.5 * np.mgrid[-2:3, -2:3].reshape(2, -1)
_FAR_NEARNESS = 1 / 500
_FAR_SHARE = 0.08  # of the corners that have a shade. It is low, since every treetop has the sky in its patch too.
_RARE_PIXELS = 20
_MOSTLY = 0.9  # of a patch
_BEND_PIXELS = 2.0
_SAME_LENS = 0.05


def _patches(survey: Survey) -> Ints:
    """(hosts, corners, pixels), as shades."""
    spots = np.rint((survey.pixels + CENTRE)[..., None] + _PATCH).clip(0, 2 * CENTRE[:, None]).astype(np.int16)
    colours = [survey.reel.picture(host)[at[:, 1], at[:, 0]] for host, at in zip(survey.hosts, spots, strict=True)]
    return shades_of(np.array(colours))


def _shown(survey: Survey, is_backdrop: Array) -> Array:
    """(hosts, corners). Only above the horizon, since in fog the road has the sky's shades."""
    roads = road_planes(survey.cameras, axes_of(survey.cameras))[survey.hosts]
    above = np.einsum("hci,hi->hc", survey.pixels / survey.focal, roads[:, :2]) + roads[:, 2:] < 0
    return above & (is_backdrop[_patches(survey)].mean(axis=2) >= _MOSTLY) & (survey.nearness >= 0)


def _turning_share(survey: Survey, corners: Array) -> float:
    """How far they move to the next frame in bends, over how far the camera's turn would move a star."""
    turns = survey.motions(axes_of(survey.cameras), survey.hosts, survey.targets[:, :1])[:, 0, :, :3]
    rays = np.dstack([survey.pixels / survey.focal, np.ones(corners.shape)]) @ turns.swapaxes(1, 2)
    across = survey.pixels[..., 0]
    expected = survey.focal * rays[..., 0] / rays[..., 2] - across
    sightings = survey.sightings[:, 0]
    usable = corners & (sightings[..., 2] > 0) & (abs(expected) > _BEND_PIXELS)
    return float(np.median((sightings[..., 0] - across)[usable] / expected[usable])) if usable.any() else 1.0


def false_backdrop(survey: Survey) -> Array:
    """bool (SHADES,). It has none if the backdrop turns as it should, since on a bare crest there is nothing else."""
    spins = abs(np.gradient(survey.reel.smoothed(survey.cameras[:, YAW], 3)))[survey.hosts]
    measured = survey.followed() & (spins <= np.median(spins))[:, None]
    patches = _patches(survey)
    seen = np.bincount(patches[measured].ravel(), minlength=SHADES)
    far = np.bincount(patches[measured & (survey.nearness < _FAR_NEARNESS)].ravel(), minlength=SHADES)
    is_backdrop = far > _FAR_SHARE * (seen + _RARE_PIXELS)
    return is_backdrop & (abs(_turning_share(survey, _shown(survey, is_backdrop)) - 1) > _SAME_LENS)


def forget_backdrop(survey: Survey, is_backdrop: Array) -> None:
    survey.nearness[_shown(survey, is_backdrop)] = NO_CORNER
