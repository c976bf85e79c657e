"""A whole frame of an online race with every seat taken, in a world that predicts."""

from collections.abc import Iterator
from typing import NamedTuple

from ...drivers.bots import make_bot
from ...matches.facts.view import RaceView
from ...system.fixed import TICK_RATE
from ...ui.film import Film
from ...worlds.conditions import Conditions
from ...worlds.controls import Controls
from ...worlds.state import State
from ...worlds.world import MAX_LAPS, AnyWorld
from .speed import Stopwatch, steps

_SEAT_WORDS = ("one", "two", "three", "four")
_WINDOW_HEIGHT = 672
_PREDICTED_TICKS = 4


class Timings(NamedTuple):
    rows: dict[str, dict[str, float]]
    ratios: dict[str, float]


def _start(world: AnyWorld) -> State:
    conditions = Conditions("changing") if world.abilities.conditions else None
    return world.start(1, MAX_LAPS, world.abilities.most_seats, conditions=conditions)


def full_race(world: AnyWorld, ticks: int) -> Iterator[tuple[list[Controls], State]]:
    """Each tick's controls, from the hard bots, and the cars that they lead to."""
    state = _start(world)
    bots = [make_bot(world, seat, "hard", 1) for seat in range(state.seats)]
    for _ in range(ticks):
        controls = [bot(state) for bot in bots]
        state = world.predict(state, controls)
        yield controls, state


def online_frame(world: AnyWorld, ticks: int) -> Timings:
    """The frame has a confirmed step and its checksum, a rollback, a predicted view, decoding and drawing."""
    watch = Stopwatch()
    film = Film(world, _WINDOW_HEIGHT, 1, hud=True, plain=True)
    state = _start(world)
    name = f"{_SEAT_WORDS[state.seats - 1]}-seat online frame"

    def frame(controls: list[Controls]) -> None:
        nonlocal state
        state = ahead = steps(world, state, controls)
        for _ in range(_PREDICTED_TICKS):
            ahead = world.predict(ahead, controls)
        film.draw(RaceView(world, ahead, (0,), racing=True))

    for controls, _ in list(full_race(world, ticks)):
        watch.timing(name, frame)(controls)
    rows = watch.rows()
    return Timings(rows, {f"{name} / tick": rows[name]["p50_ms"] * TICK_RATE / 1000})
