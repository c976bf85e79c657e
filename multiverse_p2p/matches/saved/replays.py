"""Replays from Python: `load_replay` and `save_replay`."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from lockstep import LockstepError, Replay, Terms, Timeline, read_replay

from ...system.errors import MultiverseError
from ...system.files import typed_path
from ...worlds.changes import (
    SKY,
    AnyChange,
    Change,
    Changes,
    changes_in,
    conditions_after,
    listed,
    sets_the_sky,
    spelled_out,
)
from ...worlds.conditions import Conditions
from ...worlds.controls import Controls
from ...worlds.loading import load_world, race_in
from ...worlds.packs import is_pack, open_pack, replay_in
from ...worlds.protocols import TrackWorld, with_cars
from ...worlds.race import conditions_in, controls_in, race_terms, rules_in, track_in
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


def _changes_by_tick(replay: Replay, conditions: Conditions) -> dict[int, Conditions | tuple[Change, ...]]:
    """The rules that the race started with are among those of tick 0, where giving them again does no harm."""
    made: dict[int, Changes] = {0: rules_in(replay.terms.options)}
    for tick, events in sorted(replay.events.items()):
        made[tick - 1] = (*made.get(tick - 1, ()), *changes_in(events))
    by_tick: dict[int, Conditions | tuple[Change, ...]] = {}
    sky_is_lent = False  # a Conditions would end a spell of weather that a change of the time leaves alone
    for tick, changes in made.items():
        conditions = conditions_after(conditions, changes)
        spelled = spelled_out(changes)
        whole_sky = {change.what for change in spelled} == set(SKY)
        if changes and all(map(sets_the_sky, changes)) and (whole_sky or not sky_is_lent):
            by_tick[tick] = conditions
        elif changes:
            by_tick[tick] = spelled
            sky_is_lent |= any(change.what in SKY and change.seconds for change in spelled)
    return by_tick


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
            self.changes = _changes_by_tick(replay, self.conditions or Conditions())
        self.seed = replay.terms.seed
        self.laps = replay.terms.options.get("laps")
        self.seats = replay.seats
        self.ticks = replay.ticks
        self.names = tuple(names_in(replay, replay.seats))
        self.winner = (replay.outcome or {}).get("winner")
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
    rules = [ruling.change for ruling in world.in_force(start)]
    conditions = world.conditions_of(start)
    return race_terms(start.seed, start.laps, start.seats, track, conditions, grid=grid, rules=rules)


def save_replay(
    path: str | os.PathLike[str],
    world: AnyWorld,
    start: State,
    controls: Iterable[Sequence[Controls]],
    changes: Mapping[int, Changes | AnyChange] | None = None,
    names: Sequence[str] = (),
) -> State:
    """Runs a race from `start`, which `world.start` gave, until it is over or the controls end. Returns its last state.

    The first seat is said to make the changes. A file that is already there is renamed, as with --record.
    """
    race = race_in(world)
    timeline = Timeline(race, _terms_of(world, start))
    if timeline.ledger.checksums[0] != world.checksum(start):
        raise ValueError("a replay begins at a state that this world's start() gave")
    made = {tick: listed(wanted) for tick, wanted in (changes or {}).items()}
    for change in chain.from_iterable(made.values()):
        world.check_change(change)
    recorder = Recorder(world, typed_path(path), _raise_failure)
    recorder.begin(timeline, names[: start.seats])
    (changer,) = shown_names(names[:1] or [""])
    try:
        for pressed in controls:
            events = [change.to_bytes() for change in made.get(timeline.head, ())]
            timeline.advance([one.to_bytes() for one in pressed], events, changer)
            recorder.update(timeline)
            if timeline.finished:
                break
    finally:
        last = timeline.agreed_state
        reason = "finished" if last.over else "tick_limit"
        recorder.finish(timeline, MatchReport(winner=last.winner, end_reason=reason, best_laps=best_laps_s(last)))
    return last
