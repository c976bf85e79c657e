"""Multiverse's own upsampler: one step of diffusion at 350 x 530, for both views at once."""

from collections.abc import Sequence

from ...backends.failover import Failover
from ...backends.network import Backend
from ...backends.programs import build
from ...system.fixed import Array, Bytes
from ..bicubic import weights
from ..bundle import Bundle
from ..circuit.camera import FRAME_SHAPE, HEIGHT, WIDTH
from ..circuit.history import HistoryPainter
from ..circuit.state import CircuitState
from ..painter import GhostCar, Quality
from ..state import view_of
from .networks import FLOAT_UPSAMPLER, MultiverseProgram
from .networks.design import SHARP_SIZE
from .signals import image_input, normal, to_pixels, to_signal

_ENLARGED, _ROWS, _COLUMNS = 10, slice(86, 456), slice(25, 588)  # it was trained on this part of the screen
_SECOND_NOISE = 4.5


class ImportedUpsampler:
    def __init__(self, bundle: Bundle, backend: str) -> None:
        self._network = Failover(build(MultiverseProgram(bundle, FLOAT_UPSAMPLER), backend, prove=id), None)
        self._rows, self._columns = (
            weights(kept.stop - kept.start, sharp) @ weights(size, _ENLARGED * size)[kept]
            for size, kept, sharp in zip((HEIGHT, WIDTH), (_ROWS, _COLUMNS), SHARP_SIZE, strict=True)
        )
        first, second = normal(b"upsampler", (2, FRAME_SHAPE[0], *SHARP_SIZE))
        self._noisy = first + _SECOND_NOISE * second  # the same for every frame, so that it does not shimmer

    def upsample(self, frame: Bytes, noisy: Array) -> Bytes:
        return to_pixels(noisy, self._network(image_input(self._rows @ to_signal(frame) @ self._columns.T, noisy)))

    def __call__(self, frame: Bytes, seats: Sequence[int]) -> list[Bytes]:
        views = self.upsample(frame, self._noisy)
        return [view_of(views, seat).transpose(1, 2, 0).copy() for seat in seats]


class ImportedPainter(HistoryPainter):
    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self._bundle = bundle
        self._backend = backend
        self.upsampler: ImportedUpsampler | None = None
        on_cpu = backend.name in ("cpu", "numpy") or str(getattr(backend, "device", "")) == "cpu"
        self.sharp_by_default = not on_cpu  # where it takes seconds a frame

    def load_sharp(self) -> None:
        if FLOAT_UPSAMPLER in self._bundle.files:
            self.upsampler = ImportedUpsampler(self._bundle, self._backend.name)
            self.sharp_ready = True

    def paint(
        self, state: CircuitState, seats: Sequence[int], quality: Quality, ghost: GhostCar[CircuitState] | None = None
    ) -> list[Bytes]:
        if self.upsampler and quality is Quality.SHARP:
            return self.upsampler(state.frame, seats)
        return super().paint(state, seats, quality)
