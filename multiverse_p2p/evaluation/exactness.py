"""Whether ONNX Runtime gives the NumPy reference's bits, tick after tick, each feeding on its own frames."""

from collections.abc import Iterator

from ..backends.numpy_reference import NumpyBackend
from ..backends.onnx_cpu import OnnxCpuBackend
from ..bots import Bot, RandomDriver
from ..world.world import MAX_LAPS, World

_TICKS = 3000


def _checksums(world: World, seed: int, ticks: int) -> Iterator[int]:
    state, drivers = world.start(seed, MAX_LAPS), (Bot(world.track, 0), RandomDriver(seed, 1))
    for _ in range(ticks):
        state = world.step(state, [driver(state) for driver in drivers])
        yield world.checksum(state)


def measure(world: World, seed: int, share: float) -> dict[str, int]:
    bundle, ticks = world.bundle, int(_TICKS * share)
    expected = list(_checksums(World(bundle, NumpyBackend(bundle.network())), seed, ticks))
    figures = {"ticks": ticks}
    for threads in (1, 2):
        found = _checksums(World(bundle, OnnxCpuBackend(bundle.network(), threads)), seed, ticks)
        figures[f"ONNX Runtime, threads: {threads}"] = sum(a == b for a, b in zip(expected, found, strict=True))
    return figures
