"""Changes and chat, in words."""

from collections.abc import Iterable, Sequence

from ..matches.facts.names import SEAT_NAMES
from ..matches.facts.speech import Said
from ..worlds.changes import AnyChange, Change, Who, spelled_out

_GROUPS = {"all": "", "leader": " for the leader", "last": " for last place"}


def _what(change: Change) -> str:
    match change.what:
        case "weather":
            return f"{change.to} weather" if change.to in ("clear", "changing") else str(change.to)
        case "time":
            return str(change.to)
        case "scenery":
            return f"{change.to} scenery"
        case "contact":
            return "contact" if change.to else "no contact"
        case "rules":
            return "normal rules"
    if change.to in (0, 1):
        return f"{'normal' if change.to else 'no'} {change.what}"
    return f"{change.what} {float(change.to):.0%}"


def _for(who: Who, names: Sequence[str]) -> str:
    if isinstance(who, str):
        return _GROUPS[who]
    known = dict(enumerate(SEAT_NAMES)) | dict(enumerate(names))
    return " for " + " and ".join(known.get(seat, f"seat {seat}") for seat in who)


def change_words(change: Change, names: Sequence[str] = (), seconds: float | None = None) -> str:
    """`seconds` are those that are left of it, if it has begun."""
    seconds = seconds or change.seconds
    return _what(change) + _for(change.who, names) + (f" ({seconds:g} s)" if seconds else "")


def changes_words(changes: Iterable[AnyChange], names: Sequence[str] = ()) -> str:
    return ", ".join(change_words(change, names) for change in spelled_out(list(changes)))


def said_line(said: Said) -> str:
    if said.changes:
        return f"{said.name} changed the next race: {changes_words(said.changes, said.names)}"
    return f"{said.name}: {said.text}"
