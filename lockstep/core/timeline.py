"""Prediction and rollback: the states from the last agreed tick to the present.

    agreed <= confirmed <= head

A tick is *confirmed* once it has been stepped from real inputs only, and only then is it hashed: hashing a
prediction is the classic false alarm. It is *agreed* once the host has found the players' hashes equal.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Generic

from .anchor import Anchor
from .errors import UsageError
from .events import Event, EventKind, Inputs, check_event_data
from .ledger import Ledger
from .simulation import (
    MAX_PATCH_BYTES,
    Followable,
    Predictor,
    Referee,
    S,
    Simulation,
    checked_input,
    checksum_of,
    configure,
)
from .terms import Terms

Tamper = Callable[[int, S], S]
PREDICTION_TICKS = 8
CHEAP_PREDICTION_TICKS = 16  # with `predict`
_STATES_KEPT = 90  # behind the confirmed tick
_PATCHES_KEPT = 1024
_PATCH_BYTES_KEPT = 256 << 20
_FEWEST_PATCHES_KEPT = 64  # behind the agreed tick; the anchor and a replay's writer lag by less


class Timeline(Generic[S]):
    def __init__(self, simulation: Simulation[S], terms: Terms, tamper: Tamper[S] | None = None) -> None:
        """`tamper` sees each state as it is confirmed and may swap it, to show a repair."""
        simulation = configure(simulation, terms)
        start = simulation.start(terms.seed, terms.options)
        self.simulation = simulation
        self.terms = terms
        self.tick_rate = min(terms.tick_rate or simulation.tick_rate, simulation.tick_rate)
        self.ledger = Ledger(simulation.seats, simulation.input_size, checksum_of(simulation, start))
        self.followable: Followable[S] | None = simulation if isinstance(simulation, Followable) else None
        self.agreed_state = start
        self.shown = start  # may be a prediction, and never goes back in time
        self.shown_tick = 0
        self.head = 0
        self.rollbacks = 0
        self.resimulated_ticks = 0
        self._tamper = tamper
        self._predict: Callable[[S, Inputs], S] | None = None
        if isinstance(simulation, Predictor):
            self._predict = simulation.predict
        self.window = CHEAP_PREDICTION_TICKS if self._predict else PREDICTION_TICKS  # the most ticks to predict
        self._states = {0: start}
        self._anchor = Anchor(simulation, 0, start, self.ledger.checksums[0])

    @property
    def predicts_cheaply(self) -> bool:
        return self._predict is not None

    @property
    def finished(self) -> bool:
        return self._is_final(self.ledger.agreed, self.agreed_state)

    @property
    def has_confirmed_the_end(self) -> bool:
        return self._is_final(self.ledger.confirmed, self._states[self.ledger.confirmed])

    def state_at(self, tick: int) -> S | None:
        return self._states.get(tick)

    def advance(self, inputs: Sequence[bytes], events: Sequence[bytes] = (), sender: str = "") -> S:
        """One tick of a match with no network, agreed at once. `events` are inputs that belong to no seat."""
        ledger = self.ledger
        if len(inputs) != len(ledger.inputs):
            raise UsageError(f"a tick takes inputs for {len(ledger.inputs)} seats, not {len(inputs)}")
        checked = [checked_input(data, ledger.input_size) for data in inputs]
        for data in events:
            check_event_data(data)
        tick = self.head + 1
        for seat, data in enumerate(checked):
            ledger.fill(seat, tick, data)
        ledger.seal(tick, [Event(tick, EventKind.INPUT, None, sender, data) for data in events])
        self.simulate(tick, 1)
        self.agree(self.head)
        return self.shown

    def simulate(self, target: int, budget: int, patches: dict[int, bytes] | None = None) -> None:
        """Roll back once, to the first wrong guess, then spend at most `budget` full steps on reaching `target`.

        With `patches`, nothing else can confirm a tick, and our own steps are mere predictions.
        """
        wrong = max(self.ledger.take_surprise(), self.ledger.confirmed + 1)
        if wrong <= self.head:
            self.rollbacks += 1
            self.resimulated_ticks += self.head - wrong + 1
            self._cut(wrong - 1)
        if patches is None:
            budget = self._confirm_by_steps(target, budget)
        else:
            self._confirm_by_patches(target, patches)
        self._guess(target if self._predict else min(target, self.head + budget))
        if self.head >= self.shown_tick or self._is_final(self.head, self._states[self.head]):
            self.shown = self._states[self.head]
            self.shown_tick = self.head

    def _is_final(self, tick: int, state: S) -> bool:
        return 0 < self.terms.tick_limit <= tick or self.simulation.finished(state)

    def _cut(self, tick: int) -> None:
        for later in range(tick + 1, self.head + 1):
            del self._states[later]
        self.head = tick

    def _confirmable(self, target: int) -> range:
        return range(self.ledger.confirmed + 1, min(self.ledger.complete, target) + 1)

    def _confirm_by_steps(self, target: int, budget: int) -> int:
        """Returns what is left of the budget."""
        for tick in self._confirmable(target):
            before = self._states[tick - 1]
            if self._is_final(tick - 1, before):
                break
            if tick <= self.head and not self._predict:  # the guess was right, and a full step made it
                self._confirm(tick, self._states[tick])
            elif budget:
                budget -= 1
                self._confirm(tick, self.simulation.step(before, self.ledger.at(tick)))
            else:
                break
        return budget

    def _confirm_by_patches(self, target: int, patches: dict[int, bytes]) -> None:
        for tick in self._confirmable(target):
            if tick not in patches:
                break
            self._confirm(tick, self._patched(self._states[tick - 1], tick, patches.pop(tick)))

    def _patched(self, before: S, tick: int, patch: bytes) -> S:
        assert self.followable
        inputs = self.ledger.at(tick)
        with contextlib.suppress(ValueError):  # the checksums will show a damaged one
            return self.followable.patched(before, inputs, patch)
        return self.simulation.step(before, inputs)

    def _confirm(self, tick: int, state: S) -> None:
        ledger = self.ledger
        if self._tamper:
            state = self._tamper(tick, state)
        if tick > self.head or state is not self._states[tick]:
            self._cut(tick - 1)
            self._states[tick] = state
            self.head = tick
        ledger.checksums.append(checksum_of(self.simulation, state))
        if self.followable:
            patch = self.followable.patch(self._states[tick - 1], state)
            if len(patch) > MAX_PATCH_BYTES:
                raise UsageError(f"patch() returned {len(patch)} bytes, and the most is {MAX_PATCH_BYTES}")
            ledger.patches[tick] = patch
            ledger.patches.pop(tick - _PATCHES_KEPT, None)
        self._states.pop(tick - _STATES_KEPT, None)

    def _guess(self, target: int) -> None:
        step = self._predict or self.simulation.step
        state = self._states[self.head]
        while self.head < target and not self._is_final(self.head, state):
            state = step(state, self.ledger.at(self.head + 1))
            self.head += 1
            self._states[self.head] = state

    def _rerun(self, state: S, tick: int, step: Callable[[S, Inputs], S]) -> S:
        """A Followable's step may not repeat itself, so a tick that has a patch is never stepped again."""
        if tick in self.ledger.patches and tick <= self.ledger.confirmed:
            return self._patched(state, tick, self.ledger.patches[tick])
        return step(state, self.ledger.at(tick))

    def agree(self, tick: int) -> None:
        """The checksums up to this confirmed tick are final."""
        ledger = self.ledger
        if tick <= ledger.agreed:
            return
        if self.followable:
            self._shed_patches()
        state = self.agreed_state
        for later in range(ledger.agreed + 1, tick + 1):
            # After a long wait, as for a snapshot to arrive, the oldest states are gone and are made again.
            state = self._states[later] if later in self._states else self._rerun(state, later, self.simulation.step)
            self._states.pop(later - 1, None)
        ledger.agreed = tick
        self.agreed_state = state
        self._anchor.keep(tick, state, ledger.checksums[tick])

    def _shed_patches(self) -> None:
        patches = self.ledger.patches
        excess_bytes = sum(map(len, patches.values())) - _PATCH_BYTES_KEPT
        while excess_bytes > 0 and (oldest := min(patches)) < self.ledger.agreed - _FEWEST_PATCHES_KEPT:
            excess_bytes -= len(patches.pop(oldest))

    def referee(self, through: int) -> tuple[S, list[int]]:
        """Run from the anchor with the most trusted step. Returns the state and the checksums not yet agreed."""
        simulation = self.simulation
        step = simulation.referee_step if isinstance(simulation, Referee) else simulation.step
        anchor_tick, state = self._anchor.load()
        checksums = []
        for tick in range(anchor_tick + 1, through + 1):
            state = self._rerun(state, tick, step)
            if tick > self.ledger.agreed:
                checksums.append(checksum_of(simulation, state))
        return state, checksums

    def rewind(self) -> None:
        """Forget every state and every unagreed checksum, and go on from the private copy."""
        self.adopt(*self.referee(self.ledger.agreed))

    def adopt(self, state: S, checksums: Sequence[int]) -> None:
        """Agree on a state that was made elsewhere, and go on from it. `checksums` lead to it from the agreed tick."""
        ledger = self.ledger
        del ledger.checksums[ledger.agreed + 1 :]
        ledger.checksums.extend(checksums)
        ledger.agreed = self.head = ledger.confirmed
        self.agreed_state = state
        self._anchor = Anchor(self.simulation, self.head, state, ledger.checksums[-1])
        self._states = {self.head: state}
