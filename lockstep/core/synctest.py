"""Checks, with no network, that a simulation is fit for rollback."""

import random
from collections import deque

from .errors import LockstepError
from .simulation import S, Simulation, Terms


class SyncError(LockstepError):
    def __init__(self, tick: int, cause: str, parts: list[str]) -> None:
        super().__init__(
            f"at tick {tick}, {cause}; parts that differ: {', '.join(parts) or 'none that describe() shows'}"
        )
        self.tick, self.parts = tick, parts


def sync_test(simulation: Simulation[S], terms: Terms, ticks: int = 300, depth: int = 3) -> None:
    """Play seeded random inputs. After every tick, go back `depth` ticks and play them again.

    Raises SyncError if a step is not repeatable, changes an older state, or depends on anything that save() omits.
    """
    rng = random.Random(terms.seed)
    state = simulation.start(terms.seed, terms.options)
    history: deque[tuple[S, list[bytes], int, dict[str, str]]] = deque(maxlen=depth + 1)
    history.append((state, [], simulation.checksum(state), simulation.describe(state)))

    def expect(found: S, age: int, tick: int, cause: str) -> None:
        _, _, checksum, parts = history[age]
        if simulation.checksum(found) != checksum:
            now = simulation.describe(found)
            raise SyncError(
                tick - (len(history) - 1 - age), cause, [part for part in parts if parts[part] != now.get(part)]
            )

    for tick in range(1, ticks + 1):
        inputs = [rng.randbytes(simulation.input_size) for _ in range(simulation.seats)]
        state = simulation.step(state, inputs)
        history.append((state, inputs, simulation.checksum(state), simulation.describe(state)))
        expect(history[-2][0], len(history) - 2, tick, "a later step changed the state")
        again = simulation.load(simulation.save(history[0][0]))
        expect(again, 0, tick, "save and load changed the state")
        for age in range(1, len(history)):
            again = simulation.step(again, history[age][1])
            expect(again, age, tick, "the same inputs gave another state")
