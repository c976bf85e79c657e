"""An imported world's whole tick against the same networks in eager torch."""

from typing import Any

import torch

from ...backends.programs import usable_cores
from ...system.fixed import SEATS
from ...worlds.controls import Controls
from ...worlds.loading import program_of, proven
from ...worlds.painter import Painter, Quality
from ...worlds.state import State
from ...worlds.world import AnyWorld
from ..checks.speed import FLOAT_TORCH, OURS, Stopwatch


def _tick(world: AnyWorld, painter: Painter[Any], state: State) -> None:
    state = world.step(state, [Controls(10)] * SEATS)
    if painter.sharp_ready:
        painter.paint(state, (0, 1), Quality.SHARP)


def against_torch(world: AnyWorld, ticks: int) -> tuple[dict[str, dict[str, float]], dict[str, float]]:
    torch.set_num_threads(usable_cores())
    eager = proven(world.bundle, program_of(world.bundle), "torch")
    contenders = {OURS: (world, world.painter()), FLOAT_TORCH: (eager, eager.painter())}
    for _, painter in contenders.values():
        painter.load_sharp()
    watch = Stopwatch()
    for turn in range(1 + ticks):  # the first warms up
        for name, parts in contenders.items():
            (watch.timing(name, _tick) if turn else _tick)(*parts, world.start())
    rows = watch.rows()
    return rows, {f"{FLOAT_TORCH} / whole tick": rows[FLOAT_TORCH]["p50_ms"] / rows[OURS]["p50_ms"]}
