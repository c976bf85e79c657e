"""`bench`: time the step and its parts during a bots' race, and give each as a share of a tick."""

import time
from argparse import Namespace
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..backends import load_world
from ..bots import Bot
from ..world.bundle import DEFAULT_WORLD
from ..world.controls import Controls
from ..world.fixed import SEATS, TICK_RATE
from ..world.state import State
from ..world.world import World
from .tables import print_table

T = TypeVar("T")
_ROLLBACK_TICKS = 8


def _steps(world: World, state: State, inputs: list[list[Controls]]) -> State:
    for controls in inputs:
        state = world.step(state, controls)
        world.checksum(state)
    return state


def measure(world: World, ticks: int) -> dict[str, dict[str, float]]:
    times: dict[str, list[float]] = defaultdict(list)

    def timed(name: str, work: Callable[..., T], *arguments: object) -> T:
        began = time.perf_counter()
        result = work(*arguments)
        times[name].append(time.perf_counter() - began)
        return result

    bots, state = [Bot(world.track, seat) for seat in range(SEATS)], world.start(seed=1)
    past: deque[tuple[State, list[Controls]]] = deque(maxlen=_ROLLBACK_TICKS)
    for tick in range(ticks):
        past.append((state, [bot(state) for bot in bots]))
        # The whole step goes first, so that its parts do not warm the caches for it.
        state = timed("whole step", _steps, world, state, [past[-1][1]])
        timed("dynamics and rules", world.drive, *past[-1])
        planes = timed("guide", world.guide, state.poses)
        timed("noise", world.sampler.noise, state.seed, tick)
        timed("network", world.backend, planes, world.context(state))
        timed("checksum", world.checksum, state)
        if tick % _ROLLBACK_TICKS == _ROLLBACK_TICKS - 1:
            timed(f"rollback of {_ROLLBACK_TICKS} ticks", _steps, world, past[0][0], [controls for _, controls in past])
    rows = {}
    for name, seconds in times.items():
        p50, p99 = np.percentile(seconds, (50, 99)).tolist()
        rows[name] = {"p50_ms": p50 * 1000, "p99_ms": p99 * 1000, "share_of_tick": p50 * TICK_RATE}
    return rows


def run(args: Namespace, report: dict[str, Any]) -> None:
    world = load_world(args.world or DEFAULT_WORLD, args.backend)
    report |= {"world": world.bundle.identity, "backend": world.backend.name, "times": measure(world, args.ticks)}
    print_table(f"{world.bundle.name} on the {world.backend.name} back end, {args.ticks} ticks", report["times"])
