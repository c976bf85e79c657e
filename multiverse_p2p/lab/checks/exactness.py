"""Whether each CPU engine gives the NumPy reference's bits, tick after tick, feeding on its own frames."""

import contextlib
from collections.abc import Iterator

from ...backends.network import Backend
from ...backends.onnx_runtime import OnnxBackend
from ...backends.short_sums.engine import ShortSumsBackend, can_run
from ...backends.short_sums.plan import suits
from ...drivers.bots import RandomDriver, make_bot
from ...worlds.loading import program_of
from ...worlds.world import MAX_LAPS, AnyWorld

_TICKS = 3000


def checksums(world: AnyWorld, seed: int, ticks: int) -> Iterator[int]:
    state = world.start(seed, MAX_LAPS)
    drivers = make_bot(world, 0) if world.abilities.cars else RandomDriver(seed, 0), RandomDriver(seed, 1)
    for _ in range(ticks):
        state = world.step(state, [driver(state) for driver in drivers])
        yield world.checksum(state)


def engines(world: AnyWorld) -> dict[str, Backend]:
    """Every way to run the network on this machine's CPU, but the reference."""
    program = program_of(world.bundle)
    found: dict[str, Backend] = {
        f"ONNX Runtime, {threads} thread{'s' * (threads > 1)}{', not optimised' * (not optimised)}": OnnxBackend(
            program.onnx("cpu"), None, threads, optimised
        )
        for threads in (1, 2)
        for optimised in (True, False)
    }
    if can_run() and suits(network := world.network(world.bundle)):
        found["16-bit sums"] = ShortSumsBackend(network)
    with contextlib.suppress(ImportError):
        found["torch"] = program.torch()
    return found


def measure(world: AnyWorld, seed: int, share: float) -> dict[str, int]:
    kind, bundle, ticks = type(world), world.bundle, int(_TICKS * share)
    expected = list(checksums(kind(bundle, program_of(bundle).numpy()), seed, ticks))
    figures = {"ticks": ticks}
    for name, backend in engines(world).items():
        found = checksums(kind(bundle, backend, world.compiled), seed, ticks)
        figures[name] = sum(a == b for a, b in zip(expected, found, strict=True))
    return figures
