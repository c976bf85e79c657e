"""The one interface to every world. Callers read `abilities`, and never test a world's class."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
import xxhash

from ..backends.network import Backend, Network, Size
from ..backends.programs import IntegerProgram, Program
from ..system.fixed import TICK_RATE, Array, Bytes, Floats
from .bundle import Bundle
from .controls import Controls
from .painter import Painter
from .state import State

S = TypeVar("S", bound=State)
DEFAULT_LAPS = 3
MAX_LAPS = 999
DEFAULT_SEATS = 2


@dataclass(frozen=True)
class Abilities:
    picture_size: Size  # of one seat's part of `state.frame`
    cars: bool  # without them a race is a free drive
    tracks: bool = False  # `start` takes one
    conditions: bool = False  # `start` and `step` take them
    grid: bool = False  # `start` takes the order of the cars, as `grid`
    fewest_seats: int = DEFAULT_SEATS
    most_seats: int = DEFAULT_SEATS
    exact: bool = True  # the same bits on every machine
    predicts: bool = False  # its painter can draw what `predict` gives, so a rollback needs no `step`
    bots: str = "cruise"  # which entry of drivers.bots.BOTS drives here
    key_steering: tuple[int, int] | None = (
        None  # all that the left and right keys send, in place of winding to full lock
    )


class Start(NamedTuple):
    """The arguments of `World.start`, checked. None leaves the choice to the world."""

    seed: int
    laps: int
    seats: int
    track: Any
    conditions: Any


class Outline(NamedTuple):
    """A track as a map shows it, in metres."""

    centre_line: Floats  # (n, 2), closed, from the start line on
    south_west: tuple[float, float]  # the map's corner
    size_m: tuple[float, float]


class Motion(NamedTuple):
    """What the HUD and the speakers need of a car, beyond its `Car`."""

    east_m_per_s: float
    north_m_per_s: float
    road_heading: float  # the way that the track runs here, in radians
    controls: Controls  # those of the tick that led to this state


def extreme_inputs(shapes: Sequence[tuple[int, ...]]) -> list[list[Bytes]]:
    """A network's inputs at random ends of their range, and at its top: where engines overflow."""
    coins = [np.frombuffer(hashlib.shake_128().digest(math.prod(shape)), np.uint8).reshape(shape) for shape in shapes]
    return [[(coin >> 7) * np.uint8(255) for coin in coins], [np.full(shape, 255, np.uint8) for shape in shapes]]


