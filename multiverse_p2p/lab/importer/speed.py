"""An imported world's whole tick against the same networks in eager torch."""

import torch

from ...backends.programs import program_of
from ...system.fixed import SEATS
from ...worlds.circuit.state import State
from ...worlds.controls import Controls
from ...worlds.imported.networks import usable_cores
from ...worlds.loading import proven
from ...worlds.upsampling import Upsampler, open_upsampler
from ...worlds.world import World
from ..circuit.evaluation.speed import FLOAT_TORCH, OURS, Stopwatch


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
