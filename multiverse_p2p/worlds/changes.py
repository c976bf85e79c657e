"""What can be changed in mid-race, and its bytes as one of the log's events.

An event's first byte is its tag, which picks the reader of the whole event. Bytes that mean nothing here change
nothing. A released tag keeps its meaning, since replays hold it.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias, TypeVar

from lockstep import Event, EventKind

from .conditions import WEATHERS, Conditions

# Each kind has `to_bytes`, and a `what` by which a world's abilities name it.
AnyChange: TypeAlias = Conditions
Changes: TypeAlias = Sequence[AnyChange]  # one tick's, in the order in which they were made

C = TypeVar("C", bound=AnyChange)

# The tag of a change of conditions is its weather, so those take 0 to 3.
_READERS: dict[int, Callable[[bytes], AnyChange | None]] = dict.fromkeys(range(len(WEATHERS)), Conditions.from_bytes)


def change_in(event: Event) -> AnyChange | None:
    if event.kind is not EventKind.INPUT or not event.data:
        return None
    read = _READERS.get(event.data[0])
    return read(event.data) if read else None


def changes_in(events: Iterable[Event]) -> tuple[AnyChange, ...]:
    return tuple(filter(None, map(change_in, events)))


def last_of(kind: type[C], changes: Changes) -> C | None:
    """Of several in one tick, the last wins."""
    return next((change for change in reversed(changes) if isinstance(change, kind)), None)
