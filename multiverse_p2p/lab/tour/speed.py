"""What `bench` adds for the tour: its parts, a whole four-seat online frame, and the circuit's step beside its own."""

from typing import NamedTuple

from ...matches.facts.view import RaceView
from ...system.fixed import TICK_RATE
from ...ui.film import Film
from ...worlds.conditions import Conditions
from ...worlds.controls import Controls
from ...worlds.loading import load_world
from ...worlds.tour.sampler import moment_of
from ...worlds.tour.white_box import white_box
from ...worlds.tour.world import TourWorld
from ...worlds.world import MAX_LAPS, AnyWorld
from ..checks.speed import Stopwatch, steps
from .evaluation.runs import SEATS, racing

FRAME, PAIR_STEP, CIRCUIT_STEP = "four-seat online frame", "a pair's step", "the circuit's step"
_WINDOW_HEIGHT = 672
_PREDICTED_TICKS = 4


class Timings(NamedTuple):
    rows: dict[str, dict[str, float]]
    ratios: dict[str, float]


def online_frame(world: AnyWorld, ticks: int) -> Timings:
    """The frame has two confirmed pairs and their checksum, a rollback, a predicted view, decoding and drawing."""
    assert isinstance(world, TourWorld)
    watch = Stopwatch()
    circuit = load_world("circuit", "cpu")
    film = Film(world, _WINDOW_HEIGHT, 1, hud=True, plain=True)
    state = world.start(1, MAX_LAPS, SEATS, conditions=Conditions("changing"))
    pair = world.start(1, MAX_LAPS)
    old = circuit.start(1, MAX_LAPS)
    fields = list(racing(world, state.track, 1, [state.conditions] * (ticks + 1)))
    script = [[Controls(*levels) for levels in field.controls.tolist()] for field in fields]

    def frame(controls: list[Controls]) -> None:
        nonlocal state
        state = ahead = steps(world, state, controls)
        for _ in range(_PREDICTED_TICKS):
            ahead = world.predict(ahead, controls)
        film.draw(RaceView(world, ahead, (0,), racing=True))

    for controls in script:
        watch.timing(FRAME, frame)(controls)
    for controls in script:
        # Each runs twice and is timed the second time, so that neither pays for the caches that the other has emptied.
        steps(world, pair, controls[:2])
        pair = watch.timing(PAIR_STEP, steps)(world, pair, controls[:2])
        steps(circuit, old, controls[:2])
        old = watch.timing(CIRCUIT_STEP, steps)(circuit, old, controls[:2])
    for field in fields[::4]:
        moment = moment_of(field)
        watch.timing("white box, one view", white_box)(moment.traffic, 0)
        watch.timing("all the network's inputs, one view", world.sampler.inputs)(moment, [0], state.memories)
        watch.timing("decoder, one view", world.decoder)(state.cells[0])
        watch.timing("sharp decoder, one view", world.decoder)(state.cells[0], True)
    rows = watch.rows()
    ratios = {
        f"{FRAME} / tick": rows[FRAME]["p50_ms"] * TICK_RATE / 1000,
        f"{PAIR_STEP} / {CIRCUIT_STEP}": rows[PAIR_STEP]["p50_ms"] / rows[CIRCUIT_STEP]["p50_ms"],
    }
    return Timings(rows, ratios)