class World(ABC, Generic[S]):
    """One step version. `step` is pure: it changes neither the world nor the state that it is given."""

    abilities: ClassVar[Abilities]
    signature_ticks: ClassVar[int] = 8

    def __init__(self, bundle: Bundle, backend: Backend, compiled: bool = False) -> None:
        """`backend` runs `program`, and may be swapped later. `compiled` is what `load_kernels` returned."""
        self.bundle = bundle
        self.backend = backend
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

    def compile_in_background(self, picture: bool) -> None:
        """Starts on whatever the step, and the picture if one is wanted, would otherwise do without."""

    # Racing

    def start(
        self,
        seed: int = 0,
        laps: int = DEFAULT_LAPS,
        seats: int = DEFAULT_SEATS,
        track: Any = None,
        conditions: Any = None,
    ) -> S:
        """The seed picks the start, and the diffusion noise."""
        return self._start(self._checked_start(seed, laps, seats, track, conditions))

    def _checked_start(self, seed: int, laps: int, seats: int, track: Any, conditions: Any) -> Start:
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
        self._check_conditions(conditions)
        return Start(int(seed) % 2**64, int(laps), int(seats), track, conditions)

    def step(self, state: S, controls: Sequence[Controls], conditions: Any = None) -> S:
        """The next tick's state. With `conditions`, a change towards them begins."""
        self._check_step(state, controls, conditions)
        return self._step(state, controls, conditions)

    def predict(self, state: S, controls: Sequence[Controls], conditions: Any = None) -> S:
        """The cars and standings that `step` would give, with no picture made. It can be chained."""
        self._check_step(state, controls, conditions)
        return self._predict(state, controls, conditions)

    def _check_conditions(self, conditions: Any) -> None:
        if conditions is not None and not self.abilities.conditions:
            raise ValueError(f"the world '{self.bundle.name}' has no weather or time of day to set")

    def _check_step(self, state: S, controls: Sequence[Controls], conditions: Any) -> None:
        if len(controls) != state.seats:
            raise ValueError(f"a step takes controls for {state.seats} seats, not {len(controls)}")
        self._check_conditions(conditions)

    @abstractmethod
    def _start(self, start: Start) -> S: ...

    @abstractmethod
    def _step(self, state: S, controls: Sequence[Controls], conditions: Any) -> S: ...

    def _predict(self, state: S, controls: Sequence[Controls], conditions: Any) -> S:
        return self._step(state, controls, conditions)

    # States between peers

    @abstractmethod
    def save(self, state: S) -> bytes: ...

    @abstractmethod
    def load(self, data: bytes) -> S:
        """The bytes may come from anyone. Raises ValueError unless they make a state that is safe to step."""

    def checksum(self, state: S) -> int:
        """64 bits, unsigned, of all that `save` writes."""
        return xxhash.xxh3_64_intdigest(self.save(state))

    @abstractmethod
    def describe(self, state: S) -> dict[str, str]:
        """The state's parts, for a diagnosis that says which of them differ."""

    @abstractmethod
    def corrupt(self, state: S) -> S:
        """The state with one bit flipped, for --corrupt-at."""

    def patch(self, before: S, after: S) -> bytes:
        """Only in a world that is not exact: what a guest needs to follow the host through this tick."""
        raise NotImplementedError

    def patched(self, before: S, controls: Sequence[Controls], patch: bytes) -> S:
        """The step, given the host's `patch`. Raises ValueError for a damaged one."""
        raise NotImplementedError

    # Only in a world with cars

    def ranking(self, state: S) -> tuple[int, ...]:
        """Every seat, the leader first."""
        raise NotImplementedError

    def metres(self, state: S, seat: int) -> float:
        """How far along the whole race a car is."""
        raise NotImplementedError

    def ticks_to_finish(self, state: S) -> int | None:
        """How long the other cars have left. None until someone has finished."""
        return None

    def motion(self, state: S, seat: int) -> Motion:
        raise NotImplementedError

    def outline(self, state: S) -> Outline:
        """It is asked for on every frame."""
        raise NotImplementedError

    def parked(self, track: Any, station: int) -> S:
        """Only in a world that takes tracks: one car at rest at a station of the track, ready to be painted."""
        raise NotImplementedError

    # The picture

    def painter(self) -> Painter[S]:
        """A new one. It must be quick to make: slow work belongs in its `load_sharp`."""
        return Painter()

    # The known answer

    @abstractmethod
    def network_inputs(self, state: S) -> Sequence[Array]:
        """Inputs of the kind that the network gets after this state, for timing and testing it."""

    def _test_drive(self) -> S:
        state = self.start(seed=1)
        for tick in range(self.signature_ticks):
            state = self.step(state, (Controls(10, 0, tick - 4), Controls(tick, 10 - tick, 5, respawn=tick == 3)))
        return state

    def signature(self) -> str:
        """A few ticks of driving, then extreme inputs. Released manifests hold it: override it, never change it."""
        state = self._test_drive()
        digest = xxhash.xxh3_64(self.save(state))
        for inputs in extreme_inputs([x.shape for x in self.network_inputs(state)]):
            digest.update(self.backend(*inputs).tobytes())
        return digest.hexdigest()

    def fault(self) -> str | None:
        """How this machine's answer differs from the world's known one, if it does."""
        answer, known = self.signature(), self.bundle.signature
        return None if answer == known else f"its signature is {answer}, and the world's is {known}"


AnyWorld = World[Any]
