"""What the seats are called."""

from collections.abc import Sequence

from lockstep import plain_name

from ...drivers.bots import STRENGTHS

SEAT_NAMES = ("Orange", "Blue", "Green", "Pink")
MOST_SHOWN_LETTERS = 25  # of a name with its colour added
_RELEASED_BOTS = tuple(f"{strength.title()} bot" for strength in STRENGTHS)


def bot_name(seat: int) -> str:
    return f"{SEAT_NAMES[seat]} bot"


def is_a_bots(name: str) -> bool:
    return name in _RELEASED_BOTS or name in map(bot_name, range(len(SEAT_NAMES)))


def shown_names(given: Sequence[str]) -> tuple[str, ...]:
    """A seat with no name goes by its colour, and namesakes get theirs added."""
    names = [plain_name(name) or SEAT_NAMES[seat] for seat, name in enumerate(given)]
    return tuple(f"{name} ({SEAT_NAMES[seat]})" if names.count(name) > 1 else name for seat, name in enumerate(names))
