"""Where the footage is thin or the picture poor: as a map, and as advice."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...system.fixed import ONE, Array, Bytes, Floats
from .filming import Filming
from .scores import FrameScore, decibels

_STRETCH_M = 100
_FEW_PASSES = 6
_POOR_DB = 2.0  # below the whole lap's score
_LEAST_SCORED = 4
_MOST_NAMED = 3
_MAP_PIXELS = 900
_MARGIN_PIXELS = 50
_SCALE_DB = (20.0, 30.0)  # red and green
_INK = (40, 40, 40)


class Coverage:
    def __init__(self, centre_line: Floats, filming: Filming, scores: Sequence[FrameScore]) -> None:
        self._line = centre_line
        self._along_m = np.r_[0, np.linalg.norm(np.diff(centre_line, axis=0), axis=1).cumsum()]
        self._places = filming.bodies(filming.all)[:, :2] / ONE
        self._scored = np.array([score.frame for score in scores])
        self._errors = np.array([score.error for score in scores])
        self._stretches = (self._along_m[KDTree(centre_line).query(self._places)[1]] // _STRETCH_M).astype(int)
        entered = np.diff(self._stretches, prepend=-1) != 0
        self._passes = np.bincount(self._stretches[entered], minlength=int(self._along_m[-1] // _STRETCH_M) + 1)

    def _named(self, stretches: Array) -> str:
        starts = sorted(_STRETCH_M * stretch for stretch in stretches[:_MOST_NAMED].tolist())
        return ", ".join(f"{start} to {min(start + _STRETCH_M, self._along_m[-1]):.0f} m" for start in starts)

    def advice(self) -> list[str]:
        lines = []
        thin = np.argsort(self._passes, kind="stable")[: (self._passes < _FEW_PASSES).sum()]
        if len(thin) > len(self._passes) / 2:
            lines.append(f"Film more laps, on other lines: most of the track was passed under {_FEW_PASSES} times.")
        elif len(thin):
            lines.append(f"Film more passes at {self._named(thin)} after the start line.")
        counts = np.bincount(self._stretches[self._scored])
        means = np.bincount(self._stretches[self._scored], self._errors) / np.maximum(counts, 1)
        poor = (counts >= _LEAST_SCORED) & (means > self._errors.mean() * 10 ** (_POOR_DB / 10))
        if poor.any():
            worst = np.argsort(-means * poor)[: poor.sum()]
            lines.append(f"The picture is poorest at {self._named(worst)} after the start line; film more there.")
        return lines

    def picture(self) -> Bytes:
        """(rows, columns, RGB), with north up."""
        south_west = self._places.min(0)
        scale = (_MAP_PIXELS - 2 * _MARGIN_PIXELS) / np.ptp(self._places, axis=0).max()
        columns, rows = (np.ptp(self._places, axis=0) * scale + 2 * _MARGIN_PIXELS).astype(int).tolist()

        def pixels(places: Floats) -> Array:
            east, north = ((places - south_west) * scale + _MARGIN_PIXELS).T
            return np.c_[east, rows - north].astype(np.int32)

        visits = np.zeros((rows + 1, max(columns, _MAP_PIXELS * 3 // 4)), np.float32)
        np.add.at(visits, tuple(pixels(self._places).T[::-1]), 1)
        grey = 255 - 190 * (1 - np.exp(-1.5 * cv2.GaussianBlur(visits, (0, 0), 0.8)))
        image = np.ascontiguousarray(grey.astype(np.uint8)[..., None].repeat(3, 2))
        for place, error in zip(pixels(self._places[self._scored]).tolist(), self._errors, strict=True):
            good = np.interp(decibels(error), _SCALE_DB, (0, 1))
            cv2.circle(image, place, 3, (min(460 * (1 - good), 230), min(360 * good, 180), 30), -1, cv2.LINE_AA)
        marks_m = np.arange(0, self._along_m[-1], 2 * _STRETCH_M)
        for metres, (x, y) in zip(
            marks_m, pixels(self._line[self._along_m.searchsorted(marks_m)]).tolist(), strict=True
        ):
            label = f"{metres:.0f} m" if metres else "start"
            cv2.putText(image, label, (x + 8, y - 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA)
        key = f"Grey: filmed. Dots: held-out frames, from red ({_SCALE_DB[0]:.0f} dB) to green ({_SCALE_DB[1]:.0f} dB)."
        cv2.putText(image, key, (10, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.45, _INK, 1, cv2.LINE_AA)
        return image
