"""The ground's heights, from where the cars' wheels have been."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from ...system.errors import MultiverseError
from ...system.fixed import ONE, Array, Floats
from ...worlds.learned.terrain import CELL, HEIGHT_BITS, MOST_CELLS
from .drives import Drive

CELL_M = CELL / ONE
_MARGIN_M = 40
_BAND_CELLS = 10  # heights are fitted this far beyond the wheels, and level from there on
_WHEELS_M = ((1.3, 0.8), (1.3, -0.8), (-1.3, 0.8), (-1.3, -0.8), (0.0, 0.0))  # ahead of the logged point, and left
_SAMPLE_EVERY_M = 1.0
_MOST_SAMPLES = 150_000
_STIFFNESS = 0.3
_LEVELLING = 0.02
_AIRBORNE_M = 0.03  # a sample that is this far from the fit counts half


class Grid(NamedTuple):
    """The terrain's corners, in metres."""

    west: float
    south: float
    rows: int
    columns: int

    def cells(self, places: Floats) -> tuple[Array, Array]:
        """The rows and columns of the cells that hold these places, or of the nearest ones."""
        rows = np.clip((places[..., 1] - self.south) // CELL_M, 0, self.rows - 2)
        columns = np.clip((places[..., 0] - self.west) // CELL_M, 0, self.columns - 2)
        return rows.astype(int), columns.astype(int)

    def sampler(self, places: Floats) -> sparse.csr_array:
        """Times a flattened grid, it gives the values at these (n, 2) places."""
        rows, columns = self.cells(places)
        across = np.clip((places[:, 0] - self.west) / CELL_M - columns, 0, 1)
        up = np.clip((places[:, 1] - self.south) / CELL_M - rows, 0, 1)
        weights = np.stack([(1 - across) * (1 - up), across * (1 - up), (1 - across) * up, across * up], 1)
        corners = (rows * self.columns + columns)[:, None] + (0, 1, self.columns, self.columns + 1)
        starts = np.arange(0, weights.size + 1, 4)
        return sparse.csr_array((weights.ravel(), corners.ravel(), starts), (len(places), self.rows * self.columns))

    def differences(self, used: Array, taps: Sequence[float]) -> sparse.csr_array:
        """A row for each run of used corners, eastward or northward, that weighs them by these taps."""
        numbers = np.where(used, np.arange(used.size).reshape(used.shape), -1)
        windows = [np.lib.stride_tricks.sliding_window_view(numbers, len(taps), axis) for axis in (0, 1)]
        runs = np.concatenate([window[window.min(-1) >= 0] for window in windows])
        starts = np.arange(0, runs.size + 1, len(taps))
        return sparse.csr_array((np.tile(taps, len(runs)), runs.ravel(), starts), (len(runs), used.size))


def rotations(poses: Floats) -> Floats:
    """(..., 3, 3): each car's forward, left and up, as columns."""
    cos_yaw, cos_pitch, cos_roll = np.moveaxis(np.cos(poses[..., 3:]), -1, 0)
    sin_yaw, sin_pitch, sin_roll = np.moveaxis(np.sin(poses[..., 3:]), -1, 0)
    forward = np.stack([cos_yaw * cos_pitch, sin_yaw * cos_pitch, sin_pitch], -1)
    level_left = np.stack([-sin_yaw, cos_yaw, np.zeros_like(cos_yaw)], -1)
    level_up = np.stack([-cos_yaw * sin_pitch, -sin_yaw * sin_pitch, cos_pitch], -1)
    left = level_left * cos_roll[..., None] + level_up * sin_roll[..., None]
    up = level_up * cos_roll[..., None] - level_left * sin_roll[..., None]
    return np.stack([forward, left, up], -1)


def wheel_places(drives: Sequence[Drive]) -> Floats:
    """(n, 3), evenly along the way, so that a parked car counts once."""
    samples = []
    for drive in drives:
        travelled = np.r_[0, np.linalg.norm(np.diff(drive.poses[:, :2], axis=0), axis=1).cumsum()]
        samples.append(drive.poses_at(np.interp(np.arange(0, travelled[-1], _SAMPLE_EVERY_M), travelled, drive.times)))
    poses = np.concatenate(samples)
    poses = poses[:: len(poses) // _MOST_SAMPLES + 1]
    offsets = np.einsum("nij,wj->nwi", rotations(poses)[..., :2], _WHEELS_M)
    return (poses[:, None, :3] + offsets).reshape(-1, 3)


def grid_of(tensors: dict[str, Array]) -> Grid:
    west, south, _ = (tensors["terrain.corner"] / ONE).tolist()
    return Grid(west, south, *tensors["terrain.heights"].shape)


def _grid_around(places: Floats) -> Grid:
    west, south = np.floor(places[:, :2].min(0) - _MARGIN_M)
    columns, rows = ((places[:, :2].max(0) + _MARGIN_M - (west, south)) // CELL_M).astype(int).tolist()
    if max(rows, columns) > MOST_CELLS:
        raise MultiverseError(
            f"the logs' positions are {max(rows, columns) * CELL_M:,.0f} m across, and a world may be "
            f"{MOST_CELLS * CELL_M:,.0f} m; check their unit, and that all are of one track"
        )
    return Grid(west, south, rows, columns)


def fit_terrain(drives: Sequence[Drive]) -> dict[str, Array]:
    """A thin plate through the wheels, which discounts those in the air."""
    wheels = wheel_places(drives)
    grid = _grid_around(wheels)
    base = np.round(np.median(wheels[:, 2]))
    touched = np.zeros((grid.rows, grid.columns), bool)
    touched[grid.cells(wheels)] = True
    used = ndimage.distance_transform_edt(~touched) <= _BAND_CELLS
    kept = np.flatnonzero(used)
    sampler = grid.sampler(wheels)[:, kept]
    bends = grid.differences(used, (1.0, -2.0, 1.0))[:, kept]
    slopes = grid.differences(used, (1.0, -1.0))[:, kept]
    smoothness = _STIFFNESS * bends.T @ bends + _LEVELLING * slopes.T @ slopes
    weights = np.ones(len(wheels))
    for _ in range(2):
        weighted = sampler.T * weights
        fitted = spsolve((weighted @ sampler + smoothness).tocsc(), weighted @ (wheels[:, 2] - base))
        weights = 1 / (1 + ((sampler @ fitted + base - wheels[:, 2]) / _AIRBORNE_M) ** 2)
    heights = np.zeros(used.shape)
    heights[used] = fitted
    nearest = ndimage.distance_transform_edt(~used, return_distances=False, return_indices=True)
    heights = np.where(used, heights, np.round(heights[tuple(nearest)]))  # whole metres pack well
    return {
        "terrain.corner": (np.array([grid.west, grid.south, base]) * ONE).astype(np.int64),
        "terrain.heights": np.rint(heights * (ONE >> HEIGHT_BITS)).astype(np.int32),
    }
