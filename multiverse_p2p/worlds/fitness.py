"""`check_world`: whether a world is fit to race in, and how fast."""

import statistics
import time
from dataclasses import dataclass
from typing import NamedTuple

from lockstep import SyncError, bearable_rate, sync_test

from ..system.errors import WorldError
from ..system.fixed import TICK_RATE
from ..system.user_code import explained
from .controls import Controls
from .loading import WorldName, load_world, name_of, race_in
from .protocols import CarWorld, FollowedWorld
from .race import race_terms
from .state import State
from .world import AnyWorld

_FEWEST_TICKS, _MOST_TICKS = 3, 30
_TIMING_S = 0.5


@dataclass(frozen=True)
class WorldCheck:
    ticks: int  # of the sync test, which it passed
    step_ms: float
    tick_rate: int  # that this machine can keep up
    same_when_loaded_again: bool  # if not, two peers would differ even on one machine
    patch_bytes: int | None  # what a follower is sent for a tick; None in an exact world


class _Drive(NamedTuple):
    times_s: list[float]
    before: State
    last: State


def _drive(world: AnyWorld) -> _Drive:
    before = last = world.start(1)
    times_s: list[float] = []
    while len(times_s) < _FEWEST_TICKS or (len(times_s) < _MOST_TICKS and sum(times_s) < _TIMING_S):
        before = last
        began = time.perf_counter()
        last = world.step(before, [Controls(10, 0, 1), Controls(8, 0, -1)])
        world.checksum(last)
        times_s.append(time.perf_counter() - began)
    return _Drive(times_s, before, last)


def _check_what_is_shown(world: AnyWorld, state: State) -> None:
    frame = state.frame
    shape = 3 * state.seats, *world.abilities.picture_size
    if (frame.dtype.name, frame.shape) != ("uint8", shape):
        raise WorldError(f"a frame of {world.bundle.name} must be uint8 {shape}, not {frame.dtype} {frame.shape}")
    if isinstance(world, CarWorld):
        if not len(state.cars) == len(state.standings) == len(world.ranking(state)) == state.seats:
            raise WorldError(f"{world.bundle.name} must have a car, a standing and a rank for each seat")
        world.outline(state)
        world.metres(state, 0)
        world.motion(state, 0)


def check_loaded(world: AnyWorld, backend: str) -> WorldCheck:
    name = world.bundle.name
    with explained(f"the model {name} failed"):
        drive = _drive(world)
        _check_what_is_shown(world, drive.last)
        try:
            sync_test(race_in(world), race_terms(seed=1, laps=3), len(drive.times_s))
        except SyncError as error:
            raise WorldError(
                f"the model {name} is not repeatable: {error}. It must keep no state, and take all noise from the seed"
            ) from error
    step_s = statistics.median(drive.times_s)
    return WorldCheck(
        ticks=len(drive.times_s),
        step_ms=1000 * step_s,
        tick_rate=bearable_rate(step_s, TICK_RATE),
        same_when_loaded_again=load_world(name_of(world.bundle), backend).signature() == world.signature(),
        patch_bytes=len(world.patch(drive.before, drive.last)) if isinstance(world, FollowedWorld) else None,
    )


def check_world(world: WorldName, backend: str = "auto") -> WorldCheck:
    """Runs the sync test and times the step. Raises MultiverseError, with the cause, for a world that is unfit."""
    return check_loaded(load_world(world, backend), backend)
