"""What can be changed in mid-race, and its bytes as one of the log's events.

An event's first byte is its tag. The two bytes of a `Conditions` begin with its weather, so those take 0 to 3, and
each `what` has one of the next. Bytes that mean nothing here change nothing. A released tag keeps its meaning, since
replays hold it.
"""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self, TypeAlias

from lockstep import MAX_SEATS, Event, EventKind

from ..tracks.document import THEMES
from .conditions import TIMES, WEATHERS, Conditions

# In the order of their tags.
WHATS = ("weather", "time", "scenery", "grip", "power", "bounce", "slipstream", "contact", "rules")
SKY = ("weather", "time")
LIMITS = {"grip": (0.25, 3), "power": (0.25, 3), "bounce": (0, 3), "slipstream": (0, 3)}  # multiples of the normal
NORMAL: dict[str, float] = {**dict.fromkeys(LIMITS, 1), "contact": True}  # what "rules" undoes
CAR_RULES = (*NORMAL, "rules")  # only these can be for some of the cars
GROUPS = ("all", "leader", "last")
SHORTEST_S = 0.1
LONGEST_S = 3600
MOST_AT_ONCE = 8  # in one event, or in the rules that a race starts with

_NAMED: dict[str, tuple[str, ...]] = {"weather": WEATHERS, "time": TIMES, "scenery": THEMES, "rules": ("normal",)}
_FIRST_TAG = len(WEATHERS)
_LAYOUT = struct.Struct("<BHBI")  # the tag, `to`, a bit for each seat, and the group above the milliseconds
_GROUP_SHIFT = 24
CHANGE_BYTES = _LAYOUT.size

Who: TypeAlias = str | tuple[int, ...]


def _one_of(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"{name} must be {' or '.join(choices)}, not {value!r}")
    return value.lower()


def _thousandths(name: str, value: object, least: float, most: float) -> float:
    """Rounded as its bytes hold it. A whole number stays one."""
    if not isinstance(value, Real) or isinstance(value, bool) or value < least or not value <= most:
        raise ValueError(f"{name} must be a number from {least} to {most}, not {value!r}")
    rounded = round(float(value), 3)
    return int(rounded) if rounded.is_integer() else rounded


def _checked_to(what: str, to: object) -> str | float:
    if what in _NAMED:
        return _one_of(f"the {what}", to, _NAMED[what])
    if what in LIMITS:
        return _thousandths(what, to, *LIMITS[what])
    if to not in (True, False):
        raise ValueError(f"contact must be True or False, not {to!r}")
    return bool(to)


def _checked_who(who: object) -> Who:
    if isinstance(who, str) and who.lower() in GROUPS:
        return who.lower()
    seats = list(who) if isinstance(who, Iterable) else []
    if not seats or not all(isinstance(seat, Integral) and seat in range(MAX_SEATS) for seat in seats):
        raise ValueError(f"who must be {', '.join(GROUPS)} or a tuple of seats, not {who!r}")
    return tuple(sorted(set(map(int, seats))))


@dataclass(frozen=True)
class Change:
    """It takes the place of any earlier one for the same cars. After its `seconds`, that one holds again."""

    what: str
    to: str | float
    who: Who = "all"
    seconds: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "what", _one_of("what", self.what, WHATS))
        object.__setattr__(self, "to", _checked_to(self.what, self.to))
        object.__setattr__(self, "who", _checked_who(self.who))
        if self.seconds is not None:
            object.__setattr__(self, "seconds", _thousandths("seconds", self.seconds, SHORTEST_S, LONGEST_S))
        if self.who != "all" and self.what not in CAR_RULES:
            raise ValueError(f"the {self.what} is the same for everyone, so who must be all, not {self.who!r}")

    def to_bytes(self) -> bytes:
        to = _NAMED[self.what].index(self.to) if isinstance(self.to, str) else round(1000 * self.to)
        seats = 0 if isinstance(self.who, str) else sum(1 << seat for seat in self.who)
        group = GROUPS.index(self.who) if isinstance(self.who, str) else 0
        milliseconds = round(1000 * (self.seconds or 0))
        return _LAYOUT.pack(_FIRST_TAG + WHATS.index(self.what), to, seats, (group << _GROUP_SHIFT) | milliseconds)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """None for bytes that `to_bytes` cannot have made."""
        try:
            tag, to, seats, rest = _LAYOUT.unpack(data)
            what = WHATS[tag - _FIRST_TAG]
            group, milliseconds = divmod(rest, 1 << _GROUP_SHIFT)
            who = tuple(seat for seat in range(MAX_SEATS) if (seats >> seat) & 1) or GROUPS[group]
            change = cls(what, _NAMED[what][to] if what in _NAMED else to / 1000, who, milliseconds / 1000 or None)
        except (struct.error, IndexError, ValueError):
            return None
        return change if change.to_bytes() == data else None


# Each kind has `to_bytes`, and a `what` by which a world's abilities name it.
AnyChange: TypeAlias = Conditions | Change
Changes: TypeAlias = Sequence[AnyChange]  # one tick's, in the order in which they were made


def listed(changes: Changes | AnyChange | None) -> list[AnyChange]:
    """As `step` takes them: several, one or none."""
    several: Sequence[Any] = changes if isinstance(changes, list | tuple) else [changes]
    return [change for change in several if change is not None]


def spelled_out(changes: Changes) -> tuple[Change, ...]:
    """With a weather and a time in place of each Conditions."""
    spelled: list[Change] = []
    for change in changes:
        if isinstance(change, Conditions):
            spelled += [Change("weather", change.weather), Change("time", change.time)]
        else:
            spelled.append(change)
    return tuple(spelled)


def sets_the_sky(change: AnyChange) -> bool:
    """For good, as a Conditions does."""
    return isinstance(change, Conditions) or (change.what in SKY and change.seconds is None)


def conditions_after(conditions: Conditions, changes: Changes) -> Conditions:
    """Once any that last for a time have passed."""
    sky = {change.what: str(change.to) for change in spelled_out(changes) if sets_the_sky(change)}
    return Conditions(**vars(conditions) | sky) if sky else conditions


def pack_changes(changes: Changes) -> bytes:
    """One event, so that they all begin at one tick. A Conditions travels alone."""
    return b"".join(change.to_bytes() for change in changes)


def unpack_changes(data: bytes) -> tuple[Change, ...]:
    """None of them, if any is damaged."""
    changes = [Change.from_bytes(data[at : at + CHANGE_BYTES]) for at in range(0, len(data), CHANGE_BYTES)]
    return tuple(filter(None, changes)) if all(changes) else ()


def changes_in(events: Iterable[Event]) -> tuple[AnyChange, ...]:
    changes: list[AnyChange] = []
    for event in events:
        if event.kind is EventKind.INPUT:
            conditions = Conditions.from_bytes(event.data)
            changes += [conditions] if conditions else unpack_changes(event.data)
    return tuple(changes)
