"""What one frame's pixels say about its camera (Lucas and Kanade 1981), and the loss's gradient with that allowed for.

A small change of camera has seven parts in its own axes: a move, a turn and a zoom. An eighth is a slip in time, which
moves the player's car with the camera, and so shifts every pixel but the car's.
"""

import numpy as np

from ....system.fixed import Array, Floats
from ....system.inlining import f32
from ....system.jit import loose_kernel
from .splats import INVERSE_DEPTH, OWN_CAR

PARTS = 8
_KNEE = 0.1  # errors beyond this, such as smoke or a car with no log, pull no harder
_STRIDE = 3
_SKY = 1 / 600  # inverse metres
_MOST_SHIFT = 1.0  # pixels, beyond which the picture's slope says little


@loose_kernel
def _flow(change: Floats, x: float, y: float, inverse_depth: float) -> tuple[float, float]:
    """How a point moves on the screen, in focal lengths."""
    outward = change[2] * inverse_depth + change[3] * y - change[4] * x + change[6]
    right = x * outward - change[0] * inverse_depth - change[4] + change[5] * y
    down = y * outward - change[1] * inverse_depth + change[3] - change[5] * x
    return right, down


@loose_kernel
def _slopes(picture: Array, row: int, column: int, channel: int) -> tuple[float, float]:
    right = picture[row, column + 1, channel] - picture[row, column - 1, channel]
    down = picture[row + 1, column, channel] - picture[row - 1, column, channel]
    return f32(0.5) * right, f32(0.5) * down


@loose_kernel
def measure(picture: Array, truth: Array, hud: Array, focal: float, slip: Floats, first: int) -> tuple[Floats, Floats]:
    """Gauss and Newton's matrix and gradient, over the errors' variance. `slip` is the change in a second."""
    rows, columns = hud.shape
    matrix = np.zeros((PARTS, PARTS))
    gradient = np.zeros(PARTS)
    flows = np.empty((2, PARTS))
    basis = np.eye(PARTS - 1)
    squares = 1e-3
    count = 1
    for row in range(1 + first % _STRIDE, rows - 1, _STRIDE):
        for column in range(1 + (first // _STRIDE + row // _STRIDE) % _STRIDE, columns - 1, _STRIDE):
            inverse_depth = picture[row, column, INVERSE_DEPTH]
            if hud[row, column] or inverse_depth < _SKY:
                continue
            wide = skew = tall = by_right = by_down = 0.0
            for channel in range(3):
                error = picture[row, column, channel] - truth[row, column, channel]
                weight = _KNEE / np.sqrt(error * error + _KNEE * _KNEE)
                right, down = _slopes(picture, row, column, channel)
                wide += weight * right * right
                skew += weight * right * down
                tall += weight * down * down
                by_right -= weight * error * right
                by_down -= weight * error * down
                squares += weight * error * error
            count += 3
            if wide + tall < 1e-4:
                continue
            x = (column + 0.5 - columns / 2) / focal
            y = (row + 0.5 - rows / 2) / focal
            for part in range(PARTS - 1):
                flows[0, part], flows[1, part] = _flow(basis[part], x, y, inverse_depth)
            slipped = _flow(slip, x, y, inverse_depth)
            for side in range(2):
                flows[side, PARTS - 1] = slipped[side] * (1 - picture[row, column, OWN_CAR])
            for part in range(PARTS):
                gradient[part] += by_right * flows[0, part] + by_down * flows[1, part]
                right = wide * flows[0, part] + skew * flows[1, part]
                down = skew * flows[0, part] + tall * flows[1, part]
                for other in range(PARTS):
                    matrix[part, other] += right * flows[0, other] + down * flows[1, other]
    return matrix * (focal * focal * count / squares), gradient * (focal * count / squares)


@loose_kernel
def pull_of(picture: Array, truth: Array, hud: Array, focal: float, change: Floats, slip: Floats, pull: Array) -> float:
    """Fills in the gradient, as if the camera had made this change. Gives the mean square error without that."""
    rows, columns = hud.shape
    squares = 0.0
    for row in range(rows):
        y = (row + 0.5 - rows / 2) / focal
        for column in range(columns):
            x = (column + 0.5 - columns / 2) / focal
            inverse_depth = picture[row, column, INVERSE_DEPTH]
            moved = _flow(change, x, y, inverse_depth)
            slipped = _flow(slip, x, y, inverse_depth)
            seconds = change[PARTS - 1] * (1 - picture[row, column, OWN_CAR])
            to_right = min(max((moved[0] + seconds * slipped[0]) * focal, -_MOST_SHIFT), _MOST_SHIFT)
            to_down = min(max((moved[1] + seconds * slipped[1]) * focal, -_MOST_SHIFT), _MOST_SHIFT)
            shifts = 0 < row < rows - 1 and 0 < column < columns - 1 and inverse_depth >= _SKY
            for channel in range(3):
                error = f32(0) if hud[row, column] else picture[row, column, channel] - truth[row, column, channel]
                squares += error * error
                if shifts and not hud[row, column]:
                    right, down = _slopes(picture, row, column, channel)
                    error -= right * f32(to_right) + down * f32(to_down)
                pull[row, column, channel] = error / np.sqrt(error * error + f32(_KNEE * _KNEE))
    return squares / pull.size
