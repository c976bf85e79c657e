"""A car from a replay, driven again beside a race. It has states of its own, so it cannot touch the race's."""

from pathlib import Path

from lockstep import read_replay

from ..system.errors import MultiverseError
from ..worlds.painter import GhostCar
from ..worlds.race import Race, controls_in
from ..worlds.state import State
from .recording import check_world
from .records import read_record
from .telemetry import Trail

BEST = "best"


class Ghost:
    def __init__(self, race: Race, source: str | Path) -> None:
        """`source` is a replay, or BEST for the one with this machine's best lap."""
        world = race.world
        if not world.abilities.cars:
            raise MultiverseError(f"a ghost needs a world with cars, and '{world.bundle.name}' has none")
        record = read_record(world.bundle.identity) if source == BEST else None
        if source == BEST and record is None:
            raise MultiverseError("there is no best lap in this world yet; finish a lap, or give --ghost a replay")
        path = Path(record.replay if record else source).expanduser()
        self._world = world
        self._replay = read_replay(path)
        check_world(path, self._replay, world)
        self._start = self._replay.start(race)
        self._state = self._start
        seat = record.seat if record else (self._replay.outcome or {}).get("winner", 0)
        self.trail = Trail(int(seat) if seat in range(race.seats) else 0)

    def at(self, tick: int) -> GhostCar[State] | None:
        """With no picture made for it. None once the replay has ended."""
        if tick > self._replay.ticks:
            return None
        state = self._state if self._state.tick <= tick else self._start
        while state.tick < tick:
            state = self._world.predict(state, controls_in(self._replay.inputs(state.tick + 1)))
        self._state = state
        self.trail.record(self._world, state)
        return GhostCar(state, self.trail.seat)
