"""An imported world's whole tick against the same networks in eager torch."""

import torch

from ..backends import proven
from ..backends.multiverse import usable_cores
from ..backends.programs import program_of
from ..upsampler import Upsampler, open_upsampler
from ..world.controls import Controls
from ..world.fixed import SEATS
from ..world.state import State
from ..world.world import World
from .speed import FLOAT_TORCH, OURS, Stopwatch


def _tick(world: World, upsampler: Upsampler | None, state: State) -> None:
    state = world.step(state, [Controls(10)] * SEATS)
    if upsampler:
        upsampler(state, state.frame, (0, 1))


def against_torch(
    world: World, upsampler: Upsampler | None, ticks: int
) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
    torch.set_num_threads(usable_cores())
    eager, watch = proven(world.bundle, program_of(world.bundle), "torch"), Stopwatch()
    contenders = {OURS: (world, upsampler), FLOAT_TORCH: (eager, open_upsampler(eager))}
    for turn in range(1 + ticks):  # the first warms up
        for name, parts in contenders.items():
            (watch.timing(name, _tick) if turn else _tick)(*parts, world.start())
    rows = watch.rows()
    return rows, {f"{FLOAT_TORCH} / whole tick": rows[FLOAT_TORCH]["p50_ms"] / rows[OURS]["p50_ms"]}
