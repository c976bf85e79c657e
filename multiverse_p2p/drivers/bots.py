"""Drivers that need no player. They only choose inputs, so they may use floats."""

import pkgutil
import random
from collections.abc import Callable
from typing import Any

from ..worlds.controls import Controls
from ..worlds.state import State
from ..worlds.world import AnyWorld

Driver = Callable[[Any], Controls]  # from its world's state
STRENGTHS = ("easy", "medium", "hard")


def _cruise(state: State) -> Controls:
    """For a world with no bots of its own."""
    return Controls(throttle=7)


def make_bot(world: AnyWorld, seat: int, strength: str | None = None, seed: int = 0) -> Driver:
    """A driver for one race: call it with each state. With no strength, it drives as `--driver bot` does."""
    if seat not in range(world.abilities.most_seats):
        raise ValueError(f"the seat must be from 0 to {world.abilities.most_seats - 1}, not {seat!r}")
    if strength is not None and strength not in STRENGTHS:
        raise ValueError(f"the strength must be one of {', '.join(STRENGTHS)}, not {strength!r}")
    if world.abilities.bots is None:
        return _cruise
    return pkgutil.resolve_name(world.abilities.bots)(world, seat, strength, seed)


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
