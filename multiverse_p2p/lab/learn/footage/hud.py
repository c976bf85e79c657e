"""Where a HUD covers the picture: it has edges that stay on the same pixels while the scene goes by."""

import cv2
import numpy as np
from scipy import ndimage

from ....system.fixed import Array, Bytes
from .video import SIZE

_CLEAR_EDGE = 24  # levels in two pixels
_LEAST_LOOKS = 20
# Shares of the time for which an edge stays. The strokes of changing digits stay for a part of it.
_PINNED = 0.75
_LINGERING = 0.45
_LEAST_PINNED_PIXELS = 4
_JOINED = np.ones((5, 9), bool)  # letters this near each other are one word
_MARGIN = 2  # pixels, for the blur of compression
# The player's car stays too. This is where a chase camera puts it, as shares of the rows and the columns.
_CAR_ROWS = (0.33, 0.93)
_CAR_COLUMNS = (0.25, 0.75)


class HudFinder:
    def __init__(self) -> None:
        self._edges = np.zeros((2, *SIZE, 3), np.float32)  # summed with their signs: across, and down
        self._looks = 0

    def add(self, picture: Bytes) -> None:
        for total, (across, down) in zip(self._edges, ((1, 0), (0, 1)), strict=True):
            total += cv2.Sobel(picture, cv2.CV_32F, across, down, ksize=1).clip(-_CLEAR_EDGE, _CLEAR_EDGE)
        self._looks += 1

    def mask(self) -> Array:
        hud = np.zeros(SIZE, np.uint8)
        if self._looks < _LEAST_LOOKS:
            return hud.astype(bool)
        staying = abs(self._edges).max(axis=3) / (_CLEAR_EDGE * self._looks)
        # The horizon stays as the camera turns, so a level edge is no proof.
        pinned = staying[0] > _PINNED
        lingering = (staying[0] > _LINGERING) | (staying[1] > _PINNED)
        labels, count = ndimage.label(ndimage.binary_dilation(lingering, _JOINED))
        for label in range(1, count + 1):
            part = lingering & (labels == label)
            rows, columns = np.nonzero(part)
            if (part & pinned).sum() >= _LEAST_PINNED_PIXELS and not _is_the_car(rows, columns):
                outline = cv2.convexHull(np.stack([columns, rows], axis=1).astype(np.int32))
                cv2.fillConvexPoly(hud, outline, 1)
        return ndimage.binary_dilation(hud, np.ones((3, 3)), iterations=_MARGIN)


def _is_the_car(rows: Array, columns: Array) -> bool:
    row, column = rows.mean() / SIZE[0], columns.mean() / SIZE[1]
    return _CAR_ROWS[0] < row < _CAR_ROWS[1] and _CAR_COLUMNS[0] < column < _CAR_COLUMNS[1]
