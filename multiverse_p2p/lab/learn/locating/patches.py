"""Where a corner's patch is in another frame (Lucas and Kanade 1981), once it is warped as that frame would see it."""

import numpy as np

from ....system.fixed import Array, Floats
from ....system.inlining import f32, i32
from ....system.jit import loose_kernel

# A sighting: its pixel, and the square root of its information, as an upper triangle. That is 0 if there is none.
SIGHTING = 5
_SIDE = 8
_RIM = _SIDE + 2
_ON_THE_ROAD = 0.25  # a corner this near to the road's depth lies flat; any other faces the camera
_LEAST_CORRELATION = 0.75
_STEPS = 6
_LEAST_MISS = 0.1  # pixels
_LEAST_NOISE = 2.0
_NOISE_ALIKE = 6.0  # neighbours' errors are far from independent


@loose_kernel
def _warped(image: Array, x: float, y: float, warp: Floats, patch: Array) -> None:
    rows, columns = image.shape
    for down in range(_RIM):
        for right in range(_RIM):
            u = right - (_RIM - 1) / 2
            v = down - (_RIM - 1) / 2
            across = f32(min(max(x + warp[0, 0] * u + warp[0, 1] * v, 0.0), columns - 1.001))
            along = f32(min(max(y + warp[1, 0] * u + warp[1, 1] * v, 0.0), rows - 1.001))
            column = np.uint32(across)
            row = np.uint32(along)
            across -= f32(column)
            upper = image[row, column] + across * (image[row, column + 1] - image[row, column])
            lower = image[row + 1, column] + across * (image[row + 1, column + 1] - image[row + 1, column])
            patch[down, right] = upper + (along - f32(row)) * (lower - upper)


