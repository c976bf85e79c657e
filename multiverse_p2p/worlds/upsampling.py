"""From the model's 48 x 64 frames to the picture on screen.

Nothing here feeds back into a state, so it stays out of checksums and rollbacks, and may use floats.
"""

import threading
from typing import Protocol

from ..system import compiled
from ..system.files import read_npz
from ..system.fixed import Bytes
from .bundle import FLOAT_UPSAMPLER, UPSAMPLER
from .circuit.state import State
from .world import World


class Upsampler(Protocol):
    def __call__(self, state: State, frame: Bytes, seats: tuple[int, ...]) -> list[Bytes]:
        """These seats' views of the frame, each as (rows, columns, RGB)."""


_latest: dict[str, Upsampler] = {}  # the menu and each race share one detail map, which takes 75 MB
_lock = threading.Lock()


def open_upsampler(world: World) -> Upsampler | None:
    """None if the world has none, or its kernels cannot be compiled here."""
    bundle = world.bundle
    if FLOAT_UPSAMPLER in bundle.files:
        from .imported.upsampler import ImportedUpsampler

        return ImportedUpsampler(bundle, world.backend.name)
    if UPSAMPLER not in bundle.files or not world.track or not compiled.load(compiled.PICTURE):
        return None
    from .circuit.upsampler.detailed import DetailUpsampler

    with _lock:
        if (key := bundle.files[UPSAMPLER]) not in _latest:
            _latest.clear()
            _latest[key] = DetailUpsampler(world.track, read_npz(bundle.checked_path(UPSAMPLER).read_bytes()))
        return _latest[key]
