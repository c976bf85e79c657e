"""The inner loops of the bundle adjustment (Triggs and others 2000), with each corner's nearness eliminated.

A host's own unknowns are a move and a turn for each of its targets, in that target's axes, then its road's plane,
and the logarithm of the focal length. A last column carries the misses, so that one matrix holds the gradient too.
"""

import numpy as np

from ....system.fixed import Array, Floats, Ints
from ....system.jit import loose_kernel

MOTION = 6
SHARED = 5  # the plane, the focal length and the misses
_FITTING = 3.0  # standard deviations
_NEAREST = 0.8  # all of these are inverse metres
_FARTHEST_ROAD = 0.04
_ROAD_ROUGHNESS = 0.002
_NEARNESS_DAMPING = 100.0
_ROUNDS = 3  # all but the last only settle the nearness


@loose_kernel
def accumulate(
    pixels: Floats,
    nearness: Floats,
    sightings: Array,
    motions: Floats,
    road: Floats,
    focal: float,
    tolerance: float,
    matrix: Floats,
    couplings: Floats,
    fits: Array,
) -> None:
    """For one host. Its normal equations are the upper triangle of `matrix`, less `couplings.T @ couplings`.

    It also moves each nearness to its best, and marks in `fits` the sightings that agree with it.
    """
    size = len(matrix)
    slopes = np.empty(MOTION + 2)
    columns = np.empty(MOTION + 2, np.uint64)
    columns[MOTION] = size - 2
    columns[MOTION + 1] = size - 1
    for corner in range(len(pixels)):
        if nearness[corner] < 0:
            continue
        u = pixels[corner, 0] / focal
        v = pixels[corner, 1] / focal
        road_near = road[0] * u + road[1] * v + road[2]
        for rounds_left in range(_ROUNDS - 1, -1, -1):
            near = nearness[corner]
            firmness = _NEARNESS_DAMPING
            pull = 0.0
            sighted = False
            for target in range(len(motions)):
                if sightings[target, corner, 2] == 0:
                    continue
                far_x = motions[target, 0, 0] * u + motions[target, 0, 1] * v
                far_y = motions[target, 1, 0] * u + motions[target, 1, 1] * v
                far_z = motions[target, 2, 0] * u + motions[target, 2, 1] * v
                depth = far_z + motions[target, 2, 2] + near * motions[target, 2, 3]
                if depth < 0.1:
                    continue
                sighted = True
                x = (far_x + motions[target, 0, 2] + near * motions[target, 0, 3]) / depth
                y = (far_y + motions[target, 1, 2] + near * motions[target, 1, 3]) / depth
                miss_x = focal * x - sightings[target, corner, 0]
                miss_y = focal * y - sightings[target, corner, 1]
                square = (sightings[target, corner, 2] * miss_x + sightings[target, corner, 3] * miss_y) ** 2
                square += (sightings[target, corner, 4] * miss_y) ** 2
                weight = 1 / (1 + square / tolerance**2)
                fits[target, corner] = square < _FITTING**2
                for row in range(2):
                    by_x = sightings[target, corner, 2] * (1 - row)
                    by_y = sightings[target, corner, 3 + row]
                    miss = by_x * miss_x + by_y * miss_y
                    right = focal * by_x / depth
                    down = focal * by_y / depth
                    forward = -(right * x + down * y)
                    by_near = right * motions[target, 0, 3] + down * motions[target, 1, 3]
                    by_near += forward * motions[target, 2, 3]
                    firmness += weight * by_near * by_near
                    pull += weight * by_near * miss
                    if rounds_left:
                        continue
                    slopes[0] = near * right
                    slopes[1] = near * down
                    slopes[2] = near * forward
                    slopes[3] = depth * (y * forward - down)
                    slopes[4] = depth * (right - x * forward)
                    slopes[5] = depth * (x * down - y * right)
                    slopes[MOTION] = -forward * (depth + far_z) - right * far_x - down * far_y
                    slopes[MOTION + 1] = miss
                    for part in range(MOTION):
                        columns[part] = MOTION * target + part
                    for part in range(MOTION + 2):
                        weighted = weight * slopes[part]
                        couplings[corner, columns[part]] += weighted * by_near
                        for other in range(part, MOTION + 2):
                            matrix[columns[part], columns[other]] += weighted * slopes[other]
            if sighted and road_near > _FARTHEST_ROAD:  # it is probably on the road
                miss = near - road_near
                weight = 1 / ((_ROAD_ROUGHNESS * tolerance) ** 2 + miss * miss)
                firmness += weight
                pull += weight * miss
                if not rounds_left:
                    shared = (-u, -v, -1.0, road_near - road[2], miss)
                    for part in range(SHARED):
                        couplings[corner, size - SHARED + part] += weight * shared[part]
                        for other in range(part, SHARED):
                            matrix[size - SHARED + part, size - SHARED + other] += weight * shared[part] * shared[other]
            if rounds_left:
                nearness[corner] = min(max(near - pull / firmness, 0.0), _NEAREST)
            else:
                share = 1 / np.sqrt(firmness)
                for column in range(size):
                    couplings[corner, column] *= share


@loose_kernel
def scatter(blocks: Floats, unknowns: Ints, shares: Floats, band: Floats, border: Floats) -> None:
    """Adds normal equations to a band, kept as (unknown, distance below the diagonal), and to its last two columns.

    Each of a block's rows, but its last two, is shared between two of the band's unknowns.
    """
    size = unknowns.shape[1]
    for block in range(len(blocks)):
        for row in range(size):
            for side in range(2):
                share = shares[block, row, side]
                if share == 0 or blocks[block, row, row] == 0:
                    continue
                unknown = unknowns[block, row, side]
                for last in range(2):
                    border[unknown, last] += share * blocks[block, row, size + last]
                for column in range(size):
                    for other_side in range(2):
                        below = unknowns[block, column, other_side] - unknown
                        if 0 <= below < band.shape[1]:
                            band[unknown, below] += (
                                share * shares[block, column, other_side] * blocks[block, row, column]
                            )
