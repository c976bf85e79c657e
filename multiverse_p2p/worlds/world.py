"""What every world has. protocols.py adds what only some have, and callers never test for a particular world."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import xxhash

from ..backends.network import Backend, Network, Size
from ..backends.programs import IntegerProgram, Program
from ..system.errors import WorldError
from ..system.fixed import TICK_RATE, Array, Bytes
from ..tracks.document import Track
from .bundle import Bundle
from .changes import AnyChange, Change, Changes, listed
from .conditions import Conditions
from .controls import Controls
from .in_force import InForce
from .painter import Painter
from .registry import CODE
from .state import State

S = TypeVar("S", bound=State)
DEFAULT_LAPS = 3
MAX_LAPS = 999
DEFAULT_SEATS = 2


@dataclass(frozen=True)
class Abilities:
    """What can be known of a world before it is loaded."""

    picture_size: Size  # of one seat's part of `state.frame`
    cars: bool  # it is a CarWorld; otherwise a race is a free drive
    tracks: bool = False  # it is a TrackWorld, and `start` takes one
    exact: bool = True  # the same bits on every machine; otherwise it is a FollowedWorld
    changes: tuple[str, ...] = ()  # the `what` of each change that `step` takes
    grid: bool = False  # `start` takes the order of the cars
    cameras: bool = False  # its painter takes every `Angle`
    fewest_seats: int = DEFAULT_SEATS
    most_seats: int = DEFAULT_SEATS
    predicts: bool = False  # its painter can draw what `predict` gives, so a rollback needs no `step`
    memory_ticks: int = 0  # if it predicts: how many earlier ticks' pictures go into a new one
    bots: str | None = None  # MODULE:NAME of a function from (world, seat, strength or None, seed) to a driver
    key_steering: tuple[int, int] | None = None  # all that the left and right keys send, with no winding to full lock

    @property
    def conditions(self) -> bool:
        """Whether `start` and `step` take them."""
        return Conditions.what in self.changes

    @property
    def trials(self) -> bool:
        return self.cars and self.fewest_seats == 1


class Start(NamedTuple):
    """The arguments of `World.start`, checked. None leaves the choice to the world."""

    seed: int
    laps: int
    seats: int
    track: Track | None
    conditions: Conditions | None
    grid: tuple[int, ...]  # every seat, pole position first
    changes: Changes = ()


def extreme_inputs(shapes: Sequence[tuple[int, ...]]) -> list[list[Bytes]]:
    """A network's inputs at random ends of their range, and at its top: where engines overflow."""
    coins = [np.frombuffer(hashlib.shake_128().digest(math.prod(shape)), np.uint8).reshape(shape) for shape in shapes]
    return [[(coin >> 7) * np.uint8(255) for coin in coins], [np.full(shape, 255, np.uint8) for shape in shapes]]


class _NoNetwork:
    """The back end of a world that runs its own."""

    name = "python"

    def __call__(self, *inputs: Array) -> Array:
        raise NotImplementedError


