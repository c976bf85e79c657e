"""From a state to the picture on screen.

Nothing here feeds back into a state, so it stays out of checksums and rollbacks, and may use floats.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import IntEnum
from typing import Generic, NamedTuple, TypeVar

from ..system.fixed import Bytes
from .angles import Angles
from .bicubic import enlarged
from .exhibits import Exhibit, one_view
from .state import State, view_of

S = TypeVar("S", bound=State)
_PLAIN_ROWS = 192


class Quality(IntEnum):
    """The `picture` setting, cheapest first."""

    BLOCKS = 0  # the window repeats whole pixels
    PLAIN = 1
    SHARP = 2  # needs `Painter.load_sharp`


class GhostCar(NamedTuple, Generic[S]):
    """One car of another race in the same world, at the same tick."""

    state: S
    seat: int


class Glide(ABC, Generic[S]):
    """States between those of the ticks, to be painted and nothing else."""

    is_needed = False  # even at one frame a tick, since `at(1)` is not the state that was aimed at

    @abstractmethod
    def aim(self, state: S, own_seats: tuple[int, ...]) -> None:
        """From where the last glide ended. The player's own cars are never held back."""

    @abstractmethod
    def at(self, share: float) -> S:
        """From 0 to 1 of the way."""


class Painter(Generic[S]):
    """Each window or film has its own, so it may remember what it showed last.

    This one shows the state's frame and nothing more. Pictures are uint8 (rows, columns, RGB), of any size.
    """

    sharp_ready = False
    sharp_by_default = True  # False if it is so slow to load or to run that the player must ask for it

    def waits_for_compiler(self) -> bool:
        """Whether another process is compiling what `load_sharp` needs."""
        return False

    def load_sharp(self) -> None:
        """Sets `sharp_ready` if there is a sharp picture. The window calls it in a thread of its own, while painting.

        It may raise MultiverseError, and so may a sharp `paint`. The window then goes on with the plain picture.
        """

    def glide(self) -> Glide[S] | None:
        """A new one, if this painter can draw cars anywhere."""
        return None

    def aim(self, angles: Angles) -> None:
        """For the pictures from now on. It does nothing unless the world has `cameras`."""

    def paint(self, state: S, seats: Sequence[int], quality: Quality, ghost: GhostCar[S] | None = None) -> list[Bytes]:
        """A picture for each of these seats. The state may be a prediction."""
        return plain_pictures(state.frame, seats, quality)

    def exhibits(self, state: S, seat: int) -> list[Exhibit]:
        """What F2 shows on the way to a picture that has just been painted: what went in, and what came out."""
        return [one_view("Out: the frame", state.frame, seat)]


def plain_pictures(frame: Bytes, seats: Sequence[int], quality: Quality) -> list[Bytes]:
    """The frame's own pixels or, unless blocks are wanted, a bicubic enlargement."""
    views = [view_of(frame, seat) for seat in seats]
    scale = _PLAIN_ROWS // frame.shape[1]
    if quality is Quality.BLOCKS or scale < 2:
        return [view.transpose(1, 2, 0) for view in views]
    return [enlarged(view, scale) for view in views]
