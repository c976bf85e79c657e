"""Checks, with no network, that a simulation is fit for rollback."""

import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

from .errors import LockstepError, check_whole
from .events import Event, EventKind, Inputs, with_events
from .simulation import Predictor, S, Simulation, checksum_of, configure
from .terms import Terms

_EVENT_SHARE = 0.1  # of ticks


class SyncError(LockstepError):
    def __init__(self, tick: int, cause: str, parts: list[str]) -> None:
        super().__init__(
            f"at tick {tick}, {cause}; parts that differ: {', '.join(parts) or 'none that describe() shows'}"
        )
        self.tick = tick
        self.parts = parts


@dataclass(frozen=True)
class _Moment(Generic[S]):
    tick: int
    inputs: Inputs
    state: S
    checksum: int
    saved: bytes
    parts: dict[str, str]


def sync_test(
    simulation: Simulation[S], terms: Terms, ticks: int = 300, depth: int = 3, events: Sequence[bytes] = ()
) -> None:
    """Play seeded random inputs, and now and then one of `events`. After every tick, play the last `depth` again.

    Raises SyncError if a step is not repeatable, changes an older state, or depends on anything that save() omits.
    """
    check_whole("depth", depth, 1, 2**16)
    simulation = configure(simulation, terms)
    rng = random.Random(terms.seed)

    def moment(tick: int, inputs: Inputs, state: S) -> _Moment[S]:
        checksum = checksum_of(simulation, state)
        return _Moment(tick, inputs, state, checksum, simulation.save(state), simulation.describe(state))

    def expect(found: S, wanted: _Moment[S], cause: str) -> None:
        if simulation.checksum(found) != wanted.checksum:
            parts = simulation.describe(found)
            raise SyncError(
                wanted.tick, cause, [part for part in wanted.parts if wanted.parts[part] != parts.get(part)]
            )

    def expect_unchanged(earlier: _Moment[S], cause: str) -> None:
        """A state may cache its checksum, so one whose bytes have changed is asked afresh."""
        saved = simulation.save(earlier.state)
        expect(earlier.state if saved == earlier.saved else simulation.load(saved), earlier, cause)

    history = deque([moment(0, Inputs(), simulation.start(terms.seed, terms.options))], maxlen=depth + 1)
    for tick in range(1, ticks + 1):
        happening = []
        if events and rng.random() < _EVENT_SHARE:
            happening.append(Event(tick, EventKind.INPUT, data=rng.choice(events)))
        inputs = with_events((rng.randbytes(simulation.input_size) for _ in range(simulation.seats)), happening)
        before = history[-1]
        if isinstance(simulation, Predictor):
            simulation.predict(simulation.predict(before.state, inputs), inputs)
            expect_unchanged(before, "predict changed the state")
        history.append(moment(tick, inputs, simulation.step(before.state, inputs)))
        expect_unchanged(before, "a later step changed the state")
        oldest, *later = history
        again = simulation.load(simulation.save(oldest.state))
        expect(again, oldest, "save and load changed the state")
        for wanted in later:
            again = simulation.step(again, wanted.inputs)
            expect(again, wanted, "the same inputs gave another state")
