"""The player's car: a chase camera holds it still, so its edges outlast the scenery's in the median picture."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from ....system.fixed import Array, Bytes
from ..footage.clips import Decoded
from ..footage.video import SIZE

_LOOKS = 200
_CLEAR_EDGE = 12  # levels in two pixels
_BOLDEST_SHARE = 0.2
_JOINED = np.ones((7, 11), bool)
_WHERE = np.s_[SIZE[0] * 3 // 10 :, SIZE[1] // 6 : -SIZE[1] // 6]  # a chase camera keeps it within this
_MIDDLE = np.s_[SIZE[0] * 4 // 10 :, SIZE[1] // 2 - 24 : SIZE[1] // 2 + 24]
_LEAST_WIDTH = 12  # pixels
_SWAY = 0.1  # of its width
_LEAST_SWAY = 6
_SEARCH = 20
_SIZES = (1, 0.8, 0.64)  # a camera may fall back at speed


class OwnCar(NamedTuple):
    rows: slice
    columns: slice
    looks: Bytes  # the median picture's part there
    covered: Array  # bool (192, 256): wherever it may sway to

    def likeness(self, picture: Bytes) -> float:
        """The best correlation with its looks, near its usual place and size."""
        rows, columns = (slice(max(span.start - _SEARCH, 0), span.stop + _SEARCH) for span in (self.rows, self.columns))
        shrink = min(_LEAST_WIDTH * 2 / self.looks.shape[1], 0.5)
        around = _shrunk(picture[rows, columns], shrink)
        matches = (
            cv2.matchTemplate(around, _shrunk(self.looks, shrink * size), cv2.TM_CCOEFF_NORMED) for size in _SIZES
        )
        return float(max(match.max() for match in matches))


def _shrunk(picture: Array, share: float) -> Array:
    return cv2.resize(picture, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)


def find_own_car(video: Decoded) -> OwnCar | None:
    chosen = np.linspace(0, len(video.times) - 1, _LOOKS).astype(int)
    median = np.median([video.read(index) for index in chosen.tolist()], axis=0).astype(np.uint8)
    # The horizon stays too, so a level edge is no proof.
    slopes = abs(cv2.Sobel(cv2.blur(median, (1, 5)), cv2.CV_32F, 1, 0, ksize=1)).max(axis=2)
    edges = np.zeros(SIZE, bool)
    edges[_WHERE] = ((slopes > max(_CLEAR_EDGE, _BOLDEST_SHARE * slopes[_MIDDLE].max())) & ~video.hud)[_WHERE]
    labels, _ = ndimage.label(ndimage.binary_dilation(edges, _JOINED))
    rows, columns = np.nonzero(edges & np.isin(labels, labels[_MIDDLE]))
    if not len(rows) or min(np.ptp(columns), 2 * np.ptp(rows)) < _LEAST_WIDTH:
        return None
    outline = np.zeros(SIZE, np.uint8)
    cv2.fillConvexPoly(outline, cv2.convexHull(np.stack([columns, rows], axis=1).astype(np.int32)), 1)
    sway = max(round(_SWAY * np.ptp(columns)), _LEAST_SWAY)
    covered = cv2.dilate(outline, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * sway + 1, 2 * _LEAST_SWAY + 1)))
    box = slice(int(rows.min()), int(rows.max()) + 1), slice(int(columns.min()), int(columns.max()) + 1)
    return OwnCar(*box, median[box], covered.astype(bool))
