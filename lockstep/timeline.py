"""Prediction and rollback: the states from the last agreed tick to the present."""

from collections.abc import Callable
from typing import Generic

from .ledger import Ledger
from .simulation import Referee, S, Simulation, Terms

Tamper = Callable[[int, S], S]


class Timeline(Generic[S]):
    def __init__(self, simulation: Simulation[S], terms: Terms, tamper: Tamper[S] | None = None) -> None:
        """`tamper` sees each state as it is confirmed and may swap it, to show a repair."""
        self.simulation, self.terms, self._tamper = simulation, terms, tamper
        start = simulation.start(terms.seed, terms.options)
        self.ledger = Ledger(simulation.seats, simulation.input_size, simulation.checksum(start))
        self.shown = self.agreed_state = start  # the shown state never goes back in time
        self.shown_tick = self.head = self.rollbacks = self.resimulated_ticks = self._furthest = 0
        self._states = {0: start}
        self._guesses: dict[int, tuple[bytes, ...]] = {}
        self._anchor = 0, simulation.save(start)

    @property
    def finished(self) -> bool:
        return self._is_final(self.ledger.agreed, self.agreed_state)

    def _is_final(self, tick: int, state: S) -> bool:
        return 0 < self.terms.tick_limit <= tick or self.simulation.finished(state)

    def state_at(self, tick: int) -> S | None:
        return self._states.get(tick)

    def _cut(self, tick: int) -> None:
        for later in range(tick + 1, self.head + 1):
            del self._states[later]
            self._guesses.pop(later, None)
        self.head = tick

    def simulate(self, target: int, budget: int) -> None:
        """Roll back once, to the first wrong guess, then spend at most `budget` steps on reaching `target`."""
        ledger = self.ledger
        wrong = next((tick for tick, guess in self._guesses.items() if guess != ledger.at(tick)), None)
        if wrong is not None:
            self._cut(wrong - 1)
            self.rollbacks += 1
        self._confirm()
        for _ in range(budget):
            if self.head >= target or self._is_final(self.head, self._states[self.head]):
                break
            inputs = ledger.at(self.head + 1)
            state = self.simulation.step(self._states[self.head], inputs)
            self.head += 1
            self._states[self.head] = state
            if self.head > ledger.confirmed:
                self._guesses[self.head] = inputs
            self.resimulated_ticks += self.head <= self._furthest
            self._furthest = max(self._furthest, self.head)
            self._confirm()
        if self.head >= self.shown_tick or self._is_final(self.head, self._states[self.head]):
            self.shown, self.shown_tick = self._states[self.head], self.head

    def _confirm(self) -> None:
        """Only states that no guess went into get a checksum; hashing a prediction is the classic false alarm."""
        ledger = self.ledger
        while (tick := ledger.confirmed + 1) <= min(self.head, ledger.complete):
            del self._guesses[tick]
            if self._tamper and (swapped := self._tamper(tick, self._states[tick])) is not self._states[tick]:
                self._cut(tick)
                self._states[tick] = swapped
            ledger.checksums.append(self.simulation.checksum(self._states[tick]))

    def agree(self, tick: int) -> None:
        """Everyone has the same checksums up to this confirmed tick."""
        if tick <= self.ledger.agreed:
            return
        self.ledger.agreed, self.agreed_state = tick, self._states[tick]
        for older in [older for older in self._states if older < tick]:
            del self._states[older]
        # States share memory, so a stray write can reach old ones. The anchor is a private copy, checked as it is made.
        if self.simulation.checksum(self.agreed_state) == self.ledger.checksums[tick]:
            self._anchor = tick, self.simulation.save(self.agreed_state)

    def restart(self, tick: int, state: S) -> None:
        """Forget every state and every unagreed checksum, and go on from this one."""
        self._states, self._guesses, self.head = {tick: state}, {}, tick
        del self.ledger.checksums[max(tick, self.ledger.agreed) + 1 :]

    def rewind(self) -> None:
        tick, saved = self._anchor
        self.restart(tick, self.simulation.load(saved))

    def referee(self, through: int) -> tuple[S, list[int]]:
        """Run from the anchor with the most trusted step. Returns the state and the checksums not yet agreed."""
        simulation, (tick, saved) = self.simulation, self._anchor
        step = simulation.referee_step if isinstance(simulation, Referee) else simulation.step
        state, checksums = simulation.load(saved), []
        for later in range(tick + 1, through + 1):
            state = step(state, self.ledger.at(later))
            if later > self.ledger.agreed:
                checksums.append(simulation.checksum(state))
        return state, checksums

    def adopt(self, state: S, checksums: list[int]) -> None:
        """Go on from a state that was made elsewhere. `checksums` lead from the agreed tick up to it."""
        del self.ledger.checksums[self.ledger.agreed + 1 :]
        self.ledger.checksums.extend(checksums)
        self.restart(self.ledger.confirmed, state)
