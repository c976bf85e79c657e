"""How fast the picture pans, which is how fast the camera turns."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ....system.fixed import Bytes, Floats
from .video import Converter, shots

MOST_PER_SECOND = 20
_SMALL = (128, 96)  # columns and rows
_ABOVE_THE_CAR = 48  # rows of that
_FAR_AHEAD = np.s_[4:44:2, 32:96:2]  # where driving forwards moves things least
_CLEAR_EDGE = 6  # grey levels in two pixels
_NOISE = 10  # grey levels by which compression may change a repeated frame
_LEAST_CHANGED = 0.002  # of the pixels


class Motion(NamedTuple):
    times: Floats  # on the video's clock
    pans: Floats  # how far the scene has slid to the right since the first frame, in pixels


class Pace:
    """Lets through so many frames a second, as evenly as their times allow."""

    def __init__(self, per_second: float) -> None:
        self._period_s = 1 / per_second
        self._due_s = -np.inf

    def takes(self, time_s: float) -> bool:
        if time_s < self._due_s - self._period_s / 4:
            return False
        is_behind = time_s > self._due_s + self._period_s * 3 / 4
        self._due_s = (time_s if is_behind else self._due_s) + self._period_s
        return True


def fresh_frames(video: Path) -> Iterator[tuple[float, Bytes]]:
    """About 20 a second at most, each with the time at which it first showed."""
    converter, pace = Converter(video), Pace(MOST_PER_SECOND)
    last = None
    for shot in shots(video):
        glance = converter.glance(shot)
        if last is not None and (cv2.absdiff(glance, last) > _NOISE).mean() < _LEAST_CHANGED:
            continue
        last = glance
        if pace.takes(shot.time_s):
            yield shot.time_s, converter.picture(shot)


class PanMeter:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(0)
        self._flow.setPatchStride(8)
        self._last: np.ndarray | None = None
        self._times: list[float] = []
        self._steps: list[float] = []

    def add(self, time_s: float, picture: Bytes) -> None:
        grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), _SMALL, interpolation=cv2.INTER_AREA)
        grey = grey[:_ABOVE_THE_CAR]
        self._times.append(time_s)
        self._steps.append(0.0 if self._last is None else self._slide(self._last, grey))
        self._last = grey

    def _slide(self, before: np.ndarray, after: np.ndarray) -> float:
        """The median over what has edges. A clear sky shows no motion, and nor does a HUD, which does not change."""
        slides = self._flow.calc(before, after, np.empty(0, np.float32))[_FAR_AHEAD][..., 0].ravel()
        edges = abs(cv2.Sobel(before, cv2.CV_32F, 1, 0, ksize=1)[_FAR_AHEAD]).ravel()
        order = slides.argsort()
        weights = np.minimum(edges, _CLEAR_EDGE)[order].cumsum()
        return float(slides[order[weights.searchsorted(weights[-1] / 2)]]) if weights[-1] else 0.0

    def motion(self) -> Motion:
        return Motion(np.array(self._times), np.cumsum(self._steps))
