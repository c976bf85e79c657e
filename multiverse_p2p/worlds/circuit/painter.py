"""The circuit's picture on screen: the steadied frame, the upsampler, and a ghost."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...system.files import read_npz
from ...system.fixed import ONE, Bytes, Ints
from ..bundle import Bundle
from ..painter import GhostCar, Quality, plain_pictures
from . import compiled
from .guide import Guide
from .history import HistoryPainter
from .state import CircuitState
from .track import Track
from .upsampler.steady import Steadier

if TYPE_CHECKING:  # importing it imports numba
    from .upsampler.detailed import DetailUpsampler

UPSAMPLER = "upsampler.npz"
_GHOST_OPACITY = 0.6
_GHOST_TINT = np.array([190, 240, 255], np.float32)

_latest: dict[str, "DetailUpsampler"] = {}  # the menu and each race share one detail map, which takes 75 MB
_lock = threading.Lock()


def open_upsampler(bundle: Bundle, track: Track) -> "DetailUpsampler | None":
    """None if the world has none, or its kernels cannot be compiled here."""
    if UPSAMPLER not in bundle.files or not compiled.load(compiled.PICTURE):
        return None
    from .upsampler.detailed import DetailUpsampler

    with _lock:
        if (key := bundle.identity + bundle.files[UPSAMPLER]) not in _latest:
            _latest.clear()
            _latest[key] = DetailUpsampler(track, read_npz(bundle.checked_path(UPSAMPLER).read_bytes()))
        return _latest[key]


def _draw_ghost(upsampler: "DetailUpsampler", picture: Bytes, state: CircuitState, seat: int, pose: Ints) -> Bytes:
    """The ghost is the detail map's own car, laid over the finished picture."""
    layer = upsampler.ghost(state, seat, pose)  # (rows, columns, 4): colour times opacity, and the light that passes
    stride = len(layer) // len(picture)
    layer = layer[::stride, ::stride]
    rows, columns = np.nonzero(layer[..., 3] < 0.9)
    colour = layer[rows, columns, :3]
    cover = 1 - layer[rows, columns, 3:]
    # It fades out as it closes on our own car, which it would otherwise hide.
    distance_m = np.hypot(*(pose - state.poses[seat])[:2]) / ONE
    opacity = _GHOST_OPACITY * min(1, 0.3 + distance_m / 6)
    paint = 1.2 * colour.mean(1, keepdims=True) + 0.4 * _GHOST_TINT * cover
    picture = picture.copy()
    picture[rows, columns] = (picture[rows, columns] * (1 - opacity * cover) + opacity * paint).clip(0, 255)
    return picture


class CircuitPainter(HistoryPainter):
    def __init__(self, bundle: Bundle, track: Track, guide: Guide) -> None:
        self._bundle = bundle
        self._track = track
        self._steady = Steadier(guide)
        self._upsampler: DetailUpsampler | None = None

    def waits_for_compiler(self) -> bool:
        return UPSAMPLER in self._bundle.files and compiled.under_way(compiled.PICTURE)

    def load_sharp(self) -> None:
        self._upsampler = open_upsampler(self._bundle, self._track)
        self.sharp_ready = self._upsampler is not None

    def paint(
        self, state: CircuitState, seats: Sequence[int], quality: Quality, ghost: GhostCar[CircuitState] | None = None
    ) -> list[Bytes]:
        frame = self._steady(state)
        upsampler = self._upsampler
        if upsampler and quality is Quality.SHARP:
            pictures = upsampler(state, frame, seats)
        else:
            pictures = plain_pictures(frame, seats, quality)
        if upsampler is None or ghost is None:
            return pictures
        pose = ghost.state.poses[ghost.seat]
        return [
            _draw_ghost(upsampler, picture, state, seat, pose) for picture, seat in zip(pictures, seats, strict=True)
        ]