class World(ABC, Generic[S]):
    """One step version. `step` is pure: it changes neither the world nor the state that it is given."""

    abilities: ClassVar[Abilities]
    signature_ticks: ClassVar[int] = 8
    has_unseen_twin: ClassVar[bool] = False

    def __init__(self, bundle: Bundle | None = None, backend: Backend | None = None, compiled: bool = False) -> None:
        """`backend` runs `program`, and may be swapped later. `compiled` is what `load_kernels` returned.

        A world of the user's is given none of them.
        """
        self.bundle = bundle or Bundle(type(self).__name__, {}, [], kind=CODE, step_version=0)
        self.backend = backend or _NoNetwork()
        self.compiled = compiled
        self.why = ""  # this back end was chosen

    # Loading

    @classmethod
    def manifest_facts(cls) -> dict[str, Any]:
        """What a manifest of this step version must say."""
        seats = cls.abilities.most_seats
        return {"seats": seats, "tick_rate": TICK_RATE, "frame_shape": [3 * seats, *cls.abilities.picture_size]}

    @classmethod
    def network(cls, bundle: Bundle) -> Network:
        """The step's integer network. A world that has none overrides `program`."""
        raise NotImplementedError

    @classmethod
    def program(cls, bundle: Bundle) -> Program:
        return IntegerProgram(bundle.identity, cls.network(bundle))

    @classmethod
    def load_kernels(cls, patient: bool) -> bool:
        """For a step that has a compiled twin: whether that is at hand. Only a patient caller waits for it."""
        return False

    @classmethod
    def unseen_twin(cls, bundle: Bundle) -> Self:
        """A world with the same cars, whose pictures are blank. Driving it compiles all but the picture."""
        raise NotImplementedError

    def compile_in_background(self, picture: bool) -> None:
        """Starts on whatever the step, and the picture if one is wanted, would otherwise do without."""

    # Racing

    def start(
        self,
        seed: int = 0,
        laps: int = DEFAULT_LAPS,
        seats: int = DEFAULT_SEATS,
        track: Track | None = None,
        conditions: Conditions | None = None,
        grid: Sequence[int] | None = None,
        changes: Changes | AnyChange | None = None,
    ) -> S:
        """The seed picks the start, and the diffusion noise. `grid` has every seat once, pole position first.

        The `changes` are in force already, and their time counts from the first step.
        """
        fewest, most = self.abilities.fewest_seats, self.abilities.most_seats
        if not isinstance(seed, Integral):
            raise ValueError(f"the seed must be a whole number, not {seed!r}")
        if not isinstance(laps, Integral) or not 1 <= laps <= MAX_LAPS:
            raise ValueError(f"laps must be from 1 to {MAX_LAPS}, not {laps!r}")
        if not isinstance(seats, Integral) or not fewest <= seats <= most:
            span = str(most) if fewest == most else f"{fewest} to {most}"
            raise ValueError(f"the world '{self.bundle.name}' has {span} seats, not {seats!r}")
        if track is not None and not self.abilities.tracks:
            raise ValueError(f"the world '{self.bundle.name}' cannot be given a track")
        if conditions is not None:
            self.check_change(conditions)
        rules = self._checked_changes(listed(changes))
        order = self._checked_grid(grid, int(seats))
        return self._start(Start(int(seed) % 2**64, int(laps), int(seats), track, conditions, order, rules))

    def _checked_grid(self, grid: Sequence[int] | None, seats: int) -> tuple[int, ...]:
        if grid is None:
            return tuple(range(seats))
        if not self.abilities.grid:
            raise ValueError(f"the world '{self.bundle.name}' has no grid to put in order")
        order = list(grid)
        if len(order) != seats or set(order) != set(range(seats)):
            raise ValueError(f"the grid must have each seat from 0 to {seats - 1} once, not {order}")
        return tuple(map(int, order))

    def step(
        self,
        state: S,
        controls: Sequence[Controls],
        changes: Changes | AnyChange | None = None,
        *,
        conditions: Conditions | None = None,
    ) -> S:
        """The next tick's state, in which the changes begin. `conditions` is one more of them."""
        return self._step(state, controls, self._checked_step(state, controls, changes, conditions))

    def predict(
        self,
        state: S,
        controls: Sequence[Controls],
        changes: Changes | AnyChange | None = None,
        *,
        conditions: Conditions | None = None,
    ) -> S:
        """The cars and standings that `step` would give, with no picture made. It can be chained."""
        return self._predict(state, controls, self._checked_step(state, controls, changes, conditions))

    def takes(self, change: AnyChange) -> bool:
        return change.what in self.abilities.changes

    def check_change(self, change: object) -> None:
        if isinstance(change, AnyChange) and self.takes(change):
            return
        if isinstance(change, Change):
            raise ValueError(f"the world '{self.bundle.name}' cannot change its {change.what}")
        if isinstance(change, Conditions) or not self.abilities.changes:
            raise ValueError(f"the world '{self.bundle.name}' has no weather or time of day to set")
        raise ValueError(f"the conditions must be a Conditions, and any other change a Change, not {change!r}")

    def _checked_changes(self, changes: Changes) -> Changes:
        for change in changes:
            self.check_change(change)
        return changes

    def _checked_step(
        self, state: S, controls: Sequence[Controls], changes: Changes | AnyChange | None, conditions: Conditions | None
    ) -> Changes:
        if len(controls) != state.seats:
            raise ValueError(f"a step takes controls for {state.seats} seats, not {len(controls)}")
        if changes is None and conditions is None:
            return ()
        return self._checked_changes(listed(changes) + listed(conditions))

    @abstractmethod
    def _start(self, start: Start) -> S: ...

    @abstractmethod
    def _step(self, state: S, controls: Sequence[Controls], changes: Changes) -> S:
        """It is given only changes that it takes."""

    def _predict(self, state: S, controls: Sequence[Controls], changes: Changes) -> S:
        return self._step(state, controls, changes)

    def conditions_of(self, state: S) -> Conditions | None:
        """Those that the sky is under, or is changing towards, in a world that has any."""
        return None

    def in_force(self, state: S) -> InForce:
        """The changes that hold, other than a sky with no end."""
        return ()

    def expect_changes(self, state: S) -> None:
        """Starts, in the background, on whatever a change in this race would otherwise hold a tick up for."""

    def step_cost(self, seats: int) -> int:
        """Against a step of two seats, which is the one that is timed."""
        return 1

    # States between peers

    @abstractmethod
    def save(self, state: S) -> bytes: ...

    @abstractmethod
    def load(self, data: bytes) -> S:
        """The bytes may come from anyone. Raises ValueError unless they make a state that is safe to step."""

    def checksum(self, state: S) -> int:
        """64 bits, unsigned, of all that `save` writes."""
        return xxhash.xxh3_64_intdigest(self.save(state))

    def describe(self, state: S) -> dict[str, str]:
        """The state's parts, for a diagnosis that says which of them differ."""
        return {"cars": str(state.cars), "all that is saved": xxhash.xxh3_64_hexdigest(self.save(state))}

    def corrupt(self, state: S) -> S:
        """The state with one bit flipped, for --corrupt-at."""
        raise WorldError(f"--corrupt-at needs a world with the method `corrupt`, which '{self.bundle.name}' lacks")

    # The picture

    def painter(self) -> Painter[S]:
        """A new one. It must be quick to make: slow work belongs in its `load_sharp`."""
        return Painter()

    # The known answer

    def network_inputs(self, state: S) -> Sequence[Array]:
        """Inputs of the kind that the back end gets after this state, for timing and testing it."""
        return ()

    def _test_drive(self) -> S:
        state = self.start(seed=1)
        for tick in range(self.signature_ticks):
            state = self.step(state, (Controls(10, 0, tick - 4), Controls(tick, 10 - tick, 5, respawn=tick == 3)))
        return state

    def signature(self) -> str:
        """A few ticks of driving, then extreme inputs. Released manifests hold it: override it, never change it."""
        state = self._test_drive()
        digest = xxhash.xxh3_64(self.save(state))
        shapes = [x.shape for x in self.network_inputs(state)]
        for inputs in extreme_inputs(shapes) if shapes else ():
            digest.update(self.backend(*inputs).tobytes())
        return digest.hexdigest()

    def fault(self) -> str | None:
        """How this machine's answer differs from the world's known one, if it does."""
        answer, known = self.signature(), self.bundle.signature
        return None if answer == known else f"its signature is {answer}, and the world's is {known}"


AnyWorld = World[Any]
