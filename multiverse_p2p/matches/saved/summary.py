"""What a list says of a replay."""

import contextlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lockstep import LockstepError, Replay, read_replay

from ...system.errors import MultiverseError
from ...system.fixed import TICK_RATE
from ...tracks.document import Track
from ...worlds.conditions import Conditions
from ...worlds.loading import race_in
from ...worlds.race import conditions_in, track_in
from ...worlds.state import SUBTICKS
from ...worlds.world import AnyWorld
from ..facts.names import SEAT_NAMES, shown_names
from .laps import predicted_states
from .recording import folder_of_world, names_in


@dataclass(frozen=True)
class Summary:
    world: str = ""
    track: Track | None = None
    conditions: Conditions | None = None
    names: tuple[str, ...] = ()
    winner: int | None = None
    ticks: int = 0
    best_laps: tuple[int, ...] = ()  # by seat, in subticks; 0 for none
    problem: str = ""  # why it cannot be read

    @property
    def best_lap(self) -> int:
        return min(filter(None, self.best_laps), default=0)


def _best_laps(path: Path, replay: Replay, load: Callable[[Path | str], AnyWorld]) -> tuple[int, ...]:
    """A replay of version 0.1, or one that was cut short, does not say, so its cars are run."""
    with contextlib.suppress(KeyError, TypeError, ValueError, OverflowError):
        noted = (replay.outcome or {})["best_laps"] or [0] * replay.seats
        if len(noted) == replay.seats:
            return tuple(max(round(float(lap_s or 0) * TICK_RATE * SUBTICKS), 0) for lap_s in noted)
    with contextlib.suppress(MultiverseError):
        if not replay.patches and (world := load(folder_of_world(path, replay))).abilities.cars:
            (last,) = deque(predicted_states(race_in(world), replay), maxlen=1)
            return tuple(times.best_lap for times in last.standings)
    return (0,) * replay.seats


def summarise(path: Path, load: Callable[[Path | str], AnyWorld]) -> Summary:
    try:
        replay = read_replay(path)
        if replay.seats > len(SEAT_NAMES):
            raise ValueError(f"{path} has {replay.seats} seats")
        winner = (replay.outcome or {}).get("winner")
        return Summary(
            world=replay.about.get("world_name", "?"),
            track=track_in(replay.terms),
            conditions=conditions_in(replay.terms.options),
            names=shown_names(names_in(replay, replay.seats)),
            winner=int(winner) if winner is not None and winner in range(replay.seats) else None,
            ticks=replay.ticks - replay.first,
            best_laps=_best_laps(path, replay, load),
        )
    except (LockstepError, ValueError) as error:
        return Summary(problem=str(error))
