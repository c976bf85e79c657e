"""A car from a replay, driven again beside a race. It has states of its own, so it cannot touch the race's."""

from pathlib import Path

from lockstep import read_replay

from ..system.errors import MultiverseError
from ..worlds.controls import Controls
from ..worlds.race import Race
from ..worlds.state import State
from .recording import check_world
from .records import read_record

BEST = "best"


class Ghost:
    def __init__(self, race: Race, source: str | Path) -> None:
        """`source` is a replay, or BEST for the one with this machine's best lap."""
        world, record = race.world, None
        if not world.abilities.cars:
            raise MultiverseError(f"a ghost needs a world with cars, and '{world.bundle.name}' has none")
        if source == BEST and (record := read_record(world.bundle.identity)) is None:
            raise MultiverseError("there is no best lap in this world yet; finish a lap, or give --ghost a replay")
        path = Path(record.replay if record else source).expanduser()
        self._world, self._replay = world, read_replay(path)
        check_world(path, self._replay, world)
        self._start = self._state = self._replay.start(race)
        winner = (self._replay.outcome or {}).get("winner")
        self.seat: int = record.seat if record else int(winner == 1)

    def at(self, tick: int) -> State | None:
        """The replay's cars, with no picture made for them. None once it has ended."""
        if tick > self._replay.ticks:
            return None
        state = self._state if self._state.tick <= tick else self._start
        while state.tick < tick:
            controls = [Controls.from_bytes(data) for data in self._replay.inputs(state.tick + 1)]
            state = self._world.predict(state, controls)
        self._state = state
        return state
