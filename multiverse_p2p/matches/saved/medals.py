"""The laps that earn a medal: those of the three bots, alone on the course."""

import contextlib
import json

from lockstep import Terms

from ...drivers.bots import make_bot
from ...system.files import read_at_most, replacing
from ...system.fixed import TICK_RATE
from ...worlds.protocols import with_cars
from ...worlds.race import Race
from ..facts.view import Medals
from .records import Course

_SLOWEST_M_PER_S = 5  # a bot that does not manage this sets no time
_LAPS = 2  # one from the grid, and one flying


def _bots_lap(race: Race, terms: Terms, strength: str) -> int:
    world = with_cars(race.world)
    state = race.start(0, terms.options | {"laps": _LAPS})
    bot = make_bot(world, 0, strength)
    last_tick = _LAPS * world.lap_m(state) / _SLOWEST_M_PER_S * TICK_RATE
    while not state.over and state.tick < last_tick:
        state = world.predict(state, [bot(state)])
    return state.standings[0].best_lap


def known_medals(course: Course) -> Medals | None:
    try:
        return Medals(*map(int, json.loads(read_at_most(course.folder / "medals.txt"))))
    except (OSError, ValueError, TypeError, OverflowError, RecursionError):
        return None


def medals_for(race: Race, terms: Terms, course: Course) -> Medals:
    """`race` has one seat. The times are kept with the course's records, so a medal that is won stays won."""
    if medals := known_medals(course):
        return medals
    medals = Medals(*sorted((_bots_lap(race, terms, strength) for strength in ("hard", "medium", "easy")), key=_worst))
    with contextlib.suppress(OSError):
        course.folder.mkdir(parents=True, exist_ok=True)
        with replacing(course.folder / "medals.txt") as file:
            file.write(json.dumps(medals).encode())
    return medals


def _worst(lap: int) -> float:
    return lap or float("inf")
