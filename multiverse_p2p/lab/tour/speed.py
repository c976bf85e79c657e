"""What `bench` adds for the tour: its parts, and the circuit's step beside its own."""

from typing import Any

from ...worlds.controls import Controls
from ...worlds.loading import load_world
from ...worlds.tour.sampler import moment_of
from ...worlds.tour.white_box import white_box
from ...worlds.tour.world import TourWorld
from ...worlds.world import MAX_LAPS, AnyWorld
from ..checks.frame import Timings, full_race
from ..checks.speed import Stopwatch, steps

PAIR_STEP, CIRCUIT_STEP = "a pair's step", "the circuit's step"


def parts(world: AnyWorld, ticks: int) -> Timings:
    assert isinstance(world, TourWorld)
    watch = Stopwatch()
    circuit = load_world("circuit", "cpu")
    pair = world.start(1, MAX_LAPS)
    old = circuit.start(1, MAX_LAPS)
    race: list[tuple[list[Controls], Any]] = list(full_race(world, ticks))
    for controls, _ in race:
        # Each runs twice and is timed the second time, so that neither pays for the caches that the other has emptied.
        steps(world, pair, controls[:2])
        pair = watch.timing(PAIR_STEP, steps)(world, pair, controls[:2])
        steps(circuit, old, controls[:2])
        old = watch.timing(CIRCUIT_STEP, steps)(circuit, old, controls[:2])
    for _, cars in race[::4]:
        moment = moment_of(cars.field)
        watch.timing("white box, one view", white_box)(moment.traffic, 0)
        watch.timing("all the network's inputs, one view", world.sampler.inputs)(moment, [0], cars.memories)
        watch.timing("decoder, one view", world.decoder)(pair.cells[0])
        watch.timing("sharp decoder, one view", world.decoder)(pair.cells[0], True)
    rows = watch.rows()
    return Timings(rows, {f"{PAIR_STEP} / {CIRCUIT_STEP}": rows[PAIR_STEP]["p50_ms"] / rows[CIRCUIT_STEP]["p50_ms"]})
