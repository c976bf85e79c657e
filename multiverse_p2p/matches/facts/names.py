"""What the seats are called."""

from collections.abc import Sequence

from lockstep import plain_name

from ...drivers.bots import STRENGTHS

SEAT_NAMES = ("Orange", "Blue", "Green", "Pink")


def bot_name(strength: str) -> str:
    return f"{strength.title()} bot"


def is_a_bots(name: str) -> bool:
    return name in map(bot_name, STRENGTHS)


def shown_names(given: Sequence[str]) -> tuple[str, ...]:
    """A seat with no name goes by its colour, and namesakes get theirs added."""
    names = [plain_name(name) or SEAT_NAMES[seat] for seat, name in enumerate(given)]
    return tuple(f"{name} ({SEAT_NAMES[seat]})" if names.count(name) > 1 else name for seat, name in enumerate(names))
