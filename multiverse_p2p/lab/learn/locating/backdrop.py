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


def _patches(survey: Survey) -> Ints:
    """(hosts, corners, pixels), as shades."""
    spots = np.rint((survey.pixels + CENTRE)[..., None] + _PATCH).clip(0, 2 * CENTRE[:, None]).astype(np.int16)
    colours = [survey.reel.picture(host)[at[:, 1], at[:, 0]] for host, at in zip(survey.hosts, spots, strict=True)]
    return shades_of(np.array(colours))


def backdrop_shades(survey: Survey) -> Array:
    """bool (SHADES,)."""
    spins = abs(np.gradient(survey.reel.smoothed(survey.cameras[:, YAW], 3)))[survey.hosts]
    measured = survey.followed() & (spins <= np.median(spins))[:, None]
    patches = _patches(survey)
    seen = np.bincount(patches[measured].ravel(), minlength=SHADES)
    far = np.bincount(patches[measured & (survey.nearness < _FAR_NEARNESS)].ravel(), minlength=SHADES)
    return far > _FAR_SHARE * (seen + _RARE_PIXELS)


def forget_backdrop(survey: Survey, is_backdrop: Array) -> None:
    """Only above the horizon, since in fog the road has the sky's shades."""
    roads = road_planes(survey.cameras, axes_of(survey.cameras))[survey.hosts]
    above = np.einsum("hci,hi->hc", survey.pixels / survey.focal, roads[:, :2]) + roads[:, 2:] < 0
    survey.nearness[above & (is_backdrop[_patches(survey)].mean(axis=2) >= _MOSTLY)] = NO_CORNER
