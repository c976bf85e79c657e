"""Drivers that need no player. They only choose inputs, so they may use floats."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

from ..worlds.controls import Controls
from ..worlds.state import State
from ..worlds.world import AnyWorld
from . import circuit

Driver = Callable[[Any], Controls]  # from its world's state
STRENGTHS = ("easy", "medium", "hard")


def _circuit_bot(world: Any, seat: int, strength: str | None, seed: int) -> Driver:
    if strength is None:
        return circuit.Bot(world.track, seat)
    return circuit.Racer(world.track, seat, strength, seed)


def _cruise(state: State) -> Controls:
    return Controls(throttle=7)


def _cruiser(world: AnyWorld, seat: int, strength: str | None, seed: int) -> Driver:
    """In a world with no cars there is nothing to steer by."""
    return _cruise


def _drive_field(bot: Any, state: Any) -> Controls:
    return bot.drive(state.field)


def _tour_bot(world: AnyWorld, seat: int, strength: str | None, seed: int) -> Driver:
    from .tour.bot import SKILLS, TourBot  # it brings numba, which the other worlds do without

    TourBot(0).drive(world.start().field)  # a first launch compiles here, and not once the race has begun
    return partial(_drive_field, TourBot(seat, SKILLS[strength or "hard"], seed))  # unlike a closure, it can be pickled


# By the name in a world's abilities. Each takes make_bot's arguments.
BOTS: dict[str, Callable[[AnyWorld, int, str | None, int], Driver]] = {
    "circuit": _circuit_bot,
    "cruise": _cruiser,
    "tour": _tour_bot,
}


def make_bot(world: AnyWorld, seat: int, strength: str | None = None, seed: int = 0) -> Driver:
    """A driver for one race: call it with each state. With no strength, it drives as `--driver bot` does."""
    if seat not in range(world.abilities.most_seats):
        raise ValueError(f"the seat must be from 0 to {world.abilities.most_seats - 1}, not {seat!r}")
    if strength is not None and strength not in STRENGTHS:
        raise ValueError(f"the strength must be one of {', '.join(STRENGTHS)}, not {strength!r}")
    return BOTS[world.abilities.bots](world, seat, strength, seed)


class RandomDriver:
    """Holds seeded random controls for a few ticks each: the worst case for prediction."""

    def __init__(self, seed: int, seat: int) -> None:
        self._rng = random.Random(2 * seed + seat if seat < 2 else f"{seed} {seat}")
        self._held, self._ticks_left = Controls(), 0

    def __call__(self, state: State) -> Controls:
        rng = self._rng
        if self._ticks_left == 0:
            self._held = Controls(rng.randint(0, 10), rng.randint(0, 10) * (rng.random() < 0.25), rng.randint(-5, 5))
            self._ticks_left = rng.randint(2, 8)
        self._ticks_left -= 1
        return self._held
