"""Replays from Python: `load_replay` and `save_replay`."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from lockstep import LockstepError, Terms, Timeline, read_replay

from ...system.errors import MultiverseError
from ...system.files import typed_path
from ...worlds.changes import changes_in, last_of
from ...worlds.conditions import Conditions
from ...worlds.controls import Controls
from ...worlds.loading import load_world, race_in
from ...worlds.packs import is_pack, open_pack, replay_in
from ...worlds.protocols import TrackWorld, with_cars
from ...worlds.race import conditions_in, controls_in, race_terms, track_in
from ...worlds.state import State
from ...worlds.world import AnyWorld
from ..facts.events import Event, ReplayNotWritten
from ..facts.names import shown_names
from ..facts.report import MatchReport, best_laps_s
from .laps import predicted_states
from .recording import Recorder, check_world, folder_of_world, names_in


@contextlib.contextmanager
def _our_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except LockstepError as error:
        raise MultiverseError(str(error)) from error
    except ValueError as error:
        raise MultiverseError(f"{path} is damaged: {error}") from error


class RaceReplay:
    """`controls[t]` and `changes.get(t)` are the arguments of the step from tick t."""

    def __init__(self, path: str | os.PathLike[str], world: AnyWorld | None = None) -> None:
        """With no world, its own is loaded when the states are first asked for."""
        self.path = typed_path(path)
        if is_pack(self.path):
            self.path = replay_in(open_pack(self.path), self.path)
        with _our_errors(self.path):
            self._replay = replay = read_replay(self.path)
            self.track = track_in(replay.terms)
            self.conditions = conditions_in(replay.terms.options)
        self.seed = replay.terms.seed
        self.laps = replay.terms.options.get("laps")
        self.seats = replay.seats
        self.ticks = replay.ticks
        self.names = tuple(names_in(replay, replay.seats))
        self.winner = (replay.outcome or {}).get("winner")
        self.changes = {
            tick - 1: change
            for tick, events in replay.events.items()
            if (change := last_of(Conditions, changes_in(events)))
        }
        if world:
            check_world(self.path, replay, world)
            self.world = world

    @cached_property
    def world(self) -> AnyWorld:
        return load_world(folder_of_world(self.path, self._replay))

    @cached_property
    def controls(self) -> list[tuple[Controls, ...]]:
        ticks = range(self._replay.first + 1, self.ticks + 1)
        with _our_errors(self.path):
            return [tuple(controls_in(self._replay.inputs(tick))) for tick in ticks]

    def states(self, pictures: bool = True) -> Iterator[State]:
        """The start, and then each tick. With pictures each is checked; without, they come from `predict`."""
        race = race_in(self.world)
        with _our_errors(self.path):
            yield from self._replay.states(race) if pictures else predicted_states(race, self._replay)


load_replay = RaceReplay


def _raise_failure(event: Event) -> None:
    if isinstance(event, ReplayNotWritten):
        raise MultiverseError(f"cannot write the replay to {event.path}: {event.error.strerror}")


def _terms_of(world: AnyWorld, start: State) -> Terms:
    track = world.track_of(start) if isinstance(world, TrackWorld) else None
    order = with_cars(world).ranking(start) if world.abilities.grid else ()
    grid = () if order == tuple(sorted(order)) else order
    return race_terms(start.seed, start.laps, start.seats, track, world.conditions_of(start), grid=grid)


def save_replay(
    path: str | os.PathLike[str],
    world: AnyWorld,
    start: State,
    controls: Iterable[Sequence[Controls]],
    changes: Mapping[int, Conditions] | None = None,
    names: Sequence[str] = (),
) -> State:
    """Runs a race from `start`, which `world.start` gave, until it is over or the controls end. Returns its last state.

    The first seat is said to make the changes. A file that is already there is renamed, as with --record.
    """
    race = race_in(world)
    timeline = Timeline(race, _terms_of(world, start))
    if timeline.ledger.checksums[0] != world.checksum(start):
        raise ValueError("a replay begins at a state that this world's start() gave")
    for wanted in filter(None, (changes or {}).values()):
        world.check_change(wanted)
    recorder = Recorder(world, typed_path(path), _raise_failure)
    recorder.begin(timeline, names[: start.seats])
    (changer,) = shown_names(names[:1] or [""])
    try:
        for pressed in controls:
            change = (changes or {}).get(timeline.head)
            events = [change.to_bytes()] if change else []
            timeline.advance([one.to_bytes() for one in pressed], events, changer)
            recorder.update(timeline)
            if timeline.finished:
                break
    finally:
        last = timeline.agreed_state
        reason = "finished" if last.over else "tick_limit"
        recorder.finish(timeline, MatchReport(winner=last.winner, end_reason=reason, best_laps=best_laps_s(last)))
    return last
