"""Times the step and its parts in a race, and the network against its yardsticks."""

import contextlib
import copy
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...backends.graph import Graph
from ...backends.integer_graphs import float_graph
from ...backends.network import Backend
from ...backends.onnx_runtime import OnnxBackend
from ...drivers.bots import RandomDriver, make_bot
from ...system.fixed import SEATS, TICK_RATE
from ...worlds.controls import Controls
from ...worlds.painter import Quality
from ...worlds.state import State
from ...worlds.world import MAX_LAPS, AnyWorld, S, World

MOST_ROLLBACK_TICKS = 8
WHOLE, NETWORK, PEAK = "whole step", "network", "8-bit matrix multiply"
OURS, FLOAT_ONNX, FLOAT_TORCH = "as played", "float ONNX Runtime", "eager float torch"
_PEAK_SHAPE = 1024, 1024, 256  # other large shapes give the same rate


class Stopwatch:
    def __init__(self) -> None:
        self.times: dict[str, list[float]] = defaultdict(list)

    def timing(self, name: str, work: Callable[..., Any]) -> Any:
        times, clock = self.times[name], time.perf_counter

        def timed(*arguments: object) -> Any:
            began = clock()
            result = work(*arguments)
            times.append(clock() - began)
            return result

        return timed

    def rows(self) -> dict[str, dict[str, float]]:
        rows = {}
        for name, seconds in self.times.items():
            if seconds:
                p50, p99 = np.percentile(seconds, (50, 99)).tolist()
                rows[name] = {"p50_ms": p50 * 1000, "p99_ms": p99 * 1000, "share_of_tick": p50 * TICK_RATE}
        return rows


def steps(world: World[S], state: S, *inputs: list[Controls]) -> S:
    for controls in inputs:
        state = world.step(state, controls)
        world.checksum(state)
    return state


def _predictions(world: AnyWorld, state: State, *inputs: list[Controls]) -> State:
    for controls in inputs:
        state = world.predict(state, controls)
    return state


def _script(world: AnyWorld, ticks: int) -> list[list[Controls]]:
    """The race is driven first, so that the drivers' thinking is not among the timings."""
    drivers = [make_bot(world, seat) if world.abilities.cars else RandomDriver(1, seat) for seat in range(SEATS)]
    state, script = world.start(1, MAX_LAPS), []
    for _ in range(ticks):
        script.append([driver(state) for driver in drivers])
        state = world.predict(state, script[-1]) if world.abilities.cars else state
    return script


def _race(world: AnyWorld, script: list[list[Controls]], step: Callable[..., State]) -> Iterator[State]:
    state = world.start(1, MAX_LAPS)
    for controls in script:
        yield (state := step(world, state, controls))


def step_times(world: AnyWorld, ticks: int) -> dict[str, dict[str, float]]:
    """The network is timed inside the very steps that it is compared with. The other parts get a race of their own."""
    watch, script, timed = Stopwatch(), _script(world, ticks), copy.copy(world)
    whole, timed.backend = watch.timing(WHOLE, steps), watch.timing(NETWORK, world.backend)
    deque(_race(timed, script, whole), 0)

    parts: Any = copy.copy(world)
    for name, label in (
        ("drive", "dynamics and rules"),
        ("guide", "guide"),
        ("noise", "noise"),
        ("checksum", "checksum"),
    ):
        owner = parts
        if name == "noise" and hasattr(parts, "sampler"):
            owner = parts.sampler = copy.copy(parts.sampler)
        if hasattr(owner, name):
            setattr(owner, name, watch.timing(label, getattr(owner, name)))
    painter = world.painter()
    if world.abilities.exact:
        painter.load_sharp()
    paint = watch.timing("upsampler, one view", painter.paint)
    replay = _predictions if world.abilities.predicts else steps
    rollbacks = [
        watch.timing(f"rollback of {n} tick{'s' * (n > 1)}", replay) for n in range(1, MOST_ROLLBACK_TICKS + 1)
    ]
    states = [state for state in _race(parts, script, steps) if world.abilities.exact and state.tick % 4 == 0]
    for number, state in enumerate(states):
        if painter.sharp_ready:
            paint(state, (0,), Quality.SHARP)
        depth = number % MOST_ROLLBACK_TICKS
        if len(again := script[state.tick : state.tick + depth + 1]) > depth:
            rollbacks[depth](world, state, *again)
    return watch.rows()


def _matrix_multiply() -> tuple[Backend, Any]:
    (rows, inner, columns), rng, graph = _PEAK_SHAPE, np.random.default_rng(0), Graph()
    product = graph(
        "MatMulInteger", graph.input("x", np.uint8, (rows, inner)), rng.integers(-64, 64, (inner, columns), np.int8)
    )
    return OnnxBackend(graph.finish(product, np.int32, (rows, columns))), rng.integers(0, 256, (rows, inner), np.uint8)


def yardsticks(world: AnyWorld, rounds: int) -> tuple[dict[str, dict[str, float]], float]:
    """The same network three ways on one core, taking turns, and the share of the peak that ours reaches."""
    network, inputs = world.network(world.bundle), world.network_inputs(world.start())
    contenders: dict[str, Backend] = {OURS: world.backend, FLOAT_ONNX: OnnxBackend(float_graph(network, "plain"))}
    with contextlib.suppress(ImportError):
        import torch

        from ...backends.torch_integer import TorchBackend

        torch.set_num_threads(1)
        contenders[FLOAT_TORCH] = TorchBackend(network, torch.device("cpu"), rounded=False)
    multiply, matrix = _matrix_multiply()
    watch = Stopwatch()
    for _ in range(rounds):
        for name, work in {**contenders, PEAK: multiply}.items():
            for _ in range(5):  # in runs, so that each has warm caches
                watch.timing(name, work)(*([matrix] if name == PEAK else inputs))
    rows = watch.rows()
    peak = np.prod(_PEAK_SHAPE) / rows[PEAK]["p50_ms"]
    for name, row in rows.items():
        del row["share_of_tick"]
        row["GMAC_per_s"] = float(peak if name == PEAK else network.multiply_adds / row["p50_ms"]) / 1e6
    return rows, rows[OURS]["GMAC_per_s"] / rows[PEAK]["GMAC_per_s"]
