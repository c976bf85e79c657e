"""What the seats are called."""

from collections.abc import Sequence

from lockstep import plain_name

SEAT_NAMES = ("Orange", "Blue", "Green", "Purple")


def shown_names(given: Sequence[str]) -> tuple[str, ...]:
    """A seat with no name goes by its colour, and namesakes get theirs added."""
    names = [plain_name(name) or SEAT_NAMES[seat] for seat, name in enumerate(given)]
    return tuple(f"{name} ({SEAT_NAMES[seat]})" if names.count(name) > 1 else name for seat, name in enumerate(names))
