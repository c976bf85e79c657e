"""All that the window needs to show one frame of a match."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..system.fixed import TICK_RATE
from ..worlds.circuit import rules
from ..worlds.painter import GhostCar
from ..worlds.state import State

SEAT_NAMES = ("Orange", "Blue")


class Playback(NamedTuple):
    first: int
    last: int
    computed: int  # seeking is quick up to this tick
    speed: float  # 0 when paused


@dataclass(frozen=True)
class View:
    state: State  # may be a prediction
    seats: tuple[int, ...]  # whose views to show
    headline: str = ""
    lines: tuple[str, ...] = ()
    results: State | None = None  # never a prediction
    racing: bool = False  # so that leaving would lose something
    moving: bool = False  # so that engines are heard
    names: tuple[str, ...] = SEAT_NAMES
    gaps: tuple[str, ...] = ("", "")
    ghost: GhostCar[State] | None = None
    ghost_gap: str = ""
    record: int = 0  # the best lap on this machine
    bump: tuple[int, float] = (0, 0.0)  # how many so far, and the last one's strength
    notice: str = ""  # a standing fact about the race
    network: str = ""
    playback: Playback | None = None


def clock(subticks: int) -> str:
    minutes, milliseconds = divmod(subticks * 1000 // (rules.SUBTICKS * TICK_RATE), 60_000)
    return f"{minutes}:{milliseconds // 1000:02}.{milliseconds % 1000:03}"


def verdict(state: State, names: tuple[str, ...], winner: int | None, end_reason: str) -> str:
    if winner is not None:
        return f"{names[winner]} wins" + ("" if state.winner is not None else " by forfeit")
    if state.anyone_finished:
        return "Dead heat"
    ended = "Race ended" if state.standings else "Drive ended"
    return {"lost": "Connection lost", "desync": "Out of sync"}.get(end_reason, ended)


def countdown(hold: int, tick: int, tick_rate: int) -> str:
    if hold:
        return str(math.ceil(hold / tick_rate))
    return "GO!" if tick < tick_rate * 2 / 3 else ""