@loose_kernel
def _slid(image: Array, patch: Array, x: float, y: float, damping: float, found: Array) -> bool:
    """Slides the patch from x and y to where it fits, and fills in that sighting. False if it is unlike the image."""
    count = f32(_SIDE * _SIDE)
    mean = mean_right = mean_down = wide = skew = tall = power = own_right = own_down = f32(0)
    for row in range(_SIDE):
        for column in range(_SIDE):
            value = patch[row + 1, column + 1] - patch[_RIM // 2, _RIM // 2]
            right = f32(0.5) * (patch[row + 1, column + 2] - patch[row + 1, column])
            down = f32(0.5) * (patch[row + 2, column + 1] - patch[row, column + 1])
            mean += value / count
            mean_right += right / count
            mean_down += down / count
            wide += right * right
            skew += right * down
            tall += down * down
            power += value * value
    wide -= count * mean_right * mean_right
    skew -= count * mean_right * mean_down
    tall -= count * mean_down * mean_down
    power -= count * mean * mean
    brake = 1 + damping * (wide + tall)
    determinant = (wide + brake) * (tall + brake) - skew * skew
    misfit = f32(0)
    for _ in range(_STEPS):
        west = x - (_SIDE - 1) / 2
        north = y - (_SIDE - 1) / 2
        if not (0 <= west < image.shape[1] - _SIDE and 0 <= north < image.shape[0] - _SIDE):
            return False
        left = np.uint32(west)
        top = np.uint32(north)
        across = f32(west - left)
        along = f32(north - top)
        total = own_right = own_down = misfit = f32(0)
        for row in range(_SIDE):
            for column in range(_SIDE):
                here = top + np.uint32(row), left + np.uint32(column)
                upper = image[here] + across * (image[here[0], here[1] + 1] - image[here])
                lower = image[here[0] + 1, here[1]] + across * (
                    image[here[0] + 1, here[1] + 1] - image[here[0] + 1, here[1]]
                )
                error = upper + along * (lower - upper) - patch[row + 1, column + 1]
                total += error
                misfit += error * error
                own_right += error * f32(0.5) * (patch[row + 1, column + 2] - patch[row + 1, column])
                own_down += error * f32(0.5) * (patch[row + 2, column + 1] - patch[row, column + 1])
        misfit -= total * total / count
        own_right -= total * mean_right
        own_down -= total * mean_down
        step_right = ((tall + brake) * own_right - skew * own_down) / determinant
        step_down = ((wide + brake) * own_down - skew * own_right) / determinant
        x -= step_right
        y -= step_down
        if step_right * step_right + step_down * step_down < damping:
            break
    noise = (_NOISE_ALIKE * misfit / count + _LEAST_NOISE) / (wide * tall - skew * skew + 1e-3)
    loose_right = noise * tall + _LEAST_MISS**2
    loose_down = noise * wide + _LEAST_MISS**2
    shared = -noise * skew
    firm = np.sqrt(loose_down / max(loose_right * loose_down - shared * shared, 1e-9))
    found[0] = x
    found[1] = y
    found[2] = firm
    found[3] = -firm * shared / loose_down
    found[4] = 1 / np.sqrt(loose_down)
    return misfit + 1 < 2 * (1 - _LEAST_CORRELATION) * power


@loose_kernel
def sight(
    host: tuple[Array, ...],
    target: tuple[Array, ...],
    scenery: Array,
    pixels: Floats,
    nearness: Floats,
    road: Floats,
    motion: Floats,
    focal: float,
    coarsest: int,
    sightings: Array,
) -> None:
    """`host` and `target` are pyramids. `motion` is (3, 4): it takes a host's ray and its nearness to the target's."""
    patch = np.empty((_RIM, _RIM), np.float32)
    warp = np.empty((2, 2))
    found = np.empty(SIGHTING)
    rows, columns = scenery.shape
    middle_x = (columns - 1) / 2
    middle_y = (rows - 1) / 2
    for corner in range(len(pixels)):
        u = pixels[corner, 0] / focal
        v = pixels[corner, 1] / focal
        near = nearness[corner]
        depth = motion[2, 0] * u + motion[2, 1] * v + motion[2, 2] + motion[2, 3] * near
        if near < 0 or depth < 0.2:
            continue
        seen_u = (motion[0, 0] * u + motion[0, 1] * v + motion[0, 2] + motion[0, 3] * near) / depth
        seen_v = (motion[1, 0] * u + motion[1, 1] * v + motion[1, 2] + motion[1, 3] * near) / depth
        x = expected_x = focal * seen_u + middle_x
        y = expected_y = focal * seen_v + middle_y
        if not (0 <= x < columns - 1 and 0 <= y < rows - 1 and scenery[i32(y), i32(x)]):
            continue
        road_near = road[0] * u + road[1] * v + road[2]
        flat = abs(near - road_near) < _ON_THE_ROAD * road_near
        for side in range(2):  # the adjugate of the warp from the host to the target
            sign = (1 - 2 * side) / depth
            tilt = flat * road[1 - side]
            warp[side, 0] = sign * (motion[1, 1 - side] + motion[1, 3] * tilt)
            warp[side, 0] -= sign * seen_v * (motion[2, 1 - side] + motion[2, 3] * tilt)
            warp[side, 1] = sign * seen_u * (motion[2, 1 - side] + motion[2, 3] * tilt)
            warp[side, 1] -= sign * (motion[0, 1 - side] + motion[0, 3] * tilt)
        area = warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0]
        if not 0.2 < area < 5:
            continue
        for side in range(2):
            warp[side, 0] /= area
            warp[side, 1] /= area
        alike = False
        for level in range(coarsest, -1, -1):
            size = 1 << level
            _warped(
                host[level], (pixels[corner, 0] + middle_x) / size, (pixels[corner, 1] + middle_y) / size, warp, patch
            )
            alike = _slid(target[level], patch, x / size, y / size, 0.03 if level else 0.003, found)
            if alike:
                x = found[0] * size
                y = found[1] * size
        strayed = (x - expected_x) ** 2 + (y - expected_y) ** 2 > (3 << coarsest) ** 2
        if alike and not strayed and 0 <= x < columns - 1 and 0 <= y < rows - 1 and scenery[i32(y), i32(x)]:
            sightings[corner, 0] = x - middle_x
            sightings[corner, 1] = y - middle_y
            for part in range(2, SIGHTING):
                sightings[corner, part] = found[part]
