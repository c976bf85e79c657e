"""Prediction and rollback: the states from the last agreed tick to the present."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Generic

from .ledger import Ledger
from .simulation import Followable, Referee, S, Simulation, Terms

Tamper = Callable[[int, S], S]
_PATCHES_KEPT = 1024  # behind the agreed tick, for spectators; and the most that may wait ahead of it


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
        self.followable: Followable[S] | None = simulation if isinstance(simulation, Followable) else None
        self.following = False  # only a patch can confirm a tick, and our own steps are mere predictions
        self.dictated: dict[int, bytes] = {}  # patches for ticks that are not yet confirmed
        self._patched_tick = 0

    @property
    def tick_rate(self) -> int:
        return min(self.terms.tick_rate or self.simulation.tick_rate, self.simulation.tick_rate)

    def dictate(self, tick: int, patch: bytes) -> None:
        if self.following and self.ledger.confirmed < tick <= self.ledger.agreed + _PATCHES_KEPT:
            self.dictated[tick] = patch

    def _patch_for(self, tick: int) -> bytes | None:
        if tick <= self.ledger.confirmed:
            return self.ledger.patches.get(tick)
        return self.dictated.get(tick) if tick == self.ledger.confirmed + 1 <= self.ledger.complete else None

    def _next(self, state: S, tick: int, step: Callable[[S, Sequence[bytes]], S]) -> S:
        """A Followable's step may not repeat itself, so a tick that has a patch is never stepped again."""
        if self.followable and (patch := self._patch_for(tick)) is not None:
            self._patched_tick = tick
            with contextlib.suppress(ValueError):  # the checksums will show a damaged one
                return self.followable.patched(state, self.ledger.at(tick), patch)
        return step(state, self.ledger.at(tick))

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
        if self.head > ledger.confirmed and self._patch_for(ledger.confirmed + 1) is not None:
            wrong = ledger.confirmed + 1
        if wrong is not None:
            self._cut(wrong - 1)
            self.rollbacks += 1
        self._confirm()
        while self.head < target and not self._is_final(self.head, self._states[self.head]):
            budget -= self._patch_for(self.head + 1) is None
            if budget < 0:
                break
            inputs = ledger.at(self.head + 1)
            state = self._next(self._states[self.head], self.head + 1, self.simulation.step)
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
            if self.following and tick != self._patched_tick:
                break
            del self._guesses[tick]
            if self._tamper and (swapped := self._tamper(tick, self._states[tick])) is not self._states[tick]:
                self._cut(tick)
                self._states[tick] = swapped
            ledger.checksums.append(self.simulation.checksum(self._states[tick]))
            if self.followable:
                ledger.patches[tick] = self.followable.patch(self._states[tick - 1], self._states[tick])
                ledger.patches.pop(tick - _PATCHES_KEPT, None)
                self.dictated.pop(tick, None)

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
        self._states, self._guesses, self.head, self._patched_tick = {tick: state}, {}, tick, 0
        del self.ledger.checksums[max(tick, self.ledger.agreed) + 1 :]

    def rewind(self, suspect: int = 0) -> None:
        """The other side may have agreed on the ticks before the suspect one, so their patches stand."""
        (tick, saved), ledger = self._anchor, self.ledger
        sound = range(ledger.agreed + 1, min(suspect, ledger.confirmed + 1))
        self.dictated = {later: ledger.patches[later] for later in sound if later in ledger.patches}
        self.restart(tick, self.simulation.load(saved))

    def referee(self, through: int) -> tuple[S, list[int]]:
        """Run from the anchor with the most trusted step. Returns the state and the checksums not yet agreed."""
        simulation, (tick, saved) = self.simulation, self._anchor
        step = simulation.referee_step if isinstance(simulation, Referee) else simulation.step
        state, checksums = simulation.load(saved), []
        for later in range(tick + 1, through + 1):
            state = self._next(state, later, step)
            if later > self.ledger.agreed:
                checksums.append(simulation.checksum(state))
        return state, checksums

    def adopt(self, state: S, checksums: list[int]) -> None:
        """Go on from a state that was made elsewhere. `checksums` lead from the agreed tick up to it."""
        del self.ledger.checksums[self.ledger.agreed + 1 :]
        self.ledger.checksums.extend(checksums)
        self.restart(self.ledger.confirmed, state)
